"""How one column becomes network inputs or a target. Plain stored values, ready for export."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from talweg.data.table import Notation, Task
from talweg.values import Value


class NumberCode(Value):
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

    @property
    def width(self) -> int:
        return 1 + self.flags_missing

    @property
    def feature_names(self) -> tuple[str, ...]:
        return (self.column, f"{self.column} missing")[: self.width]


class CategoryCode(Value):
    """One input per label, 1 where the cell has it. Any other label leaves them all 0."""

    kind: Literal["category"] = "category"
    column: str
    labels: tuple[str, ...]
    flags_missing: bool = False  # one more input, 1 where the cell is missing

    @property
    def width(self) -> int:
        return len(self.labels) + self.flags_missing

    @property
    def feature_names(self) -> tuple[str, ...]:
        names = (*(f"{self.column} = {label}" for label in self.labels), f"{self.column} missing")
        return names[: self.width]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.width or len(set(self.labels)) < len(self.labels):
            raise ValueError(f"The categories of {self.column} are absent or repeated")
        return self


class ArrayCode(Value):
    """As a number, with one center, scale and fill for an image, else one for each position."""

    kind: Literal["array"] = "array"
    column: str
    width: PositiveInt
    image_shape: tuple[PositiveInt, ...] | None = None
    center: float | tuple[float, ...] = 0.0
    scale: PositiveFloat | tuple[PositiveFloat, ...] = 1.0
    fill: float | tuple[float, ...] = 0.0
    span: tuple[float, float] | None = None  # of all the positions together

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{self.column}[{position}]" for position in range(self.width))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        sizes = [len(x) for x in (self.center, self.scale, self.fill) if isinstance(x, tuple)]
        sizes += [] if self.image_shape is None else [math.prod(self.image_shape)]
        if any(size != self.width for size in sizes):
            raise ValueError(f"The shape or scaling of {self.column} does not match its width")
        return self


InputCode = Annotated[NumberCode | CategoryCode | ArrayCode, Field(discriminator="kind")]


class TargetCode(Value):
    """A position in `classes` or, when there are none, (value - center) / scale."""

    column: str
    classes: tuple[str, ...] = ()
    against_rest: bool = False  # the first of two classes stands for every label but the second
    center: float = 0.0
    scale: PositiveFloat = 1.0

    @property
    def task(self) -> Task:
        return "classify" if self.classes else "regress"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.classes) == 1 or len(set(self.classes)) < len(self.classes):
            raise ValueError(f"The classes of {self.column} are too few or repeated")
        if self.against_rest and len(self.classes) != 2:
            raise ValueError(f"One class of {self.column} against the rest makes two classes")
        return self
