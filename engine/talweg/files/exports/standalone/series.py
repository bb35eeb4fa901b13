"""Reads the histories that a forecast goes on from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from talweg.files.exports.standalone.cells import column, has_names, listed, positions, texts_of
from talweg.series.windows import encoded_windows, in_units


@dataclass
class Series:
    """A forecast's inputs. Each column holds one history, or a list of them, oldest first.

    A history has a value for each period, with NaN where it is unknown. That of an input which is
    known in advance goes on for `horizon` more periods.
    """

    column: str  # of the dates, which are not needed here
    encode: Callable[[Any], Any]
    channels: tuple[tuple[str, str | None], ...]  # each one's column, and any category of it
    periods: tuple[int, ...]  # how many of each are read
    flags: tuple[bool, ...]
    season: int
    lookback: int
    horizon: int
    any_sign: bool

    def read_table(self, table: Any) -> NDArray[Any]:
        table = table if has_names(table) else {self.channels[0][0]: table}
        self.check_lengths(table)
        histories = [
            self.latest(column(table, name), label, count)
            for (name, label), count in zip(self.channels, self.periods, strict=True)
        ]
        if not np.isfinite(histories[0]).any(1).all():
            raise ValueError("Every history needs at least one value.")
        sizes = self.season, self.lookback, self.horizon
        return np.asarray(encoded_windows(histories, self.flags, *sizes))

    def check_lengths(self, table: Any) -> None:
        """The histories are lined up by their ends, so one of a wrong length would be shifted."""
        dates: Any = listed(table[self.column]) if self.column in table else []
        if len(dates) and not np.ndim(dates[0]) and len(set(map(str, dates))) < len(dates):
            raise ValueError("Give one history for each series, and not a row for each date.")
        lengths = [
            np.array([len(each) for each in self.histories(column(table, name))])
            for name, _ in self.channels
        ]
        for (name, _), own, count in zip(self.channels, lengths, self.periods, strict=True):
            more = count - self.periods[0]
            if not np.array_equal(own, lengths[0] + more):
                raise ValueError(
                    f"{name} needs a value for each period of {self.channels[0][0]}"
                    + (f", and {more} more for the periods ahead." if more else ".")
                )

    def histories(self, cells: Any) -> list[Any]:
        return list(cells) if np.ndim(next(iter(cells), 0)) else [cells]

    def latest(self, cells: Any, label: str | None, count: int) -> NDArray[Any]:
        histories = self.histories(cells)
        found = np.full((len(histories), count), np.nan)
        for row, history in zip(found, histories, strict=True):
            values = listed(history)[-count:]
            if label is not None:
                texts = texts_of(values)
                values = np.where(np.equal(texts, ""), np.nan, positions(texts, (label,)) == 0)
            row[count - len(values) :] = values
        return found

    def finished(self, results: dict[str, Any], x: NDArray[Any]) -> dict[str, Any]:
        """The forecasts as amounts, (series, horizon)."""
        return {"prediction": in_units(results["prediction"], x, any_sign=self.any_sign)}
