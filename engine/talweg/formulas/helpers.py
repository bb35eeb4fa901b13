"""The functions that terms call where NumPy has none. The Python exports copy their source."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


def fill_gaps(x: NDArray[Any], fill: Any) -> NDArray[Any]:
    """Puts `fill` in the place of every value that is not finite."""
    is_finite = np.isfinite(x)
    return x if is_finite.all() else np.where(is_finite, x, fill)


def signed_log(x: NDArray[Any]) -> Any:
    """A logarithm that takes values of either sign."""
    return np.sign(x) * np.log1p(np.abs(x))


def colors_first(x: NDArray[Any], colors: int) -> NDArray[Any]:
    """Reorders flat pictures from (height, width, colors) to (colors, height, width)."""
    return x.reshape(len(x), x.shape[1] // colors, colors).swapaxes(1, 2).reshape(x.shape)


def softmax(s: NDArray[Any]) -> Any:
    """Turns each row into probabilities."""
    powers = np.exp(s - s.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def flatten(x: NDArray[Any]) -> NDArray[Any]:
    """Lays out each row's values as one list."""
    return x.reshape(len(x), math.prod(x.shape[1:]))


def convolve(x: NDArray[Any], filters: NDArray[Any], biases: Any, stride: int, pad: int) -> Any:
    """Slides the filters over pictures of (rows, channels, height, width)."""
    x = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    patches = np.lib.stride_tricks.sliding_window_view(x, filters.shape[2:], (2, 3))
    sums = np.tensordot(patches[:, :, ::stride, ::stride], filters, ((1, 4, 5), (1, 2, 3)))
    return np.moveaxis(sums + biases, 3, 1)


def squares(x: NDArray[Any], size: int) -> NDArray[Any]:
    """Cuts pictures into (rows, channels, down, size, across, size), and drops any remainder."""
    down, across = x.shape[2] // size, x.shape[3] // size
    return x[:, :, : down * size, : across * size].reshape(*x.shape[:2], down, size, across, size)


def normalize(x: NDArray[Any], *statistics: NDArray[Any]) -> Any:
    """Batch normalization of feature maps, by their stored statistics."""
    weights, biases, mean, variance = (each[:, None, None] for each in statistics)
    return (x - mean) / np.sqrt(variance + 1e-5) * weights + biases
