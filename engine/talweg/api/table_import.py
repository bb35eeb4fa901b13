"""Data from Python, as a table. Its columns keep the types that they were given."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from talweg.analysis.decisions.answers import Keep, is_id
from talweg.data import (
    Encoder,
    ReadOptions,
    Source,
    Table,
    TableFile,
    limits,
    source_for,
)
from talweg.data.columns import block_column
from talweg.data.linking import FROM_PYTHON, link_table
from talweg.data.readers.characters import kind_of_text, text_table
from talweg.data.readers.memory import columns_of, padded, read_inputs, read_memory
from talweg.data.readers.npz import target_columns
from talweg.errors import DataError, SettingsError
from talweg.files.kept_model import history_for, rows_for
from talweg.training import Snapshot
from talweg.values import Array

Data = pd.DataFrame | pd.Series | Mapping[Any, Any] | Array | Sequence[Any] | str | os.PathLike[str]
Targets = pd.DataFrame | pd.Series | Array | Sequence[Any]

_OF_FILES = ("sheet", "encoding", "separator", "skip_rows", "header", "header_rows", "skip_footer")


class ImportedTable(NamedTuple):
    """A table to learn from."""

    source: Source
    table: Table
    targets: tuple[str, ...] = ()  # the columns that `y` became


def to_learn_from(data: Data, y: Targets | None, reading: Mapping[str, Any]) -> ImportedTable:
    """Reads a file or a built-in set, or takes data in memory."""
    if isinstance(y, str):
        raise SettingsError(f"y takes the answers themselves. To name a column, give target={y!r}.")
    options = ReadOptions().replace(
        **{**reading, "kinds": tuple(dict(reading.get("kinds", ())).items())}
    )
    if not isinstance(data, str | os.PathLike):
        if options.text:
            table = _text_in_memory(data, y, options)
            source = TableFile(
                path=FROM_PYTHON, sha256=table.digest, cells=table.digest, options=options
            )
            return ImportedTable(source, table)
        if idle := [name for name in _OF_FILES if name in reading]:
            raise SettingsError(f"{idle[0]} is for reading a file. Leave it out.")
        table, targets = _in_memory(data, y, options)
        source = TableFile(
            path=FROM_PYTHON, sha256=table.digest, cells=table.digest, options=options
        )
        return ImportedTable(source, replace(table, has_header=True), targets)
    if y is not None:
        raise SettingsError("A file or a built-in set holds its own target. Name it with target=.")
    found = source_for(os.fspath(data))
    if isinstance(found, TableFile):
        found = found.replace(options=options)
        return ImportedTable(*link_table(found))
    if idle := [name for name, value in reading.items() if (name, value) != ("text", "auto")]:
        raise SettingsError(f"{min(idle)} is for reading a table of your own. Leave it out.")
    linked, table = link_table(found)
    if reading and not table.text:
        raise SettingsError(f"{table.title} is not a text, so it has no next character to learn.")
    return ImportedTable(linked, table)


def with_dates(data: Data, is_forecast: bool) -> Data:
    """The data with an index of dates as a column, if it is one series or is for a forecast."""
    if not isinstance(data, pd.Series | pd.DataFrame):
        return data
    frame = data.to_frame(data.name or "value") if isinstance(data, pd.Series) else data
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    is_dated = any(isinstance(level, pd.DatetimeIndex | pd.PeriodIndex) for level in levels)
    if not (is_dated and (is_forecast or frame.shape[1] == 1)):
        return data
    is_unnamed = frame.index.names == [None] and "date" not in frame
    return (frame.rename_axis("date") if is_unnamed else frame).reset_index()


def _text_in_memory(data: Any, y: Targets | None, options: ReadOptions) -> Table:
    items = np.ravel(np.array(data, object)).tolist()
    if y is not None or not all(isinstance(item, str) for item in items):
        raise SettingsError("To learn a text, give its file or a list of strings, and no y.")
    text = "\n".join(items)
    kind = options.text if options.text in ("lines", "running") else kind_of_text(text)
    return text_table("The text", text, kind, options.context)


def to_predict_on(data: Data, run: Snapshot, *, whole: bool = False) -> Table:
    """The table for anything that a caller may pass. Unless `whole`, numbers come as one block."""
    run.encoder.require_rows()
    if isinstance(data, str | os.PathLike):
        return rows_for(run, source_for(os.fspath(data)))
    return (read_memory if whole else read_inputs)(_as_rows(data, run.encoder), run.encoder)


def to_forecast_from(data: Data, run: Snapshot) -> Table:
    """The table of later history, or of known inputs, for a forecast."""
    if isinstance(data, str | os.PathLike):
        return history_for(source_for(os.fspath(data)))
    return to_learn_from(with_dates(data, True), None, {}).table


def as_frame(data: Data, encoder: Encoder, keep: Keep) -> pd.DataFrame | None:
    """A DataFrame with at least the columns to `keep`, as given. None for a file or bare array."""
    if isinstance(data := _as_rows(data, encoder), Mapping):
        wanted = {n: x for n, x in data.items() if keep != "ids" or is_id(encoder, str(n))}
        columns = {n: x for n, x in columns_of(wanted).items() if x.ndim == 1}
        return pd.DataFrame({n: pd.Series(x).array for n, x in columns.items()}).infer_objects()
    return data if isinstance(data, pd.DataFrame) else None


def _as_rows(data: Any, encoder: Encoder) -> Any:
    """The data in tabular form, where a Series that is named for the only input is that column."""
    if isinstance(data, pd.Series) and [str(data.name)] == [c.column for c in encoder.inputs]:
        return data.to_frame(str(data.name))
    return _tabular(data)


def _tabular(data: Any) -> Any:
    """The data in tabular form: a Series becomes one row, and a list of dicts a DataFrame."""
    if isinstance(data, pd.Series):
        return data.to_numpy() if data.index.dtype.kind in "iu" else data.to_dict()
    is_records = isinstance(data, list | tuple) and data and isinstance(data[0], Mapping)
    return pd.DataFrame(list(data)) if is_records else data


def _in_memory(data: Any, y: Targets | None, options: ReadOptions) -> tuple[Table, tuple[str, ...]]:
    if isinstance(data, pd.Series):  # to learn from, it can only be a column
        data = data.to_frame("x" if data.name is None else data.name)
    data = padded(_tabular(data))
    if isinstance(data, pd.DataFrame):  # so that target=0 is the frame's own column 0
        data = data.rename(columns=str)
    if y is None:
        return read_memory(data, None, options), ()
    answers = columns_of(_answer_columns(y))
    if not isinstance(data, pd.DataFrame | Mapping) and (block := _numeric(data)) is not None:
        if options.replace(markers=None) != ReadOptions():
            raise DataError("Reading options do not apply to an array. Leave them out.")
        limits.check_block(block.shape)
        stacked = pd.DataFrame({name: np.asarray(each) for name, each in answers.items()})
        _require_rows(len(block), len(stacked))
        targets = tuple(target_columns(stacked.infer_objects().to_numpy(), options))
        table = Table("The table", (block_column("X", block.copy()), *targets))
        return table, table.names[1:]
    columns = columns_of(data)
    _require_rows(*(len(next(iter(each.values()), ())) for each in (columns, answers)))
    if isinstance(data, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame):
        _require_same_order(data.index, y.index)
    if shared := columns.keys() & answers.keys():
        raise DataError(
            f"Both the data and y have a column “{min(shared)}”. Drop it from the data, or leave "
            "y out and name it with target=."
        )
    return read_memory(columns | answers, None, options), tuple(answers)


def _numeric(data: Any) -> Array | None:
    try:
        array = np.asarray(data)
    except ValueError:  # ragged, which the table's reader explains
        return None
    return array if array.dtype.kind in "biuf" and array.size and array.ndim else None


def _answer_columns(y: Targets) -> dict[str, Any]:
    if isinstance(y, pd.DataFrame):
        return {str(name): values for name, values in y.items()}
    if isinstance(y, pd.Series):
        return {"y" if y.name is None else str(y.name): y}
    block = np.atleast_1d(y if isinstance(y, np.ndarray) else np.array(y, object))
    columns = block.reshape(len(block), -1).T if block.size else [block]
    return {f"y{j}" if len(columns) > 1 else "y": each for j, each in enumerate(columns, 1)}


def _require_rows(rows: int, answers: int) -> None:
    if rows != answers:
        raise DataError(f"The data has {rows:,} rows, but y has {answers:,}.")


def _require_same_order(rows: pd.Index, answers: pd.Index) -> None:
    if not rows.equals(answers) and rows.isin(answers).all():
        raise DataError(
            "The data and y have the same rows in different orders. Give y.loc[data.index], or "
            "y.to_numpy() to pair them by position."
        )
