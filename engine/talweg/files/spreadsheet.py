"""Writing CSV and xlsx that a spreadsheet will not run."""

import io
import re
import traceback
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import datetime, time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

from talweg.errors import NO_TEMPORARY_SPACE, FileError
from talweg.files.atomic import replacing
from talweg.values import Array

_FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_DATE = re.compile(r"(19|2\d)\d\d-\d\d-\d\d( \d\d:\d\d:\d\d)?")
_DATE_FORMS = "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"
_ROWS_AT_ONCE = 10_000
WORKBOOK_MARK = "Written by Talweg"
_SHEET = 1_048_575, 16_384  # the most rows and columns


def as_text(cell: str) -> str:
    """The cell with an apostrophe in front if it could pass for a formula. Signed numbers stay."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def write_csv(columns: Mapping[str, Array], out: TextIO, exact: Collection[str] = ()) -> None:
    """Writes columns as CSV that a spreadsheet cannot take for formulas.

    Numbers get twelve digits, which hide the rounding that depends on how many rows were computed
    together. Those in the `exact` columns keep all of theirs.
    """
    out.write(_line(map(_quoted, columns)))
    for start in range(0, max(map(len, columns.values())), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        cells = [
            _cells(values[some], 15 if name in exact else 12) for name, values in columns.items()
        ]
        out.writelines(map(_line, zip(*cells, strict=True)))


def save_table(columns: Mapping[str, Array], path: Path, exact: Collection[str] = ()) -> None:
    """Saves columns as xlsx if the name says so, and else as CSV: whole or not at all."""
    with replacing(path) as file:
        if path.suffix.lower() == ".xlsx":
            file.write(_workbook(columns, path, exact))
            return
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")  # Excel needs the mark to read UTF-8
        write_csv(columns, text, exact)
        text.detach()  # flushes, and leaves the file open


def _workbook(columns: Mapping[str, Array], path: Path, kept: Collection[str]) -> bytes:
    """The content of an xlsx file. Its sheet is too large for memory until it is compressed."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError, FileSizeError

    if max(map(len, columns.values())) > _SHEET[0] or len(columns) > _SHEET[1]:
        raise FileError(
            f"A sheet holds {_SHEET[0]:,} rows of {_SHEET[1]:,} columns. Save it as CSV."
        )
    content = io.BytesIO()
    try:
        # After a failure, XlsxWriter neither closes nor deletes its temporary files.
        with TemporaryDirectory(prefix="talweg-", ignore_cleanup_errors=True) as folder:
            options = {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": folder}
            book = Workbook(content, options)
            sheet = book.add_worksheet()
            try:
                _fill_sheet(book, sheet, columns, kept)
                book.close()
            finally:
                for file in (sheet.fh, sheet.row_data_fh):
                    with suppress(OSError):
                        file.close()
    except (OSError, FileCreateError, FileSizeError) as error:
        # Its unfinished archive must be closed now, while `content` is still open.
        traceback.clear_frames((error.__context__ or error).__traceback__)
        is_too_large = isinstance(error, FileSizeError)
        advice = (
            "it is too large for a sheet. Save it as CSV" if is_too_large else NO_TEMPORARY_SPACE
        )
        raise FileError(f"Cannot write {path}: {advice}. Nothing was changed.") from None
    return content.getvalue()


def _fill_sheet(book: Any, sheet: Any, columns: Mapping[str, Array], kept: Collection[str]) -> None:
    book.set_properties({"comments": WORKBOOK_MARK})
    bold = book.add_format({"bold": True})
    sheet.freeze_panes(1, 0)
    for place, name in enumerate(columns):
        sheet.set_column(place, place, min(max(len(name), 10), 40) + 2)
        sheet.write_string(0, place, name, bold)
    forms = [book.add_format({"num_format": form}) for form in _DATE_FORMS]
    may_be_dates = [name in kept or values.dtype.kind == "M" for name, values in columns.items()]
    for start in range(0, max(map(len, columns.values())), _ROWS_AT_ONCE):
        cells = (_listed(values[start : start + _ROWS_AT_ONCE]) for values in columns.values())
        for row, line in enumerate(zip(*cells, strict=True), start + 1):
            for place, cell in enumerate(line):
                if not isinstance(cell, str):
                    if cell == cell:
                        sheet.write_number(row, place, cell)
                elif may_be_dates[place] and (moment := _moment(cell)):
                    sheet.write_datetime(row, place, moment, forms[moment.time() > time()])
                elif cell:
                    sheet.write_string(row, place, cell)  # and so never a formula


def _moment(text: str) -> datetime | None:
    """A date as a workbook's reader spells it, from 1900 on, where spreadsheets begin."""
    with suppress(ValueError):
        return datetime.fromisoformat(text) if _DATE.fullmatch(text) else None
    return None


def _line(cells: Iterable[str]) -> str:
    return (",".join(cells) or '""') + "\n"  # readers skip a blank line


def _quoted(text: str) -> str:
    # Python 3.11's csv leaves a lone carriage return bare, and what follows it starts a new cell.
    cell = as_text(text)
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def _listed(values: Array) -> list[Any]:
    """A column's cells as Python's own values, with dates as ISO text."""
    cells: list[Any] = values.tolist()
    return list(map(str, cells)) if values.dtype.kind == "M" else cells


def _cells(values: Array, digits: int) -> list[str]:
    cells = _listed(values)
    if values.dtype.kind in "OUM":
        spelled = {
            cell: f"{cell:.{digits}g}" if isinstance(cell, float) else _quoted(str(cell))
            for cell in set(cells)
        }
        return [spelled[cell] if cell == cell else "" for cell in cells]
    texts = (f"%.{digits}g\n" * len(cells) % tuple(cells)).split()
    return [text if text != "nan" else "" for text in texts] if "nan" in texts else texts
