"""A table's rows as series, with one value for each period, and the windows over those."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from talweg.compute.parallel import OneBlasThread, map_on_cores
from talweg.data.encoding.conversion import as_numbers, as_positions
from talweg.data.parsing.labels import label_positions
from talweg.data.table import Table
from talweg.errors import DataError
from talweg.progress import Progress, no_progress
from talweg.series.encoding import Channel, Gathering, SeriesEncoding
from talweg.series.times import moments_in
from talweg.series.windows import encoded_windows
from talweg.values import Array
from talweg.wording import counted, listed, quoted

_MOST_PERIODS = 50_000_000  # over all series and channels
_VALUES_AT_ONCE = 1 << 16  # so that a core's work stays in its cache


@dataclass(frozen=True, eq=False)
class Records:
    """The dated rows of a table, before they are gathered into periods."""

    labels: tuple[Array, ...]  # for each column that tells series apart, each series' label
    owners: Array  # (rows,) each row's series
    days: Array
    values: Array  # (1 + channels, rows), the target first
    rows: Array  # their places in the table

    @classmethod
    def of(cls, table: Table, gathering: Gathering, channels: Sequence[Channel]) -> "Records":
        """Reads a table. It may lack the target, and any channel that is not known in advance."""
        days = moments_in(table, gathering.time[0], gathering.notation)[0]
        if not len(rows := np.flatnonzero(~np.isnan(days))):
            raise DataError(f"No row of {table.title} has a date in {quoted(gathering.time[0])}.")
        keys = [table.column(name).categories() for name in gathering.series]
        owners, labels = _numbered([(codes[rows], names) for codes, names in keys], len(rows))
        values = [_values_of(table, each) for each in (Channel(column=gathering.target), *channels)]
        return cls(labels, owners, days[rows], np.array(values)[:, rows], rows)

    @property
    def has_target(self) -> Array:
        """For each row, whether it holds an amount."""
        return np.asarray(~np.isnan(self.values[0]))

    def on(self, rows: Array) -> "Records":
        """Some of the rows."""
        own = {
            name: getattr(self, name)[..., rows] for name in ("owners", "days", "values", "rows")
        }
        return replace(self, **own)

    def followed_by(self, new: "Records") -> "Records":
        """These rows with newer ones, which replace all from their own first date on.

        If the new rows have amounts, only their series are kept.
        """
        keys = []
        for own, other in zip(self.labels, new.labels, strict=True):
            names = list(dict.fromkeys(own))
            places = label_positions(list(other), names, ())
            other = np.array([x if i < 0 else names[i] for x, i in zip(other, places, strict=True)])
            different, codes = np.unique([*own, *other], return_inverse=True)
            keys.append(
                (np.r_[codes[self.owners], codes[len(own) + new.owners]], different.tolist())
            )
        owners, labels = _numbered(keys, len(self.rows) + len(new.rows))
        old, fresh = np.split(owners, [len(self.rows)])
        starts = np.full(owners.max() + 1, np.inf)
        np.minimum.at(starts, fresh[new.has_target], new.days[new.has_target])
        is_kept = self.days < starts[old]
        is_kept &= np.isfinite(starts[old]) | (not new.has_target.any())
        # A new plan for some day replaces the old plan for that day.
        planned = [o + 1j * x.days for o, x in ((old, self), (fresh, new))]
        is_kept &= self.has_target | ~np.isin(*planned)
        days, values = np.r_[self.days, new.days], np.hstack([self.values, new.values])
        both = Records(labels, owners, days, values, np.arange(len(owners)))
        return both.on(np.r_[is_kept, np.ones(len(fresh), bool)])


def _numbered(keys: Sequence[tuple[Array, Sequence[str]]], rows: int) -> tuple[Array, Any]:
    """Each row's series, and each series' labels, from the codes and labels of some columns."""
    owners, firsts = np.zeros(rows, np.int64), np.zeros(1, int)
    for codes, labels in keys:
        mixed = owners * (len(labels) + 1) + codes + 1
        firsts, owners = np.unique(mixed, return_index=True, return_inverse=True)[1:]
    return owners, tuple(np.array([*names, ""], object)[codes[firsts]] for codes, names in keys)


def _values_of(table: Table, channel: Channel) -> Array:
    if not table.has_column(channel.column):
        return np.full(table.rows, np.nan)
    column = table.column(channel.column)
    if channel.label is None:
        return as_numbers(column, "number")
    is_label = as_positions(column, [channel.label], frozenset()) == 0
    return np.where(column.categories()[0] < 0, np.nan, is_label)


class Windows(NamedTuple):
    """Some moments at which a forecast is made."""

    series: Array
    origins: Array  # the last period that each one knows

    def on(self, chosen: Array | slice) -> "Windows":
        """Some of them."""
        return Windows(self.series[chosen], self.origins[chosen])


@dataclass(frozen=True, eq=False)
class Histories:
    """Series of unequal lengths, one after another in flat arrays. Each has room for a horizon."""

    labels: tuple[Array, ...]  # as in `Records`
    first: Array  # (series,) the first and the last period that have an amount
    last: Array
    starts: Array  # (series,) where each one begins in the flat arrays
    values: Array  # (1 + channels, places), with NaN where nothing is known
    rows: Array  # (places,) the table's latest row up to each period
    notes: tuple[str, ...]

    @classmethod
    def of(cls, records: Records, gathering: Gathering, room: int) -> "Histories":
        """Gathers rows into periods. `room` is how many periods to keep after each series' last."""
        periods, notes = gathering.calendar.periods_of(records.days), list[str]()
        counts = _in_whole_periods(records, periods, gathering, notes)
        if not counts.any():
            raise DataError(f"No dated row has a value for {quoted(gathering.target)}.")
        present = np.unique(records.owners[counts])
        places = np.full(records.owners.max() + 1, -1)
        places[present] = np.arange(len(present))
        owners = places[records.owners]
        first, last = np.full(len(present), periods.max()), np.full(len(present), periods.min())
        np.minimum.at(first, owners[counts], periods[counts])
        np.maximum.at(last, owners[counts], periods[counts])
        if gathering.gaps_are_zero:
            last[:] = last.max()
        ends = np.cumsum(lengths := last - first + 1 + room)
        if ends[-1] * len(records.values) > _MOST_PERIODS:
            span = " to ".join(map(gathering.calendar.iso, (first.min(), last.max())))
            raise DataError(
                f"From {span}, these series have more than {_MOST_PERIODS:,} values, which is "
                "Talweg's limit. Check for a mistyped date, or choose a longer step."
            )
        starts, steps = ends - lengths, periods - first[owners]
        is_inside = (owners >= 0) & (steps >= 0) & (steps < lengths[owners])
        at, values = starts[owners] + steps, np.empty((len(records.values), ends[-1]))
        for index, own in enumerate(records.values):
            used = is_inside & (~np.isnan(own) if index else counts)
            sums, rows = (np.bincount(at[used], x, ends[-1]) for x in (own[used], None))
            is_summed = index == 0 and gathering.aggregate == "sum"
            values[index] = np.where(rows > 0, sums / (1 if is_summed else rows.clip(1)), np.nan)
        is_past = np.arange(ends[-1]) < np.repeat(ends - room, lengths)
        if gathering.gaps_are_zero:
            values[0, is_past & np.isnan(values[0])] = 0
        elif gaps := int(np.isnan(values[0, is_past]).sum()):
            notes.append(f"Took {gathering.calendar.spelled(gaps)} without a value as unknown.")
        latest, rows = np.zeros(ends[-1], int), np.zeros(ends[-1], int)
        latest[at[counts]], rows[at[counts]] = at[counts], records.rows[counts]
        labels = tuple(each[present] for each in records.labels)
        rows = rows[np.maximum.accumulate(latest)]
        return cls(labels, first, last, starts, values, rows, tuple(notes))

    def __len__(self) -> int:
        return len(self.first)

    @property
    def lengths(self) -> Array:
        """How many periods each series spans."""
        return np.asarray(self.last - self.first + 1)

    @property
    def ends(self) -> Windows:
        """The window at the end of each series."""
        return Windows(np.arange(len(self)), self.last)

    def places_of(self, windows: Windows) -> Array:
        """Where each window's last period lies in the flat arrays."""
        return np.asarray(
            self.starts[windows.series] + windows.origins - self.first[windows.series]
        )

    def around(self, windows: Windows, start: int, stop: int, channel: int = 0) -> Array:
        """A channel from `start` to before `stop` periods past each origin, (windows, periods)."""
        places = self.places_of(windows)[:, None] + np.arange(start, stop)
        found = self.values[channel].take(places, mode="clip")
        stops = np.r_[self.starts[1:], self.values.shape[1]][windows.series, None]
        found[(places < self.starts[windows.series, None]) | (places >= stops)] = np.nan
        return np.asarray(found)

    def encoded(
        self,
        code: SeriesEncoding,
        windows: Windows,
        dtype: type = np.float64,
        progress: Progress = no_progress,
    ) -> Array:
        """The network's inputs, (windows, 1 + width). Only known inputs are read past an origin."""
        inputs: Array = np.ones((len(windows.series), 1 + code.width), dtype)
        size, back = max(256, _VALUES_AT_ONCE // code.memory), 1 - code.memory
        settings: Any = code.window_settings

        def encode(start: int) -> None:
            some = windows.on(slice(start, start + size))
            # In this order, each period's values lie together, as Theta's loop wants them.
            own = [
                np.asfortranarray(self.around(some, back, back + count, channel))
                for channel, count in enumerate(code.periods_read)
            ]
            with np.errstate(all="ignore"):
                inputs[start : start + size, 1:] = encoded_windows(own, **settings)

        with OneBlasThread():
            map_on_cores(encode, range(0, len(inputs), size), progress)
        if not np.isfinite(inputs).all():
            raise DataError(f"{quoted(code.gathering.target)} has values too large to forecast.")
        return inputs

    def notes_on_the_future(self, code: SeriesEncoding) -> list[str]:
        """Notes on known inputs that lack values ahead. Raises DataError if one has none at all."""
        notes = []
        for index, channel in enumerate(code.channels, 1):
            lacking = np.isnan(self.around(self.ends, 1, 1 + code.horizon, index))
            if channel.is_known and lacking.all():
                start, end = (code.calendar.iso(self.last.max() + n) for n in (1, code.horizon))
                raise DataError(
                    f"The forecast needs {listed(dict.fromkeys(c.column for c in code.known))} "
                    f"from {start} to {end}. Give a file with rows for those dates, in which "
                    f"{quoted(code.gathering.target)} is empty or absent."
                )
            if channel.is_known and lacking.any():
                notes.append(
                    f"{quoted(channel.column)} lacks {counted(int(lacking.sum()), 'value')} for "
                    f"the periods ahead. Took {'none' if channel.is_flag else 'its mean'} there."
                )
        return list(dict.fromkeys(notes))


def _in_whole_periods(
    records: Records, periods: Array, gathering: Gathering, notes: list[str]
) -> Array:
    """Which rows count: those with an amount, but not in a period that the table has a part of."""
    counts = records.has_target
    if not counts.any():
        return counts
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
