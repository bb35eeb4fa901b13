"""Text -> columns of cells, by pandas' C parser, on two cores."""

import io
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import IO, Any, TypeVar

import numpy as np
import pandas as pd
from pandas.errors import ParserError

from talweg.data.reading.cells import Cells
from talweg.data.reading.dialect import ALIGNED, Dialect
from talweg.data.reading.text import Text
from talweg.pulse import Progress
from talweg.values import Array

_CELLS_AT_ONCE = 1_000_000
_BLOCK_CHARACTERS = 4_000_000
_LEAST_BLOCK_ROWS = 1_000  # of the shortest kind: each column of a block has a fixed cost
_THREADS = 2

Item = TypeVar("Item")
Result = TypeVar("Result")
Numeric = dict[int, set[str]]  # the columns to try as numbers, with their missing markers


class Parser:
    def __init__(
        self, text: Text, skipped: int, dialect: Dialect, width: int, mark: str, blank_lines: bool
    ) -> None:
        self.text, self.skipped, self.dialect = text, skipped, dialect
        self.width, self.mark, self.blank_lines = width, mark, blank_lines

    def read(self, numeric: Numeric, progress: Progress) -> list[Cells]:
        pieces = self._pieces(numeric, lambda share=0.0: progress(0.7 * share))
        failed = {j for j in numeric if any(piece.dtype.kind not in "iuf" for piece in pieces[j])}
        if failed:  # a word further down
            numeric = {j: gaps for j, gaps in numeric.items() if j not in failed}
            pieces.clear()
            pieces = self._pieces(numeric, lambda share=0.0: progress(0.7 + share / 5))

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
        if len(self.text.content) > _BLOCK_CHARACTERS and not self.dialect.escape:
            try:
                return _by_column(self._in_blocks(numeric, progress))
            except ParserError:
                pass  # a block ended inside quotes, or a fault needs its true row number
        return _by_column(self._in_order(numeric, progress))

    def _in_order(self, numeric: Numeric, progress: Progress) -> Iterator[pd.DataFrame]:
        stream = self.text.open(self.skipped)
        with self._parse(stream, numeric, max(1_000, _CELLS_AT_ONCE // self.width)) as chunks:
            for chunk in chunks:
                yield chunk
                progress(self.text.share_read(stream))

    def _in_blocks(self, numeric: Numeric, progress: Progress) -> Iterator[pd.DataFrame]:
        stream = self.text.open(self.skipped)
        # pandas takes the surplus cells of a first row for an index, so a full row goes first.
        lead = self.dialect.separator.join("0" * self.width)
        size = max(_BLOCK_CHARACTERS, _LEAST_BLOCK_ROWS * len(lead))
        blocks = (
            io.BytesIO(f"{lead}\n{block}{stream.readline()}".encode())
            for block in iter(partial(stream.read, size), "")
        )
        for chunk in _side_by_side(partial(self._parse, numeric=numeric), blocks):
            yield chunk.iloc[1:]
            progress(self.text.share_read(stream))

    def _parse(self, stream: IO[Any], numeric: Numeric, chunk_rows: int | None = None) -> Any:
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
            chunksize=chunk_rows,  # type: ignore[arg-type]
        )


def _side_by_side(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`. It keeps only a little ahead, so that pausing or canceling stops the work."""
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(_THREADS, "parsing") as pool:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * _THREADS:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _by_column(chunks: Iterator[pd.DataFrame]) -> dict[int, list[Array]]:
    pieces = defaultdict(list)
    for chunk in chunks:
        for j, (_, column) in enumerate(chunk.items()):
            pieces[j].append(column.to_numpy())
    return pieces
