"""Weka's format: declarations, then comma-separated rows."""

import re

from talweg.data import limits
from talweg.data.inference.grid import Grid
from talweg.data.inference.layout import Layout
from talweg.data.inference.request import Request
from talweg.data.options import CellKind
from talweg.data.readers.delimited import read_body
from talweg.data.readers.dialect import Dialect
from talweg.data.readers.sparse import written_out
from talweg.data.readers.text import Text
from talweg.errors import DataError
from talweg.progress import Progress

_ATTRIBUTE = re.compile(r"""(?i)@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(\S.*)""")
_COMMENT = re.compile(r"(?m)^[ \t]*%.*\n?")


def is_arff(text: Text) -> bool:
    """Whether the text starts as Weka's ARFF does."""
    lines = (line.strip() for line in text.head())
    return next((line for line in lines if line and line[0] != "%"), "")[:9].lower() == "@relation"


def read_arff(text: Text, request: Request, progress: Progress) -> Grid:
    """The grid of an ARFF file."""
    sections = re.split(r"(?im)^[ \t]*@data\b.*", _COMMENT.sub("", text.open().read()), maxsplit=1)
    attributes = _ATTRIBUTE.findall(sections[0])
    if len(sections) < 2 or not attributes:
        raise DataError("An ARFF file needs @attribute lines and then @data.")
    limits.check_limit(len(attributes), limits.COLUMNS, "columns")
    data = sections.pop()
    if is_sparse := bool(re.search(r"(?m)^[ \t]*\{", data)):
        data = written_out(data, [attribute[3] for attribute in attributes], progress)
    body = Text(data.encode(), "utf_8")
    del data
    lines = body.head()
    double = not is_sparse and re.search(r'(?m)(^|,)\s*"', "".join(lines))
    dialect = Dialect(",", '"' if double else "'", "\\")
    layout = Layout(["".join(attribute[:3]) for attribute in attributes], 0, [])
    rows = [row for row, _ in dialect.records(lines)]
    grid = read_body(body, 0, dialect, layout, rows, request, progress)
    kinds: dict[str, CellKind] = {"{": "category", "d": "date"}
    for cells, attribute in zip(grid.columns, attributes, strict=False):
        cells.kind = kinds.get(attribute[3][0].lower())
    return grid
