"""How one column becomes network inputs or a target. Plain stored values, ready for export."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from talweg.data.encoding.conversion import scaled
from talweg.data.reading import CellSort, Levels, Notation, Task
from talweg.values import Array, Value

Cycle = Literal["weekday", "month", "hour"]
CYCLE_DAYS: dict[Cycle, float] = {"weekday": 7, "month": 365.2425, "hour": 1}


class LogScale(Value):
    """sign(u) ln(1 + |u|) for u = (value - origin) / width: a logarithm that takes any sign."""

    origin: float
    width: PositiveFloat

    def apply(self, values: Array) -> Array:
        """The values on this scale."""
        u = (values - self.origin) / self.width
        return np.asarray(np.sign(u) * np.log1p(np.abs(u)))

    def invert(self, logs: Array) -> Array:
        """The values that these logarithms stand for."""
        return np.asarray(self.origin + self.width * np.sign(logs) * np.expm1(np.abs(logs)))


class NumberEncoding(Value):
    """(value - center) / scale, with `fill` for a missing value. A date is days since 1970."""

    kind: Literal["number", "date"] = "number"
    column: str
    center: float = 0.0
    scale: PositiveFloat = 1.0
    fill: float = 0.0
    flags_missing: bool = False  # one more input, 1 where the value is missing
    notation: Notation = ""
    unit: str = ""  # the only one that a cell may carry; with none, any currency or percent sign
    span: tuple[float, float] | None = None  # the least and greatest value in training
    log: LogScale | None = None  # comes before the center and scale
    markers: tuple[float, ...] = ()  # these count as missing
    missing_sorts: tuple[CellSort, ...] = ()  # and so do these sorts of cell
    fences: tuple[float, float] | None = None  # and whatever lies outside these
    figures_above: float | None = None  # among percentages: from this size, a bare 51 is 51%
    cycles: tuple[Cycle, ...] = ()  # of a date: each adds a sine and a cosine

    def to_input(self, values: Array) -> Array:
        """The network's input for each of some values, none of them missing."""
        return scaled(
            self.column, self.log.apply(values) if self.log else values, self.center, self.scale
        )

    def from_input(self, inputs: Array) -> Array:
        """The values that some inputs stand for."""
        values = inputs.astype(np.float64) * self.scale + self.center
        return self.log.invert(values) if self.log else values

    @property
    def width(self) -> int:
        """The number, a flag for gaps if it has one, and then its cycles."""
        return 1 + self.flags_missing + 2 * len(self.cycles)

    @property
    def waves(self) -> tuple[Array, Array]:
        """Frequencies and phases: the sine of input × frequency + phase gives each cycle's two."""
        turns = np.repeat([2 * np.pi / CYCLE_DAYS[cycle] for cycle in self.cycles], 2)
        return turns * self.scale, turns * self.center + np.resize([0, np.pi / 2], len(turns))

    @property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each number that the column becomes."""
        cycles = (f"{self.column} {cycle} {x}" for cycle in self.cycles for x in ("sin", "cos"))
        return *(self.column, f"{self.column} missing")[: 1 + self.flags_missing], *cycles


class CategoryEncoding(Value):
    """One input per label, 1 where the cell has it. Any other label leaves them all 0.

    Many labels are `indexed`: one number counts them from 1, and the network spreads or embeds it.
    """

    kind: Literal["category"] = "category"
    column: str
    labels: tuple[str, ...]
    flags_missing: bool = False  # one more input, 1 where the cell is missing
    spellings: tuple[str, ...] = ()  # other ways in which training wrote the labels
    indexed: bool = False
    commonest: NonNegativeInt = 0  # among the labels

    @property
    def categories(self) -> int:
        """How many there are, with the one for gaps."""
        return len(self.labels) + self.flags_missing

    @property
    def width(self) -> int:
        """How many numbers the column becomes."""
        return 1 if self.indexed else self.categories

    @property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each number that the column becomes."""
        names = (*(f"{self.column} = {label}" for label in self.labels), f"{self.column} missing")
        return (self.column,) if self.indexed else names[: self.width]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (
            self.commonest >= max(1, self.categories)
            or self.categories <= self.indexed
            or len(set(self.labels)) < len(self.labels)
        ):
            raise ValueError(f"The categories of {self.column} are absent or repeated")
        return self


def has_colors_last(shape: tuple[int, ...] | None) -> bool:
    """Whether the last of three axes is the one for channels."""
    return shape is not None and len(shape) == 3 and shape[2] <= shape[0]


class ArrayEncoding(Value):
    """As a number, with one center, scale and fill for an image, else one for each position."""

    kind: Literal["array"] = "array"
    column: str
    width: PositiveInt
    image_shape: tuple[PositiveInt, ...] | None = None
    center: float | tuple[float, ...] = 0.0
    scale: PositiveFloat | tuple[PositiveFloat, ...] = 1.0
    fill: float | tuple[float, ...] = 0.0
    span: tuple[float, float] | None = None  # of all the positions together
    colors_last: bool = False  # (height, width, channels), which is encoded channel by channel
    paper: float | None = None  # the value around the edge of nearly every picture
    levels: Levels | None = None  # of pictures from a folder

    @property
    def picture(self) -> tuple[int, int, int] | None:
        """(channels, height, width) of the encoded values, if they lie so."""
        match self.image_shape:
            case (height, width):
                return 1, height, width
            case (height, width, channels) if self.colors_last:
                return channels, height, width
            case (channels, height, width) if not has_colors_last(self.image_shape):
                return channels, height, width
        return None

    def in_planes(self, block: Array) -> Array:
        """(rows, width) in the order of the encoded values."""
        if not (self.colors_last and self.image_shape):
            return block
        return block.reshape(len(block), -1, self.image_shape[-1]).mT.reshape(block.shape)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The column's name with each position."""
        positions = self.in_planes(np.arange(self.width)[None])[0].tolist()
        return tuple(f"{self.column}[{position}]" for position in positions)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        sizes = [len(x) for x in (self.center, self.scale, self.fill) if isinstance(x, tuple)]
        sizes += [] if self.image_shape is None else [math.prod(self.image_shape)]
        if any(size != self.width for size in sizes):
            raise ValueError(f"The shape or scaling of {self.column} does not match its width")
        return self


InputEncoding = Annotated[
    NumberEncoding | CategoryEncoding | ArrayEncoding, Field(discriminator="kind")
]


class TargetEncoding(Value):
    """A position in `classes` or, when there are none, (value - center) / scale."""

    column: str
    classes: tuple[str, ...] = ()
    against_rest: bool = False  # the first of two classes stands for every label but the second
    center: float = 0.0
    scale: PositiveFloat = 1.0
    floor: float | None = None  # no amount is predicted below it
    ceiling: float | None = None  # or above this
    class_type: Literal["", "text"] = ""  # "text" where "1" was given as a string, and stays one

    def amounts(self, outputs: Array) -> Array:
        """Scaled values in the target's own units."""
        return np.asarray(outputs.astype(np.float64) * self.scale + self.center)

    def decoded(self, values: Array) -> Array:
        """Class indexes as the user spelled them. Amounts stay as they are."""
        return np.array(self.classes, object)[values] if self.classes else values

    @property
    def task(self) -> Task:
        """Whether the target holds classes or amounts."""
        return "classify" if self.classes else "regress"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.classes) == 1 or len(set(self.classes)) < len(self.classes):
            raise ValueError(f"The classes of {self.column} are too few or repeated")
        if self.against_rest and len(self.classes) != 2:
            raise ValueError(f"One class of {self.column} against the rest makes two classes")
        return self
