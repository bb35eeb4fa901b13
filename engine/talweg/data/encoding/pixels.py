"""One shared scale for all pixels. Scaled alone, a nearly always blank pixel would blow up."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from talweg.data.settings import DataSettings, is_sequence
from talweg.data.table import Column
from talweg.values import Array

_VALUES_JUDGED = 1 << 20
_MOST_MEASURED = 1 << 26
_FEWEST_PIXELS = 49


class Scaling(NamedTuple):
    """One center and scale for all pixels, and the mean that fills a gap."""

    center: float
    scale: float
    mean: float


def pixel_scaling(
    columns: Sequence[Column], rows: Array, settings: DataSettings
) -> dict[Column, Scaling]:
    """The shared scaling of each column of pixels: images, and arrays or numbers that look so."""
    groups = [
        [column]
        for column in columns
        if column.kind == "array" and not is_sequence(column, settings)
    ]
    groups.append([column for column in columns if column.kind == "number"])
    found: dict[Column, Scaling] = {}
    for group in groups:
        if group and (group[0].image_shape or _look_like_pixels(group, rows)):
            found |= dict.fromkeys(group, _scaling(group, rows, settings))
    return found


def _width(group: list[Column]) -> int:
    return sum(column.values[0].size for column in group)


def _block(group: list[Column], rows: Array) -> Array:
    return np.column_stack([column.values[rows] for column in group])


def _look_like_pixels(group: list[Column], rows: Array) -> bool:
    """Whether columns look like pixels: many, mostly blank, and often with a similar maximum."""
    if _width(group) < _FEWEST_PIXELS or any(column.missing for column in group):
        return False
    block = _block(group, rows[:: 1 + len(rows) * _width(group) // _VALUES_JUDGED]).astype(float)
    blank, brightest = block.min(), block.max(0)
    bright = brightest >= 0.1 * blank + 0.9 * brightest.max()
    mostly_blank = (block.min(0) == blank).all() and (block == blank).mean() > 0.4
    return bool(mostly_blank and bright.mean() > 0.4)


def _finite_pieces(group: list[Column], rows: Array) -> Iterator[Array]:
    for piece in np.array_split(rows, 1 + len(rows) * _width(group) // _VALUES_JUDGED):
        block = _block(group, piece)
        values = block[np.isfinite(block)] if group[0].missing else block.ravel()
        if len(values):
            yield values.astype(np.float64)


def _scaling(group: list[Column], rows: Array, settings: DataSettings) -> Scaling:
    rows = rows[:: 1 + len(rows) * _width(group) // _MOST_MEASURED]
    with np.errstate(over="ignore", invalid="ignore"):
        pieces = [
            (len(v), v.mean(), v.var(), v.min(), v.max()) for v in _finite_pieces(group, rows)
        ]
        counts, means, variances, lows, highs = np.array(pieces or [(1, 0, 0, 0, 0)]).T
        mean = float(np.average(means, weights=counts))
        spread = float(np.sqrt(np.average(variances + (means - mean) ** 2, weights=counts)))
    if not np.isfinite(spread):  # left as they are, for the encoder to name the culprit
        return Scaling(0.0, 1.0, 0.0)
    low, span = float(lows.min()), float(highs.max() - lows.min())
    if not settings.scale_inputs:
        return Scaling(0.0, 1.0, mean)
    if settings.pixels == "unit":
        return Scaling(low, span or 1.0, mean)
    return Scaling(mean, spread if span and spread else max(1.0, abs(mean)), mean)
