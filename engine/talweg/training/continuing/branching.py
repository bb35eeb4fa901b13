"""Going on from trained weights under another design, without scoring them on rows they saw."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from talweg.data import Dataset, Table
from talweg.data.settings import ENCODING
from talweg.data.split import TRAIN, VALIDATION
from talweg.progress import Progress
from talweg.training.design import Design
from talweg.training.snapshot import Snapshot


def branch_data(
    design: Design,
    table: Table,
    parent: Snapshot,
    parents_table: Callable[[], Table],
    progress: Progress,
) -> tuple[Design, Dataset]:
    """The design and data for a run that starts from `parent`'s weights.

    Rows that the weights trained on go on training, and those that chose them are never tested.
    They keep their encoding too, unless the design asks for other inputs or scaling.
    """
    before = parent.design.data
    same_folds = parent.folds is None or design.training.folds
    if design.data_key == parent.design.data_key and same_folds:
        return design, parent.dataset(table, progress)
    split = parent.split or parent.dataset(parents_table(), progress).split
    if parent.folds is not None:  # some member has learned from each validation row too
        split = replace(split, parts=np.where(split.parts == VALIDATION, TRAIN, split.parts))
    design = design.replace(data=design.data.replace(seen=(*before.seen, *split.seen())))
    same_model = design.data_key.pretrained == parent.design.data_key.pretrained
    is_alike = same_model and all(
        getattr(before, name) == getattr(design.data, name) for name in ENCODING
    )
    old, names = parent.encoder, set(table.names)
    same_inputs = {*before.ignored} & names == {*design.data.ignored} & {*old.columns}
    same_targets = design.data_key.targets_in(table) == tuple(code.column for code in old.targets)
    keeps = (
        is_alike and same_inputs and same_targets and {*design.data.included} <= {*before.included}
    )
    return design, design.data_key.prepare(table, progress, old if keeps else None)
