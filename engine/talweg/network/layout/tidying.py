"""Lays a graph's levels out afresh, to fill the canvas."""

from talweg.network.graph import Graph
from talweg.network.layout.arranging import Size, arranged, zoom_to_fit
from talweg.network.layout.geometry import CARD, DOCK, DOCKED_CARD, PORT_CARD, Box, Sheet, dockable
from talweg.network.node import Position

USUAL_ROOM = 866.0, 288.0  # the canvas in a window of 1366 × 768
_LONGEST_UNDOCKED = 7  # columns
_CRAMPED_ZOOM = 0.72
_BLOCK = CARD._replace(right=DOCK + DOCKED_CARD.right)


def tidy(graph: Graph) -> Graph:
    """The graph with every level laid out for the usual canvas."""
    levels = (_positions(graph, group, USUAL_ROOM) for group in (None, *graph.groups))
    return graph.move({card: at for positions in levels for card, at in positions.items()})


def tidy_level(graph: Graph, group: int | None, room: Size = USUAL_ROOM) -> Graph:
    """The graph with one level laid out for a canvas of this size."""
    return graph.move(_positions(graph, group, room))


def is_automatic(graph: Graph, group: int | None, room: Size) -> bool:
    """Whether a level stands as it was laid out, for this canvas or the usual one."""
    return any(tidy_level(graph, group, size) is graph for size in {room, USUAL_ROOM})


def kept_tidy(before: Graph, after: Graph, group: int | None, room: Size) -> Graph:
    """An edited level, laid out afresh unless the user had placed its cards by hand.

    A single row counts as theirs until it grows too long to read.
    """
    if is_automatic(before, group, room):
        return tidy_level(after, group, room)
    whole = Box.around(Sheet(after, group).boxes.values())
    is_row = len({before[card].y for card in before.children(group)}) == 1
    is_cramped = zoom_to_fit((whole.width, whole.height), room) < _CRAMPED_ZOOM
    return tidy_level(after, group, room) if is_row and is_cramped else after


def _positions(graph: Graph, group: int | None, room: Size) -> dict[int, Position]:
    cards = [card for card in graph.card_order if graph[card].parent == group]
    depths: dict[int, int] = {}
    for card in cards:
        depths[card] = max((depths[i] + 1 for i in graph.card_sources[card]), default=0)
    is_large = max(depths.values(), default=0) >= _LONGEST_UNDOCKED or len(cards) > 12
    docks = {i: layer for i, layer in dockable(graph).items() if is_large and i in depths}
    layers = set(docks.values())
    sources = {i: [docks.get(s, s) for s in graph.card_sources[i]] for i in cards if i not in docks}
    extents = {
        i: _BLOCK if i in layers else PORT_CARD if i in graph.ports else CARD for i in sources
    }
    found = arranged(sources, extents, room, {card: graph[card].y for card in cards})
    return found | {i: (found[layer][0] + DOCK, found[layer][1]) for i, layer in docks.items()}
