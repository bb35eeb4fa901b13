"""Text files. The first and last rows are judged in Python, and pandas parses all between."""

import csv
import io
import re
from functools import partial
from itertools import pairwise, zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.errors import ParserError

from talweg.compute.parallel import map_on_cores
from talweg.data import limits
from talweg.data.inference.body import QUOTING_ADVICE, Body, Row
from talweg.data.inference.grid import Cells, Grid
from talweg.data.inference.kinds import code_width
from talweg.data.inference.request import Request
from talweg.data.inference.rows import framed
from talweg.data.notes import Routine
from talweg.data.parsing.missing import MISSING_AMONG_NUMBERS
from talweg.data.parsing.numbers import decimal_mark, first_ambiguous, is_number
from talweg.data.readers.content import count_bytes
from talweg.data.readers.dialect import ALIGNED, GAPS, find_dialect, records
from talweg.data.readers.text import first_lines
from talweg.data.reading import Dialect
from talweg.errors import DataError
from talweg.progress import Progress, within
from talweg.wording import counted, quoted

_WHOLE = re.compile(r"(?:(?:0|-?[1-9][0-9]{0,14})\n)+")
_PLAIN = {
    m: re.compile(rf"(?:(?!0[0-9])[+-]?[0-9]*+[{m}]?[0-9]*+(?:[eE][+-]?[0-9]+)?\n)+") for m in ".,"
}
_PIECE, _PIECE_A_COLUMN = 3_000_000, 5_000  # bytes that are parsed at once
_WIDE = 200  # columns, past which only the first and last keep the spelling of their numbers
_TEXT = pd.ArrowDtype(pa.string())
_LAST_LINES = 200

Numeric = dict[int, list[str]]  # the columns to try as numbers, with their missing markers


def read_delimited(text: bytes, request: Request, progress: Progress) -> Grid:
    """The grid of a text with separators, or with columns of spaces."""
    dialect = request.reading.dialect or find_dialect(
        [line.decode() for line in first_lines(text)], request.options.separator
    )
    request.decide(dialect=dialect)
    names = {ALIGNED: "spaces", GAPS: "spaces", "\t": "tabs"}
    note = f"Cells are separated by {names.get(dialect.separator, quoted(dialect.separator))}."
    if dialect.separator == GAPS:
        rows = records(dialect, text.decode().splitlines())
        text = "\n".join("\t".join(row) for row, _ in rows).encode()
        dialect = Dialect(separator="\t", quote="\0")
    # Spreadsheets write many rows of bare separators at the end.
    end = text.find(b"\n", _filled_length(text, dialect)) + 1 or len(text)
    try:
        head, edges = _records(0, end, dialect, first_lines(text))
        limits.check_limit(max(map(len, head), default=0), limits.COLUMNS, "columns")
        # A comma with a space, above lines that have none and a header, is part of a title.
        if len(head) > 3 and b", " in text[: edges[1]] and b", " not in text[edges[1] : edges[-1]]:
            is_title = b'"' not in text[: edges[1]] and not any(map(is_number, head[1]))
            is_title = is_title and any(map(is_number, head[2]))
            head[0] = [", ".join(head[0])] if is_title else head[0]
        layout = (body := Body(head, request)).layout()
        start = edges[min(layout.start, len(head))]
        tail, ends = head[layout.start :], edges[layout.start :]
        if edges[-1] < end:
            lines = text[max(start, end - 4 * max(10_000, edges[2])) : end].splitlines(True)[1:]
            lines = lines[-_LAST_LINES:]
            while b"".join(lines).count(b'"') % 2:  # it begins inside a cell
                del lines[0]
            tail, ends = _records(end - sum(map(len, lines)), end, dialect, lines)
    except csv.Error as error:
        raise DataError(
            f"Its lines cannot be divided into cells ({error}). {QUOTING_ADVICE}"
        ) from None
    kept = len(tail) - body.footer(tail)
    end = ends[kept] if tail else end
    first = [row for row, edge in zip(head, edges, strict=False) if start <= edge < end]
    grid = read_rows(memoryview(text)[start:end], dialect, layout.header, first, request, progress)
    grid.lines += layout.start
    grid.notes += [Routine(note)] if dialect.separator != "," else []
    return framed(grid, body, layout, tail[kept:], request)


