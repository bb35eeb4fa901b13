"""The stored preprocessing: what turns any table with the right columns into network inputs."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike
from pydantic import Field, model_validator

from talweg.data import limits
from talweg.data.columns import array_column
from talweg.data.encoding.byte_rows import Inputs, as_bytes
from talweg.data.encoding.conversion import as_positions, scaled
from talweg.data.encoding.encodings import (
    ArrayEncoding,
    CategoryEncoding,
    InputEncoding,
    NumberEncoding,
    TargetEncoding,
)
from talweg.data.encoding.number_writer import NumberWriter, missing_note
from talweg.data.encoding.outliers import far_note, far_values
from talweg.data.parsing.labels import MISSING, UNSEEN
from talweg.data.parsing.missing import missing_labels
from talweg.data.parsing.numbers import marker_numbers
from talweg.data.parsing.text import folded
from talweg.data.table import Column, Table
from talweg.data.wording import counted, find_name, listed, quoted
from talweg.errors import DataError
from talweg.progress import Progress, no_progress, within
from talweg.values import THE_INPUT, Array, Value

_VALUES_AT_ONCE = 1 << 20  # of an array column, in float64


class Encoded(NamedTuple):
    """A table's rows as network inputs, with notes on the cells that needed care."""

    inputs: Inputs  # (rows, 1 + width); column 0 is all ones, for the bias
    notes: tuple[str, ...]


