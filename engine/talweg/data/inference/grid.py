"""What every format is read into, before any column has a kind."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from talweg.data.inference.texts import MANY, Texts, picked
from talweg.data.names import are_tidy
from talweg.data.options import CellKind
from talweg.data.parsing.missing import MISSING_AMONG_NUMBERS
from talweg.data.parsing.numbers import decimal_mark
from talweg.data.parsing.text import cell_text, spell_number, tidied
from talweg.data.reading import Notation
from talweg.values import Array
from talweg.wording import counted, listed

Sampled = TypeVar("Sampled")
_SPREAD = np.arange(300) * 0.618_034 % 1  # even, and in step with no pattern that rows repeat


def spread_sample(items: Sequence[Sampled]) -> Sequence[Sampled]:
    """An evenly spaced sample of up to 2,000 items, which is enough to judge a column by."""
    return items[:: 1 + len(items) // 2_000]


@dataclass
class Cells:
    """One column. Each different text is held once, so work on texts is done once."""

    values: Array  # (rows,) positions in `texts`; without texts, float64 with NaN where blank
    texts: Sequence[str] | None = None
    mark: Notation = ""  # the decimal mark that its first rows need
    kind: CellKind | None = None  # where the format declares one
    untidy: Sequence[str] = ()  # texts as they were written, where tidying changed them
    is_typed_text: bool = False  # strings from Python, which mean what they say

    @classmethod
    def of_texts(cls, pieces: Sequence[Any]) -> Self:
        """Builds a column from chunks of strings, each a list or an Arrow array."""
        coded = pa.chunked_array(pieces, pa.string()).dictionary_encode()
        positions = np.concatenate([piece.indices for piece in coded.chunks])
        many = Texts(coded.chunks[0].dictionary)
        if len(many) > MANY and many.are_plain():
            return cls(positions, many)
        if are_tidy(listed := list(many)):
            return cls(positions, listed)
        tidy = [tidied(text) for text in listed]
        merged, texts = pd.factorize(np.array(tidy, object))
        untidy = [old for old, new in zip(listed, tidy, strict=True) if old != new]
        return cls(merged.astype(np.int32)[positions], texts.tolist(), untidy=untidy)

    @classmethod
    def of_objects(cls, cells: Collection[Any]) -> Self:
        """Builds a column from a mix of texts, numbers, dates and missing values."""
        texts = [cell if type(cell) is str else cell_text(cell) for cell in cells]
        column = cls.of_texts([texts])
        column.mark = decimal_mark({cell for cell in islice(cells, 1_000) if isinstance(cell, str)})
        return column

    def as_texts(self) -> Self:
        """The same cells, with numbers spelled out."""
        if self.texts is not None:
            return self
        positions, numbers = pd.factorize(self.values, use_na_sentinel=False)
        return type(self)(positions, ["" if n != n else spell_number(n) for n in numbers.tolist()])

    def tally(self, markers: frozenset[str], sign: Callable[[str], Any] = bool) -> dict[str, int]:
        """Estimated row counts for a sample of the filled texts. Empty if none passes `sign`."""
        texts, gaps = self.texts or (), markers | MISSING_AMONG_NUMBERS
        some = np.arange(size) if (size := len(texts)) <= 300 else (_SPREAD * size).astype(int)
        if not any(map(sign, sample := picked(texts, some := np.unique(some)))):
            return {}
        counts = np.bincount(self.values, minlength=size)
        rows = dict(zip(sample, (counts[some] * size // len(some)).tolist(), strict=True))
        common = np.flatnonzero(100 * counts > len(self.values) - counts.max()).tolist()
        rows |= {texts[i]: int(counts[i]) for i in common}
        return {text: count for text, count in rows.items() if text.casefold() not in gaps}

    def equal_to(self, text: str) -> Array:
        """(rows,) whether each cell holds the text."""
        with suppress(ValueError):
            return np.asarray(self.values == (self.texts or []).index(text))
        return np.zeros(len(self.values), bool)

    def blank(self) -> Array:
        """For each row, whether its cell is empty."""
        return np.isnan(self.values) if self.texts is None else self.equal_to("")

    def text_at(self, row: int) -> str:
        """One cell, as text."""
        if self.texts is None:
            return "" if np.isnan(self.values[row]) else f"{self.values[row]:.15g}"
        return str(self.texts[self.values[row]])

    def keep(self, rows: Array) -> None:
        """Keeps only the given rows, in place."""
        self.values = self.values[rows]
        if self.texts is not None:
            self.values, used = pd.factorize(self.values)
            self.texts = picked(self.texts, used)


@dataclass
class Grid:
    """A file's cells, column by column, before their kinds are known."""

    columns: list[Cells]
    header: list[str] | None  # one name a column, "" for none
    lines: Array  # (rows,) the place of each among the file's rows, from 0
    notes: list[str] = field(default_factory=list)
    skipped: dict[int, list[str]] = field(default_factory=dict)  # by that place
    header_line: int | None = None
    height: int = 0  # of the file, in rows, up to the last that is filled
    separator: str = ""
    writes_na: bool = False  # whether NA stands for a missing number somewhere
    mark: Notation = ""  # the likely decimal mark where no text shows one
    gaps: frozenset[str] | None = None  # all that means missing among words, if the format says

    def skip(self, rows: dict[int, list[str]], where: str, count: int = 0) -> None:
        """Notes some rows as skipped, unless they are empty."""
        if rows := {place: row for place, row in rows.items() if any(row)}:
            self.skipped |= rows
            texts = listed((" ".join(filter(None, row)) for row in rows.values()), 2)
            self.notes.append(f"Skipped {counted(count or len(rows), 'row')} {where}: {texts}.")
