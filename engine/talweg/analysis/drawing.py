"""Geometry that several pictures share."""

import numpy as np
from contourpy import contour_generator

from talweg.values import Array

Range = tuple[float, float]


def padded_range(values: Array, margin: float, least: float = 0) -> Range:
    """A range around some values, with this share of their spread (or `least`) on each side."""
    low, high = float(values.min()), float(values.max())
    pad = max(margin * (high - low), least) or 1
    return low - pad, high + pad


def level_lines(x: Array, y: Array, z: Array, levels: Array | list[float]) -> Array:
    """Contours of z, (y, x), as (points, 2) with NaN after each line."""
    contours = contour_generator(x, y, z, line_type="ChunkCombinedNan")
    gap = np.full((1, 2), np.nan)
    found = [np.asarray(c) for level in levels for c in contours.lines(level)[0] if c is not None]
    return np.concatenate([np.empty((0, 2)), *(part for line in found for part in (line, gap))])
