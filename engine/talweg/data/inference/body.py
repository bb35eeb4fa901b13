"""Where the table lies in a file's rows, by one rule.

The body is the stretch of rows that agree on their columns' kinds and values. Above it stand titles
and header rows, and below it notes.
"""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import pairwise, zip_longest
from typing import NamedTuple

from talweg.data.inference.request import Request
from talweg.data.parsing.dates import is_date
from talweg.data.parsing.missing import MISSING_AMONG_NUMBERS
from talweg.data.parsing.numbers import is_number, parse_numbers
from talweg.data.parsing.text import folded
from talweg.errors import DataError
from talweg.wording import listed

Row = list[str]  # tidied cells

QUOTING_ADVICE = (
    "Put quotes around cells that hold the separator, or set the reading options "
    '"separator" and "skip_rows".'
)
TOTAL = r"(grand total|sub[- ]?totals?|totals?|sum|(?:zwischen)?summe|gesamt|ergebnis|average|mean)"
_REMARK = re.compile(
    rf"(?i)([#*©†] |```|(source|(foot)?note)s?\s*(:|$)).*|({TOTAL}|median|sd|stdev)\s*:?"
)
_LONE_REMARK = re.compile(r"(?i)#|(source|(foot)?note)s?\b")  # beside values, these start a name
_AMOUNT = re.compile(r"-?[\d.,]+ ?[^\d\s]{1,6}|\d+( days?,? |:)\d[\d:.]*")  # 12 kg, or 37:30
_ROWS_JUDGED, _ROWS_ABOVE, _COLUMNS_JUDGED = 120, 60, 60


class Layout(NamedTuple):
    """The table's names, and its first row of data."""

    header: Row | None
    start: int
    names_from: range = range(0)  # the rows that the names come from


def _kind_of_value(cell: str) -> str:
    """The kind of value in a cell: "number", "date" or "amount", or "" for a word."""
    if is_number(cell):
        return "number"
    return "date" if is_date(cell) else "amount" if _AMOUNT.fullmatch(cell) else ""


def _count(row: Row) -> int:
    return len(row) - row.count("")


