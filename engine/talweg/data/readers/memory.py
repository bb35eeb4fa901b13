"""Tables from data frames, dictionaries and arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress, count
from typing import Any

import numpy as np
import pandas as pd

from talweg.data import limits
from talweg.data.columns import block_column
from talweg.data.encoding.base import Encoding
from talweg.data.encoding.encoder import Encoder
from talweg.data.inference.assembly import assemble
from talweg.data.inference.grid import Cells, Grid
from talweg.data.inference.request import Request, unique_names
from talweg.data.options import CellKind, ReadOptions
from talweg.data.parsing.text import tidied
from talweg.data.readers.characters import typed_column
from talweg.data.readers.long_table import as_asked, as_trained
from talweg.data.reading import Reading
from talweg.data.table import Block, Column, Table
from talweg.errors import DataError
from talweg.progress import no_progress
from talweg.values import Array
from talweg.wording import quoted

_TITLE = "The table"
_EXACT = 1e15  # whole numbers from here on have more digits than a spreadsheet keeps


def read_memory(
    data: pd.DataFrame | Mapping[Any, Any] | Array,
    encoder: Encoder | None,
    options: ReadOptions | None = None,
    reading: Reading | None = None,
) -> Table:
    """A table of the data's columns. Strings are read as a file's are, but none means missing."""
    if encoder and (code := encoder.tokens):
        own = typed_column(code.column, _strings(data, code.column), code.layout.text)
        rest = {} if not isinstance(data, pd.DataFrame | Mapping) else dict(data.items())
        rest.pop(code.column, None)
        written = [t.column for t in encoder.targets if t.tokens and t.column in rest]
        answers = (typed_column(name, _strings(rest.pop(name), name), None) for name in written)
        columns = own, *answers, *(_table_of(rest, None, None, None).columns if rest else ())
        return Table(_TITLE, columns)
    table = _table_of(data, encoder, options, reading)
    return as_trained(table, encoder) if encoder else as_asked(table, options or ReadOptions())


def _strings(data: Any, name: str) -> list[str]:
    cells = data.get(name, ()) if isinstance(data, pd.DataFrame | Mapping) else data
    texts = np.ravel(np.array(cells, object)).tolist()
    if not (texts and all(isinstance(text, str) for text in texts)):
        raise DataError(
            f"The network reads characters. Give it strings, as the column {quoted(name)}."
        )
    return list(texts)


def _table_of(
    data: Any, encoder: Encoder | None, options: ReadOptions | None, reading: Reading | None
) -> Table:
    header, given = _named_columns(data, encoder)
    if len({len(values) for values in given}) != 1 or not len(given[0]):
        raise DataError("A table needs at least one row, and columns of equal length.")

    names = header or unique_names([""] * len(given))
    pairs = list(zip(names, given, strict=True))
    columns = {name: _block(name, values) for name, values in pairs if values.ndim > 1}
    flat = {name: _cells(values) for name, values in pairs if values.ndim == 1}
    table = Table(_TITLE, ())
    if flat:
        grid = _grid(list(flat.values()), header and list(flat))
        request = Request(options or ReadOptions(), encoder, reading)
        table = assemble(_TITLE, grid, request, no_progress)
    if not columns:
        return table
    columns |= {column.name: column for column in table.columns}
    return replace(table, columns=tuple(columns[name] for name in names))


def read_inputs(data: pd.DataFrame | Mapping[Any, Any] | Array, encoder: Encoder) -> Table:
    """A table to predict from, in which the inputs that came as numbers stay in one block."""
    names: Sequence[Any] = ()
    if encoder.sequence:
        return read_memory(data, encoder)
    if isinstance(data, np.ndarray) and data.dtype.kind in "iuf" and data.ndim in (1, 2):
        block = (
            data.reshape(len(data), 1)
            if data.ndim < len(encoder.inputs) + 1 < 3
            else np.atleast_2d(data)
        )
        names = encoder.names_by_position(block.shape[1]) or ()
        if names and block.size and len(encoder.number_names) == len(encoder.inputs):
            return Table(_TITLE, (), block=Block(dict(zip(names, count())), block))
    elif isinstance(data, pd.DataFrame) and data.columns.is_unique and len(data):
        names, wanted = data.columns.tolist(), encoder.number_names
        pairs = zip(names, data.dtypes.tolist(), strict=True)
        plain = np.array([name in wanted and dtype.kind in "iuf" for name, dtype in pairs], bool)
        if plain.any():
            rest = Table(_TITLE, ()) if plain.all() else read_memory(data.loc[:, ~plain], encoder)
            block = (data if plain.all() else data.loc[:, plain]).to_numpy(float, na_value=np.nan)
            return replace(rest, block=Block(dict(zip(compress(names, plain), count())), block))
    elif isinstance(data, Mapping):
        row = {
            n: x
            for n, x in data.items()
            if isinstance(x, float | int) and not isinstance(x, bool) and n in encoder.number_names
        }
        others = {name: x for name, x in data.items() if name not in row}
        rest = read_memory(others, encoder) if row and others else Table(_TITLE, ())
        if row and (not others or rest.rows == 1):
            block = np.array([list(row.values())], float)
            return replace(rest, block=Block(dict(zip(row, count())), block))
    return read_memory(data, encoder)


def grid_of(frame: pd.DataFrame) -> Grid:
    """The grid of a DataFrame that was read from a file. Its texts are parsed as any file's are."""
    header, given = _named_columns(frame, None)
    return _grid([_cells(values, in_file=True) for values in given], header)


