"""A trace written out as one would by hand: a page of formulas for each step."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from string import Formatter
from typing import NamedTuple

import numpy as np

from talweg.analysis.trace.notation import (
    MOST_COLUMNS,
    MOST_ROWS,
    Formula,
    Matrix,
    Pictures,
    Piece,
    Symbol,
    Symbols,
    partial,
)
from talweg.analysis.trace.numbers import Trace, has_corner
from talweg.network import Node, Plan, Wire
from talweg.network.axes import PictureShape
from talweg.network.heads import Head
from talweg.network.kinds.base import Rule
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
    maps: dict[int, Pictures]  # this row's feature maps, by node
    shapes: Mapping[int, Sequence[int]]  # of those nodes

    def along(self, wires: Sequence[Wire]) -> Iterator[tuple[Array | Pictures, bool]]:
        """The value, and then the summed gradient, on some wires from one node, if they are known.

        Each comes with whether it is the gradient.
        """

        def shown(values: Array) -> Array | Pictures:
            shape = self.shapes.get(wires[0].source)
            return Pictures.of(values.reshape(shape)) if shape else values

        if values := [self.values[wire] for wire in wires if wire in self.values]:
            yield shown(values[0]), False
        if wires and all(wire in self.gradients for wire in wires):
            yield shown(np.sum([self.gradients[wire] for wire in wires], 0)), True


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
    (phase, node, write), shapes = steps[number], _picture_shapes(trace.plan)

    when = f", step {trace.step + 1}" if node and node.id in trace.plan.sequences else ""

    def has_come_back(wire: Wire) -> bool:
        passed_by = wire.target not in trace.gradients  # an activation that its loss takes in
        ends = [wire.target, *(graph.consumers[wire.target] if passed_by else ())]
        return wire in trace.shares and any(("Backward", end) in done for end in ends)

    return TracePage(
        number=number,
        count=len(steps),
        title=f"{phase}: {graph.labels[node.id]}{when}" if node else phase,
        node=node.id if node else None,
        lines=tuple(write(node) if node else write()),
        values={w: trace.values[w.source] for w in wires if ("Forward", w.source) in done},
        gradients={wire: trace.shares[wire] for wire in wires if has_come_back(wire)},
        maps={i: Pictures.of(trace.values[i].reshape(shape)) for i, shape in shapes.items()},
        shapes=shapes,
    )


def _picture_shapes(plan: Plan) -> dict[int, PictureShape]:
    """The nodes whose values are better shown as pictures than as a column of numbers."""
    return {node: shape for node, shape in plan.maps.items() if min(shape.sides) > 1}


class _Working:
    def __init__(self, trace: Trace, rate: float) -> None:
        self._trace, self._rate, self._plan = trace, rate, trace.plan
        self._notation = Symbols(trace.plan)
        self._top, self._shapes = Symbol("e"), _picture_shapes(trace.plan)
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

    def _shown(self, node_id: int, values: Array, *, biased: bool = False) -> Piece:
        """A node's values or gradients, as its pictures or else as a column."""
        if shape := self._shapes.get(node_id):
            return Pictures.of(values.reshape(shape))
        return Matrix.of(_under_one(values) if biased else values)

    def _kernels(self, node_id: int, weights: Array) -> Pictures | None:
        """A convolution's kernels, each for the first map that it reads, or their gradients."""
        if node_id not in self._shapes or node_id not in self._plan.neurons:
            return None
        own = self._plan.layers[node_id].named(weights)["weights"]
        filters = self._plan.neurons[node_id].filters(own)
        return None if filters is None else Pictures.of(filters[:, 0])

    def _forward(self, node: Node) -> Iterator[Formula]:
        op, names, values = node.op, self._notation, self._trace.values
        if not op.has_output:
            yield from self._loss(node)
            return
        own, biased = names.values[node.id], node.id in names.biased
        result = self._shown(node.id, values[node.id], biased=biased)
        sources = [names.values[i] for i in node.inputs]
        if op.blanks_values:
            yield f"{op.title} is off here, so ", own, " passes unchanged."
        elif (rule := op.forward_rule(len(sources))) is None:
            yield own, _IS, f"{op.title}(", *_joined(sources or [_X], ", "), ")", _IS, result
            yield (op.formula,)
            yield from self._parameters(node)
        elif biased:
            yield own, _IS, "[1; ", *self._filled(rule, node), "]", _IS, result
        else:
            yield own, _IS, *((*self._filled(rule, node), _IS) if sources else ()), result
        if op.is_activation:
            yield (
                op.formula,
                ", at ",
                sources[0],
                _IS,
                self._shown(node.inputs[0], values[node.inputs[0]]),
            )
            yield from self._parameters(node)

    def _filled(self, rule: Rule, node: Node, index: int = 0) -> Formula:
        """A kind's rule in symbols, and then in numbers if it asks for them."""
        symbols, numbers = list[Piece](), list[Piece]()
        for text, name, _, _ in Formatter().parse(rule.text):
            written, values = self._quantity(name, node, index) if name else ((), ())
            symbols += [*filter(None, [text.replace(_TIMES, " ")]), *written]
            numbers += [*filter(None, [text]), *values]
        return (*symbols, _IS, *numbers) if rule.with_numbers else tuple(symbols)

    def _quantity(self, name: str, node: Node, index: int) -> tuple[Formula, Formula]:
        """What a name in a rule stands for, in symbols and in numbers. `index` picks an input."""
        trace, names = self._trace, self._notation
        source = node.inputs[int(name) if name.isdigit() else index] if node.inputs else node.id
        given, own = names.values[source], names.values[node.id]
        match name:
            case "row":
                return (_X,), ()
            case "theta":
                return (_THETA,), ()
            case "output":
                return (own,), ()
            case "output_row":
                return (own.transposed,), ()
            case "jacobian":
                return (partial(own, given),), ()
            case "slope":
                return (_THETA, "′(", given, ")"), (self._shown(node.id, trace.slopes(node.id)),)
            case "gradient":
                return (self._gradient(node.id),), (self._shown(node.id, trace.gradients[node.id]),)
            case "gradient_row":
                row = Symbol("δ", own.above).transposed
                return (row,), (Matrix.of(trace.gradients[node.id][None]),)
            case "biased_input":
                return names.with_bias(source), (
                    self._shown(source, trace.values[source], biased=True),
                )
            case "transposed_weights":
                return (self._weights(node).transposed,), (Matrix.of(self._matrix(node).T),)
            case "weighted_gradient":
                delta = self._gradient(node.id)
                factors = Matrix.of(self._matrix(node)[1:]), Matrix.of(trace.gradients[node.id])
                written = "[", self._weights(node), " ", delta, "] below the bias"
                return written, _joined(factors, _TIMES)
        return (given,), (self._shown(source, trace.values[source]),)

    def _matrix(self, node: Node) -> Array:
        return self._plan.layers[node.id].of(self._trace.weights)

    def _parameters(self, node: Node) -> Iterator[Formula]:
        for name, array in self._plan.parameters_of(node.id, self._trace.weights).items():
            kernels = self._kernels(node.id, self._trace.weights) if name == "weights" else None
            yield name.replace("_", " "), _IS, kernels or Matrix.of(array)

    def _loss(self, node: Node) -> Iterator[Formula]:
        trace, (index, head) = self._trace, self._head(node)
        source, shown = self._notation.values[head.source], trace.values[head.source]
        h, y = (self._shown(head.source, each) for each in (shown, trace.targets[index]))
        yield _H, _IS, source, _IS, h, ",   ", _Y, _IS, y
        error = head.weight * trace.errors[index]
        weighted = (", weighted,",) if trace.factors[index] != 1 else ()
        yield Symbol("e"), head.loss.formula[1:], *weighted, _IS, Matrix.of(error)
        if head.is_sequence:
            yield ("The row's error is the sum over all its steps.",)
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
        yield *self._share(wire), *rule, _IS, self._shown(wire.source, trace.shares[wire])
        if fused:
            title = self._plan.graph[head.source].op.title
            yield (f"Cross-entropy cancels the slope of {title}, so this goes straight past it.",)

    def _fork(self, node: Node) -> Iterator[Formula]:
        wires, labels = self._returning(node), self._plan.graph.labels
        terms = _joined([self._shown(node.id, self._trace.shares[wire]) for wire in wires], " + ")
        total = self._shown(node.id, self._trace.gradients[node.id])
        yield self._gradient(node.id), _IS, *terms, _IS, total
        yield (f"One term comes back from each of {', '.join(labels[w.target] for w in wires)}.",)

    def _backward(self, node: Node) -> Iterator[Formula]:
        op, trace = node.op, self._trace
        if node.id in self._plan.inputs:
            numbers = trace.gradients[node.id]
            check = () if node.id in self._shapes else self._check(node, (len(numbers), 1))
            yield self._gradient(node.id), _IS, self._shown(node.id, numbers), *check
        elif layer := self._plan.layers.get(node.id):
            found, check = Matrix.of(layer.of(trace.gradient)), self._check(node, layer.shape)
            rule = (*self._filled(op.weights_rule, node), _IS) if op.weights_rule else ()
            whole = partial(self._top, self._weights(node))
            if node.id in (*self._plan.owners, *self._plan.owners.values()):
                yield ("Its weights are shared, so their gradient is the sum over all their uses.",)
                rule = (*rule[:-1], " + ", "the other uses", _IS) if rule else ()
            elif node.id in self._plan.sequences:
                yield (
                    "The same weights act at every step, so their gradient is the sum over all.",
                )
                rule = (*rule[:-1], " + ", "the other steps", _IS) if rule else ()
            yield whole, _IS, *rule, found, *check
            if kernels := self._kernels(node.id, trace.gradient):
                yield "  As kernels, that is ", kernels
        for index, source in enumerate(node.inputs):
            wire = Wire(source, node.id)
            rule = self._filled(op.backward_rule(index, len(node.inputs)), node, index)
            yield *self._share(wire), _IS, *rule, _IS, self._shown(source, trace.shares[wire])
        if op.derivative:
            yield (op.derivative,)

    def _update(self) -> Iterator[Formula]:
        (model, error), eta = self._trace.updated(self._rate), Symbol("η")
        before = Matrix.of(self._trace.value)
        yield "With ", eta, f" = {self._rate:g}, ", self._top, ": ", before, " → ", Matrix.of(error)
        trained = [(i, layer) for i, layer in self._plan.owned.items() if not layer.op.frozen]
        for node_id, layer in trained[:_MOST_UPDATES]:
            weights = self._weights(self._plan.graph[node_id])
            rule = weights, " − ", eta, " ", partial(self._top, weights)
            yield weights, " ← ", *rule, _IS, Matrix.of(layer.of(model.vector))

    def _check(self, node: Node, shape: tuple[int, int]) -> Formula:
        sides = self._trace.one_sided(node.id, MOST_ROWS, MOST_COLUMNS)
        check = "   numerically ", Matrix(sides.mean(0), shape)
        return (*check, " They differ at corners, such as ReLU's.") if has_corner(sides) else check

    def _share(self, wire: Wire) -> Formula:
        forks = len(self._returning(self._plan.graph[wire.source])) > 1
        return *(("this branch's part of ",) if forks else ()), self._gradient(wire.source)

    def _returning(self, node: Node) -> list[Wire]:
        wires = (Wire(node.id, target) for target in self._plan.graph.consumers[node.id])
        return [wire for wire in wires if wire in self._trace.shares]

    def _gradient(self, node_id: int) -> Piece:
        return self._notation.gradient(self._top, node_id)

    def _weights(self, node: Node) -> Symbol:
        node = self._plan.graph[self._plan.owners.get(node.id, node.id)]
        if activation := self._plan.activations.get(node.id):
            return Symbol(", ".join(activation.letters))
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
