"""Rows that belong together, because they measure one subject again and again."""

import re
from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from talweg.data.encoding.scaling import standardized
from talweg.data.encoding.targets import Target
from talweg.data.guards.association import explained_share, ranks
from talweg.data.guards.drift import is_time_name
from talweg.data.ids import FEWEST_GROUPS, ID, MANY_GROUPS, PERSON_NAME, REPEATING_ID, SHARED_NAME
from talweg.data.table import Column
from talweg.values import Array

_ROWS_JUDGED, _COLUMNS_JUDGED = 20_000, 40
_FEWEST_PERIODS = 6
_NUMBERING_NAME = re.compile(r"^[A-Z]ID$|[\W_][a-z]id$")  # such as PID


class Structure:
    """Finds groups and serial numbers. It judges consecutive rows, since a group's are adjacent."""

    def __init__(self, columns: Sequence[Column], target: Target, rows: Array) -> None:
        self._rows = rows = rows[:_ROWS_JUDGED]
        self._all, self._target = columns, ranks(target.values[rows])
        self._amounts = standardized(target.values[rows].astype(float))
        self._columns = [
            column
            for column in columns
            if column.kind != "array" and column.missing <= len(column.values) / 5
        ][:_COLUMNS_JUDGED]
        self._codes = cache(lambda column: np.unique(column.values[rows], return_inverse=True)[1])
        self._counts = cache(lambda column: np.bincount(self._codes(column)))

    def serial_numbers(self) -> list[Column]:
        """The columns of whole numbers that rise from row to row and measure nothing."""
        return [
            column
            for column in self._columns
            if self._is_whole(column)
            and len(self._counts(column)) >= max(MANY_GROUPS, 0.95 * len(self._rows))
            and self._is_numbering(column)
        ]

    @cached_property
    def groups(self) -> list[Column]:
        """The columns that group rows by subject: those named as ids first, then the coarsest."""
        named = [c for c in self._all if c.unused_reason in (ID, REPEATING_ID) and self._repeats(c)]
        hidden = [c for c in self._columns if c not in named and self._is_subject(c)]
        named.sort(key=lambda c: (not PERSON_NAME.fullmatch(c.name), len(self._counts(c))))
        hidden.sort(key=lambda c: len(self._counts(c)))
        return named + hidden

    def period_of_places(self, times: Sequence[Column]) -> Column | None:
        """The time column if the table is panel data: one row per place or product and date."""
        labels = [
            c
            for c in self._columns
            if c.kind == "category" and not (c.unused_reason or is_time_name(c.name))
        ]
        occasions = [c for c in self._columns if is_time_name(c.name)]
        places = [
            [c] for c in self._columns if c not in occasions and (self._is_whole(c) or c in labels)
        ]
        within_year = [column for column in occasions if column not in times]
        for time in times:
            if len(self._counts(time)) < _FEWEST_PERIODS:
                continue
            for place in filter(None, (*places, labels)):
                keys = place, [*place, *within_year]
                if time not in place and any(self._are_crossed(key, time) for key in keys):
                    return time
        return None

    def is_id(self, column: Column) -> bool:
        """Whether a column of groups holds subjects, of which new rows will have new ones."""
        is_numbered = column.kind == "number" and not SHARED_NAME.search(column.name)
        return column.unused_reason in (ID, REPEATING_ID) or is_numbered

    def labels_of(self, group: Column) -> list[Column]:
        """The group's column and those of its subgroups. A new group has only new labels there."""
        return [c for c in self.groups if c is group or self._is_fixed_by(c, group)]

    def _is_subject(self, column: Column) -> bool:
        is_words = column.kind in ("category", "text")
        if not (is_words or self._is_whole(column)) or is_time_name(column.name):
            return False
        counts = self._counts(column)
        if is_words and len(counts) < MANY_GROUPS:  # such as treatments, which will come again
            return False
        if not self._repeats(column) or len(counts) > 0.8 * len(self._rows):
            return False
        if not is_words and not (self._is_dense(column) or self._rises(column)):
            return False
        if not is_words and self._acts_as_amount(column):
            return False
        others = [c for c in self._columns if c is not column and len(self._counts(c)) > 1]
        traits = sum(self._is_trait(other, column) for other in others)
        is_many = len(counts) >= MANY_GROUPS and not SHARED_NAME.search(column.name)
        if is_many and traits >= max(3, len(others) / 2) and self._stands_together(column):
            return True
        # Each subject is met on each occasion: at each time, or with each of a few choices.
        for other in others:
            is_choice = traits and len(self._counts(other)) < len(counts)
            if (is_time_name(other.name) or is_choice) and self._are_crossed([column], other):
                return not (column.kind == "number" and self._acts_as_amount(column, other))
        is_marked = traits > 0 or bool(_NUMBERING_NAME.search(column.name))
        return is_many and is_marked and self._is_whole(column) and self._rises(column)

    def _repeats(self, column: Column) -> bool:
        """Whether values repeat enough to split by, and none, such as "guest", dominates."""
        values, counts = column.values[self._rows], self._counts(column)
        if column.missing:
            is_present = ~np.isnan(values) if column.kind == "number" else values >= 0
            counts = np.unique(values[is_present], return_counts=True)[1]
        return len(counts) >= FEWEST_GROUPS and 1 < counts.max() <= 0.4 * len(values)

    def _is_whole(self, column: Column) -> bool:
        values = column.values[self._rows]
        return column.kind == "number" and np.array_equal(values, np.rint(values), equal_nan=True)

    def _stands_together(self, column: Column) -> bool:
        """Whether the file hardly ever comes back to a value that it has left."""
        changes = np.count_nonzero(np.diff(self._codes(column)))
        return bool(changes <= 1.05 * len(self._counts(column)))

    def _rises(self, column: Column) -> bool:
        """Whether the rows are sorted by this column, or nearly."""
        falls = np.count_nonzero(np.diff(self._codes(column)) < 0)
        return bool(falls <= 0.02 * len(self._counts(column))) and self._stands_together(column)

    def _is_numbering(self, column: Column) -> bool:
        """Whether a column of whole numbers counts the rows in the order of the file."""
        if is_time_name(column.name) or SHARED_NAME.search(column.name):
            return False
        if not self._rises(column):
            return False
        is_named = bool(_NUMBERING_NAME.search(column.name))
        return is_named or (self._is_dense(column) and not self._acts_as_amount(column))

    def _is_dense(self, column: Column) -> bool:
        low, high = column.span or (0, 0)
        return high - low < 3 * len(self._counts(column))

    def _acts_as_amount(self, column: Column, occasion: Column | None = None) -> bool:
        """Whether neighboring values have like targets, as they would for an age or a dose."""
        codes, counts = self._codes(column), self._counts(column)
        means = np.bincount(codes, self._target) / counts
        coarse = np.array([part.mean() for part in np.array_split(means, min(len(means), 30))])
        series = [coarse, np.bincount(codes, self._amounts) / counts]
        if occasion is not None:  # on each occasion apart, since the effect may change its sign
            when = self._codes(occasion)
            usual = np.bincount(when, self._target) / self._counts(occasion)
            series.append((self._target - usual[when])[np.lexsort((codes, when))])
        return any(np.mean(np.diff(each) ** 2) < 0.5 * each.var() for each in series)

    def _is_trait(self, other: Column, column: Column) -> bool:
        """Whether the other column describes the groups, and is no mere recoding of them."""
        counts = self._counts(other)
        means = np.bincount(self._codes(column), self._codes(other)) / self._counts(column)
        is_recoded = column.kind == "number" and len(counts) > 4 and (np.diff(means) >= 0).all()
        varies = counts.max() <= 0.95 * counts.sum()
        return bool(varies and not is_recoded and self._is_fixed_by(column, other))

    def _is_fixed_by(self, column: Column, other: Column) -> bool:
        """Whether the other column hardly varies within each group."""
        return explained_share(self._codes(column), self._codes(other)[:, None]) > 0.97

    def _are_crossed(self, columns: Sequence[Column], other: Column) -> bool:
        """Whether the rows fill much of a grid of these columns by the other, one to a cell."""
        subjects = np.zeros(len(self._rows), int)
        for column in columns:
            subjects = subjects * len(self._counts(column)) + self._codes(column)
            subjects = np.unique(subjects, return_inverse=True)[1]
        count, occasions = subjects.max() + 1, len(self._counts(other))
        filled = len(subjects) / (count * occasions)
        if min(count, occasions) < 2 or not max(0.3, 1.8 / occasions) <= filled <= 1.02:
            return False
        return len(np.unique(subjects * occasions + self._codes(other))) >= 0.98 * len(subjects)
