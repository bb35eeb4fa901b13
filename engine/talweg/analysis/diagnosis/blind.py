"""The blind error: that of the best answer that ignores the inputs. It is the scale of errors."""

import numpy as np

from talweg.data import Dataset
from talweg.network.heads import ClassificationHead, ForecastHead, Head
from talweg.network.losses import SigmoidCrossEntropy, Typed
from talweg.runtime.examples import Examples
from talweg.training import Design
from talweg.values import Array


def blind_error(design: Design, dataset: Dataset) -> float:
    """The blind error on the training rows, under the design's own losses."""
    plan, balanced = design.plan(dataset.encoder), design.training.balance_classes
    examples = Examples.of(plan, dataset, dataset.train, balanced=balanced)
    parts = zip(plan.heads, examples.answers, examples.class_weights, strict=True)
    return max(sum(head.weight * _of_head(head, y, weights) for head, y, weights in parts), 1e-6)


def _of_head(head: Head, answers: Array, class_weights: Array | None) -> float:
    if head.is_sequence:
        shares = np.bincount(answers[answers > 0]) / np.count_nonzero(answers)
        return float(-(shares[shares > 0] @ np.log(shares[shares > 0])))
    if isinstance(head, ForecastHead):  # its error is a mean over the known periods
        answers = answers[~np.isnan(answers)][None]
    if isinstance(head.loss, Typed):
        y = (
            head.codebook()[:, answers]
            if isinstance(head, ClassificationHead)
            else answers.astype(np.float64)
        )
        return head.loss.best_constant_error(y)
    if not head.classes:
        y = answers.astype(np.float64)
        if head.loss.name == "absolute":
            return float(np.abs(y - np.median(y, 1, keepdims=True)).mean(1).sum())
        return float(y.var(1).sum())
    counts = np.bincount(answers, minlength=head.classes)
    weighted = counts * (1.0 if class_weights is None else class_weights)
    on = (weighted / weighted.sum())[-head.width :].clip(1e-12, 1 - 1e-12)  # for each unit
    off, span = 1 - on, 1 - head.low
    if head.loss.name == "cross_entropy":
        per_unit = isinstance(head.loss, SigmoidCrossEntropy)
        return float(-(on @ np.log(on)) - per_unit * (off @ np.log(off)))
    return float(
        span**2 * (on @ off) if head.loss.name == "squared" else span * np.minimum(on, off).sum()
    )
