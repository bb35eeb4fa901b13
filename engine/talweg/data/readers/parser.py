"""Text -> columns of cells, by pandas' C parser, on every core."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd
from pandas.errors import ParserError
from pandas.io.parsers import TextFileReader

from talweg.data.inference.grid import Cells
from talweg.data.readers.dialect import ALIGNED, Dialect
from talweg.data.readers.text import Stream, Text
from talweg.progress import Progress, within
from talweg.runtime.parallel import run_all, usable_cores
from talweg.values import Array

_CELLS_AT_ONCE = 500_000
_WORTH_CUTTING = 4_000_000  # bytes
_CUTS = ("utf_8", "cp1252")  # encodings in which any line can be decoded alone

Item = TypeVar("Item")
Result = TypeVar("Result")
Numeric = dict[int, set[str]]  # the columns to try as numbers, with their missing markers


class Parser:
    """Reads a text file's rows with pandas, a piece at a time."""

    def __init__(
        self, text: Text, skipped: int, dialect: Dialect, width: int, mark: str, blank_lines: bool
    ) -> None:
        self.text, self.skipped, self.dialect = text, skipped, dialect
        self.width, self.mark, self.blank_lines = width, mark, blank_lines

    def read(self, numeric: Numeric, progress: Progress) -> list[Cells]:
        pieces = self._pieces(numeric, within(progress, 0.0, 0.7))
        failed = {j for j in numeric if any(piece.dtype.kind not in "iuf" for piece in pieces[j])}
        if failed:  # a word further down
            numeric = {j: gaps for j, gaps in numeric.items() if j not in failed}
            pieces.clear()
            pieces = self._pieces(numeric, within(progress, 0.7, 0.2))

        def whole(j: int) -> Cells:
            if j in numeric:
                return Cells(np.concatenate(pieces.pop(j), dtype=np.float64))
            return Cells.of_texts(np.concatenate(pieces.pop(j)))

        columns: list[Cells] = []
        for cells in _side_by_side(whole, range(self.width)):
            progress(0.9 + 0.1 * len(columns) / self.width)
            columns.append(cells)
        return columns

    def _pieces(self, numeric: Numeric, progress: Progress) -> dict[int, list[Array]]:
        if middle := self._middle():
            # pandas takes the surplus cells of a first row for an index, so a full row goes first.
            lead = self.dialect.separator.join("0" * self.width) + "\n"
            halves = self.text.open(self.skipped, middle), self.text.open_from(middle, lead)
            # The cut may be inside quotes, and a fault needs its true row number.
            with suppress(ParserError):
                first, second = self._chunks(halves, numeric, progress)
                return _by_column([*first, second[0].iloc[1:], *second[1:]])
        return _by_column(*self._chunks([self.text.open(self.skipped)], numeric, progress))

    def _middle(self) -> int:
        """Where a line starts that cuts the rows in two, or 0 to leave them whole."""
        content = self.text.content
        if len(content) < _WORTH_CUTTING or self.dialect.escape or self.text.encoding not in _CUTS:
            return 0
        start = self.text.open(self.skipped + 1).buffer.tell()
        return content.find(b"\n", max(start, len(content) // 2)) + 1

    def _chunks(
        self, streams: Sequence[Stream], numeric: Numeric, progress: Progress
    ) -> list[list[pd.DataFrame]]:
        """The streams advance side by side, a chunk at a time."""
        chunks: list[list[pd.DataFrame]] = [[] for _ in streams]
        with ExitStack() as stack:
            readers = [stack.enter_context(self._reader(stream, numeric)) for stream in streams]
            while True:
                step = list(_side_by_side(lambda reader: next(reader, None), readers))
                if all(chunk is None for chunk in step):
                    return chunks
                for own, chunk in zip(chunks, step, strict=True):
                    own += [] if chunk is None else [chunk]
                progress(min(1, sum(s.buffer.tell() for s in streams) / len(self.text.content)))

    def _reader(self, stream: Stream, numeric: Numeric) -> TextFileReader:
        return pd.read_csv(
            stream,
            sep=r"\s+" if self.dialect.separator == ALIGNED else self.dialect.separator,
            quotechar=self.dialect.quote,
            escapechar=self.dialect.escape,
            skipinitialspace=True,
            skip_blank_lines=not self.blank_lines,
            header=None,
            names=range(self.width),
            dtype={j: object for j in range(self.width) if j not in numeric},
            decimal=self.mark,
            keep_default_na=False,
            na_values={j: sorted(gaps) for j, gaps in numeric.items()},  # type: ignore[misc]
            low_memory=False,
            chunksize=max(1_000, _CELLS_AT_ONCE // self.width),
        )


def _side_by_side(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like `map`, with an item for each core at a time."""
    results: dict[int, Result] = {}

    def do(position: int) -> None:
        results[position] = work(items[position])

    for first in range(0, len(items), cores := usable_cores()):
        positions = range(first, min(first + cores, len(items)))
        run_all([partial(do, position) for position in positions])
        yield from map(results.pop, positions)


def _by_column(chunks: Iterable[pd.DataFrame]) -> dict[int, list[Array]]:
    pieces = defaultdict(list)
    for chunk in chunks:
        for j, (_, column) in enumerate(chunk.items()):
            pieces[j].append(column.to_numpy())
    return pieces
