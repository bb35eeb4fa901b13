"""Spreadsheets: xlsx, xls and ods."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from talweg.data import limits
from talweg.data.inference.grid import Cells, Grid
from talweg.data.inference.layout import find_layout
from talweg.data.inference.request import Request
from talweg.data.parsing.text import cell_text, tidied
from talweg.data.readers.workbook_size import check_size
from talweg.data.wording import find_name, listed, quoted
from talweg.errors import DataError
from talweg.progress import Progress

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_HEAD_ROWS = 700


def is_workbook(content: bytes) -> bool:
    """Whether the content starts as a workbook does."""
    return content.startswith((_ZIP, _OLD_OFFICE))


def read_workbook(content: bytes, request: Request, progress: Progress) -> Grid:
    """The grid of one sheet of a workbook."""
    try:
        if content.startswith(_ZIP):
            check_size(content, progress)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        request.sheets = tuple(book.sheet_names)
        sheet, notes = _choose_sheet(book, request.options.sheet, progress)
        limits.check_limit(sheet.height * sheet.width, limits.SHEET_CELLS, "cells in a sheet")
        limits.check_limit(sheet.width, limits.COLUMNS, "columns")
        # Rows are skipped as the user counts them, from the top of the sheet.
        rows = sheet.to_python(skip_empty_area=request.options.skip_rows is None)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise DataError(
            f"It is not a workbook that can be opened ({error}). It may be damaged, locked by a "
            "password, or an archive to unpack first."
        ) from None
    layout = find_layout([[tidied(cell_text(c)) for c in r] for r in rows[:_HEAD_ROWS]], request)
    if layout.start >= len(rows):
        raise DataError("There are no rows below its header.")
    columns = []
    for position, cells in enumerate(zip(*rows[layout.start :], strict=True)):
        progress(0.5 + 0.5 * position / len(rows[0]))
        columns.append(_cells(cells))
    return Grid(columns, layout.header, notes + layout.notes, sheet=sheet.name)


def _choose_sheet(
    book: CalamineWorkbook, wanted: str | None, progress: Progress
) -> tuple[CalamineSheet, list[str]]:
    names = book.sheet_names
    if wanted is not None:
        position = find_name(wanted, names)
        if position is None:
            raise DataError(f"It has no sheet {quoted(wanted)}, only {listed(names, 20)}.")
        return book.get_sheet_by_index(position, load_merged_cells=False), []
    sheets = []
    for position in range(len(names)):
        progress(0.4 * position / len(names))
        sheets.append(book.get_sheet_by_index(position, load_merged_cells=False))
    largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    others = [sheet.name for sheet in sheets if sheet.height and sheet is not largest]
    note = (
        f"Read the largest sheet, {quoted(largest.name)}, and not {listed(others)}. The reading "
        'option "sheet" chooses another.'
    )
    return largest, ([note] if others else [])


def _cells(values: Sequence[Any]) -> Cells:
    if all(type(value) in (float, int) or value == "" for value in values):
        return Cells(np.array([np.nan if value == "" else value for value in values], np.float64))
    return Cells.of_objects(values)
