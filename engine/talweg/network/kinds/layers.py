"""The ends of a network, and the layers between them."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from talweg.network.kinds.base import Gradients, Kind, Ports
from talweg.network.kinds.terms import BIASES, WEIGHTS, Term
from talweg.network.losses import LOSS_TITLES, LossName
from talweg.runtime.tape import Tape
from talweg.values import choices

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


class Input(Kind):
    kind: Literal["input"] = "input"

    title = "Input"
    group = "Layers"
    summary = "The data's input columns, as numbers. Its width follows the data."
    formula = "x(0) = x"
    min_inputs = 0
    max_inputs = 0
    keeps_width = False


class Dense(Kind):
    kind: Literal["dense"] = "dense"
    units: int = Field(
        default=8, ge=1, le=MAX_UNITS, title="Units", description="How many neurons it has."
    )
    follow_data: bool = Field(
        default=True,
        title="Follow the data",
        description="As the last Dense, take as many units as the target needs.",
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
    frozen: bool = Field(
        default=False, title="Frozen", description="Training leaves these weights as they start."
    )

    title = "Dense"
    group = "Layers"
    summary = "A layer of neurons. Each adds up all its inputs, weighted, and a bias."
    formula = "s = Wᵀ [1; x]"
    keeps_width = False

    def applies(self, field: str) -> bool:
        return self.initial == {"spread": "normal", "typed": "typed"}.get(field, self.initial)

    def width(self, inputs: Sequence[int]) -> int:
        return self.units

    def forward(self, tape: Tape, ports: Ports) -> None:
        tape.product(ports.weights.mT, ports.biased_inputs[0], out=ports.output)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if gradients.weights is not None:
            tape.product(ports.biased_inputs[0], gradients.output.T, out=gradients.weights)
        if gradients.inputs[0] is not None:
            tape.product(ports.weights[1:], gradients.output, out=gradients.inputs[0])

    def export(self, *inputs: Term) -> Term:
        return inputs[0] @ WEIGHTS + BIASES

    def torch_module(self, fan_in: int, width: int) -> str:
        return f"nn.Linear({fan_in}, {width})"


class Dropout(Kind):
    kind: Literal["dropout"] = "dropout"
    rate: float = Field(
        default=0.2,
        ge=0,
        le=0.95,
        title="Rate",
        description="The share of values that each training step sets to zero.",
    )

    title = "Dropout"
    group = "Layers"
    summary = "Blanks random values while training, against overfitting. Off when predicting."
    formula = "x = s / (1 − rate), or 0 with probability rate"

    def forward(self, tape: Tape, ports: Ports) -> None:
        if ports.random is None:
            tape.copy(ports.inputs[0], out=ports.output)
            return
        mask = tape.buffer(ports.output)
        ports.kept.append(mask)
        tape.steps.append(partial(ports.random.random, dtype=mask.dtype, out=mask))
        tape(np.greater_equal, mask, self.rate, out=mask)
        tape(np.multiply, mask, 1 / (1 - self.rate), out=mask)
        tape(np.multiply, ports.inputs[0], mask, out=ports.output)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if gradients.inputs[0] is not None:
            mask = ports.kept[0] if ports.kept else 1.0
            tape(np.multiply, gradients.output, mask, out=gradients.inputs[0])

    def export(self, *inputs: Term) -> Term:
        return inputs[0]

    def torch_module(self, fan_in: int, width: int) -> str:
        return f"nn.Dropout({self.rate})"


class Output(Kind):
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
    weight: float = Field(
        default=1.0,
        gt=0,
        le=1e6,
        title="Weight",
        description="How much this Output's loss counts beside the others.",
    )

    title = "Output"
    group = "Layers"
    summary = "Compares what reaches it with the target, and measures the error."
    formula = "e(h, y)"
    has_output = False
