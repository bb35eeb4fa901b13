"""Permutation importance: the score that is lost when one column is shuffled among the rows."""

from dataclasses import dataclass

import numpy as np

from talweg.analysis.evaluation.metrics import has_rare_class, plain_score, scores, truth_of
from talweg.analysis.images import as_images, image_shape_of, shades
from talweg.data import ArrayEncoding, Dataset, Encoder
from talweg.progress import Progress, no_progress
from talweg.training.predictor import Predictor
from talweg.values import Array

_WORK = 3e10  # multiplications in all
_FEWEST_ROWS, _MOST_ROWS = 100, 5000
_SHUFFLED_ROWS = 10_000  # a small part is shuffled many times, up to this many rows in all
_MOST_SHUFFLES = 30


@dataclass(frozen=True, eq=False)
class Importance:
    """The most important column first."""

    names: Array
    measure: str  # accuracy, R², or with a rare class AUC
    lost: Array  # as a mean over the shuffles
    rows: int
    image: Array | None  # for pixels: (height, width), from 0 to 1


def importance(
    model: Predictor, dataset: Dataset, name: str, target: str, progress: Progress = no_progress
) -> Importance:
    """On the part of this name."""
    part, shares = getattr(dataset, name), dataset.class_shares(target)
    measure = "auc" if has_rare_class(shares) else "accuracy" if len(shares) else "r2"
    spans, random = _spans(model.encoder), np.random.default_rng(0)
    affordable = int(_WORK / (len(spans) * model.cost))
    count = min(len(part), max(_FEWEST_ROWS, min(affordable, _MOST_ROWS)))
    shuffles = max(1, min(_MOST_SHUFFLES, min(affordable, _SHUFFLED_ROWS) // count))
    rows = np.tile(random.choice(len(part), count, replace=False), shuffles)
    orders = np.concatenate([random.permutation(count) for _ in range(shuffles)])
    inputs, truth = part.inputs[rows], truth_of(model.encoder.target(target), part)[rows]

    model = model.on(rows)

    def score() -> float:
        answer = model.answer(target, inputs, progress)
        found = (
            scores(answer, truth, shares)["auc"] if measure == "auc" else plain_score(answer, truth)
        )
        return found or 0.0

    whole, lost = score(), np.zeros(len(spans))
    for index, (_, span) in enumerate(spans):
        progress(index / len(spans))
        original = inputs[:, span].copy()
        if (original != original[0]).any():
            inputs[:, span] = original[orders]
            lost[index] = whole - score()
            inputs[:, span] = original
    order, shape = np.argsort(-lost, kind="stable"), image_shape_of(model.encoder)
    image = shades(as_images(lost.clip(0)[None], shape))[0] if shape else None
    return Importance(
        np.array([spans[i][0] for i in order], object), measure, lost[order], count, image
    )


def _spans(encoder: Encoder) -> list[tuple[str, slice]]:
    """A column's inputs move together. Each position of an array counts as a column."""
    spans = []
    for code, place in zip(encoder.inputs, encoder.slices, strict=True):
        if isinstance(code, ArrayEncoding):
            spans += [
                (name, slice(i, i + 1)) for i, name in enumerate(code.feature_names, place.start)
            ]
        else:
            spans.append((code.column, place))
    return spans
