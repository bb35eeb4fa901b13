"""A loop drawn without its feedback wire: one copy of its cell for each of a few steps."""

from talweg.network.graph import Graph
from talweg.network.groups.editing import grouped
from talweg.network.groups.level import Level
from talweg.network.kinds import Weighted
from talweg.network.layout.arranging import Size
from talweg.network.layout.tidying import tidy_level
from talweg.network.node import Node, Position

_STEPS, _STRIDE = 3, 250
_MOST_SPELLED_OUT = 4  # cards in a cell. A larger one is drawn as a single card


def unrolled_in_time(graph: Graph, group: int, room: Size) -> Level:
    """The inside of a loop over its first steps, to be looked at and not to be run.

    Only the first step keeps its States. In the others, the step before is wired in their place.
    """
    cell = graph.extract([group])
    states = {i: cell.main_input(i) for i in cell.children(group) if cell[i].op.is_delay}
    inner = [i for i in cell.children(group) if i not in states and i not in cell.ports]
    stride, nodes = cell.next_id, [cell[group].copied(op=cell[group].op.replace(times=1))]

    def copy_of(node_id: int, step: int) -> int:
        if step and node_id in states:
            source = states[node_id]
            return node_id if source is None else copy_of(source, step - 1)
        return node_id if node_id == group else node_id + step * stride

    def copied(node: Node, step: int) -> Node:
        label, is_state = cell.labels[node.id], node.id in states
        is_renamed = node.parent == group and node.id in cell.ports
        tie = cell.next_tie + node.id if node.tie is None else node.tie
        return node.copied(
            id=copy_of(node.id, step),
            inputs=tuple(dict.fromkeys(copy_of(i, step) for i in node.inputs if not is_state)),
            muted=tuple(dict.fromkeys(copy_of(i, step) for i in node.muted)),
            parent=copy_of(group if node.parent is None else node.parent, step),
            name=f"{label} {step + 1}" if is_renamed else "Zeros" if is_state else label,
            tie=tie if isinstance(node.op, Weighted) else None,
            exposed=(),
        )

    for step in range(_STEPS):
        own = (n for n in cell.nodes if n.id != group and not (step and n.id in states))
        nodes += (copied(node, step) for node in own)
    drawn = Graph.of(nodes)
    for step in range(_STEPS if len(inner) > _MOST_SPELLED_OUT else 0):
        drawn = grouped(drawn, [copy_of(i, step) for i in inner], f"Step {step + 1}")
    drawn = (
        drawn.move(_in_a_row(drawn, group))
        if len(inner) > _MOST_SPELLED_OUT
        else tidy_level(drawn, group, room)
    )
    return Level(drawn, (group,), (0,), is_picture=True)


def _in_a_row(graph: Graph, group: int) -> dict[int, Position]:
    """The steps from left to right, each with its inputs above it and its outputs below."""
    cards = graph.children(group)
    steps = sorted(i for i in cards if i in graph.groups)
    states = [i for i in cards if graph[i].op.is_delay]
    places: dict[int, Position] = {
        i: (0, 100 * n - 50 * (len(states) - 1)) for n, i in enumerate(states)
    }
    places |= {i: (_STRIDE * n, 0) for n, i in enumerate(steps, 1)}
    for ports, side in ((graph.inlets(group), 1), (graph.outlets(group), -1)):
        each = len(ports) // _STEPS
        for rank, port in enumerate(p for p in ports if p in graph.ports):
            step, row = divmod(rank, each)
            places[port] = _STRIDE * (step + 1) - 125 * side, -side * (90 + 45 * row)
    return places
