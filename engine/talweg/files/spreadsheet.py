"""Writing CSV that a spreadsheet will not run."""

import io
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TextIO

from talweg.files.atomic import replacing
from talweg.values import Array

_FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_ROWS_AT_ONCE = 10_000


def as_text(cell: str) -> str:
    """An apostrophe keeps a would-be formula as text. Signed numbers stay numbers."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def write_csv(columns: Mapping[str, Array], out: TextIO) -> None:
    """Writes columns as CSV that a spreadsheet cannot take for formulas."""
    out.write(_line(map(_quoted, columns)))
    for start in range(0, max(map(len, columns.values())), _ROWS_AT_ONCE):
        cells = [_cells(values[start : start + _ROWS_AT_ONCE]) for values in columns.values()]
        out.writelines(map(_line, zip(*cells, strict=True)))


def save_csv(columns: Mapping[str, Array], path: Path) -> None:
    """Saves columns as a CSV file, whole or not at all. Excel needs its mark to read UTF-8."""
    with replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        write_csv(columns, text)
        text.detach()  # flushes, and leaves the file open


def _line(cells: Iterable[str]) -> str:
    return (",".join(cells) or '""') + "\n"  # readers skip a blank line


def _quoted(text: str) -> str:
    # Python 3.11's csv leaves a lone carriage return bare, and what follows it starts a new cell.
    cell = as_text(text)
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def _cells(values: Array) -> list[str]:
    if values.dtype.kind in "OU":
        return [_quoted(str(value)) for value in values]
    # Twelve digits hide the rounding that depends on how many rows were computed together.
    return [f"{value:.12g}" if value == value else "" for value in values.tolist()]
