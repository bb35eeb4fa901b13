"""Learned numbers for each token, and for each position."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from talweg.compute.tape import Tape
from talweg.formulas import sequences
from talweg.formulas.terms import Term
from talweg.network.axes import Shape
from talweg.network.kinds.base import Gradients, Parameter, Ports, Weighted
from talweg.network.kinds.sequences.base import OnSequence
from talweg.values import Array


class TokenEmbedding(OnSequence, Weighted):
    """A few learned numbers for each token, such as a character. Like tokens get like ones."""

    kind: Literal["token_embedding"] = "token_embedding"
    size: int = Field(
        default=32, ge=1, le=4096, title="Size", description="The numbers for each token."
    )

    title = "Tokens"
    formula = "x = the token's row of the table"
    size_field = "size"
    keeps_width = False
    is_linear_in_weights = True

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return self.sequence(inputs[0])._replace(units=self.size)

    def parameters(self, given: Shape) -> tuple[Parameter, ...]:
        return (Parameter("table", (given.units, self.size), decays=True, pace=4),)

    def initialize(self, matrix: Array, random: np.random.Generator, suited: str) -> None:
        matrix[:] = random.normal(0, 0.5, matrix.shape)

    def forward(self, tape: Tape, ports: Ports) -> None:
        tape.product(ports.weights.mT, ports.inputs[0], out=ports.output)  # tokens come one-hot

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if gradients.weights is not None:
            tape.product(ports.inputs[0], gradients.output.mT, out=gradients.weights)
        if gradients.inputs[0] is not None:
            tape.product(ports.weights, gradients.output, out=gradients.inputs[0])

    def export(self, *inputs: Term) -> Term:
        return inputs[0] @ Term("table")


class Positions(OnSequence, Weighted):
    """Adds learned numbers for each position, without which attention knows nothing of order."""

    kind: Literal["positions"] = "positions"

    title = "Positions"
    formula = "xₜ = sₜ + row t of the table"

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return self.sequence(inputs[0])

    def parameters(self, given: Shape) -> tuple[Parameter, ...]:
        return (Parameter("table", tuple(given), decays=True, pace=4),)

    def initialize(self, matrix: Array, random: np.random.Generator, suited: str) -> None:
        matrix[:] = random.normal(0, 0.5, matrix.shape)

    def forward(self, tape: Tape, ports: Ports) -> None:
        by_row = ports.sequence.by_row
        table = ports.weights.mT[..., None, :]
        tape(np.add, by_row(ports.inputs[0]), table, out=by_row(ports.output))

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if gradients.weights is not None:
            given = ports.sequence.by_row(gradients.output)
            tape.steps.append(partial(np.add.reduce, given, -2, None, gradients.weights.mT))
        if gradients.inputs[0] is not None:
            tape.copy(gradients.output, out=gradients.inputs[0])

    def export(self, *inputs: Term) -> Term:
        return sequences.stacked(sequences.by_step(inputs[0]) + Term("table"), inputs[0].shape[1])
