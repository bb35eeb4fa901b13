"""Permutation importance: the score that is lost when one column is shuffled among the rows."""

import math
from dataclasses import dataclass

import numpy as np

from talweg.analysis.decisions.groups import groups_of
from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.metrics import truth_of
from talweg.analysis.evaluation.ranking import Ranking
from talweg.analysis.images import shades
from talweg.data import Part
from talweg.errors import SettingsError
from talweg.progress import Progress, no_progress, within
from talweg.training.predictor import Prediction, positive_classes
from talweg.training.rows import model_for
from talweg.values import Array

_WORK = 3e10  # multiplications in all
_FEWEST_ROWS, _MOST_ROWS, _MOST_VALUES = 100, 5000, 10_000_000
_SHUFFLED_ROWS = 10_000  # a small part is shuffled many times, up to this many rows in all
_MOST_SHUFFLES = 30


@dataclass(frozen=True, eq=False)
class Importance:
    """The permutation importance of each column, the most important first."""

    names: Array
    measure: str  # AUC for classes, which a rare one cannot flatter, and else R²
    lost: Array  # the drop in the score, as a mean over the shuffles
    margins: Array  # half the width of each 95% confidence interval
    rows: int
    image: Array | None  # for pictures: shades for a grid of patches


def importance_of(
    assessment: Assessment, target: str, progress: Progress = no_progress
) -> Importance:
    """Permutation importance on the test rows, or else on the validation or training rows."""
    dataset, name = assessment.dataset, assessment.parts[-1]
    dataset.encoder.require_rows()
    if dataset.encoder.target(target).tokens:
        raise SettingsError(
            "This network predicts at each step, so the importance of its inputs cannot be "
            "measured."
        )
    model, part = model_for(assessment.run, dataset, name), getattr(dataset, name)
    shares, encoder = dataset.class_shares(target), model.encoder
    (spans, grid), random = groups_of(encoder), np.random.default_rng(0)
    affordable = min(int(_WORK / (len(spans) * model.cost)), _MOST_VALUES // encoder.width)
    count = min(len(part), max(_FEWEST_ROWS, min(affordable, _MOST_ROWS)))
    shuffles = max(1, min(_MOST_SHUFFLES, min(affordable, _SHUFFLED_ROWS) // count))
    rows = np.tile(_sampled(part, target, shares, count, random), shuffles)
    # The values that are shuffled in come from all the rows, and not from that sample.
    donors = part.inputs[
        np.concatenate([random.permutation(len(part))[:count] for _ in range(shuffles)])
    ]
    inputs, donors = np.array(part.inputs[rows]), np.asarray(donors)
    truth, model = truth_of(encoder.target(target), part.on(rows)), model.on(rows).quick

    def judge(answers: list[Prediction]) -> tuple[float, Array]:
        answer = next(each for each in answers if each.target == target)
        score, influences = _with_influences(answer, truth, shares)
        return score, influences.reshape(shuffles, -1).sum(0)

    lost, margins, places = np.zeros(len(spans)), np.zeros(len(spans)), list(spans.values())
    step = max(1, _MOST_VALUES // (len(rows) * sum(head.width for head in model.plan.heads)))
    for start in range(0, len(places), step):
        some = [slice(0), *places[start : start + step]]  # the first swaps nothing
        own = within(progress, start / len(places), (len(some) - 1) / len(places))
        judged = map(judge, model.answers_with_substitutes(inputs, donors, some, own))
        whole, influences = next(judged)
        for index, (score, others) in enumerate(judged, start):
            progress()
            lost[index], margins[index] = whole - score, 1.96 * np.linalg.norm(influences - others)
    order, measure = np.argsort(-lost, kind="stable"), "auc" if len(shares) else "r2"
    image = shades(lost.clip(0).reshape(grid)) if grid else None
    names = np.array(list(spans), object)[order]
    return Importance(names, measure, lost[order], margins[order], count, image)


def _sampled(
    part: Part, target: str, shares: Array, count: int, random: np.random.Generator
) -> Array:
    """Rows at random, but with as many of a rare class as there are, up to an equal share."""
    order = random.permutation(len(part))
    if not len(shares):
        return order[:count]
    labels, turns = part.targets[target][order], np.empty(len(part), int)
    sizes = np.bincount(labels)
    turns[np.argsort(labels, kind="stable")] = np.arange(len(part))
    return order[np.argsort(turns - (sizes.cumsum() - sizes)[labels], kind="stable")[:count]]


def _with_influences(answer: Prediction, truth: Array, shares: Array) -> tuple[float, Array]:
    """The score, and each row's influence, whose norm is its standard error (DeLong, 1988)."""
    if answer.probabilities is None:
        errors = answer.squared_errors(truth) / (np.var(truth, 0).mean() or math.inf)
        return 1 - float(errors.mean()), (errors.mean() - errors) / len(errors)
    areas, influences = [], np.zeros(len(truth))
    for sought in positive_classes(shares):
        chances, is_it = answer.probabilities[:, sought], truth == sought
        if (ranking := Ranking.of(chances, is_it)).is_mixed:
            kinds, places = (~is_it).astype(int), np.searchsorted(ranking.chances, chances)
            influences += (ranking.placed[kinds, places] - ranking.area) / ranking.totals[kinds]
            areas.append(ranking.area)
    return float(np.mean(areas or [0.5])), influences / max(1, len(areas))
