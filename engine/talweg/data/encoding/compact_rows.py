"""Encoded rows that would be too large as floats. They are spelled out a few at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, overload

import numpy as np
from numpy.typing import DTypeLike

from talweg.data.encoding.arrays import ArrayEncoding
from talweg.data.encoding.base import Encoding
from talweg.data.encoding.scaling import scaled
from talweg.data.table import Column
from talweg.values import Array

MOST_AS_FLOATS = 1 << 26  # values; up to here, floats are quicker to load and small enough


@dataclass(frozen=True, eq=False)
class CompactRows:
    """Stands for an array of (rows, 1 + width). Choosing rows copies no values."""

    rows: Array  # among those that are stored
    width: int
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: Array | slice) -> Self: ...
    @overload
    def __getitem__(self, index: int | tuple[Any, ...]) -> Array: ...
    def __getitem__(self, index: Any) -> Any:
        rows, *columns = index if isinstance(index, tuple) else (index,)
        own = replace(self, rows=self.rows[rows])
        return np.asarray(own)[..., *columns] if columns or not own.rows.ndim else own

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        out = np.empty((*self.rows.shape, 1 + self.width), dtype or self.dtype)
        self._write(self.rows, out)
        return out

    @property
    def size(self) -> int:
        """The number of encoded values."""
        return len(self) * (1 + self.width)

    def take(self, rows: Array, axis: int, out: Array, mode: str) -> None:
        """Writes the encoded values of some rows into `out`, like `ndarray.take` on axis 0."""
        self._write(self.rows[rows], out)

    def _write(self, rows: Array, out: Array) -> None:
        raise NotImplementedError


Inputs = Array | CompactRows
"""Encoded rows, (rows, 1 + width). `np.asarray` gives them as floats."""


@dataclass(frozen=True, eq=False)
class ByteRows(CompactRows):
    """Pictures that stay in the table as bytes."""

    code: ArrayEncoding
    pixels: Array  # (the table's rows, width) uint8
    levels: Array  # (256,) what each byte is encoded as

    def _write(self, rows: Array, out: Array) -> None:
        planes = self.code.in_planes(self.pixels[rows.ravel()])
        out[..., 0], out[..., 1:] = 1, self.levels.take(planes).reshape(*rows.shape, -1)


def as_bytes(
    codes: Sequence[Encoding], column: object, rows: Array, dtype: DTypeLike
) -> ByteRows | None:
    """The inputs as `ByteRows` if they are one large column of 8-bit pictures, else None."""
    code = codes[0]
    if len(codes) > 1 or not (isinstance(code, ArrayEncoding) and isinstance(column, Column)):
        return None
    if not (isinstance(code.center, float) and isinstance(code.scale, float)):
        return None
    fits = column.values.dtype == np.uint8 and column.values.shape[1:] == (code.width,)
    if not (fits and len(rows) * code.width > MOST_AS_FLOATS):
        return None
    levels = scaled(code.column, np.arange(256), code.center, code.scale).astype(dtype)
    return ByteRows(rows, code.width, levels.dtype, code, column.values, levels)


class _Nonzeros:
    """The values that are not 0 in one stretch of each row, as compressed sparse rows."""

    def __init__(self, rows: int, stretch: slice) -> None:
        self.stretch, self._filled = stretch, 0
        self._edges = np.zeros(rows + 1, np.intp)
        # Arrays of bytes grow in place, where joining pieces would need the memory twice.
        self._places, self._values = bytearray(), bytearray()

    def append(self, block: Array) -> None:
        rows, places = np.divmod(np.flatnonzero(block != 0), block.shape[1])
        ends = self._edges[self._filled] + np.bincount(rows, minlength=len(block)).cumsum()
        self._edges[1 + self._filled :][: len(block)] = ends
        self._filled += len(block)
        self._places += places.astype(np.uint16).tobytes()
        self._values += block[rows, places].astype(np.float32).tobytes()

    def write(self, rows: Array, out: Array) -> None:
        starts, counts = self._edges[rows], self._edges[rows + 1] - self._edges[rows]
        entries = np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
        own, places = out[:, self.stretch], np.frombuffer(self._places, np.uint16)[entries]
        own[:] = 0
        values = np.frombuffer(self._values, np.float32)[entries]
        own[np.repeat(np.arange(len(rows)), counts), places] = values


@dataclass(frozen=True, eq=False)
class SparseRows(CompactRows):
    """Rows with stretches that are mostly zeros, as a text's n-grams are."""

    sparse: list[_Nonzeros]
    places: Array  # of all the other values, in a row
    dense: Array  # (stored rows, places) float32

    @classmethod
    def empty(cls, rows: int, width: int, stretches: Sequence[slice], dtype: DTypeLike) -> Self:
        """Room for some rows, which the encoder then fills from the first to the last."""
        places = np.delete(np.arange(1 + width), np.r_[*stretches])
        sparse = [_Nonzeros(rows, stretch) for stretch in stretches]
        dense = np.empty((rows, len(places)), np.float32)
        return cls(np.arange(rows), width, np.dtype(dtype), sparse, places, dense)

    def __setitem__(self, index: tuple[slice, Array | slice | int], values: Array | int) -> None:
        rows, own = index[0], np.atleast_1d(np.arange(1 + self.width)[index[1]])
        for each in self.sparse:
            if each.stretch.start == own[0]:  # a stretch is the start of its column's values
                count = each.stretch.stop - each.stretch.start
                words, values = np.split(np.asarray(values), [count], 1)
                each.append(words)
                self.dense[rows, np.searchsorted(self.places, own[count:])] = values
                return
        self.dense[rows, np.searchsorted(self.places, own)] = values

    def _write(self, rows: Array, out: Array) -> None:
        if not rows.ndim:
            rows, out = rows[None], out[None]
        for member in np.ndindex(rows.shape[:-1]):
            dense, start, taken = self.dense[rows[member]], 0, 0
            for each in self.sparse:
                each.write(rows[member], out[member])
                count = each.stretch.start - start
                out[member][:, start : each.stretch.start] = dense[:, taken : taken + count]
                start, taken = each.stretch.stop, taken + count
            out[member][:, start:] = dense[:, taken:]
