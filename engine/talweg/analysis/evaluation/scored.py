"""One predictor's answers for some rows, beside the truth. Every score is read from here."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from talweg.analysis.evaluation.metrics import (
    Calibration,
    Scores,
    amount_scores,
    calibration,
    confusion,
    has_rare_class,
    score_text,
    scores,
    truth_of,
)
from talweg.analysis.evaluation.ranking import Ranking
from talweg.analysis.evaluation.uncertainty import Gap, Pairs, gap_of, intervals
from talweg.data import Dataset, Part
from talweg.errors import DataError
from talweg.series.dataset import SeriesDataset
from talweg.series.windows import in_units
from talweg.training.predictor import Prediction, positive_classes
from talweg.values import Array
from talweg.wording import quoted

MOST_CURVES = 40  # classes that get a ROC curve
_MOST_RESIDUALS = 800


@dataclass(frozen=True, eq=False)
class Scored:
    """One target's predictions beside the truth. Each measure is cached on first use."""

    answer: Prediction
    part: Part
    shares: Array  # of the classes, in the training rows
    units: Array | None = None  # (rows,) each row's group, if groups are the independent samples
    strangers: int = 0  # more rows, of classes that training never saw
    # For rows that were set aside as outliers: the predictions, the truth, and their weights.
    wild: tuple[Array, Array, Array] | None = None

    @classmethod
    def on(cls, answer: Prediction, dataset: Dataset, part: Part) -> "Scored":
        """Pairs predictions with the truth, for some rows of a run's own data."""
        if isinstance(dataset, SeriesDataset):
            amounts = in_units(
                answer.values.astype(float), part.inputs, any_sign=dataset.code.any_sign
            )
            answer = replace(answer, values=amounts)
        is_grouped = dataset.split.kind == "group"
        units = dataset.split.fingerprints[0, part.rows] if is_grouped else None
        return cls(answer, part, dataset.class_shares(answer.target), units)

    @cached_property
    def truth(self) -> Array:
        """The true targets: class indexes, or numbers in the target's units."""
        return truth_of(self.answer.code, self.part)

    @cached_property
    def scores(self) -> Scores:
        """The scores by name, the most informative first."""
        found = scores(self.answer, self.truth, self.shares)
        if self.answer.code.is_next:  # nobody expects to guess a whole piece of text
            del found["whole_rows"]
        if (right := found.get("accuracy")) is not None:
            found["accuracy"] = right * self._known_share
        if self.wild:
            own = self.answer.values, self.truth, np.ones(len(self.truth))
            with np.errstate(over="ignore", invalid="ignore"):
                whole = amount_scores(*map(np.concatenate, zip(own, self.wild, strict=True)))
            pairs = (((n, x), (f"{n}_with_wild", whole[n])) for n, x in found.items())
            found = dict(each for pair in pairs for each in pair)
        return {n: x if x is not None and math.isfinite(x) else None for n, x in found.items()}

    @cached_property
    def intervals(self) -> Pairs:
        """The 95% confidence interval of each score."""
        # A forecast's windows overlap, so resampling them would make its scores look too sure.
        if (
            self.answer.features
            or self.answer.code.horizon
            or not np.isfinite(self.answer.values).all()
        ):
            return {}
        found = intervals(self.answer, self.truth, self.shares, self._sampling_units)
        found = {name: pair for name, pair in found.items() if name in self.scores}
        if pair := found.get("accuracy"):
            found["accuracy"] = pair[0] * self._known_share, pair[1] * self._known_share
        return found

    @cached_property
    def counts(self) -> Array | None:
        """The confusion matrix, by (true class, predicted class). None for an amount."""
        return confusion(self.answer, self.truth) if self.answer.classes else None

    def share_right(self, axis: int) -> Array:
        """For each class, its precision (axis 0) or its recall (axis 1). 0 / 0 gives NaN."""
        assert self.counts is not None
        with np.errstate(invalid="ignore"):
            return np.asarray(self.counts.diagonal() / self.counts.sum(axis))

    @property
    def label(self) -> int:
        """The index of the positive class, for a target of two classes."""
        return positive_classes(self.shares)[0]

    def ranking(self, label: int) -> Ranking:
        """The rows ranked by one class's probability."""
        assert self.answer.probabilities is not None
        return Ranking.of(self.answer.probabilities[:, label], self.truth == label)

    @cached_property
    def rankings(self) -> dict[int, Ranking]:
        """The one-vs-rest ranking of each of the first classes that has a ROC curve."""
        found = map(self.ranking, range(min(len(self.answer.classes), MOST_CURVES)))
        return {label: each for label, each in enumerate(found) if each.is_mixed}

    @cached_property
    def calibration(self) -> Calibration | None:
        """The calibration of the positive class or, with more than two, of each row's likeliest."""
        if (chances := self.answer.probabilities) is None or self.answer.is_compound:
            return None
        said = chances.argmax(1) if len(self.shares) > 2 else self.label
        return calibration(Ranking.of(chances[np.arange(len(chances)), said], self.truth == said))

    @cached_property
    def residuals(self) -> Array | None:
        """The prediction and the residual for a sample of rows, (rows, 2). None for classes."""
        if self.answer.probabilities is not None or self.answer.code.horizon:
            return None
        some = slice(None, None, 1 + (self.truth.size - 1) // _MOST_RESIDUALS)
        said = self.answer.values.flat[some]
        return np.column_stack([said, self.truth.flat[some] - said])

    @cached_property
    def headline(self) -> str:
        """A few words for a caption. With a rare class, the trivial model's stand in brackets."""
        if self.answer.code.tokens:
            nats, right = (score_text(name, self.scores[name]) for name in ("nats", "accuracy"))
            return f"{nats} nats a token, {right} right"
        if self.answer.code.horizon:
            return f"MAE {score_text('mae', self.scores['mae'])}"
        if self.answer.classes and not has_rare_class(self.shares):
            return f"{np.mean(self.answer.values == self.truth):.1%} right"
        if not self.answer.classes:
            return f"R² {score_text('r2', self.scores['r2'])}"
        for_all = np.broadcast_to(self.shares, (len(self.truth), len(self.shares)))
        guess = Prediction(self.answer.code, for_all.argmax(1), for_all)
        own, trivial = (
            [f"{each[name] or 0:.2f}" for name in ("auc", "average_precision", "recall")]
            for each in (self.scores, scores(guess, self.truth, self.shares))
        )
        return f"AUC {own[0]}, AP {own[1]}, recall {own[2]} (trivial {', '.join(trivial)})"

    def worked_out(self) -> "Scored":
        """Computes all that a panel draws, and returns itself. It is meant for a worker thread."""
        _ = self.scores, self.counts, self.calibration, self.residuals
        _ = [(each.roc, each.placed) for each in self.rankings.values()]
        return self

    def gap_to(self, other: "Scored") -> Gap | None:
        """How much more error it has, row by row, on the rows that both were scored on."""
        own, others = self.answer, other.answer
        if own.target != other.answer.target:
            raise DataError(
                f"One predicts {quoted(own.target)} and the other {quoted(others.target)}."
            )
        if own.code.horizon:  # see `intervals`
            return None
        both, *places = np.intersect1d(self.part.rows, other.part.rows, True, return_indices=True)
        by_cost = own.costs is not None and own.costs == others.costs
        errors = [
            (x.answer.costs_of if by_cost else x.answer.squared_errors)(x.truth)[at]
            for x, at in zip((self, other), places, strict=True)
        ]
        measure = "cost" if by_cost else "squared error"
        return gap_of(errors, self._sampling_units[places[0]], measure) if len(both) else None

    @property
    def _known_share(self) -> float:
        return len(self.part) / (len(self.part) + self.strangers)

    @cached_property
    def _sampling_units(self) -> Array:
        """Each row's independent sampling unit, (rows,) from 0: its group, or else itself."""
        if self.units is None:
            return np.arange(len(self.part))
        return np.unique(self.units, return_inverse=True)[1]
