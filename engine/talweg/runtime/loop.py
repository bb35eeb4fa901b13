"""Runs the nodes of a loop once for each step.

Only the nodes on the cycle are here. Whatever does not depend on the state has run before, over all
steps at once. A step costs mostly its number of NumPy calls, so Dense layers that read the same
value make one matrix product, and equal activations after them run as one.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise, starmap
from typing import NamedTuple

from talweg.compute.tape import Tape, aligned
from talweg.network import Node, Plan
from talweg.network.kinds import Dense, Ports
from talweg.network.kinds.activations import TunedActivation
from talweg.network.kinds.joins import Concatenate
from talweg.values import Array


class Product(NamedTuple):
    """Some Dense layers with the same input, as one."""

    nodes: list[Node]
    spans: list[slice]  # of each one's units
    matrix: Array  # (..., all their units, 1 + inputs)
    output: Array  # (steps, ..., all their units, rows)
    activations: list[tuple[TunedActivation, Array, Array]]  # each with its input and its output


class Loop:
    """One loop's buffers. Each is (steps, ..., units, rows), so that a step is contiguous."""

    def __init__(self, plan: Plan, nodes: Sequence[Node], weights: Array, outer: Ports) -> None:
        """`outer` gives the steps, the mode and the random numbers."""
        self.plan, self.weights, self.steps, self._outer = plan, weights, outer.sequence, outer
        self.states = [node for node in nodes if node.op.is_delay]
        self.nodes = [node for node in nodes if not node.op.is_delay]
        inside = {node.id for node in nodes}
        self.entries = list(dict.fromkeys(i for n in nodes for i in n.inputs if i not in inside))
        # These cannot share a buffer, since they need a row of ones above them.
        self._biased = {n.inputs[0] for n in nodes if isinstance(n.op, Dense) or n.op.is_delay}
        self._whole: dict[int, Array] = {}  # with one more step before the first, where all is 0
        siblings = defaultdict(list)
        for node in (node for node in nodes if isinstance(node.op, Dense)):
            siblings[node.inputs, node.id if node.id in self._biased else None].append(node)
        self.products = {own[0].id: self._product(own) for own in siblings.values()}
        self._alone = [node for node in self.nodes if node.id not in self._whole]
        for node_id in (*self.entries, *(node.id for node in self._alone)):
            self._side_by_side([node_id])
        self.biased = {i: whole[1:] for i, whole in self._whole.items()}
        self.biased |= {state.id: self._whole[state.inputs[0]][:-1] for state in self.states}
        self.values = {i: biased[..., 1:, :] for i, biased in self.biased.items()}
        self.ports: defaultdict[int, list[Ports]] = defaultdict(list)  # by node, for each step

    def _side_by_side(self, ids: Sequence[int]) -> tuple[Array, list[slice]]:
        """Gives some nodes one buffer. Returns its values, and each node's units among them."""
        edges = list(accumulate((self.plan.units[i] for i in ids), initial=0))
        shape = (1 + self.steps.count, *self.weights.shape[:-1], 1 + edges[-1], self.steps.rows)
        whole = aligned(shape, self.weights.dtype)
        whole[..., 0, :] = 1
        for node_id, (start, stop) in zip(ids, pairwise(edges), strict=True):
            self._whole[node_id] = whole[..., start : stop + 1, :]
        return whole[1:, ..., 1:, :], list(starmap(slice, pairwise(edges)))

    def _product(self, layers: list[Node]) -> Product:
        layers = sorted(layers, key=lambda layer: repr((after := self._after(layer)) and after.op))
        output, spans = self._side_by_side([layer.id for layer in layers])
        width = self.plan.layers[layers[0].id].shape[0]
        matrix = aligned((*output.shape[1:-1], width), self.weights.dtype)
        followers = zip(map(self._after, layers), spans, strict=True)
        activations = []
        for op, run in groupby(followers, lambda pair: pair[0] and pair[0].op):
            if isinstance(op, TunedActivation):
                nodes, own = zip(*run, strict=True)
                signals = output[..., own[0].start : own[-1].stop, :]
                activations.append((op, signals, self._side_by_side([n.id for n in nodes])[0]))
        return Product(layers, spans, matrix, output, activations)

    def _after(self, layer: Node) -> Node | None:
        """An activation of a layer's that can share a buffer with others, if there is one."""
        fed = (n for n in self.nodes if n.inputs == (layer.id,) and n.id not in self._biased)
        return next((n for n in fed if n.op.is_activation and not n.op.mixes_units), None)

    def forward(self, tape: Tape, outside: Mapping[int, Array]) -> None:
        """Records all the steps. Of its nodes, those that have a buffer `outside` fill it."""
        for node_id in self.entries:
            tape.copy(self.steps.by_step(outside[node_id]), out=self.values[node_id])
        for product in self.products.values():
            for node, span in zip(product.nodes, product.spans, strict=True):
                own = self.plan.layers[node.id].of(self.weights)
                tape.copy(own.mT, out=product.matrix[..., span, :])
        for node in self._alone:
            for source, place in self._joined(node):
                if source in self.entries:
                    tape.copy(self.values[source], out=place)
        for step in range(self.steps.count):
            for node in self.nodes:
                self._record_step(tape, node, step)
        for node_id in sorted(outside.keys() & self.values.keys() - set(self.entries)):
            tape.copy(self.values[node_id], out=self.steps.by_step(outside[node_id]))

    def _record_step(self, tape: Tape, node: Node, step: int) -> None:
        if product := self.products.get(node.id):
            given = self.biased[node.inputs[0]][step]
            tape.product(product.matrix, given, out=product.output[step], whole=True)
            for op, signals, values in product.activations:
                op.apply(tape, signals[step], values[step])
        elif isinstance(node.op, Concatenate):
            for source, place in self._joined(node):
                if source not in self.entries:
                    tape.copy(self.values[source][step], out=place[step])
        elif any(node is each for each in self._alone):
            self.ports[node.id].append(ports := self._ports_at(node, step))
            node.op.forward(tape, ports)

    def _joined(self, node: Node) -> Iterator[tuple[int, Array]]:
        """Each input of a Concatenate, and its place in the output."""
        start = 0
        for source in node.inputs if isinstance(node.op, Concatenate) else ():
            yield (
                source,
                self.values[node.id][..., start : (start := start + self.plan.units[source]), :],
            )

    def _ports_at(self, node: Node, step: int) -> Ports:
        layer = self.plan.layers.get(node.id)
        return replace(
            self._outer,
            inputs=[self.values[i][step] for i in node.inputs],
            biased_inputs=[self.biased[i][step] for i in node.inputs],
            output=self.values[node.id][step],
            weights=layer.of(self.weights) if layer else self.weights[:0],
            parameters=layer.named(self.weights) if layer else {},
            kept=[],
        )
