"""Convolution, as one matrix product for each line of its output.

The picture is unfolded along its width alone, to (height, kernel, channels, across × rows). The
patches of one output line are then `kernel` neighboring blocks, which BLAS reads in place as one
matrix. That copies `kernel` times the input, where unfolding both ways copies its square (Cho and
Brand, 2017). Each block ends in a row of ones, which carries the biases.
"""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from talweg.compute.tape import Tape, aligned
from talweg.errors import GraphError
from talweg.formulas import terms
from talweg.formulas.terms import Term
from talweg.network.axes import PictureShape, Shape, spelled
from talweg.network.kinds.base import Gradients, Parameter, Ports, Span
from talweg.network.kinds.layers import MAX_UNITS, Neurons
from talweg.network.kinds.pictures import OnPictures, pictured
from talweg.values import Array
from talweg.wording import counted


class Convolution(OnPictures, Neurons):
    """Slides small filters over a picture. Each makes a map of where its pattern lies."""

    kind: Literal["convolution"] = "convolution"
    units: int = Field(
        default=16, ge=1, le=MAX_UNITS, title="Filters", description="How many maps it makes."
    )
    kernel: int = Field(
        default=3, ge=1, le=31, title="Kernel", description="The side of each filter, in pixels."
    )
    stride: int = Field(
        default=1, ge=1, le=16, title="Stride", description="How far a filter moves at a time."
    )
    padding: int = Field(
        default=1,
        ge=0,
        le=30,
        title="Padding",
        description="Zeros around the picture. Half the kernel, rounded down, keeps its size.",
    )

    title = "Convolution"
    formula = "s[f, m, n] = bias[f] + Σ W[i, j, c, f] · x[c, m + i, n + j]"
    derivative = "Each pixel collects the gradient of every patch that it lay in, times its weight."
    recipe = "picture"
    fixed_settings = "stride", "padding"

    def facts(self, shape: Shape, weights: int) -> tuple[str, ...]:
        return counted(shape.units, "filter") + ", frozen" * self.frozen, self.caption

    def filters(self, weights: Array) -> Array:
        return weights.transpose(3, 2, 0, 1)

    @property
    def caption(self) -> str:
        return f"{self.kernel} × {self.kernel}" + (
            f", stride {self.stride}" if self.stride > 1 else ""
        )

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        _, *sides = self.picture(inputs[0])
        if (lack := self.kernel - min(sides) - 2 * self.padding) > 0:
            raise GraphError(
                f"Its kernel of {self.kernel} does not fit maps of {spelled(inputs[0][1:])}. Make "
                f"the kernel {self.kernel - lack}, or the padding {self.padding + (lack + 1) // 2}."
            )
        steps = ((side + 2 * self.padding - self.kernel) // self.stride for side in sides)
        return PictureShape(self.units, *(count + 1 for count in steps))

    def parameters(self, given: Shape) -> tuple[Parameter, ...]:
        shape = self.kernel, self.kernel, given[0], self.units
        return Parameter("biases", (self.units,)), Parameter("weights", shape, decays=True)

    def reach(self, span: Span) -> Span:
        first, last = (end * self.stride - self.padding for end in span)
        return first, last + self.kernel - 1

    def forward(self, tape: Tape, ports: Ports) -> None:
        (channels, height, _), (units, down, across) = map(
            self.picture, (*ports.shapes, ports.shape)
        )
        x, k, rows = pictured(ports.inputs[0], ports.shapes[0]), self.kernel, ports.output.shape[-1]
        if x.strides[-1] != x.itemsize:  # the data's own rows, which are turned only once
            tape.copy(x, out=(x := aligned(x.shape, tape.dtype)))
        lead, block = x.shape[:-4], k * channels + 1
        unfolded = aligned((*lead, height + 2 * self.padding, block, across * rows), tape.dtype)
        unfolded[..., -1, :] = 1
        for picture, columns in self._columns(x, unfolded[..., :-1, :], across):
            tape.copy(picture, out=columns)
        lines = unfolded.reshape(*lead, -1, across * rows)
        patches = sliding_window_view(lines, k * block, -2)[..., :: self.stride * block, :, :].mT

        own, members = ports.parameters, ports.weights.shape[:-2]
        filters = aligned((*members, k, block, units), tape.dtype)
        tape.copy(own["weights"].reshape(*members, k, -1, units), out=filters[..., :-1, :])
        tape.copy(own["biases"], out=filters[..., 0, -1, :])
        left = filters.reshape(*members, 1, -1, units).mT
        tape.tiled_product(left, patches, out=_by_line(ports.output, units, down))
        ports.kept.append(patches)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        (patches,), (units, down, across), k = ports.kept, self.picture(ports.shape), self.kernel
        given, members = _by_line(gradients.output, units, down), ports.weights.shape[:-2]
        if own := gradients.parameters:
            shares = aligned((*members, down, patches.shape[-2], units), tape.dtype)
            total = aligned((*members, k, patches.shape[-2] // k, units), tape.dtype)
            tape(np.matmul, patches, given.mT, out=shares)
            flat = shares.reshape(*members, down, -1), total.reshape(*members, -1)
            tape(np.matmul, np.ones(down, tape.dtype), flat[0], out=flat[1])
            tape.copy(total[..., :-1, :], out=own["weights"].reshape(*members, k, -1, units))
            tape.copy(total[..., 0, -1, :], out=own["biases"])
        if (delta := gradients.inputs[0]) is not None:
            unfolded = self._back_by_line(tape, ports, given)
            tape.steps.append(partial(delta.fill, 0))
            picture = pictured(delta, ports.shapes[0])
            for own_part, columns in self._columns(picture, unfolded, across):
                tape(np.add, own_part, columns, out=own_part)

    def _back_by_line(self, tape: Tape, ports: Ports, given: Array) -> Array:
        """The gradient of the unfolded picture: for each line, one product over all that saw it."""
        k, step, height = self.kernel, self.stride, self.picture(ports.shapes[0]).height
        *members, down, units, length = given.shape
        weights = ports.parameters["weights"].reshape(*members, k, -1, units)
        tape.copy(given, out=(lines := aligned(given.shape, tape.dtype)))
        lines = lines.reshape(*members, -1, length)
        shape = *members, height + 2 * self.padding, weights.shape[-2], length
        unfolded = aligned(shape, tape.dtype)
        for phase in range(min(k, step)):
            # Later output lines see a line through earlier rows of the kernel.
            own = weights[..., phase::step, :, :][..., ::-1, :, :].mT
            tape.copy(own, out=(left := aligned(own.shape, tape.dtype)))
            count, left = own.shape[-3], left.reshape(*members, -1, own.shape[-1])
            for last, line in enumerate(range(phase, self.padding + height, step)):
                first = last - count + 1
                start, stop = max(first, 0) * units, min(last + 1, down) * units
                if line >= self.padding and start < stop:
                    seen = left[..., start - first * units : stop - first * units, :].mT
                    tape.tiled_product(
                        seen, lines[..., start:stop, :], out=unfolded[..., line, :, :]
                    )
        return unfolded

    def _columns(self, picture: Array, unfolded: Array, across: int) -> list[tuple[Array, Array]]:
        """For each kernel column, views of the pixels that it meets and their unfolded places."""
        *lead, channels, height, width, rows = picture.shape
        inner = unfolded[..., self.padding : self.padding + height, :, :]
        inner = inner.reshape(*lead, height, self.kernel, channels, across, rows)
        pairs, step = [], self.stride
        for column in range(self.kernel):
            offset = column - self.padding
            start, stop = max(0, -(offset // step)), min(across, (width - 1 - offset) // step + 1)
            if start < stop:
                met = picture[..., start * step + offset :: step, :][..., : stop - start, :]
                pairs.append((met, inner[..., column, :, start:stop, :].swapaxes(-3, -4)))
        return pairs

    def export(self, *inputs: Term) -> Term:
        convolve = terms.convolution(self.kernel, self.stride, self.padding)
        return convolve(inputs[0], terms.filters_first(Term("weights")), Term("biases"))

    def torch_module(self, given: Shape, shape: Shape) -> str:
        settings = f"stride={self.stride}, padding={self.padding}"
        return f"nn.Conv2d({given[0]}, {shape[0]}, {self.kernel}, {settings})"


def _by_line(values: Array, units: int, down: int) -> Array:
    """A view of (..., width, rows) as (..., down, units, across × rows)."""
    return values.reshape(*values.shape[:-2], units, down, -1, copy=False).swapaxes(-2, -3)
