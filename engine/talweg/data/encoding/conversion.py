"""Reads a column as an encoding expects it, whatever kind it was read as."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from talweg.data.notes import Ambiguous, Interpretation
from talweg.data.parsing.dates import AmbiguousDate
from talweg.data.parsing.labels import MISSING, label_positions
from talweg.data.parsing.numbers import parse_numbers
from talweg.data.reading import Notation
from talweg.data.table import Column
from talweg.errors import DataError
from talweg.values import Array
from talweg.wording import quoted


def as_numbers(column: Column, kind: str, usual: Notation = "") -> Array:
    """A column as numbers or dates, (rows,) float64. NaN where a cell is missing or unreadable."""
    if column.kind == "array":
        raise DataError(f"Column {quoted(column.name)} is an array, but one {kind} is needed.")
    if column.kind == "number":
        return column.values
    if kind == "date":
        return days_of(column, usual)
    return np.asarray(np.append(parse_numbers(column.labels, usual), np.nan)[column.values])


def days_of(column: Column, usual: Notation = "") -> Array:
    """A column's dates as days since 1970, (rows,), with NaN where missing.

    `usual` is the order of day and month that training saw.
    """
    try:
        return (column if column.notation or not usual else replace(column, notation=usual)).days
    except AmbiguousDate as doubt:
        raise Ambiguous(
            f"In column {quoted(column.name)}, {quoted(doubt.text)} could have the day or the "
            'month first. Say which with the reading option "day_first".',
            [
                Interpretation("Day first", "day_first", True),
                Interpretation("Month first", "day_first", False),
            ],
        ) from None


def as_positions(column: Column, known: Sequence[str], markers: frozenset[str]) -> Array:
    """Each cell's index among the `known` labels, or MISSING, or UNSEEN, (rows,)."""
    if column.kind == "array":
        raise DataError(f"Column {quoted(column.name)} is an array, but categories are needed.")
    codes, labels = column.categories()
    return np.asarray(np.array([*label_positions(labels, known, markers), MISSING])[codes])
