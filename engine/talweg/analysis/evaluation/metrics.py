"""Scores of some answers, in the target's own units."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from talweg.analysis.evaluation.ranking import Ranking
from talweg.data import Part, TargetEncoding
from talweg.network import Plan
from talweg.series.dataset import ACTUAL
from talweg.training.predictor import Prediction, Threshold, positive_classes
from talweg.values import Array

PARTS = ("train", "validation", "test")
PART_WORDS = {"train": "training", "validation": "validation", "test": "test"}
SCORE_TITLES = {
    "loss": "loss",
    "cost": "cost",
    "nats": "nats a token",
    "accuracy": "accuracy",
    "whole_rows": "rows all right",
    "auc": "AUC",
    "average_precision": "avg. precision",
    "recall": "recall",
    "rmse": "RMSE",
    "mae": "MAE",
    "wape": "MAE as a share",
    "r2": "R²",
    "rmse_with_wild": "RMSE with outliers",
    "mae_with_wild": "MAE with outliers",
    "r2_with_wild": "R² with outliers",
}
PREDICTOR_TITLES = {
    "network": "Network",
    "trees": "Trees",
    "svm": "SVM",
    "linear": "Linear",
    "ngrams": "N-grams",
    "theta": "Theta",
    "trivial": "Trivial",
}
Scores = dict[str, float | None]
"""Scores by name, the most informative first. None stands where a score is undefined."""

BY_CUT = "cost", "recall", "accuracy"
"""The scores that a threshold changes."""

_RARE = 0.4  # of an equal share: with two classes, a fifth of the rows
_MOST_REBUILT = 2_000_000  # values
_MOST_CHANCES = 12_000_000  # of tokens
_MOST_RANKED = 10_000_000  # probabilities; past it, evenly spaced rows stand for all


def truth_of(code: TargetEncoding, part: Part) -> Array:
    """A part's true targets: class indexes, or numbers in the target's units."""
    if code.horizon:
        return part.targets[ACTUAL]
    stored = part.target(code.column)
    return stored if code.task == "classify" else code.amounts(stored)


def judged(part: Part, plan: Plan) -> Part:
    """The rows of a part to score: all, or a sample where their answers would fill the memory."""
    if not plan.is_compound:
        return part
    most = _MOST_REBUILT if plan.rebuilds else _MOST_CHANCES
    return part.subsample(
        max(100 if plan.rebuilds else 10, most // max(plan.widths[h.source] for h in plan.heads))
    )


def confusion(answer: Prediction, truth: Array) -> Array:
    """The confusion matrix: counts by (true class, predicted class)."""
    count = len(answer.classes)
    return np.bincount(truth * count + answer.values, minlength=count**2).reshape(count, count)


def has_rare_class(shares: Array) -> bool:
    """Whether accuracy would flatter a model that ignores a class. `shares` are the classes'."""
    return len(shares) > 0 and bool(shares.min() * len(shares) < _RARE)


def amount_scores(said: Array, truth: Array, weights: Array | None = None) -> Scores:
    """The RMSE, MAE and R² of numeric predictions. `weights` say how much each row counts."""

    def mean(values: Array) -> float:
        return float(np.average(values, weights=weights))

    residuals = said - truth
    squared, variance = mean(residuals**2), mean((truth - np.average(truth, 0, weights)) ** 2)
    r2 = 1 - squared / variance if variance and np.ptp(truth, 0).any() else None
    return {"rmse": squared**0.5, "mae": mean(np.abs(residuals)), "r2": r2}


def forecast_scores(said: Array, truth: Array) -> Scores:
    """The MAE and the RMSE over the known periods, and the MAE over their mean size (WAPE)."""
    known = truth[is_known := ~np.isnan(truth)]
    found, size = amount_scores(said[is_known], known), float(np.abs(known).mean())
    wape = (found["mae"] or 0) / size if size else None
    return {"mae": found["mae"], "rmse": found["rmse"], "wape": wape}


def count_scores(counts: Array, shares: Array, cut: Threshold | None) -> Scores:
    """The scores that follow from a confusion matrix: recall, accuracy and any cost."""
    sizes = counts.sum(1)
    return {
        **({"cost": float((counts * cut.prices).sum())} if cut and cut.costs else {}),
        "recall": _mean([counts[c, c] / sizes[c] for c in positive_classes(shares) if sizes[c]]),
        "accuracy": float(counts.trace() / sizes.sum()),
    }


