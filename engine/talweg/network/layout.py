"""Where nodes stand on the canvas."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from statistics import fmean

from talweg.network.graph import Graph, Node, Position, Wire
from talweg.network.kinds import Kind

COLUMN = 132.0
ROW = 104.0
DOCK = 82.0  # the distance from a layer to an activation that is docked against it
_LONGEST_ROW = 7  # columns
_LANE = 22.0  # between rows, for the wire that leads from one to the next


def dockable(graph: Graph) -> dict[int, int]:
    """Maps each activation to the layer that feeds it, if that layer feeds nothing else."""
    activations = (n for n in graph.nodes if n.op.is_activation and n.inputs)
    pairs = ((node.id, graph[node.inputs[0]]) for node in activations)
    return {i: n.id for i, n in pairs if n.op.is_layer and graph.consumers[n.id] == [i]}


def docked(graph: Graph) -> dict[int, int]:
    """Maps each activation that sits against its layer, as one block, to that layer."""
    return {
        i: layer
        for i, layer in dockable(graph).items()
        if abs(graph[i].x - graph[layer].x - DOCK) + abs(graph[i].y - graph[layer].y) < 1
    }


def tidy(graph: Graph) -> Graph:
    """Lays the graph out in columns by depth, left to right, with unwired nodes below.

    Each node stands near what feeds it. A long graph has its activations docked, and is wrapped
    into rows.
    """
    depth = _depths(graph, {})
    if max(depth.values(), default=0) >= _LONGEST_ROW:
        depth = _depths(graph, dockable(graph))
    blocks = {i: layer for i, layer in dockable(graph).items() if depth[i] == depth[layer]}
    columns = defaultdict[int, list[int]](list)
    for node_id, column in depth.items():
        columns[column] += [] if node_id in blocks else [node_id]
    level: dict[int, float] = {}
    for _, ids in sorted(columns.items()):
        wanted = {i: fmean([level[blocks.get(s, s)] for s in graph[i].inputs] or [0]) for i in ids}
        ids.sort(key=lambda i: (wanted[i], graph[i].y))
        top = fmean(wanted.values()) - ROW * (len(ids) - 1) / 2
        level |= {i: top + row * ROW for row, i in enumerate(ids)}
    # A row may end only where a single wire leads on.
    crossing = Counter(c for a, b in graph.wires for c in range(depth[a], depth[b]))
    count = max(1, round((len(columns) / 2.4) ** 0.5)) if len(columns) >= _LONGEST_ROW else 1
    length = math.ceil(len(columns) / count)  # of a row, so that the whole has a canvas's shape
    rows: list[list[int]] = [[]]
    for column in sorted(columns):
        if len(rows[-1]) >= length and crossing[column - 1] == 1:
            rows.append([])
        rows[-1].append(column)
    positions: dict[int, Position] = {}
    for row in rows:
        highest = min((level[i] for column in row for i in columns[column]), default=0)
        drop = max((y + ROW + _LANE - highest for _, y in positions.values()), default=0)
        x = 0.0
        for ids in map(columns.__getitem__, row):
            positions |= {i: (x, level[i] + drop) for i in ids}
            x += COLUMN + (DOCK - 18 if any(i in blocks.values() for i in ids) else 0)
    positions |= {i: (positions[s][0] + DOCK, positions[s][1]) for i, s in blocks.items()}
    below = max((y for _, y in positions.values()), default=-ROW) + ROW
    unwired = [node.id for node in graph.nodes if node.id not in depth]
    per_row = max(len(rows[0]), 6)
    for index, node_id in enumerate(unwired):
        positions[node_id] = (index % per_row * COLUMN, below + index // per_row * ROW)
    return graph.move(positions)


def _depths(graph: Graph, blocks: Collection[int]) -> dict[int, int]:
    depth: dict[int, int] = {}
    for node in graph.ordered:
        if node.inputs or graph.consumers[node.id]:
            step = 0 if node.id in blocks else 1
            depth[node.id] = max((depth[i] + step for i in node.inputs), default=0)
    return depth


def dock(graph: Graph, node_id: int, layer_id: int) -> Graph:
    """Sets an activation against a layer, splicing it in if it is loose, and makes room."""
    layer = graph[layer_id]
    if graph.can_splice(node_id):
        wires = [Wire(layer_id, i) for i in graph.consumers[layer_id]]
        graph = graph.splice(node_id, wires[0]) if wires else graph.connect(layer_id, node_id)
    later = [n for n in _in_row(graph, layer.y) if n.x > layer.x and n.id != node_id]
    shortfall = max([0, *(layer.x + DOCK + COLUMN - 18 - node.x for node in later)])
    pushed = {node.id: (node.x + shortfall, node.y) for node in later}
    return graph.move(pushed | {node_id: (layer.x + DOCK, layer.y)})


def _in_row(graph: Graph, y: float) -> list[Node]:
    """The nodes of the row at this height if the graph is wrapped, and otherwise all nodes."""
    is_wrapped = any(graph[target].x < graph[source].x - COLUMN for source, target in graph.wires)
    return [node for node in graph.nodes if not is_wrapped or abs(node.y - y) <= ROW]


def splice_with_room(graph: Graph, node_id: int, wire: Wire) -> Graph:
    """Splices a node in, pushing what follows to the right where the gap is too narrow."""
    source, target = graph[wire.source], graph[wire.target]
    spliced = graph.splice(node_id, wire)
    shortfall = max(0, 2 * COLUMN - (target.x - source.x))
    if target.x <= source.x or target.x - source.x > 2 * COLUMN:
        return spliced  # there is room where it was dropped
    pushed = {n.id: (n.x + shortfall, n.y) for n in _in_row(graph, target.y) if n.x >= target.x}
    return spliced.move(pushed | {node_id: (source.x + COLUMN, (source.y + target.y) / 2)})


def insert(
    graph: Graph, op: Kind, after: int | Wire | None, near: Position, *, branch: bool = False
) -> Graph:
    """Adds a node into a wire, or after a node (before an Output), or else unwired near a point.

    After a node that feeds just one other, it is spliced in, unless it is to start a branch.
    """
    new_id = graph.next_id
    if isinstance(after, int) and op.has_both_ports and not branch:
        if len(graph.consumers[after]) == 1:
            after = Wire(after, graph.consumers[after][0])
        elif not graph[after].op.has_output and graph[after].inputs:
            after = Wire(graph[after].inputs[0], after)
    if isinstance(after, Wire) and op.has_both_ports:
        source, target = graph[after.source], graph[after.target]
        middle = (source.x + target.x) / 2, (source.y + target.y) / 2
        if target.x < source.x:  # the wire leads to the next row
            middle = source.x + COLUMN, source.y
        if is_blocked(graph, after):
            middle = middle[0], middle[1] + drop_to_room(graph, [middle])
        return splice_with_room(graph.add(op, middle), new_id, after)
    if isinstance(after, int) and graph[after].op.has_output and op.max_inputs != 0:
        x, y = graph[after].x + COLUMN, graph[after].y
        return graph.add(op, (x, y + drop_to_room(graph, [(x, y)]))).connect(after, new_id)
    return graph.add(op, (near[0], near[1] + drop_to_room(graph, [near])))


def drop_to_room(graph: Graph, places: Iterable[Position]) -> float:
    """How far down some new nodes must go, together, to cover none that are there."""
    gaps = sorted(
        node.y - y for x, y in places for node in graph.nodes if abs(node.x - x) < 0.8 * COLUMN
    )
    drop = 0.0
    for gap in gaps:
        if abs(gap - drop) < 0.75 * ROW:
            drop = gap + ROW
    return drop


def is_blocked(graph: Graph, wire: Wire) -> bool:
    """Whether a straight wire would pass behind another node."""
    start, end = graph[wire.source], graph[wire.target]
    if end.x - start.x < 1.5 * COLUMN:
        return False
    slope = (end.y - start.y) / (end.x - start.x)
    return any(
        start.x + COLUMN / 2 < node.x < end.x - COLUMN / 2
        and abs(start.y + slope * (node.x - start.x) - node.y) < ROW / 3
        and (node.inputs or graph.consumers[node.id])
        for node in graph.nodes
    )


def neighbor(graph: Graph, of: Collection[int], direction: tuple[int, int]) -> int | None:
    """The nearest node in a direction from some nodes, or the leftmost if none are given."""
    if not of:
        return min(graph.by_id, key=lambda i: (graph[i].x, graph[i].y), default=None)
    dx, dy = direction
    edge = max((graph[i] for i in of), key=lambda node: node.x * dx + node.y * dy)
    costs = {
        node.id: along + 2 * abs((node.x - edge.x) * dy + (node.y - edge.y) * dx)
        for node in graph.nodes
        if (along := (node.x - edge.x) * dx + (node.y - edge.y) * dy) > 0
    }
    return min(costs, key=costs.__getitem__, default=None)
