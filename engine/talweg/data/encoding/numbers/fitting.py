"""Learns the scale, the fill and the other settings of a number from the training rows."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat

from talweg.compute.parallel import map_on_cores
from talweg.data.encoding.base import VALUES_AT_ONCE, Fitting
from talweg.data.encoding.conversion import as_numbers
from talweg.data.encoding.outliers import may_have_outliers, medians, outlier_bounds, outside
from talweg.data.encoding.scaling import centers_and_scales, standardized
from talweg.data.settings import DataSettings
from talweg.data.table import Column
from talweg.formulas import helpers
from talweg.progress import no_progress
from talweg.values import Array, Value

Cycle = Literal["weekday", "month", "hour"]
CYCLE_DAYS: dict[Cycle, float] = {"weekday": 7, "month": 365.2425, "hour": 1}
_AS_IT_IS = DataSettings.model_construct(scale_inputs=False, keep_outliers=True)
_LONG_TAIL = 3.5  # root mean square over median of the distances from the middle; 1.5 if normal
_ROWS_JUDGED = 5_000


class LogScale(Value):
    """sign(u) ln(1 + |u|) for u = (value - origin) / width: a logarithm that takes any sign."""

    origin: float
    width: PositiveFloat

    def apply(self, values: Array) -> Array:
        """The values on this scale."""
        return np.asarray(helpers.signed_log((values - self.origin) / self.width))

    def invert(self, logs: Array) -> Array:
        """The values that these logarithms stand for."""
        return np.asarray(self.origin + self.width * np.sign(logs) * np.expm1(np.abs(logs)))


def fitted_settings(columns: Sequence[Column], fitting: Fitting) -> Iterator[dict[str, Any]]:
    """The fields of each column's encoding. Pixels take the scale that they share."""
    for shared, run in groupby(columns, fitting.pixels.get):
        own, settings = list(run), _AS_IT_IS if shared else fitting.settings
        # A pixel that was always blank has no range of its own.
        scale = {"center": shared.center, "scale": shared.scale, "span": None} if shared else {}
        step = max(1, VALUES_AT_ONCE // len(own[0].values))
        chunks = [own[start : start + step] for start in range(0, len(own), step)]
        fit = partial(_fit_numbers, rows=fitting.rows, settings=settings, amounts=fitting.amounts)
        for fitted in map_on_cores(fit, chunks, no_progress):
            yield from (each | scale for each in fitted)


def _fit_numbers(
    columns: Sequence[Column], rows: Array, settings: DataSettings, amounts: Array | None
) -> list[dict[str, Any]]:
    """Fits many columns at a time, so that a wide table costs no more for each cell."""
    everything = np.stack([as_numbers(column, column.kind) for column in columns])
    is_number = np.array([column.kind == "number" for column in columns])
    values = np.ascontiguousarray(everything[:, rows])  # (columns, rows)
    absent, wild = np.isnan(values), np.zeros(len(columns), int)
    fences: dict[int, tuple[float, float] | None] = {}
    logs: dict[int, LogScale | None] = {}
    # Outliers are looked for in every row: one in the validation rows would spoil early stopping.
    for j in (
        ()
        if settings.keep_outliers
        else np.flatnonzero(is_number & may_have_outliers(everything)).tolist()
    ):
        fences[j] = outlier_bounds(everything[j])
        is_wild = outside(values[j], fences[j])
        absent[j] |= is_wild
        wild[j] = is_wild.sum()
    values[absent] = np.nan
    fills = medians(values)
    if settings.scale_inputs and settings.log_scale:
        for j in np.flatnonzero(is_number & _may_have_long_tail(values, fills)).tolist():
            known = ~absent[j]
            logs[j] = _log_scale(values[j, known], None if amounts is None else amounts[known])
    np.copyto(values, fills[:, None], where=absent)
    spans = list(zip(values.min(1).tolist(), values.max(1).tolist(), strict=True))
    for j, log in logs.items():
        values[j] = log.apply(values[j]) if log else values[j]
    centers, scales = centers_and_scales(values)
    # That a value is missing can matter, but a few gaps are too little to learn it from.
    flagged = (absent.sum(1) >= max(5, 0.02 * len(rows))) | (wild >= 5)
    return [
        {
            "column": column.name,
            "center": centers[j] if settings.scale_inputs else 0.0,
            "scale": scales[j] if settings.scale_inputs else 1.0,
            "fill": fills[j],
            "flags_missing": flagged[j],
            "notation": column.notation,
            "unit": column.unit,
            "span": spans[j],
            "log": logs.get(j),
            "markers": column.markers,
            "missing_sorts": column.missing_sorts,
            "fences": fences.get(j),
            "figures_above": (2 * max(map(abs, spans[j])) or None) if column.percentages else None,
            "cycles": _cycles(values[j]) if column.kind == "date" and settings.calendar else (),
        }
        for j, column in enumerate(columns)
    ]


def _may_have_long_tail(values: Array, middles: Array) -> Array:
    """A quick test for a long tail, (columns,). It misses none that `_log_scale` would find."""
    with np.errstate(over="ignore"):
        distances = np.abs(values - middles[:, None])
        counts = np.maximum(1, np.count_nonzero(known := ~np.isnan(values), 1))
        near = np.sqrt(np.sum(distances**2, 1, where=known) / counts) / (0.6 * _LONG_TAIL)
    # If the median distance is below `near`, so are half of the distances.
    return np.asarray(2 * np.count_nonzero(distances < near[:, None], 1) >= counts)


def _cycles(days: Array) -> tuple[Cycle, ...]:
    """The calendar cycles that the dates cover about once or more, and within which they vary."""
    return tuple(
        cycle
        for cycle, length in CYCLE_DAYS.items()
        if np.ptp(days) >= 0.9 * length and np.ptp(days % length) > 1e-6
    )


def _log_scale(values: Array, amounts: Array | None) -> LogScale | None:
    """The log scale that makes a long-tailed column most nearly normal, or None if none helps.

    A tail is long if plain scaling would squeeze most values into one spot.
    """
    if len(values) < 30 or np.abs(values).max() > 1e100:
        return None
    some = slice(None, None, 1 + len(values) // _ROWS_JUDGED)
    ordered = np.sort(values[some])
    middle = float(ordered[len(ordered) // 2])
    distances = np.abs(values[values != middle] - middle)
    if np.count_nonzero(np.diff(ordered)) < 20:
        return None
    spread = np.sqrt(np.mean(distances**2))
    is_tail = distances.max() > spread * min(5, len(values) ** 0.5 / 3)  # and not a second cluster
    if spread <= _LONG_TAIL * np.median(distances) or not is_tail:
        return None
    shares = (np.arange(len(ordered)) + 0.5) / len(ordered)
    normal = shares**0.14 - (1 - shares) ** 0.14  # Tukey's stand-in for the normal quantiles
    candidates = [
        LogScale(origin=origin, width=width)
        for origin in dict.fromkeys([0.0, float(ordered[0]), middle, float(ordered[-1])])
        for width in np.quantile(np.abs(ordered[ordered != origin] - origin), [0.01, 0.1, 0.5, 0.8])
    ]
    best = max(candidates, key=lambda log: _likeness(log.apply(ordered), normal))
    # A target in proportion to the column would have to undo the logarithm.
    if amounts is None:
        return best
    plain, logged = (_likeness(each, amounts) for each in (values, best.apply(values)))
    return None if plain > max(0.3, logged) else best


def _likeness(first: Array, second: Array) -> float:
    return abs(float(np.mean(standardized(first) * standardized(second))))
