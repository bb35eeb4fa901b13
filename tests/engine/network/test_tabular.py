"""Inputs of chosen columns, embeddings, dates, and the default that is built from them."""

import numpy as np
import pandas as pd
import pytest

import talweg
from talweg import Layer
from talweg.analysis.diagnosis import diagnose
from talweg.analysis.neurons.diagram import neuron_diagram
from talweg.analysis.neurons.previews import Previewer
from talweg.analysis.surface.survey import Survey, surfaces
from talweg.analysis.trace.numbers import Trace, TraceRequest
from talweg.analysis.trace.working import page_of
from talweg.errors import GraphError
from talweg.files.exports import FORMATS
from talweg.network import check
from talweg.runtime.objective import error_at
from talweg.training.rows import member_data
from tests.support import exports
from tests.support.saved import reopened


def shops(rows=1500, towns=100, seed=0):
    random, effects = np.random.default_rng(seed), np.random.default_rng(9).normal(size=towns)
    town, hours = random.integers(0, towns, rows), random.integers(0, 24 * 800, rows)
    frame = pd.DataFrame(
        {
            "size": random.integers(0, 64, rows) / 8,
            "kind": random.choice(["a", "b", "c"], rows),
            "town": [f"town {number}" for number in town],
            "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(hours, "h"),
        }
    )
    frame["sales"] = effects[town] + (frame["size"] > 5) + random.normal(0, 0.1, rows)
    frame.loc[::17, ["size", "town"]] = None
    return frame


@pytest.fixture(scope="module")
def default():
    return talweg.train(shops(), include="when", epochs=6, members=2)


def test_the_default_has_a_branch_for_each_sort_of_column(default):
    kinds = [node.op.kind for node in default.graph.nodes]
    assert kinds[:4] == ["input", "number_embedding", "input", "input"]
    assert kinds[4:7] == ["embedding", "concatenate", "scale"]
    assert default.scores()["test"]["r2"] > 0.7
    plain = talweg.train(shops(), hidden=[4], epochs=1)
    assert [node.op.kind for node in plain.graph.nodes][:2] == ["input", "dense"]


def test_missing_flags_go_to_their_own_input_or_else_stay_with_their_numbers():
    frame = shops(towns=3).drop(columns=["kind", "town"])
    frame.loc[::13, "when"] = None

    def read_by(*takes):
        ends = [Layer("input", takes=each) for each in takes]
        joined = Layer("concatenate", *ends) if ends[1:] else ends[0]
        graph = joined.then("dense").then("output")
        model = talweg.train(frame, include="when", graph=graph, epochs=1)._snapshot.model()
        names = [name for code in model.encoder.inputs for name in code.feature_names]
        return [[names[i] for i in op.plain] for op in model.plan.inputs.values()]

    (together,), (numbers, flags) = read_by("numbers"), read_by("numbers", "flags")
    assert flags == ["size missing", "when missing"]
    assert numbers == [name for name in together if name not in flags]
    assert len(together) == len(numbers) + 2 > 6  # the date's cycles follow its flag


def test_thousands_of_categories_take_one_column_and_are_learned():
    network = talweg.train(shops(40_000, 3000), epochs=3, members=2)
    assert reopened(network).dataset().train.inputs.shape[1] < 10
    assert network.scores()["test"]["r2"] > 0.75
    assert np.isfinite(network.predict({"size": 1, "kind": "a", "town": "new"})["prediction"][0])


