"""Spreadsheets: xlsx, xlsb, xls and ods."""

import io
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from talweg.data import limits
from talweg.data.inference.body import Body, Row
from talweg.data.inference.grid import Cells, Grid
from talweg.data.inference.request import Request
from talweg.data.inference.rows import framed
from talweg.data.names import find_name
from talweg.data.parsing.text import cell_text, tidied
from talweg.data.readers.content import ZIP
from talweg.data.readers.workbook_size import check_size
from talweg.errors import DataError
from talweg.progress import Canceled, Progress
from talweg.wording import listed, quoted

_HEAD_ROWS, _LAST_ROWS = 700, 200
_IMPOSSIBLE, _DAY_ZERO = "#NUM!", datetime(1899, 12, 30)
_MOST_DAYS = 150_000


def is_workbook(content: bytes) -> bool:
    """Whether the content starts as a workbook does."""
    return content.startswith((ZIP, b"\xd0\xcf\x11\xe0"))


def read_workbook(content: bytes, request: Request, progress: Progress) -> Grid:
    """The grid of one sheet of a workbook."""
    try:
        if content.startswith(ZIP):
            check_size(content, progress)
        sheet, notes = _choose_sheet(
            CalamineWorkbook.from_filelike(io.BytesIO(content)), request, progress
        )
        limits.check_limit(sheet.height * sheet.width, limits.SHEET_CELLS, "cells in a sheet")
        limits.check_limit(sheet.width, limits.COLUMNS, "columns")
        rows = _rows(sheet, content)
        if request.reading.fills_merged_cells:
            _fill_merged_cells(sheet, rows)
    except (DataError, Canceled, KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # a panic in the library's Rust is no Exception
        raise DataError(
            f"It is not a workbook that can be opened ({error}). It may be damaged, or locked by a "
            "password."
        ) from None
    while rows and not any(cell != "" for cell in rows[-1]):
        rows.pop()
    layout = (body := Body(_texts(rows[:_HEAD_ROWS]), request)).layout()
    last = _texts(rows[layout.start :][-_LAST_ROWS:])
    below = last[len(last) - body.footer(last) :]
    if layout.start >= (end := len(rows) - len(below)):
        raise DataError("There are no rows below its header.")
    columns = []
    for position, cells in enumerate(zip(*rows[layout.start : end], strict=True)):
        progress(0.5 + 0.5 * position / len(rows[0]))
        columns.append(_cells(cells))
    grid = Grid(columns, layout.header, np.arange(layout.start, end), notes)
    request.decide(sheet=sheet.name)
    return framed(grid, body, layout, below, request)


def _choose_sheet(
    book: CalamineWorkbook, request: Request, progress: Progress
) -> tuple[CalamineSheet, list[str]]:
    """The requested sheet, even if it is hidden, or else the largest visible one, with notes."""
    listing = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    request.sheets = names = tuple(each.name for each in listing)
    wanted = request.reading.sheet if request.reading.sheet in names else request.options.sheet
    if wanted is not None:
        if (position := find_name(wanted, names)) is None:
            raise DataError(f"It has no sheet {quoted(wanted)}, only {listed(names, 20)}.")
        return _sheet(book, names[position]), []
    sheets: list[CalamineSheet] = []
    for name in [each.name for each in listing if each.visible == SheetVisibleEnum.Visible]:
        progress(0.4 * len(sheets) / len(names))
        sheets.append(_sheet(book, name))
    if not (sheets := [sheet for sheet in sheets if sheet.height]):
        raise DataError(
            'Its visible sheets have no rows. The reading option "sheet" opens a hidden one.'
        )
    largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    others = [sheet.name for sheet in sheets if sheet is not largest]
    note = (
        f"Read the largest sheet, {quoted(largest.name)}, and not {listed(others)}. The reading "
        'option "sheet" chooses another.'
    )
    return largest, [note] if others else []


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    with suppress(MergedCellsNotSupported):  # as in ods
        return book.get_sheet_by_name(name, load_merged_cells=True)
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _rows(sheet: CalamineSheet, content: bytes) -> list[list[Any]]:
    """A sheet's rows of cells, from row 1 as users count them and from the first filled column."""
    (top, _), rows = sheet.start or (0, 0), list[list[Any]]()
    try:
        rows = sheet.to_python()
    except OverflowError:  # one impossible duration costs its row, which is then read unformatted
        plain, formatted = _unformatted(content, sheet.name), sheet.iter_rows()
        for _ in range(top):
            next(formatted)
        for bare in plain.to_python():
            try:
                rows.append(next(formatted)[-len(bare) :])
            except OverflowError:
                rows.append(bare)
    return [[""] * sheet.width] * top + rows


def _fill_merged_cells(sheet: CalamineSheet, rows: list[list[Any]]) -> None:
    """Copies each merged cell over its range. A title is not spread over the columns."""
    (top, left), merged = sheet.start or (0, 0), []
    with suppress(MergedCellsNotSupported):  # as in ods
        merged = sheet.merged_cell_ranges or []
    for (first, start), (last, stop) in merged:
        if top <= first < len(rows) and 0 <= start - left < sheet.width:
            own = rows[first]
            is_title = len(own) - own.count("") == 1
            span = slice(start - left, (start if is_title else stop) - left + 1)
            for row in rows[first : last + 1]:
                row[span] = [own[span.start]] * len(row[span])


def _unformatted(content: bytes, name: str) -> CalamineSheet:
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w") as new,
    ):
        for member in old.namelist():
            if "styles." not in member:
                new.writestr(member, old.read(member))
    return _sheet(CalamineWorkbook.from_filelike(io.BytesIO(file.getvalue())), name)


def _texts(rows: list[list[Any]]) -> list[Row]:
    return [[tidied(cell_text(cell)) for cell in row] for row in rows]


def _cells(values: Sequence[Any]) -> Cells:
    kinds = list(map(type, values))
    if {*kinds} <= {float, int, str} and kinds.count(str) == values.count(""):
        return Cells(np.array([np.nan if value == "" else value for value in values], np.float64))
    half = (len(values) - values.count("")) / 2
    if kinds.count(date) + kinds.count(datetime) > half:
        values = [
            cell if isinstance(cell, date | str) else _moment(cell, _DAY_ZERO) for cell in values
        ]
    elif timedelta in kinds:
        values = [
            _moment(cell, timedelta()) if isinstance(cell, float) else cell for cell in values
        ]
    return Cells.of_objects(values)


def _moment(days: Any, zero: datetime | timedelta) -> Any:
    """Converts a bare number among dates or durations, as a count of days from `zero`."""
    is_possible = isinstance(days, float | int) and 0 <= days < _MOST_DAYS
    return zero + timedelta(days) if is_possible else _IMPOSSIBLE
