"""Text files. The first rows are judged in Python, and pandas' C parser reads them all."""

import re
from itertools import zip_longest

import numpy as np

from talweg.data import limits
from talweg.data.encoding.encodings import NumberEncoding
from talweg.data.inference.grid import Cells, Grid
from talweg.data.inference.layout import QUOTING_ADVICE, Layout, Row, find_layout
from talweg.data.inference.numeric_codes import code_width, padded_code
from talweg.data.inference.request import Request
from talweg.data.parsing.missing import MISSING_AMONG_NUMBERS
from talweg.data.parsing.numbers import decimal_mark, first_ambiguous, is_number
from talweg.data.parsing.text import folded
from talweg.data.readers.dialect import ALIGNED, GAP, Dialect, find_dialect, has_wide_gaps
from talweg.data.readers.parser import Parser
from talweg.data.readers.text import Text
from talweg.data.wording import counted, quoted
from talweg.errors import DataError
from talweg.progress import Progress, within

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_PLAIN = {mark: re.compile(rf"[+-]?[0-9]*[{mark}]?[0-9]*(?:[eE][+-]?[0-9]+)?") for mark in ".,"}


def read_delimited(text: Text, request: Request, progress: Progress) -> Grid:
    """The grid of a text file with separators."""
    lines = text.head()
    dialect = find_dialect(lines, request.options.separator)
    if dialect.separator == ALIGNED and has_wide_gaps(lines):
        tabbed = "\n".join(GAP.sub("\t", line.strip()) for line in text.open())
        text, dialect = Text(tabbed.encode(), "utf_8"), Dialect("\t")
        lines = text.head()
    records = list(dialect.records(lines))
    rows = [row for row, _ in records]
    limits.check_limit(max(map(len, rows), default=0), limits.COLUMNS, "columns")
    layout = find_layout(rows, request)
    skipped = records[layout.start - 1][1] if layout.start else 0
    return read_body(text, skipped, dialect, layout, rows[layout.start :], request, progress)


def read_body(
    text: Text,
    skipped_lines: int,
    dialect: Dialect,
    layout: Layout,
    first_rows: list[Row],
    request: Request,
    progress: Progress,
) -> Grid:
    """The grid of a text file's rows, once its layout is known."""
    first_rows = [row for row in first_rows if any(row)]
    if not first_rows:
        raise DataError("There are no rows below its header.")
    header = layout.header and _with_row_names(layout.header, first_rows)
    lengths = sorted(map(len, first_rows))
    width = len(header) if header else lengths[len(lengths) * 3 // 4]
    limits.check_limit(text.count_lines() * width, limits.CELLS, "cells")

    samples = [set(cells) for cells in zip_longest(*first_rows, fillvalue="")][:width]
    marks = [decimal_mark(sample) for sample in samples]
    mark = request.options.decimal or ("," if marks.count(",") > marks.count(".") else ".")
    # 1.234 is left to the slow path wherever anything hints at thousands.
    doubtful = mark == "," or "," in marks or (dialect.separator == ";" and "." not in marks)
    numeric = {
        position: gaps
        for position, (name, sample) in enumerate(
            zip(request.names_of(header, width), samples, strict=False)
        )
        if request.kind_of(name) in (None, "number")
        and _reads_as_trained(request.number_code(name), request.options.decimal, mark)
        and (gaps := _gaps_among_plain_numbers(sample, mark)) is not None
        and (marks[position] or not doubtful or not first_ambiguous(sample))
    }
    if dialect.separator == ALIGNED and width - 1 in numeric:
        numeric[width - 1] = {""}  # so that only a short row leaves a gap there
    # One spare column shows rows with a cell too many, which pandas would cut short.
    room, blank_lines = max(width, lengths[-1]) + 1, request.encoder is not None and width == 1
    spare = {position: {""} for position in range(width, room)}  # blanks are cheapest as numbers
    parser = Parser(text, skipped_lines, dialect, room, mark, blank_lines)
    columns = parser.read(numeric | spare, progress)
    # Among codes of one width, a shorter number further down may have lost its leading zero.
    if shortened := [
        j for j in numeric if j < len(samples) and _has_shorter(columns[j], samples[j])
    ]:
        columns.clear()
        numeric = {j: gaps for j, gaps in numeric.items() if j not in shortened}
        columns = parser.read(numeric | spare, within(progress, 1.0, 0.0))
    _check_lengths(columns, width, dialect)
    for cells, own_mark in zip(columns, marks, strict=False):
        cells.mark = own_mark

    notes = list(layout.notes)
    if dialect.separator != ",":
        name = {ALIGNED: "spaces", "\t": "tabs"}.get(dialect.separator, quoted(dialect.separator))
        notes.insert(0, f"Cells are separated by {name}.")
    if text.encoding not in ("utf_8", "ascii"):
        notes.insert(0, f"Read the text as {text.encoding}.")
    if header and any(header[lengths[0] :]):
        notes.append("Some rows are shorter than the header. Their last cells count as missing.")
    writes_na = any("NA" in gaps for gaps in numeric.values())
    return Grid(columns[:width], header, notes, dialect.separator, writes_na)


def _reads_as_trained(code: NumberEncoding | None, stated: str | None, mark: str) -> bool:
    """Whether the C parser, with the file's decimal mark, reads a cell as if it stood alone."""
    return code is None or stated is not None or code.notation == mark == "."


def _with_row_names(header: Row, rows: list[Row]) -> Row:
    """R writes a name before each row, and leaves no room for it in the header."""
    if not all(len(row) == len(header) + 1 and row[-1] for row in rows):
        return header
    names = [row[0] for row in rows]
    counting = names == [str(number + 1) for number in range(len(names))]
    worded = len(set(names)) == len(names) > 4 and not any(map(is_number, names))
    return ["", *header] if counting or worded else header


def _gaps_among_plain_numbers(sample: set[str], mark: str) -> set[str] | None:
    """The missing markers in a column that the C parser can read as numbers, else None."""
    gaps = {cell for cell in sample if folded(cell) in MISSING_AMONG_NUMBERS}
    numbers = sample - gaps
    # A few values may be classes, whose spelling must survive.
    form = _PLAIN[mark] if len(numbers) > 50 else _WHOLE
    plain = numbers and all(map(form.fullmatch, numbers)) and not padded_code(numbers)
    return gaps | {""} if plain else None


def _has_shorter(cells: Cells, sample: set[str]) -> bool:
    digits = code_width(sample) if cells.texts is None else 0
    return 4 <= digits <= 15 and bool((cells.values < 10 ** (digits - 1)).any())


def _check_lengths(columns: list[Cells], width: int, dialect: Dialect) -> None:
    """Refuse rows whose cells would land in the wrong columns."""
    uneven = ~np.logical_and.reduce([cells.blank() for cells in columns[width:]])
    if dialect.separator == ALIGNED and width > 1:
        uneven |= columns[width - 1].blank() & ~columns[0].equal_to("```")
    for row in np.flatnonzero(uneven)[:100]:
        cells = [column.text_at(row) for column in columns]
        if not cells[0].startswith("#"):
            shown = quoted(dialect.separator.join(cells).rstrip(dialect.separator))
            raise DataError(
                f"Row {row + 1:,} of the data does not have {counted(width, 'cell')} as the "
                f"table does: {shown}. {QUOTING_ADVICE}"
            )
