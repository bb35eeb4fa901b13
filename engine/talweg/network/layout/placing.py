"""Makes room for cards as they are added and moved, and keeps the others in their order."""

from collections.abc import Collection, Sequence
from itertools import groupby

import numpy as np

from talweg.network.graph import Graph, Piece
from talweg.network.layout.geometry import COLUMN, DOCK, GAP_ACROSS, Box, Sheet
from talweg.network.node import Position, Wire

_LEAST_GAP = 22, 16  # across or down, between any two cards, so that a wire can always pass

Direction = tuple[int, int]
DOWN: Sequence[Direction] = ((0, 1),)
_ANY_WAY = (0, 1), (0, -1), (1, 0), (-1, 0)


def insert(
    graph: Graph,
    piece: Piece,
    after: int | Wire | None,
    near: Position = (0, 0),
    *,
    branch: bool = False,
    group: int | None = None,
) -> Graph:
    """Adds a card into a wire, or after a card (before an Output), or else unwired in `group`.

    After a card that feeds just one other, it is spliced in, unless it is to start a branch.
    """
    if after is not None:
        group = graph[graph.source_card(after.source) if isinstance(after, Wire) else after].parent
    new, added = graph.next_id, graph.add(piece, near, group)
    if isinstance(after, int) and added.can_splice(new) and not branch:
        wires = graph.wires_from(after) if graph.outlets(after) else graph.wires_into(after)
        after = wires[0] if len(wires) == 1 else after
    if isinstance(after, Wire) and added.can_splice(new):
        start, end = graph[graph.source_card(after.source)], graph[graph.target_card(after.target)]
        middle = (start.x + end.x) / 2, (start.y + end.y) / 2
        place = middle if start.x < end.x else (start.x + COLUMN, start.y)
        return splice_with_room(added.move({new: place}), new, after)
    if isinstance(after, int) and graph.outlets(after) and added.inlets(new):
        added = added.move({new: (graph[after].x + COLUMN, graph[after].y)})
        added = added.connect(graph.outlets(after)[0], added.inlets(new)[0])
    return separated(cleared(added, [new], DOWN), group)


def splice_with_room(graph: Graph, card: int, wire: Wire) -> Graph:
    """Splices a card in. If it has no room where it is, it goes right after the wire's source."""
    graph, group = graph.splice(card, wire), graph[card].parent
    boxes = Sheet(graph, group).boxes
    own, first = boxes.pop(card), graph.source_card(wire.source)
    source, target = boxes.pop(first), boxes.pop(graph.target_card(wire.target))
    if not any(own.grown(*_LEAST_GAP).overlaps(box) for box in (source, target, *boxes.values())):
        return separated(graph, group)
    is_forward = source.left < target.left
    between = Box(
        source.right, min(source.top, target.top), target.left, max(source.bottom, target.bottom)
    )
    if is_forward and between.width > own.width and any(map(between.overlaps, boxes.values())):
        return separated(cleared(graph, [card]), group)  # it is a skip, which leads past others
    x = source.right + GAP_ACROSS + own.width / 2
    y = round((source.top + target.bottom) / 2) if is_forward else graph[first].y
    shortfall = x + own.width / 2 + GAP_ACROSS - target.left if is_forward else 0
    graph = shifted(graph, group, graph[first].x, max(0, shortfall))
    return separated(graph.move({card: (x, y)}), group)


def dock(graph: Graph, node_id: int, layer_id: int) -> Graph:
    """Sets an activation against a layer, splicing it in if it is loose, and makes room."""
    layer = graph[layer_id]
    if graph.can_splice(node_id):
        wires = graph.wires_from(layer_id)
        graph = graph.splice(node_id, wires[0]) if wires else graph.connect(layer_id, node_id)
    return separated(graph.move({node_id: (layer.x + DOCK, layer.y)}), layer.parent)


