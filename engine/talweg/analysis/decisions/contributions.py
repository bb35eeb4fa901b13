"""Why this answer: each column's Shapley value, against a typical row.

A column's contribution is what the answer gains when its value replaces the typical one, averaged
over the orders in which the columns could be replaced. Whichever orders are taken, the
contributions add up to the difference between the two rows' answers.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from talweg.analysis.decisions.groups import groups_of
from talweg.data.encoding.levels import typical_row
from talweg.errors import SettingsError
from talweg.progress import Progress, no_progress
from talweg.training import Model
from talweg.training.predictor import Prediction
from talweg.values import Array

_ALWAYS_EXACT = 10  # columns that differ from the typical row
_WORK, _FEWEST_ROWS, _MOST_ROWS = 2e7, 640, 8192  # multiplications, and the rows that they buy
_VALUES_AT_ONCE = 1 << 22


class Explanation(NamedTuple):
    """`output` is the amount, or one class's probability: `base` plus the sum."""

    base: float
    output: float
    contributions: dict[str, float]
    subject: str  # that class, or else the target

    def largest(self, count: int) -> list[tuple[str, float]]:
        """The contributions by size, in so many lines. The last may stand for all the rest."""
        ordered = sorted(self.contributions.items(), key=lambda item: -abs(item[1]))
        if len(ordered) <= count:
            return ordered
        rest = ordered[count - 1 :]
        return [*ordered[: count - 1], (f"{len(rest):,} others", sum(x for _, x in rest))]


def output_of(answer: Prediction, label: int) -> Array:
    """(rows,) the amounts, or one class's probabilities."""
    return answer.values if answer.probabilities is None else answer.probabilities[:, label]


class Explainer:
    """For a model's first target."""

    def __init__(self, model: Model) -> None:
        if model.plan.heads[0].rebuilds:
            raise SettingsError("An autoencoder gives no one answer to explain.")
        self.model, self.typical = model, typical_row(model.encoder)
        self._groups = groups_of(model.encoder)[0]

    @cached_property
    def _owners(self) -> Array:
        """For each value of an encoded row, its column's number."""
        owners = np.zeros(len(self.typical), np.intp)
        for number, place in enumerate(self._groups.values()):
            owners[place] = number
        return owners

    def explain(
        self, row: Array, progress: Progress = no_progress, label: int | None = None
    ) -> Explanation:
        """Of an encoded row. It is exact where few columns differ, or the model is small.

        `label` is the class whose probability to explain, in place of the predicted one.
        """
        differs = ~np.isclose(row, self.typical, 0, 1e-7)
        playing, places = np.unique(self._owners[differs], return_inverse=True)
        count = len(playing)
        budget = int(np.clip(_WORK / self.model.cost, _FEWEST_ROWS, _MOST_ROWS))
        is_exact = count <= max(_ALWAYS_EXACT, math.log2(budget))
        if is_exact:
            chosen = np.arange(2**count)[:, None] >> np.arange(count) & 1 > 0
        else:
            ranks = _ranks(count, max(1, budget // (2 * count)))
            inner = (ranks[:, None] < np.arange(1, count)[:, None]).reshape(-1, count)
            chosen = np.vstack([np.zeros(count, bool), inner, np.ones(count, bool)])
        values = np.empty(len(chosen))
        step = max(1, _VALUES_AT_ONCE // len(row))
        for start in reversed(range(0, len(chosen), step)):  # the last one is the row itself
            inputs = np.tile(self.typical, (len(some := chosen[start : start + step]), 1))
            inputs[:, differs] = np.where(some[:, places], row[differs], self.typical[differs])
            answer = self.model.answers(inputs, progress)[0]
            label = (int(answer.values[-1]) if answer.classes else 0) if label is None else label
            values[start : start + step] = output_of(answer, label)
        found = np.zeros(len(self._groups))
        found[playing] = _exactly(chosen, values) if is_exact else _along(ranks, values)
        subject = answer.classes[label or 0] if answer.classes else answer.target
        named = dict(zip(self._groups, found.tolist(), strict=True))
        return Explanation(float(values[0]), float(values[-1]), named, subject)


def _exactly(chosen: Array, values: Array) -> Array:
    count, sizes = chosen.shape[1], chosen.sum(1)
    shares = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)] + [0])
    return np.asarray(values @ np.where(chosen, shares[sizes - 1, None], -shares[sizes, None]))


def _ranks(count: int, pairs: int) -> Array:
    """(2 × pairs, count) each column's turn in orders that are as unlike as can be.

    They come from directions at right angles (Mitchell and others, 2022), each also reversed.
    """
    random, directions = np.random.default_rng(0), []
    for left in range(pairs, 0, 1 - count):
        points = random.normal(size=(count, min(left, count - 1)))
        directions.append(np.linalg.qr(points - points.mean(0))[0].T)
    ranks = np.vstack(directions).argsort(1).argsort(1)
    return np.vstack([ranks, count - 1 - ranks])


def _along(ranks: Array, values: Array) -> Array:
    ends = ((0, 0), (1, 1))
    paths = np.pad(values[1:-1].reshape(len(ranks), -1), ends, constant_values=values[[0, -1]])
    return np.asarray(np.take_along_axis(np.diff(paths), ranks, 1).mean(0))
