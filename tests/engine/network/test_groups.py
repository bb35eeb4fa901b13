import json
import runpy

import numpy as np
import pytest

import talweg
from talweg import Layer
from talweg.analysis.diagnosis import diagnose
from talweg.api.layers import graph_of
from talweg.errors import FileError, GraphError, SettingsError
from talweg.files.group_files import group_alone, open_group, save_group
from talweg.network import DataShape, Graph, Plan, Wire, check
from talweg.network.groups.editing import grouped, repeated, ungrouped
from talweg.network.groups.level import Level, full_label
from talweg.network.groups.library import configured, shipped_groups
from talweg.network.groups.links import exposed_settings, tied, with_exposed, with_settings
from talweg.network.initialization import initial_weights
from talweg.network.kinds import KINDS, Dense, Input, Output
from talweg.network.templates import chain, multilayer, with_changes
from talweg.network.topology import MAX_NESTING
from talweg.runtime.objective import Differentiator
from talweg.runtime.program import outputs
from talweg.training.tuning.variants import skips, sweep
from tests.support.designs import (
    SINE,
    assert_same_run,
    dataset_of,
    design_of,
    plan_and_examples,
    trained,
)
from tests.support.graphs import random_graph, random_weights

NUMBER = DataShape(1, {"y": 0}, "y")
TWO_LAYERS = multilayer([4, 4], "tanh", classify=False)  # Input, (Dense, tanh) twice, Dense, Output
ROWS = np.c_[np.ones(5), np.linspace(-1, 1, 5)]


def residual(times=3, **settings):
    start = Layer("input").then("dense", units=4)
    return graph_of(start.then("residual", times=times, **settings).then("dense").then("output"))


def answers(graph):
    """With weights that depend only on a layer's shape and on how many own ones come before it."""
    plan = Plan(graph, NUMBER)
    return outputs(plan, random_weights(plan), ROWS)[0]


@pytest.mark.parametrize("seed", range(12))
def test_grouping_any_stretch_changes_no_number_and_ungrouping_undoes_it(seed):
    graph, choose = random_graph(seed), np.random.default_rng(seed)
    plain, nested = Plan(graph, NUMBER), graph
    for _ in range(3):
        cards = [i for i in nested.card_order if nested[i].parent is None]
        start = choose.integers(len(cards) - 2)
        nested = grouped(nested, cards[start : start + choose.integers(1, 8)])
    assert nested.structure_key == graph.structure_key
    assert nested.labels.items() >= graph.labels.items()
    plan = Plan(nested, NUMBER)
    np.testing.assert_allclose(
        *(outputs(each, initial_weights(each, 1), ROWS)[0] for each in (plan, plain)), atol=1e-6
    )
    while nested.groups:
        nested = ungrouped(nested, min(nested.groups))
    assert set(nested.wires) == set(graph.wires)


def test_a_grouped_network_trains_to_the_same_bits():
    plain, nested = (
        design_of(g, SINE, epochs=3) for g in (TWO_LAYERS, grouped(TWO_LAYERS, [2, 3]))
    )
    assert_same_run(trained(nested), trained(plain))


def test_a_group_gets_a_port_for_each_value_that_crosses_its_edge():
    x = Layer("input")
    left, right = (x.then("dense", units=2) for _ in "ab")
    graph = graph_of(left.then("tanh").then("add", right.then("relu")).then("dense").then("output"))
    activations = [n.id for n in graph.nodes if n.op.is_activation]
    both, group = grouped(graph, activations), graph.next_id
    assert (len(both.inlets(group)), len(both.outlets(group))) == (2, 2)
    assert len(Plan(repeated(both, [group], 3), NUMBER).activations) == 6


def test_a_selection_with_a_gap_is_refused():
    with pytest.raises(GraphError, match="tanh 1 lies between"):
        grouped(TWO_LAYERS, [2, 4])


@pytest.mark.parametrize("shared", [False, True])
def test_repeats_compute_what_their_copies_do(shared):
    graph = residual(shared=shared)
    plan, loose = Plan(graph, NUMBER), ungrouped(graph, min(graph.groups))
    weights, block = random_weights(plan), 5 * 32 + 33 * 4
    assert plan.size == 2 * 4 + block * (1 if shared else 3) + 5
    first, *inner, last = (layer.of(weights) for layer in plan.layers.values())
    x = ROWS @ first
    for up, down in zip(inner[::2], inner[1::2], strict=True):
        x = x + np.maximum(x @ up[1:] + up[0], 0) @ down[1:] + down[0]
    np.testing.assert_allclose(answers(graph).T, x @ last[1:] + last[0])
    assert not loose.groups
    np.testing.assert_allclose(answers(loose), answers(graph))


