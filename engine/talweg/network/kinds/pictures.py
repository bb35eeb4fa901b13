"""Kinds that rearrange pictures. A picture is (channels, height, width), and its rows come last."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, Literal, cast

import numpy as np
from pydantic import Field

from talweg.compute.tape import Tape, aligned
from talweg.errors import GraphError
from talweg.formulas import sequences, terms
from talweg.formulas.terms import Term
from talweg.network.axes import ListShape, PictureShape, SequenceShape, Shape, flat, spelled
from talweg.network.kinds.base import Gradients, Kind, OnSequences, Ports, Span
from talweg.values import Array

_DOWN, _ACROSS = -3, -2  # axes
_CACHED_VALUES = 1 << 18


def pictured(values: Array, shape: tuple[int, ...]) -> Array:
    """A view of (..., width, rows) as (..., *shape, rows)."""
    return values.reshape(*values.shape[:-2], *shape, values.shape[-1], copy=False)


class OnPictures(Kind):
    """A kind that needs to know where each value lies."""

    section = "Pictures"
    keeps_width = False
    layout = "shaped"
    on_sequences: ClassVar[OnSequences] = "never"

    def picture(self, given: Shape) -> PictureShape:
        """The input's shape. Raises GraphError unless it is a picture's."""
        if not isinstance(given, PictureShape):
            raise GraphError(
                f"{self.title} needs a picture, and gets {given.description}. Move it "
                "before the Dense layers, put Reshape before it, or choose data that has pictures."
            )
        return given


def _phases(picture: Array, axis: int, size: int) -> list[Array]:
    """Views of every `size`th line or column, one for each offset. Leftover ones are dropped."""
    end = picture.shape[axis] // size * size
    along = picture.swapaxes(axis, -1)
    return [along[..., start:end:size].swapaxes(axis, -1) for start in range(size)]


def _pictures(ports: Ports) -> tuple[Array, Array]:
    """Views of a node's input and of its output."""
    return pictured(ports.inputs[0], ports.shapes[0]), pictured(ports.output, ports.shape)


def _halfway(tape: Tape, picture: Array, out: Array) -> Array:
    """A buffer for a picture that is reduced down, but not yet across."""
    return aligned((*out.shape[:-2], *picture.shape[-2:]), tape.dtype)


def _fold(tape: Tape, function: np.ufunc, parts: list[Array], out: Array) -> None:
    for index, other in enumerate(parts[1:]):
        tape(function, out if index else parts[0], other, out=out)


def _fold_blocks(
    tape: Tape, function: np.ufunc, picture: Array, size: int, out: Array, half: Array | None = None
) -> None:
    """Reduces each square, first down and then across."""
    half = _halfway(tape, picture, out) if half is None else half
    _fold(tape, function, _phases(picture, _DOWN, size), half)
    _fold(tape, function, _phases(half, _ACROSS, size), out)


def _repeat_blocks(tape: Tape, picture: Array, size: int, out: Array) -> None:
    first, *others = _phases(out, _DOWN, size)
    for columns in _phases(first, _ACROSS, size):
        tape.copy(picture, out=columns)
    for lines in others:
        tape(np.positive, first, out=lines)