class Encoder(Value):
    """How each column becomes inputs or a target, as learned from the training rows."""

    inputs: tuple[InputEncoding, ...] = Field(min_length=1)
    has_pixels: bool = False  # whether some inputs share one scale
    targets: tuple[TargetEncoding, ...]
    columns: tuple[str, ...] = ()  # of the training table, to place those of a headerless one
    ids: tuple[str, ...] = ()  # those of its columns that say which row is which
    missing_markers: tuple[str, ...] | None = None  # the user's own

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [code.column for code in self.inputs] + [code.column for code in self.targets]
        if len(set(names)) < len(names):
            raise ValueError("A column is used twice")
        if self.columns and not set(names) <= set(self.columns):
            raise ValueError("A column that is used is not among the table's columns")
        return self

    @property
    def width(self) -> int:
        """How many numbers a row becomes, without the leading 1."""
        return int(self.slices[-1].stop) - 1

    @cached_property
    def picture(self) -> tuple[int, int, int] | None:
        """(channels, height, width), if a row is one. Pixels in plain columns make a square."""
        first, side = self.inputs[0], math.isqrt(self.width)
        if len(self.inputs) == 1 and isinstance(first, ArrayEncoding) and first.image_shape:
            return first.picture
        return (1, side, side) if self.has_pixels and side * side == self.width else None

    @cached_property
    def slices(self) -> tuple[slice, ...]:
        """Where each input lies in an encoded row, after the 1 for the bias."""
        edges = accumulate((code.width for code in self.inputs), initial=1)
        return tuple(slice(*ends) for ends in pairwise(edges))

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each of those numbers."""
        return tuple(name for code in self.inputs for name in code.feature_names)

    @cached_property
    def labels(self) -> set[str]:
        """The categories of all the inputs."""
        return {label for c in self.inputs if isinstance(c, CategoryEncoding) for label in c.labels}

    def target(self, name: str) -> TargetEncoding:
        """The encoding of one target. Raises DataError if there is none of that name."""
        if name == THE_INPUT:
            return TargetEncoding(column=name)
        names = [code.column for code in self.targets]
        position = find_name(name, names)
        if position is None:
            raise DataError(f"The network predicts {listed(names)}, not {quoted(name)}.")
        return self.targets[position]

    def names_by_position(self, count: int) -> Sequence[str] | None:
        """What `count` unnamed columns must be: all, all but the targets, or only the inputs."""
        return next((names for names in self._orders if len(names) == count), None)

    def names_in(self, table: Table) -> Sequence[str] | None:
        """What a table's columns are called: by its header, or else by their positions."""
        return table.names if table.has_header else self.names_by_position(len(table.columns))

    @cached_property
    def _orders(self) -> tuple[tuple[str, ...], ...]:
        targets = {code.column for code in self.targets}
        others = tuple(name for name in self.columns if name not in targets)
        return self.columns, others, tuple(code.column for code in self.inputs)

    def encode(
        self,
        table: Table,
        dtype: DTypeLike = np.float64,
        rows: Array | None = None,
        progress: Progress = no_progress,
    ) -> Encoded:
        """The inputs for the given rows, or for all. No row depends on any other."""
        rows = np.arange(table.rows) if rows is None else rows
        columns, notes = self._match(table)
        if (kept := as_bytes(self.inputs, columns[0], rows, dtype)) is not None:
            return Encoded(kept, tuple(notes))
        limits.check_limit(len(rows) * self.width, limits.ENCODED_VALUES, "values once encoded")
        inputs = np.zeros((len(rows), 1 + self.width), dtype)
        inputs[:, 0] = 1
        self._numbers.write(columns, table.block, rows, inputs, notes, within(progress, 0.0, 0.5))
        for index, code in self._others:
            progress(0.5 + 0.5 * index / len(self.inputs))
            column, out = columns[index], inputs[:, self.slices[index]]
            if isinstance(code, CategoryEncoding):
                notes += self._write_categories(code, column, rows, out)
            else:
                notes += _write_array(code, column, rows, out)
        return Encoded(inputs, tuple(notes))

    @cached_property
    def number_names(self) -> frozenset[str]:
        """The inputs that may come in a table's `block`."""
        return frozenset(code.column for code in self.inputs if code.kind == "number")

    @cached_property
    def _numbers(self) -> NumberWriter:
        return NumberWriter(self.inputs, self.slices, marker_numbers(self.missing_markers))

    @cached_property
    def _others(self) -> list[tuple[int, CategoryEncoding | ArrayEncoding]]:
        return [(i, c) for i, c in enumerate(self.inputs) if not isinstance(c, NumberEncoding)]

    def columns_in(self, table: Table) -> list[Column]:
        """For each input, the table's column that it is read from."""
        return self._match(table)[0]

    def _match(self, table: Table) -> tuple[list[Any], list[str]]:
        """For each input its column, or its place in the table's block; and notes."""
        first = self.inputs[0]
        if len(self.inputs) == 1 and isinstance(first, ArrayEncoding):
            spread = self._spread_array(first, table)
            if spread:
                return [spread], []
        if (names := self.names_in(table)) is None:
            raise DataError(
                f"{table.title} has {counted(len(table.columns), 'column')} and no header, but "
                f"the network needs {listed((code.column for code in self.inputs), 20)}. "
                "Add a header that names the columns."
            )
        # A column that has another's exact name must not stand in for this one.
        by_name: dict[str, Any] = dict(zip(names, table.columns, strict=True))
        if table.block:
            by_name |= table.block.places
            with suppress(KeyError):
                return [by_name[code.column] for code in self.inputs], []
        spare = list(by_name.keys() - set(self.columns))
        columns, absent = [], []
        for code in self.inputs:
            if code.column in by_name:
                columns.append(by_name[code.column])
            elif (position := find_name(code.column, spare)) is not None:
                columns.append(by_name[spare[position]])
            else:
                absent.append(code.column)
        if absent:
            raise DataError(
                f"{table.title} lacks {counted(len(absent), 'column')} that the network needs: "
                f"{listed(absent, 20)}. It has {listed(by_name, 20)}."
            )
        placed = tuple(names) != table.names
        return columns, ([f"Took the unnamed columns to be {listed(names, 20)}."] if placed else [])

    def _spread_array(self, code: ArrayEncoding, table: Table) -> Column | None:
        """The array, where the table holds it as one column for each position."""
        targets = {folded(target.column) for target in self.targets}
        parts = [column for column in table.columns if folded(column.name) not in targets]
        if len(parts) != code.width or any(part.kind != "number" for part in parts):
            return None
        return array_column(code.column, np.column_stack([part.values for part in parts]))

    def _write_categories(
        self, code: CategoryEncoding, column: Column, rows: Array, out: Array
    ) -> list[str]:
        positions = as_positions(column, code.labels, missing_labels(self.missing_markers))[rows]
        known = np.flatnonzero(positions >= 0)
        absent, unseen = positions == MISSING, positions == UNSEEN
        if code.indexed:
            out[known, 0] = positions[known] + 1
        else:
            out[known, positions[known]] = 1
        if code.flags_missing:
            out[absent, -1] = code.categories if code.indexed else 1
        treatment = "taken as a category" if code.flags_missing else "left blank"
        notes = missing_note(code.column, int(absent.sum()), treatment)
        if unseen.any():
            codes, labels = column.categories()
            examples = listed(labels[position] for position in np.unique(codes[rows[unseen]]))
            notes.append(
                f"Column {quoted(code.column)}: {counted(int(unseen.sum()), 'cell')} with a "
                f"category unseen in training ({examples}), left blank."
            )
        return notes


def _write_array(code: ArrayEncoding, column: Column, rows: Array, out: Array) -> list[str]:
    if column.kind != "array" or column.values.shape[1] != code.width:
        raise DataError(f"Column {quoted(code.column)} must hold {code.width:,} numbers a row.")
    given, own = ([n for n in x or () if n > 1] for x in (column.image_shape, code.image_shape))
    if given != own and sorted(given) == sorted(own):  # as with the colors first, and not last
        raise DataError(f"Each picture must have the shape {code.image_shape}, as in training.")
    step = max(1, _VALUES_AT_ONCE // code.width)
    missing, far_count, example = 0, 0, 0.0
    for start in range(0, len(rows), step):
        block = column.values[rows[start : start + step]]
        if column.missing:
            finite = np.isfinite(block)
            missing += block.size - int(finite.sum())
            block = np.where(finite, block, np.asarray(code.fill))
        planar = code.in_planes(block)
        out[start : start + step] = scaled(code.column, planar, code.center, code.scale)
        if len(far := far_values(code, block)):
            far_count, example = far_count + len(far), float(far[0])
    notes = missing_note(code.column, missing, "filled with the training mean")
    return notes + far_note(code, far_count, example)
