"""Scores of some answers, in the target's own units."""

from typing import NamedTuple

import numpy as np

from talweg.data import Dataset, Part, TargetEncoding
from talweg.network import Plan
from talweg.training.predictor import Prediction, Trivial
from talweg.values import Array

PARTS = ("train", "validation", "test")
SCORE_TITLES = {
    "loss": "loss",
    "accuracy": "accuracy",
    "auc": "AUC",
    "average_precision": "avg. precision",
    "recall": "recall",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}
PREDICTOR_TITLES = {
    "network": "Network",
    "trees": "Trees",
    "svm": "SVM",
    "linear": "Linear",
    "trivial": "Trivial",
}
Scores = dict[str, float | None]
"""The one that says most comes first. None stands where a score has no meaning."""

_RARE = 0.4  # of an equal share: with two classes, a fifth of the rows
_MOST_REBUILT = 2_000_000  # values
_MOST_RANKED = 10_000_000  # probabilities; past it, evenly spaced rows stand for all


def truth_of(code: TargetEncoding, part: Part) -> Array:
    """Class indexes, or numbers in the target's units."""
    stored = part.target(code.column)
    return stored if code.classes else code.amounts(stored)


def judged(part: Part, plan: Plan) -> Part:
    """All its rows, but for an autoencoder only as many as keep the answers small."""
    return part.spread(max(100, _MOST_REBUILT // plan.shape.inputs)) if plan.rebuilds else part


def confusion(answer: Prediction, truth: Array) -> Array:
    """Counts by (true class, predicted class)."""
    count = len(answer.classes)
    return np.bincount(truth * count + answer.values, minlength=count**2).reshape(count, count)


def has_rare_class(shares: Array) -> bool:
    """Whether accuracy would flatter a model that ignores a class. `shares` are the classes'."""
    return len(shares) > 0 and bool(shares.min() * len(shares) < _RARE)


def sought_classes(shares: Array) -> list[int]:
    """Those whose AUC, precision and recall count: of two the rarer, or the second if alike."""
    return list(range(len(shares))) if len(shares) != 2 else [int(shares[0] >= 0.4)]


def plain_score(answer: Prediction, truth: Array) -> float | None:
    """Accuracy, or R²."""
    if answer.classes:
        return float(np.mean(answer.values == truth))
    variance = float(np.var(truth, 0).mean())
    return 1 - float(np.mean((answer.values - truth) ** 2)) / variance if variance else None


def scores(answer: Prediction, truth: Array, shares: Array) -> Scores:
    """Of several classes, AUC, average precision and recall are means over those that occur.

    `shares` are the classes' in the training rows. With a rare one, accuracy comes last.
    """
    if answer.probabilities is None:
        residuals = answer.values - truth
        return {
            "rmse": float(np.mean(residuals**2)) ** 0.5,
            "mae": float(np.mean(np.abs(residuals))),
            "r2": plain_score(answer, truth),
        }
    sought, counts = sought_classes(shares), np.bincount(truth, minlength=len(shares))
    some = slice(None, None, 1 + len(truth) * len(sought) // _MOST_RANKED)
    rankings = [_ranking(answer.probabilities[some, c], truth[some] == c) for c in sought]
    found = np.bincount(truth[answer.values == truth], minlength=len(shares))
    of_classes = {
        "auc": _mean([each[0] for each in rankings if each]),
        "average_precision": _mean([each[1] for each in rankings if each]),
        "recall": _mean([found[c] / counts[c] for c in sought if counts[c]]),
    }
    accuracy = {"accuracy": plain_score(answer, truth)}
    return of_classes | accuracy if has_rare_class(shares) else accuracy | of_classes


def _mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None


def _ranking(chances: Array, positive: Array) -> tuple[float, float] | None:
    """The area under the ROC curve, and the average precision. None without both kinds of row."""
    hits, others = np.sort(chances[positive]), np.sort(chances[~positive])
    if not (len(hits) and len(others)):
        return None
    below, up_to = (np.searchsorted(others, hits, side) for side in ("left", "right"))
    hits_above = len(hits) - np.searchsorted(hits, hits)
    precision = hits_above / (hits_above + len(others) - below)
    return float((below + up_to).mean() / 2 / len(others)), float(precision.mean())


def score_text(name: str, value: float | None) -> str:
    """A score as it is shown."""
    if value is None or value != value:
        return "–"
    style = {
        "accuracy": "z.1%",
        "recall": "z.1%",
        "r2": "z.3f",
        "auc": ".3f",
        "average_precision": ".3f",
    }
    usual = ",.0f" if 1000 <= abs(value) < 1e9 else ".4g"
    return format(value, style.get(name, usual)).replace("-", "−")


def range_text(name: str, pair: tuple[float, float] | None) -> str:
    """An interval as it is shown."""
    return " to ".join(score_text(name, end) for end in pair) if pair else "–"


def spread_text(name: str, pair: tuple[float, float] | None) -> str:
    """A mean and its standard deviation, as they are shown."""
    return " ± ".join(score_text(name, each) for each in pair) if pair else "–"


def headline(answer: Prediction, truth: Array, dataset: Dataset) -> str:
    """A few words for a caption. With a rare class, the trivial model's stand in brackets."""
    shares = dataset.class_shares(answer.target)
    if not has_rare_class(shares):
        score = plain_score(answer, truth)
        return f"{score:.1%} right" if answer.classes else f"R² {score_text('r2', score)}"
    guess = Trivial(dataset).guess(answer.code, len(truth))
    own, trivial = (
        [f"{x or 0:.2f}" for x in scores(a, truth, shares).values()] for a in (answer, guess)
    )
    return f"AUC {own[0]}, AP {own[1]}, recall {own[2]} (trivial {', '.join(trivial[:3])})"


class Calibration(NamedTuple):
    """Whether probabilities mean what they say, over bins of equally many rows."""

    points: Array  # (bins, 2): the mean probability, and the share of rows where it came true
    error: float  # the mean gap between the two: the expected calibration error


def calibration(answer: Prediction, truth: Array, shares: Array) -> Calibration:
    """Of two classes for the sought one, and of more for whichever is likeliest in each row."""
    assert answer.probabilities is not None
    said = answer.probabilities.argmax(1) if len(shares) > 2 else sought_classes(shares)[0]
    chances = answer.probabilities[np.arange(len(truth)), said]
    bins = np.array_split(np.argsort(chances), min(max(len(truth) // 20, 1), 10))
    points = np.array([(chances[own].mean(), (truth == said)[own].mean()) for own in bins])
    return Calibration(points, float(np.abs(points[:, 0] - points[:, 1]).mean()))