@pytest.mark.parametrize("to", FORMATS)
@pytest.mark.parametrize("which", ["default", "plain", "embedded", "classes"])
def test_every_export_agrees(default, which, to, reference, tmp_path):
    reference("torch")
    frame, brief = shops(400, 80), {"epochs": 2, "members": 2}
    if which == "plain":
        default = talweg.train(frame, hidden=[4], **brief)
    elif which == "embedded":
        both = Layer("embedding", columns=["kind", "town"], size=3).then(
            "concatenate", Layer("input")
        )
        default = talweg.train(frame, graph=both.then("dense").then("output"), **brief)
    elif which == "classes":
        default = talweg.train(frame, target=["kind", "sales"], **brief)
    fresh = shops(60, 120, seed=1)
    table = {name: [None if pd.isna(x) else x for x in fresh[name]] for name in default.inputs}
    days = ((fresh["when"] - pd.Timestamp(0)) / pd.Timedelta(days=1)).tolist()
    table |= {"when": [*map(str, fresh["when"])]} if "when" in table else {}
    path, wanted = (
        exports.written(reopened(default).model, to, tmp_path),
        exports.by_talweg(reopened(default).model, table),
    )
    found = (
        exports.by_onnx(path, table | {"when": days})
        if to == "onnx"
        else exports.by_torch(path, table)
    )
    exports.assert_same(found, wanted)


def test_every_panel_can_look_inside_a_member(default):
    run, dataset = (
        reopened(default).run.snapshot.member(1),
        member_data(reopened(default).run.snapshot, reopened(default).dataset(), 1),
    )
    trace = Trace(run.model(), dataset, TraceRequest())
    assert all(page_of(trace, n, 0.1).lines for n in range(page_of(trace, 0, 0.1).count))
    for node_id, layer in run.plan.layers.items():
        found = trace.numerical(node_id, 120, 2)
        np.testing.assert_allclose(found, layer.of(trace.gradient)[:120, :2], atol=1e-6)
    survey = Survey(run, dataset)
    (surface,) = surfaces(survey, [3])
    corner = surface.plane.weights_at(surface.window[0][0], surface.window[1][0])
    true = error_at(run.plan, corner, survey.examples("train"))
    assert surface.errors["train"][0, 0] == pytest.approx(true, rel=1e-3)
    assert neuron_diagram(run.model(), dataset).stacks
    assert Previewer().of(run, dataset, run.last, lambda: None).nodes
    assert diagnose(reopened(default).run.snapshot, reopened(default).dataset())


def test_two_inputs_are_the_a_and_b_of_a_computational_graph():
    frame = pd.DataFrame({"b": [1.0, 3, 4], "a": [2.0, 0, 7], "e": [0.5, 1.5, 9]})
    a, b = Layer("input", columns="a"), Layer("input", columns="b")
    e = a.then("add", b).then("multiply", b.then("dense", units=1, typed=[[1], [1]]))
    how = {"scale_inputs": False, "scale_targets": False, "validation": 0, "test": 0}
    network = talweg.train(frame, graph=e.then("output"), epochs=0, **how)
    trace = Trace(reopened(network).model, reopened(network).dataset(), TraceRequest(of=(0, 0)))
    assert (trace.value, trace.gradients[1][0], trace.gradients[2][0]) == (6, 2, 5)
    assert trace.numerical(2, 1, 1) == pytest.approx(5)


def test_a_branch_without_columns_drops_out_and_a_wrong_name_is_refused(default):
    network = talweg.train(shops(), graph=default.graph, ignore=["kind", "town"], epochs=1)
    assert list(network.inputs) == ["size"]
    plan = network._snapshot.plan
    hints = [each.message for each in check(plan.drawn, plan.shape).problems]
    assert len(hints) == 2 and all("no columns of the kind" in hint for hint in hints)
    for first, words in [("input", "no input called"), ("embedding", "holds numbers")]:
        start = Layer(first, columns="nope" if first == "input" else "size")
        with pytest.raises(GraphError, match=words):
            talweg.train(shops(), graph=start.then("dense").then("output"))


def test_a_date_gives_its_weekday_month_and_hour():
    frame = shops(3000)[["size", "when"]]
    when = frame["when"].dt
    frame["y"] = (when.day_of_week > 4) + when.hour.between(8, 17) * 1.0 + when.month.between(6, 8)
    how = {"include": "when", "split": "random", "members": 2, "epochs": 25, "task": "regress"}
    with_them, without = (talweg.train(frame, calendar=on, **how) for on in (True, False))
    assert with_them.scores()["test"]["r2"] > 0.9 > 0.5 > without.scores()["test"]["r2"]
