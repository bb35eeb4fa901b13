"""Inputs that are the target in disguise, and so flatter every score."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from talweg.data.encoding.fitting import center_and_scale, standardized
from talweg.data.encoding.targets import Target
from talweg.data.table import Column
from talweg.data.wording import listed, quoted
from talweg.progress import Progress
from talweg.values import Array

_ROWS_JUDGED = 2_000
_MOST_SUMMED = 100
_SLIPS = 0.02  # of the rows outside the largest class


class Leak(NamedTuple):
    """Some columns from which a target follows."""

    target: str
    columns: tuple[str, ...]
    exact: bool

    @property
    def note(self) -> str:
        """The warning that users read."""
        return (
            f"The target {quoted(self.target)} follows {'' if self.exact else 'almost '}exactly "
            f"from {listed(self.columns)}. Leave out what will not be known when you predict, or "
            "the scores will flatter the network."
        )


def find_leaks(
    inputs: Sequence[Column], target: Target, rows: Array, progress: Progress
) -> list[Leak]:
    """The inputs that give the target away, judged on some of the given rows."""
    if len(rows) < 20:
        return []
    # Shuffled, so that ties in a file that is sorted by class do not look like a rule.
    rows = np.random.default_rng(0).permutation(rows[:: 1 + len(rows) // _ROWS_JUDGED])
    goal = target.values[rows]
    if target.classes and 2 * len(np.unique(goal)) > len(goal):
        return []  # any column tells apart classes of one row each
    exact, near = ([], []) if target.classes else _summands(inputs, goal, rows)
    for column in inputs:
        progress()
        if column.kind in ("array", "date") or column.name in exact + near:
            continue
        values = column.values[rows]
        same, follows = (_renames, _settles_class) if target.classes else (_restates, _ranks_alike)
        if (target.classes or column.kind == "number") and same(values, goal):
            exact.append(column.name)
        # A lone input is the function to be learned.
        elif len(inputs) > 1 and follows(values, goal, column.kind == "number"):
            near.append(column.name)
    found = Leak(target.name, tuple(exact), True), Leak(target.name, tuple(near), False)
    return [leak for leak in found if leak.columns]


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
    return all(map(np.ptp, ranks)) and bool(abs(np.corrcoef(ranks)[0, 1]) > 0.998)


def _ranks(values: Array) -> Array:
    inverse, counts = np.unique(values, return_inverse=True, return_counts=True)[1:]
    return np.asarray((counts.cumsum() - counts / 2)[inverse])


def _restates(values: Array, amounts: Array) -> bool:
    """Whether, in the rows that have it, it is the amount in another unit, or its logarithm."""
    present = ~np.isnan(values)
    if present.sum() < max(20, len(values) / 2) or not np.ptp(amounts := amounts[present]):
        return False
    logs = [np.log(amounts + shift) for shift in (0, 1) if amounts.min() + shift > 0]
    own = standardized(values[present])
    return any(abs(np.mean(own * standardized(form))) > 1 - 5e-9 for form in (amounts, *logs))


def _summands(inputs: Sequence[Column], amounts: Array, rows: Array) -> tuple[list[str], list[str]]:
    """The columns of which the amounts are a weighted sum; or nearly a plain sum or product."""
    numbers = [c for c in inputs if c.kind == "number" and c.missing <= 0.2 * len(c.values)]
    if len(numbers) > (most := min(_MOST_SUMMED, len(rows) // 4)):
        goal = standardized(amounts)
        alike = [abs(goal @ standardized(np.nan_to_num(c.values[rows]))) for c in numbers]
        numbers = [numbers[i] for i in sorted(np.argsort(alike)[-most:])]
    if not numbers:
        return [], []
    block, names = np.column_stack([c.values[rows] for c in numbers]), [c.name for c in numbers]
    whole = ~np.isnan(block).any(1)
    if whole.sum() < max(20, 3 * len(names)):
        whole, kept = np.ones(len(rows), bool), ~np.isnan(block).any(0)
        block, names = block[:, kept], list(compress(names, kept))
    block, amounts = block[whole], amounts[whole]
    missed, shares, weights = _least_squares(block, amounts)
    if missed < 1e-4:
        return list(compress(names, shares > 1e-3)), []
    fits = [(names, missed, shares, weights)]
    if amounts.min() > 0:
        positive = (block > 0).all(0)
        logs = np.log(block[:, positive]), np.log(amounts)
        fits.append((list(compress(names, positive)), *_least_squares(*logs)))
    for named, missed, shares, weights in fits:
        used = shares > 0.02
        if missed < 0.02 and used.sum() > 1 and np.allclose(np.abs(weights[used]), 1, atol=0.03):
            return [], list(compress(named, used))
    return [], []


def _least_squares(block: Array, amounts: Array) -> tuple[float, Array, Array]:
    """What is missed and each column's part, both in spreads of the amounts, and its weight."""
    if not block.size or not np.ptp(amounts):
        return 1.0, np.zeros(block.shape[1]), np.zeros(block.shape[1])
    design, goal = np.column_stack([standardized(x) for x in block.T]), standardized(amounts)
    shares = np.linalg.lstsq(design, goal)[0]
    with np.errstate(over="ignore"):
        weights = shares * center_and_scale(amounts)[1] / [center_and_scale(x)[1] for x in block.T]
    return float(np.std(goal - design @ shares)), np.abs(shares), weights
