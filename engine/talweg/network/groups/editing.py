"""Making a group of some cards, repeating it, and taking it apart again."""

from collections.abc import Collection
from statistics import fmean

from talweg.errors import GraphError
from talweg.network.expansion import without_ports
from talweg.network.graph import Graph, renumbered
from talweg.network.kinds import Weighted
from talweg.network.kinds.structure import Group, In, Out
from talweg.network.layout.geometry import COLUMN, Sheet
from talweg.network.layout.placing import separated, shifted
from talweg.network.node import Node, Wire


def grouped(graph: Graph, ids: Collection[int], name: str = "") -> Graph:
    """Puts some cards of one level into a new group, whose id is `graph.next_id`.

    It gets an In for each value that they take from outside, and an Out for each that they hand on.
    Outputs, and the ports of the level itself, stay outside.
    """
    chosen = set(ids) - graph.outputs.keys() - graph.ports.keys()
    if not (cards := [card for card in graph.card_order if card in chosen]):
        raise GraphError("Select the nodes to group first. An Output stays outside of groups.")
    entering = [w for i in cards for w in graph.wires_into(i) if not _starts_in(graph, w, chosen)]
    leaving = [w for i in cards for w in graph.wires_from(i) if not _ends_in(graph, w, chosen)]
    for wire in entering:
        if chosen & graph.cards_before([card := graph.source_card(wire.source)]):
            raise GraphError(
                f"{graph.labels[card]} lies between the selected nodes. Select it too."
            )
    unused = [i for card in cards for i in graph.outlets(card) if not graph.consumers[i]]
    group, level = graph.next_id, graph[cards[0]].parent
    sources = dict.fromkeys(wire.source for wire in entering)
    ins = {source: port for port, source in enumerate(sources, group + 1)}
    results = dict.fromkeys([wire.source for wire in leaving] or unused)
    outs = {source: port for port, source in enumerate(results, group + 1 + len(ins))}

    nodes = dict(graph.by_id)
    for wires, ports in ((entering, ins), (leaving, outs)):
        for source, target in wires:
            nodes[target] = nodes[target].rerouted({source: ports[source]})
    # What they exposed reaches the outer group by way of the new one.
    titles = dict.fromkeys(title for card in cards for _, title in graph[card].exposed)
    nodes |= {card: nodes[card].copied(parent=group) for card in cards}
    across, down = [graph[i].x for i in cards], fmean(graph[i].y for i in cards)
    nodes[group] = Node(
        id=group,
        op=Group(),
        parent=level,
        x=min(across),
        y=round(down),
        exposed=tuple((title, title) for title in titles),
    ).replace(name=name)
    for op, ports, x in ((In(), ins, min(across) - COLUMN), (Out(), outs, max(across) + COLUMN)):
        for rank, (source, port) in enumerate(ports.items()):
            y = round(down + 60 * (rank - (len(ports) - 1) / 2))
            nodes[port] = Node(id=port, op=op, inputs=(source,), parent=group, x=x, y=y)
    return separated(separated(Graph.of(nodes.values()).labeled_as(graph), group), level)


def _starts_in(graph: Graph, wire: Wire, cards: Collection[int]) -> bool:
    return graph.source_card(wire.source) in cards


def _ends_in(graph: Graph, wire: Wire, cards: Collection[int]) -> bool:
    return graph.target_card(wire.target) in cards


def repeated(graph: Graph, ids: Collection[int], times: float) -> Graph:
    """Sets the count of a group. Other cards are first made into one."""
    if len(ids) == 1 and (group := min(ids)) in graph.groups:
        return graph.update(group, op=graph.groups[group].replace(times=times))
    new, group = grouped(graph, ids, "Block"), graph.next_id
    if not 0 < len(new.inlets(group)) >= len(new.outlets(group)):
        raise GraphError(
            "To repeat nodes, select some that have as many wires coming in as going out."
        )
    return repeated(new, [group], times)


