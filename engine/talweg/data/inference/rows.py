"""Rows inside the body that are not data: empty ones, repeated headers, comments and subtotals."""

import re

import numpy as np

from talweg.data.inference.body import TOTAL, Body, Layout, Row
from talweg.data.inference.grid import Cells, Grid
from talweg.data.inference.request import Request
from talweg.data.inference.texts import picked
from talweg.data.notes import Routine
from talweg.data.parsing.numbers import is_number, parse_numbers
from talweg.data.parsing.text import folded
from talweg.data.reading import Rows
from talweg.values import Array
from talweg.wording import counted, listed, quoted

_LABELS = (
    re.compile(rf"(?i){TOTAL}(?:[ :-]+(?:(?:for|of) )?(?P<group>.*))?"),
    re.compile(rf"(?i)(?P<group>.+?)[ :-]+{TOTAL} ?:?"),
)
_ANY_TOTAL = re.compile(r"total|sum|gesamt|ergebnis|average|mean")
_MOST_SEARCHED = 5_000  # texts of a column
_MOST_SUMMED = 20  # rows of one label whose sums are checked
_MOST_KEPT = 1_000  # skipped rows, to show


def _other_rows(grid: Grid, counts: Array, headers: list[Row], request: Request) -> Array:
    """Whether each row is a total, comment or repeated header, (rows,).

    `counts` has the number of filled cells in each row.
    """
    labels = request.encoder.labels if request.encoder else set()
    other = _subtotals(grid, counts, {*map(folded, labels)})
    for row in (0, len(other) - 1) if len(other) > 4 else ():
        other[row] |= _is_grand_total(grid, row, np.flatnonzero(~other))
    for header in headers:  # as where files were joined end to end
        same = np.full(len(counts), any(name and not is_number(name) for name in header))
        for cells, name in zip(grid.columns, header, strict=False):
            if name and same.any():
                same &= cells.equal_to(name)
        other |= same
    if (first := grid.columns[0]).texts and len(grid.columns) > 1 and counts.min() < counts.max():
        starts = np.array(list(first.texts), "U2")[first.values]
        other |= np.strings.startswith(starts, "#") & (counts == 1)
        other |= (starts == "# ") & (np.mean(starts == "# ") < 0.5)
    return other


