"""Refusing a text with too many cells as it streams by, before any of it is kept."""

import csv
import statistics
from functools import cached_property

from talweg.data import limits
from talweg.data.readers.dialect import find_dialect
from talweg.data.readers.idx import is_idx
from talweg.data.readers.npz import is_npz
from talweg.data.readers.text import Text
from talweg.data.readers.workbook import is_workbook
from talweg.errors import DataError

_WIDEST_CHARACTER = 4  # bytes


class CellCounter:
    """Call it with each piece of a file, in order. The reader's own check is the exact one."""

    def __init__(self, separator: str | None) -> None:
        self._separator, self._head = separator, b""
        self._bytes = self._lines = self._unbroken = 0

    def __call__(self, piece: bytes) -> None:
        self._head = self._head or piece
        self._bytes += len(piece)
        if is_workbook(self._head) or is_npz(self._head) or is_idx(self._head):
            return
        lines = Text(piece, "latin_1").count_lines()
        self._lines += lines
        self._unbroken = 0 if lines else self._unbroken + len(piece)
        limits.check_limit(self._unbroken // _WIDEST_CHARACTER, limits.LINE, "characters in a line")
        if self._bytes > limits.CELLS:  # a cell takes a byte at least
            limits.check_limit(self._lines * self._width, limits.CELLS, "cells")

    @cached_property
    def _width(self) -> int:
        """0 where there is no telling. Separators are the same bytes in any encoding."""
        try:
            lines = Text(self._head.replace(b"\0", b""), "latin_1").head()
            records = find_dialect(lines, self._separator).records(lines)
            return statistics.median_low([len(row) for row, _ in records] or [0])
        except (DataError, csv.Error):
            return 0
