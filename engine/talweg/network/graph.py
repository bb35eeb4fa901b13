"""The graph as a frozen value. Every edit returns a new graph."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import islice
from typing import Any, NamedTuple, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from talweg.errors import GraphError
from talweg.network.kinds import KINDS, Kind, Output
from talweg.values import Value

MAX_NODES = 2000
_FAR = 1e7  # the edge of the canvas

Position = tuple[float, float]


class Wire(NamedTuple):
    """A connection from one node's output to another's input, by their ids."""

    source: int
    target: int


class Node(Value):
    """An operation, the nodes that feed it, and its place on the canvas."""

    id: int = Field(ge=0, lt=2**31)
    op: SerializeAsAny[Kind]
    inputs: tuple[int, ...] = ()
    name: str = Field(
        default="", max_length=60, title="Name", description="Your own name for this node."
    )
    bypassed: bool = False  # it stays on the canvas, and its input goes past it
    x: float = Field(default=0, ge=-_FAR, le=_FAR)  # the x of its center
    y: float = Field(default=0, ge=-_FAR, le=_FAR)

    @field_validator("op", mode="before")
    @classmethod
    def _by_kind(cls, op: Any) -> Any:
        if not isinstance(op, dict):
            return op
        if str(op.get("kind")) not in KINDS:
            raise ValueError(f"there is no kind of node called {op.get('kind')!r}")
        return KINDS[op["kind"]].model_validate(op)


class Graph(Value):
    """A network's nodes and wires.

    It is always acyclic, with no wire that a node cannot take, but it may be unfinished.
    """

    nodes: tuple[Node, ...] = Field(default=(), max_length=MAX_NODES)

    @model_validator(mode="after")
    def _well_formed(self) -> Self:
        if len(self.by_id) < len(self.nodes):
            raise ValueError("two nodes have the same id")
        for node in self.nodes:
            if any(i not in self or not self[i].op.has_output for i in node.inputs):
                raise ValueError(f"node {node.id} is wired to a node that gives no output")
            most = len(node.inputs) if node.op.max_inputs is None else node.op.max_inputs
            if not len(set(node.inputs)) == len(node.inputs) <= most:
                raise ValueError(f"node {node.id} has too many inputs")
            if node.bypassed and not node.op.can_be_bypassed:
                raise ValueError(f"node {node.id} cannot be bypassed")
        try:
            _ = self.ordered
        except CycleError:
            raise ValueError("the wires form a cycle") from None
        return self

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
        sorter = TopologicalSorter({node.id: node.inputs for node in self.nodes})
        return tuple(self[node_id] for node_id in sorter.static_order())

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
    def labels(self) -> dict[int, str]:
        """Each node's name, or its kind, numbered along the flow where there are several."""
        if self.active is not self:
            return {node.id: node.name or node.op.title for node in self.nodes} | self.active.labels
        totals = Counter(node.op.kind for node in self.nodes)
        seen: Counter[str] = Counter()
        labels = {}
        # Outputs go by age, so that adding one never renames another.
        for node in sorted(
            self.ordered, key=lambda n: (n.id not in self.live, n.id * (n.id in self.outputs))
        ):
            seen[node.op.kind] += 1
            number = f" {seen[node.op.kind]}" if totals[node.op.kind] > 1 else ""
            labels[node.id] = node.name or node.op.title + number
        return labels

    @property
    def active(self) -> "Graph":
        """The graph that runs: this one without its bypassed nodes."""
        return self._without_bypassed or self

    @cached_property
    def _without_bypassed(self) -> "Graph | None":
        bypassed = {node.id for node in self.nodes if node.bypassed}
        return self.remove(bypassed) if bypassed else None

    @cached_property
    def live(self) -> frozenset[int]:
        """The ids of the Outputs and of every node that leads to one."""
        return self.upstream(self.outputs)

    @cached_property
    def structure_key(self) -> frozenset[tuple[int, Kind, tuple[int, ...]]]:
        """A key for what training depends on. It ignores positions, names and unused nodes."""
        return frozenset((i, self[i].op, self.active[i].inputs) for i in self.active.live)

    @property
    def next_id(self) -> int:
        """The id that the next added node gets."""
        return max(self.by_id, default=0) + 1

    def upstream(self, ids: Iterable[int]) -> frozenset[int]:
        """The ids of these nodes and of every node that leads to them."""
        found = set(ids)
        for node in reversed(self.ordered):
            if node.id in found:
                found.update(node.inputs)
        return frozenset(found)

    def add(self, op: Kind, at: Position = (0, 0)) -> "Graph":
        """The graph with one more node, whose id is `next_id`."""
        return self.extended([Node(id=self.next_id, op=op, x=at[0], y=at[1])])

    def update(self, node_id: int, **changes: Any) -> "Graph":
        """The graph with some fields of one node replaced."""
        return self.changed({node_id: changes})

    def move(self, positions: Mapping[int, Position]) -> "Graph":
        """The graph with those nodes at new places."""
        return self.changed({i: {"x": x, "y": y} for i, (x, y) in positions.items()})

    def refusal(self, source: int, target: int) -> str:
        """Why this wire cannot be drawn, or "" if it can."""
        start, end = self.labels[source], self.labels[target]
        if source == target:
            return f"{start} cannot feed itself: that would make a cycle."
        if not self[source].op.has_output:
            return f"{start} is where the network ends, so it feeds nothing."
        if self[target].op.max_inputs == 0:
            return f"{end} takes its values from the data, not from a wire."
        if source in self[target].inputs:
            return f"{start} already feeds {end}."
        if target in self.upstream([source]):
            return f"That would make a cycle: {end} already leads to {start}."
        return ""

    def connect(self, source: int, target: int) -> "Graph":
        """Adds a wire. At a node that takes one input, it replaces the wire that was there."""
        if reason := self.refusal(source, target):
            raise GraphError(reason)
        kept = () if self[target].op.max_inputs == 1 else self[target].inputs
        return self.update(target, inputs=(*kept, source))

    def disconnect(self, wire: Wire) -> "Graph":
        """The graph without one wire."""
        kept = tuple(i for i in self[wire.target].inputs if i != wire.source)
        return self.update(wire.target, inputs=kept)

    def can_splice(self, node_id: int) -> bool:
        """Whether the node has both ports, and no wire on either."""
        node = self[node_id]
        return node.op.has_both_ports and not node.inputs and not self.consumers[node_id]

    def splice(self, node_id: int, wire: Wire) -> "Graph":
        """Routes a wire through an unwired node."""
        if not self.can_splice(node_id):
            raise GraphError(f"{self.labels[node_id]} cannot go in the middle of a wire.")
        rerouted = tuple(node_id if i == wire.source else i for i in self[wire.target].inputs)
        return self.changed(
            {node_id: {"inputs": (wire.source,)}, wire.target: {"inputs": rerouted}}
        )

    def remove(self, ids: Collection[int]) -> "Graph":
        """Deletes nodes. Where a single source fed one, that source feeds its consumers."""
        stand_in: dict[int, int] = {}
        healed: dict[int, tuple[int, ...]] = {}
        for node in self.ordered:
            sources = (stand_in.get(i, i) for i in node.inputs)
            healed[node.id] = tuple(dict.fromkeys(i for i in sources if i not in ids))
            if node.id in ids and len(healed[node.id]) == 1:
                stand_in[node.id] = healed[node.id][0]
        kept = (node for node in self.nodes if node.id not in ids)
        return Graph(nodes=tuple(node.replace(inputs=healed[node.id]) for node in kept))

    def extract(self, ids: Collection[int]) -> "Graph":
        """A graph of only these nodes, with the wires among them."""
        return Graph(
            nodes=tuple(
                node.replace(inputs=tuple(i for i in node.inputs if i in ids))
                for node in self.nodes
                if node.id in ids
            )
        )

    def paste(self, fragment: "Graph", offset: Position) -> "Graph":
        """Adds a copy of another graph, under ids from `next_id` up."""
        new_id = {node.id: i for i, node in enumerate(fragment.nodes, self.next_id)}
        return self.extended(
            [
                node.replace(
                    id=new_id[node.id],
                    inputs=tuple(new_id[i] for i in node.inputs),
                    x=node.x + offset[0],
                    y=node.y + offset[1],
                )
                for node in fragment.nodes
            ]
        )

    def repeat(self, ids: Collection[int], times: int) -> "Graph":
        """Replaces a chain of nodes with `times` copies of it, end to end."""
        sources = {i for node in ids for i in self[node].inputs if i not in ids}
        ends = {i for i in ids if {*self.consumers[i]} - {*ids} or not self.consumers[i]}
        if len(sources) != 1 or len(ends) != 1 or not all(self[i].op.has_both_ports for i in ids):
            raise GraphError("To repeat nodes, select a stretch with one way in and one way out.")
        (source,), (end,), copies = sources, ends, list[Node]()
        nodes, last = [node for node in self.ordered if node.id in ids], end
        for _ in range(min(times, MAX_NODES) - 1):
            new = {node.id: i for i, node in enumerate(nodes, self.next_id + len(copies))}
            new[source] = last
            copies += [
                n.replace(id=new[n.id], name="", inputs=[new[i] for i in n.inputs]) for n in nodes
            ]
            last = new[end]
            if len(copies) > MAX_NODES:
                break
        fed = (self[i] for i in self.consumers[end] if i not in ids)
        rewired = {n.id: {"inputs": [last if i == end else i for i in n.inputs]} for n in fed}
        return self.extended(copies).changed(rewired)

    def extended(self, nodes: Iterable[Node]) -> "Graph":
        """The graph with more nodes. Raises GraphError past the limit."""
        joined = (*self.nodes, *islice(nodes, MAX_NODES + 1))
        if len(joined) > MAX_NODES:
            raise GraphError(f"A network can have at most {MAX_NODES:,} nodes.")
        return Graph(nodes=joined)

    def changed(self, changes: Mapping[int, Mapping[str, Any]]) -> "Graph":
        """The graph with new values for some fields of some nodes."""
        return Graph(
            nodes=tuple(n.replace(**changes[n.id]) if n.id in changes else n for n in self.nodes)
        )
