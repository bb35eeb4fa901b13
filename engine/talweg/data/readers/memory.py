"""Tables from data frames, dictionaries and arrays."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from talweg.data.columns import block_column
from talweg.data.encoding.encoder import Encoder
from talweg.data.encoding.encodings import ArrayEncoding
from talweg.data.inference.assembly import assemble
from talweg.data.inference.grid import Cells, Grid
from talweg.data.inference.request import Request, unique_names
from talweg.data.options import ReadOptions
from talweg.data.parsing.text import tidied
from talweg.data.table import Column, Table
from talweg.data.wording import quoted
from talweg.errors import DataError
from talweg.progress import no_progress
from talweg.values import Array

_TITLE = "The table"


def read_memory(
    data: pd.DataFrame | Mapping[Any, Any] | Array,
    encoder: Encoder | None,
    options: ReadOptions | None = None,
) -> Table:
    """A table of the data's columns. Strings are read as a file's are, but none means missing."""
    header, given = _named_columns(data, encoder)
    if len({len(values) for values in given}) != 1 or not len(given[0]):
        raise DataError("A table needs at least one row, and columns of equal length.")

    names = header or unique_names([""] * len(given))
    pairs = list(zip(names, given, strict=True))
    columns = {name: _block(name, values) for name, values in pairs if values.ndim > 1}
    flat = {name: _cells(values) for name, values in pairs if values.ndim == 1}
    table = Table(_TITLE, ())
    if flat:
        grid = Grid(list(flat.values()), header and list(flat))
        # As in the file that the frame came from, fractions show that 34,830 is none.
        numbers = (cells.values[:1_000] for cells in grid.columns if cells.texts is None)
        if any((values > np.floor(values)).any() for values in numbers):
            grid.mark = "."
        table = assemble(_TITLE, grid, Request(options or ReadOptions(), encoder), no_progress)
    if not columns:
        return table
    columns |= {column.name: column for column in table.columns}
    return replace(table, columns=tuple(columns[name] for name in names))


def columns_of(data: Any) -> dict[str, Any]:
    """The data's columns by name, as they were given."""
    header, given = _named_columns(data, None)
    return dict(zip(header or unique_names([""] * len(given)), given, strict=True))


def _named_columns(data: Any, encoder: Encoder | None) -> tuple[list[str] | None, list[Any]]:
    if isinstance(data, pd.DataFrame | Mapping):
        names = unique_names([tidied(str(name)) for name in data])
        unnamed = isinstance(data, pd.DataFrame) and isinstance(data.columns, pd.RangeIndex)
        return None if unnamed else names, [_array(values) for _, values in data.items()]
    block = np.asarray(_array(data))
    array = next((c for c in (encoder.inputs if encoder else ()) if c.kind == "array"), None)
    width = array.width if isinstance(array, ArrayEncoding) else 0
    if block.ndim == 1:  # one column, or one row where the network needs more
        block = block[None] if encoder and (width > 1 or encoder.inputs[1:]) else block[:, None]
    elif block.size == width and block.shape[:1] != (1,):  # one image
        block = block[None]
    if array or block.ndim > 2:
        return [array.column if array else "X"], [block]
    return None, list(block.T)


def _array(values: Any) -> Any:
    """Something with `ndim` and a length. A single value is one row."""
    if isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return values
    try:
        array = np.atleast_1d(values)
    except ValueError:
        raise DataError("The rows of an array must all have the same length.") from None
    # NumPy would turn the numbers and gaps among words into words.
    return np.array(values, dtype=object, ndmin=1) if array.dtype.kind == "U" else array


def _cells(values: Any) -> Cells:
    series = pd.Series(values).infer_objects()
    if isinstance(series.dtype, pd.CategoricalDtype):
        is_text = series.dtype.categories.inferred_type == "string"
        return replace(
            Cells.of_objects(series.astype(object)), kind="category", is_typed_text=is_text
        )
    if series.dtype.kind in "iuf":
        return Cells(series.to_numpy(np.float64, na_value=np.nan, copy=True))
    is_text = pd.api.types.infer_dtype(series) == "string"
    return replace(Cells.of_objects(series), is_typed_text=is_text)


def _block(name: str, values: Array) -> Column:
    if values.dtype.kind not in "biuf" or not values.size:
        raise DataError(f"The array {quoted(name)} must hold numbers.")
    # A copy in its own dtype, since a table never changes and the caller's array may.
    return block_column(name, values.copy())
