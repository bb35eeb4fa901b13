"""Pointing out inputs that are the target in disguise. Only the user knows if that is fair."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from talweg.data.fitting import center_and_scale
from talweg.data.table import Column
from talweg.data.targets import Target
from talweg.data.wording import listed, quoted
from talweg.pulse import Pulse
from talweg.values import Array

_ROWS_JUDGED = 2_000
_MOST_SUMMED = 100
_SLIPS = 0.02  # of the rows outside the largest class


class Giveaway(NamedTuple):
    target: str
    columns: tuple[str, ...]
    exact: bool

    @property
    def note(self) -> str:
        return (
            f"The target {quoted(self.target)} follows {'' if self.exact else 'almost '}exactly "
            f"from {listed(self.columns)}. Leave out what will not be known when you predict, or "
            "the scores will flatter the network."
        )


def find_giveaways(
    inputs: Sequence[Column], target: Target, rows: Array, pulse: Pulse
) -> list[Giveaway]:
    if len(rows) < 20:
        return []
    # Shuffled, so that ties in a file that is sorted by class do not look like a rule.
    rows = np.random.default_rng(0).permutation(rows[:: 1 + len(rows) // _ROWS_JUDGED])
    goal = target.values[rows]
    if target.classes and 2 * len(np.unique(goal)) > len(goal):
        return []  # any column tells apart classes of one row each
    exact = [] if target.classes else _summands(inputs, goal, rows)
    near = []
    for column in inputs:
        pulse()
        if column.kind in ("array", "date") or column.name in exact:
            continue
        values = column.values[rows]
        if target.classes and _renames(values, goal):
            exact.append(column.name)
        elif len(inputs) > 1:  # a lone input is the function to be learned
            follows = _settles_class if target.classes else _ranks_alike
            near += [column.name] * follows(values, goal, column.kind == "number")
    found = Giveaway(target.name, tuple(exact), True), Giveaway(target.name, tuple(near), False)
    return [giveaway for giveaway in found if giveaway.columns]


def _renames(values: Array, classes: Array) -> bool:
    """Whether there is one value for each class, and one class for each value."""
    first, inverse = np.unique(classes, return_index=True, return_inverse=True)[1:]
    one_each = np.array_equal(values, values[first][inverse], equal_nan=True)
    return one_each and len(np.unique(values[first])) == len(first) > 1


def _settles_class(values: Array, classes: Array, ordered: bool) -> bool:
    """Whether each value has one class, or the classes are stretches of an ordered column."""
    sizes = np.bincount(classes)
    minority = len(classes) - sizes.max()
    groups = np.unique(values, return_inverse=True)[1]
    order = np.argsort(groups, kind="stable")
    changes, tied = np.diff(classes[order]) != 0, np.diff(groups[order]) == 0
    by_value = tied.mean() >= 0.8 and (changes & tied).sum() <= _SLIPS * minority
    by_stretch = ordered and changes.sum() < np.count_nonzero(sizes) + _SLIPS * minority
    return bool(minority >= 15 and sizes.max() >= 5 and (by_value or by_stretch))


def _ranks_alike(values: Array, amounts: Array, ordered: bool) -> bool:
    """Whether it is the amount on another scale: its logarithm, or rounded in another unit."""
    present = ~np.isnan(values)
    if not ordered or present.sum() < max(50, len(values) / 2):
        return False
    ranks = [_ranks(series[present]) for series in (values, amounts)]
    return all(map(np.ptp, ranks)) and bool(abs(np.corrcoef(ranks)[0, 1]) > 0.9995)


def _ranks(values: Array) -> Array:
    inverse, counts = np.unique(values, return_inverse=True, return_counts=True)[1:]
    return np.asarray((counts.cumsum() - counts / 2)[inverse])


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
