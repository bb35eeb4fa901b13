"""Reads the input columns. Each class gives the values `x` of an encoding's term."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from talweg.data.parsing.dates import parse_dates
from talweg.data.parsing.labels import MISSING, UNSEEN
from talweg.data.parsing.missing import MISSING_AMONG_NUMBERS
from talweg.data.parsing.numbers import as_fractions, parse_as_trained, without_bounds
from talweg.files.exports.standalone.cells import (
    column,
    has_names,
    listed,
    named,
    positions,
    report,
    texts_of,
)
from talweg.files.exports.standalone.generated import (
    INPUTS,
    TARGETS,
)


def features(table: Any) -> NDArray[Any]:
    """The table as the network's inputs, (rows, width)."""
    if hasattr(INPUTS[0], "read_table"):  # a forecast reads its columns together
        return np.asarray(INPUTS[0].read_table(table))
    if not has_names(table):
        table = named(table)
    elif len(INPUTS) == 1 and hasattr(INPUTS[0], "width") and INPUTS[0].column not in table:
        targets = {target.column for target in TARGETS}  # a column for each pixel, beside these
        table = named(np.column_stack([table[name] for name in table if name not in targets]))
    return np.hstack([each.encode(each.read(column(table, each.column))) for each in INPUTS])


def finished(results: dict[str, Any], x: NDArray[Any]) -> dict[str, Any]:
    """The results, with whatever depends on the inputs too, such as which photos are unfamiliar."""
    return dict(INPUTS[0].finished(results, x)) if hasattr(INPUTS[0], "finished") else results


@dataclass
class Number:
    """A column of numbers. `encode` turns them into inputs, with NaN for a missing cell."""

    column: str
    encode: Callable[[Any], Any]
    notation: Any = ""
    unit: str = ""
    span: tuple[float, float] | None = None
    skips_bounds: bool = False  # whether a cell such as <0.5 counts as missing
    figures_above: float | None = None

    def read(self, cells: Any) -> NDArray[Any]:
        return self.numbers(listed(cells))[:, None]

    def numbers(self, cells: NDArray[Any]) -> NDArray[Any]:
        if cells.dtype.kind in "iuf":
            return as_fractions(cells.astype(float), self.figures_above)
        texts = texts_of(cells)
        kept = without_bounds(texts) if self.skips_bounds else texts
        values = parse_as_trained(kept, self.notation, self.unit, self.span, self.figures_above)
        return self.reported(texts, values)

    def reported(self, texts: list[str], values: NDArray[Any]) -> NDArray[Any]:
        unread = {text for text, value in zip(texts, values, strict=True) if np.isnan(value)}
        report(self.column, {t for t in unread if t.casefold() not in MISSING_AMONG_NUMBERS})
        return values


class Date(Number):
    """A column of dates, as days since 1970. A time alone is a share of a day."""

    def numbers(self, cells: NDArray[Any]) -> NDArray[Any]:
        texts = texts_of(cells)
        return self.reported(texts, parse_dates(texts, self.notation))


@dataclass
class Category:
    """A column of labels. `encode` gets each one's place, or one past the last if it is missing."""

    column: str
    encode: Callable[[Any], Any]
    labels: tuple[str, ...]

    def read(self, cells: Any) -> NDArray[Any]:
        texts = texts_of(listed(cells))
        found = positions(texts, self.labels)
        report(self.column, {texts[row] for row in np.flatnonzero(found == UNSEEN)})
        found[found == MISSING] = len(self.labels)
        return found[:, None].astype(float)


@dataclass
class Array:
    """A column of pictures or of rows of numbers, which `encode` gets flattened."""

    column: str
    encode: Callable[[Any], Any]
    width: int
    shape: tuple[int, ...] = ()  # of one picture, as it is to be given

    def read(self, cells: Any) -> NDArray[Any]:
        values = np.asarray(cells, float)
        if self.width not in (values.size, np.prod(values.shape[1:])):
            raise ValueError(f"{self.column!r} must hold {self.width} numbers a row.")
        axes = [n for n in values.shape if n > 1]
        own = [n for n in self.shape if n > 1]
        if own and axes[-1] != self.width and axes[-len(own) :] != own:
            raise ValueError(f"Each picture in {self.column!r} must have the shape {self.shape}.")
        return values.reshape(-1, self.width)


@dataclass
class Steps:
    """A column of sequences, each an array of (steps, channels)."""

    column: str
    encode: Callable[[Any], Any]
    steps: int  # the most that a sequence can have
    channels: tuple[str, ...]

    def read(self, cells: Any) -> NDArray[Any]:
        return padded([np.reshape(each, (-1, len(self.channels))) for each in cells], self.steps)


@dataclass
class Tokens:
    """A column of strings. `encode` gets each character's place among the tokens, or -1."""

    column: str
    encode: Callable[[Any], Any]
    steps: int  # the most that a sequence can have
    tokens: tuple[str, ...]
    start: str = ""  # what stands before each string

    def read(self, cells: Any) -> NDArray[Any]:
        places = {token: place for place, token in enumerate(self.tokens)}
        texts = [self.start + str(cell) for cell in listed(cells)]
        report(self.column, set("".join(texts)) - places.keys())
        return padded([np.array([[places.get(x, -1)] for x in text]) for text in texts], self.steps)


def padded(sequences: list[NDArray[Any]], steps: int) -> NDArray[Any]:
    """Sequences of (steps, values) as flat rows of one length, with NaN past their ends."""
    if not all(0 < len(each) <= steps for each in sequences):
        raise ValueError(f"A sequence must have from 1 to {steps} steps.")
    rows = np.full((len(sequences), steps, sequences[0].shape[1]), np.nan)
    for row, each in zip(rows, sequences, strict=True):
        row[: len(each)] = each
    return rows.reshape(len(rows), -1)
