"""Typed columns, as every source delivers them."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

import numpy as np

from talweg.data.names import find_name, near_names
from talweg.data.parsing.dates import AmbiguousDate, parse_dates
from talweg.data.parsing.text import spell_number
from talweg.data.reading import (
    CellSort,
    ColumnReading,
    Levels,
    Notation,
    Reading,
    SequenceLayout,
    Task,
    TextKind,
)
from talweg.errors import DataError
from talweg.values import Array
from talweg.wording import listed, quoted

ColumnKind = Literal["number", "category", "date", "text", "array"]

MANY_CATEGORIES = "many categories"
_DECIDED = tuple(ColumnReading.model_fields)
_TARGET_NAME = re.compile(r"(?i)y|target|class|label")
_OUTCOME_NAME = re.compile(
    r"(?i)(is[\W_]?|has[\W_]?)?(target|class|label|outcome|diagnosis|attrition|fraud|spam"
    r"|(churn|surviv|default|convert|cancel+|approv|exit)(e|ed|al)?)|sale[\W_]?price"
)


class Photos(Protocol):
    """A column's pictures in full detail. A table holds only small copies of them."""

    sizes: Array  # (rows, 2) each one's width and height

    def key(self, row: int) -> bytes:
        """A checksum of all that one photo's pixels depend on."""

    def pixels(self, row: int, frame: tuple[int, int]) -> Array:
        """One photo, as large as fits a frame of (width, height): (height, width, 3) bytes."""


@dataclass(frozen=True, eq=False)
class Column:
    """One typed column of a table. `values` is read-only, and depends on the kind:

    number                (rows,) float64, NaN where missing
    category, date, text  (rows,) int32 positions in `labels`, -1 where missing
    array                 (rows, width) in its own dtype

    An array may be a `sequence`, step after step, with NaN past its end. If it has `labels`, each
    step is a token: its position among those, or -1 past the end.
    """

    name: str
    kind: ColumnKind
    values: Array = field(repr=False)
    labels: Sequence[str] = field(default=(), repr=False)
    missing: int = 0
    mean: float | None = None
    unused_reason: str = ""
    task: Task = "classify"  # what it suggests as a target
    image_shape: tuple[int, ...] | None = None
    sequence: SequenceLayout | None = None
    notation: Notation = ""
    spellings: dict[float, str] = field(default_factory=dict, repr=False)
    unit: str = ""  # that the numbers were written with
    is_typed_text: bool = False  # whether it came from Python as strings
    percentages: bool = False  # whether 51% was read as 0.51
    markers: tuple[float, ...] = ()  # the numbers, such as -999, that were found to mean missing
    gaps: tuple[str, ...] = ()  # the words that were found to mean missing
    missing_sorts: tuple[CellSort, ...] = ()  # and the sorts of cell that count as missing
    levels: Levels | None = None  # of pictures from a folder
    photos: "Photos | None" = field(default=None, repr=False)  # those pictures in full detail
    variants: tuple[str, ...] = field(default=(), repr=False)  # of labels, in case or spaces
    span: tuple[float, float] | None = None  # the least and greatest number
    # In a table to predict on: by row, the cells that hold something other than a number.
    strays: dict[int, str] = field(default_factory=dict, repr=False)
    written: "Column | None" = field(default=None, repr=False)  # its cells, before they were read

    def __post_init__(self) -> None:
        self.values.flags.writeable = False

    @property
    def may_be_target(self) -> bool:
        """Whether the column can be the default target.

        One with too many classes can, so that it is refused and no other is silently chosen.
        """
        if self.kind == "array":
            return self.has_tokens
        if len(self.labels) == 1 or (self.span and self.span[0] == self.span[1]):
            return False  # a mark and blanks make an input, but rows without a target are left out
        if self.kind == "text":
            return bool(_TARGET_NAME.fullmatch(self.name))
        return self.unused_reason in ("", MANY_CATEGORIES)

    @property
    def is_prose(self) -> bool:
        """Whether its cells are free text, and not names, addresses or codes."""
        return self.kind == "text" and not self.unused_reason

    @property
    def is_plain_array(self) -> bool:
        """Whether its cells are arrays that were not read as sequences."""
        return self.kind == "array" and self.sequence is None

    @property
    def is_padded(self) -> bool:
        """Whether its cells look like sequences of unequal lengths, padded with NaN."""
        if not (self.missing and self.image_shape and len(self.image_shape) == 2):
            return False
        is_blank = np.asarray(np.isnan(self.values.reshape(-1, *self.image_shape)).all(2))
        return bool(is_blank[:, -1].any() and (is_blank[:, 1:] >= is_blank[:, :-1]).all())

    @property
    def has_tokens(self) -> bool:
        """Whether each cell is a sequence of tokens, such as characters."""
        return self.kind == "array" and len(self.labels) > 0

    @property
    def reading(self) -> ColumnReading:
        """What was decided about it, to be replayed."""
        decided = {name: getattr(self, name) for name in _DECIDED}
        return ColumnReading.model_construct(**decided)

    @cached_property
    def days(self) -> Array:
        """A date column's values as days since 1970, (rows,). Raises AmbiguousDate."""
        return np.asarray(np.append(parse_dates(self.labels, self.notation), np.nan)[self.values])

    def cell(self, row: int) -> str:
        """One cell's value as text, which is empty if the cell is missing."""
        value = self.values[row]
        if self.has_tokens:
            return "".join(self.labels[token] for token in value[value >= 0]).replace("\n", "↵")
        if self.sequence:
            steps = np.isfinite(value.reshape(self.sequence.steps, -1)).any(1)
            return f"{steps.nonzero()[0].max(initial=0) + 1} × {len(self.sequence.channels)}"
        if self.image_shape:
            return " × ".join(map(str, self.image_shape))
        if self.kind == "array":
            return " ".join(f"{number:.3g}" for number in value[:40].tolist())
        if self.kind == "number":
            return "" if np.isnan(value) else f"{value + 0:.15g}"
        return "" if value < 0 else str(self.labels[value])

    def categories(self) -> tuple[Array, tuple[str, ...]]:
        """Each row's category index, (rows,), -1 if missing, and the labels. Also for numbers."""
        if self.kind != "number":
            return self.values, tuple(self.labels)
        present = ~np.isnan(self.values)
        numbers = np.unique(self.values[present])
        labels = tuple(self.spellings.get(n) or spell_number(n) for n in numbers.tolist())
        return np.where(present, np.searchsorted(numbers, self.values), -1), labels


