"""A file's bytes -> a table. The format is told from the bytes, whatever the file is called."""

import gzip
import hashlib
import io
import zlib
from dataclasses import replace
from pathlib import Path

from talweg.data import limits
from talweg.data.encoder import Encoder
from talweg.data.reading.arff import is_arff, read_arff
from talweg.data.reading.assembly import assemble
from talweg.data.reading.cells import Grid
from talweg.data.reading.delimited import read_delimited
from talweg.data.reading.request import Request
from talweg.data.reading.rows import drop_other_rows
from talweg.data.reading.text import Text, explaining_faults
from talweg.data.reading.workbook import is_workbook, read_workbook
from talweg.data.sources import TableFile
from talweg.data.table import Table
from talweg.errors import DataError
from talweg.pulse import Progress

_GZIP = b"\x1f\x8b"


def read_file(
    source: TableFile, content: bytes | None, encoder: Encoder | None, progress: Progress
) -> Table:
    request = Request(source.options, encoder)
    try:
        if content is None:
            content = _read_bytes(Path(source.path))
        checksum = hashlib.sha256(content).hexdigest()
        if content.startswith(_GZIP):
            content = _unpacked(content, progress)
        grid = _read_grid(content, request, lambda share=0.0: progress(0.8 * share))
        del content
        drop_other_rows(grid, encoder)
        table = assemble(source.title, grid, request, lambda share=0.0: progress(0.8 + 0.2 * share))
    except DataError as error:
        raise DataError(f"Cannot read {source.title}. {error}") from None
    return replace(table, sha256=checksum)


def _read_bytes(path: Path) -> bytes:
    try:
        limits.check_limit(path.stat().st_size, limits.FILE_BYTES, "bytes")
        return path.read_bytes()
    except OSError as error:
        raise DataError(f"{error.strerror}: {path}") from None


def _unpacked(content: bytes, progress: Progress) -> bytes:
    try:
        # Measured first and then unpacked, so that a refusal takes no memory.
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as stream:
            while stream.read(1 << 23):
                progress(0.0)
                limits.check_limit(stream.tell(), limits.FILE_BYTES, "bytes once unpacked")
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error):
        raise DataError("The compressed file is damaged or cut short.") from None


def _read_grid(content: bytes, request: Request, progress: Progress) -> Grid:
    if is_workbook(content):
        return read_workbook(content, request, progress)
    with explaining_faults():
        text = Text(content, request.options.encoding)
        return (read_arff if is_arff(text) else read_delimited)(text, request, progress)
