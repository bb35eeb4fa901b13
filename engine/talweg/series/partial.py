"""Finds the periods that a table covers only in part, which would look like a collapse."""

import numpy as np

from talweg.errors import DataError
from talweg.series.encoding import Gathering
from talweg.series.records import Records
from talweg.values import Array

_LEAST_SHARE = 0.8  # of a series' usual rows. February has 0.9 of January's days
_FEWEST_MISSING = 24  # periods, before a gap can point to a mistyped date


def rows_that_count(
    records: Records, periods: Array, gathering: Gathering, notes: list[str]
) -> Array:
    """For each row, whether it has an amount and lies in a whole period. It adds to `notes`."""
    if not records.has_target.any():
        return records.has_target
    _refuse_stray_dates(periods[records.has_target], gathering)
    counts = _in_whole_periods(records, periods, gathering, notes)
    if gathering.aggregate == "sum" and not gathering.gaps_are_zero:
        return _without_partial_ends(records.owners, periods, counts, notes)
    return counts


def _refuse_stray_dates(periods: Array, gathering: Gathering) -> None:
    """One last period that lies farther off than the whole history is long is a typing error."""
    different = np.unique(periods)
    if len(different) < 10:
        return
    if different[-1] - different[-2] > max(_FEWEST_MISSING, different[-2] - different[0]):
        stray, end = map(gathering.calendar.iso, different[:-3:-1])
        raise DataError(
            f"A row is dated {stray}, long after the others end at {end}. Correct its date, or "
            "delete it."
        )


def _without_partial_ends(owners: Array, periods: Array, counts: Array, notes: list[str]) -> Array:
    """Leaves out a series' last period if it has clearly fewer rows than its others."""
    span = np.ptp(periods) + 1
    cells = owners * span + periods - periods.min()
    different, sizes = np.unique(cells[counts], return_counts=True)
    _, starts, lengths = np.unique(different // span, return_index=True, return_counts=True)
    lasts = starts + lengths - 1
    usual = (np.add.reduceat(sizes, starts) - sizes[lasts]) / (lengths - 1).clip(1)
    partial = different[lasts[sizes[lasts] < _LEAST_SHARE * usual]]
    if len(partial):
        notes.append(f"Left out the last period of {len(partial):,} series, which lacks some rows.")
    return np.asarray(counts & ~np.isin(cells, partial))


def _in_whole_periods(
    records: Records, periods: Array, gathering: Gathering, notes: list[str]
) -> Array:
    """Which rows count: those with an amount, but not in a period that the table has a part of."""
    counts = records.has_target
    different, places, sizes = np.unique(periods[counts], return_inverse=True, return_counts=True)
    if len(different) < 4:
        return counts
    calendar, days = gathering.calendar, records.days[counts]
    begins, ends = np.full(len(different), np.inf), np.full(len(different), -np.inf)
    np.minimum.at(begins, places, days)
    np.maximum.at(ends, places, days)
    edges = [calendar.replace(day=1).days_of(different + n) for n in (0, 1)]
    length, is_summed = edges[1] - edges[0], gathering.aggregate == "sum"
    # A period is partial if its rows stop sooner, or start later, than those of nearly any other.
    missed = {-1: (edges[1] - ends) / length, 0: (begins - edges[0]) / length}
    for end, which in ((-1, "last"), (0, "first"))[: 1 + is_summed]:
        is_short = missed[end][end] > np.quantile(missed[end][1:-1], 0.95) + 0.06
        # Rows that are dated by the day alone can show it only by their number.
        beside = sizes[-2 - 2 * calendar.season : -1] if end else sizes[1 : 2 + 2 * calendar.season]
        is_thin = is_summed and sizes[end] < 0.6 * beside.min() - 2 * beside.min() ** 0.5
        if is_short or is_thin:
            counts = counts & (periods != different[end])
            notes.append(
                f"Left out the {which} {calendar.name}, {calendar.iso(different[end])}, since the "
                "table covers only a part of it."
            )
    return counts
