"""A trace written out as one would by hand: a page of formulas for each step."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from talweg.analysis.trace.notation import (
    MOST_COLUMNS,
    MOST_ROWS,
    Formula,
    Matrix,
    Piece,
    Symbol,
    Symbols,
    partial,
)
from talweg.analysis.trace.numbers import NUDGE, Trace
from talweg.network import Node, Wire
from talweg.network.heads import Head
from talweg.network.kinds import Activation, Dense, Dropout, Input, Join, Output, Softmax
from talweg.network.kinds.joins import Add, Concatenate, Multiply
from talweg.values import Array

_IS, _THETA, _X, _H, _Y = " = ", Symbol("θ"), Symbol("x"), Symbol("h"), Symbol("y")
_TIMES = " · "  # between numbers, where a minus sign would otherwise read as a subtraction
_MOST_UPDATES = 6


@dataclass(frozen=True, eq=False)
class TracePage:
    """One step of a trace: its formulas, and the numbers on the wires so far."""

    number: int  # from 0
    count: int
    title: str
    node: int | None
    lines: tuple[Formula, ...]
    values: dict[Wire, Array]  # on the wires that the steps so far have reached
    gradients: dict[Wire, Array]


class _Step(NamedTuple):
    phase: str
    node: Node | None
    write: Callable[..., Iterable[Formula]]


def page_of(trace: Trace, number: int, rate: float) -> TracePage:
    """One page of a trace. A number past the end gives the last page."""
    steps, graph = _Working(trace, rate).steps(), trace.plan.graph
    number = min(number, len(steps) - 1)
    done = {(step.phase, step.node.id) for step in steps[: number + 1] if step.node}
    wires = [wire for wire in graph.wires if wire.target in graph.live]
    phase, node, write = steps[number]

    def has_come_back(wire: Wire) -> bool:
        passed_by = wire.target not in trace.gradients  # an activation that its loss takes in
        ends = [wire.target, *(graph.consumers[wire.target] if passed_by else ())]
        return wire in trace.shares and any(("Backward", end) in done for end in ends)

    return TracePage(
        number=number,
        count=len(steps),
        title=f"{phase}: {graph.labels[node.id]}" if node else phase,
        node=node.id if node else None,
        lines=tuple(write(node) if node else write()),
        values={w: trace.values[w.source] for w in wires if ("Forward", w.source) in done},
        gradients={wire: trace.shares[wire] for wire in wires if has_come_back(wire)},
    )


class _Working:
    def __init__(self, trace: Trace, rate: float) -> None:
        self._trace, self._rate, self._plan = trace, rate, trace.plan
        self._notation = Symbols(trace.plan)
        self._top = Symbol("e")
        if trace.of is not None:
            wide = trace.plan.heads[trace.of[0]].width > 1
            self._top = Symbol("h", below=str(trace.of[1] + 1) if wide else "")

    def steps(self) -> list[_Step]:
        trace = self._trace
        heads = self._plan.heads if trace.of is None else [self._plan.heads[trace.of[0]]]
        steps = [_Step("Forward", node, self._forward) for node in self._plan.nodes]
        steps += [_Step("Backward", self._plan.graph[head.node], self._start) for head in heads]
        for node in reversed(self._plan.nodes):
            if len(self._returning(node)) > 1:
                steps.append(_Step("Sum at a fork", node, self._fork))
            if node.id in trace.gradients:
                steps.append(_Step("Backward", node, self._backward))
        if trace.of is None and self._plan.trainable:
            steps.append(_Step("Update", None, self._update))
        return steps

    def _forward(self, node: Node) -> Iterator[Formula]:
        op, names, values = node.op, self._notation, self._trace.values
        if isinstance(op, Output):
            yield from self._loss(node)
            return
        own, biased = names.values[node.id], node.id in names.biased
        result = Matrix.of(_under_one(values[node.id]) if biased else values[node.id])
        sources = [names.values[i] for i in node.inputs]
        if isinstance(op, Input):
            yield own, _IS, *(("[1; ", _X, "]", _IS) if biased else ()), result
        elif isinstance(op, Dense):
            matrix = self._plan.layers[node.id].of(self._trace.weights)
            rule = self._weights(node).transposed, " ", *names.with_bias(node.inputs[0])
            numbers = Matrix.of(matrix.T), _TIMES, Matrix.of(_under_one(values[node.inputs[0]]))
            yield own, _IS, *rule, _IS, *numbers, _IS, result
        elif isinstance(op, Activation):
            rule = _THETA, "(", sources[0], ")"
            yield own, _IS, *(("[1; ", *rule, "]") if biased else rule), _IS, result
            yield op.formula, ", at ", sources[0], _IS, Matrix.of(values[node.inputs[0]])
            yield from self._parameters(node)
        elif isinstance(op, Dropout):
            yield "Dropout is off here, so ", own, " passes unchanged."
        elif isinstance(op, Join) and (sign := op.sign):
            terms = _joined([Matrix.of(values[i]) for i in node.inputs], sign)
            yield own, _IS, *_joined(sources, sign), _IS, *terms, _IS, result
        elif isinstance(op, Concatenate):
            yield own, _IS, "[", *_joined(sources, "; "), "]", _IS, result
        else:  # a kind with no working of its own here says what it does
            yield own, _IS, f"{op.title}(", *_joined(sources or [_X], ", "), ")", _IS, result
            yield (op.formula,)
            yield from self._parameters(node)

    def _parameters(self, node: Node) -> Iterator[Formula]:
        for name, array in self._plan.parameters_of(node.id, self._trace.weights).items():
            yield name.replace("_", " "), _IS, Matrix.of(array)

    def _loss(self, node: Node) -> Iterator[Formula]:
        trace, (index, head) = self._trace, self._head(node)
        source, y = self._notation.values[head.source], Matrix.of(trace.targets[index])
        yield _H, _IS, source, _IS, Matrix.of(trace.values[head.source]), ",   ", _Y, _IS, y
        error = head.weight * trace.errors[index]
        weighted = (", weighted,",) if trace.factors[index] != 1 else ()
        yield Symbol("e"), head.loss.formula[1:], *weighted, _IS, Matrix.of(error)
        if len(self._plan.heads) > 1:
            yield ("The row's error is the sum over all the Outputs.",)

    def _start(self, node: Node) -> Iterator[Formula]:
        trace, (index, head) = self._trace, self._head(node)
        fused = trace.of is None and head.loss.fused
        wire = Wire(head.signal, head.source) if fused else Wire(head.source, head.node)
        rule: Formula = ()
        if trace.of is None and trace.factors[index] == 1:
            rule = _IS, head.loss.derivative
        elif trace.of is None:
            rule = _IS, Matrix.of(trace.factors[index]), f" ({head.loss.derivative})"
        yield *self._share(wire), *rule, _IS, Matrix.of(trace.shares[wire])
        if fused:
            title = self._plan.graph[head.source].op.title
            yield (f"Cross-entropy cancels the slope of {title}, so this goes straight past it.",)

    def _fork(self, node: Node) -> Iterator[Formula]:
        wires, labels = self._returning(node), self._plan.graph.labels
        terms = _joined([Matrix.of(self._trace.shares[wire]) for wire in wires], " + ")
        yield self._gradient(node.id), _IS, *terms, _IS, Matrix.of(self._trace.gradients[node.id])
        yield (f"One term comes back from each of {', '.join(labels[w.target] for w in wires)}.",)

    def _backward(self, node: Node) -> Iterator[Formula]:
        op, trace, names = node.op, self._trace, self._notation
        own, numbers = self._gradient(node.id), trace.gradients[node.id]
        if isinstance(op, Input):
            yield own, _IS, Matrix.of(numbers), *self._check(node, (len(numbers), 1))
        elif isinstance(op, Dense):
            yield from self._back_through_layer(node)
            return
        elif layer := self._plan.layers.get(node.id):
            found, check = Matrix.of(layer.of(trace.gradient)), self._check(node, layer.shape)
            yield partial(self._top, self._weights(node)), _IS, found, *check
        for source in node.inputs:
            wire, value = Wire(source, node.id), names.values[node.id]
            rule: Formula = "(", partial(value, names.values[source]), ")ᵀ ", own
            if isinstance(op, Add | Dropout):
                rule = (own,)
            elif isinstance(op, Softmax):
                rule = value, " ⊗ (", own, " − ", value.transposed, " ", own, ")"
            elif isinstance(op, Activation):
                slopes = Matrix.of(trace.slopes(node.id)), " ⊗ ", Matrix.of(numbers)
                rule = _THETA, "′(", names.values[source], ") ⊗ ", own, _IS, *slopes
            elif isinstance(op, Multiply):
                others = [i for i in node.inputs if i != source]
                factors = [Matrix.of(trace.values[i]) for i in others]
                rule = (
                    *_joined([own, *(names.values[i] for i in others)], " ⊗ "),
                    *(_IS, *_joined([Matrix.of(numbers), *factors], " ⊗ ")),
                )
            elif isinstance(op, Concatenate):
                rule = "its own rows of ", own
            yield *self._share(wire), _IS, *rule, _IS, Matrix.of(trace.shares[wire])
        if op.derivative:
            yield (op.derivative,)

    def _back_through_layer(self, node: Node) -> Iterator[Formula]:
        trace, layer, source = self._trace, self._plan.layers[node.id], node.inputs[0]
        weights, delta = self._weights(node), Symbol("δ", self._notation.layers[node.id])
        deltas, gradient = trace.gradients[node.id], Matrix.of(layer.of(trace.gradient))
        rule = *self._notation.with_bias(source), " ", delta.transposed
        numbers = Matrix.of(_under_one(trace.values[source])), _TIMES, Matrix.of(deltas[None])
        check = self._check(node, layer.shape)
        yield partial(self._top, weights), _IS, *rule, _IS, *numbers, _IS, gradient, *check
        wire = Wire(source, node.id)
        numbers = Matrix.of(layer.of(trace.weights)[1:]), _TIMES, Matrix.of(deltas)
        rule = "[", weights, " ", delta, "] below the bias"
        yield *self._share(wire), _IS, *rule, _IS, *numbers, _IS, Matrix.of(trace.shares[wire])

    def _update(self) -> Iterator[Formula]:
        (model, error), eta = self._trace.updated(self._rate), Symbol("η")
        before = Matrix.of(self._trace.value)
        yield "With ", eta, f" = {self._rate:g}, ", self._top, ": ", before, " → ", Matrix.of(error)
        trained = [(i, layer) for i, layer in self._plan.layers.items() if not layer.op.frozen]
        for node_id, layer in trained[:_MOST_UPDATES]:
            weights = self._weights(self._plan.graph[node_id])
            rule = weights, " − ", eta, " ", partial(self._top, weights)
            yield weights, " ← ", *rule, _IS, Matrix.of(layer.of(model.vector))

    def _check(self, node: Node, shape: tuple[int, int]) -> Formula:
        found = Matrix(self._trace.numerical(node.id, MOST_ROWS, MOST_COLUMNS), shape)
        return f"   numerically (± {NUDGE:.0e}) ".replace("e-0", "e−"), found

    def _share(self, wire: Wire) -> Formula:
        forks = len(self._returning(self._plan.graph[wire.source])) > 1
        return *(("this branch's part of ",) if forks else ()), self._gradient(wire.source)

    def _returning(self, node: Node) -> list[Wire]:
        wires = (Wire(node.id, target) for target in self._plan.graph.consumers[node.id])
        return [wire for wire in wires if wire in self._trace.shares]

    def _gradient(self, node_id: int) -> Piece:
        return self._notation.gradient(self._top, node_id)

    def _weights(self, node: Node) -> Symbol:
        if isinstance(node.op, Activation):
            return Symbol(", ".join(node.op.letters))
        number = self._notation.layers.get(node.id)
        return (
            Symbol("W", number)
            if number
            else Symbol("W", below=self._notation.values[node.id].below)
        )

    def _head(self, node: Node) -> tuple[int, Head]:
        return next((i, head) for i, head in enumerate(self._plan.heads) if head.node == node.id)


def _under_one(values: Array) -> Array:
    return np.concatenate([[1.0], values])


def _joined(terms: Iterable[Piece], sign: str) -> Formula:
    return tuple(each for term in terms for each in (sign, term))[1:]
