"""A few made-up rows that stand for the training rows, so that a file can explain its answers.

Each takes every column from a different one of several similar rows, with its numbers blurred.
Together they keep the columns' spreads and their ties to each other, and none is a real row.
"""

import base64
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from talweg.data import Dataset, Encoder
from talweg.progress import Progress
from talweg.training import Model
from talweg.training.predictor import Prediction
from talweg.values import Array, Value

_FEWEST_KEPT, _MOST_KEPT, _MOST_VALUES = 4, 96, 40_000
_CANDIDATES = 8  # for each row that is kept
_MOST_SAMPLED, _SAMPLED_VALUES = 3000, 3_000_000
_NEIGHBORS, _BLUR = 8, 5  # rows that share in one made-up row, and in one of its numbers


class Background(Value):
    """Synthetic background rows, weighted so that their mean prediction is the training rows'."""

    values: str = Field(pattern="^[A-Za-z0-9+/=]*$")  # encoded rows: base64 of float32
    weights: tuple[float, ...] = Field(min_length=1, max_length=_MOST_KEPT)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if not (self.rows.size and np.isfinite(self.rows).all()):
            raise ValueError("The rows that explanations start from are damaged")
        return self

    @property
    def rows(self) -> Array:
        """The encoded background rows, (rows, 1 + width)."""
        return np.frombuffer(base64.b64decode(self.values), "<f4").reshape(len(self.weights), -1)

    @classmethod
    def of(cls, rows: Array, weights: Array) -> Self:
        """Builds a background from encoded rows and their weights."""
        values = base64.b64encode(rows.astype("<f4").tobytes()).decode()
        return cls(values=values, weights=weights.tolist())


def outputs_of(answer: Prediction) -> Array:
    """Each class's probability, or the predicted amount, as (rows, outputs)."""
    return answer.values[:, None] if answer.probabilities is None else answer.probabilities


def background_of(model: Model, dataset: Dataset, mean: Array, progress: Progress) -> Background:
    """Makes the background rows. `mean` is the first target's mean output on the training rows."""
    encoder, random = dataset.encoder, np.random.default_rng(0)
    kept = int(np.clip(_MOST_VALUES // encoder.width, _FEWEST_KEPT, _MOST_KEPT))
    kept = min(kept, _FEWEST_KEPT * 4) if model.plan.is_spatial else kept
    count = min(_MOST_SAMPLED, max(_SAMPLED_VALUES // encoder.width, _CANDIDATES * kept))
    some = np.sort(random.permutation(len(dataset.train))[:count])
    sample = np.asarray(dataset.train.inputs[some])
    rows = _made_up(encoder, sample, _CANDIDATES * kept, random)
    outputs = outputs_of(model.quick.answers(rows, progress)[0]) - mean
    size = float(np.sqrt((outputs**2).sum(1).mean())) or 1
    places = _places(encoder, rows) - _places(encoder, sample).mean(0)
    chosen = _herded(np.hstack([places, 3 * outputs / size]), _are_real(rows, dataset), kept)
    rows = rows[chosen[np.argsort(outputs[chosen, -1], kind="stable")]]
    rows = rows if len(rows) else sample.mean(0, keepdims=True)
    kept = len(rows)
    # The least change to equal weights that makes the mean prediction exact.
    off = outputs_of(model.answers(rows, progress)[0]) - mean
    terms = np.vstack([np.ones(kept), off.T / size])
    wanted = np.eye(len(terms))[0]
    weights = 1 / kept + np.linalg.lstsq(terms, wanted - terms.mean(1), 1e-9)[0]
    is_sound = np.abs(weights).sum() < 2 and abs(weights.sum() - 1) < 1e-9
    return Background.of(rows, weights if is_sound else np.full(kept, 1 / kept))


def _places(encoder: Encoder, rows: Array) -> Array:
    """The rows as points for measuring distance. Unordered category indexes are scrambled."""
    places = rows.astype(np.float32).clip(-1e6, 1e6)
    for code, own in zip(encoder.inputs, encoder.slices, strict=True):
        if code.is_indexed:
            places[:, own] = np.sin(places[:, own] * 12.9898)
    return places


def _made_up(encoder: Encoder, sample: Array, count: int, random: np.random.Generator) -> Array:
    places = _places(encoder, sample)
    anchors = places[np.resize(random.permutation(len(sample)), count)]
    distances = (places**2).sum(1) - 2 * anchors @ places.T
    some = min(_NEIGHBORS, len(sample))
    near = np.argpartition(distances, some - 1)[:, :some]
    rows, turn = np.ones((count, sample.shape[1]), np.float32), random.integers(some, size=count)
    for number, (code, own) in enumerate(zip(encoder.inputs, encoder.slices, strict=True)):
        values, donors = sample[:, own], near[np.arange(count), (turn + number) % some]
        if code.picture:  # a blend shows no one picture
            rows[:, own] = sum(values[each] for each in near.T) / some
        elif code.is_one_value or code.takes_photos:
            rows[:, own] = code.blurred(values, _blurred)[donors]
        else:  # each position has a donor of its own
            donors = near[:, np.arange(code.width) % some]
            rows[:, own] = np.take_along_axis(code.blurred(values, _blurred), donors, 0)
    return rows


def _blurred(values: Array) -> Array:
    """In each column, a value becomes the mean of the few that stand next to it in size."""
    order, blurred = np.argsort(values, 0), np.empty(values.shape)
    starts = np.arange(0, max(1, len(values) - _BLUR + 1), _BLUR)
    sizes = np.diff(starts, append=len(values))
    sums = np.add.reduceat(np.take_along_axis(values, order, 0).astype(float), starts)
    np.put_along_axis(blurred, order, np.repeat(sums / sizes[:, None], sizes, 0), 0)
    return blurred


def _are_real(rows: Array, dataset: Dataset) -> Array:
    """Whether each synthetic row happens to equal a real row that few others share, (rows,)."""
    encoder = dataset.encoder
    if encoder.takes_pictures or all(code.is_text for code in encoder.inputs):
        return np.zeros(len(rows), bool)  # synthetic pictures and texts are blends, and never real
    direction = np.random.default_rng(0).standard_normal(len(rows.T), np.float32)
    for code, own in zip(encoder.inputs, encoder.slices, strict=True):
        direction[own] *= not code.is_text
    real, made = np.sort(dataset.pool.inputs @ direction), rows @ direction
    twins = np.searchsorted(real, made + 1e-5) - np.searchsorted(real, made - 1e-5)
    return np.asarray((twins > 0) & (twins < _BLUR))


def _herded(points: Array, barred: Array, count: int) -> Array:
    """Herding: the indexes of up to `count` points, chosen greedily to keep their sum near zero."""
    total, chosen = np.zeros(points.shape[1]), []
    # Each comes from a few at a time, or all would lie near the middle.
    for some in np.arange(len(points)).reshape(count, -1):
        misses = ((total + points[some]) ** 2).sum(1)
        if not barred[some].all():
            chosen.append(some[np.where(barred[some], np.inf, misses).argmin()])
            total += points[chosen[-1]]
    return np.array(chosen, int)
