"""Convolution, as one matrix product for each line of its output.

The picture is unfolded along its width alone, to a block for each line. The patches of one output
line are then `kernel` neighboring blocks, which BLAS reads in place as one matrix. That copies at
most `kernel` times the input, where unfolding both ways copies its square (Cho and Brand, 2017).
Each block ends in a row of ones, which carries the biases.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from talweg.compute.tape import Tape, aligned
from talweg.compute.unfolding import Unfolding, fastest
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
        x, way, k = pictured(ports.inputs[0], ports.shapes[0]), self._unfolding(ports), self.kernel
        if x.strides[-1] != x.itemsize:  # the data's own rows, which are turned only once
            tape.copy(x, out=(x := aligned(x.shape, tape.dtype)))
        *lead, channels, height, _, rows = x.shape
        block, length = way.copies * channels + 1, way.tiles * rows
        lines = aligned((*lead, height + 2 * self.padding, block, way.groups, length), tape.dtype)
        lines[..., -1, :, :] = 1
        way.unfold(tape, x, lines[..., self.padding : self.padding + height, :-1, :, :])
        patches = sliding_window_view(_by_group(lines), k * block, -2)
        patches = patches[..., :: self.stride * block, :, :].mT

        filters = way.filters(tape, ports.parameters["weights"])
        *outer, _, _, units = filters.shape
        biased = aligned((*outer, k, block, units), tape.dtype)
        tape.copy(filters, out=biased[..., :-1, :])
        tape.copy(ports.parameters["biases"], out=biased[..., 0, 0, -1, :])
        left = biased.reshape(*outer, 1, -1, units).mT
        with way.products(tape, pictured(ports.output, ports.shape)) as out:
            tape.tiled_product(left, patches, out=np.moveaxis(out, -2, -4))
        ports.kept += patches, filters

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        (patches, filters), way = ports.kept, self._unfolding(ports)
        given = way.product_gradients(tape, pictured(gradients.output, ports.shape))
        if own := gradients.parameters:
            (*outer, k, inner, units), down = filters.shape, given.shape[-4]
            shares = aligned((*outer, down, patches.shape[-2], units), tape.dtype)
            total = aligned((*outer, k, inner + 1, units), tape.dtype)
            tape(np.matmul, patches, np.moveaxis(given, -2, -4).mT, out=shares)
            flat = shares.reshape(*outer, down, -1), total.reshape(*outer, -1)
            tape(np.matmul, np.ones(down, tape.dtype), flat[0], out=flat[1])
            way.fold_filters(tape, total[..., :-1, :], own["weights"])
            tape.copy(total[..., 0, 0, -1, :], out=own["biases"])
        if (delta := gradients.inputs[0]) is not None:
            shape = self.picture(ports.shapes[0])
            lines = self._back_by_line(tape, filters, given, shape.height)
            way.fold(tape, lines, pictured(delta, shape))

    def _unfolding(self, ports: Ports) -> Unfolding:
        (channels, _, width), (units, _, across) = map(self.picture, (*ports.shapes, ports.shape))
        plain = Unfolding(self.kernel, self.stride, self.padding, width, across)
        return fastest(plain, channels, units, ports.output.shape[-1])

    def _back_by_line(self, tape: Tape, filters: Array, given: Array, height: int) -> Array:
        """The gradient of the unfolded picture: for each line, one product over all that saw it."""
        *members, down, units, groups, length = given.shape
        if not given.flags.c_contiguous:
            tape.copy(given, out=(given := aligned(given.shape, tape.dtype)))
        given = _by_group(given)
        lines = aligned((*members, height, filters.shape[-2], groups, length), tape.dtype)
        for phase in range(min(self.kernel, self.stride)):
            # Later output lines see a line through earlier rows of the kernel.
            own = filters[..., phase :: self.stride, :, :][..., ::-1, :, :].mT
            tape.copy(own, out=(left := aligned(own.shape, tape.dtype)))
            count, left = own.shape[-3], left.reshape(*members, groups, -1, own.shape[-1])
            for last, line in enumerate(range(phase - self.padding, height, self.stride)):
                first = last - count + 1
                start, stop = max(first, 0) * units, min(last + 1, down) * units
                if line >= 0 and start < stop:
                    seen = left[..., start - first * units : stop - first * units, :].mT
                    out = lines[..., line, :, :, :].swapaxes(-2, -3)
                    tape.tiled_product(seen, given[..., start:stop, :], out=out)
        return lines

    def export(self, *inputs: Term) -> Term:
        convolve = terms.convolution(self.kernel, self.stride, self.padding)
        return convolve(inputs[0], terms.filters_first(Term("weights")), Term("biases"))

    def torch_module(self, given: Shape, shape: Shape) -> str:
        settings = f"stride={self.stride}, padding={self.padding}"
        return f"nn.Conv2d({given[0]}, {shape[0]}, {self.kernel}, {settings})"


def _by_group(lines: Array) -> Array:
    """A view of (..., height, inner, groups, length) as (..., groups, height × inner, length)."""
    return lines.reshape(*lines.shape[:-4], -1, *lines.shape[-2:], copy=False).swapaxes(-2, -3)
