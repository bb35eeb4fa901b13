"""A table at a glance: each column's histogram, divided among the target's classes."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from talweg.data.dataset import chosen_target
from talweg.data.encoding.conversion import days_of
from talweg.data.settings import DataSettings
from talweg.data.table import Column, Table
from talweg.errors import DataError
from talweg.progress import Progress, no_progress
from talweg.values import Array

_BINS = 20
_MOST_STACKED = 10  # classes
_DATES_SAMPLED = 2_000
_ARRAY_VALUES_SAMPLED = 1_000_000


@dataclass(frozen=True, eq=False)
class Histogram:
    """A column's counts, for its heading."""

    counts: Array  # (bars, classes + 1); the last column counts the rows that have no class
    labels: tuple[str, ...] = ()  # of the bars, for words: all of them, or the commonest
    ends: tuple[float, float] | tuple[str, str] | None = None  # for numbers and dates


@dataclass(frozen=True, eq=False)
class Preview:
    """A histogram for each column, split by the target's classes."""

    histograms: tuple[Histogram, ...]
    classes: tuple[str, ...] = ()
    class_counts: tuple[int, ...] = ()


def preview(
    table: Table, settings: DataSettings, target: str, progress: Progress = no_progress
) -> Preview:
    """Counts what the table's headings show."""
    classes, counts, stacks, height = tuple[str, ...](), [], np.zeros(table.rows, np.intp), 1
    with suppress(DataError):  # preparing the data reports it
        wanted = chosen_target(table, settings, table.column(target))
        if classes := wanted.classes:
            counts = np.bincount(wanted.values + 1, minlength=len(classes) + 1)[1:].tolist()
        if 0 < len(classes) <= _MOST_STACKED:
            stacks, height = np.where(wanted.present, wanted.values, len(classes)), len(classes) + 1
    histograms: list[Histogram] = []
    for column in table.columns:
        progress(len(histograms) / len(table.columns))
        histograms.append(_histogram(column, stacks, height))
    return Preview(tuple(histograms), classes, tuple(counts))


def _histogram(column: Column, stacks: Array, height: int) -> Histogram:
    """One column's histogram. `stacks` has each row's class index, (rows,), below `height`."""
    if column.kind == "number":
        return _of_numbers(column.values, stacks, height)
    if column.kind == "array":
        values = column.values[:: 1 + column.values.size // _ARRAY_VALUES_SAMPLED].ravel()
        if column.has_tokens:
            tokens = replace(column, kind="category", values=values[values >= 0], sequence=None)
            return _histogram(tokens, np.full(len(tokens.values), height - 1), height)
        return _of_numbers(values.astype(np.float64), np.full(len(values), height - 1), height)
    if column.kind == "date":
        with suppress(DataError):  # if the day may come first or second, they stay words
            return _of_dates(column, stacks, height)
    totals = np.bincount(column.values + 1, minlength=len(column.labels) + 1)[1:]
    shown = np.argsort(-totals, kind="stable")[:_BINS]
    if len(totals) <= _BINS:
        shown.sort()
    bars = np.full(len(totals) + 1, -1)
    bars[shown] = np.arange(len(shown))
    counts = _counted(bars[column.values], len(shown), stacks, height)
    return Histogram(counts, tuple(column.labels[position] for position in shown))


def _of_numbers(values: Array, stacks: Array, height: int) -> Histogram:
    finite = np.isfinite(values)
    values, stacks = values[finite], stacks[finite]
    if not len(values):
        return Histogram(np.zeros((0, height), int))
    low, high = float(values.min()), float(values.max())
    if low == high or (high - low < 1.5 * _BINS and (values == np.rint(values)).all()):
        size, bars = int(high - low) + 1, (values - low).astype(np.intp)  # one for each value
    else:
        unit = max(abs(low), abs(high))  # the span itself may overflow
        shares = (values / unit - low / unit) / (high / unit - low / unit)
        size, bars = _BINS, np.minimum((shares * _BINS).astype(np.intp), _BINS - 1)
    return Histogram(_counted(bars, size, stacks, height), ends=(low, high))


def _of_dates(column: Column, stacks: Array, height: int) -> Histogram:
    """The histogram of a date column. Parsing is slow, so a long column is sampled evenly."""
    rows = np.linspace(0, len(stacks) - 1, min(len(stacks), _DATES_SAMPLED)).round().astype(int)
    rows = rows[column.values[rows] >= 0]
    used, codes = np.unique(column.values[rows], return_inverse=True)
    sample = replace(column, values=codes, labels=tuple(column.labels[i] for i in used))
    days = days_of(sample)
    histogram = _of_numbers(days, stacks[rows], height)
    if histogram.ends is None:
        return histogram
    first, last = (sample.labels[codes[find(days)]] for find in (np.nanargmin, np.nanargmax))
    return replace(histogram, ends=(first, last))


def _counted(bars: Array, size: int, stacks: Array, height: int) -> Array:
    """The counts by bar and class, (size, height). `bars` has each row's bar, or -1 for none."""
    cells = np.bincount((bars + 1) * height + stacks, minlength=(size + 1) * height)
    return cells.reshape(size + 1, height)[1:]
