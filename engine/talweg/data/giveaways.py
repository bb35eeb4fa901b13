"""Pointing out inputs that are the target in disguise. Only the user knows if that is fair."""

from collections.abc import Sequence

import numpy as np

from talweg.data.fitting import center_and_scale
from talweg.data.table import Column
from talweg.data.targets import Target
from talweg.data.wording import listed, quoted
from talweg.values import Array

_ROWS_JUDGED = 2_000
_MOST_SUMMED = 100


def giveaway_notes(inputs: Sequence[Column], target: Target, rows: Array) -> list[str]:
    rows = rows[:: 1 + len(rows) // _ROWS_JUDGED]
    if len(rows) < 20:
        return []
    find = _renamings if target.classes else _summands
    names = find(inputs, target.values[rows], rows)
    note = (
        f"The target {quoted(target.name)} follows exactly from {listed(names)}. Ignore what "
        "will not be known when you predict, or the scores will flatter the network."
    )
    return [note] * bool(names)


def _renamings(inputs: Sequence[Column], classes: Array, rows: Array) -> list[str]:
    """The columns that have one value for each class, and one class for each value."""
    first, inverse = np.unique(classes, return_index=True, return_inverse=True)[1:]
    names = []
    for column in inputs:
        if column.kind != "array" and len(first) > 1:
            values = column.values[rows]
            one_each = np.array_equal(values, values[first][inverse], equal_nan=True)
            if one_each and len(np.unique(values[first])) == len(first):
                names.append(column.name)
    return names


def _summands(inputs: Sequence[Column], amounts: Array, rows: Array) -> list[str]:
    """The columns of which the amounts are a weighted sum."""
    numbers = [column for column in inputs if column.kind == "number" and not column.missing]
    if not 0 < len(numbers) <= min(_MOST_SUMMED, len(rows) // 3):
        return []
    design = np.column_stack([_standardized(column.values[rows]) for column in numbers])
    goal = _standardized(amounts)
    weights = np.linalg.lstsq(design, goal)[0]
    if np.std(goal - design @ weights) > 1e-4:
        return []
    return [column.name for column, w in zip(numbers, weights, strict=True) if abs(w) > 1e-3]


def _standardized(values: Array) -> Array:
    center, scale = center_and_scale(values)
    return values / scale - center / scale