def in_order(found: Scores, shares: Array, cut: Threshold | None) -> Scores:
    """The scores in display order. Accuracy leads, unless a class is rare or a threshold is set."""
    names = ["cost", "auc", "average_precision", "recall"]
    names.insert(len(names) if cut or has_rare_class(shares) else 0, "accuracy")
    return {name: found[name] for name in names if name in found}


def scores(answer: Prediction, truth: Array, shares: Array) -> Scores:
    """The scores of some predictions. `shares` are the classes' shares of the training rows.

    With several classes, AUC, average precision and recall are means over those that occur.
    """
    if answer.code.tokens:
        return {
            name: float(a.sum() / b.sum()) for name, (a, b) in token_totals(answer, truth).items()
        }
    if answer.code.horizon:
        return forecast_scores(answer.values, truth)
    if answer.probabilities is None:
        return amount_scores(answer.values, truth)
    sought = positive_classes(shares)
    some = slice(None, None, 1 + len(truth) * len(sought) // _MOST_RANKED)
    rankings = (Ranking.of(answer.probabilities[some, c], truth[some] == c) for c in sought)
    ranked = [(each.area, each.average_precision) for each in rankings if each.is_mixed]
    found = count_scores(confusion(answer, truth), shares, answer.cut)
    found["auc"], found["average_precision"] = (_mean([x[i] for x in ranked]) for i in (0, 1))
    return in_order(found, shares, answer.cut)


def token_totals(answer: Prediction, truth: Array) -> dict[str, tuple[Array, Array]]:
    """Each score of tokens as a ratio of two sums, with every row's part of both."""
    is_real = truth > 0
    counts, right = is_real.sum(1), (is_real & (answer.values == truth)).sum(1)
    return {
        "nats": (-np.log(answer.chances_of(truth).clip(1e-300)).sum(1), counts),
        "accuracy": (right, counts),
        "whole_rows": (right == counts, np.ones(len(truth))),
    }


def _mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None


def score_text(name: str, value: float | None) -> str:
    """A score as it is shown."""
    if value is None or value != value:
        return "–"
    style = {
        "accuracy": "z.1%",
        "recall": "z.1%",
        "whole_rows": "z.1%",
        "wape": "z.1%",
        "nats": "z.3f",
        "r2": "z.3f",
        "auc": ".3f",
        "average_precision": ".3f",
    }
    usual = ",.0f" if 1000 <= abs(value) < 1e9 else ".4g"
    return format(value, style.get(name.removesuffix("_with_wild"), usual)).replace("-", "−")


def range_text(name: str, pair: tuple[float, float] | None) -> str:
    """An interval as it is shown."""
    return " to ".join(score_text(name, end) for end in pair) if pair else "–"


def spread_text(name: str, pair: tuple[float, float] | None) -> str:
    """A mean and its standard deviation, as they are shown."""
    return " ± ".join(score_text(name, each) for each in pair) if pair else "–"


class Calibration(NamedTuple):
    """Whether probabilities mean what they say, over bins of equally many rows."""

    points: Array  # (bins, 2): the mean probability, and the share of rows where it came true
    error: float  # the mean gap between the two: the expected calibration error


def calibration(ranking: Ranking) -> Calibration:
    """The calibration curve. Rows of one probability that span two bins are shared between them."""
    sizes = ranking.sought + ranking.others
    rows = np.r_[0, sizes.cumsum()]
    edges = np.linspace(0, rows[-1], 1 + min(max(rows[-1] // 20, 1), 10))
    sums = (np.r_[0, each.cumsum()] for each in (ranking.chances * sizes, ranking.sought))
    points = np.column_stack([np.diff(np.interp(edges, rows, x)) / np.diff(edges) for x in sums])
    return Calibration(points, float(np.abs(points[:, 0] - points[:, 1]).mean()))


def predictor_titles(present: Collection[str]) -> dict[str, str]:
    """The titles of some predictors, in the usual order. A trivial forecast repeats a season."""
    titles = PREDICTOR_TITLES | ({"trivial": "Last season"} if "theta" in present else {})
    return {who: title for who, title in titles.items() if who in present}
