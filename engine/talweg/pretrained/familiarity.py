"""Tells a photo that is unlike any in training, by the angle between their features."""

import base64
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field

from talweg.values import Array, Value

_MOST_PROTOTYPES, _BLENDED, _FOLDS = 100, 4, 5
_SHARE_FAMILIAR = 0.97  # of the photos that are like those in training


class Familiarity(Value):
    """A few prototypes that stand for the training photos. Each blends several, and so is none."""

    prototypes: str = Field(pattern="^[A-Za-z0-9+/=]+$")  # unit vectors: base64 of float16
    least_cosine: float  # to the nearest of them, below which a photo is unfamiliar

    @classmethod
    def of(cls, features: Array) -> Self:
        """Learns from the features of some training photos, of which each is held out once."""
        points, folds = unit_vectors(features), np.arange(len(features)) % _FOLDS
        parts = [folds == fold for fold in np.unique(folds)] if len(points) > 1 else []
        cosines = [(points[held] @ _prototypes(points[~held]).T).max(1) for held in parts]
        least = np.quantile(np.concatenate(cosines or [[-1]]), 1 - _SHARE_FAMILIAR)
        packed = base64.b64encode(_prototypes(points).astype("<f2").tobytes()).decode()
        return cls(prototypes=packed, least_cosine=round(float(least), 4))

    @cached_property
    def values(self) -> bytes:
        """The prototypes, one after another."""
        return base64.b64decode(self.prototypes)

    def matrix(self, width: int) -> Array:
        """The prototypes, (width, prototypes)."""
        return np.frombuffer(self.values, "<f2").reshape(-1, width).T.astype(float)

    def is_unfamiliar(self, features: Array) -> Array:
        """For each row of features, whether it is far from every prototype."""
        cosines = unit_vectors(features) @ self.matrix(features.shape[1])
        return np.asarray(cosines.max(1) < self.least_cosine)


def unit_vectors(rows: Array) -> Array:
    """The rows, each scaled to a length of 1."""
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12))


def _prototypes(points: Array) -> Array:
    """Each is the mean around the point that is farthest from all those before it."""
    found, nearest = [], np.full(len(points), -1.0)
    for _ in range(min(_MOST_PROTOTYPES, -(-len(points) // 2))):
        farthest = nearest.argmin()
        neighbors = np.argsort(-(points @ points[farthest]))[:_BLENDED]
        found.append(unit_vectors(points[neighbors].mean(0, keepdims=True))[0])
        nearest = np.maximum(nearest, points @ found[-1])
        nearest[farthest] = 1
    return np.array(found)
