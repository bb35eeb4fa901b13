"""The functions that terms call where NumPy has none. The Python exports copy their source."""

import math
from functools import cache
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


@cache
def tail_factor(degree: int) -> list[float]:
    """A polynomial in 1 / (4 + a) that gives the normal tail beyond a, once times exp(−a² / 2).

    It is fitted for a up to 9. Beyond that, the tail is negligible.
    """
    a = np.linspace(0, 9, 500)
    bell, tail = np.exp(a * a / -2), np.array([math.erfc(x / 2**0.5) / 2 for x in a])
    fit = np.polynomial.Chebyshev.fit(1 / (4 + a), tail / bell, degree, w=bell + 1e-3)
    return list(fit.convert(kind=np.polynomial.Polynomial).coef)


def normal_cdf(s: NDArray[Any], degree: int) -> Any:
    """The normal distribution function, for which NumPy has no function of its own."""
    tail = np.polyval(tail_factor(degree)[::-1], 1 / (4 + np.abs(s))) * np.exp(s * s / -2)
    return np.where(s > 0, 1 - tail, tail)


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


def sequence_lengths(x: NDArray[Any], values: int) -> Any:
    """Each flat sequence's length, (rows, 1): up to its last step that has a finite value."""
    places = np.arange(x.shape[1]) // values + 1.0
    return np.max(np.isfinite(x) * places, 1, keepdims=True, initial=1)


def windows(x: NDArray[Any], before: int, after: int) -> Any:
    """For each step of (rows, steps, units), the values of the steps around it, side by side."""
    padded = np.pad(x, [(0, 0), (before, after), (0, 0)])
    return np.concatenate([padded[:, n : n + x.shape[1]] for n in range(before + after + 1)], 2)


def attend(q: Any, k: Any, v: Any, mask: NDArray[Any], heads: int, causal: bool) -> Any:
    """Each head mixes the values `v`, by how well each key `k` matches the query `q`."""
    (rows, steps), size = mask.shape, q.shape[1] // heads
    q, k, v = (x.reshape(rows, steps, heads, size).swapaxes(1, 2) for x in (q, k, v))
    is_seen = np.tri(steps) if causal else mask[:, None, None]
    scores = np.where(is_seen, q @ k.swapaxes(2, 3) / math.sqrt(size), -np.inf)
    weights = softmax(scores.reshape(-1, steps)).reshape(scores.shape)
    return (weights @ v).swapaxes(1, 2).reshape(rows * steps, heads * size)
