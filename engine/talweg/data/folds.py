"""Cross-validation: the training and validation rows split into folds, one for each member."""

from collections.abc import Sequence

import numpy as np

from talweg.data.dataset import Dataset
from talweg.data.encoding.targets import Target
from talweg.data.split import TRAIN, UNUSED, VALIDATION, stratified, units_of
from talweg.values import Array

_MOST_FOLDS = 10  # further members take their folds from another deal
_FEWEST_UNITS = 4  # in a fold: rows, groups or moments
_LATEST = 0.3  # of rows in time, the share from which the folds are taken


def assign_folds(dataset: Dataset, members: int, seed: int) -> Array | None:
    """Each member's split of the pool, (members, pool rows) int8: TRAIN, VALIDATION or UNUSED.

    None if there are too few rows. Duplicates and groups stay together. In a split by time, a
    member trains only on rows older than its fold.
    """
    split, table, pool = dataset.split, dataset.table, dataset.pool
    order = np.argsort(pool.rows)
    column = table.column(split.column) if split.column else None
    units = np.empty(len(pool), int)
    units[order] = units_of(table, pool.rows[order], split.kind, column)
    firsts, sizes = np.unique(units, return_index=True, return_counts=True)[1:]
    count, in_time = min(members, _MOST_FOLDS), split.kind in ("time", "in_order")
    share = max(_LATEST, len(dataset.validation) / len(pool)) if in_time else 1
    if len(sizes) * share < _FEWEST_UNITS * count:
        return None
    targets: Sequence[Target] = [
        Target(code.column, pool.targets[code.column], code.classes)
        for code in dataset.encoder.targets
    ]
    folds = np.empty((members, len(pool)), np.int8)
    for member in range(members):
        own = member % count
        if not own:
            line = np.arange(len(sizes))
            line = line if in_time else stratified(firsts, targets, seed + 1 + member)[0]
            dealt = np.empty(len(line), int)
            middles = sizes[line].cumsum() - sizes[line] / 2
            dealt[line] = middles * count / (len(pool) * share)
        parts = np.where(dealt == own, VALIDATION, TRAIN)
        folds[member] = np.where(dealt < own, UNUSED, parts)[units] if in_time else parts[units]
    return folds if all((folds == part).any(1).all() for part in (TRAIN, VALIDATION)) else None
