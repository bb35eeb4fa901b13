"""How well a network predicts one target, beside a linear model and a trivial guess."""

from dataclasses import dataclass, field

import numpy as np

from talweg.analysis.metrics import (
    PARTS,
    Scores,
    confusion,
    scores,
    sought_classes,
    trivial_answer,
    truth_of,
)
from talweg.analysis.worst import WorstRows, worst_rows
from talweg.data import Dataset, Part
from talweg.pulse import Pulse, unwatched
from talweg.training import Model
from talweg.training.model import Answer
from talweg.values import Array

MOST_CURVES = 40  # classes that get a ROC curve
_CURVE_POINTS = 400
_MOST_RESIDUALS = 800


@dataclass(frozen=True, eq=False)
class Roc:
    points: Array  # (points, 2): the rates of false and of true positives
    area: float


@dataclass(frozen=True, eq=False)
class Standing:
    """One predictor on all rows of one part. A figure that would be 0 / 0 is NaN."""

    scores: Scores
    counts: Array | None = None  # by (true class, predicted class)
    rocs: dict[int, Roc] = field(default_factory=dict)  # each class against the rest
    residuals: Array | None = None  # (some rows, 2): predicted, and actual minus predicted

    @property
    def precision(self) -> Array:
        return self._share_right(0)

    @property
    def recall(self) -> Array:
        return self._share_right(1)

    def _share_right(self, axis: int) -> Array:
        assert self.counts is not None
        with np.errstate(invalid="ignore"):
            shares: Array = self.counts.diagonal() / self.counts.sum(axis)
        return shares


@dataclass(frozen=True, eq=False)
class Judgment:
    rows: int
    classes: tuple[str, ...]
    class_rows: Array
    standings: dict[str, Standing]  # network, linear (once it is trained) and trivial
    worst: WorstRows
    sought: str  # of two classes, the one that precision and recall are of


def judge(
    model: Model, linear: Model | None, dataset: Dataset, target: str, pulse: Pulse = unwatched
) -> dict[str, Judgment]:
    """For each part that has rows."""
    judgments, shares = {}, dataset.class_shares(target)
    for name in PARTS:
        part: Part = getattr(dataset, name)
        if not len(part):
            continue
        truth, standings = truth_of(model, part, target), {}
        answer = model.answer(target, part.inputs, pulse)
        standings["network"] = _standing(answer, truth, shares, pulse)
        if linear:
            standings["linear"] = _standing(
                linear.answer(target, part.inputs, pulse), truth, shares, pulse
            )
        guess = trivial_answer(dataset, target, len(part))
        standings["trivial"] = _standing(guess, truth, shares, pulse)
        sizes = np.bincount(truth, minlength=len(answer.classes)) if answer.classes else np.empty(0)
        sought = answer.classes[sought_classes(shares)[0]] if len(shares) == 2 else ""
        worst = worst_rows(dataset, part, answer, truth)
        judgments[name] = Judgment(len(part), answer.classes, sizes, standings, worst, sought)
    return judgments


def roc(shares: Array, positive: Array) -> Roc | None:
    """Tied shares make one slanting step. None unless both kinds of row occur."""
    if positive.all() or not positive.any():
        return None
    order = np.argsort(-shares)
    ends = np.r_[np.flatnonzero(np.diff(shares[order])), len(order) - 1]
    hits = np.r_[0, np.cumsum(positive[order])[ends]]
    alarms = np.r_[0, ends + 1] - hits
    points = np.column_stack([alarms / alarms[-1], hits / hits[-1]])
    area = float(np.trapezoid(points[:, 1], points[:, 0]))
    if len(points) > _CURVE_POINTS:  # evenly along the curve's length
        kept = np.searchsorted(points.sum(1), np.linspace(0, 2, _CURVE_POINTS))
        points = points[np.unique(kept)]
    return Roc(points, area)


def _standing(answer: Answer, truth: Array, shares: Array, pulse: Pulse) -> Standing:
    if answer.probabilities is None:
        some = slice(None, None, 1 + (len(truth) - 1) // _MOST_RESIDUALS)
        residuals = np.column_stack([answer.values[some], truth[some] - answer.values[some]])
        return Standing(scores(answer, truth, shares), residuals=residuals)
    rocs = {}
    for index, chances in enumerate(answer.probabilities.T[:MOST_CURVES]):
        pulse()
        if curve := roc(chances, truth == index):
            rocs[index] = curve
    return Standing(scores(answer, truth, shares), confusion(answer, truth), rocs)
