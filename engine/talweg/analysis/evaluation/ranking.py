"""Rows in the order of one class's probability. ROC, thresholds and gains all follow from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from talweg.values import Array, Value

_SMALL = np.outer(10.0 ** np.arange(-7, -3), np.arange(10, 100)).ravel()
ROUND_CHANCES = np.unique(np.r_[_SMALL, np.arange(1001) / 1000, 1 - _SMALL].round(8))
"""The thresholds that Talweg chooses among. They lie closer together toward both ends."""
_CURVE_POINTS = 400


@dataclass(frozen=True, eq=False)
class Ranking:
    """For each different probability, rising: how many rows of the class have it, and of others."""

    chances: Array
    sought: Array
    others: Array

    @classmethod
    def of(cls, chances: Array, is_sought: Array) -> Self:
        """Builds a ranking from each row's probability, and whether the row is of the class."""
        ordered = np.sort(chances)
        starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]])
        places = np.searchsorted(levels := ordered[starts], np.sort(chances[is_sought]))
        sought = np.bincount(places, minlength=len(levels))
        return cls(levels, sought, np.diff(starts, append=len(ordered)) - sought)

    @cached_property
    def _passing(self) -> Array:
        """The true and false positives at each threshold and past the last, (2, chances + 1)."""
        counts = np.zeros((2, len(self.chances) + 1), np.int64)
        counts[0, :-1], counts[1, :-1] = self.sought, self.others
        return counts[:, ::-1].cumsum(1)[:, ::-1]

    @property
    def totals(self) -> Array:
        """The number of positive rows and of negative rows, (2,)."""
        return self._passing[:, 0]

    @property
    def is_mixed(self) -> bool:
        """Whether both kinds of row occur. Otherwise there is no AUC."""
        return bool(self.totals.all())

    def passing(self, cuts: Array | float) -> Array:
        """The numbers of true and of false positives at each threshold, (2, ...)."""
        return self._passing[:, np.searchsorted(self.chances, cuts)]

    def counts(self, cut: float, label: int) -> Array:
        """The confusion matrix at a cut, where the class has the index `label` of two."""
        (hits, alarms), (sought, others) = self.passing(cut), self.totals
        counts = np.array([[others - alarms, alarms], [sought - hits, hits]])
        return counts if label else counts[::-1, ::-1]

    @cached_property
    def placed(self) -> Array:
        """DeLong's placement values at each probability, (2, chances).

        They are the share of negatives that a positive row outranks, and of positives that outrank
        a negative row. A tie counts half. The mean over either kind of row is the AUC.
        """
        above = (self._passing[:, :-1] + self._passing[:, 1:]) / 2 / self.totals[:, None]
        return np.array([1 - above[1], above[0]])

    @property
    def area(self) -> float:
        """The area under the ROC curve (AUC)."""
        return float(self.placed[0] @ self.sought / self.totals[0])

    @property
    def average_precision(self) -> float:
        """The precision at each sought row's own probability, as a mean."""
        hits, alarms = self._passing[:, :-1]
        return float(hits / (hits + alarms) @ self.sought / self.totals[0])

    @cached_property
    def corners(self) -> Array:
        """A sample of the thresholds, falling, at even steps along the ROC curve."""
        along = (self._passing[:, :-1] / self.totals[:, None].clip(1)).sum(0)[::-1]
        kept = np.searchsorted(along, np.linspace(0, 2, _CURVE_POINTS)).clip(0, len(along) - 1)
        return self.chances[::-1][np.unique(kept) if len(along) > _CURVE_POINTS else slice(None)]

    @cached_property
    def roc(self) -> Array:
        """(points, 2) false and true positive rates. Tied rows make one slanting step."""
        return np.asarray(self.passing(np.r_[np.inf, self.corners]).T / self.totals)[:, ::-1]

    def caught(self, top: Array) -> Array:
        """How many of the class are among so many rows from the top. Tied rows share alike."""
        return np.asarray(np.interp(top, self._passing.sum(0)[::-1], self._passing[0, ::-1]))

    def cheapest(self, miss: float, false_alarm: float) -> float:
        """The threshold with the least cost. Ties go to the one nearest the Bayes optimum."""
        hits, alarms = self.passing(ROUND_CHANCES)
        costs = miss * (self.totals[0] - hits) + false_alarm * alarms
        best = ROUND_CHANCES[costs <= costs.min() * (1 + 1e-12)]
        return float(best[np.abs(best - false_alarm / (miss + false_alarm)).argmin()])


class Tally(Value):
    """A ranking as a file keeps it: its probabilities are rounded down, and it names no row."""

    chances: tuple[float, ...] = Field(min_length=1)
    sought: tuple[NonNegativeInt, ...]
    others: tuple[NonNegativeInt, ...]

    @model_validator(mode="after")
    def _paired(self) -> Self:
        counts = [sum(pair) for pair in zip(self.sought, self.others, strict=True)]
        is_rising = list(self.chances) == sorted(set(self.chances))
        if (
            len(counts) != len(self.chances)
            or not is_rising
            or not all(0 < n < 1e9 for n in counts)
        ):
            raise ValueError("A tally's probabilities and counts do not match")
        return self

    @classmethod
    def of(cls, ranking: Ranking, cuts: list[float]) -> Self:
        """Rounds a ranking for storage. It stays exact at `ROUND_CHANCES` and at `cuts`."""
        marks = np.union1d(ROUND_CHANCES, cuts)
        sought, others = -np.diff(ranking.passing(np.r_[-np.inf, marks[1:]]), append=0)
        kept = sought + others > 0
        return cls(
            chances=marks[kept].tolist(), sought=sought[kept].tolist(), others=others[kept].tolist()
        )

    def ranking(self) -> Ranking:
        """The stored counts as a `Ranking`."""
        return Ranking(*map(np.array, (self.chances, self.sought, self.others)))
