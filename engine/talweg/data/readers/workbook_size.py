"""How many cells a packed workbook would take, found without loading it."""

import io
import re
import zipfile
from typing import IO
from xml.parsers import expat

from talweg.data import limits
from talweg.errors import DataError
from talweg.progress import Progress

_CORNER = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*><(?:v|f|is)\b')


def check_size(content: bytes, progress: Progress) -> None:
    """Refuses a workbook that is too large. calamine allocates memory for empty cells too."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_limit(unpacked, limits.FILE_BYTES, "bytes once unpacked")
        for name in archive.namelist():
            with archive.open(name) as member:
                if name == "content.xml":
                    _OpenDocument().check(member, progress)
                corner = _CORNER.search(member.read(4096))
            declared = _column_number(corner[1]) * int(corner[2]) if corner else 0
            if declared > limits.SHEET_CELLS or (not corner and "worksheets/" in name):
                _check_filled_extent(archive, name)


def _check_filled_extent(archive: zipfile.ZipFile, name: str) -> None:
    """Checks the extent of the filled cells. The declared one also counts formatted blanks."""
    width = height = 0
    with archive.open(name) as member:
        while piece := member.read(1 << 22):
            if filled := _FILLED_CELL.findall(piece):
                width = max(width, *map(_column_number, {letters for letters, _ in filled}))
                height = max(height, int(filled[-1][1]))
                limits.check_limit(width * height, limits.SHEET_CELLS, "cells in a sheet")


def _column_number(letters: bytes) -> int:
    return int(sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))))


class _OpenDocument:
    """Checks the size of an ods file, where one element may stand for many equal rows or cells."""

    def __init__(self) -> None:
        self._earlier = 0  # cells of the sheets before, which are all loaded at once
        self._row = self._column = self._height = self._width = 0

    def check(self, member: IO[bytes], progress: Progress) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._enter
        try:
            while piece := member.read(1 << 20):
                progress(0.0)
                parser.Parse(piece)
        except (expat.ExpatError, ValueError) as error:
            raise DataError(f"The workbook is damaged ({error}).") from None

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self._earlier += self._height * self._width
            self._row = self._height = self._width = 0
        elif tag == "table:table-row":
            self._row += int(attributes.get("table:number-rows-repeated", 1))
            self._column = 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            self._column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                self._height, self._width = self._row, max(self._width, self._column)
                cells = self._earlier + self._height * self._width
                limits.check_limit(cells, limits.SHEET_CELLS, "cells in its sheets")
