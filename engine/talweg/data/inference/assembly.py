"""A grid of cells becomes a table: each column gets its name and its kind."""

from dataclasses import replace
from typing import Any

import numpy as np

from talweg.data.columns import number_column
from talweg.data.encoding.outliers import find_markers
from talweg.data.ids import ID
from talweg.data.inference.grid import Cells, Grid, spread_sample
from talweg.data.inference.kinds import are_labels, holds_dates, holds_numbers, strays_among_dates
from talweg.data.inference.labels import read_labels, usual_markers
from talweg.data.inference.numbers import (
    doubt_about,
    find_unit,
    finish_numbers,
    read_numbers,
    unit_notes,
)
from talweg.data.inference.request import Request, unique_names
from talweg.data.notes import Ambiguous, Decision, Routine
from talweg.data.parsing.missing import MISSING_AMONG_NUMBERS
from talweg.data.parsing.numbers import (
    AmbiguousNumber,
    as_fractions,
    first_ambiguous,
    parse_as_trained,
    without_bounds,
    without_unit,
)
from talweg.data.parsing.text import folded, spell_number
from talweg.data.reading import ColumnReading, Notation
from talweg.data.table import Column, ColumnKind, Lines, Table
from talweg.errors import DataError
from talweg.progress import Progress
from talweg.wording import counted, listed, quoted


def assemble(title: str, grid: Grid, request: Request, progress: Progress) -> Table:
    """The table of a grid: its data rows, with a name and a kind for each column."""
    _drop_empty_columns(grid, request)
    if not grid.columns or not len(grid.columns[0].values):
        raise DataError("There are no rows in it.")
    header = grid.header or [""] * len(grid.columns)
    names = unique_names(header)
    if renamed := [new for new, old in zip(names, header, strict=True) if old and new != old]:
        grid.notes.append(
            f"Some columns had the same name, so they are numbered: {listed(renamed)}."
        )
    if len(request.reading.columns) == len(names):
        names = [column.name for column in request.reading.columns]
    typist = _KindInference(grid, request)
    columns = []
    for position, name in enumerate(names):
        progress(position / len(names))
        column = typist.column(position)
        columns.append(column if column.name == name else replace(column, name=name))
    columns = _without_all_markers(columns, request)
    # pandas and R write their row labels first, under no name.
    is_unnamed = grid.header and not header[0] and columns[0].kind == "number"
    if is_unnamed and number_column(ID, columns[0].values).unused_reason:
        columns[0] = replace(columns[0], unused_reason=columns[0].unused_reason or ID)
    columns = [_with_decided_use(column, request.column(column.name)) for column in columns]
    table = Table(
        title, tuple(columns), has_header=grid.header is not None, missing_markers=request.markers
    )
    for name, _ in request.options.kinds:
        table.column(name)  # refuses a misspelled one
    for marker, group in _by_marker(columns).items():
        where = f"in {listed(c.name for c in group)}, where it stands far from the other values"
        note = f"Read {spell_number(marker)} as missing {where}."
        grid.notes.append(Decision(note, "Read it as a number", markers=False))
    lines = Lines(grid.lines, grid.skipped, grid.header_line, grid.height) if grid.height else None
    return replace(table, notes=tuple(grid.notes), lines=lines)


def _with_decided_use(column: Column, decided: ColumnReading) -> Column:
    use = {"unused_reason": decided.unused_reason, "task": decided.task}
    changes: dict[str, Any] = {k: v for k, v in use.items() if v not in (None, getattr(column, k))}
    return replace(column, **changes) if changes else column


def _without_all_markers(columns: list[Column], request: Request) -> list[Column]:
    """The columns with markers such as -999 made missing.

    A marker that is found in one column needs less proof in the others.
    """
    decided = [request.column(column.name).markers for column in columns]
    columns = [_without_markers(c, own or ()) for c, own in zip(columns, decided, strict=True)]
    for is_first in (True, False) if request.finds_markers else ():
        known = {
            marker: np.any([np.isnan(column.values) for column in group], axis=0)
            for marker, group in _by_marker(columns).items()
        }
        for j, column in enumerate(columns if is_first or known else ()):
            if decided[j] is None and column.span:
                columns[j] = _without_markers(column, find_markers(column, known))
    return columns


def _without_markers(column: Column, found: tuple[float, ...]) -> Column:
    if column.kind != "number" or not found:
        return column
    values = np.where(np.isin(column.values, found), np.nan, column.values)
    parsing = "notation", "unit", "percentages", "missing_sorts", "is_typed_text"
    kept: dict[str, Any] = {name: getattr(column, name) for name in parsing}
    kept["spellings"] = {x: text for x, text in column.spellings.items() if x not in found}
    left = replace(number_column(column.name, values), **kept)
    return replace(left, markers=column.markers + found, written=column.written or column)


def _by_marker(columns: list[Column]) -> dict[float, list[Column]]:
    markers = dict.fromkeys(marker for column in columns for marker in column.markers)
    return {marker: [c for c in columns if marker in c.markers] for marker in markers}


def _drop_empty_columns(grid: Grid, request: Request) -> None:
    if not grid.header and request.encoder and request.encoder.names_by_position(len(grid.columns)):
        return  # an empty column holds its place
    header = grid.header or [""] * len(grid.columns)
    kept = [j for j, cells in enumerate(grid.columns) if header[j] or not cells.blank().all()]
    if dropped := len(header) - len(kept):
        grid.notes.append(Routine(f"Skipped {counted(dropped, 'column')} with no name or values."))
    grid.columns = [grid.columns[j] for j in kept]
    grid.header = grid.header and [header[j] for j in kept]