class Body:
    """What the rows in the middle of a table are like, judged from a file's first rows."""

    def __init__(self, rows: list[Row], request: Request) -> None:
        self.rows, self._options, self._encoder = rows, request.options, request.encoder
        self._decided = request.reading.rows
        self._known_labels = request.encoder.labels if request.encoder else frozenset[str]()
        self._kind = cache(_kind_of_value)
        filled = (i for i in range(request.options.skip_rows or 0, len(rows)) if any(rows[i]))
        self._filled = list(filled)[:_ROWS_JUDGED]
        if not self._filled:
            raise DataError("There are no rows in it.")
        lower = [rows[i] for i in self._filled[len(self._filled) // 3 + bool(self._filled[1:]) :]]
        lower = lower or [rows[self._filled[-1]]]
        self._usual = sorted(map(_count, lower))[len(lower) * 3 // 4]
        columns = list(zip_longest(*filter(self._is_wide, lower), fillvalue=""))
        self._width = sum(map(any, columns))
        judged = {*range(0, len(columns), 1 + len(columns) // _COLUMNS_JUDGED), len(columns) - 1}
        self._values: dict[int, set[str]] = {}  # the kinds of value that a column has
        self._words: dict[int, list[str]] = {}
        for j in judged:
            cells = [cell for cell in columns[j] if folded(cell) not in MISSING_AMONG_NUMBERS]
            kinds = list(map(self._kind, cells[:30]))
            if 2 * kinds.count("") < len(kinds):
                self._values[j] = {*kinds, "number"} - {""}
            elif cells:
                self._words[j] = cells

    def layout(self) -> Layout:
        """Finds the first data row, and the header: the best heading and non-data rows by it."""
        rows, options = self.rows, self._options
        if decided := self._decided:
            span = range(0) if decided.header is None else range(decided.header, decided.start)
            heads = [_uncommented(row) for row in rows[span.start : span.stop] if row]
            return Layout(_names(heads) if heads else None, decided.start, span)
        anchor = self._known_header()
        anchor = self._worded_header() if anchor is None else anchor
        first = next((i for i in self._filled if not self._is_title(rows[i])), self._filled[0])
        first = first if anchor is None else anchor
        if options.skip_rows is not None:
            first = self._filled[0]
        has_header = options.header
        if has_header is None:
            has_header = first == anchor or bool(options.header_rows) or self._is_header(first)
        if not has_header:
            above = list(filter(None, rows[first - 1])) if first > self._filled[0] else []
            # Unquoted decimal commas make the rows longer than their header, which is no title.
            if options.header is None and len(above) > 1 and self._are_names(above):
                raise DataError(
                    f"The header {listed(above)} has {len(above)} cells, but the row below it has "
                    f"{len(rows[first])}. {QUOTING_ADVICE}"
                )
            return Layout(None, first)
        start = first + (options.header_rows or 1)
        if not options.header_rows:
            for i in self._filled[self._filled.index(first) + 1 : -1]:
                if not self._goes_on_heading(i, rows[first], further=start > first + 1):
                    break
                start = i + 1
            while first - 1 in self._filled and self._groups(rows[first - 1], rows[first]):
                first -= 1
        heads = [_uncommented(row) for row in rows[first:start] if row]
        if self._encoder and anchor is not None and self._names_inputs(rows[anchor], 1):
            heads = [_uncommented(rows[anchor])]
        return Layout(_names(heads), start, range(first, start))

    def footer(self, last: list[Row]) -> int:
        """How many of a file's last rows are notes. They must all lie below the header."""
        stated = self._decided.footer if self._decided else self._options.skip_footer
        if stated is not None:
            return min(len(last), stated)
        solid = (i for i in reversed(range(len(last))) if self._is_data(last, i, surely=True))
        end = next(solid, len(last) - 1) + 1
        while end < len(last) and self._is_data(last, end, surely=self._width == 1):
            end += 1
        return len(last) - end

    def _is_wide(self, row: Row) -> bool:
        return _count(row) > self._usual / 2

    def _is_title(self, row: Row) -> bool:
        is_full = len(row) >= self._width
        is_spread = is_full and _count(row) > 1 and any(row[(self._width + 1) // 2 :])
        is_narrow = not (self._is_wide(row) or is_spread) and any(map(self._is_word, row))
        is_narrow = is_narrow and self._over_values(row)[1] < 3  # else it is data with many gaps
        is_known = is_full and row[0] in self._known_labels
        return not is_known and (is_narrow or row[0].startswith("# "))

    def _is_word(self, cell: str) -> bool:
        return folded(cell) not in MISSING_AMONG_NUMBERS and not self._kind(cell)

    def _are_names(self, cells: Row) -> bool:
        return all(map(self._is_word, cells)) and not cells[0].startswith("#")

    def _over_values(self, row: Row) -> tuple[int, int]:
        """How many words and values a row has where the body has values.

        A value of another kind counts as a word, as a date does over plain numbers.
        """
        own = [j for j in self._values if j < len(row)]
        values = sum(self._kind(row[j]) in self._values[j] for j in own)
        return sum(folded(row[j]) not in MISSING_AMONG_NUMBERS for j in own) - values, values

    def _in_values(self, row: Row) -> set[str]:
        """The different cells that a row has where the body has values."""
        return {row[j] for j in self._values if j < len(row)} - {""}

    @cached_property
    def _last_seen(self) -> dict[tuple[int, str], int]:
        """The last row of each label, apart from rows that only repeat an earlier one."""
        firsts = {tuple(self.rows[i]): i for i in reversed(self._filled)}
        rows = sorted((i, row) for row, i in firsts.items())
        return {(j, row[j]): i for i, row in rows for j in self._words if j < len(row)}

    def _labels(self, i: int, header: Sequence[str] = ()) -> tuple[int, int]:
        """How many of a row's labels come again below, and how many are strange among few."""
        own = [(j, self.rows[i][j]) for j in self._words if self.rows[i][j : j + 1] > [""]]
        names = {(j, name) for j, name in enumerate(header) if name not in self._words.get(j, ())}
        lone = [j for j, cell in own if self._last_seen[j, cell] <= i or (j, cell) in names]
        strange = sum(4 * len({*self._words[j]}) < len(self._words[j]) for j in lone)
        return len(own) - len(lone), strange

    def _worded_header(self) -> int | None:
        """The best-fitting row above the data that has only words where the body has values."""
        candidates, past_data, past_setting = list[int](), False, False
        for i in self._filled[:_ROWS_ABOVE]:
            row, (words, values) = self.rows[i], self._over_values(self.rows[i])
            if words and not values and self._is_wide(row):
                if i and _count(row) >= self._width and not any(self.rows[i - 1][1:]):
                    past_data = past_data and any(self.rows[i - 1])
                    candidates = []  # what came before a gap or a title was about the file
                if past_setting and words > 1 and _names_all(row):
                    candidates = []
                if not past_data:
                    candidates.append(i)
            elif words >= values > 0 and 0 in self._values and self._is_word(row[0]):
                past_setting |= len(row) <= self._width  # an instrument's, such as "Slit, 1.0"
            elif values and _count(row) >= self._usual and not self._is_title(row):
                if candidates:
                    break
                past_data = True

        def misfit(i: int) -> tuple[bool, int]:
            """A sort key for headers. Of equal fits the first wins, but of comments the last."""
            row = self.rows[i]
            fits = self._width <= _count(row) + (not row[0]) <= len(self.rows[self._filled[-1]]) + 1
            return not fits, len(self.rows) - i if row[0].startswith("# ") else 0

        return min(candidates, key=misfit, default=None)

    def _known_header(self) -> int | None:
        """The row that names most of the columns that the network was trained on."""
        for i in self._filled[:_ROWS_ABOVE] if self._encoder else ():
            cells = list(filter(None, self.rows[i]))
            if all(map(is_number, cells)):  # they could be data, unless all are there, in order
                expected = self._encoder and self._encoder.names_by_position(len(cells))
                if i == self._filled[0] and len(cells) > 2 and cells == list(expected or ()):
                    return i
            elif self._names_inputs([cell for cell in cells if not cell.isdigit()], 0.51):
                return i
        return None

    def _names_inputs(self, cells: Row, share: float) -> bool:
        inputs = [code.column for code in self._encoder.inputs] if self._encoder else []
        return len({*map(folded, inputs)} & {*map(folded, cells)}) >= share * len(inputs)

    def _is_header(self, i: int) -> bool:
        """Whether a first row is a header, where it is not simply words above numbers."""
        row, (words, values) = self.rows[i], self._over_values(self.rows[i])
        if words and words >= values:
            return True
        below = [self.rows[k] for k in self._filled if k > i][:10]
        if values and len(below) > 1 and (_are_years(row) or not _names_all(row)):
            labels, numbers = self._over_values(below[0])
            heads_labels = labels > numbers and len(self._in_values(below[0])) > 1
            stands_out = _are_years(row) and not any(map(_are_years, below))
            if heads_labels or (stands_out and (values > 2 or not row[0])):
                return True
        if not words and (self._labels(i)[0] or below.count(row) > 1):
            return False
        if values:  # names such as 0, 1, 2, or wavelengths
            alike = [_counts_up(other, words > 0) for other in below]
            is_odd = _counts_up(row, words > 0) and 2 * sum(alike) < len(alike)
            return is_odd and bool(words or not _blends_in(row, below))
        is_known = self._encoder and not (self._known_labels.isdisjoint(row) and all(row[1:]))
        return any(map(self._is_word, row)) and not is_known

    def _goes_on_heading(self, i: int, header: Row, *, further: bool) -> bool:
        """Whether a row continues the header: it matches the body nowhere, and stands out."""
        row = self.rows[i]
        (words, values), (known, strange) = self._over_values(row), self._labels(i, header)
        if self._width == 1 or known:
            return False
        if values:  # numbers that tell apart the columns of a group
            below = self.rows[self._filled[-1]]
            is_years = _are_years(row) and not _are_years(below) and not _names_all(header)
            is_setting = further and 0 in self._values and self._is_word(row[0])
            return is_years or is_setting or (words > values and self._is_header(i))
        is_rule = not (self._encoder or "".join(row).strip("-–—+=:"))  # or a dash for each unit
        if is_rule or (row[0] and not header[0] and _count(row) == 1):  # pandas' name of its index
            return True
        cells = [cell for cell in row if folded(cell) not in MISSING_AMONG_NUMBERS]
        if len(cells) == 1 or all(cell[0] in "([" for cell in cells):
            return words + further * strange > 0
        # One word in place of every value, such as "absent", beside a label, is a row of data.
        labels = [j for j in self._words if row[j : j + 1] > [""]]
        stands_in = words > 1 and len(self._in_values(row)) == 1
        if stands_in and labels and not strange and _names_all(header):
            return False
        if words or strange < 2 or not self._known_labels.isdisjoint(row):
            return words > 0 and words + strange > 1
        # Rare labels are no sign by themselves. The row must differ in some other way too.
        shared = set.intersection(*({*self._words[j]} for j in labels))
        is_odd = any(not self._is_like(j, row[j]) for j in labels)
        is_odd |= len({*cells}) < len(cells) and not shared  # one answer to unlike questions
        is_wanted = further or is_odd or not _names_all(header)
        return bool(self._values) or (strange == len(cells) and is_wanted)

    def _groups(self, row: Row, below: Row) -> bool:
        """Whether a row names groups of the columns that a header below it cannot tell apart."""
        is_list = len(row) == len(below) and _count(row) > 1 and not row[0].endswith(":")
        return is_list and not (_names_all(below) and (below[0] or not self._is_wide(row)))

    def _is_data(self, last: list[Row], i: int, *, surely: bool) -> bool:
        """Whether one of the last rows agrees with the body: beyond doubt, or on balance."""
        row = last[i]
        position, first = next(((j, cell) for j, cell in enumerate(row) if cell), (0, ""))
        is_label = first in self._known_labels
        is_lone = _count(row) == 1 < self._width and not is_label
        if not first or (is_lone and _LONE_REMARK.match(first)):
            return False
        if is_lone and not self._encoder and self._is_stranger(position, first, last):
            return False
        if _REMARK.fullmatch(first) and not is_label:  # unless the body has such labels too
            rows = (*self.rows[:_ROWS_JUDGED], *last)
            peers = [r[position] for r in rows if r[position:] and _REMARK.fullmatch(r[position])]
            if peers.count(first) < 3 and len({*peers}) < 10:
                return False
        unlike = self._over_values(row)[0] + sum(
            not self._is_like(j, row[j]) for j in self._words if j < len(row)
        )
        like = sum(bool(row[j]) for j in (*self._values, *self._words) if j < len(row)) - unlike
        if surely:
            return self._width == 1 or (self._is_wide(row) and like > 2 * unlike)
        # A row that fills the table is data whatever it says, unless it starts as a sentence does.
        is_sentence = first.count(" ") > 2 or first[-1] == ":" or first[0] in "*("
        if _count(row) >= self._width > 1 and not is_sentence:
            return True
        is_laid_out = self._is_wide(row) or len(row) >= self._width or (like > 1 and not unlike)
        return like >= max(1, unlike) and is_laid_out

    def _is_stranger(self, column: int, cell: str, last: list[Row]) -> bool:
        """Whether a row of one cell agrees with no other: in its wording, order or blank cells."""
        labels = [row[column] for row in last if self._is_wide(row) and column < len(row)]
        if cell.count(" ") > 1 + max(word.count(" ") for word in self._words.get(column, [""])):
            return True
        *stems, stem = (re.split(r"[\W\d]", label)[0] for label in (*labels, cell))
        agrees = stem in stems or [*labels, cell] == sorted([*labels, cell])
        widths = [["W" if self._is_wide(r) else _count(r) for r in rs] for rs in (self.rows, last)]
        has_peer = any(re.search("W1+W", "".join(map(str, each))) for each in widths)
        return self._width > 2 and self._is_word(cell) and not (agrees or has_peer)

    def _is_like(self, column: int, cell: str) -> bool:
        """Whether a cell is of the length and the make of a column's words."""
        others = self._words[column]
        if folded(cell) in MISSING_AMONG_NUMBERS or cell in others:
            return True
        signs = {*re.findall(r"[:*=©?]", cell)} - {*"".join(others)}
        is_alone = self._kind(cell) and not any(map(self._kind, others))
        is_long = cell.count(" ") > 2 + max(other.count(" ") for other in others)
        return not (signs or is_alone or is_long)


def _counts_up(row: Row, beside_words: bool) -> bool:
    """Whether the row's numbers run in a way that measurements would not."""
    numbers = parse_numbers(list(filter(is_number, row[:200]))).tolist()
    steps = {round(after - before, 6) for before, after in pairwise(numbers)}
    if beside_words or len(numbers) >= 10:
        return bool(steps) and (min(steps) > 0 or max(steps) < 0)
    if len(steps) != 1 or min(steps) <= 0:
        return False
    years = numbers[0] >= 1800 and numbers[-1] <= 2200
    return years or (len(numbers) >= 3 and numbers[0] == 0 and steps == {1})


def _blends_in(row: Row, below: list[Row]) -> bool:
    """Whether the row's numbers are unevenly spaced, and mostly in the range of those below."""
    own, others = (
        parse_numbers([cell for each in rows for cell in each[:200] if is_number(cell)])
        for rows in ([row], below)
    )
    steps = abs(own[1:] - own[:-1])
    inside = (own >= others.min(initial=own.max())) & (own <= others.max(initial=own.min()))
    return bool(steps.max() > 1.5 * steps.min() and inside.mean() > 0.5)


def _are_years(row: Row) -> bool:
    numbers = list(filter(is_number, row))
    return len({*numbers}) > 1 and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in numbers)


def _uncommented(row: Row) -> Row:
    """The row without the "# " that NumPy puts before a header. In "# of rooms" the sign stays."""
    return [cell if cell.startswith("# of ") else cell.removeprefix("# ") for cell in row]


def _names_all(row: Row) -> bool:
    """Whether a row has a different name for each column. A column of row labels needs none."""
    cells = "\n".join(row).strip("\n").split("\n")
    return all(cells) and len({*cells}) == len(cells)


def _names(heads: list[Row]) -> Row:
    """The first header row that names every column, or else the rows joined until they do."""
    columns = [list(cells) for cells in zip_longest(*heads, fillvalue="")]
    used = [j for j, cells in enumerate(columns) if any(cells) and (j or cells[0])]
    for row in zip(*columns, strict=True):
        if len({row[j] for j in used} - {""}) == len(used) and (row[0] or not columns[0][0]):
            return [own or next(filter(None, columns[j]), "") for j, own in enumerate(row)]
    for left, cells in pairwise(columns):
        for level in range(len(heads) - 1):  # a group's name stands over its first column only
            if not cells[level] and any(cells[level + 1 :]) and any(left[level + 1 :]):
                cells[level] = left[level] if cells[:level] == left[:level] else ""
    for depth in range(1, len(heads) + 1):
        names = [" ".join(dict.fromkeys(filter(None, cells[:depth]))) for cells in columns]
        if depth > 1 and _names_all(names):
            break
    return names