def shifted(graph: Graph, group: int | None, beyond: float, by: float) -> Graph:
    """Moves every block of a level that stands to the right of `beyond` further right."""
    blocks = Sheet(graph, group).blocks().items()
    later = (graph[i] for first, block in blocks if graph[first].x > beyond for i in block)
    return graph.move({node.id: (node.x + by, node.y) for node in later})


def separated(graph: Graph, group: int | None) -> Graph:
    """Pushes a level's cards to the right until none overlap.

    What stands to the right of a pushed card moves as far, so no two cards change their order.
    """
    sheet = Sheet(graph, group)
    blocks, positions = sheet.blocks(), dict[int, Position]()
    placed, count, shift = np.empty((len(blocks), 4)), 0, 0.0
    for _, column in groupby(sorted(blocks, key=lambda i: graph[i].x), lambda i: graph[i].x):
        boxes = {i: Box.around(sheet.boxes[card] for card in blocks[i]) for i in column}
        shift = max(shift, *(_push(box, placed[:count], shift) for box in boxes.values()))
        for first, box in boxes.items():
            shift = _push(box, placed[:count], shift)  # past any other in its own column
            placed[count], count = box.moved(shift, 0), count + 1
            positions |= {i: (graph[i].x + shift, graph[i].y) for i in blocks[first]}
    return graph.move(positions)


def _push(box: Box, placed: np.ndarray, shift: float) -> float:
    """How far right a box must go to clear those in its way, if `shift` is not far enough."""
    room = box.grown(*_LEAST_GAP)
    edge = placed[(placed[:, 1] < room.bottom) & (room.top < placed[:, 3]), 2].max(initial=-np.inf)
    return shift if edge <= room.left + shift else float(edge + GAP_ACROSS - box.left)


def cleared(graph: Graph, cards: Collection[int], ways: Sequence[Direction] = _ANY_WAY) -> Graph:
    """Moves some cards of one level together, as little as it takes to cover no other card."""
    sheet = Sheet(graph, graph[min(cards)].parent)
    partners = {i for pair in sheet.docks.items() if not set(pair).isdisjoint(cards) for i in pair}
    moving = {*cards, *partners}
    still = np.array([box for i, box in sheet.boxes.items() if i not in moving]).reshape(-1, 4)
    own = np.array([sheet.boxes[i].grown(*_LEAST_GAP) for i in moving])[:, None]
    # For each pair, the offsets across and down between which the two overlap.
    low, high = still[:, :2] - own[..., 2:], still[:, 2:] - own[..., :2]
    offsets = []
    for way in ways:
        axis, sign, distance = int(way[0] == 0), sum(way), 0.0
        in_line = (low[..., 1 - axis] < 0) & (high[..., 1 - axis] > 0)
        spans = np.sort(sign * np.stack([low[in_line, axis], high[in_line, axis]], 1))
        for start, end in sorted(spans.tolist()):
            distance = end + 4 if start < distance < end else distance
        offsets.append((distance, way))
    distance, (dx, dy) = min(offsets, key=lambda offset: offset[0])
    return graph.move({i: (graph[i].x + dx * distance, graph[i].y + dy * distance) for i in moving})


def neighbor(
    graph: Graph, group: int | None, of: Collection[int], direction: tuple[int, int]
) -> int | None:
    """A level's nearest card in a direction from some others, or the leftmost if none are given."""
    if not of:
        return min(graph.children(group), key=lambda i: (graph[i].x, graph[i].y), default=None)
    dx, dy = direction
    edge = max((graph[i] for i in of), key=lambda node: node.x * dx + node.y * dy)
    costs = {
        node.id: along + 2 * abs((node.x - edge.x) * dy + (node.y - edge.y) * dx)
        for node in map(graph.__getitem__, graph.children(group))
        if (along := (node.x - edge.x) * dx + (node.y - edge.y) * dy) > 0
    }
    return min(costs, key=costs.__getitem__, default=None)
