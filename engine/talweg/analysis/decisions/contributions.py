"""Why this answer: each column's Shapley value, measured from the training rows.

Start from a background row, and replace its columns by this row's, one after another. A column's
contribution is what the answer gains at its turn, as a mean over the background and the orders.
Whichever orders are taken, the contributions add up to the answer less the mean prediction.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np

from talweg.analysis.decisions.groups import groups_of
from talweg.analysis.evaluation.background import Background, outputs_of
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.data.encoding.compact_rows import Inputs
from talweg.errors import SettingsError
from talweg.progress import Progress, no_progress, within
from talweg.training import Model
from talweg.values import Array

_WORK, _MOST_STEPS = 2e8, 2048  # for one row: multiplications, and answers of the model
_VALUES_AT_ONCE = 1 << 23


class Explanation(NamedTuple):
    """One explained prediction: `output`, an amount or probability, is `base` + contributions."""

    base: float
    output: float
    contributions: dict[str, float]
    subject: str  # that class, or else the target

    def by_size(self) -> list[tuple[str, float]]:
        """The contributions, from the largest to the smallest in absolute value."""
        return sorted(self.contributions.items(), key=lambda item: -abs(item[1]))

    def largest(self, count: int) -> list[tuple[str, float]]:
        """The contributions by size, in so many lines. The last may stand for all the rest."""
        if len(ordered := self.by_size()) <= count:
            return ordered
        rest = ordered[count - 1 :]
        return [*ordered[: count - 1], (f"{len(rest):,} others", sum(x for _, x in rest))]


class Explainer:
    """Shapley values for a model's first target. A row gets the same ones alone as among others."""

    def __init__(self, model: Model, card: Scorecard | None) -> None:
        if model.plan.heads[0].rebuilds:
            raise SettingsError("An autoencoder has no single prediction to explain.")
        if model.plan.heads[0].is_sequence:
            raise SettingsError(
                "This network predicts at each step, so it has no single prediction to explain."
            )
        background = card and card.background
        self.model, self.has_background = model, bool(background)
        background = background or Background.of(model.encoder.typical_row()[None], np.ones(1))
        self._background, self._weights = background.rows, np.array(background.weights)
        self._groups = groups_of(model.encoder)[0]

    @property
    def base_words(self) -> str:
        """Words for what the base value is. An older file may lack a background and a table."""
        return "on average" if self.has_background else "for a typical row"

    @cached_property
    def _owners(self) -> Array:
        """For each value of an encoded row, its column's number."""
        owners = np.zeros(self._background.shape[1], np.intp)
        for number, place in enumerate(self._groups.values()):
            owners[place] = number
        return owners

    @cached_property
    def _paths(self) -> tuple[Array, Array]:
        """Each path's background row, and (paths, columns) each column's turn on it."""
        rows, count = len(self._background), len(self._groups)
        each = max(1, int(min(_WORK / self.model.cost, _MOST_STEPS)) // (rows * count))
        if count < 8 and math.factorial(count) <= each:
            every = np.array(list(permutations(range(count))))
            return np.arange(rows).repeat(len(every)), np.tile(every, (rows, 1))
        each = max(each, 2 // rows)
        return np.arange(rows).repeat(each), _turns(count, rows * each)

    @cached_property
    def _starts(self) -> Array:
        """The model's outputs for the background rows, (background rows, outputs)."""
        return outputs_of(self.model.answers(self._background)[0])

    @cached_property
    def by_importance(self) -> list[str]:
        """The columns, by how far the answer moves when the background rows swap that one."""
        rows, places = self._background, list(self._groups.values())
        swapped = self.model.quick.answers_with_substitutes(
            rows, np.roll(rows, len(rows) // 2, 0), places, no_progress
        )
        moves = [float(((outputs_of(x[0]) - self._starts) ** 2).mean()) for x in swapped]
        return [
            list(self._groups)[place] for place in np.argsort(np.negative(moves), kind="stable")
        ]

    def explain(
        self, rows: Inputs, progress: Progress = no_progress, label: int | None = None
    ) -> Iterator[Explanation]:
        """Explains encoded rows. `label` is a class to explain in place of the predicted one."""
        answer, names = self.model.answers(rows, within(progress, 0, 0))[0], list(self._groups)
        labels = answer.values if answer.classes else np.zeros(len(rows), int)
        labels = labels if label is None else np.full(len(rows), label)
        ends, bases = outputs_of(answer)[np.arange(len(rows)), labels], self._weights @ self._starts
        step = max(
            1,
            _VALUES_AT_ONCE
            // (self._paths[1].size * self.model.plan.heads[0].width * self.model.count),
        )
        for start in range(0, len(rows), step):
            some = slice(start, start + step)
            found = self._walked(
                np.asarray(rows[some]),
                labels[some],
                ends[some],
                within(progress, start / len(rows), 0),
            )
            for parts, own, end in zip(found.tolist(), labels[some], ends[some], strict=True):
                subject = answer.classes[own] if answer.classes else answer.target
                named = dict(zip(names, parts, strict=True))
                yield Explanation(float(bases[own]), float(end), named, subject)

    def _walked(self, rows: Array, labels: Array, ends: Array, progress: Progress) -> Array:
        """Each column's contribution to each row, averaged over the paths, (rows, columns)."""
        (origins, turns), places = self._paths, np.arange(len(rows))
        values = np.empty((len(rows), len(turns), 1 + turns.shape[1]))
        values[..., 0], values[..., -1] = self._starts[origins][:, labels].T, ends[:, None]
        if turns.shape[1] > 1:
            mixed = self.model.quick.answer_along(
                rows, self._background, self._owners, self._paths, progress
            )
            found = outputs_of(mixed).reshape(len(rows), len(turns), turns.shape[1] - 1, -1)
            values[..., 1:-1] = found[places, :, :, labels]
        gains = np.take_along_axis(np.diff(values), turns[None], 2)
        return np.asarray(self._weights[origins] @ gains * len(self._weights) / len(turns))


def _turns(count: int, paths: int) -> Array:
    """(paths, count) orders that are as unlike as can be, each followed by its reverse.

    They come from directions at right angles (Mitchell and others, 2022).
    """
    random, directions = np.random.default_rng(0), []
    for left in range((paths + 1) // 2, 0, 1 - count):
        points = random.normal(size=(count, min(left, count - 1)))
        directions.append(np.linalg.qr(points - points.mean(0))[0].T)
    turns = np.vstack(directions).argsort(1).argsort(1)
    return np.stack([turns, count - 1 - turns], 1).reshape(-1, count)[:paths]
