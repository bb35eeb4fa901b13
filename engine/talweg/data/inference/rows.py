"""Rows among the data that are not data: empty ones, repeated headers, comments and totals."""

import re

import numpy as np

from talweg.data.encoding.encoder import Encoder
from talweg.data.inference.grid import Grid
from talweg.data.inference.subtotals import find_subtotals
from talweg.data.parsing.numbers import is_number
from talweg.data.parsing.text import folded
from talweg.data.wording import counted, listed
from talweg.values import Array

_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|average|mean)\s*:?")
_REMARK = re.compile(r"(?i)```|(source|notes?)\b")
_FOOTER_ROWS = 20


def drop_other_rows(grid: Grid, encoder: Encoder | None) -> None:
    """Removes the rows that hold no data, such as empty ones and totals."""
    counts = np.zeros(len(grid.columns[0].values), np.int32)
    for cells in grid.columns:
        counts += ~cells.blank()
    empty = counts == 0
    headers = _repeated_headers(grid) & ~empty
    remarks = _comments(grid, counts) & ~headers
    remarks |= find_subtotals(grid, counts, encoder.labels if encoder else set()) & ~headers
    for row in np.flatnonzero(~(empty | headers | remarks))[::-1][:_FOOTER_ROWS]:
        if not _is_footer(grid, row, counts[row], encoder):
            break
        remarks[row] = True

    for dropped, noun in ((empty, "empty row"), (headers, "repeated header")):
        if dropped.any():
            grid.notes.append(f"Skipped {counted(int(dropped.sum()), noun)}.")
    if remarks.any():
        starts = listed(_first_cell(grid, row)[1] for row in np.flatnonzero(remarks)[:3])
        grid.notes.append(
            f"Skipped {counted(int(remarks.sum()), 'row')} of totals or remarks: {starts}."
        )
    kept = ~(empty | headers | remarks)
    if not kept.all():
        for cells in grid.columns:
            cells.keep(kept)


def _repeated_headers(grid: Grid) -> Array:
    """As where files were joined end to end."""
    names = grid.header or []
    same = np.full(len(grid.columns[0].values), any(n and not is_number(n) for n in names))
    for cells, name in zip(grid.columns, names, strict=False):
        if name and same.any():
            same &= cells.equal_to(name)
    return same


def _comments(grid: Grid, counts: Array) -> Array:
    first = grid.columns[0]
    if first.texts is None or len(grid.columns) == 1:
        return np.zeros(len(counts), bool)
    starts = np.array([text[:2] for text in first.texts], dtype="U2")
    spaced = (starts == "# ")[first.values]
    alone = np.strings.startswith(starts, "#")[first.values] & (counts == 1)
    return np.asarray(alone | (spaced & (spaced.mean() < 0.5)))


def _first_cell(grid: Grid, row: int) -> tuple[int, str]:
    texts = (cells.text_at(row) for cells in grid.columns)
    return next((position, text) for position, text in enumerate(texts) if text)


def _is_footer(grid: Grid, row: int, count: int, encoder: Encoder | None) -> bool:
    position, text = _first_cell(grid, row)
    if not row or is_number(text) or grid.columns[position].equal_to(text).sum() > 1:
        return False
    if encoder and folded(text) in map(folded, encoder.labels):
        return False
    if count > 1:
        return bool(_TOTAL.fullmatch(text))
    return len(grid.columns) > 1 and not position and (not encoder or bool(_REMARK.match(text)))