class Pooling(OnPictures):
    """One value for each square of a map. The squares do not overlap."""

    size: int = Field(
        default=2, ge=2, le=64, title="Size", description="The side of each square, in pixels."
    )

    size_field = "size"

    @property
    def caption(self) -> str:
        return f"{self.size} × {self.size}"

    @property
    def keeps_units(self) -> bool:
        return True

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        channels, *sides = self.picture(inputs[0])
        if min(sides) < self.size:
            raise GraphError(
                f"Its squares of {self.size} do not fit maps of {spelled(inputs[0][1:])}. Delete "
                "it, or give the convolutions before it more padding."
            )
        return PictureShape(channels, *(side // self.size for side in sides))

    def reach(self, span: Span) -> Span:
        return span[0] * self.size, (span[1] + 1) * self.size - 1


class MaxPool(Pooling):
    """Shrinks each map, keeping the largest value of every square."""

    kind: Literal["max_pool"] = "max_pool"

    title = "Max pool"
    formula = "x = the largest s in each square"
    derivative = "The gradient goes back to that one value alone."

    def forward(self, tape: Tape, ports: Ports) -> None:
        self._pool(tape, ports, keeps_winners=ports.mode == "training")

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if (delta := gradients.inputs[0]) is None:
            return
        if not ports.kept:
            self._pool(tape, ports := replace(ports, kept=[]), keeps_winners=True)
        whole = pictured(delta, ports.shapes[0]), pictured(gradients.output, ports.shape)
        for (own, given, spread), across, down in zip(
            self._by_maps(tape, *whole), ports.kept[::2], ports.kept[1::2], strict=True
        ):
            self._hand_back(tape, across, given, _phases(spread, _ACROSS, self.size))
            self._hand_back(tape, down, spread, _phases(own, _DOWN, self.size))

    def _pool(self, tape: Tape, ports: Ports, *, keeps_winners: bool) -> None:
        """The winners say, for each position but the last along each axis, if it is the largest."""
        for picture, out, half in self._by_maps(tape, *_pictures(ports)):
            _fold_blocks(tape, np.maximum, picture, self.size, out, half)
            steps = (_ACROSS, half, out), (_DOWN, picture, half)
            for axis, values, largest in steps if keeps_winners else ():
                ports.kept.append(winners := aligned((self.size - 1, *largest.shape), bool))
                for phase, won in zip(_phases(values, axis, self.size), winners, strict=False):
                    tape(np.equal, phase, largest, out=won)

    @staticmethod
    def _by_maps(tape: Tape, large: Array, small: Array) -> Iterator[tuple[Array, Array, Array]]:
        """A few maps at a time, which stay in the cache, each with room for the halfway result."""
        step = max(1, _CACHED_VALUES * large.shape[-4] // large.size)
        room = _halfway(tape, large[..., :step, :, :, :], small[..., :step, :, :, :])
        for start in range(0, large.shape[-4], step):
            some, out = (each[..., start : start + step, :, :, :] for each in (large, small))
            yield some, out, room[..., : out.shape[-4], :, :, :]

    @staticmethod
    def _hand_back(tape: Tape, winners: Array, given: Array, phases: list[Array]) -> None:
        """Records the gradient of the maximum along one axis.

        Among equal values the first gets it all, and the last position gets whatever is left.
        """
        *shares, rest = phases
        for won, share in zip(winners, shares, strict=True):
            tape(np.multiply, given, won, out=share)
            tape(np.subtract, given, share, out=rest)
            given = rest

    def export(self, *inputs: Term) -> Term:
        return terms.pooling("max", self.size)(inputs[0])

    def torch_module(self, given: Shape, shape: Shape) -> str:
        return f"nn.MaxPool2d({self.size})"


class AveragePool(Pooling):
    """Shrinks each map, keeping the mean of every square."""

    kind: Literal["average_pool"] = "average_pool"

    title = "Avg pool"
    formula = "x = the mean of s over each square"
    derivative = "The values of a square share its gradient equally."
    is_linear = True

    def forward(self, tape: Tape, ports: Ports) -> None:
        picture, out = _pictures(ports)
        _fold_blocks(tape, np.add, picture, self.size, out)
        tape(np.multiply, out, self.size**-2, out=out)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if (delta := gradients.inputs[0]) is not None:
            tape(
                np.multiply,
                gradients.output,
                self.size**-2,
                out=(share := tape.buffer(ports.output)),
            )
            _repeat_blocks(
                tape, pictured(share, ports.shape), self.size, pictured(delta, ports.shapes[0])
            )

    def export(self, *inputs: Term) -> Term:
        return terms.pooling("mean", self.size)(inputs[0])

    def torch_module(self, given: Shape, shape: Shape) -> str:
        return f"nn.AvgPool2d({self.size})"


class GlobalPool(OnPictures):
    """Global average pooling: one value for each map, wherever its pattern lies."""

    kind: Literal["global_pool"] = "global_pool"

    title = "Global pool"
    formula = "x = the mean of s over each map"
    derivative = "The values of a map share its gradient equally."
    is_linear = True

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return ListShape(self.picture(inputs[0]).channels)

    def forward(self, tape: Tape, ports: Ports) -> None:
        maps = pictured(ports.inputs[0], (*ports.shape, -1))
        shares = np.full(maps.shape[-2], 1 / maps.shape[-2], tape.dtype)
        tape(np.matmul, shares, maps, out=ports.output)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if (delta := gradients.inputs[0]) is not None:
            maps = pictured(delta, (*ports.shape, -1))
            tape(np.divide, gradients.output[..., None, :], maps.shape[-2], out=maps)

    def export(self, *inputs: Term) -> Term:
        return terms.flatten(terms.map_means(inputs[0]))


class Upsample(OnPictures):
    """Enlarges each map, by repeating every value over a square."""

    kind: Literal["upsample"] = "upsample"
    size: int = Field(
        default=2, ge=2, le=16, title="Size", description="How many times as high and as wide."
    )

    title = "Upsample"
    formula = "x[c, i, j] = s[c, ⌊i / size⌋, ⌊j / size⌋]"
    derivative = "Each value collects the gradient of its square."
    size_field = "size"
    is_linear = True

    @property
    def caption(self) -> str:
        return f"× {self.size}"

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        channels, *sides = self.picture(inputs[0])
        return PictureShape(channels, *(side * self.size for side in sides))

    def reach(self, span: Span) -> Span:
        return span[0] // self.size, span[1] // self.size

    def forward(self, tape: Tape, ports: Ports) -> None:
        picture, out = _pictures(ports)
        _repeat_blocks(tape, picture, self.size, out)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if (delta := gradients.inputs[0]) is not None:
            given = pictured(gradients.output, ports.shape)
            _fold_blocks(tape, np.add, given, self.size, pictured(delta, ports.shapes[0]))

    def export(self, *inputs: Term) -> Term:
        return terms.upsampling(self.size)(inputs[0])

    def torch_module(self, given: Shape, shape: Shape) -> str:
        return f"nn.Upsample(scale_factor={self.size})"


class Regrouping(OnPictures):
    """The same values in the same order, under another shape."""

    keeps_width = True
    is_linear = True
    formula = "x = s"

    def forward(self, tape: Tape, ports: Ports) -> None:
        tape.copy(ports.inputs[0], out=ports.output)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if (delta := gradients.inputs[0]) is not None:
            tape.copy(gradients.output, out=delta)

    def export(self, *inputs: Term) -> Term:
        return terms.reshaped(inputs[0], self.shape([cast(Shape, inputs[0].shape)]))


class Flatten(Regrouping):
    """Lays a picture or a sequence out as one list. On a picture, a Dense does that by itself."""

    kind: Literal["flatten"] = "flatten"

    title = "Flatten"
    on_sequences = "whole"

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return flat(inputs[0])

    def forward(self, tape: Tape, ports: Ports) -> None:
        if (steps := ports.steps) is None:
            super().forward(tape, ports)
            return
        given, mask = steps.as_list(ports.inputs[0]), steps.as_list(steps.mask)
        tape(np.multiply, given, mask, out=pictured(ports.output, ports.shapes[0]))

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if (steps := ports.steps) is None:
            super().backward(tape, ports, gradients)
        elif (delta := gradients.inputs[0]) is not None:
            given = pictured(gradients.output, ports.shapes[0])
            tape(np.multiply, given, steps.as_list(steps.mask), out=steps.as_list(delta))

    def export(self, *inputs: Term) -> Term:
        if isinstance(inputs[0].shape, SequenceShape):
            return terms.flatten(sequences.unpadded(inputs[0]))
        return super().export(*inputs)


class Reshape(Regrouping):
    """Folds a list of values into a picture."""

    kind: Literal["reshape"] = "reshape"
    channels: int = Field(
        default=1, ge=1, le=16_384, title="Channels", description="How many maps it makes."
    )
    height: int | None = Field(
        default=None, ge=1, le=16_384, title="Height", description="Leave it empty for square maps."
    )

    title = "Reshape"
    size_field = "channels"

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        count = math.prod(inputs[0])
        height = self.height or max(1, math.isqrt(count // self.channels))
        across = max(1, count // (self.channels * height)) if self.height else height
        if (needed := self.channels * height * across) != count:
            raise GraphError(
                f"It gets {count:,} values, and {spelled((self.channels, height, across))} takes "
                f"{needed:,}. Give the layer before it {needed:,} units, or change its settings."
            )
        return PictureShape(self.channels, height, across)

    def reach(self, span: Span) -> None:
        return None


class RandomShift(Regrouping):
    """Shifts and flips each picture at random while training. Off when predicting."""

    kind: Literal["random_shift"] = "random_shift"
    shift: int = Field(
        default=2,
        ge=0,
        le=64,
        title="Shift",
        description="The most pixels in each direction. The edge is repeated to fill the gap.",
    )
    flip: bool = Field(
        default=False,
        title="Flip",
        description="Mirrors half of them left to right. It suits photographs, and not writing.",
    )

    title = "Shift, flip"
    formula = "x = s, moved by a few pixels while training"
    size_field = "shift"

    @property
    def caption(self) -> str:
        return f"± {self.shift}" + (", flip" if self.flip else "")

    @property
    def unsteadiness(self) -> str:
        return "changes the pictures at random each time" if self.shift or self.flip else ""

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return self.picture(inputs[0])

    def forward(self, tape: Tape, ports: Ports) -> None:
        if ports.mode != "training":
            super().forward(tape, ports)
            return
        (channels, *sides), rows = ports.shape, ports.output.shape[-1]
        source = aligned(ports.output.shape, tape.dtype)
        places = np.empty((len(ports.randoms), *sides, rows), np.intp)
        tape.copy(ports.inputs[0], out=source)
        members = np.ndindex(source.shape[:-2])
        for member, random, own in zip(members, ports.randoms, places, strict=True):
            maps, out = (each[member].reshape(channels, -1) for each in (source, ports.output))
            tape.steps.append(partial(self._draw, random, own))
            tape.steps.append(partial(maps.take, own.ravel(), 1, out, "clip"))
        ports.kept.append(places)

    def _draw(self, random: np.random.Generator, places: Array) -> None:
        """Fills (height, width, rows) with the place in a flat map that each value comes from."""
        height, width, rows = places.shape
        down, across = random.integers(-self.shift, self.shift + 1, (2, rows))
        y = (np.arange(height)[:, None] + down).clip(0, height - 1)
        x = (np.arange(width)[:, None] + across).clip(0, width - 1)
        if self.flip:
            x = np.where(random.random(rows) < 0.5, width - 1 - x, x)
        np.add(y[:, None] * (width * rows), x * rows + np.arange(rows), places)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if (delta := gradients.inputs[0]) is None or not ports.kept:
            super().backward(tape, ports, gradients)
            return
        for member, places in zip(np.ndindex(delta.shape[:-2]), ports.kept[0], strict=True):
            maps = (each[member].reshape(ports.shape[0], -1) for each in (gradients.output, delta))
            tape.steps.append(partial(_scatter, places.ravel(), *maps))


def _scatter(places: Array, given: Array, out: Array) -> None:
    for values, own in zip(given, out, strict=True):
        own[:] = np.bincount(places, values, len(own))
