"""Large sets of pictures stay in the table as bytes, and are scaled a few rows at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np
from numpy.typing import DTypeLike

from talweg.data.encoding.arrays import ArrayEncoding
from talweg.data.encoding.base import Encoding
from talweg.data.encoding.scaling import scaled
from talweg.data.table import Column
from talweg.values import Array

MOST_AS_FLOATS = 1 << 26  # values; up to here, floats are quicker to load and small enough


@dataclass(frozen=True, eq=False)
class ByteRows:
    """Encoded inputs of (rows, 1 + width), held as bytes. Choosing rows copies no pixels."""

    code: ArrayEncoding
    pixels: Array  # (the table's rows, width) uint8
    rows: Array
    levels: Array  # (256,) what each byte is encoded as

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: Array | slice) -> "ByteRows": ...
    @overload
    def __getitem__(self, index: int | tuple[Any, ...]) -> Array: ...
    def __getitem__(self, index: Any) -> Any:
        rows, *columns = index if isinstance(index, tuple) else (index,)
        own = replace(self, rows=self.rows[rows])
        return np.asarray(own)[..., *columns] if columns or not own.rows.ndim else own

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        out = np.empty((*self.rows.shape, 1 + self.code.width), dtype or self.dtype)
        self._write(self.rows, out)
        return out

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of the encoded values."""
        return self.levels.dtype

    @property
    def size(self) -> int:
        """The number of encoded values."""
        return len(self) * (1 + self.code.width)

    def take(self, rows: Array, axis: int, out: Array, mode: str) -> None:
        """Writes the encoded values of some rows into `out`, like `ndarray.take` on axis 0."""
        self._write(self.rows[rows], out)

    def _write(self, rows: Array, out: Array) -> None:
        planes = self.code.in_planes(self.pixels[rows.ravel()])
        out[..., 0], out[..., 1:] = 1, self.levels.take(planes).reshape(*rows.shape, -1)


Inputs = Array | ByteRows
"""Encoded rows, (rows, 1 + width). `np.asarray` gives them as floats."""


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
    return ByteRows(code, column.values, rows, levels)
