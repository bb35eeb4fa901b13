"""Formats with typed columns, each read by a library: Parquet, Stata, JSON and JSON Lines."""

import json
import re
import warnings
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from talweg.data import limits
from talweg.data.inference.grid import Cells, Grid
from talweg.data.inference.request import Request
from talweg.data.parsing.numbers import is_number
from talweg.data.parsing.text import folded, spell_number
from talweg.data.readers.content import count_bytes
from talweg.data.readers.memory import grid_of
from talweg.errors import DataError
from talweg.progress import Canceled, Progress
from talweg.wording import listed, quoted

_STATA = rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0"
_COMMENT = rb"(?://|#).*+|/\*(?s:.*?)\*/"
_JSON = rb'_(\[_[\[{\]]|\{_["}])'.replace(b"_", rb"(?:\s|%b)*+" % _COMMENT)


def typed_grid(
    content: bytes, request: Request, progress: Progress, *, is_text: bool
) -> Grid | None:
    """The grid of a Parquet, Stata or JSON file, or None for other content. Text must be UTF-8."""
    formats = {"JSON": _JSON} if is_text else {"Parquet": b"PAR1\x15", "Stata": _STATA}
    name = next((name for name, start in formats.items() if re.match(start, content)), None)
    if name is None or request.reading.dialect:
        return None
    try:
        frame = {"JSON": _json, "Parquet": _parquet, "Stata": _stata}[name](content, progress)
        labels = dict(_value_labels(content, frame)) if name == "Stata" else {}
    except (DataError, Canceled, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own
        raise DataError(f"It is damaged, or is {name} that holds no table ({error}).") from None
    if frame.empty:
        raise DataError("There are no rows in it.")
    grid = grid_of(frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True))
    for column, own in labels.items():
        _apply_labels(grid, column, own, request)
    return grid


def _check_size(rows: int, columns: int, most: int) -> None:
    limits.check_limit(columns, limits.COLUMNS, "columns")
    limits.check_limit(rows * columns, most, "cells")


def _parquet(content: bytes, progress: Progress) -> pd.DataFrame:
    from pyarrow import parquet

    about = parquet.read_metadata(BytesIO(content))
    _check_size(about.num_rows, about.num_columns, limits.CELLS)
    groups = [about.row_group(i) for i in range(about.num_row_groups)]
    chunks = [group.column(j) for group in groups for j in range(about.num_columns)]
    limits.check_limit(sum(chunk.num_values for chunk in chunks), limits.CELLS, "cells")
    size = sum(chunk.total_uncompressed_size for chunk in chunks)
    limits.check_limit(size, limits.FILE_BYTES, "bytes once unpacked")
    # As dictionaries, each different text is held once. Arrow cannot read delta encodings so.
    words = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
    words -= {chunk.path_in_schema for chunk in chunks if "DELTA" in str(chunk.encodings)}
    file = parquet.ParquetFile(BytesIO(content), read_dictionary=list(words))
    frame: pd.DataFrame = file.read(use_pandas_metadata=True).flatten().to_pandas()
    return frame


def _stata(content: bytes, progress: Progress) -> pd.DataFrame:
    pieces, rows = [], 0
    with warnings.catch_warnings(action="ignore"):
        for piece in pd.read_stata(BytesIO(content), chunksize=20_000, convert_categoricals=False):
            progress(0.0)
            _check_size(rows := rows + len(piece), piece.shape[1], limits.CELLS)
            pieces.append(piece)
    return pd.concat(pieces, ignore_index=True)


def _value_labels(content: bytes, frame: pd.DataFrame) -> Iterator[tuple[str, dict[float, str]]]:
    """The columns that have labels, each with the labels of its numbers."""
    numbers, file = frame.select_dtypes("number"), BytesIO(content)
    with warnings.catch_warnings(action="ignore"), pd.read_stata(file, iterator=True) as reader:
        if numbers.empty or not reader.value_labels():
            return
        for labels in reader.value_labels().values():  # pandas refuses a label that values share
            labels.update({value: f"{label}\0{value}" for value, label in labels.items()})
        named = reader.read(columns=list(numbers))  # type: ignore[attr-defined]  # not in the stubs
    for name in named.select_dtypes("category"):
        pairs = zip(own := numbers[name].drop_duplicates(), named[name][own.index], strict=True)
        yield name, {x: label.partition("\0")[0] for x, label in pairs if isinstance(label, str)}


