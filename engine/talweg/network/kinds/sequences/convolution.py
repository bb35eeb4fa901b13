"""Convolution along the steps of a sequence."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from talweg.compute.tape import Tape, aligned
from talweg.formulas import sequences
from talweg.formulas.terms import Term
from talweg.network.axes import Shape
from talweg.network.kinds.base import Gradients, Parameter, Ports
from talweg.network.kinds.layers import Neurons
from talweg.network.kinds.sequences.base import AcrossSteps
from talweg.values import Array


class TimeConvolution(AcrossSteps, Neurons):
    """Slides filters along a sequence. Each finds one short pattern, at whatever step it comes."""

    kind: Literal["time_convolution"] = "time_convolution"
    kernel: int = Field(
        default=3, ge=1, le=255, title="Kernel", description="How many steps each filter sees."
    )

    title = "Time conv"
    formula = "sₜ = Wᵀ [1; the x of the steps around t], with zeros past the ends"
    fixed_settings = "kernel", "causal"

    @property
    def caption(self) -> str:
        return f"{self.kernel} steps"

    @property
    def sees_later_steps(self) -> bool:
        return self._before < self.kernel - 1

    @property
    def _before(self) -> int:
        """How many steps before its own a filter sees."""
        return self.kernel - 1 if self.causal else (self.kernel - 1) // 2

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return self.sequence(inputs[0])._replace(units=self.units)

    def parameters(self, given: Shape) -> tuple[Parameter, ...]:
        weights = Parameter("weights", (self.kernel * given.units, self.units), decays=True)
        return Parameter("biases", (self.units,)), weights

    def forward(self, tape: Tape, ports: Ports) -> None:
        given = ports.inputs[0]
        tape(np.multiply, given, ports.sequence.mask, out=(masked := tape.buffer(given)))
        *members, units, columns = given.shape
        patches = aligned((*members, 1 + self.kernel * units, columns), tape.dtype)
        patches[..., 0, :] = 1
        for source, patch in self._overlaps(ports, masked, patches[..., 1:, :]):
            tape.copy(source, out=patch)
        tape.product(ports.weights.mT, patches, out=ports.output)
        ports.kept.append(patches)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        (patches,) = ports.kept
        if gradients.weights is not None:
            tape.product(patches, gradients.output.mT, out=gradients.weights)
        if (delta := gradients.inputs[0]) is not None:
            parts = tape.buffer(patches[..., 1:, :])
            tape.product(ports.parameters["weights"], gradients.output, out=parts)
            tape.copy(np.zeros(()), out=delta)
            for source, part in self._overlaps(ports, delta, parts):
                tape(np.add, source, part, out=source)
            tape(np.multiply, delta, ports.sequence.mask, out=delta)

    def _overlaps(
        self, ports: Ports, values: Array, patches: Array
    ) -> Iterator[tuple[Array, Array]]:
        """For each place in the kernel, some steps of `values` and where `patches` hold them."""
        steps = ports.sequence
        for place, patch in enumerate(np.split(patches, self.kernel, -2)):
            if (count := steps.count - abs(shift := place - self._before)) > 0:
                source, target = max(0, shift), max(0, -shift)
                yield (
                    steps.by_row(values)[..., source : source + count],
                    steps.by_row(patch)[..., target : target + count],
                )

    def export(self, *inputs: Term) -> Term:
        steps, units = inputs[0].shape
        around = sequences.windows(steps, self._before, self.kernel - 1 - self._before)
        patches = sequences.stacked(around(sequences.unpadded(inputs[0])), self.kernel * units)
        return patches @ Term("weights") + Term("biases")