def _grid(columns: list[Cells], header: list[str] | None) -> Grid:
    # As in the file that a frame came from, fractions show that 34,830 is none.
    numbers = (cells.values[:1_000] for cells in columns if cells.texts is None)
    has_fractions = any((values > np.floor(values)).any() for values in numbers)
    return Grid(
        columns, header, np.arange(len(columns[0].values)), mark="." if has_fractions else ""
    )


def columns_of(data: Any) -> dict[str, Any]:
    """The data's columns by name, as they were given."""
    header, given = _named_columns(data, None)
    return dict(zip(header or unique_names([""] * len(given)), given, strict=True))


def _named_columns(data: Any, encoder: Encoder | None) -> tuple[list[str] | None, list[Any]]:
    if isinstance(data, pd.DataFrame | Mapping):
        names = unique_names([tidied(str(name)) for name in data])
        unnamed = isinstance(data, pd.DataFrame) and isinstance(data.columns, pd.RangeIndex)
        return None if unnamed else names, [_array(values) for _, values in data.items()]
    block = np.asarray(_array(padded(data)))
    array = next((c for c in (encoder.inputs if encoder else ()) if not c.is_one_value), None)
    width = array.values_in_cell if array else 0
    if block.ndim == 1:  # one column, or one row where the network needs more
        block = (
            block[None] if encoder and (width > 1 or len(encoder.inputs) > 1) else block[:, None]
        )
    elif encoder and encoder.sequence and block.shape[1:] == (encoder.sequence.units,) != (1,):
        block = block[None]  # the steps of one sequence
    elif array and _is_one_image(block, array):
        block = block[None]
    if array or block.ndim > 2:
        return [array.column if array else "X"], [block]
    return None, list(block.T)


def _is_one_image(block: Array, code: Encoding) -> bool:
    if code.takes_photos:  # which may be of any size
        return block.shape[2:] in ((), (3,))
    return block.size == code.values_in_cell and block.shape[:1] != (1,)


def padded(data: Any) -> Any:
    """A list of arrays of (steps, values) as one array, with NaN past the end of the shorter."""
    is_list = isinstance(data, list | tuple) and len(data) > 0
    if not (is_list and all(isinstance(each, np.ndarray) and each.ndim == 2 for each in data)):
        return data
    if len({len(each) for each in data}) == 1 or len({each.shape[1] for each in data}) > 1:
        return data
    limits.check_steps(longest := max(map(len, data)))
    block = np.full((len(data), longest, data[0].shape[1]), np.nan)
    for row, each in zip(block, data, strict=True):
        row[: len(each)] = each
    return block


def _array(values: Any) -> Any:
    """A column's values as an array or a pandas object. A single value is one row."""
    if isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return values
    try:
        array = np.atleast_1d(values)
    except ValueError:
        raise DataError("The rows of an array must all have the same length.") from None
    # NumPy would turn the numbers and gaps among words into words.
    return np.array(values, dtype=object, ndmin=1) if array.dtype.kind == "U" else array


def _cells(values: Any, *, in_file: bool = False) -> Cells:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind == "f":
        return Cells(np.array(values, np.float64))
    series = pd.Series(values).infer_objects()
    if series.dtype.kind in "iuf":
        numbers = series.to_numpy(np.float64, na_value=np.nan, copy=True)
        if series.dtype.kind == "f" or not (np.abs(numbers) >= _EXACT).any():
            return Cells(numbers)
        return Cells.of_objects(series.astype(object).tolist())  # an id must keep every digit
    is_listed = isinstance(series.dtype, pd.CategoricalDtype)
    is_text = pd.api.types.infer_dtype(series.cat.categories if is_listed else series) == "string"
    if series.dtype == object and not is_text:  # 1 and True are equal, and a list has no hash
        return Cells.of_objects(series.tolist())
    positions, different = pd.factorize(series, use_na_sentinel=False)
    cells = Cells.of_objects(different.tolist())
    is_typed = not (in_file and is_text)
    kind: CellKind | None = "category" if is_listed and is_typed else None
    return replace(
        cells, values=cells.values[positions], kind=kind, is_typed_text=is_text and is_typed
    )


def _block(name: str, values: Array) -> Column:
    if values.dtype.kind not in "biuf" or not values.size:
        raise DataError(f"The array {quoted(name)} must hold numbers.")
    # A copy in its own dtype, since a table never changes and the caller's array may.
    return block_column(name, values.copy())