def _apply_labels(grid: Grid, name: str, labels: dict[float, str], request: Request) -> None:
    """Turns a column into categories if nearly every row has a Stata value label.

    Otherwise the column keeps its numbers, and a note lists the labels.
    """
    position = (grid.header or []).index(name)
    values, kind = grid.columns[position].values, request.kind_of(name)
    others = values[~np.isnan(values) & ~np.isin(values, list(labels))]
    is_named = len({*others}) <= (len(labels) > 1) and len(others) <= max(1, len(values) / 100)
    if known := request.classes_of(name):
        is_named = not {*map(folded, known)}.isdisjoint(map(folded, labels.values()))
    elif kind:
        is_named = kind != "number"
    if (is_earlier := "labeled" in request.missing_sorts(name)) or is_named:
        grid.columns[position] = Cells.of_objects([labels.get(x, x) for x in values.tolist()])
        grid.columns[position].kind = None if is_earlier else "category"
    elif labels and not request.encoder:
        shown = listed(f"{spell_number(x)} = {label}" for x, label in sorted(labels.items()))
        grid.notes.append(
            f"Column {quoted(name)}: kept the numbers in place of Stata's labels {shown}. If one "
            'stands for no answer, list it in the reading option "missing".'
        )


def _json(content: bytes, progress: Progress) -> pd.DataFrame:
    limits.check_limit(count_bytes(content, b","), limits.SHEET_CELLS, "values of JSON")
    if re.search(rb"(?m)(?:^|[\s,])(?://|/\*|#)", content):
        content = re.sub(rb'("(?:\\.|[^"\\])*+")|' + _COMMENT, rb"\1", content)
    try:
        found = json.loads(content)
    except json.JSONDecodeError as error:
        if not error.msg.startswith("Extra data"):
            raise
        found = [json.loads(line) for line in content.splitlines() if line.strip()]
    progress(0.5)
    return _tabular(found)


def _tabular(found: Any) -> pd.DataFrame:
    """A DataFrame from JSON records, rows or columns, bare or as the longest list in a wrapper."""
    if isinstance(found, list):
        if {*map(type, found)} == {dict, list}:  # something about the records, and then them
            return _tabular(max((each for each in found if isinstance(each, list)), key=len))
        if not all(isinstance(row, dict) for row in found):
            _check_size(len(found), max(map(len, found)), limits.SHEET_CELLS)
            has_names = _are_words(found[0]) and not _are_words(found[-1])
            return pd.DataFrame(found[1:], columns=found[0]) if has_names else pd.DataFrame(found)
        records = [_flat(row) if dict in map(type, row.values()) else row for row in found]
        _check_size(len(records), len(set[str]().union(*records)), limits.SHEET_CELLS)
        return pd.DataFrame(records)
    if isinstance(found.get("columns"), list) and "data" in found:  # pandas' "split"
        return _tabular(found["data"]).set_axis(found["columns"], axis=1)
    lists = [each for each in found.values() if isinstance(each, list) and each]
    if nested := [each for each in lists if isinstance(each[0], dict | list)]:
        return _tabular(max(nested, key=len))
    if len(lists) == len(found):
        return pd.DataFrame(found)
    inner = [each for each in found.values() if isinstance(each, dict)]
    if len(inner) < len(found) or len(found) == 1:  # a wrapper, or a single record
        holders = [each for each in inner if {list, dict} & {*map(type, each.values())}]
        return _tabular(max(holders, key=len) if holders else [found])
    frame = _tabular(inner)  # pandas' "index", or its "columns"
    by_column = all(map(str.isdigit, frame.columns)) or frame.shape[1] > 2 * len(frame)
    return frame.T.set_axis(list(found), axis=1).infer_objects() if by_column else frame


def _are_words(row: list[Any]) -> bool:
    return all(isinstance(cell, str) and not is_number(cell) for cell in row)


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
