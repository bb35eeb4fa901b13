"""Whether a table changes with time, so that only its latest rows can stand for future ones."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from talweg.data.encoding.conversion import as_numbers
from talweg.data.encoding.scaling import standardized
from talweg.data.encoding.targets import Target
from talweg.data.notes import Ambiguous
from talweg.data.table import Column
from talweg.errors import DataError
from talweg.values import Array
from talweg.wording import quoted

_TIME_NAME = re.compile(
    r"(?i)(^|[\W_])(t|ts|(date)?time(stamp)?|date|created(_at)?|year|yr|period|quarter|month|week"
    r"|day|wave|visit|occasion|session|trial)s?($|[\W_])"
)
_CALENDAR_NAME = re.compile(r"(?i)year|yr|date")
# These dates describe a person or a thing, and do not say when the row was observed.
_TRAIT_NAME = re.compile(
    r"(?i)birth|born|dob|hire|join|found|establish|buil[dt]|regist|enrol|sign[\W_]?up|since|first"
    r"|member|expir|death|died"
)
_FEWEST_ROWS, _FEWEST_TIMES = 50, 8
_ROWS_JUDGED, _INPUTS_JUDGED = 20_000, 20
_SURE = 4.5  # standard deviations, which allows for the many series that are tried
_NOTABLE = 0.04  # the share of a series' variance that time must explain


def times_of(column: Column) -> Array:
    """A column's times as numbers that rise with time, (rows,), with NaN where missing."""
    if column.kind not in ("date", "number"):
        raise DataError(f"Column {quoted(column.name)} holds no dates or numbers to order rows by.")
    try:
        return as_numbers(column, "date")
    except Ambiguous:  # a file in order shows which way its dates are meant
        readings = [replace(column, notation=way).days for way in ("day first", "month first")]
        ordered = [days for days in readings if _is_ordered(days)]
        if not ordered:
            raise
        return ordered[0]


def _is_ordered(days: Array) -> bool:
    steps = np.diff(days[~np.isnan(days)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def is_time_name(name: str) -> bool:
    """Whether the name speaks of a time or an occasion."""
    return bool(_TIME_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))  # as in saleDate


def is_trait_name(name: str) -> bool:
    """Whether a date of this name describes a person or a thing, as that of birth does."""
    return bool(_TRAIT_NAME.search(name))


def time_columns(columns: Sequence[Column]) -> list[Column]:
    """The columns that may say when each row was observed."""
    return [c for c in columns if _tells_time(c) and not is_trait_name(c.name)]


def drifting_column(
    times: Sequence[Column], target: Target, inputs: Sequence[Column], rows: Array
) -> Column | None:
    """The first column of times along which the target, or its tie to the inputs, changes."""
    # A car's year is one of its traits, unless the rows are in its order.
    dated = [c for c in times if _is_moment(c) or _is_ordered(c.values)]
    if not dated or len(rows) < _FEWEST_ROWS:
        return None
    if len(rows) > _ROWS_JUDGED:
        rows = np.random.default_rng(0).choice(rows, _ROWS_JUDGED, replace=False)
    series = _series(target, [column for column in inputs if column not in dated], rows)
    for column in dated:
        try:
            days = times_of(column)[rows]
        except Ambiguous:  # either reading keeps the years in order, which is enough to judge by
            days = replace(column, notation="day first").days[rows]
        known = ~np.isnan(days)
        is_clock = bool((np.abs(days[known]) <= 1).all())
        if known.mean() > 0.8 and not is_clock and _drifts(series[known], days[known]):
            return column
    return None


def _is_moment(column: Column) -> bool:
    """Whether it holds dates, or seconds since 1970."""
    return column.unused_reason == "date" or (column.span or (0,))[0] > 3e8


def _tells_time(column: Column) -> bool:
    if column.unused_reason == "date" or (is_time_name(column.name) and _is_moment(column)):
        return True
    if not (column.span and is_time_name(column.name)):
        return False
    if _CALENDAR_NAME.fullmatch(column.name):
        return True
    # Periods that are counted off come at even steps, and a time until some event does not.
    steps = np.diff(np.unique(column.values[~np.isnan(column.values)]))
    is_even = len(steps) and np.isclose(steps, np.median(steps), rtol=0.1).mean() > 0.7
    return bool(is_even) and _is_ordered(column.values)


def _series(target: Target, inputs: Sequence[Column], rows: Array) -> Array:
    """The series to test for drift, (rows, series).

    They are the target, its residuals from a linear fit, and those residuals times each input.
    """
    values = target.values[rows]
    if target.classes:
        goals = (values[:, None] == np.argsort(-np.bincount(values))[:3]).astype(float)
    else:
        goals = _tamed(values)[:, None]
    numbers = [column for column in inputs if column.kind == "number"]
    tamed = [_tamed(c.values[rows]) for c in numbers[: min(_INPUTS_JUDGED, len(rows) // 10)]]
    design = np.column_stack([np.ones(len(rows)), *tamed])
    left = goals[:, 0] - design @ np.linalg.lstsq(design, goals[:, 0])[0]
    # The rounding that an exact fit leaves has patterns of its own.
    return goals if left.std() < 1e-6 else np.column_stack([goals, design * left[:, None]])


def _tamed(values: Array) -> Array:
    known = ~np.isnan(values)
    tamed = np.zeros(len(values))
    if known.any():
        tamed[known] = standardized(values[known]).clip(-4, 4)
    return tamed


def _drifts(series: Array, times: Array) -> bool:
    """Whether a series drifts, by an analysis of variance over long, then short, periods."""
    places, counts = np.unique(times, return_inverse=True, return_counts=True)[1:]
    if len(counts) < _FEWEST_TIMES:
        return False
    rows, centered = len(times), series - series.mean(0)
    centered = centered[:, centered.any(0)]
    for wanted in (10, rows // 5):
        starts = (counts.cumsum() - counts) * wanted // rows
        stretches = np.unique(starts, return_inverse=True)[1][places]
        sizes = np.bincount(stretches)
        if (free := len(sizes) - 1) < 2:
            continue
        for values in centered.T:
            share = (np.bincount(stretches, values) ** 2 / sizes).sum() / (values @ values)
            by_chance = free / (rows - 1)
            # Wilson and Hilferty's cube root makes the chi-squared statistic nearly normal.
            surprise = (np.cbrt(share / by_chance) - 1 + 2 / (9 * free)) / np.sqrt(2 / (9 * free))
            if surprise > _SURE and share - by_chance > _NOTABLE:
                return True
    return False