class Block(NamedTuple):
    """Numeric inputs to predict from, which need no columns of their own."""

    places: dict[str, int]  # by name
    values: Array  # (rows, places)


class Lines(NamedTuple):
    """Where a table's rows lie among its file's, which count from 0."""

    kept: Array  # (rows,) ascending
    skipped: dict[int, list[str]]  # the cells of titles, notes and their like
    header: int | None  # where it starts
    height: int


@dataclass(frozen=True, eq=False)
class Table:
    """Named, typed columns of equal length, with notes on how they were read."""

    title: str
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()
    sha256: str = ""
    has_header: bool = True  # without one the columns are named 1, 2, ...
    missing_markers: tuple[str, ...] | None = None  # the user's own
    test_start: int | None = None  # the rows from here on were published as the test part
    test_sha256: str = ""  # of the separate file that holds those
    test_lacks: tuple[str, ...] = ()  # the columns that it does not have
    sheets: tuple[str, ...] = ()  # all those of its workbook
    sheet: str = ""
    block: Block | None = None
    lines: Lines | None = None  # for a text file or a sheet
    originals: Array | None = None  # of pictures: (rows,) the first row that each is a copy of
    readings: tuple[Reading, ...] = ()  # of its file, and of its test file
    stored_digest: str = ""  # of the whole table, where this is the part that a project keeps

    @property
    def rows(self) -> int:
        """How many rows it has."""
        return len((self.block or self.columns[0]).values)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The columns' names, in order."""
        return tuple(column.name for column in self.columns)

    @property
    def text(self) -> TextKind | None:
        """The kind of text that it holds, if it is a text whose next character is to be learned."""
        layout = self.columns[0].sequence if self.columns else None
        return layout.text if layout else None

    @property
    def default_target(self) -> str:
        """The last column that is neither bookkeeping nor free text."""
        usable = [column for column in self.columns if column.may_be_target]
        return (usable or self.columns)[-1].name

    @cached_property
    def likely_target(self) -> str:
        """The best guess at what to predict: the default, unless another is named as an outcome."""
        usable = [column.name for column in reversed(self.columns) if column.may_be_target]
        # A file such as house_prices.csv is named for what it is about.
        subject = re.split(r"[\W_]+", self.title.partition(".")[0].casefold())[-1]
        titled = [name for name in usable if subject in (name.casefold(), f"{name.casefold()}s")]
        amounts = [name for name in titled if self.column(name).task == "regress"]
        outcomes = [name for name in usable if _OUTCOME_NAME.fullmatch(name)]
        if _TARGET_NAME.fullmatch(self.default_target):
            return self.default_target
        return next(iter(outcomes + amounts), self.default_target)

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the names and cells, whatever bytes and format they came in."""
        if self.stored_digest:
            return self.stored_digest
        digest = hashlib.sha256(json.dumps([self.names, self.rows, self.test_start]).encode())
        for column in self.columns:
            values, labels = column.values, column.labels
            if column.kind == "date":
                with suppress(AmbiguousDate):
                    values, labels = column.days, ()
            if values.dtype.kind == "f":  # NaN has many spellings in bits, and zero has two
                values = values + 0
                values[np.isnan(values)] = np.inf
            digest.update(np.ascontiguousarray(values).data)
            digest.update("\0".join(labels).encode(errors="replace"))
        return digest.hexdigest()

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in reversed(self.columns)}

    def has_column(self, name: str) -> bool:
        """Whether it has a column of this name, in any letter case."""
        return find_name(name, self.names) is not None

    def column(self, name: str) -> Column:
        """The column of this name, in any letter case. Raises DataError if there is none."""
        if name in self._by_name:
            return self._by_name[name]
        names = self.names
        position = find_name(name, names)
        if position is not None:
            return self.columns[position]
        if any(c.sequence and name in c.sequence.channels for c in self.columns):
            raise DataError(
                f"{quoted(name)} changes from step to step, so it is part of the sequence. It "
                "cannot be a target. To leave it out, remove it from the table."
            )
        near = near_names(name, names)
        hint = f"Did you mean {listed(near)}?" if near else f"It has {listed(names, 20)}."
        raise DataError(f"{self.title} has no column {quoted(name)}. {hint}")
