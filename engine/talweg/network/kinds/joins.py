"""Nodes that join branches."""

import math
import operator
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from typing import ClassVar, Literal

import numpy as np

from talweg.compute.tape import Tape
from talweg.errors import GraphError
from talweg.formulas.terms import Term, concatenate, reshaped
from talweg.network.axes import ListShape, PictureShape, Shape, spelled
from talweg.network.kinds.base import Gradients, Kind, Layout, Ports, Rule, Slope, each_input
from talweg.values import Array


class Join(Kind):
    """A kind that takes several branches."""

    section = "Joins"
    min_inputs = 2
    max_inputs = None
    layout: ClassVar[Layout] = "any"

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        sizes = " and ".join(map(spelled, inputs))
        if len(shaped := {shape for shape in inputs if not isinstance(shape, ListShape)}) > 1:
            raise GraphError(
                f"Its inputs are {sizes}, but {self.title} needs equal shapes. Give the branches "
                "as many filters, and padding of half the kernel."
            )
        if len(set(map(math.prod, inputs))) > 1:
            raise GraphError(
                f"Its inputs are {sizes} wide, but {self.title} needs "
                "equal widths. Change a Dense layer's units, or use Concatenate."
            )
        return shaped.pop() if shaped else inputs[0]


def _fold(tape: Tape, function: np.ufunc, operands: Sequence[Array], out: Array) -> None:
    if len(operands) == 1:  # the other wires are muted
        tape.copy(operands[0], out=out)
        return
    tape(function, operands[0], operands[1], out=out)
    for operand in operands[2:]:
        tape(function, out, operand, out=out)


class Add(Join):
    """Adds branches of equal width, unit by unit, as in a skip connection."""

    kind: Literal["add"] = "add"

    title = "Add"
    formula = "x = a + b"
    symbol = "+"

    def forward_rule(self, count: int) -> Rule:
        return Rule(" + ".join(each_input(count)), with_numbers=True)

    def backward_rule(self, index: int, count: int) -> Rule:
        return Rule("{gradient}")

    def forward(self, tape: Tape, ports: Ports) -> None:
        _fold(tape, np.add, ports.inputs, ports.output)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        for gradient in gradients.inputs:
            if gradient is not None:
                tape.copy(gradients.output, out=gradient)

    def local_slopes(self, tape: Tape, inputs: Sequence[Array], output: Array) -> list[Slope]:
        return [1.0] * len(inputs)

    def export(self, *inputs: Term) -> Term:
        return reduce(operator.add, inputs)


class Multiply(Join):
    """Multiplies branches of equal width, unit by unit, as in a gate."""

    kind: Literal["multiply"] = "multiply"

    title = "Multiply"
    formula = "x = a · b"
    symbol = "×"

    def forward_rule(self, count: int) -> Rule:
        return Rule(" ⊗ ".join(each_input(count)), with_numbers=True)

    def backward_rule(self, index: int, count: int) -> Rule:
        others = (name for place, name in enumerate(each_input(count)) if place != index)
        return Rule(" ⊗ ".join(["{gradient}", *others]), with_numbers=True)

    def forward(self, tape: Tape, ports: Ports) -> None:
        _fold(tape, np.multiply, ports.inputs, ports.output)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        for index, gradient in enumerate(gradients.inputs):
            if gradient is not None:
                others = ports.inputs[:index] + ports.inputs[index + 1 :]
                _fold(tape, np.multiply, [gradients.output, *others], gradient)

    def local_slopes(
        self, tape: Tape, inputs: Sequence[Array], output: Array
    ) -> list[Slope] | None:
        return [1.0] if len(inputs) == 1 else [inputs[1], inputs[0]] if len(inputs) == 2 else None

    def export(self, *inputs: Term) -> Term:
        return reduce(operator.mul, inputs)


class Concatenate(Join):
    """Sets branches end to end, in the order in which they were wired."""

    kind: Literal["concatenate"] = "concatenate"

    title = "Concatenate"
    formula = "x = [a; b]"
    keeps_width = False
    layout = "shaped"
    needs_every_input = False

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        pictures = [shape for shape in inputs if isinstance(shape, PictureShape)]
        if len(pictures) < len(inputs):
            return ListShape(sum(map(math.prod, inputs)))
        if len({picture.sides for picture in pictures}) > 1:
            raise GraphError(
                f"Its inputs are {' and '.join(map(spelled, inputs))}, and only maps of one size "
                "can be stacked. Pad or pool them alike, or put Flatten after one of them."
            )
        return pictures[0]._replace(channels=sum(picture.channels for picture in pictures))

    def forward_rule(self, count: int) -> Rule:
        return Rule(f"[{'; '.join(each_input(count))}]")

    def backward_rule(self, index: int, count: int) -> Rule:
        return Rule("its own rows of {gradient}")

    def origins(self, inputs: Sequence[Array]) -> Array:
        return np.concatenate(inputs)

    def forward(self, tape: Tape, ports: Ports) -> None:
        for value, place in zip(ports.inputs, _places(ports, ports.output), strict=True):
            tape.copy(value, out=place)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        for gradient, place in zip(gradients.inputs, _places(ports, gradients.output), strict=True):
            if gradient is not None:
                tape.copy(place, out=gradient)

    def export(self, *inputs: Term) -> Term:
        is_flat = not all(isinstance(each.shape, PictureShape) for each in inputs)
        return concatenate(
            *(reshaped(x, ListShape(math.prod(x.shape))) if is_flat else x for x in inputs)
        )


def _places(ports: Ports, joined: Array) -> list[Array]:
    """The view of `joined` that belongs to each input."""
    ends = list(accumulate(value.shape[-2] for value in ports.inputs))
    return np.split(joined, ends[:-1], axis=-2)
