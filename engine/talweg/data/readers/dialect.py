"""How a text file's lines divide into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from clevercsv import Detector

from talweg.data.parsing.numbers import is_number
from talweg.data.parsing.text import tidied

ALIGNED = " "  # any run of spaces and tabs
GAP = re.compile(r"[ \t]{2,}|\t")

_LINES_JUDGED = 60
_CHARACTERS_JUDGED = 10_000
_ALIGNED_CELL = re.compile(r'"([^"]*)"|(\S+)')


@dataclass(frozen=True)
class Dialect:
    """A text file's separator, quote and escape."""

    separator: str
    quote: str = '"'
    escape: str | None = None

    def records(self, lines: list[str]) -> Iterator[tuple[list[str], int]]:
        """Each row's tidied cells, and how many lines have been read by its end."""
        if self.separator == ALIGNED:
            for count, line in enumerate(lines, 1):
                cells = [tidied(a or b) for a, b in _ALIGNED_CELL.findall(line)]
                if cells[:1] == ["#"]:  # the mark of a comment is not a cell
                    cells[:2] = [" ".join(cells[:2])]
                yield cells, count
            return
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
        )
        for cells in reader:
            yield list(map(tidied, cells)), reader.line_num


def find_dialect(lines: list[str], separator: str | None) -> Dialect:
    """The dialect that makes the most regular table of a file's first lines."""
    filled = [line for line in lines if line.strip() and not line.startswith("# ")]
    if not filled:
        return Dialect(separator or ",")
    if stated := re.fullmatch(r'"?sep=([\t!#-~])"?\s*', filled[0]):  # as Excel reads it
        separator = separator or stated[1]
    if separator == ALIGNED:
        return Dialect(ALIGNED)
    longest = max(map(len, filled[:_LINES_JUDGED]))
    sample = filled[: max(4, min(_LINES_JUDGED, _CHARACTERS_JUDGED // longest))]
    text = "".join(line[:_CHARACTERS_JUDGED].rstrip("\n") + "\n" for line in sample)
    if not separator and _is_one_named_column(sample):
        return Dialect(_lone_column_separator(text))
    found = Detector().detect(text, delimiters=[separator] if separator else [*",;\t|"])
    dialect = Dialect(
        separator or (found and found.delimiter) or _lone_column_separator(text),
        "'" if found and found.quotechar == "'" else '"',
        "\\" if found and found.escapechar == "\\" else None,
    )
    return Dialect(ALIGNED) if not separator and _is_aligned(sample, dialect) else dialect


def _is_one_named_column(lines: list[str]) -> bool:
    """A name above numbers whose commas are decimal ones."""
    name, *rest = lines
    numbers = all("," in line or " " not in line for line in rest) and all(map(is_number, rest))
    return bool(rest) and numbers and not re.search(r"[,;\t|]", name)


def has_wide_gaps(lines: list[str]) -> bool:
    """Whether cells hold single spaces and stand two or more apart, as in a printed table."""
    filled = [line.strip() for line in lines[:_LINES_JUDGED] if line.strip()]
    widths = {len(GAP.split(line)) for line in filled}
    uneven = len({len(_ALIGNED_CELL.findall(line)) for line in filled}) > 1
    return len(widths) == 1 and widths != {1} and uneven


def _lone_column_separator(text: str) -> str:
    return next((separator for separator in "\t;|" if separator not in text), ",")


def _is_aligned(lines: list[str], dialect: Dialect) -> bool:
    """Whether spaces divide the lines evenly, and lay bare more numbers than the separator does."""
    spaced = [cells for cells, _ in Dialect(ALIGNED).records(lines)]
    separated = [cells for cells, _ in dialect.records(lines)]
    width, even = Counter(map(len, spaced)).most_common(1)[0]
    if width < 2 or even < 0.6 * len(lines):
        return False
    # A line that the separator divides, and spaces do not, is a header that settles it.
    if any(len(a) != width and len(b) > 1 for a, b in zip(spaced, separated, strict=False)):
        return False
    return _share_of_numbers(spaced) > _share_of_numbers(separated)


def _share_of_numbers(rows: list[list[str]]) -> float:
    cells = [cell for row in rows for cell in row if cell]
    return sum(map(is_number, cells)) / max(1, len(cells))
