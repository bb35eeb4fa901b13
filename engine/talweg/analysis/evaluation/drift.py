"""Data drift: which columns of new rows are distributed differently than in training."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from talweg.data import Dataset, Encoder, Encoding
from talweg.data.encoding.compact_rows import Inputs
from talweg.values import Array, Value
from talweg.wording import listed

_BINS, _MOST_ROWS, _MOST_VALUES = 10, 5000, 10_000_000
_NOTABLE = 0.1  # the population stability index's customary warning level


class Spread(Value):
    """The training rows of one column, counted in bins."""

    marks: tuple[float, ...]  # levels: a number's edges, or the commonest categories
    counts: tuple[int, ...] = Field(min_length=1)  # one for each mark, and one for the rest

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if len(self.counts) != len(self.marks) + 1 or min(self.counts) < 0 or not any(self.counts):
            raise ValueError("A column's bins and their counts do not match")
        return self


class Drift(NamedTuple):
    """A column that has moved."""

    column: str
    stability_index: float
    way: str  # in words


def _counted(code: Encoding, levels: Array, marks: Array) -> Array:
    if code.categories:
        counts = (levels[:, None] == marks).sum(0)
        return np.asarray(np.r_[counts, len(levels) - counts.sum()])
    return np.bincount(np.searchsorted(marks, levels), minlength=len(marks) + 1)


def _most_rows(encoder: Encoder) -> int:
    return max(200, min(_MOST_ROWS, _MOST_VALUES // encoder.width))


def spreads_of(dataset: Dataset) -> dict[str, Spread]:
    """A histogram of each input column over the training rows, by name."""
    encoder, found = dataset.encoder, {}
    inputs = dataset.train.subsample(200 if encoder.picture else _most_rows(encoder)).inputs
    for code, place in zip(encoder.inputs, encoder.slices, strict=True):
        levels = code.levels_of(inputs[:, place]).astype(float)
        if code.categories:
            places, counts = np.unique(levels, return_counts=True)
            marks = places[np.argsort(-counts, kind="stable")[:_BINS]]
        else:  # beside a value and never on it, where rounding would decide
            deciles = np.sort(levels)[np.arange(1, _BINS) * len(levels) // _BINS]
            marks = np.unique(np.r_[deciles[0] - 1e-4, deciles + 1e-4].round(5))
        counts = _counted(code, levels, marks)
        found[code.column] = Spread(marks=marks.tolist(), counts=counts.tolist())
    return found


def drifts(encoder: Encoder, spreads: Mapping[str, Spread], inputs: Inputs) -> list[Drift]:
    """The columns that have drifted notably, and by more than chance, the largest drift first."""
    if len(inputs) < _BINS:
        return []
    inputs, found = np.asarray(inputs[:: 1 + len(inputs) // _most_rows(encoder)]), []
    for code, place in zip(encoder.inputs, encoder.slices, strict=True):
        if (spread := spreads.get(code.column)) is None:
            continue
        old = np.array(spread.counts)
        new = _counted(code, levels := code.levels_of(inputs[:, place]), np.array(spread.marks))
        pooled = (old + new)[seen := old + new > 0] / (old.sum() + new.sum())
        before, now = ((x[seen] + 2 * pooled) / (x.sum() + 2) for x in (old, new))
        index, free = float((now - before) @ np.log(now / before)), len(pooled) - 1
        # Pearson's χ², against a bound that few of so many columns pass by chance.
        chi = ((now - before) ** 2 / pooled).sum() / (1 / old.sum() + 1 / new.sum())
        surprise = np.log(30 * len(spreads))
        if index > _NOTABLE and chi > free + 2 * (free * surprise) ** 0.5 + surprise:
            found.append(
                Drift(
                    code.column,
                    index,
                    _way(code, spread, new / new.sum() - old / old.sum(), levels),
                )
            )
    return sorted(found, key=lambda drift: -drift.stability_index)


def _way(code: Encoding, spread: Spread, gains: Array, levels: Array) -> str:
    if code.categories:
        place = int((*spread.marks, -1)[gains.argmax()])
        names = dict(enumerate([*(listed([label]) for label in code.choices), "gaps"]))
        return f"more {names.get(place, 'rare or new values')}"
    if not np.ptp(levels):
        return "empty, or all alike"
    shift = gains @ np.arange(len(gains))
    if abs(shift) < np.abs(gains).sum():
        return "spread otherwise"
    return code.directions[int(shift > 0)]
