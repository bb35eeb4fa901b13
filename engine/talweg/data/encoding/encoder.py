"""The stored preprocessing: what turns any table with the right columns into network inputs."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import accumulate, islice, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike
from pydantic import Field, SerializeAsAny, field_validator, model_validator

from talweg.compute.parallel import run_all
from talweg.data import limits
from talweg.data.columns import array_column
from talweg.data.encoding import compact_rows
from talweg.data.encoding.arrays import ArrayEncoding
from talweg.data.encoding.base import ENCODINGS, Batch, Encoding, TableSlice
from talweg.data.encoding.compact_rows import Inputs, SparseRows, as_bytes
from talweg.data.encoding.scaling import LARGEST, too_large
from talweg.data.encoding.sequences import OfSequences, TokensEncoding
from talweg.data.encoding.targets import TargetEncoding
from talweg.data.names import find_name
from talweg.data.parsing.text import folded
from talweg.data.table import Column, Table
from talweg.errors import DataError
from talweg.progress import Progress, no_progress, within
from talweg.values import THE_INPUT, Array, Value
from talweg.wording import counted, listed, quoted

_MOST_IN_A_BATCH = 1024  # columns
_PIECES_AT_ONCE = 8


class Encoded(NamedTuple):
    """A table's rows as network inputs, with notes on the cells that needed care."""

    inputs: Inputs  # (rows, 1 + width); column 0 is all ones, for the bias
    notes: tuple[str, ...]


class PlacedBatch(NamedTuple):
    """A batch of an encoder's columns, and where its results belong."""

    batch: Batch[Encoding]
    indexes: list[int]  # of its columns, among the encoder's inputs
    places: Array  # in an encoded row, of each value that its term gives