def swapped(graph: Graph, group: int, other: Graph) -> Graph:
    """Puts another group in the place of one, with its count. Each has one way in and one out."""
    frame, new = graph[group], graph.next_id
    added = graph.add(other, (frame.x, frame.y), frame.parent)
    if any(len(ports(i)) != 1 for ports in (added.inlets, added.outlets) for i in (group, new)):
        raise GraphError("Only groups with one In and one Out can be swapped.")
    handing_on = {added.outlets(group)[0]: added.outlets(new)[0]}
    rewired = Graph.of(n.rerouted(handing_on) for n in added.nodes).changed(
        {
            added.inlets(new)[0]: {"inputs": graph[graph.inlets(group)[0]].inputs},
            new: {"op": added.groups[new].replace(times=graph.groups[group].times)},
        }
    )
    return rewired.remove([group])


def ungrouped(graph: Graph, group: int) -> Graph:
    """Puts a group's members in its place, once for each repeat. The network computes the same."""
    frame, inside = graph[group], Sheet(graph, group)
    if frame.bypassed:
        raise GraphError(
            f"{graph.labels[group]} is bypassed. Switch that off before you ungroup it."
        )
    cards = [i for i in inside.boxes if i not in graph.ports] or list(inside.boxes)
    left, right = (end(graph[i].x for i in cards) for end in (min, max))
    stride, down = (
        right - left + COLUMN,
        frame.y - graph[graph.inlets(group)[0] if graph.inlets(group) else cards[0]].y,
    )
    times = graph.groups[group].times
    spread = shifted(graph, frame.parent, frame.x, times * stride - COLUMN)
    copied, groups = _one_group_a_repeat(spread, group)
    outer_titles, nodes = dict(frame.exposed), dict(copied.by_id)
    for repeat, own in enumerate(groups):
        for node in map(copied.__getitem__, copied.children(own)):
            nodes[node.id] = node.copied(
                parent=frame.parent,
                x=node.x - left + frame.x + repeat * stride,
                y=node.y + down,
                exposed=tuple((s, outer_titles[t]) for s, t in node.exposed if t in outer_titles),
            )
        del nodes[own]
    ports = {i for own in groups for i in copied.children(own) if i in copied.ports}
    loose = without_ports(Graph.model_construct(nodes=tuple(nodes.values())), ports)
    result = Graph.of(loose)
    return separated(result.labeled_as(graph) if times == 1 else result, frame.parent)


def _one_group_a_repeat(graph: Graph, group: int) -> tuple[Graph, list[int]]:
    """The graph with a repeated group as several in a row, and their ids."""
    op, members = graph.groups[group], graph.with_members([group])
    nodes, tie = dict(graph.by_id), graph.next_tie
    nodes[group] = graph[group].copied(op=op.replace(times=1))
    for i in sorted(members) if op.shared and op.times > 1 else ():
        if isinstance(graph[i].op, Weighted) and graph[i].tie is None:
            nodes[i], tie = nodes[i].copied(tie=tie), tie + 1
    # A tie that reaches outside the group, or across its repeats, holds for every copy.
    lasting = {n.tie for n in nodes.values() if op.shared or n.id not in members} - {None}
    original = Graph.model_construct(nodes=tuple(nodes.values())).extract([group])
    groups, previous = [group], graph.outlets(group)
    for _ in range(op.times - 1):
        copies = renumbered(original.nodes, max(nodes) + 1, tie)
        ids = {old.id: new.id for old, new in zip(original.nodes, copies, strict=True)}
        for old, new in zip(original.nodes, copies, strict=True):
            nodes[new.id] = new.copied(tie=old.tie) if old.tie in lasting else new
        for rank, port in enumerate(graph.inlets(group)):
            inputs = (previous[rank],) if rank < len(previous) else graph[port].inputs
            nodes[ids[port]] = nodes[ids[port]].copied(inputs=inputs)
        groups.append(ids[group])
        previous, tie = [ids[port] for port in graph.outlets(group)], tie + len(copies)
    last = dict(zip(graph.outlets(group), previous, strict=True))
    for wire in graph.wires_from(group):
        nodes[wire.target] = nodes[wire.target].rerouted(last)
    return Graph.model_construct(nodes=tuple(nodes.values())), groups
