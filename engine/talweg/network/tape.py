"""A list of NumPy calls bound to their buffers once, so that a step only replays them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from talweg.cores import Step, both
from talweg.values import Array

# Below this many multiplications, waking the second core costs more than it saves.
_SHARED_PRODUCT = 6_000_000


class Tape:
    """Records calls that write into `out`; `play` makes them, allocating nothing."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype = np.dtype(dtype)
        self.steps: list[Step] = []

    def __call__(self, function: Callable[..., Any], *operands: Array | float, out: Array) -> None:
        # NumPy converts a Python number on every call, which triples the cost of a small one.
        arrays = [x if isinstance(x, np.ndarray) else np.array(x, self.dtype) for x in operands]
        if function in (np.maximum, np.minimum):  # these take `out` by keyword only
            self.steps.append(partial(function, *arrays, out=out))
        else:
            self.steps.append(partial(function, *arrays, out))

    def copy(self, source: Array, *, out: Array) -> None:
        self.steps.append(partial(np.copyto, out, source))

    def product(self, left: Array, right: Array, *, out: Array) -> None:
        """The matrix product, over any leading axes."""
        if out.ndim > 2:
            self.steps.append(partial(np.matmul, left, right, out))
        elif out.size * len(right) < _SHARED_PRODUCT or len(out) < 2:
            self.steps.append(partial(left.dot, right, out))
        else:
            half = len(out) // 2
            upper = partial(np.matmul, left[:half], right, out[:half])
            lower = partial(np.matmul, left[half:], right, out[half:])
            self.steps.append(partial(both, upper, lower))

    def over_units(self, function: np.ufunc, values: Array) -> Array:
        """Reduces (..., width, rows) to a new buffer of (..., 1, rows)."""
        out = self.buffer(values[..., :1, :])
        if function is np.add:  # BLAS adds short columns three times as fast as `reduce`
            self.product(np.ones((1, values.shape[-2]), self.dtype), values, out=out)
        else:
            self.steps.append(partial(function.reduce, values, -2, None, out[..., 0, :]))
        return out

    def buffer(self, like: Array) -> Array:
        return np.empty(like.shape, self.dtype)

    def play(self) -> None:
        for step in self.steps:
            step()
