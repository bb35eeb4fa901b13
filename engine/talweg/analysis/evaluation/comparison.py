"""How well a network predicts one target, beside the baselines and a trivial guess."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from talweg.analysis.evaluation.baselines import Baseline
from talweg.analysis.evaluation.metrics import (
    PARTS,
    Calibration,
    Scores,
    calibration,
    confusion,
    scores,
    sought_classes,
    truth_of,
)
from talweg.analysis.evaluation.remembered import part_answers, remembered
from talweg.analysis.evaluation.worst_rows import WorstRows, worst_rows
from talweg.data import Dataset
from talweg.progress import Progress, no_progress
from talweg.training import Snapshot
from talweg.training.predictor import Prediction, Trivial
from talweg.values import Array

MOST_CURVES = 40  # classes that get a ROC curve
_CURVE_POINTS = 400
_MOST_RESIDUALS = 800


@dataclass(frozen=True, eq=False)
class Roc:
    """An ROC curve, (points, 2) of false and true positive rates, and the area under it."""

    points: Array
    area: float


@dataclass(frozen=True, eq=False)
class PredictorScores:
    """One predictor on all rows of one part. A figure that would be 0 / 0 is NaN."""

    scores: Scores
    counts: Array | None = None  # by (true class, predicted class)
    rocs: dict[int, Roc] = field(default_factory=dict)  # each class against the rest
    residuals: Array | None = None  # (some rows, 2): predicted, and actual minus predicted
    calibration: Calibration | None = None

    @property
    def precision(self) -> Array:
        """For each class, the share right among the rows given that class."""
        return self._share_right(0)

    @property
    def recall(self) -> Array:
        """For each class, the share of its rows that were found."""
        return self._share_right(1)

    def _share_right(self, axis: int) -> Array:
        assert self.counts is not None
        with np.errstate(invalid="ignore"):
            shares: Array = self.counts.diagonal() / self.counts.sum(axis)
        return shares


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The predictors side by side, on one part of the split and one target."""

    rows: int
    classes: tuple[str, ...]
    class_rows: Array
    predictors: dict[str, PredictorScores]  # network, the baselines that are ready, and trivial
    worst: WorstRows
    sought: str  # of two classes, the one that precision and recall are of


def evaluate(
    run: Snapshot,
    baselines: Sequence[Baseline],
    dataset: Dataset,
    target: str,
    progress: Progress = no_progress,
    parts: Sequence[str] = PARTS,
) -> dict[str, Evaluation]:
    """For each of these parts that has rows."""
    evaluations, shares = {}, dataset.class_shares(target)
    for name in parts:
        if not len(getattr(dataset, name)):
            continue
        part, own = part_answers(run, dataset, name, progress)[:2]
        answers = {"network": (answer := next(each for each in own if each.target == target))}
        for each in baselines:
            if rival := each.by_part.get(name):
                work = partial(rival.answer, target, part.inputs, progress)
                answers[each.name] = remembered(rival, dataset, (name, target), work, progress)
        answers["trivial"] = Trivial(dataset).answer(target, part.inputs)
        if (cut := run.threshold) and cut.target == target:  # or the cut would pass for skill
            for key in answers.keys() & {"linear", "trees"}:  # an SVM's margin is no probability
                if (chances := answers[key].probabilities) is not None:
                    answers[key] = replace(answers[key], values=cut.decide(chances))
        truth = truth_of(answer.code, part)
        predictors = {key: _scored(each, truth, shares, progress) for key, each in answers.items()}
        if "svm" in predictors:
            predictors["svm"] = replace(predictors["svm"], calibration=None)
        sizes = np.bincount(truth, minlength=len(answer.classes)) if answer.classes else np.empty(0)
        sought = answer.classes[sought_classes(shares)[0]] if len(shares) == 2 else ""
        worst = worst_rows(dataset, part, answer, truth)
        evaluations[name] = Evaluation(len(part), answer.classes, sizes, predictors, worst, sought)
    return evaluations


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


def _scored(answer: Prediction, truth: Array, shares: Array, progress: Progress) -> PredictorScores:
    if answer.probabilities is None:
        some = slice(None, None, 1 + (truth.size - 1) // _MOST_RESIDUALS)
        said = answer.values.flat[some]
        residuals = np.column_stack([said, truth.flat[some] - said])
        return PredictorScores(scores(answer, truth, shares), residuals=residuals)
    rocs = {}
    for index, chances in enumerate(answer.probabilities.T[:MOST_CURVES]):
        progress()
        if curve := roc(chances, truth == index):
            rocs[index] = curve
    found, counts = scores(answer, truth, shares), confusion(answer, truth)
    return PredictorScores(found, counts, rocs, calibration=calibration(answer, truth, shares))