def _filled_length(text: bytes, dialect: Dialect) -> int:
    blanks, start = b" \t\r\n" + dialect.separator.encode(), max(0, len(text) - _PIECE)
    return start + len(end) if (end := text[start:].rstrip(blanks)) else len(text.rstrip(blanks))


def _records(
    start: int, end: int, dialect: Dialect, lines: list[bytes]
) -> tuple[list[Row], list[int]]:
    """The rows of some lines that begin at `start`, and the bytes at which they begin and end."""
    places = np.cumsum([start, *map(len, lines)]).tolist()
    rows = records(dialect, [line.decode() for line in lines])
    found = [(row, count) for row, count in rows if places[count] <= end]
    return [row for row, _ in found], [start, *(places[count] for _, count in found)]


def read_rows(
    text: memoryview,
    dialect: Dialect,
    header: Row | None,
    first: list[Row],
    request: Request,
    progress: Progress,
) -> Grid:
    """The grid of a text that holds only rows of data, of which `first` are the first."""
    if not (first := [row for row in first if any(row)]):
        raise DataError("There are no rows below its header.")
    header, lengths = header and _with_row_names(header, first), sorted(map(len, first))
    width = len(header) if header else lengths[len(lengths) * 3 // 4]
    limits.check_limit(count_bytes(text, b"\n") * width, limits.CELLS, "cells")
    samples = [set(cells) for cells in zip_longest(*first, fillvalue="")][:width]
    marks = [decimal_mark(sample) for sample in samples]
    mark = request.options.decimal or ("," if marks.count(",") > marks.count(".") else ".")
    # 1.234 is left to the slow path wherever anything hints at thousands.
    doubtful = mark == "," or "," in marks or (dialect.separator == ";" and "." not in marks)
    # A spare column shows rows with a cell too many, which pandas would cut short.
    room = max(width, lengths[-1]) + 1
    numeric: Numeric = {j: [""] for j in range(width, room)}
    for j, (name, sample) in enumerate(zip(request.names_of(header, width), samples, strict=False)):
        gaps = {cell for cell in sample if cell.lower() in MISSING_AMONG_NUMBERS}
        # A few values may be classes, whose spelling must survive.
        is_spelled = len(sample) <= 50 and (width <= _WIDE or j in (0, width - 1))
        code = request.number_code(name)
        if (
            (_WHOLE if is_spelled else _PLAIN[mark]).fullmatch("\n".join([*(sample - gaps), ""]))
            and request.kind_of(name) in (None, "number")
            and request.column(name).notation in (None, "", mark)
            and not request.passes_through(name)
            and not (request.is_to_predict and any(gaps))
            and (
                not code
                or request.options.decimal
                or (code.notation == mark == "." and not code.unit)
            )
            and (marks[j] or not doubtful or not first_ambiguous(sample))
        ):  # among spaces, only a short row may leave the last cell empty
            numeric[j] = [""] if dialect.separator == ALIGNED and j == width - 1 else ["", *gaps]
    parse = partial(_parse, text, dialect, room, mark)
    columns = parse(numeric, None, within(progress, 0.0, 0.8))
    # A word further down, or a code that has lost its leading zero, calls for the texts.
    again = [
        j
        for j in range(room)
        if j not in columns
        or (j in numeric and j < len(samples) and _has_shorter(columns[j], samples[j]))
    ]
    columns |= parse({}, again, within(progress, 0.8, 0.2)) if again else {}
    cells = [columns[j] for j in range(room)]
    _check_lengths(cells, width, dialect)
    for each, own_mark in zip(cells, marks, strict=False):
        each.mark = own_mark
    grid = Grid(cells[:width], header, np.arange(len(cells[0].values)), separator=dialect.separator)
    grid.writes_na = any("NA" in gaps for j, gaps in numeric.items() if j not in again)
    if header and any(header[lengths[0] :]):
        grid.notes.append(
            "Some rows are shorter than the header. Their last cells count as missing."
        )
    return grid


def _parse(
    text: memoryview,
    dialect: Dialect,
    room: int,
    mark: str,
    numeric: Numeric,
    only: list[int] | None,
    progress: Progress,
) -> dict[int, Cells]:
    """The columns by position, without those that turn out not to be numeric."""
    wanted, is_wide = only or range(room), room > _WIDE and not only
    # Settings for each of many columns cost pandas more than reading the words a second time.
    texts = [] if is_wide else [j for j in wanted if j not in numeric]
    gaps = sorted({gap for own in numeric.values() for gap in own}) if is_wide else numeric
    # pandas takes the surplus cells of a first row for an index, so a full row goes first.
    lead = (dialect.separator.join("0" * room) + "\n").encode()

    def parse(span: tuple[int, int]) -> list[Any]:
        frame = pd.read_csv(
            io.BytesIO(lead + text[slice(*span)]),
            sep=r"\s+" if dialect.separator == ALIGNED else dialect.separator,
            quotechar=dialect.quote,
            escapechar=dialect.escape,
            skipinitialspace=True,
            skip_blank_lines=False,
            header=None,
            usecols=only,
            dtype=_TEXT if only else dict.fromkeys(texts, _TEXT) or None,
            decimal=mark,
            keep_default_na=False,
            na_values=gaps,  # type: ignore[arg-type]
            low_memory=False,
        )
        return [column.values[1:] for _, column in frame.items()]

    size, line_end = max(_PIECE, _PIECE_A_COLUMN * room), re.compile(b"\n")
    cuts = {m.end() for at in range(size, len(text), size) if (m := line_end.search(text, at))}
    try:
        pieces = map_on_cores(parse, list(pairwise(sorted({0, *cuts, len(text)}))), progress)
    except ParserError:  # a cut may lie inside quotes, and a fault needs its true row number
        try:
            pieces = [parse((0, len(text)))]
        except ParserError as error:
            raise DataError(_explained(str(error))) from None
    parts = dict(zip(wanted, zip(*pieces, strict=True), strict=True))
    pieces.clear()

    def joined(j: int) -> Cells:
        if j in numeric:
            return Cells(np.concatenate(parts.pop(j), dtype=np.float64))
        chunks = (chunk for piece in parts.pop(j) for chunk in piece.__arrow_array__().chunks)
        return Cells.of_texts([c.fill_null("") if c.null_count else c for c in chunks])

    kept = texts + [j for j in numeric if all(piece.dtype.kind in "iuf" for piece in parts[j])]
    return dict(zip(kept, map_on_cores(joined, kept, within(progress, 1.0, 0.0)), strict=True))


def _explained(error: str) -> str:
    if long := re.search(r"fields in line (\d+), saw (\d+)", error):
        return f"Row {int(long[1]) - 1} of the data has {long[2]} cells, too many. {QUOTING_ADVICE}"
    if unclosed := re.search(r"inside string starting at row (\d+)", error):
        return f"A quote opens in row {unclosed[1]} of the data and never closes."
    return f"Its lines cannot be divided into cells ({error}). {QUOTING_ADVICE}"


def _with_row_names(header: Row, rows: list[Row]) -> Row:
    """The header, with an empty name added if rows begin with a row name, as R and pandas print."""
    if not all(len(row) == len(header) + 1 and row[-1] for row in rows):
        return header
    names = [row[0] for row in rows]
    counting = names == [str(number + (names[0] != "0")) for number in range(len(names))]
    worded = len(set(names)) == len(names) > 4 and not any(map(is_number, names))
    return ["", *header] if counting or worded else header


def _has_shorter(cells: Cells, sample: set[str]) -> bool:
    digits = code_width(sample)
    return 4 <= digits <= 15 and bool((cells.values < 10 ** (digits - 1)).any())


def _check_lengths(columns: list[Cells], width: int, dialect: Dialect) -> None:
    """Refuses rows whose cells would land in the wrong columns."""
    uneven = ~np.logical_and.reduce([cells.blank() for cells in columns[width:]])
    if dialect.separator == ALIGNED and width > 1:
        uneven |= columns[width - 1].blank() & ~columns[0].blank()
    for row in np.flatnonzero(uneven)[:100]:
        cells = [column.text_at(row) for column in columns]
        if not cells[0].startswith("#"):
            shown = quoted(dialect.separator.join(cells).rstrip(dialect.separator))
            raise DataError(
                f"Row {row + 1:,} of the data does not have {counted(width, 'cell')} as the "
                f"table does: {shown}. {QUOTING_ADVICE}"
            )
