"""A file's bytes as text. It is held as UTF-8 bytes, which is what pandas parses fastest."""

import codecs
import locale

from charset_normalizer import from_bytes

from talweg.data import limits
from talweg.errors import DataError

_NOT_TEXT = (
    "It is no table in a format that Talweg reads, nor text in UTF-8, UTF-16 or {}. If it is text, "
    'name its encoding with the reading option "encoding".'
)
_LINES, _BYTES = 600, 300_000  # that are judged at the top of a file


def as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text with plain line ends and no padding, and the encoding that it was in."""
    own = codecs.lookup(locale.getencoding()).name
    known = ["utf_8", "utf_16", "cp1252" if own in ("utf-8", "ascii") else own]  # strictest first
    if not (stated := encoding):
        # Tables look like noise to a detector made for prose, so no reading is too noisy.
        matches = from_bytes(content, cp_isolation=known, threshold=10)
        fitting = [name for match in matches for name in match.could_be_from_charset]
        encoding = min(fitting, key=[*known, *fitting].index, default="")
    try:
        if encoding and (stated or encoding not in ("utf_8", "ascii")):
            content = content.decode(encoding).encode()
    except LookupError:
        raise DataError(f'There is no encoding called "{encoding}".') from None
    except UnicodeError as error:
        advice = 'Check the reading option "encoding".'
        raise DataError(f"Its text cannot be decoded ({error}). {advice}") from None
    if not encoding or 10 * content.count(b"\0", 0, _BYTES) > len(content[:_BYTES]):
        raise DataError(_NOT_TEXT.format(known[2]))
    content = content.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"").removesuffix(b"\x1a")
    return content if b"\n" in content else content.replace(b"\r", b"\n"), encoding


def first_lines(text: bytes) -> list[bytes]:
    """Enough of a file's first lines to judge it by, each with its line end."""
    lines, start = list[bytes](), 0
    while start < len(text) and len(lines) < _LINES and (len(lines) < 12 or start < _BYTES):
        end = text.find(b"\n", start) + 1 or len(text)
        limits.check_limit(end - start - 1, limits.LINE, "characters in a line")
        lines += text[start:end].splitlines(keepends=True)
        start = end
    return lines