def test_shared_weights_have_the_gradient_of_a_pytorch_module_used_thrice(reference):
    torch = reference("torch")
    plan, examples = plan_and_examples(design_of(residual(shared=True), SINE))
    weights = random_weights(plan)
    first, up, down, last = modules = [
        torch.nn.Linear(layer.shape[0] - 1, layer.shape[1]).double()
        for layer in plan.owned.values()
    ]
    for module, layer in zip(modules, plan.owned.values(), strict=True):
        matrix = torch.tensor(layer.of(weights))
        module.bias.data, module.weight.data = matrix[0], matrix[1:].T
    x = first(torch.tensor(examples.inputs[:, 1:]).double())
    for _ in range(3):
        x = x + down(up(x).relu())
    ((last(x).T - torch.tensor(examples.answers[0])) ** 2).mean().backward()
    ours = Differentiator(plan, weights, examples)
    ours(examples.rows)
    for module, layer in zip(modules, plan.owned.values(), strict=True):
        theirs = np.vstack([module.bias.grad, module.weight.grad.T])
        np.testing.assert_allclose(layer.of(ours.gradient), theirs, rtol=1e-9, atol=1e-12)


def test_layers_of_other_shapes_cannot_share():
    [problem] = check(tied(TWO_LAYERS, [2, 4]), NUMBER).errors
    assert "shares the weights of Dense 1, which are 2 × 4, but it needs 5 × 4" in problem.message
    with pytest.raises(GraphError, match="same kind"):
        tied(TWO_LAYERS, [2, 3])


def test_one_exposed_width_sets_every_layer_that_bears_it():
    graph, group = grouped(TWO_LAYERS, [2, 3, 4, 5]), TWO_LAYERS.next_id
    graph = with_exposed(graph, [2, 4], "units", "Width")
    outer = with_exposed(grouped(graph, [group]), [group], "Width", "Size")
    assert list(exposed_settings(outer, graph.next_id)) == ["Size"]
    wider = configured(group_alone(outer, graph.next_id), {"size": 9})
    assert [n.op.units for n in wider.nodes if isinstance(n.op, Dense)] == [9, 9]
    assert with_settings(outer, 4, {"units": 7})[2].op.units == 7
    with pytest.raises(SettingsError, match='no setting "depth"'):
        Layer("residual", depth=3)


def test_muting_the_skips_leaves_a_plain_chain_of_the_same_layers():
    design = design_of(residual(), SINE)
    with_them, without = (each.design.graph for each in skips(design, dataset_of(design)))
    plan = Plan(without, NUMBER)
    assert (with_them, plan.size) == (design.graph, Plan(with_them, NUMBER).size)
    assert all(len(node.inputs) <= 1 for node in plan.nodes)
    assert without.mute(design.graph.skips, muted=False) == design.graph


def test_only_a_wire_into_a_join_can_be_muted_and_one_must_stay():
    with pytest.raises(GraphError, match="into a join"):
        TWO_LAYERS.mute([Wire(2, 3)])
    graph = residual()
    [skip] = graph.skips
    with pytest.raises(GraphError, match="one wire that is not muted"):
        graph.mute(graph.wires_into(skip.target))


def test_the_count_is_swept_like_any_setting():
    design = design_of(residual(), SINE)
    variants = sweep(design, dataset_of(design), "repeats")
    depths = [len(Plan(each.design.graph, NUMBER).layers) for each in variants]
    assert depths == [2 + 2 * times for times in (1, 2, 4, 8, 16, 32)]


@pytest.mark.parametrize("seed", range(8))
def test_deleting_nodes_never_renames_the_others(seed):
    graph, choose = random_graph(seed), np.random.default_rng(seed)
    labels = graph.labels
    while graph.nodes:
        graph = graph.remove([graph.nodes[choose.integers(len(graph.nodes))].id])
        assert graph.labels.items() <= labels.items()


def test_the_limits_on_size_and_nesting_refuse_before_anything_is_written_out():
    graph = repeated(TWO_LAYERS, [4, 5], 400)
    with pytest.raises(GraphError, match="at most 2,000 nodes"):
        repeated(grouped(graph, graph.groups), [graph.next_id], 1000)
    graph = TWO_LAYERS
    for _ in range(MAX_NESTING):
        graph = grouped(graph, [3])
    with pytest.raises(GraphError, match="nested at most 8 deep"):
        grouped(graph, [3])


