"""Two ways to lay a picture's lines out so that a convolution along them is a matrix product.

Both turn a picture of (..., channels, height, width, rows) into lines of (..., height, inner,
groups, length). Each group is multiplied by filters of its own, and the results make the output.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from talweg.compute.parallel import VECTOR
from talweg.compute.tape import Tape, aligned
from talweg.values import Array

# Besides infinity. More points would save more work, but lose digits in float32.
_POINTS = 1, 0, -1, 2, -0.5
# What a multiplication costs in a transform's small products, and the most that the whole may
# cost, both relative to plain unfolding.
_TRANSFORM_COST, _WORTH_IT = 1.5, 0.9


@dataclass(frozen=True)
class Unfolding:
    """Copies the picture once for each column of the kernel, shifted. That is one group."""

    kernel: int
    stride: int
    padding: int
    width: int  # of the input
    across: int  # the width of the output

    groups = 1

    @property
    def copies(self) -> int:
        """How many times each channel appears in a line."""
        return self.kernel

    @property
    def tiles(self) -> int:
        """How many values each row has along a line's length."""
        return self.across

    def unfold(self, tape: Tape, picture: Array, lines: Array) -> None:
        """Records the filling of `lines`."""
        for pixels, places in self._columns(picture, lines):
            tape.copy(pixels, out=places)

    def fold(self, tape: Tape, lines: Array, picture: Array) -> None:
        """Records the gradient of `unfold`."""
        tape.steps.append(partial(picture.fill, 0))
        for pixels, places in self._columns(picture, lines):
            tape(np.add, pixels, places, out=pixels)

    def filters(self, tape: Tape, weights: Array) -> Array:
        """From (..., kernel, kernel, channels, units) to (..., groups, kernel, inner, units)."""
        return weights.reshape(*weights.shape[:-4], 1, self.kernel, -1, weights.shape[-1])

    def fold_filters(self, tape: Tape, filters: Array, weights: Array) -> None:
        """Records the gradient of `filters`."""
        tape.copy(filters, out=weights.reshape(filters.shape, copy=False))

    @contextmanager
    def products(self, tape: Tape, output: Array) -> Iterator[Array]:
        """Gives the lines that the products must fill meanwhile, to make an `output` picture."""
        yield _lines_of(output, 1)

    def product_gradients(self, tape: Tape, gradient: Array) -> Array:
        """The gradient of those lines, given that of the output."""
        return _lines_of(gradient, 1)

    def _columns(self, picture: Array, lines: Array) -> Iterator[tuple[Array, Array]]:
        """For each kernel column, views of the pixels that it meets and of their places."""
        *lead, channels, height, _, rows = picture.shape
        lines = lines.reshape(*lead, height, self.kernel, channels, self.across, rows, copy=False)
        for column in range(self.kernel):
            offset, step = column - self.padding, self.stride
            start = max(0, -(offset // step))
            stop = min(self.across, (self.width - 1 - offset) // step + 1)
            if start < stop:
                met = picture[..., start * step + offset :: step, :][..., : stop - start, :]
                yield met, lines[..., column, :, start:stop, :].swapaxes(-3, -4)


class Winograd(Unfolding):
    """Winograd's minimal filtering (Lavin and Gray, 2016), along the lines alone.

    Tiles of a line and rows of the kernel are taken as polynomials, and multiplied at six points.
    Each point is a group. A kernel of 3 thus needs 6 multiplications for 4 outputs, and not 12.
    The first point is 1, so whatever is added to the first group is added to every output.
    """

    groups = len(_POINTS) + 1

    @property
    def copies(self) -> int:
        return 1

    @property
    def tiles(self) -> int:
        return math.ceil(self.across / (self.groups + 1 - self.kernel))

    def unfold(self, tape: Tape, picture: Array, lines: Array) -> None:
        spread, _ = _transforms(self, tape.dtype)
        tape(np.matmul, spread, picture, out=_picture_of(lines, picture.shape[-1]))

    def fold(self, tape: Tape, lines: Array, picture: Array) -> None:
        spread, _ = _transforms(self, tape.dtype)
        tape(np.matmul, spread.T, _picture_of(lines, picture.shape[-1]), out=picture)

    def filters(self, tape: Tape, weights: Array) -> Array:
        found = aligned((*weights.shape[:-4], self.groups, *weights.shape[-3:]), tape.dtype)
        powers = _powers(self.kernel).astype(tape.dtype)
        tape(np.matmul, powers, _by_filter(weights), out=_by_filter(found).swapaxes(-2, -3))
        return found

    def fold_filters(self, tape: Tape, filters: Array, weights: Array) -> None:
        powers = _powers(self.kernel).astype(tape.dtype)
        tape(np.matmul, powers.T, _by_filter(filters).swapaxes(-2, -3), out=_by_filter(weights))

    @contextmanager
    def products(self, tape: Tape, output: Array) -> Iterator[Array]:
        _, collect = _transforms(self, tape.dtype)
        rows = output.shape[-1]
        at_points = aligned((*output.shape[:-2], collect.shape[1], rows), tape.dtype)
        yield _lines_of(at_points, self.groups)
        tape(np.matmul, collect, at_points, out=output)

    def product_gradients(self, tape: Tape, gradient: Array) -> Array:
        _, collect = _transforms(self, tape.dtype)
        *lead, units, down, _, rows = gradient.shape
        lines = aligned((*lead, down, units, self.groups, self.tiles * rows), tape.dtype)
        tape(np.matmul, collect.T, gradient, out=_picture_of(lines, rows))
        return lines


def fastest(plain: Unfolding, channels: int, units: int, rows: int) -> Unfolding:
    """Whichever way takes less time. Winograd's needs many channels and narrow maps to pay."""
    if plain.stride > 1 or plain.kernel >= Winograd.groups or rows < VECTOR:
        return plain
    other = Winograd(plain.kernel, 1, plain.padding, plain.width, plain.across)
    products = plain.kernel * channels * units
    transforms = _TRANSFORM_COST * (channels * plain.width + units * plain.across)
    cost = other.groups * other.tiles * (products + transforms)
    return other if cost < _WORTH_IT * plain.copies * plain.tiles * products else plain


def _lines_of(picture: Array, groups: int) -> Array:
    """A view of a picture as lines."""
    return picture.reshape(*picture.shape[:-2], groups, -1, copy=False).swapaxes(-3, -4)


def _picture_of(lines: Array, rows: int) -> Array:
    """A view of lines as a picture."""
    return lines.reshape(*lines.shape[:-2], -1, rows, copy=False).swapaxes(-3, -4)


def _by_filter(weights: Array) -> Array:
    """A view of (..., channels, units) as (..., channels × units)."""
    return weights.reshape(*weights.shape[:-2], -1, copy=False)


def _powers(count: int) -> Array:
    """The matrix that evaluates a polynomial of `count` coefficients at the points."""
    return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])


@cache
def _transforms(way: Winograd, dtype: np.dtype) -> tuple[Array, Array]:
    """The matrices from an input line to its (groups × tiles), and from those to an output line."""
    size = way.groups + 1 - way.kernel  # outputs in a tile

    def along(tile: Array, width: int, offset: int) -> Array:
        places = size * np.arange(way.tiles)[:, None] + np.arange(tile.shape[1]) - offset
        whole = np.einsum("gj,tjw->gtw", tile, places[..., None] == np.arange(width))
        return np.asarray(whole.reshape(-1, width), dtype)

    inverse = np.linalg.inv(_powers(way.groups)).T
    inverse[np.isclose(inverse, 0)] = 0
    return along(inverse, way.width, way.padding), along(_powers(size), way.across, 0).T.copy()
