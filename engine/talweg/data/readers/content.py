"""A file's bytes, within the limits."""

import gzip
import io
import zlib
from collections.abc import Callable
from pathlib import Path

from talweg.data import limits
from talweg.errors import DataError
from talweg.progress import Progress

GZIP = b"\x1f\x8b"
GZIP_FAULTS = (OSError, EOFError, zlib.error)
_PIECE = 1 << 23

Watch = Callable[[bytes], None]  # sees a large file in pieces, and may refuse it before it is kept


def read_bytes(path: Path, watch: Watch | None = None) -> bytes:
    """A file's content, unless it is past the size limit."""
    try:
        limits.check_limit(size := path.stat().st_size, limits.FILE_BYTES, "bytes")
        if watch and size > limits.CELLS:
            with path.open("rb") as file:
                is_packed = file.peek(2).startswith(GZIP)
                while not is_packed and (piece := file.read(_PIECE)):
                    watch(piece)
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


def unpacked(content: bytes, progress: Progress, watch: Watch | None = None) -> bytes:
    """The content of a gzip file. Anything else is returned as it is."""
    if not content.startswith(GZIP):
        return content
    try:
        # Measured first and then unpacked, so that a refusal takes no memory.
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as stream:
            while piece := stream.read(_PIECE):
                progress(0.0)
                if watch:
                    watch(piece)
                limits.check_limit(stream.tell(), limits.FILE_BYTES, "bytes once unpacked")
        return gzip.decompress(content)
    except GZIP_FAULTS:
        raise DataError("The compressed file is damaged or cut short.") from None
