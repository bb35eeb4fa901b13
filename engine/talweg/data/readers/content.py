"""A file's bytes, unpacked and within the limits. A refusal comes before memory is taken."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from talweg.data import limits
from talweg.data.names import find_name
from talweg.errors import DataError
from talweg.progress import Progress, no_progress
from talweg.wording import listed, quoted

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
PACKING_FAULTS = OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile
_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    re.escape(GZIP): gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_PIECE = 1 << 23
_ABOUT = r"(readme[^/]*|licen[cs]es?([-.][^/]*)?)(?<!\.[ct]sv)(?<!\.xlsx)$"
_NO_TABLE = re.compile(rf"(?i)(^|/)(\.|__MACOSX|{_ABOUT})|(/|\.(md|pdf|names|png|jpe?g))$")
_WHOLE_FORMATS = re.compile(r"(?i)xl/workbook\.\w+|content\.xml|[^/]+\.npy")


def read_bytes(path: Path) -> bytes:
    """A file's content, unless it is past the limits."""
    try:
        limits.check_limit(size := path.stat().st_size, limits.FILE_BYTES, "bytes")
        if size > limits.CELLS:
            with path.open("rb") as file:
                _measure(file, no_progress)
        return path.read_bytes()
    except OSError as error:
        raise DataError(f"{error.strerror}: {path}") from None


def count_bytes(content: bytes | memoryview, byte: bytes) -> int:
    """Counts the occurrences of one byte, several times as fast as `bytes.count`."""
    pieces = np.array_split(np.frombuffer(content, np.uint8), 1 + len(content) // 500_000)
    return sum(int(np.count_nonzero(piece == ord(byte))) for piece in pieces)


def _measure(stream: IO[bytes], progress: Progress) -> None:
    """Checks a stream against the size limits, counting cells roughly. Readers count exactly."""
    size = cells = unbroken = 0
    separator = b""
    while piece := stream.read(_PIECE):
        progress(0.0)
        if not size and b"\0\0" not in piece and not piece.lstrip().startswith((b"[", b"{")):
            separator = max(b",", b";", b"\t", b"|", key=piece.count)
        limits.check_limit(size := size + len(piece), limits.FILE_BYTES, "bytes once unpacked")
        if separator:
            lines = count_bytes(piece, b"\n") or count_bytes(piece, b"\r")
            unbroken = 0 if lines else unbroken + len(piece)
            limits.check_limit(unbroken // 4, limits.LINE, "characters in a line")
            limits.check_limit(
                cells := cells + lines + count_bytes(piece, separator), limits.CELLS, "cells"
            )


def first_bytes(content: bytes, count: int) -> bytes:
    """The first `count` bytes of the content, unpacked if it is gzipped. Empty if it is damaged."""
    if not content.startswith(GZIP):
        return content[:count]
    with suppress(*PACKING_FAULTS):
        return gzip.GzipFile(fileobj=io.BytesIO(content)).read(count)
    return b""


def members(content: bytes) -> list[str]:
    """The files in a zip archive that may be tables, the largest first. A workbook has none."""
    with suppress(*PACKING_FAULTS, ValueError), zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = [each.filename for each in sorted(archive.infolist(), key=lambda e: -e.file_size)]
        if content.startswith(ZIP) and not any(map(_WHOLE_FORMATS.fullmatch, names)):
            return [name for name in names if not _NO_TABLE.search(name)] or names
    return []


def _member(name: str, file: IO[bytes]) -> IO[bytes]:
    return zipfile.ZipFile(file).open(name)


def unpacked(content: bytes, progress: Progress, member: str | None = None) -> bytes:
    """What a gzip, bz2 or xz file holds, or one member of a zip archive. Else the content."""
    opener = next((each for magic, each in _OPENERS.items() if re.match(magic, content)), None)
    if names := members(content):
        if (position := find_name(member or names[0], names)) is None and len(names) > 1:
            raise DataError(f"It has no file {quoted(member or '')}, only {listed(names, 20)}.")
        opener = partial(_member, names[position or 0])
    if opener is None:
        return content
    try:
        _measure(opener(io.BytesIO(content)), progress)
        return bytes(opener(io.BytesIO(content)).read())
    except PACKING_FAULTS:
        raise DataError("The compressed file is damaged, cut short or locked.") from None
