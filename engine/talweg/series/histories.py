"""A table's rows as series, with one value for each period, and the windows over those."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from talweg.compute.parallel import OneBlasThread, map_on_cores
from talweg.errors import DataError
from talweg.progress import Progress, no_progress
from talweg.series.encoding import Gathering, SeriesEncoding
from talweg.series.partial import rows_that_count
from talweg.series.records import Records
from talweg.series.windows import encoded_windows
from talweg.values import Array
from talweg.wording import counted, listed, quoted

_MOST_PERIODS = 50_000_000  # over all series and channels
_VALUES_AT_ONCE = 1 << 16  # so that a core's work stays in its cache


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
        counts = rows_that_count(records, periods, gathering, notes)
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
        if ended := int((last < last.max()).sum()):
            notes.append(
                f"{ended:,} of the series end sooner, and are forecast from their own ends."
            )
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
        if gathering.closed_days:
            weekdays = (np.arange(ends[-1]) + np.repeat(first - starts, lengths)) % 7
            values[0, is_past & np.isin(weekdays, gathering.closed_days) & np.isnan(values[0])] = 0
        if gathering.gaps_are_zero:
            values[0, is_past & np.isnan(values[0])] = 0
        elif gaps := int(np.isnan(values[0, is_past]).sum()):
            notes.append(f"Treated {gathering.calendar.spelled(gaps)} without a value as unknown.")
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
                    f"the periods ahead, so {'0' if channel.is_flag else 'its mean'} is used there."
                )
        return list(dict.fromkeys(notes))
