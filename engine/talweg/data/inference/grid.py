"""What every format is read into, before any column has a kind."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from talweg.data.options import CellKind
from talweg.data.parsing.numbers import decimal_mark
from talweg.data.parsing.text import cell_text, spell_number, tidied
from talweg.data.table import Notation
from talweg.data.wording import are_tidy
from talweg.values import Array

Sampled = TypeVar("Sampled")


def spread_sample(items: Sequence[Sampled]) -> Sequence[Sampled]:
    """Up to 2,000 from end to end: enough to judge a column by."""
    return items[:: 1 + len(items) // 2_000]


def may_repeat(texts: list[str]) -> bool:
    """For a million names, sorting their hashes is faster than building a set."""
    hashes = np.sort(np.fromiter(map(hash, texts), np.int64, len(texts)))
    return bool((hashes[1:] == hashes[:-1]).any())


@dataclass
class Cells:
    """One column. Each different text is held once, so work on texts is done once."""

    values: Array  # (rows,) positions in `texts`; without texts, float64 with NaN where blank
    texts: list[str] | None = None
    mark: Notation = ""  # the decimal mark that its first rows need
    kind: CellKind | None = None  # where the format declares one
    untidy: Sequence[str] = ()  # texts as they were written, where tidying changed them
    is_typed_text: bool = False  # strings from Python, which mean what they say

    @classmethod
    def of_texts(cls, cells: Array) -> Self:
        """From (rows,) strings."""
        if may_repeat(cells[:1_000].tolist()) or may_repeat(cells.tolist()):
            positions, raw = pd.factorize(cells)
        else:
            positions, raw = np.arange(len(cells)), cells
        if are_tidy(listed := raw.tolist()):
            return cls(positions.astype(np.int32), listed)
        tidy = np.array([tidied(text) for text in listed], dtype=object)
        merged, texts = pd.factorize(tidy)
        untidy = raw[raw != tidy].tolist()
        return cls(merged.astype(np.int32)[positions], texts.tolist(), untidy=untidy)

    @classmethod
    def of_objects(cls, cells: Collection[Any]) -> Self:
        """From a mix of texts, numbers, dates and gaps."""
        column = cls.of_texts(np.array([cell_text(cell) for cell in cells], dtype=object))
        column.mark = decimal_mark({cell for cell in islice(cells, 1_000) if isinstance(cell, str)})
        return column

    def as_texts(self) -> Self:
        if self.texts is not None:
            return self
        positions, numbers = pd.factorize(self.values, use_na_sentinel=False)
        return type(self)(positions, ["" if n != n else spell_number(n) for n in numbers.tolist()])

    def equal_to(self, text: str) -> Array:
        """(rows,) whether each cell holds the text."""
        if self.texts is not None and text in self.texts:
            return np.asarray(self.values == self.texts.index(text))
        return np.zeros(len(self.values), bool)

    def blank(self) -> Array:
        return np.isnan(self.values) if self.texts is None else self.equal_to("")

    def text_at(self, row: int) -> str:
        if self.texts is None:
            return "" if np.isnan(self.values[row]) else f"{self.values[row]:g}"
        return str(self.texts[self.values[row]])

    def keep(self, rows: Array) -> None:
        self.values = self.values[rows]
        if self.texts is not None:
            self.values, used = pd.factorize(self.values)
            self.texts = [self.texts[position] for position in used]


@dataclass
class Grid:
    """A file's cells, column by column, before their kinds are known."""

    columns: list[Cells]
    header: list[str] | None  # one name a column, "" for none
    notes: list[str] = field(default_factory=list)
    separator: str = ""
    writes_na: bool = False  # whether NA stands for a missing number somewhere
    sheet: str = ""
    mark: Notation = ""  # the likely decimal mark where no text shows one
