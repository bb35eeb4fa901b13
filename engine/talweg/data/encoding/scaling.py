"""Centering and scaling numbers without overflow or loss of precision."""

import numpy as np
from numpy.typing import ArrayLike

from talweg.errors import DataError
from talweg.values import Array
from talweg.wording import quoted

LARGEST = 1e30
"""No encoded value may be larger, since training is in float32."""

_ROUNDING_BORNE = 2.5e-4  # of a column's spread: years and densities stay floats


def center_and_scale(values: Array) -> tuple[float, float]:
    """The mean and standard deviation of (n,) finite values. A constant scales to exactly 0."""
    centers, scales = centers_and_scales(values[None])
    return float(centers[0]), float(scales[0])


def centers_and_scales(block: Array) -> tuple[Array, Array]:
    """The mean and standard deviation of each row of (columns, n), as in `center_and_scale`."""
    low, high = block.min(1), block.max(1)
    # Dividing by a power of two is exact, and keeps the squares in range.
    unit = np.ldexp(1.0, np.frexp(np.maximum(-low, high))[1] - 1)
    small = block / unit[:, None]
    centers, spreads = small.mean(1) * unit, small.std(1)
    # Differences in the last digit or two, as between 0.1 + 0.2 and 0.3, are not a signal.
    scales = np.where((spreads > 1e-15) & (spreads * unit > 0), spreads * unit, np.maximum(1, unit))
    return np.where(low == high, low, centers), np.where(
        low == high, np.maximum(1, np.abs(low)), scales
    )


def standardized(values: Array) -> Array:
    """Finite values, (n,), scaled to mean 0 and standard deviation 1."""
    center, scale = center_and_scale(values)
    return values / scale - center / scale


def too_large(column: str, value: float) -> DataError:
    """The refusal of a value that is beyond `LARGEST` once it is scaled."""
    return DataError(
        f"Column {quoted(column)} holds {value:g}, which is too large for a network. Correct "
        'it, or list it in the reading option "missing".'
    )


def scaled(column: str, values: Array, center: float, scale: float) -> Array:
    """Scales in float64, which keeps the small differences between values near 1e9."""
    with np.errstate(over="ignore"):
        result = np.subtract(values, center, dtype=np.float64) / scale
    if result.size and np.abs(result).max() > LARGEST:
        raise too_large(column, values.flat[np.abs(result).argmax()])
    return np.asarray(result)


def is_blurred_by_floats(center: ArrayLike, spread: ArrayLike) -> bool:
    """Whether float32 would round away the differences between values of this size and spread."""
    size, spread = np.abs(center), np.asarray(spread)
    rounding = np.spacing(size) * 2.0**28  # half the gap between floats of this size
    in_range = (np.maximum(size, spread) < LARGEST) & (spread > 1 / LARGEST)
    return not (in_range & (rounding <= _ROUNDING_BORNE * spread)).all()
