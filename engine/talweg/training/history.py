"""A run's errors and weights, epoch by epoch, in bounded memory."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from talweg.values import Array, Value

COLUMNS = (
    "epoch",
    "train_loss",
    "validation_loss",
    "train_score",
    "validation_score",
    "seconds",
    "passes",  # over the training rows; a line search makes several in one epoch
)
MEASURES = COLUMNS[1:5]
HistoryRow = tuple[float, ...]

_MOST_ROWS = 16_384


class Change(Value):
    """A setting that was changed after this epoch."""

    epoch: int
    setting: str
    old: float
    new: float


@dataclass(frozen=True, eq=False)
class History:
    """A run's losses and scores by epoch.

    Epoch 0 is the initial weights. A score is accuracy or R²; an empty part gives NaN.
    """

    # (points, COLUMNS), by rising epoch. An ensemble's MEASURES are the means of its members',
    # which follow as further columns.
    rows: Array

    def __getitem__(self, column: str) -> Array:
        return self.rows[:, COLUMNS.index(column)]

    def __len__(self) -> int:
        return len(self.rows)

    def of_member(self, index: int) -> "History":
        """The history of one member of an ensemble."""
        if self.rows.shape[1] == len(COLUMNS):
            return self
        effort = map(COLUMNS.index, ("seconds", "passes"))
        first = len(COLUMNS) + index * len(MEASURES)
        return History(self.rows[:, [0, *range(first, first + len(MEASURES)), *effort]])

    def index_near(self, value: float, column: str = "epoch") -> int:
        """The row nearest a value of one of the rising columns: epoch, seconds or passes."""
        values = self[column]
        after = min(bisect_left(values, value), len(values) - 1)
        return after - int(after > 0 and value - values[after - 1] <= values[after] - value)

    def clock_at(self, epoch: int, column: str) -> float:
        """The epochs, passes or seconds at an epoch. Beyond the last, the pace so far goes on."""
        if column == "epoch":
            return epoch
        epochs, clock = self["epoch"], self[column]
        beyond = max(0, epoch - epochs[-1]) * (clock[-1] / epochs[-1] if epochs[-1] else 1)
        return float(np.interp(epoch, epochs, clock) + beyond)

    def at(self, epoch: float, column: str) -> float:
        """One column's value at the recorded epoch nearest this one."""
        return float(self[column][self.index_near(epoch)])


def width_of(members: int) -> int:
    """The number of columns in the history of a run with this many members."""
    return len(COLUMNS) + (members * len(MEASURES) if members > 1 else 0)


class HistoryWriter:
    """Records a history in bounded memory.

    It keeps every epoch at first, then every 2nd, 4th and so on, and always the best and the last.
    """

    def __init__(self, members: int = 1) -> None:
        self._rows = np.empty((_MOST_ROWS, width_of(members)))
        self._count = 0
        self._stride = 1
        self.last: HistoryRow = ()
        self._best: list[HistoryRow] = [()] * members

    def append(self, row: HistoryRow, best_for: Iterable[int]) -> None:
        """Adds an epoch's row, and thins the earlier ones if they are too many."""
        self.last = row
        for member in best_for:
            self._best[member] = row
        while row[0] >= _MOST_ROWS * self._stride:
            self._stride *= 2
            rows = self._rows[: self._count]
            kept = rows[rows[:, 0] % self._stride == 0]
            self._count = len(kept)
            self._rows[: self._count] = kept
        if row[0] % self._stride == 0:
            self._rows[self._count] = row
            self._count += 1

    def restore(self, history: History, best_epochs: Sequence[int]) -> None:
        """Fills an empty writer from a saved history."""
        for row in history.rows.tolist():
            self.append(tuple(row), (i for i, e in enumerate(best_epochs) if e == row[0]))

    def freeze(self) -> History:
        """A copy of the rows so far."""
        rows = self._rows[: self._count].copy()
        for row in dict.fromkeys([*self._best, self.last]):
            if row[0] % self._stride:
                rows = np.insert(rows, np.searchsorted(rows[:, 0], row[0]), row, axis=0)
        return History(rows)


_BUDGET_BYTES = 32 << 20
_FEWEST, _MOST = 4, 400


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """Every member's weights at the end of an epoch."""

    epoch: int
    weights: Array  # (members, size); never written to, so that snapshots can share it

    @cached_property
    def vector(self) -> Array:
        """The flat weights, (size,), of a checkpoint that has one member."""
        (vector,) = self.weights
        return np.asarray(vector)

    @cached_property
    def members(self) -> tuple["Checkpoint", ...]:
        """A checkpoint for each member alone. They are the same objects every time."""
        if len(self.weights) == 1:
            return (self,)
        return tuple(Checkpoint(self.epoch, own[None]) for own in self.weights)


class Checkpoints:
    """A run's saved weights, within a memory budget.

    Gaps grow in proportion to the epoch, because weights move fastest at the start.
    """

    def __init__(self, kept: tuple[Checkpoint, ...], spacing: float = 0) -> None:
        self.kept = list(kept)
        self.spacing = spacing
        self._most = min(max(_BUDGET_BYTES // kept[0].weights.nbytes, _FEWEST), _MOST)

    def offer(self, checkpoint: Checkpoint) -> None:
        """Keeps the checkpoint if it is due, and thins the others to stay in budget."""
        if self._is_due(checkpoint):
            self.kept.append(checkpoint)
        while len(self.kept) > self._most:
            self.spacing = max(1.3 * self.spacing, 1 / _MOST)
            candidates, self.kept = self.kept[1:], self.kept[:1]
            for candidate in candidates:
                if self._is_due(candidate):
                    self.kept.append(candidate)

    def _is_due(self, checkpoint: Checkpoint) -> bool:
        last = self.kept[-1].epoch
        return checkpoint.epoch - last > last * self.spacing
