"""The training photos that a pretrained network finds most like a given one."""

from typing import NamedTuple

import numpy as np

from talweg.analysis.images import pictures_at
from talweg.data import Dataset
from talweg.pretrained import PhotoEncoding
from talweg.pretrained.familiarity import unit_vectors
from talweg.values import Array

_SHOWN = 6


class Neighbors(NamedTuple):
    """The nearest photos, the nearest first."""

    rows: Array  # in the table
    pictures: Array  # as from `pictures_at`
    targets: Array  # the first target's value in each


def nearest_photos(dataset: Dataset, row: Array) -> Neighbors:
    """The photos, among all but the test rows, at the smallest angle to an encoded row."""
    (code,), target, pool = dataset.encoder.inputs, dataset.encoder.targets[0], dataset.pool
    assert isinstance(code, PhotoEncoding)
    features = slice(1, 1 + code.backbone.features)
    cosines = unit_vectors(pool.inputs[:, features]) @ row[features]
    nearest = np.argsort(-cosines, kind="stable")[:_SHOWN]
    truth = pool.targets[target.column][nearest]
    targets = target.decoded(truth if target.classes else target.amounts(truth))
    return Neighbors(pool.rows[nearest], pictures_at(dataset, pool, nearest), targets)
