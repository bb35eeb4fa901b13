"""Learning each input's code from the training rows alone."""

import numpy as np

from talweg.data import limits
from talweg.data.codes import ArrayCode, CategoryCode, InputCode, NumberCode
from talweg.data.conversion import as_numbers
from talweg.data.pixels import Scaling
from talweg.data.table import Column
from talweg.data.wording import quoted
from talweg.errors import DataError
from talweg.values import Array

_VALUES_AT_ONCE = 1 << 20  # of an array column, in float64


def fit_input(column: Column, rows: Array, scale: bool, shared: Scaling | None) -> InputCode:
    """Pixels come with the scaling that they share."""
    if shared and column.kind == "array":
        return ArrayCode(
            column=column.name,
            width=column.values.shape[1],
            image_shape=column.image_shape,
            center=shared.center,
            scale=shared.scale,
            fill=shared.mean,
            span=_span(column, rows),
        )
    if shared:
        # A pixel that was always blank in training has no range of its own.
        code = _fit_number(column, rows, False)
        return code.replace(center=shared.center, scale=shared.scale, span=None)
    if column.kind == "array":
        return _fit_array(column, rows, scale)
    if column.kind in ("number", "date"):
        return _fit_number(column, rows, scale)
    return _fit_category(column, rows)


def center_and_scale(values: Array) -> tuple[float, float]:
    """The mean and standard deviation of (n,) finite values. A constant scales to exactly 0."""
    if values.min() == values.max():
        return float(values[0]), max(1.0, abs(float(values[0])))
    # Dividing by a power of two is exact, and keeps the squares in range.
    unit = 2.0 ** (int(np.frexp(np.abs(values).max())[1]) - 1)
    small = values / unit
    center, spread = float(small.mean()), float(small.std())
    # Differences in the last digit or two, as between 0.1 + 0.2 and 0.3, are not a signal.
    return center * unit, (spread * unit if spread > 1e-15 else 0) or max(1.0, unit)


def _fit_number(column: Column, rows: Array, scale: bool) -> NumberCode:
    values = as_numbers(column, column.kind)[rows]
    absent = np.isnan(values)
    missing = int(absent.sum())
    fill = 0.0 if missing == len(rows) else float(np.median(values[~absent] / 2)) * 2
    values[absent] = fill
    center, spread = center_and_scale(values) if scale else (0.0, 1.0)
    return NumberCode(
        kind="date" if column.kind == "date" else "number",
        column=column.name,
        center=center,
        scale=spread,
        fill=fill,
        # That a value is missing can matter, but a few gaps are too little to learn it from.
        flags_missing=missing >= max(5, 0.02 * len(rows)),
        notation=column.notation,
        unit=column.unit,
        span=(float(values.min()), float(values.max())),
    )


def _fit_category(column: Column, rows: Array) -> CategoryCode:
    counts = np.bincount(column.values[rows] + 1, minlength=len(column.labels) + 1)
    seen = np.flatnonzero(counts[1:])
    if len(seen) > limits.CATEGORIES:
        raise DataError(
            f"Column {quoted(column.name)} has more than {limits.CATEGORIES:,} categories, which "
            "is Talweg's limit. Leave it out, or group its values."
        )
    labels = sorted(column.labels[position] for position in seen)
    return CategoryCode(column=column.name, labels=tuple(labels), flags_missing=bool(counts[0]))


def _fit_array(column: Column, rows: Array, scale: bool) -> ArrayCode:
    width = column.values.shape[1]
    pieces = np.array_split(rows, 1 + len(rows) * width // _VALUES_AT_ONCE)

    def average(power: int, origin: Array) -> Array:
        total, count = np.zeros(()), np.zeros(())
        for piece in pieces:
            block = np.subtract(column.values[piece], origin, dtype=np.float64)
            finite = np.isfinite(block)
            total = total + (block**power).sum(0, where=finite)
            count = count + finite.sum(0)
        return np.asarray(total / np.maximum(count, 1))

    mean = average(1, np.zeros(()))
    code = ArrayCode(
        column=column.name, width=width, fill=tuple(mean.tolist()), span=_span(column, rows)
    )
    if not scale:
        return code
    spread = np.sqrt(average(2, mean))
    spread = np.where(spread > 1e-12 * np.abs(mean), spread, np.maximum(1, np.abs(mean)))
    return code.replace(center=code.fill, scale=tuple(spread.tolist()))


def _span(column: Column, rows: Array) -> tuple[float, float] | None:
    ends = []
    for piece in np.array_split(rows, 1 + len(rows) * column.values.shape[1] // _VALUES_AT_ONCE):
        block = column.values[piece]
        block = block[np.isfinite(block)] if column.missing else block
        ends += [float(block.min()), float(block.max())] if block.size else []
    return (min(ends), max(ends)) if ends else None
