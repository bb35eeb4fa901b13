"""Where nodes stand on the canvas."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from statistics import fmean

from talweg.network.graph import Graph, Position, Wire
from talweg.network.kinds import Kind

COLUMN = 132.0
ROW = 104.0


def tidy(graph: Graph) -> Graph:
    """Columns by depth, left to right, each node near what feeds it; unwired nodes below."""
    depth: dict[int, int] = {}
    for node in graph.ordered:
        if node.inputs or graph.consumers[node.id]:
            depth[node.id] = max((depth[i] + 1 for i in node.inputs), default=0)
    columns = defaultdict(list)
    for node_id, column in depth.items():
        columns[column].append(node_id)
    positions: dict[int, Position] = {}
    for column, ids in sorted(columns.items()):
        level = {i: fmean([positions[s][1] for s in graph[i].inputs] or [0]) for i in ids}
        ids.sort(key=lambda i: (level[i], graph[i].y))
        top = fmean(level.values()) - ROW * (len(ids) - 1) / 2
        positions |= {i: (column * COLUMN, top + row * ROW) for row, i in enumerate(ids)}
    below = max((y for _, y in positions.values()), default=-ROW) + ROW
    unwired = [node.id for node in graph.nodes if node.id not in depth]
    per_row = max(len(columns), 6)
    for index, node_id in enumerate(unwired):
        positions[node_id] = (index % per_row * COLUMN, below + index // per_row * ROW)
    return graph.move(positions)


def splice_with_room(graph: Graph, node_id: int, wire: Wire) -> Graph:
    """Splices a node in, pushing what follows to the right where the gap is too narrow."""
    source, target = graph[wire.source], graph[wire.target]
    spliced = graph.splice(node_id, wire)
    shortfall = max(0, 2 * COLUMN - (target.x - source.x))
    if target.x <= source.x or target.x - source.x > 2 * COLUMN:
        return spliced  # there is room where it was dropped
    pushed = {n.id: (n.x + shortfall, n.y) for n in graph.nodes if n.x >= target.x}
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
    """The nearest node in a direction from some nodes. From none, it is the leftmost."""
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