def test_a_running_node_is_named_and_found_inside_its_groups():
    graph = residual()
    [group], third = graph.groups, list(Plan(graph, NUMBER).activations)[2]
    assert full_label(graph, third) == "ReLU in repeat 3 of Residual block"
    assert Level(graph).card_of(third) == group
    assert Level.around(graph, third) == Level(graph).opened(group, 2)
    assert Level(graph).opened(group, 1).card_of(third) is None


def test_a_fix_reaches_every_repeat():
    body = [Dense(units=8), KINDS["sigmoid"]()]
    graph = repeated(chain([Input(), *body, *body, Dense(), Output()]), [4, 5], 9)
    design = design_of(graph, SINE, epochs=30, optimizer="gradient_descent", learning_rate=0.01)
    finding = diagnose(trained(design), dataset_of(design))[0]
    fixed = finding.fix.applied_to(design).graph
    assert fixed.groups == graph.groups
    assert "sigmoid" not in {node.op.kind for node in Plan(fixed, NUMBER).nodes}


def test_a_group_goes_through_its_file_into_a_network_that_no_longer_needs_it(tmp_path):
    graph, file = residual(width=5), tmp_path / "mine.talweg-group"
    save_group(graph, min(graph.groups), file)
    start = Layer("input").then("dense", units=4)
    network = talweg.train("sine", graph=start.then(file).then("dense").then("output"), epochs=1)
    np.testing.assert_allclose(answers(network.graph), answers(graph))
    network.save(tmp_path / "a.talweg")
    file.unlink()
    assert talweg.load(tmp_path / "a.talweg").graph == network.graph


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "damaged"),
        ("[" * 100_000, "damaged"),
        ('{"version": 99}', "newer Talweg"),
        (json.dumps({"graph": TWO_LAYERS.model_dump()}), "exactly one group"),
        ('{"graph": {"nodes": [{"id": 1, "parent": 1, "op": {"kind": "group"}}]}}', "nested"),
    ],
    ids=["empty", "deep", "newer", "no group", "inside itself"],
)
def test_a_bad_group_file_is_refused_with_the_reason(tmp_path, content, words):
    (file := tmp_path / "a.talweg-group").write_text(content)
    with pytest.raises(FileError, match=words):
        open_group(file)


def test_the_shipped_groups_are_what_their_script_writes():
    from resources.authoring.groups import GROUPS

    built = {name: build() for name, build in GROUPS.items()}
    assert shipped_groups() == {n: group_alone(g, g.children(None)[0]) for n, g in built.items()}


@pytest.mark.parametrize("shared", [False, True])
def test_the_pytorch_export_has_a_module_for_each_group(reference, tmp_path, shared):
    torch, graph = reference("torch"), residual(shared=shared)
    graph = grouped(graph, graph.groups, 'import os # "')
    network = talweg.train("sine", graph=graph, epochs=1)
    network.export(tmp_path / "model.py", "torch")
    script = runpy.run_path(str(tmp_path / "model.py"))
    module = script["Network"]()
    blocks = [m for m in module.modules() if isinstance(m, script["ResidualBlockModule"])]
    assert len(blocks) == 3
    assert isinstance(module.import_os_1.residual_block_1, torch.nn.Sequential)
    assert sum(p.numel() for p in module.parameters()) == Plan(graph, NUMBER).size


def test_a_graph_of_repeats_survives_json():
    graph = residual(shared=True)
    assert Graph.model_validate_json(graph.model_dump_json()) == graph


def test_a_layer_that_shares_weights_cannot_have_other_settings():
    first = Layer("input").then("dense", units=3)
    with pytest.raises(SettingsError, match="shares units too"):
        first.then("dense", units=4, shares=first)


def test_units_typed_for_an_automatic_layer_hold_although_it_exposes_a_setting():
    graph = graph_of(
        Layer("input").then("dense", units=3).then("residual").then("dense").then("output")
    )
    follower = max(n.id for n in graph.nodes if n.parent and n.op.kind == "dense")
    graph = with_changes(
        with_exposed(graph, [follower], "frozen", "Frozen"), follower, {"units": 5}, None
    )
    assert (graph[follower].op.units, graph[follower].op.follow_data) == (5, False)
