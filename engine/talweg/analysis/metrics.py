"""Scores on each part of the split, in the target's own units."""

import numpy as np

from talweg.data import Dataset, Part
from talweg.pulse import Pulse, unwatched
from talweg.training import Model, Snapshot
from talweg.training.examples import Examples
from talweg.training.model import Answer
from talweg.training.objective import error_at
from talweg.values import Array

PARTS = ("train", "validation", "test")
SCORE_TITLES = {"loss": "loss", "accuracy": "accuracy", "rmse": "RMSE", "mae": "MAE", "r2": "R²"}
Scores = dict[str, float | None]


def truth_of(model: Model, part: Part, target: str) -> Array:
    """Class indexes, or numbers in the target's units."""
    code, stored = model.encoder.target(target), part.targets[target]
    return stored if code.classes else stored.astype(np.float64) * code.scale + code.center


def confusion(answer: Answer, truth: Array) -> Array:
    """Counts by (true class, predicted class)."""
    count = len(answer.classes)
    return np.bincount(truth * count + answer.values, minlength=count**2).reshape(count, count)


def scores(answer: Answer, truth: Array) -> Scores:
    if answer.classes:
        return {"accuracy": float(np.mean(answer.values == truth))}
    residuals, variance = answer.values - truth, float(np.var(truth))
    mean_square = float(np.mean(residuals**2))
    return {
        "rmse": mean_square**0.5,
        "mae": float(np.mean(np.abs(residuals))),
        "r2": 1 - mean_square / variance if variance else None,
    }


def kept_errors(snapshot: Snapshot, dataset: Dataset, pulse: Pulse = unwatched) -> dict[str, float]:
    """E at the kept weights, on all rows of each part. NaN for an empty one."""
    plan, weights = snapshot.plan, snapshot.kept.weights
    return {p: error_at(plan, weights, snapshot.examples(dataset, p), pulse) for p in PARTS}


def part_scores(
    snapshot: Snapshot, dataset: Dataset, part: Part, pulse: Pulse = unwatched
) -> tuple[float, dict[str, Scores]]:
    """The kept weights' loss on all rows of a part, and their scores by target."""
    model, balanced = snapshot.model(), snapshot.settings.balance_classes
    examples = Examples.of(model.plan, dataset, part, balanced=balanced)
    by_target = {
        answer.target: scores(answer, truth_of(model, part, answer.target))
        for answer in model.answers(part.inputs, pulse)
    }
    return error_at(model.plan, model.weights, examples, pulse), by_target
