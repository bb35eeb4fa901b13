"""A loop drawn without its feedback wire: one copy of its cell for each of a few steps."""

from talweg.network.graph import Graph
from talweg.network.groups.editing import grouped
from talweg.network.groups.level import Level
from talweg.network.kinds import Weighted
from talweg.network.layout.arranging import Size
from talweg.network.layout.tidying import tidy_level
from talweg.network.node import Node

_STEPS = 3
_MOST_SPELLED_OUT = 4  # cards in a cell. A larger one is drawn as a single card


def is_loop(graph: Graph, card: int | None) -> bool:
    """Whether a card is a group with a State of its own."""
    return card in graph.groups and any(graph[i].op.is_delay for i in graph.children(card))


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
            name=f"{label} {step + 1}" if is_renamed else label,
            tie=tie if isinstance(node.op, Weighted) else None,
            exposed=(),
        )

    for step in range(_STEPS):
        own = (n for n in cell.nodes if n.id != group and not (step and n.id in states))
        nodes += (copied(node, step) for node in own)
    drawn = Graph.of(nodes)
    for step in range(_STEPS if len(inner) > _MOST_SPELLED_OUT else 0):
        drawn = grouped(drawn, [copy_of(i, step) for i in inner], f"Step {step + 1}")
    return Level(tidy_level(drawn, group, room), (group,), (0,), is_picture=True)
