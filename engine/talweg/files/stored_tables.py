"""A table as a project carries it: only the columns in use, and groups without their names."""

import math
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from talweg.data import Column, Table, TableFile, limits
from talweg.data.dataset import decisions_for
from talweg.data.ids import REPEATING_ID
from talweg.data.table import Photos
from talweg.errors import DataError
from talweg.files.project import Project
from talweg.files.schema import ColumnRecord, TableRecord
from talweg.pretrained import PhotoEncoding
from talweg.training import Design
from talweg.values import Array
from talweg.wording import quoted

NOT_SAVED = "not saved"
_UNTRAINED_FRAME = 224, 224


def in_use(table: Table, project: Project) -> Table:
    """The table with every column emptied that none of the project's designs and runs needs."""
    runs = [run.snapshot for run in project.runs if _is_on(run.snapshot.design, table)]
    needed = {name for run in runs for name in run.encoder.used_columns}
    ways = [(run.split.kind, run.split.column) for run in runs if run.split]
    untrained = {design.data_key for design in project.designs if _is_on(design, table)}
    for key in untrained - {run.design.data_key for run in runs if run.split}:
        needed.update(targets := key.targets_in(table))
        try:
            if key.settings.forecast:
                needed.update(key.prepare(table).encoder.used_columns)
                continue
            roles, kind, column = decisions_for(table, key.settings, targets)
        except DataError:  # a job that is not yet set up may come to need any input
            needed.update(column.name for column in table.columns if not column.unused_reason)
        else:
            needed.update(column.name for column in roles.inputs)
            ways.append((kind, column.name if column else None))
    needed.update(name for kind, name in ways if kind == "time" and name)
    groups = {name for kind, name in ways if kind == "group" and name}
    frames = (
        code.frame for r in runs for code in r.encoder.inputs if isinstance(code, PhotoEncoding)
    )
    frame = next(frames, _UNTRAINED_FRAME if any(key.pretrained for key in untrained) else None)
    columns = (_with_photos(_kept(column, needed, groups), frame) for column in table.columns)
    return replace(table, columns=tuple(columns))


def _with_photos(column: Column, frame: tuple[int, int] | None) -> Column:
    """The column with its photos in memory, if a pretrained network needs them, or else without."""
    if not (column.photos and frame):
        return replace(column, photos=None) if column.photos else column
    from talweg.data.readers.images.photos import PhotoArray

    shape = len(column.values), frame[1], frame[0], 3
    limits.check_limit(math.prod(shape), limits.FILE_BYTES, "bytes of pixels to save")
    pixels = np.empty(shape, np.uint8)
    for row, photo in enumerate(pixels):
        photo[:] = column.photos.pixels(row, frame)
    return replace(column, photos=PhotoArray(pixels))


def _is_on(design: Design, table: Table) -> bool:
    return isinstance(design.source, TableFile) and design.source.cells == table.digest


def _kept(column: Column, needed: Collection[str], groups: Collection[str]) -> Column:
    if column.name in needed:
        return column
    if column.name not in groups:
        return _emptied(column.name, len(column.values))
    codes, labels = column.categories()
    numbers = tuple(f"#{number}" for number in range(1, len(labels) + 1))
    return Column(
        column.name,
        "category",
        codes.astype(np.int32),
        numbers,
        column.missing,
        unused_reason=REPEATING_ID,
    )


def _emptied(name: str, rows: int) -> Column:
    blanks = np.broadcast_to(np.float64(np.nan), rows)
    return Column(name, "number", blanks, missing=rows, unused_reason=NOT_SAVED)


def record_of(table: Table, digest: str) -> tuple[TableRecord, dict[str, Array]]:
    """A table's record for the JSON, and its arrays, each named by its column's position."""
    fields = ColumnRecord.model_fields.keys() - {"spellings", "has_photos"}
    record = TableRecord(
        cells=digest,
        title=table.title,
        rows=table.rows,
        has_header=table.has_header,
        missing_markers=table.missing_markers,
        test_start=table.test_start,
        columns=tuple(
            ColumnRecord(
                spellings=tuple(c.spellings.items()),
                has_photos=bool(c.photos),
                **{f: getattr(c, f) for f in fields},
            )
            for c in table.columns
        ),
    )
    arrays = {str(i): c.values for i, c in enumerate(table.columns) if c.unused_reason != NOT_SAVED}
    photos = {
        f"{i}-photos": getattr(c.photos, "pictures", None) for i, c in enumerate(table.columns)
    }
    return record, arrays | {name: each for name, each in photos.items() if each is not None}


def table_of(record: TableRecord, values_at: Callable[[str], Array]) -> Table:
    """Rebuilds a table from its record. Raises ValueError if an array does not fit its column."""
    columns = []
    for position, each in enumerate(record.columns):
        if each.unused_reason == NOT_SAVED:
            columns.append(_emptied(each.name, record.rows))
            continue
        values = values_at(str(position))
        fits = values.shape[:1] == (record.rows,) and values.ndim == 1 + (each.kind == "array")
        if each.kind == "number":
            fits = fits and values.dtype == np.float64 and not np.isinf(values).any()
        elif each.labels or each.kind != "array":
            fits = (
                fits
                and values.dtype == (np.int16 if each.sequence else np.int32)
                and -1 <= values.min() <= values.max() < len(each.labels)
            )
        if not fits:
            raise ValueError(f"the column {quoted(each.name)} does not fit its table")
        fields = {**dict(each), "spellings": dict(each.spellings), "values": values}
        if fields.pop("has_photos"):
            fields["photos"] = _photos(values_at(f"{position}-photos"), record.rows)
        columns.append(Column(**fields))
    return Table(
        record.title,
        tuple(columns),
        has_header=record.has_header,
        missing_markers=record.missing_markers,
        test_start=record.test_start,
        stored_digest=record.cells,
    )


def _photos(pixels: Array, rows: int) -> Photos:
    from talweg.data.readers.images.photos import PhotoArray

    if pixels.ndim != 4 or pixels.shape[::3] != (rows, 3) or not pixels.size:
        raise ValueError("the photos do not fit their table")
    return PhotoArray(pixels)
