"""Formats with typed columns, each read by a library: Parquet, Stata, JSON and JSON Lines."""

import io
import json
import re
import warnings
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import pandas as pd

from talweg.data import limits
from talweg.data.inference.request import Request
from talweg.data.parsing.numbers import is_number
from talweg.data.readers.content import count_bytes
from talweg.errors import DataError
from talweg.progress import Canceled, Progress

Reader = Callable[[bytes, Progress], pd.DataFrame]

_STATA = rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0"
_JSON = rb'\s*(\[\s*[\[{\]]|\{\s*["}])'


def frame_in(
    content: bytes, request: Request, progress: Progress, *, is_text: bool
) -> pd.DataFrame | None:
    """The table, if the content is in one of these formats. Text is UTF-8 by now."""
    formats: dict[bytes, tuple[str, Reader]] = {
        b"PAR1\x15": ("Parquet", _parquet),
        _STATA: ("Stata", partial(_stata, request)),
    }
    for signature, (name, read) in ({_JSON: ("JSON", _json)} if is_text else formats).items():
        try:
            frame = read(content, progress) if re.match(signature, content) else None
        except (DataError, Canceled, MemoryError):
            raise
        except Exception as error:  # each library has errors of its own
            raise DataError(f"It is damaged, or is {name} that holds no table ({error}).") from None
        if frame is not None:
            if frame.empty:
                raise DataError("There are no rows in it.")
            return frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    return None


def _check_size(rows: int, columns: int, most: int) -> None:
    limits.check_limit(columns, limits.COLUMNS, "columns")
    limits.check_limit(rows * columns, most, "cells")


def _parquet(content: bytes, progress: Progress) -> pd.DataFrame:
    from pyarrow import parquet

    about = parquet.read_metadata(io.BytesIO(content))
    _check_size(about.num_rows, about.num_columns, limits.CELLS)
    groups = [about.row_group(i) for i in range(about.num_row_groups)]
    chunks = [group.column(j) for group in groups for j in range(about.num_columns)]
    limits.check_limit(sum(chunk.num_values for chunk in chunks), limits.CELLS, "cells")
    size = sum(chunk.total_uncompressed_size for chunk in chunks)
    limits.check_limit(size, limits.FILE_BYTES, "bytes once unpacked")
    # As dictionaries, each different text is held once.
    words = list({chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"})
    file = parquet.ParquetFile(io.BytesIO(content), read_dictionary=words)
    frame: pd.DataFrame = file.read(use_pandas_metadata=True).flatten().to_pandas()
    return frame


def _stata(request: Request, content: bytes, progress: Progress) -> pd.DataFrame:
    pieces, rows = [], 0
    with warnings.catch_warnings(action="ignore"):
        for piece in pd.read_stata(
            io.BytesIO(content), chunksize=20_000, convert_categoricals=False
        ):
            progress(0.0)
            _check_size(rows := rows + len(piece), piece.shape[1], limits.CELLS)
            pieces.append(piece)
        # Stata lets two values share a label, which pandas' own conversion refuses.
        with pd.read_stata(io.BytesIO(content), iterator=True) as reader:
            labels, frame = reader.value_labels(), pd.concat(pieces, ignore_index=True)
            for name, own in zip(frame, reader._lbllist, strict=True):  # type: ignore[attr-defined]
                if own in labels and _takes_labels(frame[name], labels[own].keys(), request):
                    frame[name] = frame[name].astype(object).replace(labels[own])
    return frame


def _takes_labels(values: pd.Series, labeled: Collection[float], request: Request) -> bool:
    """Whether Stata's labels name categories. On an amount they only remark on a few values."""
    if kind := request.kind_of(name := str(values.name)):
        return kind != "number" or "labeled" in request.missing_sorts(name)
    present = values.dropna()
    return bool(
        present.isin(list(labeled)).mean() >= 0.99 and present.nunique() <= len(labeled) + 1
    )


def _json(content: bytes, progress: Progress) -> pd.DataFrame:
    limits.check_limit(count_bytes(content, b","), limits.SHEET_CELLS, "values of JSON")
    try:
        found = json.loads(content)
    except json.JSONDecodeError as error:
        if not error.msg.startswith("Extra data"):
            raise
        found = [json.loads(line) for line in content.splitlines() if line.strip()]
    progress(0.5)
    return _tabular(found)


def _tabular(found: Any) -> pd.DataFrame:
    """Records, rows or columns, as they are or as the longest list in a wrapper."""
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
