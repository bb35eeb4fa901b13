"""Layers of neurons, Dropout, and the end of a network."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from talweg.compute.tape import Tape
from talweg.formulas.parser import parsed
from talweg.formulas.terms import Term
from talweg.network.axes import ListShape, Shape
from talweg.network.kinds.base import Gradients, Kind, Parameter, Ports, Rule, Weighted
from talweg.network.losses import LOSS_TITLES, LossName
from talweg.values import THE_INPUT, Array, choices

MAX_UNITS = 16_384

Initialization = Literal["auto", "lecun", "glorot", "he", "normal", "zeros", "typed"]
_INITIALIZATIONS = {
    "auto": "Automatic",
    "lecun": "LeCun",
    "glorot": "Glorot",
    "he": "He",
    "normal": "A given spread",
    "zeros": "All zero",
    "typed": "Typed by hand",
}


class Neurons(Weighted):
    """A layer of units, each with a bias and a weight for every input that it sees."""

    units: int = Field(
        default=8, ge=1, le=MAX_UNITS, title="Units", description="How many neurons it has."
    )
    follow_data: bool = Field(
        default=True,
        title="Automatic width",
        description="Takes as many units as the target needs, or as the skip that it is joined to.",
    )
    initial: Initialization = Field(
        default="auto",
        title="Initial weights",
        description="How the weights start. The first four are small and scaled by fan-in.",
        json_schema_extra=choices(_INITIALIZATIONS),
    )
    spread: float = Field(
        default=0.1,
        ge=0,
        le=1000,
        title="Spread",
        description="The standard deviation of the initial weights and biases.",
    )
    typed: tuple[tuple[float, ...], ...] = Field(
        default=(),
        title="Weights",
        description="A column for each unit. The first row holds the biases.",
    )

    size_field = "units"
    keeps_width = False
    is_linear_in_weights = True

    def shape_alone(self) -> Shape | None:
        """Its output's shape, if that does not depend on its input."""
        return None

    def filters(self, weights: Array) -> Array | None:
        """Its weights as (units, channels, height, width), if they are small pictures."""
        return None

    def applies(self, field: str) -> bool:
        return self.initial == {"spread": "normal", "typed": "typed"}.get(field, self.initial)

    def initialize(self, matrix: Array, random: np.random.Generator, suited: str) -> None:
        rule = suited if self.initial == "auto" else self.initial
        fan_in, fan_out = len(matrix) - 1, matrix.shape[1]
        variances = {"lecun": 1 / fan_in, "glorot": 2 / (fan_in + fan_out), "he": 2 / fan_in}
        if rule in variances:
            matrix[1:] = random.normal(0, math.sqrt(variances[rule]), (fan_in, fan_out))
        elif rule == "normal":
            matrix[:] = random.normal(0, self.spread, matrix.shape)
        elif rule == "typed":
            matrix[:] = self.typed


class Dense(Neurons):
    """A layer of neurons. Each adds up all its inputs, weighted, and a bias."""

    kind: Literal["dense"] = "dense"
    bias: float = Field(
        default=0,
        ge=-100,
        le=100,
        title="Initial bias",
        description="Added to the biases at the start. Above 0, a gate starts open.",
    )

    title = "Dense"
    formula = "s = Wᵀ [1; x]"
    is_basic = True
    weights_rule = Rule("{biased_input} · {gradient_row}", with_numbers=True)

    def forward_rule(self, count: int) -> Rule:
        return Rule("{transposed_weights} · {biased_input}", with_numbers=True)

    def backward_rule(self, index: int, count: int) -> Rule:
        return Rule("{weighted_gradient}", with_numbers=True)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return ListShape(self.units)

    def shape_alone(self) -> Shape:
        return ListShape(self.units)

    def parameters(self, given: Shape) -> tuple[Parameter, ...]:
        weights = Parameter("weights", (math.prod(given), self.units), decays=True)
        return Parameter("biases", (self.units,)), weights

    def initialize(self, matrix: Array, random: np.random.Generator, suited: str) -> None:
        super().initialize(matrix, random, suited)
        matrix[0] += self.bias * self.applies("bias")

    def applies(self, field: str) -> bool:
        return self.initial != "typed" if field == "bias" else super().applies(field)

    def forward(self, tape: Tape, ports: Ports) -> None:
        tape.product(ports.weights.mT, ports.biased_inputs[0], out=ports.output)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if gradients.weights is not None:
            tape.product(ports.biased_inputs[0], gradients.output.mT, out=gradients.weights)
        if gradients.inputs[0] is not None:
            tape.product(ports.parameters["weights"], gradients.output, out=gradients.inputs[0])

    def export(self, *inputs: Term) -> Term:
        return inputs[0] @ Term("weights") + Term("biases")

    def torch_module(self, given: Shape, shape: Shape) -> str:
        return f"nn.Linear({math.prod(given)}, {shape.units})"


