"""Seeing a column as a code expects it, whatever kind it was read as."""

from collections.abc import Iterable, Sequence

import numpy as np

from talweg.data.dates import days_of
from talweg.data.markers import ALWAYS_MISSING
from talweg.data.numerals import decimal_mark, is_number, parse_numbers
from talweg.data.table import Column, Notation
from talweg.data.wording import folded, quoted
from talweg.errors import DataError
from talweg.values import Array

MISSING = -1
UNSEEN = -2


def missing_labels(own: Iterable[str] | None) -> frozenset[str]:
    """What means missing where no category is spelled so: the user's markers, else the usual."""
    return ALWAYS_MISSING | {"na"} if own is None else frozenset(map(folded, own))


def missing_numbers(markers: Iterable[str] | None, notation: Notation = "") -> list[float]:
    """Those of the markers, such as -200, that are numbers."""
    return list(parse_numbers(list(filter(is_number, markers or ())), notation).tolist())


def as_numbers(column: Column, kind: str, usual: Notation = "") -> Array:
    """(rows,) float64, NaN where a cell is missing or is not of the kind, number or date."""
    if column.kind == "array":
        raise DataError(f"Column {quoted(column.name)} is an array, but one {kind} is needed.")
    if column.kind == "number":
        return column.values
    if kind == "date":
        return days_of(column, usual)
    numbers = parse_numbers(column.labels, decimal_mark(column.labels) or usual)
    return np.asarray(np.append(numbers, np.nan)[column.values])


def as_positions(column: Column, known: Sequence[str], markers: frozenset[str]) -> Array:
    """(rows,) positions in `known`, or MISSING, or UNSEEN.

    A label is matched exactly, else apart from case and spaces, else by value: 1.0 is 01.
    """
    if column.kind == "array":
        raise DataError(f"Column {quoted(column.name)} is an array, but categories are needed.")
    codes, labels = column.categories()
    exact = {label: position for position, label in enumerate(known)}
    loose: dict[str | float, int] = {}
    strangers = [label for label in labels if label not in exact]
    for position, key in enumerate(_loose_keys(known) if strangers else ()):
        loose[key] = UNSEEN if key in loose else position
    for label, key in zip(strangers, _loose_keys(strangers), strict=True):
        exact[label] = loose.get(key, MISSING if folded(label) in markers else UNSEEN)
    return np.asarray(np.array([*(exact[label] for label in labels), MISSING])[codes])


def _loose_keys(labels: Sequence[str]) -> list[str | float]:
    numerals = list(filter(is_number, labels))
    values = dict(zip(numerals, parse_numbers(numerals).tolist(), strict=True))
    return [values.get(label, folded(label)) for label in labels]


def scaled(
    name: str, values: Array, center: float | Sequence[float], scale: float | Sequence[float]
) -> Array:
    """In float64, which keeps the small differences between values near 1e9."""
    with np.errstate(over="ignore"):
        result = np.subtract(values, center, dtype=np.float64)
        result /= scale
    if result.size and max(result.max(), -result.min()) > 1e30:
        worst = values.flat[np.abs(result).argmax()]
        raise DataError(
            f"Column {quoted(name)} holds {worst:g}, which is too large for a network. Correct "
            'it, or list it in the reading option "missing".'
        )
    return np.asarray(result)
