"""Where the table starts in its first rows: past titles, a header and a row of units."""

from dataclasses import dataclass
from itertools import pairwise

from talweg.data.encoding.encoder import Encoder
from talweg.data.inference.request import Request
from talweg.data.parsing.dates import is_date
from talweg.data.parsing.missing import MISSING_AMONG_NUMBERS
from talweg.data.parsing.numbers import is_number, parse_numbers
from talweg.data.parsing.text import folded
from talweg.data.wording import counted, listed, quoted
from talweg.errors import DataError

Row = list[str]  # tidied cells

QUOTING_ADVICE = (
    "Put quotes around cells that hold the separator, or set the reading options "
    '"separator" and "skip_rows".'
)
_ROWS_JUDGED = 120
_ROWS_ABOVE = 50  # how far down a header is looked for


@dataclass(frozen=True)
class Layout:
    """The header of a table, and the row at which its data starts."""

    header: Row | None
    start: int  # the first row of data
    notes: list[str]


def find_layout(rows: list[Row], request: Request) -> Layout:
    """Where the table starts among a file's first rows."""
    options = request.options
    top = _Top(rows, options.skip_rows or 0)
    header = _known_header(top, request.encoder) if request.encoder else None
    if header is None:
        header = top.worded_header()
    first = top.first_past_titles() if header is None else header
    if options.skip_rows is not None:
        first = top.filled[0]
    if options.header is not None:
        has_header = options.header
    else:
        has_header = first == header or top.reads_as_header(first, request.encoder)

    notes = []
    if above := [row for row in rows[:first] if any(row)]:
        titles = listed((" ".join(filter(None, row)) for row in above), 2)
        notes.append(f"Skipped {counted(len(above), 'row')} above the table: {titles}.")
    if not has_header and options.header is None and options.skip_rows is None:
        _refuse_short_header(rows, first)
    if not has_header:
        return Layout(None, first, [*notes, "Found no header, so the columns are named 1, 2, ..."])
    start = first + 1
    if start in top.filled[:-1] and top.reads_as_units(start):
        units = quoted(" ".join(filter(None, rows[start])))
        notes.append(f"Skipped the row below the header, which holds no numbers: {units}.")
        start += 1
    # NumPy writes its header as a comment.
    return Layout([rows[first][0].removeprefix("# "), *rows[first][1:]], start, notes)


def _refuse_short_header(rows: list[Row], first: int) -> None:
    """Unquoted decimal commas make the rows longer than their header, which is then no title."""
    above = list(filter(None, rows[first - 1])) if first else []
    if len(above) > 1 and all(map(_is_word, above)) and not above[0].startswith("#"):
        raise DataError(
            f"The header {listed(above)} has {len(above)} cells, but the row below it has "
            f"{len(rows[first])}. {QUOTING_ADVICE}"
        )


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _is_word(cell: str) -> bool:
    return folded(cell) not in MISSING_AMONG_NUMBERS and not _is_value(cell)


def _count(row: Row) -> int:
    return sum(map(bool, row))


