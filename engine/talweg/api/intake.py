"""Data from Python. To train on, it becomes a file's bytes, which the saved network carries.

Training reads those same bytes, so the window later finds exactly the table that was trained on.
"""

import io
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from talweg.data import Column, Encoder, Source, Table, TableFile, load_for, source_for, table_from
from talweg.data.reading.cells import cell_text
from talweg.errors import DataError, SettingsError
from talweg.values import Array

Data = pd.DataFrame | pd.Series | Mapping[Any, Any] | Array | Sequence[Any] | str | os.PathLike[str]
Answers = pd.DataFrame | pd.Series | Array | Sequence[Any]

_STEM = "Data from Python"


class Intake(NamedTuple):
    source: Source
    content: bytes | None = None  # of a file that exists nowhere else
    targets: tuple[str, ...] = ()  # the columns that `y` became
    notes: tuple[str, ...] = ()  # on what was decided before the bytes were written


def to_learn_from(data: Data, y: Answers | None, reading: Mapping[str, Any]) -> Intake:
    if isinstance(y, str):
        raise SettingsError(f"y takes the answers themselves. To name a column, give target={y!r}.")
    if not isinstance(data, str | os.PathLike):
        intake = _in_memory(data, y)
    elif y is None:
        intake = Intake(source_for(os.fspath(data)))
    else:
        raise SettingsError("A file or a built-in set holds its own target. Name it with target=.")
    if not reading:
        return intake
    source = intake.source
    if not isinstance(source, TableFile):
        raise SettingsError(f"{min(reading)} is for reading a table of your own. Leave it out.")
    kinds = dict(source.options.kinds) | dict(reading.get("kinds", ()))
    options = source.options.replace(**{**reading, "kinds": tuple(kinds.items())})
    return intake._replace(source=source.replace(options=options))


def to_predict_on(data: Data, encoder: Encoder) -> Table:
    if isinstance(data, str | os.PathLike):
        return load_for(encoder, source_for(os.fspath(data)))
    if isinstance(data, pd.Series) and [str(data.name)] == [c.column for c in encoder.inputs]:
        data = data.to_frame(str(data.name))
    return table_from(_tabular(data), encoder)


def _tabular(data: Any) -> Any:
    """A Series is one row of a DataFrame, and a list of dicts holds one for each row."""
    if isinstance(data, pd.Series):
        return data.to_numpy() if data.index.dtype.kind in "iu" else data.to_dict()
    is_records = isinstance(data, list | tuple) and data and isinstance(data[0], Mapping)
    return pd.DataFrame(list(data)) if is_records else data


def _in_memory(data: Any, y: Answers | None) -> Intake:
    if isinstance(data, pd.Series):  # to learn from, it can only be a column
        data = data.to_frame("x" if data.name is None else data.name)
    data = _tabular(data)
    if isinstance(data, pd.DataFrame):  # so that target=0 is the frame's own column 0
        data = data.rename(columns=str)
    if y is None:
        return _as_csv(table_from(data))
    inputs = data if isinstance(data, pd.DataFrame | Mapping) else _numeric(data)
    answers = _answer_columns(y)
    if isinstance(inputs, np.ndarray):
        return _as_npz(inputs, answers)
    table, targets = table_from(data), table_from(answers)
    _require_rows(table.rows, targets.rows)
    if isinstance(data, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame):
        _require_same_order(data.index, y.index)
    if shared := set(table.names) & set(targets.names):
        raise DataError(
            f"Both the data and y have a column “{min(shared)}”. Drop it from the data, or leave "
            "y out and name it with target=."
        )
    joined = Table(table.title, table.columns + targets.columns, table.notes + targets.notes)
    return _as_csv(joined)._replace(targets=targets.names)


def _numeric(data: Any) -> Array | None:
    try:
        array = np.asarray(data)
    except ValueError:  # ragged, which the table's reader explains
        return None
    return array if array.dtype.kind in "biuf" and array.size and array.ndim else None


def _answer_columns(y: Answers) -> dict[str, Any]:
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


def _as_npz(inputs: Array, answers: dict[str, Any]) -> Intake:
    y = pd.DataFrame({name: np.asarray(each) for name, each in answers.items()}).infer_objects()
    _require_rows(len(inputs), len(y))
    is_numeric = all(dtype.kind in "iuf" for dtype in y.dtypes)
    file = io.BytesIO()
    np.savez(file, X=inputs, y=y.to_numpy() if is_numeric else y.map(cell_text).to_numpy(str))
    return Intake(TableFile(path=f"{_STEM}.npz"), file.getvalue())


def _as_csv(table: Table) -> Intake:
    if arrays := [column.name for column in table.columns if column.kind == "array"]:
        raise DataError(f"“{arrays[0]}” is an array. Give it alone, with its answers: train(X, y).")
    frame = pd.DataFrame({column.name: _cells(column) for column in table.columns})
    source = TableFile(path=f"{_STEM}.csv")
    options = source.options.replace(
        encoding="utf_8",
        separator=",",
        skip_rows=0,
        header=True,
        decimal=".",
        kinds=tuple((c.name, c.kind) for c in table.columns if c.kind == "category"),
    )
    content = frame.to_csv(index=False, lineterminator="\n").encode()
    return Intake(source.replace(options=options), content, notes=table.notes)


def _cells(column: Column) -> Any:
    """Numbers keep their spelling, which may be a class's name, unless it has a decimal comma."""
    if column.kind != "number" or (column.spellings and column.notation != ","):
        positions, labels = column.categories()
        return np.array([*labels, ""], object)[positions]
    if column.unit:
        numbers = column.values.tolist()
        return ["" if np.isnan(number) else f"{number!r} {column.unit}" for number in numbers]
    present = column.values[~np.isnan(column.values)]
    is_whole = ((present == np.rint(present)) & (np.abs(present) < 2**53)).all()
    return pd.array(column.values, "Int64") if is_whole else column.values
