"""Rows inside a table that sum up a group of the others."""

import re

import numpy as np

from talweg.data.inference.grid import Cells, Grid
from talweg.data.parsing.numbers import parse_numbers
from talweg.data.parsing.text import folded
from talweg.values import Array

_WORD = r"(grand total|sub[- ]?totals?|totals?|sum|(?:zwischen)?summe|gesamt|ergebnis|average|mean)"
_LABELS = (
    re.compile(rf"(?i){_WORD}(?:[ :-]+(?:(?:for|of) )?(?P<group>.*))?"),
    re.compile(rf"(?i)(?P<group>.+?)[ :-]+{_WORD} ?:?"),
)
_ANY_WORD = re.compile(r"total|sum|gesamt|ergebnis|average|mean")
_MOST_SEARCHED = 5_000  # texts of a column
_MOST_SUMMED = 20  # rows of one label whose sums are checked


def find_subtotals(grid: Grid, counts: Array, categories: set[str]) -> Array:
    """(rows,) whether each is one. `counts` are the rows' filled cells.

    The word alone proves nothing: Total is a company, and average a grade.
    """
    found = np.zeros(len(counts), bool)
    sample = counts[:: 1 + len(counts) // 2_000]
    usual = float(np.quantile(sample, 0.75)) if len(sample) else 0
    known = set(map(folded, categories))
    for cells in grid.columns if usual > 1 else ():
        texts = cells.texts or []
        searched = texts
        if len(texts) > _MOST_SEARCHED:
            sparse = np.unique(cells.values[counts <= usual * 2 / 3])[:_MOST_SEARCHED]
            searched = [texts[position] for position in sparse]
        if not _ANY_WORD.search("|".join(searched).lower()):
            continue
        groups = set(texts)
        for text in searched:
            match = _LABELS[0].fullmatch(text) or _LABELS[1].fullmatch(text)
            if not match or folded(text) in known:
                continue
            rows = np.flatnonzero(cells.equal_to(text))
            group, filled = match["group"], counts[rows]
            if group and group not in groups:
                is_one = bool((filled <= usual / 2).all())
            else:
                is_one = bool((filled <= usual * 2 / 3).all()) or _sum_up(grid, cells, rows, group)
            found[rows] |= is_one and filled.min() > 1
    return found


def _sum_up(grid: Grid, labels: Cells, rows: Array, group: str | None) -> bool:
    """Whether in some column the rows hold the sums of their group, or of the rows between them."""
    if group:
        members = np.flatnonzero(labels.equal_to(group))
        parts = [members[members < rows[0]] if len(rows) > 1 else members]
    else:
        starts = [0, *(rows[: _MOST_SUMMED - 1] + 1)]
        parts = [np.arange(start, end) for start, end in zip(starts, rows, strict=False)]
    if max(map(len, parts)) < 2:
        return False
    return any(
        all(_is_sum(cells, row, part) for row, part in zip(rows, parts, strict=False))
        for cells in grid.columns
    )


def _is_sum(cells: Cells, row: int, part: Array) -> bool:
    values = cells.values[np.append(part, row)]
    if cells.texts is not None:
        values = parse_numbers([cells.texts[position] for position in values], cells.mark)
    # A lone mark in a column of zeros equals its sum by chance.
    parts = np.nan_to_num(values[:-1])
    is_telling = np.count_nonzero(parts) >= min(2, len(parts)) > 0
    return bool(is_telling and np.isclose(parts.sum(), values[-1], rtol=1e-6, atol=0))
