"""What can be asked of a graph's nodes, wires and groups, and the rules that they always keep.

All nodes lie in one list with ids of their own, and each names the group that it is in. The canvas
shows one level at a time, on which a group is a single card.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Self

from pydantic import Field, model_validator

from talweg.network.kinds import Output
from talweg.network.kinds.structure import Group, In, Out, Port
from talweg.network.node import Node, Wire
from talweg.values import Value

MAX_NODES = 2000  # with every repeat of a group written out
MAX_NESTING = 8
TOO_MANY = f"A network can have at most {MAX_NODES:,} nodes, counting each repeat of a group."


class Topology(Value):
    """Nodes with no wire that they cannot take, and no cycle but through a State."""

    nodes: tuple[Node, ...] = Field(default=(), max_length=MAX_NODES)

    @model_validator(mode="after")
    def _well_formed(self) -> Self:
        if len(self.by_id) < len(self.nodes):
            raise ValueError("two nodes have the same id")
        self._check_groups()
        for node in self.nodes:
            self._check_wires(node)
        try:
            _ = self.card_order
        except CycleError:
            raise ValueError("the wires form a cycle") from None
        return self

    def _check_groups(self) -> None:
        for node in self.nodes:
            if node.parent not in self.groups and (
                node.parent is not None or node.id in self.ports
            ):
                raise ValueError("In and Out belong inside a group. Open one first.")
            if node.parent is not None and node.id in self.outputs:
                raise ValueError("An Output cannot be inside a group. Wire to the group's Out.")
        if any(len(self.enclosing(i)) >= MAX_NESTING for i in self.groups):
            raise ValueError(f"Groups can be nested at most {MAX_NESTING} deep.")
        if self.groups and sum(map(self.copies, self.by_id)) > MAX_NODES:
            raise ValueError(TOO_MANY)
        for group, op in self.groups.items():
            if not self.outlets(group):
                raise ValueError("A group needs at least one Out.")
            if op.times > 1 and not self.inlets(group):
                raise ValueError("A group without an In cannot be repeated.")

    def _check_wires(self, node: Node) -> None:
        if any(i not in self or not self[i].op.has_output for i in node.inputs):
            raise ValueError(f"node {node.id} is wired to a node that gives no output")
        most = len(node.inputs) if node.op.max_inputs is None else node.op.max_inputs
        if not len(set(node.inputs)) == len(node.inputs) <= most:
            raise ValueError(f"node {node.id} has too many inputs")
        level = self[self.target_card(node.id)].parent
        if any(self[self.source_card(i)].parent != level for i in node.inputs):
            raise ValueError(f"node {node.id} is wired past the edge of a group")
        if node.bypassed and not (node.op.can_be_bypassed or node.id in self.groups):
            raise ValueError(f"node {node.id} cannot be bypassed")
        if node.muted and not (node.op.is_join and set(node.muted) <= set(node.inputs)):
            raise ValueError("Only a wire into a join can be muted.")

    def __getitem__(self, node_id: int) -> Node:
        return self.by_id[node_id]

    def __contains__(self, node_id: object) -> bool:
        return node_id in self.by_id

    @cached_property
    def by_id(self) -> dict[int, Node]:
        """The nodes, by their ids."""
        return {node.id: node for node in self.nodes}

    @cached_property
    def ordered(self) -> tuple[Node, ...]:
        """The nodes in topological order: each comes after all that feed it."""
        sorter = TopologicalSorter({node.id: node.sources for node in self.nodes})
        return tuple(self[node_id] for node_id in sorter.static_order())

    @cached_property
    def depths(self) -> dict[int, int]:
        """The number of nodes on the longest path that leads to each node, not counting ports."""
        found: dict[int, int] = {}
        for node in self.ordered:
            before = max((found[i] for i in node.sources), default=0)
            found[node.id] = before + (node.id not in self.ports)
        return found

    @cached_property
    def wires(self) -> tuple[Wire, ...]:
        """Every connection, from source to target."""
        return tuple(Wire(source, node.id) for node in self.nodes for source in node.inputs)

    @cached_property
    def consumers(self) -> dict[int, list[int]]:
        """The ids of the nodes that each node feeds."""
        fed: dict[int, list[int]] = {node.id: [] for node in self.nodes}
        for source, target in self.wires:
            fed[source].append(target)
        return fed

    @cached_property
    def outputs(self) -> dict[int, Output]:
        """The Output nodes' settings, by id."""
        return {node.id: node.op for node in self.nodes if isinstance(node.op, Output)}

    @cached_property
    def live(self) -> frozenset[int]:
        """The ids of the Outputs and of every node that leads to one."""
        return self.upstream(self.outputs)

    def upstream(self, ids: Iterable[int], stop_at: Container[int] = ()) -> frozenset[int]:
        """The ids of these nodes and of every node that leads to them.

        The search includes the nodes of `stop_at` that it meets, but does not go past them.
        """
        return _reached(ids, lambda i: () if i in stop_at else self[i].inputs)

    @cached_property
    def loops(self) -> tuple[frozenset[int], ...]:
        """The sets of nodes that feed each other through a State, and so must run step by step."""
        found: list[frozenset[int]] = []
        for state in (node.id for node in self.nodes if node.op.is_delay):
            if not any(state in loop for loop in found):
                found.append(self.upstream([state]) & _reached([state], self.consumers.__getitem__))
        return tuple(found)

    def main_input(self, node_id: int) -> int | None:
        """The input at the end of the longest path to a node, preferring any that is not muted."""
        node = self[node_id]
        return max(node.inputs, key=lambda i: (i not in node.muted, self.depths[i]), default=None)

    @cached_property
    def skips(self) -> frozenset[Wire]:
        """The wires into joins whose source also reaches the join by a longer path."""
        bits = {node.id: 1 << place for place, node in enumerate(self.nodes)}
        ancestors: dict[int, int] = {}  # as sets of those bits, which unite quickly
        found = set()
        for node in self.ordered:
            above = 0
            for source in node.sources:
                above |= ancestors[source]
            found |= {Wire(i, node.id) for i in node.sources if above & bits[i]}
            ancestors[node.id] = above | sum(bits[i] for i in node.sources)
        return frozenset(found)

    @cached_property
    def gates(self) -> frozenset[Wire]:
        """The wires in loops by which a share from 0 to 1 reaches a join, as in a GRU's gates."""
        shares = (i for loop in self.loops for i in loop if self[i].op.bounds == (0, 1))
        return frozenset(
            Wire(i, j) for i in shares for j in self.consumers[i] if self[j].op.is_join
        )

    # Groups

    @cached_property
    def groups(self) -> dict[int, Group]:
        """The groups' settings, by id."""
        return {node.id: node.op for node in self.nodes if isinstance(node.op, Group)}

    @cached_property
    def loop_groups(self) -> frozenset[int]:
        """The groups that hold a State of their own."""
        return frozenset(n.parent for n in self.nodes if n.op.is_delay and n.parent is not None)

    @cached_property
    def ports(self) -> dict[int, Port]:
        """Every In and Out, by id, the oldest first."""
        return {i: op for i in sorted(self.by_id) if isinstance(op := self[i].op, Port)}

    @cached_property
    def _children(self) -> dict[int | None, list[int]]:
        found = defaultdict(list)
        for node in self.nodes:
            found[node.parent].append(node.id)
        return found

    def children(self, group: int | None) -> list[int]:
        """The cards on one level: directly inside a group, or with None at the top."""
        return self._children.get(group, [])

    def enclosing(self, node_id: int) -> tuple[int, ...]:
        """The groups around a node, the outermost first."""
        around: list[int] = []
        while (parent := self[node_id].parent) is not None and len(around) <= MAX_NESTING:
            around.insert(0, node_id := parent)
        return tuple(around)

    def copies(self, node_id: int) -> int:
        """How many times the groups around a node repeat it."""
        return math.prod(self.groups[group].times for group in self.enclosing(node_id))

    def with_members(self, ids: Iterable[int]) -> set[int]:
        """These nodes, and everything inside those that are groups."""
        found = list(ids)
        for node_id in found:
            found += self.children(node_id)
        return set(found)

    def inlets(self, card: int) -> list[int]:
        """The nodes at which wires into a card end: a group's In ports, or the node itself."""
        if card in self.groups:
            return sorted(i for i in self.children(card) if isinstance(self[i].op, In))
        return [card] if self[card].op.max_inputs != 0 and self.target_card(card) == card else []

    def outlets(self, card: int) -> list[int]:
        """The nodes at which wires from a card start: a group's Out ports, or the node itself."""
        if card in self.groups:
            return sorted(i for i in self.children(card) if isinstance(self[i].op, Out))
        return [card] if self[card].op.has_output and self.source_card(card) == card else []

    def source_card(self, node_id: int) -> int:
        """The card that a wire from this node is seen to leave."""
        node = self[node_id]
        return node.parent if isinstance(node.op, Out) and node.parent is not None else node_id

    def target_card(self, node_id: int) -> int:
        """The card that a wire to this node is seen to enter."""
        node = self[node_id]
        return node.parent if isinstance(node.op, In) and node.parent is not None else node_id

    def wires_in(self, group: int | None) -> list[Wire]:
        """The wires on one level."""
        return [wire for card in self.children(group) for wire in self.wires_into(card)]

    def wires_into(self, card: int) -> list[Wire]:
        """The wires that enter a card."""
        return [Wire(source, i) for i in self.inlets(card) for source in self[i].inputs]

    def wires_from(self, card: int) -> list[Wire]:
        """The wires that leave a card."""
        return [Wire(i, target) for i in self.outlets(card) for target in self.consumers[i]]

    @cached_property
    def card_sources(self) -> dict[int, list[int]]:
        """For each card on every level, the cards that feed it within a step."""
        return {
            node.id: [self.source_card(i) for to in self.inlets(node.id) for i in self[to].sources]
            for node in self.nodes
        }

    @cached_property
    def card_order(self) -> tuple[int, ...]:
        """The cards of all levels, each after those that feed it."""
        return tuple(TopologicalSorter(self.card_sources).static_order())

    def cards_before(self, cards: Iterable[int]) -> set[int]:
        """These cards, and every card on their level that leads to them."""
        found = set(cards)
        for card in reversed(self.card_order):
            if card in found:
                found.update(self.card_sources[card])
        return found


def _reached(starts: Iterable[int], following: Callable[[int], Iterable[int]]) -> frozenset[int]:
    found = set(waiting := list(starts))
    while waiting:
        new = [i for i in following(waiting.pop()) if i not in found]
        found.update(new)
        waiting += new
    return frozenset(found)
