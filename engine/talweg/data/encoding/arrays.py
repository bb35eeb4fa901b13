"""The encoding of a column whose cells are arrays, such as pictures."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt, model_validator

from talweg.data.encoding.base import (
    VALUES_AT_ONCE,
    Batch,
    Encoding,
    Fitting,
    TableSlice,
    X,
    missing_note,
)
from talweg.data.encoding.outliers import far_limits, far_note, far_values
from talweg.data.encoding.pixels import Scaling
from talweg.data.encoding.scaling import is_blurred_by_floats
from talweg.data.reading import Levels
from talweg.data.table import Column
from talweg.errors import DataError
from talweg.formulas import helpers, terms
from talweg.formulas.terms import Term
from talweg.values import Array
from talweg.wording import quoted

_CACHED_VALUES = 1 << 16  # so few stay in the processor's cache through every step


def has_colors_last(shape: tuple[int, ...] | None) -> bool:
    """Whether the last of three axes is the one for channels."""
    return shape is not None and len(shape) == 3 and shape[2] <= shape[0]


class ArrayEncoding(Encoding):
    """Scales a column of arrays. Pixels share one scale; otherwise each position has its own."""

    kind: Literal["array"] = "array"
    width: PositiveInt
    image_shape: tuple[PositiveInt, ...] | None = None
    center: float | tuple[float, ...] = 0.0
    scale: PositiveFloat | tuple[PositiveFloat, ...] = 1.0
    fill: float | tuple[float, ...] = 0.0
    span: tuple[float, float] | None = None  # of all the positions together
    colors_last: bool = False  # (height, width, channels), which is encoded channel by channel
    background: float | None = None  # the value around the edge of nearly every picture
    levels: Levels | None = None  # of pictures from a folder

    column_kinds = ("array",)
    meaning = "Each row's numbers, unscaled and flattened, with NaN for any that is missing."
    is_one_value = False

    @classmethod
    def fit(cls, columns: Sequence[Column], fitting: Fitting) -> Iterator[Self]:
        for column in columns:
            rows, shared = fitting.rows, fitting.pixels.get(column)
            settings = (
                _picture_settings(column, rows, shared)
                if shared
                else _array_settings(column, fitting)
            )
            yield cls(
                column=column.name,
                width=column.values.shape[1],
                span=_span(column, rows),
                **settings,
            )

    @classmethod
    def read(cls, batch: Batch[Self], cells: TableSlice) -> Iterator[Array]:
        (code,), (column,) = batch.codes, cells.columns
        if column.kind != "array" or column.values.shape[1] != code.width:
            raise DataError(f"Column {quoted(code.column)} must hold {code.width:,} numbers a row.")
        given, own = ([n for n in x or () if n > 1] for x in (column.image_shape, code.image_shape))
        if given != own and sorted(given) == sorted(own):  # as with the colors first, and not last
            raise DataError(f"Each picture must have the shape {code.image_shape}, as in training.")
        missing, far_count, example, limits = 0, 0, 0.0, far_limits(code.span)
        for rows in cells.pieces(code.width, _CACHED_VALUES):
            values = column.values[rows]
            known = values[np.isfinite(values)] if column.missing else values
            missing += values.size - known.size
            if len(far := far_values(known, limits)):
                far_count, example = far_count + len(far), float(far[0])
            yield values.astype(np.float64)
        cells.notes[code.column] = [
            *missing_note(code.column, missing, "filled with the training mean"),
            *far_note(code.column, far_count, code.span, example),
        ]

    @classmethod
    def term(cls, batch: Batch[Self]) -> Term:
        (code,) = batch.codes
        values = terms.fill_gaps(X, batch.each("fill")[0])
        if code.colors_last and code.image_shape:
            colors = code.image_shape[-1]
            values = terms.colors_first(code.width // colors)(values, colors)
        return terms.divide(values - batch.each("center")[0], batch.each("scale")[0])

    def reader(self) -> dict[str, object]:
        return {"width": self.width, "shape": self.image_shape}

    @property
    def values_in_cell(self) -> int:
        return self.width

    @property
    def needs_doubles(self) -> bool:
        return is_blurred_by_floats(self.center, self.scale)

    def typical_inputs(self) -> Array:
        return np.broadcast_to(np.subtract(self.fill, self.center) / self.scale, self.width)

    def typical_cell(self) -> Array:
        return np.broadcast_to(self.fill, self.width)

    def cell(self, column: Column, row: int) -> Array:
        return np.asarray(column.values[row])

    @property
    def picture(self) -> tuple[int, int, int] | None:
        match self.image_shape:
            case (height, width):
                return 1, height, width
            case (height, width, channels) if self.colors_last:
                return channels, height, width
            case (channels, height, width) if not has_colors_last(self.image_shape):
                return channels, height, width
        return None

    def in_planes(self, block: Array) -> Array:
        """Reorders a block of (rows, width) channel by channel, as the encoded values are."""
        if not (self.colors_last and self.image_shape):
            return block
        return helpers.colors_first(block, self.image_shape[-1])

    @property
    def feature_names(self) -> tuple[str, ...]:
        positions = self.in_planes(np.arange(self.width)[None])[0].tolist()
        return tuple(f"{self.column}[{position}]" for position in positions)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        sizes = [len(x) for x in (self.center, self.scale, self.fill) if isinstance(x, tuple)]
        sizes += [] if self.image_shape is None else [math.prod(self.image_shape)]
        if any(size != self.width for size in sizes):
            raise ValueError(f"The shape or scaling of {self.column} does not match its width")
        return self


def _picture_settings(column: Column, rows: Array, shared: Scaling) -> dict[str, Any]:
    return {
        "image_shape": column.image_shape,
        "center": shared.center,
        "scale": shared.scale,
        "fill": shared.mean,
        "colors_last": has_colors_last(column.image_shape),
        "background": _background(column, rows),
        "levels": column.levels,
    }


def _array_settings(column: Column, fitting: Fitting) -> dict[str, Any]:
    """Each position's mean and standard deviation, over the training rows."""

    def average(power: int, origin: Array) -> Array:
        total, count = np.zeros(()), np.zeros(())
        for piece in _pieces(column, fitting.rows):
            block = np.subtract(piece, origin, dtype=np.float64)
            finite = np.isfinite(block)
            total = total + (block**power).sum(0, where=finite)
            count = count + finite.sum(0)
        return np.asarray(total / np.maximum(count, 1))

    mean = average(1, np.zeros(()))
    if not fitting.settings.scale_inputs:
        return {"fill": mean.tolist()}
    spread = np.sqrt(average(2, mean))
    spread = np.where(spread > 1e-12 * np.abs(mean), spread, np.maximum(1, np.abs(mean)))
    return {"fill": mean.tolist(), "center": mean.tolist(), "scale": spread.tolist()}


def _pieces(column: Column, rows: Array) -> Iterator[Array]:
    count = 1 + len(rows) * column.values.shape[1] // VALUES_AT_ONCE
    return (column.values[piece] for piece in np.array_split(rows, count))


def _span(column: Column, rows: Array) -> tuple[float, float] | None:
    ends = []
    for piece in _pieces(column, rows):
        known = piece[np.isfinite(piece)] if column.missing else piece
        ends += [float(known.min()), float(known.max())] if known.size else []
    return (min(ends), max(ends)) if ends else None


def _background(column: Column, rows: Array) -> float | None:
    if not column.image_shape or len(column.image_shape) != 2 or column.missing:
        return None
    pictures = column.values[rows[:: 1 + len(rows) // 500]].reshape(-1, *column.image_shape)
    corners = pictures[:, [0, -1]][..., [0, -1]]
    usual = float(np.median(corners))
    return usual if np.mean(corners == usual) > 0.9 else None
