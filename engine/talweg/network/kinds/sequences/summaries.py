"""The kinds that sum a sequence up in one list of values."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np

from talweg.compute.tape import Tape
from talweg.formulas import sequences, terms
from talweg.formulas.sequences import MASK
from talweg.formulas.terms import Term
from talweg.network.axes import ListShape, Shape
from talweg.network.kinds.base import Gradients, Ports
from talweg.network.kinds.sequences.base import OnSequence
from talweg.network.steps import Steps
from talweg.values import Array


class Summary(OnSequence):
    """A weighted sum over the steps, in which padding has no weight."""

    is_linear = True

    def shares(self, tape: Tape, steps: Steps, out: Array) -> None:
        """Records each step's weight, (..., 1, rows, steps)."""
        raise NotImplementedError

    @property
    def keeps_units(self) -> bool:
        return False

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return ListShape(self.sequence(inputs[0]).units)

    def forward(self, tape: Tape, ports: Ports) -> None:
        steps = ports.sequence
        self.shares(tape, steps, shares := steps.by_row(tape.buffer(steps.mask)))
        given = steps.by_row(ports.inputs[0])
        tape.steps.append(partial(np.einsum, "...t,...t->...", given, shares, out=ports.output))
        ports.kept.append(shares)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if (delta := gradients.inputs[0]) is not None:
            by_step = ports.sequence.by_row(delta)
            tape(np.multiply, gradients.output[..., None], ports.kept[0], out=by_step)


class LastStep(Summary):
    """The values at a sequence's last step, where a loop has seen all of it."""

    kind: Literal["last_step"] = "last_step"

    title = "Last step"
    formula = "x = s at the last step"

    def shares(self, tape: Tape, steps: Steps, out: Array) -> None:
        tape(np.equal, np.arange(1, 1 + steps.count, dtype=tape.dtype), steps.lengths, out=out)

    def export(self, *inputs: Term) -> Term:
        shares = terms.unsqueeze(sequences.last_steps(MASK), [2])
        return sequences.over_steps(sequences.by_step(inputs[0]) * shares)


class MeanOverSteps(Summary):
    """Each unit's mean over a sequence's steps."""

    kind: Literal["step_mean"] = "step_mean"

    title = "Step mean"
    formula = "x = the mean of s over the steps"

    def shares(self, tape: Tape, steps: Steps, out: Array) -> None:
        tape(np.divide, steps.by_row(steps.mask), steps.lengths, out=out)

    def export(self, *inputs: Term) -> Term:
        lengths = terms.unsqueeze(sequences.over_steps(MASK), [1])
        return sequences.over_steps(sequences.unpadded(inputs[0])) / lengths