def _drop_other_rows(grid: Grid, headers: list[Row], notes: int, request: Request) -> Array:
    """Removes the empty and the non-data rows, and returns the line numbers of the latter.

    `notes` is the number of footer rows that are already removed.
    """
    counts = np.zeros(len(grid.lines), np.int32)
    for cells in grid.columns:
        counts += ~cells.blank()
    if decided := request.reading.rows:
        other = np.isin(grid.lines, decided.skipped)
    else:
        other = _other_rows(grid, counts, headers, request)
        if (footer := request.options.skip_footer) is not None:  # the user chose the last row
            end = max(0, len(other) - footer + notes)
            other[end - 1], other[end:] = False, True
    dropped = grid.lines[other & (counts > 0)]
    if empty := np.count_nonzero(counts == 0):
        grid.notes.append(Routine(f"Skipped {counted(int(empty), 'empty row')}."))
    if len(rows := np.flatnonzero(other & (counts > 0))):
        shown = rows[: 1 + _MOST_KEPT * 20 // len(grid.columns)][:_MOST_KEPT].tolist()
        found = {int(grid.lines[i]): [cells.text_at(i) for cells in grid.columns] for i in shown}
        grid.skip(found, "of totals, remarks or repeated names", len(rows))
    if not (kept := ~other & (counts > 0)).all():
        grid.lines = grid.lines[kept]
        for cells in grid.columns:
            cells.keep(kept)
    return np.asarray(dropped)


def _subtotals(grid: Grid, counts: Array, known: set[str]) -> Array:
    """Whether each row is a subtotal, (rows,). The word is no proof: Total is a company too."""
    found = np.zeros(len(counts), bool)
    usual = float(np.quantile(counts[:: 1 + len(counts) // 2_000], 0.75)) if len(counts) else 0
    is_likely = np.append(counts[:-1] <= usual * 2 / 3, True)
    for cells in grid.columns if usual > 1 else ():
        searched = texts = cells.texts or []
        if len(texts) > _MOST_SEARCHED:
            searched = picked(texts, np.unique(cells.values[is_likely])[-_MOST_SEARCHED:])
        groups = set(texts) if _ANY_TOTAL.search("|".join(searched).lower()) else set()
        for text in searched if groups else ():
            match = _LABELS[0].fullmatch(text) or _LABELS[1].fullmatch(text)
            if not match or folded(text) in known:
                continue
            rows, group = np.flatnonzero(cells.equal_to(text)), match["group"]
            is_plain = not group or group in groups  # Total Recall needs more proof
            filled = (sum(c.text_at(int(i)).strip("-–—") != "" for c in grid.columns) for i in rows)
            is_one = all(count <= usual * (2 / 3 if is_plain else 1 / 2) for count in filled)
            if not is_one and (is_plain or rows[0] == len(counts) - 1):
                is_one = _sum_up(grid, cells, rows, group if is_plain else None)
            found[rows] |= is_one and counts[rows].min() > 1
    return found


def _is_grand_total(grid: Grid, row: int, others: Array) -> bool:
    """Whether a row has two or more numbers, each the sum of the other rows, whatever its label."""
    numbers = (cells for cells in grid.columns if is_number(cells.text_at(row)))
    sums = (_is_sum(cells, row, others[others != row]) for cells in numbers)
    return next(sums, False) and next(sums, False) and all(sums)


def _sum_up(grid: Grid, labels: Cells, rows: Array, group: str | None) -> bool:
    """Whether in some column the rows hold the sums of their group, or of the rows between them."""
    starts = [0, *(rows[: _MOST_SUMMED - 1] + 1)]
    parts: list[Array] = [np.arange(start, end) for start, end in zip(starts, rows, strict=False)]
    if group:
        members = np.flatnonzero(labels.equal_to(group))
        parts = [members[members < rows[0]] if len(rows) > 1 else members]
    pairs = list(zip(rows, parts, strict=False))
    sums = (all(_is_sum(cells, row, part) for row, part in pairs) for cells in grid.columns)
    return max(map(len, parts)) > 1 and any(sums)


def _is_sum(cells: Cells, row: int, part: Array) -> bool:
    values = cells.values[np.append(part, row)]
    if cells.texts is not None:
        sizes = np.nan_to_num(abs(parse_numbers(picked(cells.texts, values[-99:]), cells.mark)))
        if len(part) > _MOST_SEARCHED and sizes[-1] <= sizes[:-1].max():
            return False  # the sum of so many would exceed each, so they need not all be parsed
        values = parse_numbers(picked(cells.texts, values), cells.mark)
    # A lone mark in a column of zeros equals its sum by chance.
    parts = np.nan_to_num(values[:-1])
    is_telling = np.count_nonzero(parts) >= min(2, len(parts)) > 0
    return bool(is_telling and np.isclose(parts.sum(), values[-1], rtol=1e-6, atol=0))


def framed(grid: Grid, body: Body, layout: Layout, notes: list[Row], request: Request) -> Grid:
    """The grid without its non-data rows, and with notes on the header and on what was skipped."""
    rows, heads, end = body.rows, layout.names_from, layout.start + len(grid.lines)
    grid.skip(dict(enumerate(rows[: heads.start if heads else layout.start])), "above the table")
    if grid.skipped or len(heads) > 1:  # so that it is seen among them
        grid.skipped |= {i: rows[i] for i in heads if any(rows[i])}
    if len(heads) > 1:
        names = listed(layout.header or (), 4)
        last = quoted(" ".join(filter(None, rows[heads[-1]])))
        grid.notes.append(
            f"The header takes {len(heads)} rows, down to {last}, and gives the names {names}."
        )
    elif not heads:
        grid.notes.append("Found no header, so the columns are named 1, 2, ...")
    header = heads.start if heads else None
    grid.header_line, grid.height = header, end + len(notes)
    skipped = _drop_other_rows(grid, [rows[i] for i in heads], len(notes), request).tolist()
    request.decide(rows=Rows(header=header, start=layout.start, footer=len(notes), skipped=skipped))
    grid.skip(dict(enumerate(notes, end)), "below the table")
    return grid