class Dropout(Kind):
    """Blanks random values while training, against overfitting. Off when predicting."""

    kind: Literal["dropout"] = "dropout"
    rate: float = Field(
        default=0.2,
        ge=0,
        le=0.95,
        title="Rate",
        description="The share of values that each training step sets to zero.",
    )

    title = "Dropout"
    section = "Layers"
    formula = "x = s / (1 − rate), or 0 with probability rate"
    size_field = "rate"
    blanks_values = True
    is_linear = True
    layout = "any"

    @property
    def caption(self) -> str:
        return f"drops {self.rate:.0%}"

    @property
    def unsteadiness(self) -> str:
        return "changes the error at random each time" if self.rate else ""

    def backward_rule(self, index: int, count: int) -> Rule:
        return Rule("{gradient}")

    def forward(self, tape: Tape, ports: Ports) -> None:
        if ports.mode != "training":
            tape.copy(ports.inputs[0], out=ports.output)
            return
        mask = np.empty(ports.output.shape, tape.dtype)
        ports.kept.append(mask)
        for random, own in zip(ports.randoms, mask.reshape(len(ports.randoms), -1), strict=True):
            tape.steps.append(partial(random.random, dtype=mask.dtype, out=own))
        tape(np.greater_equal, mask, self.rate, out=mask)
        tape(np.multiply, mask, 1 / (1 - self.rate), out=mask)
        tape(np.multiply, ports.inputs[0], mask, out=ports.output)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if gradients.inputs[0] is not None:
            mask = ports.kept[0] if ports.kept else 1.0
            tape(np.multiply, gradients.output, mask, out=gradients.inputs[0])

    def export(self, *inputs: Term) -> Term:
        return inputs[0]

    def torch_module(self, given: Shape, shape: Shape) -> str:
        return f"nn.Dropout({self.rate})"


class Output(Kind):
    """Compares what reaches it with the target, and measures the error."""

    kind: Literal["output"] = "output"
    targets: tuple[str, ...] = Field(
        default=(),
        title="Target",
        description="The column to predict: one of classes, or one or more of numbers.",
    )
    loss: LossName = Field(
        default="auto",
        title="Loss",
        description="How the error of one row is measured.",
        json_schema_extra=choices(LOSS_TITLES),
    )
    loss_formula: str = Field(
        default="max(0.9 * (y - h), 0.1 * (h - y))",
        title="e(h, y) =",
        description="The error of one output h for its target y. A numeric target y is scaled "
        "first.",
    )
    weight: float = Field(
        default=1.0,
        gt=0,
        le=1e6,
        title="Weight",
        description="How much this Output's loss counts beside the others.",
    )

    title = "Output"
    section = "Layers"
    formula = "e(h, y)"
    has_output = False
    on_sequences = "whole"
    is_basic = True

    @property
    def rebuilds(self) -> bool:
        """Whether its target is the input, as an autoencoder's is."""
        return self.targets == (THE_INPUT,)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the targets that are columns of the table."""
        return () if self.rebuilds else self.targets

    @field_validator("loss_formula")
    @classmethod
    def _parses(cls, text: str) -> str:
        parsed(text, "hy")
        return text

    def applies(self, field: str) -> bool:
        return field != "loss_formula" or self.loss == "formula"