class _Top:
    """The first rows, judged against the body of the table, which is their lower half."""

    def __init__(self, rows: list[Row], skip: int) -> None:
        self.rows = rows
        self.filled = [i for i in range(skip, len(rows)) if any(rows[i])][:_ROWS_JUDGED]
        if not self.filled:
            raise DataError("There are no rows in it.")
        lower = [rows[i] for i in self.filled[len(self.filled) // 2 :]]
        self.usual_count = sorted(map(_count, lower))[len(lower) * 3 // 4]
        self.body = [row for row in lower if _count(row) > self.usual_count / 2]
        self.width = len({j for row in self.body for j, cell in enumerate(row) if cell})
        self.numeric = {j for j in range(max(map(len, self.body))) if self._holds_values(j)}

    def _holds_values(self, column: int) -> bool:
        cells = [row[column] for row in self.body[:30] if column < len(row)]
        return sum(map(_is_value, cells)) > sum(map(_is_word, cells))

    def _over_numbers(self, row: int) -> tuple[int, int]:
        """How many words, and how many values, the row has where the body has values."""
        cells = [cell for j, cell in enumerate(self.rows[row]) if j in self.numeric]
        return sum(map(_is_word, cells)), sum(map(_is_value, cells))

    def _is_title(self, row: int) -> bool:
        cells = self.rows[row]
        narrow = _count(cells) <= self.usual_count / 2
        return (narrow and any(map(_is_word, cells))) or cells[0].startswith("# ")

    def first_past_titles(self) -> int:
        return next((row for row in self.filled if not self._is_title(row)), self.filled[0])

    def worded_header(self) -> int | None:
        """The best-fitting row above the data that has only words where the body has values."""
        candidates: list[int] = []
        past_data = False
        for row in self.filled[:_ROWS_ABOVE]:
            words, values = self._over_numbers(row)
            count = _count(self.rows[row])
            after_gap = row > 0 and not any(self.rows[row - 1])
            if words and not values and count > self.usual_count / 2:
                if after_gap and count >= self.width:
                    candidates, past_data = [], False  # what came before was about the file
                if not past_data:
                    candidates.append(row)
            elif values and count >= self.usual_count and not self._is_title(row):
                if candidates:
                    break
                past_data = True
        return min(candidates, key=self._misfit, default=None)

    def _misfit(self, row: int) -> tuple[int, int]:
        """Of rows that fit alike the first is best, but of comments the last."""
        names = set(self.rows[row]) - {"", "#"}
        comment = self.rows[row][0].startswith("# ")
        return abs(len(names) - self.width), len(self.rows) - row if comment else 0

    def reads_as_units(self, row: int) -> bool:
        words, values = self._over_numbers(row)
        if values or not words or self.width == 1:
            return False
        # One word among numbers may be a stray, unless the other cells say nothing either.
        cells = [cell for cell in self.rows[row] if _is_word(cell)]
        return words > 1 or len(cells) == 1 or all(cell[0] in "([" for cell in cells)

    def reads_as_header(self, row: int, encoder: Encoder | None) -> bool:
        """For a first row that does not simply put words above numbers."""
        cells = self.rows[row]
        below = [self.rows[i] for i in self.filled if i > row and self.rows[i] != cells]
        words, values = self._over_numbers(row)
        if words and words >= values:
            return True
        labels = {j: cell for j, cell in enumerate(cells) if j not in self.numeric and cell}
        if not words and any(other[j : j + 1] == [labels[j]] for other in below for j in labels):
            return False
        if values:  # names such as 0, 1, 2, or years, or wavelengths
            alike = [_counts_up(other, words > 0) for other in below[:10]]
            return _counts_up(cells, words > 0) and 2 * sum(alike) < len(alike)
        return bool(labels) and (not encoder or encoder.labels.isdisjoint(cells))


def _counts_up(row: Row, beside_words: bool) -> bool:
    """Whether the row's numbers run in a way that measurements would not."""
    numbers = parse_numbers(list(filter(is_number, row))).tolist()
    steps = {round(after - before, 6) for before, after in pairwise(numbers)}
    if beside_words or len(numbers) >= 10:
        return bool(steps) and (min(steps) > 0 or max(steps) < 0)
    if len(steps) != 1 or min(steps) <= 0:
        return False
    years = numbers[0] >= 1800 and numbers[-1] <= 2200
    return years or (len(numbers) >= 3 and numbers[0] == 0 and steps == {1})


def _known_header(top: _Top, encoder: Encoder) -> int | None:
    """The row that names most of the columns that the network was trained on."""
    known = set(map(folded, encoder.columns or [code.column for code in encoder.inputs]))
    for row in top.filled[:_ROWS_ABOVE]:
        cells = list(filter(None, top.rows[row]))
        matches = known.intersection(map(folded, cells))
        if all(map(is_number, matches)):
            # Names that are numbers could be data, unless they are all there and in order.
            expected = list(encoder.names_by_position(len(cells)) or ())
            if row == top.filled[0] and len(cells) > 2 and cells == expected:
                return row
        elif 2 * len(matches) > len(encoder.inputs):
            return row
    return None
