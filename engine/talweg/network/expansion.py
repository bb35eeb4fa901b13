"""Writes a graph's groups out as ordinary nodes, which is all that the runtime sees.

In the first repeat a node keeps its id, so grouping changes nothing that a run depends on. In the
others, the id's higher bits say which repeat it is of each group around it.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from itertools import product

from talweg.network.kinds import Linear, Weighted
from talweg.network.kinds.structure import MAX_REPEATS
from talweg.network.node import ID_BITS, Node
from talweg.network.topology import MAX_NESTING, Topology

_REPEAT_BITS = MAX_REPEATS.bit_length()
_INNER_SHIFT = ID_BITS + _REPEAT_BITS * MAX_NESTING

Repeats = tuple[int, ...]
"""Which repeat, from 0, of each group around a node, the outermost first."""


def running_id(node_id: int, repeats: Repeats) -> int:
    """The id of one copy of a drawn node."""
    return node_id + sum(n << ID_BITS + _REPEAT_BITS * depth for depth, n in enumerate(repeats))


def inner_id(node_id: int, number: int) -> int:
    """The id of one of the nodes, counted from 1, that a running Pretrained node unfolds into."""
    return node_id + (number << _INNER_SHIFT)


def is_inner(node_id: int) -> bool:
    """Whether a running node is part of a Pretrained node."""
    return node_id >> _INNER_SHIFT > 0


def drawn_id(node_id: int) -> int:
    """The id of the node on the canvas that a running node is a copy of."""
    return node_id % (1 << ID_BITS)


def repeats_of(node_id: int, depth: int) -> Repeats:
    """Which copy a running node is, for the `depth` outermost groups around it."""
    shifts = range(ID_BITS, ID_BITS + _REPEAT_BITS * depth, _REPEAT_BITS)
    return tuple((node_id >> shift) % 2**_REPEAT_BITS for shift in shifts)


def written_out(
    graph: Topology, labels: Mapping[int, str], numbers: Mapping[int, int]
) -> tuple[Node, ...]:
    """A copy of each node for each repeat, all on one level. The ports are still among them."""
    # Each Out feeds the In of the same rank in the next repeat.
    pairs = (zip(graph.inlets(i), graph.outlets(i), strict=False) for i in graph.groups)
    feedback = {inlet: outlet for own in pairs for inlet, outlet in own}
    ties, copies = _Ties(graph), []
    for node in graph.nodes:
        if node.id in graph.groups:
            continue
        around = graph.enclosing(node.id)
        counts = [graph.groups[group].times for group in around]
        bypassed = any(graph[i].bypassed for i in (*around, node.id))
        for repeats in product(*map(range, counts)):
            level = repeats if graph.target_card(node.id) == node.id else repeats[:-1]
            sources = {i: _source_at(graph, i, level) for i in node.inputs}
            inputs = tuple(sources.values())
            if node.id in feedback and repeats[-1]:
                inputs = (running_id(feedback[node.id], (*level, repeats[-1] - 1)),)
            which = [str(n + 1) for n, total in zip(repeats, counts, strict=True) if total > 1]
            copy = node.copied(
                id=running_id(node.id, repeats),
                inputs=inputs,
                muted=tuple(sources[i] for i in node.muted),
                name=f"{labels[node.id]} #{'.'.join(which)}" if which else node.name,
                number=numbers[node.id] or None,
                parent=None,
                bypassed=bypassed,
                tie=ties.of(node, repeats),
            )
            copies.append(copy)
    return tuple(copies)


def _source_at(graph: Topology, source: int, level: Repeats) -> int:
    """The copy of a node that feeds one level. What leaves a group is its last repeat's."""
    card = graph.source_card(source)
    return running_id(source, level if card == source else (*level, graph.groups[card].times - 1))


class _Ties:
    """Numbers the sets of running nodes that share their weights."""

    def __init__(self, graph: Topology) -> None:
        self._graph, self._numbers = graph, dict[Hashable, int]()
        places = defaultdict(list)
        for node in graph.nodes:
            places[node.tie].append(graph.enclosing(node.id))
        self._common = {tie: _common_groups(own) for tie, own in places.items()}

    def of(self, node: Node, repeats: Repeats) -> int | None:
        """Tied nodes share within each repeat of the groups that hold them all."""
        if not isinstance(node.op, Weighted):
            return None
        around = self._graph.enclosing(node.id) if node.tie is None else self._common[node.tie]
        pairs = zip(around, repeats, strict=False)
        apart = tuple(repeat for group, repeat in pairs if not self._graph.groups[group].shared)
        key = node.tie, node.id if node.tie is None else None, apart
        return self._numbers.setdefault(key, len(self._numbers))


def _common_groups(paths: list[tuple[int, ...]]) -> list[int]:
    return [groups[0] for groups in zip(*paths, strict=False) if len(set(groups)) == 1]


def healed(graph: Topology, gone: Collection[int], cut: Collection[int] = ()) -> tuple[Node, ...]:
    """The nodes that are left without some, whose main inputs feed their consumers in their place.

    Nothing takes the place of those that are `cut`.
    """
    stand_ins: dict[int, int] = {}

    def without_gone(node: Node) -> Node:
        node = node.rerouted(
            {i: stand_ins[i] for i in (*node.inputs, *node.muted) if i in stand_ins}
        )
        inputs, muted = (
            tuple(i for i in own if i not in gone) for own in (node.inputs, node.muted)
        )
        return node.copied(inputs=inputs, muted=muted)

    for node in map(without_gone, (n for n in graph.ordered if n.id in gone and n.id not in cut)):
        if node.sources:
            ranks = {i: (i not in node.muted, graph.depths[i]) for i in node.sources}
            stand_ins[node.id] = max(ranks, key=ranks.__getitem__)
    return tuple(without_gone(node) for node in graph.nodes if node.id not in gone)


def without_ports(graph: Topology, ports: Collection[int]) -> tuple[Node, ...]:
    """The nodes with wires running straight through some ports.

    A join cannot take one value twice, so a port that would cause that becomes a Linear node.
    """
    origins: dict[int, int] = {}
    needed: set[int] = set()
    for node in graph.ordered:
        given = [origins[i] for i in node.sources]
        needed.update(i for i in node.sources if i in ports and given.count(origins[i]) > 1)
        origins[node.id] = given[0] if node.id in ports and given else node.id
    kept = healed(graph, set(ports) - needed)
    return tuple(n.copied(op=Linear(), number=None) if n.id in needed else n for n in kept)
