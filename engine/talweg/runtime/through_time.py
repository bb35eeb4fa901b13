"""Backpropagation through time, for any loop.

A step costs mostly its number of NumPy calls. So the slopes of the elementwise nodes are multiplied
together for a block of steps at once, and each weight gradient is one product over all the steps.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from talweg.compute.tape import Tape, aligned
from talweg.network import Node
from talweg.network.kinds import Dense, Gradients
from talweg.network.kinds.base import Slope
from talweg.network.kinds.joins import Concatenate
from talweg.runtime.loop import Loop, Product
from talweg.values import Array

_BLOCK_VALUES = 1 << 15  # of one node, over the steps whose slopes stay in the cache together


class _Share(NamedTuple):
    """One term of a gradient: `factor` × `root`, each with the steps of a block as its first axis.

    The factor is known beforehand. The root is filled in step by step, from the last one back.
    """

    factor: Array | None
    root: Array

    def at(self, step: int) -> "_Share":
        return _Share(None if self.factor is None else self.factor[step], self.root[step])


class _BlockTape(Tape):
    """Records on another tape. Each block gets the same buffers again, so that they stay cached."""

    def __init__(self, tape: Tape) -> None:
        self.dtype, self.steps = tape.dtype, tape.steps
        self._buffers: list[Array] = []
        self.used = 0

    def buffer(self, like: Array) -> Array:
        if self.used == len(self._buffers):
            self._buffers.append(aligned(like.shape, self.dtype))
        self.used += 1
        return self._buffers[self.used - 1][: len(like)]


class ThroughTime:
    """Records a loop's backward pass, and holds the buffers that it fills."""

    def __init__(
        self,
        loop: Loop,
        tape: Tape,
        arriving: Mapping[int, Sequence[Array]],
        wanted: Collection[int],
        trained: Collection[int],
    ) -> None:
        """`arriving` are the gradients that reach its nodes from outside."""
        self._loop, self._tape, self._arriving = loop, tape, arriving
        self._blocks, steps = _BlockTape(tape), loop.steps
        # The gradient of each node outside that feeds the loop, and of each layer's matrix.
        self.inputs = {i: self._sequence(loop.values[i]) for i in loop.entries if i in wanted}
        self.weights = {
            node.id: aligned(loop.plan.layers[node.id].of(loop.weights).shape, tape.dtype)
            for node in loop.nodes
            if node.id in trained
        }
        self._signals = {
            first: self._sequence(product.output)
            for first, product in loop.products.items()
            if any(node.id in trained for node in product.nodes)
        }
        # Each State's gradient at each step, and zeros for the step after the last.
        self._carried = {
            state.id: aligned((1 + steps.count, *loop.values[state.id].shape[1:]), tape.dtype)
            for state in loop.states
        }
        for node_id in self.weights.keys() & loop.ports.keys():
            tape.copy(np.zeros(()), out=self.weights[node_id])
        self._matrices = {}  # without their biases, and in the order that multiplies fastest
        for product in loop.products.values():
            matrix = self._matrices[product.nodes[0].id] = aligned(
                product.matrix[..., 1:].mT.shape, tape.dtype
            )
            for node, units in zip(product.nodes, product.spans, strict=True):
                tape.copy(
                    loop.plan.parameters_of(node.id, loop.weights)["weights"],
                    out=matrix[..., units],
                )
        widest = max(math.prod(each.shape[1:]) for each in loop.values.values())
        size = max(1, _BLOCK_VALUES // widest)
        for stop in range(steps.count, 0, -size):
            self._record_block(slice(max(0, stop - size), stop))
        for first, signals in self._signals.items():
            self._record_weights(loop.products[first], signals)

    def handed_back(self, state: int) -> Array:
        """Records what a State hands back to its input from the next step, as a sequence."""
        out = self._sequence(later := self._carried[state][1:])
        self._tape.copy(later, out=self._loop.steps.by_step(out))
        return out

    def _sequence(self, like: Array) -> Array:
        """A new buffer of (..., units, columns), for values of (steps, ..., units, rows)."""
        return aligned((*like.shape[1:-1], self._loop.steps.columns), self._tape.dtype)

    def _record_block(self, span: slice) -> None:
        loop, blocks, by_step = self._loop, self._blocks, self._loop.steps.by_step
        blocks.used, self._span = 0, span
        self._shares: defaultdict[int, list[_Share]] = defaultdict(list)
        self._each_step: list[Callable[[int], None]] = []
        for node_id, gradients in self._arriving.items():
            given = [_Share(None, by_step(each)[span]) for each in gradients]
            self._add_up(given, root := blocks.buffer(given[0].root), root)
            self._shares[node_id].append(_Share(None, root))
        for state in loop.states:
            self._shares[state.inputs[0]].append(_Share(None, self._carried[state.id][1:][span]))
        signals = {}
        for node in reversed(loop.nodes):
            if node.id in loop.products:
                signals[node.id] = self._through_product(loop.products[node.id])
            elif not isinstance(node.op, Dense):
                self._through_node(node)
        for state in loop.states:
            self._fill(self._carried[state.id][span], self._merged(state.id))
        for step in reversed(range(span.stop - span.start)):
            for record in self._each_step:
                record(step)
        for node_id, out in self.inputs.items():
            shares = self._merged(node_id)
            self._add_up(shares, by_step(out)[span], blocks.buffer(shares[0].root))
        for first, out in self._signals.items():
            self._tape.copy(signals[first], out=by_step(out)[span])

    def _through_product(self, product: Product) -> Array:
        signals = self._blocks.buffer(product.output[self._span])
        for node, units in zip(product.nodes, product.spans, strict=True):
            self._fill(signals[..., units, :], self._merged(node.id))
        source = product.nodes[0].inputs[0]
        root, matrix = self._like(source), self._matrices[product.nodes[0].id]
        self._each_step.append(
            lambda step: self._tape.product(matrix, signals[step], out=root[step], whole=True)
        )
        self._shares[source].append(_Share(None, root))
        return signals

    def _through_node(self, node: Node) -> None:
        values, span = self._loop.values, self._span
        inputs, share = [values[i][span] for i in node.inputs], self._total(node.id)
        if isinstance(node.op, Concatenate):
            ends = np.cumsum([each.shape[-2] for each in inputs])[:-1]
            roots = np.split(share.root, ends, -2)
            factors = (
                [None] * len(roots) if share.factor is None else np.split(share.factor, ends, -2)
            )
            shares = list(map(_Share, factors, roots))
        elif slopes := node.op.local_slopes(self._blocks, inputs, values[node.id][span]):
            shares = [self._times(share, slope) for slope in slopes]
        else:
            self._fill(given := self._like(node.id), [share])
            shares = [_Share(None, self._like(i)) for i in node.inputs]
            self._each_step.append(partial(self._one_step, node, given, shares, span.start))
        for source, own in zip(node.inputs, shares, strict=True):
            self._shares[source].append(own)

    def _one_step(
        self, node: Node, given: Array, shares: list[_Share], first: int, step: int
    ) -> None:
        """Records a node's own backward pass for one step, and adds up its weights' gradient."""
        gradients = Gradients(given[step], [each.root[step] for each in shares], None, {}, 1)
        if (total := self.weights.get(node.id)) is not None:
            layer = self._loop.plan.layers[node.id]
            alone = replace(layer, start=0)
            spare = np.zeros((*total.shape[:-2], layer.stop - layer.start), total.dtype)
            gradients.weights, gradients.parameters = alone.of(spare), alone.named(spare)
        node.op.backward(self._tape, self._loop.ports[node.id][first + step], gradients)
        if total is not None and gradients.weights is not None:
            self._tape(np.add, total, gradients.weights, out=total)

    def _record_weights(self, product: Product, signals: Array) -> None:
        tape, biased = self._tape, self._loop.biased[product.nodes[0].inputs[0]]
        tape.copy(biased, out=self._loop.steps.by_step(given := self._sequence(biased)))
        tape.product(given, signals.mT, out=(whole := aligned(product.matrix.mT.shape, tape.dtype)))
        for node, units in zip(product.nodes, product.spans, strict=True):
            if node.id in self.weights:
                self.weights[node.id] = whole[..., units]

    def _like(self, node_id: int) -> Array:
        return self._blocks.buffer(self._loop.values[node_id][self._span])

    def _times(self, share: _Share, slope: Slope) -> _Share:
        if not isinstance(slope, np.ndarray) and slope == 1:
            return share
        if share.factor is None:
            return _Share(
                np.broadcast_to(np.asarray(slope, self._tape.dtype), share.root.shape), share.root
            )
        self._tape(
            np.multiply, share.factor, slope, out=(factor := self._blocks.buffer(share.root))
        )
        return _Share(factor, share.root)

    def _merged(self, node_id: int) -> list[_Share]:
        """A node's shares, with those of one root made into one. Any without a factor come last."""
        found: dict[int, _Share] = {}
        for share in self._shares[node_id]:
            if other := found.get(id(share.root)):
                factors = (1.0 if each.factor is None else each.factor for each in (other, share))
                self._tape(np.add, *factors, out=(total := self._blocks.buffer(share.root)))
                share = _Share(total, share.root)
            found[id(share.root)] = share
        return sorted(found.values(), key=lambda share: share.factor is None)

    def _total(self, node_id: int) -> _Share:
        """A node's whole gradient as one share, which costs calls only if it has several roots."""
        if len(shares := self._merged(node_id)) == 1:
            return shares[0]
        self._fill(root := self._like(node_id), shares)
        return _Share(None, root)

    def _fill(self, out: Array, shares: list[_Share]) -> None:
        """Arranges for `out` to get the sum of some shares, at each step."""
        spare = self._blocks.buffer(out)[0]
        self._each_step.append(
            lambda step: self._add_up([each.at(step) for each in shares], out[step], spare)
        )

    def _add_up(self, shares: Sequence[_Share], out: Array, spare: Array) -> None:
        tape, total = self._tape, None
        for factor, term in shares:
            if factor is not None:
                tape(np.multiply, factor, term, out=(term := out if total is None else spare))
            if total is not None:
                tape(np.add, total, term, out=out)
            total = term if total is None else out
        if total is not out:
            tape.copy(np.zeros(()) if total is None else total, out=out)