class Encoder(Value):
    """How each column becomes inputs or a target, as learned from the training rows."""

    inputs: tuple[SerializeAsAny[Encoding], ...] = Field(min_length=1)
    has_pixels: bool = False  # whether some inputs share one scale
    targets: tuple[TargetEncoding, ...]
    columns: tuple[str, ...] = ()  # of the training table, to place those of a headerless one
    ids: tuple[str, ...] = ()  # those of its columns that say which row is which
    missing_markers: tuple[str, ...] | None = None  # the user's own

    @field_validator("inputs", mode="before")
    @classmethod
    def _by_kind(cls, inputs: Any) -> Any:
        def built(code: Any) -> Any:
            if not isinstance(code, dict):
                return code
            if str(code.get("kind")) not in ENCODINGS:
                raise ValueError(f"there is no encoding called {code.get('kind')!r}")
            return ENCODINGS[code["kind"]].model_validate(code)

        return tuple(map(built, inputs)) if isinstance(inputs, list | tuple) else inputs

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = self.used_columns
        if len(set(names)) < len(names):
            raise ValueError("A column is used twice")
        if sum(isinstance(code, OfSequences) for code in self.inputs) > 1:
            raise ValueError("Only one input can be a sequence")
        if self.columns and not set(names) <= set(self.columns):
            raise ValueError("A column that is used is not among the table's columns")
        return self

    @property
    def used_columns(self) -> list[str]:
        """The names of its inputs and its targets."""
        read = [name for code in self.inputs for name in code.columns_read]
        return read + [code.column for code in self.targets]

    @property
    def horizon(self) -> int:
        """How many periods ahead it forecasts, or 0 if it is no forecast's."""
        return self.targets[0].horizon if self.targets else 0

    @property
    def example(self) -> str:
        """What one of its examples is called."""
        return "window" if self.horizon else "row"

    def require_rows(self) -> None:
        """Raises DataError if it is a forecast's, which answers for series and not for rows."""
        if self.horizon:
            raise DataError(
                "This network forecasts whole series, and cannot predict for single rows. Use "
                "talweg forecast, or forecast() in Python."
            )

    @property
    def width(self) -> int:
        """How many numbers a row becomes, without the leading 1."""
        return int(self.slices[-1].stop) - 1

    @cached_property
    def picture(self) -> tuple[int, int, int] | None:
        """The shape (channels, height, width) if a row is a picture. Pixel columns are square."""
        first, side = self.inputs[0], math.isqrt(self.width)
        if len(self.inputs) == 1 and isinstance(first, ArrayEncoding) and first.image_shape:
            return first.picture
        return (1, side, side) if self.has_pixels and side * side == self.width else None

    @property
    def takes_pictures(self) -> bool:
        """Whether a row is a picture, be it for the network itself or for a pretrained one."""
        return self.picture is not None or self.inputs[0].takes_photos

    @cached_property
    def sequence(self) -> OfSequences | None:
        """The input that is a sequence, if there is one."""
        return next((code for code in self.inputs if isinstance(code, OfSequences)), None)

    @property
    def tokens(self) -> TokensEncoding | None:
        """The input that is a sequence of tokens, if there is one."""
        return self.sequence if isinstance(self.sequence, TokensEncoding) else None

    @cached_property
    def slices(self) -> tuple[slice, ...]:
        """Where each input lies in an encoded row, after the 1 for the bias."""
        edges = accumulate((code.width for code in self.inputs), initial=1)
        return tuple(slice(*ends) for ends in pairwise(edges))

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each value of an encoded row, without the leading 1."""
        return tuple(name for code in self.inputs for name in code.feature_names)

    @cached_property
    def labels(self) -> set[str]:
        """The categories of all the inputs."""
        return {label for code in self.inputs for label in code.choices}

    def only(self, codes: Sequence[Encoding]) -> "Encoder":
        """An encoder of some of its inputs."""
        return self.replace(inputs=tuple(codes))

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
        """The names for `count` unnamed columns: all, all but the targets, or only the inputs."""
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
        self.require_rows()
        rows = np.arange(table.rows) if rows is None else rows
        columns, notes = self._match(table)
        if (kept := as_bytes(self.inputs, columns[0], rows, dtype)) is not None:
            return Encoded(kept, tuple(notes))
        inputs, by_column = self._room_for(len(rows), dtype), dict[str, list[str]]()

        def write(batch: Batch[Encoding], own: Array | slice, span: slice, values: Array) -> None:
            inputs[span, own] = _encoded(batch, values)

        costs = np.cumsum([0, *(placed.batch.codes[0].cost for placed in self.batches)]).tolist()
        for done, (batch, indexes, places) in enumerate(self.batches):
            step = within(progress, *(x / costs[-1] for x in (costs[done], batch.codes[0].cost)))
            own_columns, start = [columns[i] for i in indexes], 0
            cells = TableSlice(own_columns, table.block, rows, by_column, step)
            is_stretch = places[-1] - places[0] == len(places) - 1  # which is faster to write
            own = (
                slice(places[0], places[-1] + 1)
                if is_stretch and len(indexes) in (1, len(places))
                else places
            )
            # Cheap pieces are encoded on all cores, but sparse rows must be filled in order.
            is_shared = batch.codes[0].cost == 1 and isinstance(inputs, np.ndarray)
            pieces, count = batch.codes[0].read(batch, cells), _PIECES_AT_ONCE if is_shared else 1
            while some := list(islice(pieces, count)):
                step(start / len(rows))
                spans = [slice(start, start := start + len(values)) for values in some]
                run_all([partial(write, batch, own, *x) for x in zip(spans, some, strict=True)])
        inputs[:, 0] = 1  # last, so that all cores share the cost of first touching the memory
        if by_column:
            notes += (note for code in self.inputs for note in by_column.get(code.column, ()))
        return Encoded(inputs, tuple(notes))

    def _room_for(self, rows: int, dtype: DTypeLike) -> Array | SparseRows:
        """Room for encoded rows. Among many rows, the zeros of n-grams take none."""
        pairs = zip(self.inputs, self.slices, strict=True)
        is_large = rows * self.width > compact_rows.MOST_AS_FLOATS
        sparse = [slice(x.start, x.start + c.words) for c, x in pairs if is_large and c.words]
        stored = self.width - sum(each.stop - each.start for each in sparse)
        limits.check_limit(rows * stored, limits.ENCODED_VALUES, "values once encoded")
        if sparse:
            return SparseRows.empty(rows, self.width, sparse, dtype)
        return np.empty((rows, 1 + self.width), dtype)

    def flags_of(self, inputs: Inputs) -> dict[str, Array]:
        """What stands beside the predictions for some rows, such as which are unfamiliar."""
        return self.inputs[0].flags_of(inputs[:, 1:]) if self.inputs[0].takes_photos else {}

    @cached_property
    def batches(self) -> list[PlacedBatch]:
        """Its columns, in groups that one term encodes together."""
        groups: dict[object, list[int]] = {}
        for index, code in enumerate(self.inputs):
            groups.setdefault((code.kind, code.batch_key), []).append(index)
        found = []
        for group in groups.values():
            for start in range(0, len(group), _MOST_IN_A_BATCH):
                own = group[start : start + _MOST_IN_A_BATCH]
                batch = Batch([self.inputs[i] for i in own], self.missing_markers)
                firsts = [self.slices[i].start for i in own]
                places = np.add.outer(np.arange(batch.codes[0].width), firsts).ravel()
                found.append(PlacedBatch(batch, own, places))
        return found

    def typical_row(self) -> Array:
        """An encoded row of each column's median or commonest value in training, (1 + width,)."""
        return np.concatenate([[1.0], *(code.typical_inputs() for code in self.inputs)])

    @cached_property
    def number_names(self) -> frozenset[str]:
        """The names of the numeric inputs, which may come in a table's `block`."""
        return frozenset(code.column for code in self.inputs if code.kind == "number")

    def columns_in(self, table: Table) -> list[Column]:
        """For each input, the table's column that it is read from."""
        return self._match(table)[0]

    def _match(self, table: Table) -> tuple[list[Any], list[str]]:
        """Finds each input's column, or its position in the table's block. Also returns notes."""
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
        return columns, (
            [f"The columns have no names, so they are read as {listed(names, 20)}."]
            if placed
            else []
        )

    def _spread_array(self, code: ArrayEncoding, table: Table) -> Column | None:
        """Joins a table's number columns, one per position, into an array column if they fit."""
        targets = {folded(target.column) for target in self.targets}
        parts = [column for column in table.columns if folded(column.name) not in targets]
        if len(parts) != code.width or any(part.kind != "number" for part in parts):
            return None
        return array_column(code.column, np.column_stack([part.values for part in parts]))


def _encoded(batch: Batch[Encoding], values: Array) -> Array:
    """Applies a batch's term to some rows, and refuses a value that is too large."""
    with np.errstate(over="ignore", invalid="ignore"):
        inputs = batch.term.at(values)
    if inputs.dtype != bool and not max(inputs.max(), -inputs.min()) <= LARGEST:
        row, place = np.argwhere(~(np.abs(inputs) <= LARGEST))[0]
        index = place % len(batch.codes)
        own = values[row].reshape(len(batch.codes), -1)[index]
        raise too_large(
            batch.codes[index].column, own[np.nan_to_num(np.abs(own), posinf=0).argmax()]
        )
    return inputs
