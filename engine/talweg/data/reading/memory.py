"""Tables from data frames, dictionaries and arrays."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from talweg.data.columns import array_column
from talweg.data.encoder import Encoder
from talweg.data.options import ReadOptions
from talweg.data.reading.assembly import assemble
from talweg.data.reading.cells import Cells, Grid
from talweg.data.reading.request import Request, unique_names
from talweg.data.table import Column, Table
from talweg.data.wording import quoted, tidied
from talweg.errors import DataError
from talweg.pulse import unwatched
from talweg.values import Array

_TITLE = "The table"


def read_memory(data: pd.DataFrame | Mapping[Any, Any] | Array, encoder: Encoder | None) -> Table:
    if isinstance(data, pd.DataFrame | Mapping):
        header = unique_names([tidied(str(name)) for name in data])
        given = [_array(values) for _, values in data.items()]
    elif (block := _array(data)).ndim > 2:
        header, given = ["X"], [block]
    else:
        header, given = None, list(block.reshape(len(block), -1).T) if block.size else []
    if len({len(values) for values in given}) != 1 or not len(given[0]):
        raise DataError("A table needs at least one row, and columns of equal length.")

    names = header or unique_names([""] * len(given))
    pairs = list(zip(names, given, strict=True))
    columns = {name: _block(name, values) for name, values in pairs if values.ndim > 1}
    flat = {name: _cells(values) for name, values in pairs if values.ndim == 1}
    table = Table(_TITLE, ())
    if flat:
        grid = Grid(list(flat.values()), header and list(flat))
        table = assemble(_TITLE, grid, Request(ReadOptions(), encoder), unwatched)
    if not columns:
        return table
    columns |= {column.name: column for column in table.columns}
    return replace(table, columns=tuple(columns[name] for name in names))


def _array(values: Any) -> Any:
    """Something with `ndim` and a length. A single value is one row."""
    if isinstance(values, pd.Series):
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
        return replace(Cells.of_objects(series.astype(object)), kind="category")
    if series.dtype.kind in "iuf":
        return Cells(series.to_numpy(np.float64, na_value=np.nan, copy=True))
    return Cells.of_objects(series)


def _block(name: str, values: Array) -> Column:
    if values.dtype.kind not in "biuf" or not values.size:
        raise DataError(f"The array {quoted(name)} must hold numbers.")
    image_shape = values.shape[1:] if values.ndim > 2 else None
    # A copy in its own dtype, since a table never changes and the caller's array may.
    return array_column(name, values.copy().reshape(len(values), -1), image_shape)