class _KindInference:
    """Gives each column its kind, in the light of how the rest of the file is written."""

    def __init__(self, grid: Grid, request: Request) -> None:
        self.grid, self.request = grid, request
        self.names = request.names_of(grid.header, len(grid.columns))
        self.markers = frozenset(map(folded, ("", *(request.markers or ()))))
        marks = {cells.mark for cells in grid.columns} - {""}
        self.file_mark: Notation = marks.pop() if len(marks) == 1 else ""
        self.writes_na = grid.writes_na or any(
            "NA" in (cells.texts or ())[:20_000] and holds_numbers(name, cells, self.markers)
            for name, cells in zip(self.names, grid.columns, strict=True)
        )

    def column(self, position: int) -> Column:
        name, cells = self.names[position], self.grid.columns[position]
        sort: ColumnKind = "number" if cells.texts is None else "text"
        written = Column(name, sort, cells.values, cells.texts or (), unused_reason="no input")
        if self.request.passes_through(name):
            return written
        column = self._read(name, replace(cells))
        is_changed = column.values is not cells.values or column.kind != sort
        if is_changed and (self.request.is_to_predict or column.kind == "number"):
            return replace(column, written=written)
        return column

    def _read(self, name: str, cells: Cells) -> Column:
        kind = self.request.kind_of(name) or cells.kind
        numerals = kind is None and holds_numbers(name, cells, self.markers)
        as_written, note = are_labels(name, cells) if numerals and cells.texts else (False, "")
        if note and not self.request.encoder:
            self.grid.notes.append(f"Column {quoted(name)}: {note}")
        if kind == "number" or (numerals and not as_written):
            try:
                return self._numbers(name, cells)
            except Ambiguous:
                if kind or not self.request.encoder:
                    raise
                kind = "text"  # the network does not use it
        cells = cells.as_texts()
        texts, strays = cells.texts or [], []
        if kind is None and not as_written and holds_dates(cells, self.markers):
            kind, strays = "date", strays_among_dates(cells)
        # The encoder itself knows which of an input's labels are categories.
        verbatim = self.request.input_code(name) is not None
        decided = self.request.column(name)
        if decided.gaps is not None:
            markers = frozenset(map(folded, ("", *decided.gaps)))
        elif kind == "date":
            markers = self.markers | MISSING_AMONG_NUMBERS | {*map(folded, strays)}
        elif verbatim or self.request.markers is not None:
            markers = self.markers
        elif cells.is_typed_text or self.grid.gaps:
            markers = self.grid.gaps or frozenset({""})
        else:
            markers = usual_markers(texts, self.writes_na)
        column, notes = read_labels(name, cells.values, texts, kind, markers, not verbatim)
        self.grid.notes += notes
        if column.kind == "category":
            variants = (*column.variants, *cells.untidy)
            column = replace(column, variants=variants, is_typed_text=cells.is_typed_text)
        if kind != "date":
            return column
        if (day_first := self.request.options.day_first) is not None:
            return replace(column, notation="day first" if day_first else "month first")
        # In rows to predict on, training's order holds, whatever the other rows show.
        is_settled = decided.notation or self.request.predicts_from(name)
        return replace(column, notation=decided.notation or "") if is_settled else column

    def _numbers(self, name: str, cells: Cells) -> Column:
        cells.texts = cells.texts and list(cells.texts)
        stated, code = self.request.options.decimal or "", self.request.number_code(name)
        decided, sorts = self.request.column(name), self.request.missing_sorts(name)
        texts = cells.texts or []
        texts = without_bounds(texts) if "bound" in sorts else texts
        if (unit := (code or decided).unit) is None:
            unit = find_unit(name, cells, self.markers) if texts else ""
        self.grid.notes += unit_notes(name, texts, unit) if texts and not code else []
        if cells.texts is None:
            numbers = as_fractions(cells.values, code.figures_above if code else None)
            mark = stated or decided.notation or cells.mark
        elif code and self.request.predicts_from(name):
            mark = stated or code.notation
            span = None if stated else code.span
            try:
                numbers = parse_as_trained(texts, mark, unit, span, code.figures_above)
            except AmbiguousNumber as doubt:
                raise doubt_about(name, doubt.text) from None
            has_other_mark = not stated and mark and cells.mark not in ("", mark)
            if has_other_mark and first_ambiguous(cells.texts):
                self.grid.notes.append(
                    f"Column {quoted(name)}: some cells use another decimal mark than the "
                    "training rows did. Unclear cells are read as in training. If all use the "
                    'other mark, set the reading option "decimal".'
                )
        else:
            texts, own = without_unit(texts, unit), stated or decided.notation or ""
            likely = self.file_mark or (code.notation if code else self.grid.mark)
            numbers, mark, notes = read_numbers(name, texts, own, likely, self.grid.separator)
            self.grid.notes += notes
        if code and code.figures_above and not any("%" in text for text in cells.texts or ()):
            self.grid.notes.append(
                f"Column {quoted(name)} holds percentages: a bare number above "
                f"{code.figures_above:.3g} is read in percent, and a smaller one as a fraction."
            )
        is_input, mark = self.request.predicts_from(name), mark or self.file_mark or self.grid.mark
        markers = self.markers | {spell_number(marker) for marker in (code.markers if code else ())}
        column, notes = finish_numbers(name, cells, numbers, mark, markers, is_input)
        self.grid.notes += notes
        if cells.texts is None and not (unit or sorts):
            return column
        percentages = not unit and any(t[-1:] == "%" for t in spread_sample(cells.texts or ()))
        column = replace(column, unit=unit, percentages=percentages)
        return replace(column, missing_sorts=sorts, is_typed_text=cells.is_typed_text)
