"""Target leakage: inputs that are the target in disguise, and so inflate every score."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from talweg.data.encoding.scaling import center_and_scale, centers_and_scales, standardized
from talweg.data.encoding.targets import Target
from talweg.data.guards.association import bins_of, explained_share, ranks
from talweg.data.table import Column
from talweg.progress import Progress
from talweg.values import Array
from talweg.wording import listed, quoted

_ROWS_JUDGED, _COLUMNS_JUDGED, _CLASSES_JUDGED = 2_000, 100, 20
_FEWEST_ROWS = 20
_EXACT, _NEAR = 2e-3, 0.02  # what a formula may miss, in standard deviations of the target
# The share of the target that one input explains. Honest ones in real tables stay below it.
_SETTLES_CLASS, _SETTLES_AMOUNT = 0.9, 0.95
_PREDICTS = 0.1  # the share that some inputs explain together, if they are of any use


class Leak(NamedTuple):
    """Some columns from which a target follows."""

    target: str
    columns: tuple[str, ...]
    is_copy: bool = False  # whether they only restate it: rescaled, renamed, or as its plain parts
    formula: str = ""  # the formula that gives the target exactly, if any
    is_the_job: bool = False  # whether the formula is all there is to learn

    @property
    def note(self) -> str:
        """The warning that users see about this leak."""
        found = f"follows {'' if self.is_copy else 'almost '}exactly from {listed(self.columns)}."
        if self.formula:
            found = f"follows from a formula that Talweg found: {self.formula}."
        if self.is_the_job:
            return f"The target {quoted(self.target)} {found} The other inputs do not help."
        return (
            f"The target {quoted(self.target)} {found} Leave out what will not be known when you "
            "predict, or the scores will be too optimistic."
        )


class LeakFinder:
    """Judges inputs against one target, on some of the given rows."""

    def __init__(self, target: Target, rows: Array, progress: Progress) -> None:
        self._name, self._progress = target.name, progress
        self._rows = rows[:: 1 + len(rows) // _ROWS_JUDGED]
        self._values, self._has_classes = target.values[self._rows], bool(target.classes)
        if target.classes:  # (rows, classes)
            commonest = np.argsort(-np.bincount(self._values))[:_CLASSES_JUDGED]
            self._goals = (self._values[:, None] == commonest).astype(float)
        else:
            self._goals = ranks(self._values)[:, None]

    def leaks(self, inputs: Sequence[Column]) -> list[Leak]:
        """The inputs that give the target away."""
        distinct = len(np.unique(self._values))
        if len(self._rows) < _FEWEST_ROWS or distinct < 2:
            return []
        if self._has_classes and 2 * distinct > len(self._rows):
            return []  # any column tells apart classes of one row each
        columns = self._likeliest(inputs)
        if copies := [column.name for column in columns if self._restates(column)]:
            return [
                Leak(
                    self._name,
                    tuple(copies),
                    is_copy=True,
                    is_the_job=copies == [c.name for c in inputs],
                )
            ]
        if not self._has_classes and (found := self._formula(columns)):
            rest = [column for column in inputs if column.name not in found.columns]
            # Plain parts of the target are suspect even so, unless they are all there is.
            is_the_job = bool(found.formula) and not (
                rest and (found.is_copy or self.are_informative(rest))
            )
            return [found._replace(is_the_job=is_the_job)]
        # A lone input is the function to be learned.
        near = [
            column.name for column in columns if len(inputs) > 1 and self._nearly_settles(column)
        ]
        return [Leak(self._name, tuple(near))] if near else []

    def are_informative(self, inputs: Sequence[Column]) -> bool:
        """Whether some inputs say anything of use about the target."""
        total, rows = 0.0, len(self._rows)
        for column in self._likeliest(inputs):
            bins = bins_of(column.values[self._rows], ordered=column.kind == "number")
            bins = bins * 10 // (bins.max() + 1) if column.kind == "number" else bins
            bins = np.unique(bins, return_inverse=True)[1]
            share, by_chance = explained_share(bins, self._goals), np.sqrt(2 * bins.max()) / rows
            total += share if share > 3 * by_chance else 0
        return total > _PREDICTS or any(column.kind == "array" for column in inputs)

    def _likeliest(self, inputs: Sequence[Column], most: int = _COLUMNS_JUDGED) -> list[Column]:
        """The inputs to check. Of many numeric ones, those most correlated with the target."""
        columns = [column for column in inputs if column.kind not in ("array", "date")]
        if len(numbers := [c for c in columns if c.kind == "number"]) <= most:
            return columns
        block = np.stack([column.values[self._rows] for column in numbers])
        with np.errstate(all="ignore"):
            block -= np.array([[column.mean or 0] for column in numbers])
            block[np.isnan(block)] = 0
            alike = np.abs(block @ self._goals).max(1) / np.sqrt(np.vecdot(block, block))
        passed = {numbers[i] for i in np.argsort(np.nan_to_num(alike))[:-most]}
        return [column for column in columns if column not in passed]

    def _restates(self, column: Column) -> bool:
        """Whether a column copies the target: one value for each class, or the amount rescaled."""
        self._progress()
        values, goal = column.values[self._rows], self._values
        if self._has_classes:
            first, inverse = np.unique(goal, return_index=True, return_inverse=True)[1:]
            one_each = np.array_equal(values, values[first][inverse], equal_nan=True)
            return one_each and len(np.unique(values[first])) == len(first)
        present = ~np.isnan(values)
        if column.kind != "number" or present.sum() < max(_FEWEST_ROWS, len(values) / 2):
            return False
        own, amounts = standardized(values[present]), goal[present]
        logs = [np.log(amounts + shift) for shift in (0, 1) if amounts.min() + shift > 0]
        return any(abs(np.mean(own * standardized(form))) > 1 - 5e-9 for form in (amounts, *logs))

    def _nearly_settles(self, column: Column) -> bool:
        values, is_number = column.values[self._rows], column.kind == "number"
        # That a cell is missing can settle a class, but not an amount.
        judged = ~np.isnan(values) | self._has_classes
        bins, goals = bins_of(values[judged], ordered=is_number), self._goals[judged]
        if judged.sum() < max(50, len(values) / 2) or bins.max() > len(bins) / 5:
            return False
        if self._has_classes:
            minority = len(goals) - goals.sum(0).max()
            return bool(minority >= 15) and explained_share(bins, goals) > _SETTLES_CLASS
        # A category that sorts the amounts well, such as a city, is what a model should learn.
        return explained_share(bins, goals) > (_SETTLES_AMOUNT if is_number else 0.99)

    def _formula(self, inputs: Sequence[Column]) -> Leak | None:
        """The leak, if the target is a weighted sum of inputs, or nearly a plain sum or product."""
        numbers = [c for c in inputs if c.kind == "number" and c.missing <= 0.2 * len(c.values)]
        numbers = self._likeliest(numbers, len(self._rows) // 4)
        if not numbers:
            return None
        block = np.column_stack([c.values[self._rows] for c in numbers])
        names = [c.name for c in numbers]
        whole = ~np.isnan(block).any(1)
        if whole.sum() < max(_FEWEST_ROWS, 3 * len(names)):
            whole, kept = np.ones(len(block), bool), ~np.isnan(block).any(0)
            block, names = block[:, kept], list(compress(names, kept))
        block, amounts = block[whole], self._values[whole]
        fit = _least_squares(names, block, amounts)
        if fit.missed < _EXACT:
            is_copy = len(fit.names) == 1 or (
                fit.is_plain and abs(fit.offset) < _NEAR * amounts.std()
            )
            return Leak(self._name, fit.names, is_copy, fit.text)
        fits = [fit]
        if amounts.min() > 0:
            positive = (block > 0).all(0)
            logs = np.log(block[:, positive]), np.log(amounts)
            fits.append(_least_squares(list(compress(names, positive)), *logs))
        near = (fit for fit in fits if fit.missed < _NEAR and fit.is_plain)
        return next((Leak(self._name, fit.names) for fit in near), None)


class _Fit(NamedTuple):
    """A linear fit, with only the columns that matter to it."""

    missed: float  # in standard deviations of the amounts
    names: tuple[str, ...] = ()
    weights: Array = np.empty(0)
    offset: float = 0.0

    @property
    def is_plain(self) -> bool:
        """Whether it is a sum, a difference or a mean of several columns."""
        sizes = np.abs(self.weights), self.weights * len(self.weights)
        return len(self.names) > 1 and any(np.allclose(each, 1, atol=0.03) for each in sizes)

    @property
    def text(self) -> str:
        """The fit as a formula such as "3 + 1.8 × km", with at most six columns."""
        pairs = zip(self.weights[:6], self.names, strict=False)
        terms = [f"{weight:+.4g} × {quoted(name)}" for weight, name in pairs]
        terms = [f"{self.offset:+.4g}", *terms] if self.offset else terms
        terms.sort(key=lambda term: term[0] == "-")
        signs = {"+": "+ ", "-": "− "}
        text = " ".join(signs[term[0]] + term[1:].removeprefix("1 × ") for term in terms)
        text = text.removeprefix("+ ")
        return f"{text} + …" if len(self.names) > 6 else text


def _least_squares(names: Sequence[str], block: Array, amounts: Array) -> _Fit:
    if not block.size or not np.ptp(amounts):
        return _Fit(1.0)
    (center, scale), (centers, scales) = center_and_scale(amounts), centers_and_scales(block.T)
    design, goal = block / scales - centers / scales, standardized(amounts)
    shares = np.linalg.lstsq(design, goal)[0]
    missed = float(np.std(goal - design @ shares))
    used = np.abs(shares) > np.clip(2 * missed, 1e-3, _NEAR)
    with np.errstate(over="ignore", invalid="ignore"):
        weights = (shares * scale / scales)[used]
        offset = float(center - weights @ centers[used])
    offset = offset if abs(offset) > _EXACT * scale else 0.0
    return _Fit(missed, tuple(compress(names, used)), weights, offset)
