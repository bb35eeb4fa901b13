"""The graph as a frozen value. Every edit returns a new graph."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import cycle, islice
from string import ascii_uppercase
from typing import Any

from pydantic import ValidationError

from talweg.errors import GraphError
from talweg.network.expansion import healed, without_ports, written_out
from talweg.network.kinds import Kind
from talweg.network.labels import label_numbers, label_of, numbers_to_keep
from talweg.network.node import Node, Position, Wire
from talweg.network.topology import MAX_NODES, TOO_MANY, Topology


class Graph(Topology):
    """A network's nodes, wires and groups, as they are drawn."""

    @classmethod
    def of(cls, nodes: Iterable[Node]) -> "Graph":
        """A graph of these nodes. Raises GraphError if they break a rule or a limit."""
        if len(nodes := tuple(islice(nodes, MAX_NODES + 1))) > MAX_NODES:
            raise GraphError(TOO_MANY)
        try:
            return cls(nodes=nodes)
        except ValidationError as error:
            raise GraphError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None

    @cached_property
    def numbers(self) -> dict[int, int]:
        """The number in each node's label, or 0 if it has none."""
        return label_numbers(self)

    @cached_property
    def labels(self) -> dict[int, str]:
        """Each node's name, or its kind, numbered along the flow where there are several."""
        groups, numbers = self.groups, self.numbers
        return {n.id: label_of(n, numbers[n.id], is_group=n.id in groups) for n in self.nodes}

    @cached_property
    def unrolled(self) -> "Graph":
        """Every repeat of every group written out, with its ports and any bypassed nodes."""
        return Graph.model_construct(nodes=written_out(self, self.labels, self.numbers))

    @property
    def active(self) -> "Graph":
        """The graph that runs: its groups written out, without what is bypassed or muted.

        A join keeps its muted sources in `muted` alone. A port that nothing feeds stays, so that
        the check can point at it.
        """
        return self._simplified or self

    @cached_property
    def _simplified(self) -> "Graph | None":
        if not self.groups and not any(n.bypassed or {*n.muted} & {*n.inputs} for n in self.nodes):
            return None
        graph = self.unrolled.without([n.id for n in self.unrolled.nodes if n.bypassed])
        nodes = without_ports(graph, {i for i in graph.ports if graph[i].inputs})
        heard = (n.copied(inputs=tuple(i for i in n.inputs if i not in n.muted)) for n in nodes)
        return Graph.model_construct(nodes=tuple(heard))

    def without(self, ids: Collection[int]) -> "Graph":
        """A running graph without some nodes, healed as `remove` heals. Labels stay as they are."""
        if not ids:
            return self
        kept = (
            node.copied(number=self.numbers[node.id] or None) for node in healed(self, set(ids))
        )
        return Graph.model_construct(nodes=tuple(kept))

    @cached_property
    def owners(self) -> dict[int, int]:
        """For each live node that shares the weights of an earlier one, that earlier node."""
        tied = [node for node in self.ordered if node.tie is not None and node.id in self.live]
        firsts = {node.tie: node.id for node in reversed(tied)}
        return {node.id: firsts[node.tie] for node in tied if firsts[node.tie] != node.id}

    @cached_property
    def tie_letters(self) -> dict[int, str]:
        """For each node that is tied to another, a letter that those two have in common."""
        counts = Counter(node.tie for node in self.ordered if node.tie is not None)
        shared = (tie for tie, count in counts.items() if count > 1)
        letters = dict(zip(shared, cycle(ascii_uppercase)))
        return {n.id: letters[n.tie] for n in self.nodes if n.tie is not None and n.tie in letters}

    @cached_property
    def structure_key(self) -> frozenset[object]:
        """A key for what training depends on. It ignores positions, names and unused nodes."""
        graph = self.active
        nodes = map(graph.__getitem__, graph.live)
        return frozenset((n.id, n.op, n.inputs, n.muted, graph.owners.get(n.id)) for n in nodes)

    @property
    def next_id(self) -> int:
        """The id that the next added node gets."""
        return max(self.by_id, default=0) + 1

    @property
    def next_tie(self) -> int:
        """A tie that no node has."""
        return max((node.tie or 0 for node in self.nodes), default=0) + 1

    def add(self, piece: "Piece", at: Position = (0, 0), group: int | None = None) -> "Graph":
        """The graph with one more card, whose id is `next_id`."""
        if isinstance(piece, Kind):
            node = Node(id=self.next_id, op=piece, x=at[0], y=at[1], parent=group)
            return self.extended([node])
        card = piece[piece.children(None)[0]]
        return self.paste(piece, (at[0] - card.x, at[1] - card.y), group)

    def update(self, node_id: int, **changes: Any) -> "Graph":
        """The graph with some fields of one node replaced."""
        return self.changed({node_id: changes})

    def move(self, positions: Mapping[int, Position]) -> "Graph":
        """The graph with those nodes at new places."""
        moved = {i: at for i, at in positions.items() if at != (self[i].x, self[i].y)}
        return self.changed({i: {"x": x, "y": y} for i, (x, y) in moved.items()}) if moved else self

    def refusal(self, source: int, target: int) -> str:
        """Why this wire cannot be drawn, or "" if it can."""
        first, second = self.source_card(source), self.target_card(target)
        start, end = self.labels[first], self.labels[second]
        if first == second:
            return f"{start} cannot feed itself: that would make a cycle."
        if source in self.groups or target in self.groups:
            closed = self.labels[target if target in self.groups else source]
            return f"{closed} has no In. Open it, and add one."
        if self[first].parent != self[second].parent:
            return "Inside a group, wires start at its In and end at its Out."
        if not self[source].op.has_output:
            return f"{start} is where the network ends, so it feeds nothing."
        if self[target].op.max_inputs == 0:
            return f"{end} takes its values from the data, not from a wire."
        if source in self[target].inputs:
            return f"{start} already feeds {end}."
        if second in self.cards_before([first]) and not self[target].op.is_delay:
            return f"That would make a cycle: {end} already leads to {start}. A loop needs a State."
        return ""

    def connect(self, source: int, target: int) -> "Graph":
        """Adds a wire. At a node that takes one input, it replaces the wire that was there."""
        if reason := self.refusal(source, target):
            raise GraphError(reason)
        kept = () if self[target].op.max_inputs == 1 else self[target].inputs
        return self.update(target, inputs=(*kept, source))

    def disconnect(self, wire: Wire) -> "Graph":
        """The graph without one wire."""
        node = self[wire.target]
        inputs, muted = ([i for i in own if i != wire.source] for own in (node.inputs, node.muted))
        return self.update(wire.target, inputs=inputs, muted=muted).labeled_as(self)

    def is_muted(self, wire: Wire) -> bool:
        """Whether a wire is drawn but takes no part."""
        return wire.source in self[wire.target].muted

    def mute(self, wires: Iterable[Wire], *, muted: bool = True) -> "Graph":
        """Mutes some wires into joins, or lets them take part again."""
        changes: dict[int, list[int]] = {}
        for source, target in wires:
            others = [i for i in changes.get(target, self[target].muted) if i != source]
            changes[target] = [*others, source] if muted else others
            if self[target].op.is_join and len(changes[target]) == len(self[target].inputs):
                raise GraphError(f"{self.labels[target]} needs one wire that is not muted.")
        return self.changed({target: {"muted": own} for target, own in changes.items()})

    def can_splice(self, card: int) -> bool:
        """Whether a card has ports on both sides, and no wire at any."""
        is_wired = self.wires_into(card) or self.wires_from(card)
        return bool(self.inlets(card) and self.outlets(card) and not is_wired)

    def splice(self, card: int, wire: Wire) -> "Graph":
        """Routes a wire through an unwired card."""
        if not self.can_splice(card):
            raise GraphError(f"{self.labels[card]} cannot go in the middle of a wire.")
        target = self[wire.target].rerouted({wire.source: self.outlets(card)[0]})
        return self.changed(
            {
                self.inlets(card)[0]: {"inputs": (wire.source,)},
                wire.target: {"inputs": target.inputs, "muted": target.muted},
            }
        )

    def remove(self, ids: Collection[int]) -> "Graph":
        """Deletes cards, and heals the main path through each. No other node is renamed."""
        ports = [i for i in ids if i in self.ports and self[i].parent not in ids]
        return Graph.of(healed(self, self.with_members(ids), cut=ports)).labeled_as(self)

    def labeled_as(self, before: "Graph") -> "Graph":
        """This graph, with each node numbered as it was before an edit."""
        kept = numbers_to_keep(before, self)
        return self.changed({i: {"number": number} for i, number in kept.items()}) if kept else self

    def extract(self, ids: Collection[int]) -> "Graph":
        """A graph of only these cards and the wires among them, without their level's ports."""
        kept = self.with_members(i for i in ids if i not in self.ports)
        return Graph.of(
            node.copied(
                inputs=tuple(i for i in node.inputs if i in kept),
                muted=tuple(i for i in node.muted if i in kept),
                parent=node.parent if node.parent in kept else None,
                exposed=node.exposed if node.parent in kept else (),
            )
            for node in self.nodes
            if node.id in kept
        )

    def paste(self, fragment: "Graph", offset: Position, group: int | None = None) -> "Graph":
        """Adds a copy of another graph to a level. Its cards take the ids from `next_id` up."""
        copies = renumbered(fragment.nodes, self.next_id, self.next_tie)
        return self.extended(
            node.replace(parent=group, x=node.x + offset[0], y=node.y + offset[1])
            if node.parent is None
            else node
            for node in copies
        )

    def extended(self, nodes: Iterable[Node]) -> "Graph":
        """The graph with more nodes. Raises GraphError past the limit."""
        return Graph.of((*self.nodes, *islice(nodes, MAX_NODES + 1)))

    def changed(self, changes: Mapping[int, Mapping[str, Any]]) -> "Graph":
        """The graph with new values for some fields of some nodes."""
        return Graph.of(n.replace(**changes[n.id]) if n.id in changes else n for n in self.nodes)


Piece = Kind | Graph
"""What can be added as one card: an operation, or a graph that is a single group."""


def renumbered(nodes: Collection[Node], first_id: int, first_tie: int) -> list[Node]:
    """Copies of a graph's nodes under new ids, with those of its top level first.

    Nodes that share weights with each other still do, and no longer with the originals.
    """
    order = sorted(nodes, key=lambda node: (node.parent is not None, node.id))
    ids = {node.id: new for new, node in enumerate(order, first_id)}
    shared = [tie for tie, n in Counter(n.tie for n in nodes).items() if n > 1 and tie is not None]
    ties: dict[int | None, int] = {tie: new for new, tie in enumerate(shared, first_tie)}
    return [
        node.copied(
            id=ids[node.id],
            inputs=tuple(ids[i] for i in node.inputs),
            muted=tuple(ids[i] for i in node.muted),
            parent=None if node.parent is None else ids[node.parent],
            tie=ties.get(node.tie),
            number=None,
        )
        for node in nodes
    ]
