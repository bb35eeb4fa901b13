"""Runs the nodes of a loop once for each step.

Only the nodes on the cycle are here. Whatever does not depend on the state has run before, over all
steps at once. Dense layers that read the same value make one matrix product.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from talweg.compute.tape import Tape, aligned
from talweg.network import Node, Plan
from talweg.network.kinds import Dense, Ports
from talweg.values import Array


class Product(NamedTuple):
    """Some Dense layers with the same input, as one."""

    nodes: list[Node]
    spans: list[slice]  # of each one's units
    matrix: Array  # (..., all their units, 1 + inputs)
    output: Array  # (steps, ..., all their units, rows)


class Loop:
    """One loop's buffers. Each is (steps, ..., units, rows), so that a step is contiguous."""

    def __init__(self, plan: Plan, nodes: Sequence[Node], weights: Array, outer: Ports) -> None:
        """`outer` gives the steps, the mode and the random numbers."""
        self.plan, self.weights, self.steps = plan, weights, outer.sequence
        self.states = [node for node in nodes if node.op.is_delay]
        self.nodes = [node for node in nodes if not node.op.is_delay]
        inside = {node.id for node in nodes}
        self.entries = list(dict.fromkeys(i for n in nodes for i in n.inputs if i not in inside))
        self.biased: dict[int, Array] = {}
        self.products: dict[int, Product] = {}  # by their first node
        whole: dict[int, Array] = {}  # with one more step before the first, where all is 0
        for layers in self._siblings(nodes):
            edges = list(accumulate((plan.units[node.id] for node in layers), initial=0))
            spans = list(map(slice, edges, edges[1:]))
            both = self._new_values(edges[-1])
            for node, span in zip(layers, spans, strict=True):
                whole[node.id] = both[..., span.start : span.stop + 1, :]
            shape = (*weights.shape[:-1], edges[-1], plan.layers[layers[0].id].shape[0])
            matrix = aligned(shape, weights.dtype)
            self.products[layers[0].id] = Product(layers, spans, matrix, both[1:, ..., 1:, :])
        for node_id in (*self.entries, *(node.id for node in self.nodes)):
            if node_id not in whole:
                whole[node_id] = self._new_values(plan.units[node_id])
            self.biased[node_id] = whole[node_id][1:]
        self.biased |= {state.id: whole[state.inputs[0]][:-1] for state in self.states}
        self.values = {i: biased[..., 1:, :] for i, biased in self.biased.items()}
        self.ports = {
            node.id: [self._ports_at(node, step, outer) for step in range(self.steps.count)]
            for node in self.nodes
            if not isinstance(node.op, Dense)
        }

    def _siblings(self, nodes: Sequence[Node]) -> list[list[Node]]:
        """The Dense layers, by their input. One that needs a row of ones above it stays alone."""
        under_ones = {
            i for n in nodes if isinstance(n.op, Dense) or n.op.is_delay for i in n.inputs
        }
        found = defaultdict(list)
        for node in (node for node in nodes if isinstance(node.op, Dense)):
            found[node.inputs, node.id if node.id in under_ones else None].append(node)
        return list(found.values())

    def _new_values(self, units: int) -> Array:
        shape = (1 + self.steps.count, *self.weights.shape[:-1], 1 + units, self.steps.rows)
        values = aligned(shape, self.weights.dtype)
        values[..., 0, :] = 1
        return values

    def _ports_at(self, node: Node, step: int, outer: Ports) -> Ports:
        layer = self.plan.layers.get(node.id)
        return replace(
            outer,
            inputs=[self.values[i][step] for i in node.inputs],
            biased_inputs=[self.biased[i][step] for i in node.inputs],
            output=self.values[node.id][step],
            weights=layer.of(self.weights) if layer else self.weights[:0],
            parameters=layer.named(self.weights) if layer else {},
            kept=[],
        )

    def forward(self, tape: Tape, outside: Mapping[int, Array]) -> None:
        """Records all the steps. Of its nodes, those that have a buffer `outside` fill it."""
        for node_id in self.entries:
            tape.copy(self.steps.by_step(outside[node_id]), out=self.values[node_id])
        for nodes, spans, matrix, _ in self.products.values():
            for node, span in zip(nodes, spans, strict=True):
                tape.copy(self.plan.layers[node.id].of(self.weights).mT, out=matrix[..., span, :])
        for step in range(self.steps.count):
            for node in self.nodes:
                if product := self.products.get(node.id):
                    given = self.biased[node.inputs[0]][step]
                    tape.product(product.matrix, given, out=product.output[step], whole=True)
                elif node.id in self.ports:
                    node.op.forward(tape, self.ports[node.id][step])
        for node_id in outside.keys() & self.values.keys() - set(self.entries):
            tape.copy(self.values[node_id], out=self.steps.by_step(outside[node_id]))
