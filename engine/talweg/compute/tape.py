"""A list of NumPy calls bound to their buffers once, so that a step only replays them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from talweg.compute.parallel import Task, cut, has_small_kernels, run_all
from talweg.values import Array

_LINE = 64  # bytes
_PIECE = 128  # rows of a product, below which BLAS loses more than a core gains
_SMALL = 16_384  # values
_TILE, _IN_PLACE = 32, 100**3  # columns; multiplications up to which OpenBLAS copies nothing


def aligned(shape: tuple[int, ...], dtype: DTypeLike, fill: Array | float | None = None) -> Array:
    """A new array of zeros or `fill`, aligned so that no SIMD vector straddles cache lines."""
    raw = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + _LINE, np.uint8)
    array = np.ndarray(shape, dtype, raw, -raw.ctypes.data % _LINE)
    if fill is not None:
        array[...] = fill
    return array


def interleaved(shape: tuple[int, ...], dtype: DTypeLike, fill: float | None = None) -> Array:
    """A new array of (members, ..., rows), stored as (..., members, rows).

    Any range of units is then contiguous in memory.
    """
    return np.moveaxis(aligned((*shape[1:-1], shape[0], shape[-1]), dtype, fill), -2, 0)


def _is_interleaved(array: Array) -> bool:
    return array.ndim > 2 and array.strides[0] < array.strides[-2]


def _in_runs(arrays: list[Array]) -> list[Array]:
    """Views of the arrays as (..., members × rows) if all allow it, which cuts NumPy's overhead."""
    out = arrays[-1]
    members, rows = len(out), out.shape[-1]
    if any(x.ndim and (x.ndim, len(x), x.shape[-1]) != (out.ndim, members, rows) for x in arrays):
        return arrays
    if any(x.ndim and x.strides[0] != rows * x.strides[-1] for x in arrays):
        return arrays
    return [np.moveaxis(x, 0, -2).reshape(*x.shape[1:-1], -1) if x.ndim else x for x in arrays]


class Tape:
    """Records calls that write into `out`; `play` makes them, allocating nothing."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype = np.dtype(dtype)
        self.steps: list[Task] = []

    def __call__(self, function: Callable[..., Any], *operands: Array | float, out: Array) -> None:
        # NumPy converts a Python number on every call, which triples the cost of a small one.
        arrays = [x if isinstance(x, np.ndarray) else np.array(x, self.dtype) for x in operands]
        if _is_interleaved(out) and isinstance(function, np.ufunc) and not function.signature:
            *arrays, out = _in_runs([*arrays, out])
        if function in (np.maximum, np.minimum):
            # These take `out` by keyword only, and are three times as slow beside a scalar.
            shape = out.shape if out.size <= _SMALL else out.shape[-1:]
            arrays = [x if x.ndim else np.full_like(out, x, shape=shape) for x in arrays]
            self.steps.append(partial(function, *arrays, out=out))
        else:
            self.steps.append(partial(function, *arrays, out))

    def copy(self, source: Array, *, out: Array) -> None:
        """Records a copy, which may broadcast."""
        self.steps.append(partial(np.copyto, out, source))

    def product(self, left: Array, right: Array, *, out: Array, whole: bool = False) -> None:
        """Records a matrix product, over any leading axes. Unless `whole`, cores may share it."""
        height = 0 if whole else out.shape[-2]
        pieces = cut(height, out.size * left.shape[-1], _PIECE) if height >= 2 * _PIECE else ()
        if len(pieces) > 1:
            tasks = [partial(np.matmul, left[..., p, :], right, out[..., p, :]) for p in pieces]
            self.steps.append(partial(run_all, tasks))
        elif out.ndim > 2 or out.size > _SMALL:
            self.steps.append(partial(np.matmul, left, right, out))
        else:  # `dot` starts sooner, but first clears `out` while it holds the interpreter lock
            self.steps.append(partial(left.dot, right, out))

    def tiled_product(self, left: Array, right: Array, *, out: Array) -> None:
        """Records a product with few rows and many columns, on one core.

        BLAS would spend a fifth of the time on copying `right`, which small tiles can avoid.
        """
        (rows, inner), columns = left.shape[-2:], out.shape[-1]
        while rows * inner * _TILE > _IN_PLACE and rows % _TILE == 0:
            rows //= 2
        fits = rows * inner * _TILE <= _IN_PLACE < left.shape[-2] * inner * columns
        if fits and columns % _TILE == 0 and has_small_kernels():
            # All three become (..., tiles across, tiles down, rows, columns).
            left = left.reshape(*left.shape[:-2], 1, -1, rows, inner, copy=False)
            right = right.reshape(*right.shape[:-1], 1, -1, _TILE, copy=False).swapaxes(-2, -4)
            out = out.reshape(*out.shape[:-2], -1, rows, columns // _TILE, _TILE, copy=False)
            out = np.moveaxis(out, -2, -4)
        self.steps.append(partial(np.matmul, left, right, out))

    def over_units(self, function: np.ufunc, values: Array) -> Array:
        """Reduces (..., width, rows) to a new buffer of (..., 1, rows)."""
        out = self.buffer(values[..., :1, :])
        if values.shape[-2] == 2:
            self(function, values[..., :1, :], values[..., 1:, :], out=out)
        elif function is np.add:  # BLAS adds short columns three times as fast as `reduce`
            self.product(np.ones((1, values.shape[-2]), self.dtype), values, out=out)
        else:
            self.steps.append(partial(function.reduce, values, -2, None, out[..., 0, :]))
        return out

    def buffer(self, like: Array) -> Array:
        """New zeros in the shape of `like`, and interleaved if that is."""
        return (interleaved if _is_interleaved(like) else aligned)(like.shape, self.dtype)

    def play(self) -> None:
        """Makes the recorded calls, in order."""
        for step in self.steps:
            step()
