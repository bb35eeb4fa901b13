"""How a text file's lines divide into cells: in the way that makes the most regular table."""

import csv
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Literal

from talweg.data.names import are_tidy
from talweg.data.parsing.dates import is_date
from talweg.data.parsing.numbers import is_number
from talweg.data.parsing.text import tidied
from talweg.data.reading import Dialect

ALIGNED, GAPS = " ", "  "  # any run of spaces and tabs; two or more, where cells hold single ones

_LINES_JUDGED, _CHARACTERS_JUDGED = 100, 20_000
_SPACED = 0.96  # the best score of spaces, so that a real separator wins a tie
_WORD = re.compile(r'"([^"]*)"|(\S+)')


def records(dialect: Dialect, lines: Sequence[str]) -> Iterator[tuple[list[str], int]]:
    """Each row's tidied cells, and how many lines have been read by its end."""
    if dialect.separator in (ALIGNED, GAPS):
        yield from ((_spaced(dialect, line), count) for count, line in enumerate(lines, 1))
        return
    reader = csv.reader(
        lines,
        delimiter=dialect.separator,
        quotechar=dialect.quote,
        escapechar=dialect.escape,
        skipinitialspace=True,
    )
    for cells in reader:
        yield cells if are_tidy(cells) else list(map(tidied, cells)), reader.line_num


def _spaced(dialect: Dialect, line: str) -> list[str]:
    if dialect.starts:
        words: list[list[str]] = [[] for _ in dialect.starts]
        for word in re.finditer(r"\S+", line):
            words[max(0, bisect_left(dialect.starts, word.end()) - 1)].append(word[0])
        return [tidied(" ".join(each)) for each in words]
    if dialect.separator == GAPS:
        return list(map(tidied, re.split(r"[ \t]{2,}|\t", line.strip())))
    cells = [tidied(a or b) for a, b in _WORD.findall(line)]
    is_comment = cells[:1] == ["#"]
    return [" ".join(cells[:2]), *cells[2:]] if is_comment else cells


def find_dialect(lines: list[str], separator: str | None) -> Dialect:
    """Detects the separator, quote and escape characters from a file's first lines."""
    filled = [line for line in lines if line.strip() and not line.startswith("# ")][:_LINES_JUDGED]
    if stated := filled and re.fullmatch(r'"?sep=([\t!#-~])"?\s*', filled[0]):  # as Excel reads it
        separator = separator or stated[1]
    sample = filled[: max(6, _CHARACTERS_JUDGED // max(map(len, filled), default=1))]
    text = "".join(sample)
    in_singles = re.search(r"(?m)(^|[,;\t|] ?)'[^'\n]*'([,;\t|]|\r?$)", text)
    quote = "'" if in_singles and not re.search(r'(?m)(^|[,;\t|] ?)"', text) else '"'
    escape: Literal["\\"] | None = (
        "\\" if re.search(rf"\\{quote}[^,;\t|\r\n{quote}]", text) else None
    )
    divided_by = partial(Dialect, quote=quote, escape=escape)
    candidates = [divided_by(separator=each) for each in separator or "\t;|," if each in text]
    if separator not in (None, ALIGNED):
        return divided_by(separator=separator or ",")
    if len(candidates) > 1:  # a header that fits every row is no title of another table
        candidates = [each for each in candidates if _heads_all(each, sample)] or candidates
    scores = [_regularity(dialect, sample) for dialect in candidates]
    if max(scores, default=0) < _SPACED:
        candidates += Dialect(separator=ALIGNED), Dialect(separator=GAPS)
        candidates.append(Dialect(separator=GAPS, starts=_column_starts(sample)))
        scores += [_regularity(dialect, sample) for dialect in candidates[-3:]]
    # A lone name above numbers shows that their commas or spaces belong to them.
    is_lone = (
        sample[1:] and all(map(is_number, sample[1:])) and not re.search(r"[,;\t|]", sample[0])
    )
    if max(scores) < 0.3 or (is_lone and not separator and len(sample[0].split()) == 1):
        absent = (each for each in "\t;|" if each not in text)
        return Dialect(separator=separator or next(absent, ","))
    return candidates[scores.index(max(scores))]


def _heads_all(dialect: Dialect, lines: list[str]) -> bool:
    with suppress(csv.Error, IndexError):
        rows = [row for row, _ in records(dialect, lines)]
        are_names = all(0.5 < _cleanness(cell) < 0.95 for cell in rows[0])
        return are_names and {*map(len, rows[1:])} == {len(rows[0])} != {1}
    return False


def _regularity(dialect: Dialect, lines: list[str]) -> float:
    """From 0 to 1: the share of rows that are of one width, times how clean their cells are."""
    with suppress(csv.Error, IndexError, ValueError):
        rows = [row for row, _ in records(dialect, lines)]
        widths = Counter(map(len, rows[len(rows) // 3 :]))
        width = max(widths, key=lambda count: (widths[count] * (count > 1), count))
        even = [row for row in rows if len(row) == width]
        judge = cache(_cleanness)
        cells = [judge(cell) for row in even[:1] + even[-12:] for cell in row[:40] if cell] or [0]
        is_spaced = dialect.separator in (ALIGNED, GAPS)
        # Spaces between words alone divide nothing, unless a header of as many words agrees.
        if width == 1 or (is_spaced and max(cells) < 1 and len(even) < len(rows)):
            return 0
        # Titles count against no one, and rows that leave off their last cells only a little.
        below = rows[rows.index(even[0]) :]
        is_headless = rows[0] not in even and "\t" in lines[0].strip() and dialect.separator != "\t"
        share = (len(even) + 0.5 * sum(len(row) > 1 for row in below)) / (1.5 * len(below))
        share *= min(1, 3 * len(even) / len(rows)) * (0.85 if is_headless else 1)
        named = width - (lines[0].startswith(" ") and below[0][0] in ("0", "1"))  # row numbers
        share *= 0.8 if is_spaced and len(rows[0]) not in (1, width, named) else 1  # no header fits
        doubt = _SPACED - 0.03 if dialect.starts else _SPACED if is_spaced else 1
        return doubt * share * sum(cells) / len(cells)
    return 0


def _cleanness(cell: str) -> float:
    if is_number(cell) or is_date(cell):
        return 0.99 if " " in cell else 1
    if re.search(r'[;|]|^"|,$|\S,\S', cell):  # left over from another separator
        return 0.2
    return 0.85 if re.search(r"\d \S|\S \d", cell) else 0.9


def _column_starts(lines: list[str]) -> tuple[int, ...]:
    """The positions at which fixed-width columns start, ignoring titles and notes."""

    def starts(places: set[int]) -> list[int]:
        return sorted(place for place in places if place - 1 not in places)

    if not 3 < len(lines) < 3 * sum("  " in line for line in lines):
        return (0,)
    filled = [
        {i for i, letter in enumerate(line[:2_000]) if not letter.isspace()} for line in lines
    ]
    places = set[int]().union(*filled[len(lines) // 4 : len(lines) * 3 // 4 + 1])
    for own in filled:
        left = len(starts(places | own))  # a title would run the columns together
        if left >= len(starts(places)) or left >= len(starts(own)) > 2:
            places |= own
    return tuple(starts(places))
