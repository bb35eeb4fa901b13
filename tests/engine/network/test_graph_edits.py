import pytest

from talweg.errors import GraphError
from talweg.network import Graph, Wire
from talweg.network.kinds import KINDS, Dense, Input, Output
from talweg.network.templates import chain, multilayer, switch_task
from talweg.network.topology import MAX_NODES
from tests.support.graphs import random_graph

TANH = KINDS["tanh"]()
CHAIN = chain([Input(), Dense(), TANH, Dense(), Output()])


def kinds(graph):
    return [node.op.kind for node in graph.ordered]


def test_splicing_routes_the_wire_through_the_node_and_deleting_heals_it():
    spliced = CHAIN.add(TANH).splice(6, Wire(4, 5))
    assert set(spliced.wires) == set(CHAIN.wires) - {(4, 5)} | {(4, 6), (6, 5)}
    assert spliced.remove([6]).structure_key == CHAIN.structure_key


def test_splicing_keeps_the_order_of_a_joins_inputs():
    graph = CHAIN.add(KINDS["concatenate"]()).connect(1, 6).connect(3, 6).add(TANH)
    assert graph.splice(7, Wire(1, 6))[6].inputs == (7, 3)


@pytest.mark.parametrize("node_id", [3, 6, 7])
def test_a_wired_node_or_an_end_cannot_be_spliced(node_id):
    with pytest.raises(GraphError, match="middle of a wire"):
        CHAIN.add(Input()).add(Output()).splice(node_id, Wire(1, 2))


def test_deleting_a_stretch_heals_the_chain():
    assert CHAIN.remove([2, 3]).wires == ((1, 4), (4, 5))


def test_deleting_a_join_heals_the_main_path():
    graph = CHAIN.add(KINDS["add"]()).connect(2, 6).connect(3, 6).connect(6, 4)
    assert graph.remove([6])[4].inputs == (3,)
    assert graph.remove([3])[6].inputs == (2,)


@pytest.mark.parametrize(
    ("wire", "reason"),
    [
        ((4, 2), "cycle: Dense 1 already leads to Dense 2"),
        ((3, 3), "cannot feed itself"),
        ((5, 2), "where the network ends"),
        ((2, 1), "from the data"),
        ((2, 3), "already feeds"),
    ],
)
def test_an_impossible_wire_is_refused_with_the_reason(wire, reason):
    with pytest.raises(GraphError, match=reason):
        CHAIN.connect(*wire)


def test_a_new_wire_replaces_the_one_at_a_single_input():
    assert CHAIN.connect(1, 4)[4].inputs == (1,)
    assert CHAIN.disconnect(Wire(3, 4))[4].inputs == ()


def test_pasting_copies_only_the_wires_within_the_selection():
    pasted = CHAIN.paste(CHAIN.extract([2, 3]), (10, 20))
    assert pasted.wires == (*CHAIN.wires, (6, 7))
    assert (pasted[7].op, pasted[7].x, pasted[7].y) == (TANH, CHAIN[3].x + 10, 20)


def test_positions_names_and_loose_nodes_do_not_matter_to_training():
    assert (
        CHAIN.move({2: (9, 9)}).update(3, name="mine").add(TANH).structure_key
        == CHAIN.structure_key
    )
    assert CHAIN.update(2, op=Dense(units=3)).structure_key != CHAIN.structure_key


def test_every_kind_survives_json():
    graph = random_graph(0)
    assert Graph.model_validate_json(graph.model_dump_json()) == graph


def test_the_end_of_a_network_follows_a_change_of_task():
    classifier = switch_task(CHAIN, 5, classify=True)
    assert kinds(classifier) == kinds(multilayer([8], "tanh", classify=True))
    assert kinds(switch_task(classifier, 5, classify=False)) == kinds(CHAIN)


def test_too_many_nodes_are_refused():
    with pytest.raises(GraphError, match="at most 2,000 nodes"):
        chain([TANH] * MAX_NODES).add(TANH)
    with pytest.raises(GraphError, match="at most 2,000 nodes"):
        chain([TANH] * (MAX_NODES + 1))
