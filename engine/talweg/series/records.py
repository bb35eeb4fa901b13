"""The dated rows of a table, each with its series, before they are gathered into periods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from talweg.data.encoding.conversion import as_numbers, as_positions
from talweg.data.parsing.labels import label_positions
from talweg.data.table import Table
from talweg.errors import DataError
from talweg.series.encoding import Channel, Gathering
from talweg.series.times import moments_in
from talweg.values import Array
from talweg.wording import quoted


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
        """These rows with newer ones, which replace all from their own first date on."""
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
