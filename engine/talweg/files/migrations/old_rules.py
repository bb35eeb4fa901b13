"""Rules by which earlier versions decided what they did not store. They must never change."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from talweg.data import Column, Table, TableFile, Task
from talweg.data.ids import ID
from talweg.data.reading import FolderReading, Levels, Reading

_ID_NAME_1 = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)($|[\W_])|^unnamed|^(index|idx|key|no|nr|#|row|serial)\.?$"
    r"|^(customer|user|patient|row|record|order|sample|case|serial|account|invoice)"
    r"[\W_]?(id|no|nr|number|code)\.?$)|[a-z]I[dD]$"
)
_CLASS_NAME = re.compile(r"(?i)(^|[\W_])(class|label|category|digit|cluster)($|[\W_])")
_PARTS_2 = "train", "training", "val", "valid", "validation", "test", "testing"


def with_old_uses(table: Table, source: TableFile) -> Table:
    """The table with the tasks that versions 1 and 2 gave its columns, and version 1's ids.

    Version 1 kept no split, and dealt as one the rows that differ only in their ids.
    """
    if not table.readings or source.is_folder:
        return table
    is_arrays = any(column.kind == "array" for column in table.columns)
    columns = []
    for column in table.columns:
        if column.kind == "number" and not (is_arrays and column.task == "classify"):
            column = replace(column, task=_task(column))
        if source.read_in == 1 and column.unused_reason == ID and not _was_id_1(column):
            column = replace(column, unused_reason="free text")
        columns.append(column)
    own = table.readings[0].replace(columns=[c.reading for c in columns if c.kind != "array"])
    return replace(table, columns=tuple(columns), readings=(own, *table.readings[1:]))


def _was_id_1(column: Column) -> bool:
    is_unnamed_index = column.name == "1" and column.kind == "number"
    return bool(_ID_NAME_1.search(column.name)) or is_unnamed_index


def _task(column: Column) -> Task:
    values, counts = np.unique(column.values[~np.isnan(column.values)], return_counts=True)
    distinct, rows = len(values), int(counts.sum())
    if distinct < 2:
        return column.task
    if (values != np.rint(values)).any():
        return "classify" if distinct == 2 < rows else "regress"
    if distinct == 2 or (_CLASS_NAME.search(column.name) and distinct <= 1000):
        return "classify"
    numbered = values[0] in (0, 1) and values[-1] - values[0] + 1 == distinct
    if distinct <= 10 and rows >= distinct * (1.5 if numbered else 4):
        return "classify"
    balanced = counts.min() >= max(3, counts.max() / 4)
    return "classify" if numbered and balanced and distinct <= 50 else "regress"


def folder_readings(folder: Path) -> Iterator[Reading]:
    """How version 2 read a folder of pictures: first as if it could decode them all."""
    parts = [("", False)]
    with suppress(OSError):
        tops = _subfolders(folder)
        if all(top.name.lower() in _PARTS_2 for top in tops) and any(map(_subfolders, tops)):
            parts = [(top.name, top.name.lower().startswith("test")) for top in tops]
    reading = FolderReading(
        parts=tuple(parts), reads_hidden=True, levels=Levels(integers=(0, 65535))
    )
    yield Reading(folder=reading)
    files = (path for path in folder.rglob("*") if path.is_file() and _failed_in_2(path))
    skipped = [path.relative_to(folder).as_posix() for path in files]
    yield Reading(folder=reading.replace(skipped=skipped))


def _subfolders(parent: Path) -> list[Path]:
    return [p for p in parent.iterdir() if p.is_dir() and not p.name.startswith((".", "__"))]


def _failed_in_2(path: Path) -> bool:
    """Whether it is a picture that was too large, or whose EXIF data could not be rewritten."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with Image.open(path, formats=("PNG", "JPEG", "WEBP", "BMP", "TIFF")) as picture:
            if picture.width * picture.height > 80_000_000:
                return True
            picture.draft(None, (128, 128))
            ImageOps.exif_transpose(picture, in_place=True)
    except UnidentifiedImageError:
        return False
    except Exception:  # decoders raise all sorts of errors on damaged bytes
        return True
    return False
