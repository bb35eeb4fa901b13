"""What reading a file decided. A project stores it and replays it, so its table never changes.

A field that is None has not been decided, and is left to the reader's rules.
"""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt

from talweg.data.options import CellKind
from talweg.values import Value

Task = Literal["classify", "regress"]
TextKind = Literal["lines", "running"]
# How a column settles 1,234 or 01/02/2024. Empty when its cells do not say.
Notation = Literal["", ".", ",", "day first", "month first"]
# Sorts of cell that may count as missing: a bound such as <0.5, and a number that Stata labels.
CellSort = Literal["bound", "labeled"]


class Dialect(Value):
    """A text file's separator, quote and escape, or the places at which its columns start."""

    separator: str = Field(pattern=r"^([\t -~]|  )$")
    quote: str = Field(default='"', pattern="^[\"'\0]$")
    escape: Literal["\\"] | None = None
    starts: tuple[NonNegativeInt, ...] = ()


class Rows(Value):
    """Which of a file's rows hold the table. They count from 0."""

    header: NonNegativeInt | None  # the header's first row; it reaches down to `start`
    start: NonNegativeInt  # the first row of data
    footer: NonNegativeInt  # how many rows stand below the data
    skipped: tuple[NonNegativeInt, ...] = ()  # totals and remarks among the data


class ColumnReading(Value):
    """How one column's cells become values, and what the column is for by default."""

    name: str
    kind: CellKind | None = None
    notation: Notation | None = None
    unit: str | None = None
    gaps: tuple[str, ...] | None = None  # the words that mean missing
    markers: tuple[float, ...] | None = None  # the numbers that mean missing
    missing_sorts: tuple[CellSort, ...] = ()
    unused_reason: str | None = None
    task: Task | None = None


class Levels(Value):
    """The values that stand for black and white in pictures of more than 8 bits."""

    integers: tuple[float, float] | None = None
    floats: tuple[float, float] | None = None


class SequenceLayout(Value):
    """How a column's arrays hold sequences, and where those came from."""

    steps: int = Field(ge=1, le=1000)  # of the longest
    channels: tuple[str, ...] = ()  # the names of a step's values. Tokens have none
    text: TextKind | None = None  # if it is a text's characters
    id: str | None = None  # the columns by which a long table was gathered
    order: str | None = None


class FolderReading(Value):
    """How a folder of pictures becomes rows. Paths start from the folder, and have slashes."""

    # The folders that hold a subfolder for each class, and whether each is of test pictures.
    parts: tuple[tuple[str, bool], ...]
    reads_hidden: bool = False  # whether hidden files and folders inside a class count
    skipped: tuple[str, ...] = ()  # pictures that are no rows, although they can be decoded
    size: tuple[PositiveInt, PositiveInt] | None = None  # width and height
    is_gray: bool | None = None
    levels: Levels | None = None


class Reading(Value):
    """All the decisions that lead from one file to its table."""

    sheet: str | None = None  # or the file in a zip
    encoding: str | None = None
    dialect: Dialect | None = None
    fills_merged_cells: bool = True
    rows: Rows | None = None
    columns: tuple[ColumnReading, ...] = ()  # without those that hold arrays
    folder: FolderReading | None = None
    text: TextKind | None = None  # if it is read as text, and not as a table
    # A migration can state only what the old project shows. The rest needs the table itself.
    is_provisional: bool = False

    def for_another_file(self) -> Self:
        """The decisions that still hold when the same cells are saved in another way."""
        columns = [column.replace(notation=None, gaps=None) for column in self.columns]
        return type(self)(columns=tuple(columns), folder=self.folder, text=self.text)
