"""The layout's promises, over generated graphs and edits."""

import random
from itertools import combinations

import pytest

from talweg.errors import GraphError
from talweg.network import Graph
from talweg.network.groups.editing import grouped, repeated, ungrouped
from talweg.network.groups.library import shipped_groups
from talweg.network.kinds import KINDS, Dense, Input, Output
from talweg.network.layout import placing
from talweg.network.layout.arranging import READABLE_ZOOM, zoom_to_fit
from talweg.network.layout.geometry import Box, Sheet
from talweg.network.layout.routing import routes
from talweg.network.layout.tidying import USUAL_ROOM, kept_tidy, tidy
from talweg.network.templates import chain, multilayer

PIECES = Dense(), KINDS["tanh"](), KINDS["dropout"](), shipped_groups()["residual"]


def any_graph(seed, count):
    """From a chain to a tangle: the seed also sets how often it branches and joins."""
    choose, graph = random.Random(seed), Graph().add(Input())
    branching, joining = choose.choice([0, 0.1, 0.4, 1]), choose.choice([0, 0.15, 0.4])
    for node_id in range(2, count + 1):
        earlier = range(1, node_id)
        first = choose.choice(earlier) if choose.random() < branching else node_id - 1
        inputs, op = {first}, choose.choice(PIECES[:3])
        if choose.random() < joining:
            inputs, op = {first, choose.choice(earlier[-choose.choice([4, 30]) :])}, KINDS["add"]()
        graph = graph.add(Output() if node_id == count else op)
        graph = graph.update(node_id, inputs=[first] if node_id == count else sorted(inputs))
    return graph


def routed(sheet):
    labels = dict.fromkeys(sheet.wires, "128")
    return routes(sheet.boxes.values(), {wire: sheet.ends(wire) for wire in sheet.wires}, labels)


def assert_clear(graph):
    for group in (None, *graph.groups):
        sheet = Sheet(graph, group)
        cards = [box.grown(-0.5, -0.5) for box in sheet.boxes.values()]
        assert not any(a.overlaps(b) for a, b in combinations(cards, 2))
        found = routed(sheet)
        labels = [route.label for route in found.values() if route.label]
        for wire, route in found.items():
            assert (route.curves[0][0], route.curves[-1][-1]) == sheet.ends(wire)
            assert not any(a.overlaps(b) for a in route.pieces for b in (*cards, *labels)), wire
        assert not any(a.overlaps(b) for a in labels for b in cards)


def zoom_of(graph):
    sheet = Sheet(graph)
    pieces = (piece for route in routed(sheet).values() for piece in route.pieces)
    whole = Box.around([*sheet.boxes.values(), *pieces])
    return zoom_to_fit((whole.width, whole.height), USUAL_ROOM)


@pytest.mark.parametrize("seed", range(24))
def test_any_24_nodes_are_in_view_readable_and_clear_of_each_other(seed):
    graph = tidy(any_graph(seed, 24))
    assert_clear(graph)
    assert zoom_of(graph) > READABLE_ZOOM - 0.07  # the wires around the cards take a little room
    assert tidy(graph) == graph


def edited(graph, choose):
    group = choose.choice([None, *graph.groups])
    cards, wires = graph.children(group), graph.wires_in(group)
    card, piece = choose.choice(cards), choose.choice(PIECES)
    near = graph[card].x + choose.randint(-90, 90), graph[card].y + choose.randint(-90, 90)
    new, wire = graph.next_id, choose.choice(wires or [None])
    edits = [
        lambda: placing.insert(graph, piece, wire, group=group),
        lambda: placing.insert(graph, piece, card, branch=choose.random() < 0.5),
        lambda: placing.cleared(graph.add(piece, near, group), [new]),
        lambda: (
            placing.splice_with_room(graph.add(piece, near, group), new, wire) if wire else graph
        ),
        lambda: placing.cleared(graph.move({(i := choose.choice(cards)): near}), [i]),
        lambda: graph.remove([card]) if len(graph.children(None)) > 3 else graph,
        lambda: grouped(graph, [card, *graph.card_sources[card]]),
        lambda: repeated(graph, [card], 2),
        lambda: ungrouped(graph, card) if card in graph.groups else graph,
    ]
    try:
        return kept_tidy(graph, placing.separated(choose.choice(edits)(), group), group, USUAL_ROOM)
    except GraphError:
        return graph


@pytest.mark.parametrize("seed", range(10))
def test_no_edit_leaves_an_overlap_or_a_wire_through_a_node(seed):
    graph, choose = tidy(any_graph(seed, 9)), random.Random(seed)
    for _ in range(12):
        assert_clear(graph := edited(graph, choose))


@pytest.mark.parametrize("seed", range(8))
def test_making_room_keeps_what_was_placed_by_hand_in_its_order(seed):
    choose, graph = random.Random(seed), any_graph(seed, 8)
    places = {
        i: (170 * i + choose.randint(-20, 20), choose.randint(-150, 150)) for i in graph.by_id
    }
    graph = spliced = graph.move(places)
    for _ in range(5):
        spliced = placing.insert(spliced, Dense(), choose.choice(spliced.wires))
    for axis in "xy":
        orders = (sorted(places, key=lambda i: getattr(g[i], axis)) for g in (graph, spliced))
        assert next(orders) == next(orders)


def test_eight_hidden_layers_fit_with_their_details():
    assert zoom_of(tidy(multilayer([8] * 8, "tanh", classify=True))) >= 0.72


def test_rows_wrap_between_residual_blocks_and_never_inside_one():
    graph = chain([Input(), Dense(), *[PIECES[-1]] * 5, Dense(), Output()])
    while graph.groups:
        graph = ungrouped(graph, min(graph.groups))
    graph = tidy(graph)
    assert (len(graph.nodes), len({node.y for node in graph.nodes}) > 1) == (24, True)
    for skip in graph.skips:
        block = graph.upstream([skip.target]) - graph.upstream([skip.source])
        assert len({graph[i].y for i in block}) == 1
