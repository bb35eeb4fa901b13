"""Weka's format. Commas and white space both part values, and % begins a comment anywhere."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from talweg.data import limits
from talweg.data.inference.grid import Cells, Grid
from talweg.data.inference.request import Request
from talweg.data.options import CellKind
from talweg.data.readers.delimited import read_rows
from talweg.data.readers.dialect import records
from talweg.data.readers.text import first_lines
from talweg.data.reading import Dialect
from talweg.errors import DataError
from talweg.progress import Progress
from talweg.wording import quoted

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,%{{}}]+")
_PHRASE = re.compile(rf"{_QUOTED}|%.*|[^\s,%](?:[^,%]*[^\s,%])?")  # spaces without their quotes
_UNUSUAL_ROW = re.compile(r"""(?m)^(?!(?:[^\s%{"'\\]++|'[^'\\\n]*+')++$).+$""")
_KINDS: dict[str, CellKind] = {"{": "category", "date": "date"}
_DATE_LETTERS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d"}
_DATE_LETTERS |= {"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "D": "%j"}
_DATE_LETTERS |= {"EEEE": "%A", "E": "%a", "Z": "%z", "X": "%z", "z": "%Z", "y": "%Y"}


class _Attribute(NamedTuple):
    name: str
    type: str  # in lower case; "{" for a list of categories
    first: str  # its first category, or the format of its dates


def is_arff(text: bytes) -> bool:
    """Whether the text starts as Weka's ARFF does."""
    return bool(re.match(rb"(?i)(?:\s++|%.*+)*+@relation", text))


def read_arff(text: bytes, request: Request, progress: Progress) -> Grid:
    """The grid of an ARFF file, dense or sparse."""
    head, *data = re.split(r"(?im)^[ \t]*@data\b.*\n?", text.decode().replace("\r", ""), maxsplit=1)
    attributes = [_attribute(line) for line in re.findall(r"(?im)^[ \t]*@attribute\s+(.*)", head)]
    if not (data and attributes):
        raise DataError("An ARFF file needs @attribute lines and then @data.")
    limits.check_limit(len(attributes), limits.COLUMNS, "columns")
    limits.check_limit(data[0].count("\n") * len(attributes), limits.CELLS, "cells")
    # A sparse row leaves out zeros, and first categories.
    zeros = [{"{": _cell(a.first), "date": "?", "string": "?"}.get(a.type, "0") for a in attributes]

    def plain(line: re.Match[str]) -> str:
        progress(0.0)
        if (cells := _cells(line[0], zeros)) is None:
            number = len(re.findall(r"(?m)^[ \t]*[^\s%]", line.string[: line.start()])) + 1
            raise DataError(
                f"Row {number:,} of the data has neither {len(zeros):,} values nor the sparse form "
                f"{{0 1.5, 3 yes}}, with positions below {len(zeros):,}: {quoted(line[0])}."
            )
        return ",".join(cells)

    rows = re.sub(r"\n\n+", "\n", _UNUSUAL_ROW.sub(plain, data.pop())).strip().encode()
    dialect, names = Dialect(separator=",", quote="'"), [each.name for each in attributes]
    first = [row for row, _ in records(dialect, [line.decode() for line in first_lines(rows)])]
    grid = read_rows(memoryview(rows), dialect, names, first, request, progress)
    grid.gaps, grid.mark = frozenset({"", "?"}), "."
    for position, (cells, attribute) in enumerate(zip(grid.columns, attributes, strict=False)):
        if attribute.type == "date":
            grid.columns[position] = cells = _dates(cells.as_texts(), attribute)
        if attribute.type != "string":
            cells.kind = _KINDS.get(attribute.type, "number")
    return grid


def _tokens(line: str, pattern: re.Pattern[str] = _TOKEN) -> list[str]:
    return [token for token in pattern.findall(line) if token[0] != "%"]


def _unquoted(token: str) -> str:
    if token[:1] not in "'\"" or not re.fullmatch(_QUOTED, token):
        return token
    return re.sub(r"\\(.)", lambda match: " " if match[1] in "nrt" else match[1], token[1:-1])


def _cell(token: str) -> str:
    """An ARFF value as the CSV parser expects it: in single quotes, if it needs any."""
    has_quotes = "'" in token or '"' in token
    return "'" + _unquoted(token).replace("'", "''") + "'" if has_quotes else token


def _attribute(line: str) -> _Attribute:
    name, kind, first, *_ = *_tokens(line), "", "", ""
    if kind.lower() == "relational":
        raise DataError(
            f"{quoted(_unquoted(name))} is a relational attribute, which Talweg does not read. In "
            "Weka, flatten it with the filter MultiInstanceToPropositional."
        )
    return _Attribute(_unquoted(name), kind.lower(), first)


def _cells(line: str, zeros: list[str]) -> list[str] | None:
    tokens = _tokens(line)
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        raise DataError(
            f"It has row weights, such as {{{tokens[-2]}}}, which Talweg does not read. Remove "
            "them, or repeat the rows."
        )
    if tokens[:1] != ["{"]:
        tokens = tokens if len(tokens) in (0, len(zeros)) else _tokens(line, _PHRASE)
        return list(map(_cell, tokens)) if len(tokens) in (0, len(zeros)) else None
    cells, places, values = zeros.copy(), tokens[1:-1:2], tokens[2:-1:2]
    if tokens[-1] != "}" or len(places) != len(values):
        return None
    for place, value in zip(places, values, strict=True):
        if not (place.isdecimal() and len(place) < 9 and int(place) < len(cells)):
            return None
        cells[int(place)] = _cell(value)
    return cells


def _dates(cells: Cells, attribute: _Attribute) -> Cells:
    """Converts dates from their declared Java format to ISO. A cell that does not fit is kept."""
    if not attribute.first:
        return cells

    def directive(match: re.Match[str]) -> str:
        letters = match[0]
        return match[1] or _DATE_LETTERS.get(letters) or _DATE_LETTERS.get(letters[0], letters)

    form = re.sub(r"'([^']+)'|([a-zA-Z])\2*", directive, _unquoted(attribute.first))
    try:
        moments = pd.to_datetime(list(cells.texts or ()), format=form, errors="coerce", utc=True)
    except (ValueError, re.error):
        raise DataError(f"The date format of {quoted(attribute.name)} is not understood.") from None
    written = moments.strftime("%Y-%m-%d %H:%M:%S").str.removesuffix(" 00:00:00").to_numpy(object)
    return Cells.of_texts(
        [np.where(moments.isna(), np.array(cells.texts, object), written)[cells.values].tolist()]
    )
