"""A file's bytes as lines of text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np
from charset_normalizer import from_bytes
from pandas.errors import ParserError

from talweg.data import limits
from talweg.data.inference.layout import QUOTING_ADVICE
from talweg.errors import DataError

Stream: TypeAlias = "io.TextIOWrapper[_Bytes]"

_NOT_TEXT = (
    "It is not a workbook, nor text in UTF-8, UTF-16 or Windows-1252. If it is text, name its "
    'encoding with the reading option "encoding".'
)
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # strictest first: few bytes are UTF-8 by chance
_HEAD_LINES = 1_000
_HEAD_CHARACTERS = 400_000


class _Bytes(io.BufferedIOBase):
    """A stream over part of a file, which BytesIO would copy."""

    name = ""

    def __init__(self, view: memoryview, lead: bytes = b"") -> None:
        self._view, self._lead, self._position = view, lead, 0

    def read(self, size: int | None = -1) -> bytes:
        start = self._position
        piece = self._view[start : None if size is None or size < 0 else start + size]
        self._position += len(piece)
        lead, self._lead = self._lead, b""
        return lead + bytes(piece)

    read1 = read

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position


class Text:
    """Decodes as it is read, so that a large file is held once."""

    def __init__(self, content: bytes, encoding: str | None) -> None:
        self.content = content
        self.encoding = encoding or _encoding_of(content)

    def open(self, skipped_lines: int = 0, end: int | None = None) -> Stream:
        try:
            stream = io.TextIOWrapper(_Bytes(memoryview(self.content)[:end]), self.encoding)
        except LookupError:
            raise DataError(f'There is no encoding called "{self.encoding}".') from None
        for _ in range(skipped_lines):
            stream.readline()
        return stream

    def open_from(self, start: int, lead: str) -> Stream:
        """The lead, and then the text from a byte on."""
        rest = memoryview(self.content)[start:]
        return io.TextIOWrapper(_Bytes(rest, lead.encode(self.encoding)), self.encoding)

    def count_lines(self) -> int:
        """Several times as fast as `bytes.count`."""
        codes = np.frombuffer(self.content, np.uint8)
        pieces = np.array_split(codes, 1 + len(codes) // 500_000)
        ends = [end for end in b"\n\r" if end in self.content]
        counts = (sum(int(np.count_nonzero(piece == end)) for piece in pieces) for end in ends)
        return max(counts, default=0)

    def head(self) -> list[str]:
        stream = self.open()
        lines, length = list[str](), 0
        while len(lines) < _HEAD_LINES and (line := stream.readline(limits.LINE + 1)):
            limits.check_limit(len(line), limits.LINE, "characters in a line")
            lines.append(line)
            length += len(line) if len(lines) > 10 else 0
            if length > _HEAD_CHARACTERS:
                break
        if 10 * sum(line.count("\0") for line in lines) > sum(map(len, lines)):
            raise DataError(_NOT_TEXT)
        return [line.removeprefix("\ufeff").replace("\0", "") for line in lines]


def _encoding_of(content: bytes) -> str:
    # Tables look like noise to a detector made for prose, so no reading is too noisy.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10)
    if not matches:
        raise DataError(_NOT_TEXT)
    fitting = {name for match in matches for name in match.could_be_from_charset}
    return min(fitting, key=[*_ENCODINGS, *fitting].index)


@contextmanager
def explaining_faults() -> Iterator[None]:
    """Turns the parsers' errors into refusals."""
    try:
        yield
    except UnicodeError as error:
        raise DataError(
            f'Its text cannot be decoded ({error}). Check the reading option "encoding".'
        ) from None
    except (csv.Error, ParserError) as error:
        if long := re.search(r"fields in line (\d+), saw (\d+)", str(error)):
            message = f"Row {long[1]} of the data has {long[2]} cells, too many. {QUOTING_ADVICE}"
        elif unclosed := re.search(r"inside string starting at row (\d+)", str(error)):
            message = f"A quote opens in row {int(unclosed[1]) + 1} of the data and never closes."
        else:
            message = f"Its lines cannot be divided into cells ({error}). {QUOTING_ADVICE}"
        raise DataError(message) from None
