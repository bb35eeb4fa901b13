"""A project's link to a user's table: a path, and a checksum that must match."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from talweg.data import Published, Source, Table, TableFile, load
from talweg.data.cache import read_published
from talweg.data.reading.content import read_bytes
from talweg.data.reading.idx import is_idx, with_labels
from talweg.errors import DataError
from talweg.pulse import Progress, unwatched


class TableMissing(DataError):
    """The table is not where the project left it."""


class TableChanged(DataError):
    """The file at the table's path is not the one that the project knows."""


def link_table(
    source: Source, progress: Progress = unwatched, content: bytes | None = None
) -> tuple[Source, Table]:
    """Reads a table that the user has just chosen. Its source gains a full path and a checksum."""
    table = load(source, progress, content)
    if isinstance(source, TableFile):
        source = source.replace(path=str(Path(source.path).resolve()), sha256=table.sha256)
    return source, table


def linked_table(
    source: Source, embedded: Mapping[str, bytes], progress: Progress = unwatched
) -> Table:
    """Reads the table that a project refers to. It never downloads: see `NotDownloaded`."""
    if isinstance(source, Published):
        return read_published(source, progress, download=False)
    if not isinstance(source, TableFile):
        return load(source, progress)
    content = embedded.get(source.sha256)
    return load(source, progress, linked_bytes(source) if content is None else content)


def linked_bytes(source: TableFile) -> bytes:
    """Only with the right checksum, so that a file from a stranger cannot name a private one."""
    path = Path(source.path)
    try:
        if not path.is_file():  # devices and pipes never end
            raise FileNotFoundError
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == source.sha256:
                file.seek(0)
                return file.read()
            file.seek(0)
            holds_images = is_idx(file.read(1 << 16))
        if holds_images:
            with suppress(DataError):
                content = with_labels(read_bytes(path), path, unwatched)
                if hashlib.sha256(content).hexdigest() == source.sha256:
                    return content
    except (OSError, ValueError):
        raise TableMissing(f"The table {source.title} is no longer in {path.parent}.") from None
    labels = ", or the file of labels beside it," * holds_images
    raise TableChanged(
        f"The table {source.title}{labels} has changed since this network last read it."
    )
