"""Which rows a run has learned from, and which of its members may be scored on which rows."""

import math
from dataclasses import replace

import numpy as np

from talweg.data.dataset import Dataset, Part
from talweg.data.split import TRAIN, VALIDATION
from talweg.training.model import Model
from talweg.training.snapshot import Snapshot

_MOST_HELD_OUT = 50_000


def was_trained_on(run: Snapshot, dataset: Dataset) -> bool:
    """Whether the data has the run's rows, split and encoding."""
    same_rows = run.split is None or run.split.is_like(dataset.split)
    as_many = run.count > 1 or len(dataset.train) == run.train_rows
    pooled = run.folds is None or run.folds.shape[1] == len(dataset.pool)
    return same_rows and as_many and pooled and dataset.encoder == run.encoder


def member_data(run: Snapshot, dataset: Dataset, index: int) -> Dataset:
    """The data with one member's own training and validation rows."""
    if run.folds is None:
        return dataset
    train, held = (np.flatnonzero(run.folds[index] == part) for part in (TRAIN, VALIDATION))
    return replace(dataset, train=dataset.pool.on(train), validation=dataset.pool.on(held))


def model_for(run: Snapshot, dataset: Dataset, part: str) -> Model:
    """The model to score on a part. A validation row goes to the members that held it out."""
    if run.folds is None or part != "validation":
        return run.model()
    return replace(run.model(), voters=run.folds[:, len(dataset.train) :] == VALIDATION)


def held_out_rows(run: Snapshot, dataset: Dataset) -> tuple[Part, Model]:
    """Held-out rows, and a model that predicts each only with members that did not train on it.

    They are never test rows. With folds they are nearly all the rows, and otherwise the validation
    rows.
    """
    if run.folds is None:
        return dataset.validation.subsample(_MOST_HELD_OUT), run.model()
    rows = np.flatnonzero((voters := run.folds == VALIDATION).any(0))
    rows = rows[:: math.ceil(len(rows) / _MOST_HELD_OUT)]
    return dataset.pool.on(rows), replace(run.model(), voters=voters[:, rows])
