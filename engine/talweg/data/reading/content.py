"""A file's bytes, within the limits."""

import gzip
import io
import zlib
from pathlib import Path

from talweg.data import limits
from talweg.errors import DataError
from talweg.pulse import Progress

GZIP = b"\x1f\x8b"
GZIP_FAULTS = (OSError, EOFError, zlib.error)


def read_bytes(path: Path) -> bytes:
    try:
        limits.check_limit(path.stat().st_size, limits.FILE_BYTES, "bytes")
        return path.read_bytes()
    except OSError as error:
        raise DataError(f"{error.strerror}: {path}") from None


def first_bytes(content: bytes, count: int) -> bytes:
    """Of the unpacked content. A damaged file has none."""
    if not content.startswith(GZIP):
        return content[:count]
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(content)).read(count)
    except GZIP_FAULTS:
        return b""


def unpacked(content: bytes, progress: Progress) -> bytes:
    if not content.startswith(GZIP):
        return content
    try:
        # Measured first and then unpacked, so that a refusal takes no memory.
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as stream:
            while stream.read(1 << 23):
                progress(0.0)
                limits.check_limit(stream.tell(), limits.FILE_BYTES, "bytes once unpacked")
        return gzip.decompress(content)
    except GZIP_FAULTS:
        raise DataError("The compressed file is damaged or cut short.") from None
