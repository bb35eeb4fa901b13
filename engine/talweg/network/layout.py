"""Where nodes stand on the canvas."""

from collections import defaultdict
from statistics import fmean

from talweg.network.graph import Graph, Position, Wire

COLUMN = 136.0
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
    shortfall = 2 * COLUMN - (target.x - source.x)
    if shortfall <= 0 or target.x <= source.x:
        return spliced
    pushed = {n.id: (n.x + shortfall, n.y) for n in graph.nodes if n.x >= target.x}
    return spliced.move(pushed | {node_id: (source.x + COLUMN, (source.y + target.y) / 2)})
