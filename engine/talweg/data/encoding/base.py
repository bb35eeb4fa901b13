"""What every encoding defines: how a column becomes some of the network's inputs."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from talweg.data.encoding.pixels import Scaling
from talweg.data.notes import Routine
from talweg.data.settings import DataSettings, is_sequence
from talweg.data.table import Block, Column
from talweg.formulas.terms import Term
from talweg.progress import Progress, no_progress
from talweg.values import Array, Value
from talweg.wording import counted, quoted

ENCODINGS: dict[str, type["Encoding"]] = {}
"""Every encoding by its kind. Defining an encoding registers it."""

VALUES_AT_ONCE = 1 << 20
"""How many values are read and encoded at a time, which bounds the memory."""

X = Term("x")
"""In an encoding's term, the cells as they were read: (rows, values), with NaN for a gap."""

Code = TypeVar("Code", bound="Encoding", covariant=True)


class Fitting(NamedTuple):
    """What encodings are learned from."""

    rows: Array  # the training rows
    settings: DataSettings
    pixels: Mapping[Column, Scaling]  # the scaling that pixels share
    amounts: Array | None  # the target in those rows, if it is a number


class TableSlice(NamedTuple):
    """The part of a table that a batch is to read."""

    columns: Sequence[Any]  # for each encoding its Column, or its position in the block
    block: Block | None
    rows: Array
    notes: dict[str, list[str]]  # by column; reading adds to them
    progress: Progress = no_progress  # takes the share of the rows, where reading them is slow

    def pieces(self, width: int, most: int = VALUES_AT_ONCE) -> Iterator[Array]:
        """Yields the rows in chunks of at most `most` values, given `width` values in a row."""
        step = max(1, most // width)
        return (self.rows[start : start + step] for start in range(0, len(self.rows), step))


class Batch(Generic[Code]):
    """Columns that one term encodes together, so that a wide table costs no more per cell."""

    def __init__(self, codes: Sequence[Code], markers: tuple[str, ...] | None) -> None:
        """`markers` are the user's own words and numbers for a missing cell."""
        self.codes, self.markers = codes, markers
        self._settings: dict[str, Array] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """scikit-learn and joblib copy an encoder, and a term's functions cannot be copied."""
        return Batch, (self.codes, self.markers)

    def each(self, setting: str) -> Array:
        """One setting of every column, as an array."""
        if setting not in self._settings:
            self._settings[setting] = np.array([getattr(c, setting) for c in self.codes], float)
        return self._settings[setting]

    @cached_property
    def term(self) -> Term:
        """The batch's formula. It gives each column's first input, then each second, and so on."""
        return self.codes[0].term(self)


class Encoding(Value):
    """A column's preprocessing, as it was learned from the training rows."""

    kind: str
    column: str

    column_kinds: ClassVar[tuple[str, ...]]  # the kinds of column that it is for
    meaning: ClassVar[str]  # of its input in the ONNX export
    is_one_value: ClassVar[bool] = True  # whether a cell is something that a person can type
    is_text: ClassVar[bool] = False  # whether a cell is free text
    takes_photos: ClassVar[bool] = False  # in full detail, and not as the table holds them
    cost: ClassVar[int] = 1  # the time that a batch takes, beside one of numbers
    placeholder: ClassVar[str] = "missing"  # in an empty field
    directions: ClassVar[tuple[str, str]] = "lower", "higher"

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if isinstance(name := cls.model_fields["kind"].default, str):
            ENCODINGS[name] = cls

    @classmethod
    def takes(cls, column: Column, settings: DataSettings) -> bool:
        """Whether it is the encoding for a column."""
        return column.kind in cls.column_kinds and not is_sequence(column, settings)

    @classmethod
    def fit(cls, columns: Sequence[Column], fitting: Fitting) -> Iterable[Self]:
        """Learns an encoding for each of the columns, in their order."""
        raise NotImplementedError

    @classmethod
    def read(cls, batch: Batch[Any], cells: TableSlice) -> Iterator[Array]:
        """Reads the cells as the float64 values of `X`, a few rows at a time."""
        raise NotImplementedError

    @classmethod
    def term(cls, batch: Batch[Any]) -> Term:
        """The inputs as a function of `X`. The encoder and every export compute this."""
        raise NotImplementedError

    def reader(self) -> dict[str, object]:
        """The arguments for the class that reads this kind of column in a Python export."""
        raise NotImplementedError

    @property
    def columns_read(self) -> list[str]:
        """The names of the columns that it needs."""
        return [self.column]

    @property
    def batch_key(self) -> Hashable:
        """A key that is equal for the columns of one kind that can share a batch."""
        return self.column

    if TYPE_CHECKING:  # an encoding may store it as a field

        @property
        def width(self) -> int:
            """How many inputs the column becomes."""

    @property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each network input that the column becomes."""
        raise NotImplementedError

    @property
    def values_in_cell(self) -> int:
        """How many columns of `X` it reads."""
        return 1

    @property
    def words(self) -> int:
        """How many of its first inputs are n-grams, of which a row has few."""
        return 0

    def flags_of(self, inputs: Array) -> dict[str, Array]:
        """Columns of true and false to set beside the predictions, from encoded inputs."""
        return {}

    @property
    def choices(self) -> tuple[str, ...]:
        """The labels that a cell may hold, if the column has categories."""
        return ()

    @property
    def categories(self) -> int:
        """How many categories there are, with the one for missing cells. A number has none."""
        return 0

    @property
    def is_indexed(self) -> bool:
        """Whether the categories are encoded as one index, rather than one-hot."""
        return self.categories > self.width

    @property
    def needs_doubles(self) -> bool:
        """Whether float32 could not tell the column's values apart, as it cannot near 1e9."""
        return False

    @property
    def picture(self) -> tuple[int, int, int] | None:
        """The shape (channels, height, width) if the column's inputs are a picture, else None."""
        return None

    def levels_of(self, inputs: Array) -> Array:
        """One number for each row, its level, recovered from the encoded inputs, (rows, width).

        A number's level is its scaled value. A category's is its place among the labels, or -1.
        """
        return np.asarray(inputs.mean(1))

    def at_levels(self, levels: Array) -> Array:
        """The encoded inputs for these levels, (levels, width). Only for one-value cells."""
        raise NotImplementedError

    def blurred(self, inputs: Array, blur: Callable[[Array], Array]) -> Array:
        """Some rows' inputs, with `blur` applied to whatever could single out a row."""
        return blur(inputs)

    def typical_inputs(self) -> Array:
        """The encoded inputs for the median or the commonest value in training, (width,)."""
        raise NotImplementedError

    def typical_cell(self) -> str | Array:
        """The median or the commonest value in training, as a person would type it."""
        raise NotImplementedError

    def cell(self, column: Column, row: int) -> str | Array:
        """One cell of a table, as a person would type it."""
        return column.cell(row)


def fit_inputs(
    columns: Sequence[Column], fitting: Fitting, progress: Progress
) -> tuple[Encoding, ...]:
    """Learns an encoding for each column, of the class that is registered for its kind."""
    codes: dict[Column, Encoding] = {}
    for encoding in ENCODINGS.values():
        own = [column for column in columns if encoding.takes(column, fitting.settings)]
        for column, code in zip(own, encoding.fit(own, fitting) if own else (), strict=True):
            progress(len(codes) / len(columns))
            codes[column] = code
    return tuple(codes[column] for column in columns)


def missing_note(column: str, count: int, treatment: str) -> list[str]:
    """A routine note on a column's missing cells, if it has any."""
    text = f"Column {quoted(column)}: {counted(count, 'missing cell')}, {treatment}."
    summary = f"missing cells {treatment}", f"{quoted(column)} ({count:,})"
    return [Routine(text, *summary)] if count else []
