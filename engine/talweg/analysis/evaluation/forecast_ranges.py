"""A range around a forecast, from how far the past forecasts missed at each distance ahead."""

from typing import Self

import numpy as np
from pydantic import Field

from talweg.errors import SettingsError
from talweg.series.histories import Windows
from talweg.values import Array, Value

_LEVELS = np.linspace(0, 1, 201)
_LEAST_GROWTH = 0.03  # of the variance, with each further period
_CAUTION = 0.25  # a range from one independent test is wider by this share, and from more by less


class ForecastRanges(Value):
    """The past errors, in units of each window's own scale."""

    growth: tuple[float, ...] = Field(min_length=1)  # the usual miss at each distance, rising
    misses: tuple[float, ...] = Field(min_length=2)  # in those units, at even ranks
    tests: float = Field(gt=0)  # how many horizons' worth of periods they come from
    together: float = Field(ge=0, le=1)  # how far the series' errors add up in their total

    @classmethod
    def of(cls, errors: Array, scales: Array, windows: Windows) -> Self | None:
        """From errors of (windows, horizon), which are NaN where unknown. None if all are."""
        sizes = np.abs(errors) / np.where(scales > 0, scales, np.nan)[:, None]
        is_known, distances = np.isfinite(sizes), np.arange(errors.shape[1])
        if not is_known.any():
            return None
        growth = _growth(sizes.clip(None, np.quantile(sizes[is_known], 0.98)), is_known)
        misses = sizes / growth
        periods = windows.series[:, None] + 1j * (windows.origins[:, None] + distances)
        dates = np.unique(windows.origins, return_inverse=True)[1]
        totals, usual = np.zeros((2, dates.max() + 1, len(distances)))
        np.add.at(totals, dates, np.where(is_known, errors, 0))
        np.add.at(usual, dates, is_known * scales[:, None] * growth)
        mean_miss = np.abs(totals).sum() / usual.sum()
        horizons = (np.ptp(windows.origins) + 1) / len(distances)
        together = mean_miss / (misses[is_known].mean() or 1) * (1 + 1 / horizons)
        return cls(
            growth=growth.tolist(),
            misses=tuple(float(f"{x:.5g}") for x in np.quantile(misses[is_known], _LEVELS)),
            tests=len(np.unique(periods[is_known])) / len(distances),
            together=min(1, together),
        )

    def half_widths(self, scales: Array, level: float) -> Array:
        """How far the range reaches to each side, (series, horizon), at these scales."""
        if not 0 < level < 1:
            raise SettingsError(
                f"An interval is a share between 0 and 1, such as 0.9, not {level:g}."
            )
        miss = np.interp(level, np.linspace(0, 1, len(self.misses)), self.misses)
        return np.asarray(np.outer(scales, self.growth) * miss * (1 + _CAUTION / self.tests))

    def scale_of_total(self, scales: Array) -> float:
        """The scale of a sum of series. It is least if their errors are independent."""
        return max(self.together * float(scales.sum()), float(np.linalg.norm(scales)))


def _growth(sizes: Array, is_known: Array) -> Array:
    """A curve through the mean miss at each distance, whose square rises in a line."""
    counts, distances = is_known.sum(0), np.arange(sizes.shape[1])
    squares = (np.nansum(sizes, 0) / counts.clip(1)) ** 2
    middle, mean = (np.average(x, weights=counts) for x in (distances, squares))
    spread = np.average((distances - middle) ** 2, weights=counts)
    slope = np.average((distances - middle) * squares, weights=counts) / (spread or 1)
    # A random walk's variance grows in proportion to the distance, and few series outrun that.
    share = np.clip(
        slope / (mean or 1), _LEAST_GROWTH / (1 + _LEAST_GROWTH * middle), 1 / (1 + middle)
    )
    return np.asarray(np.sqrt(1 + share * (distances - middle)))
