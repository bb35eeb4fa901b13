"""A project's link to a user's table: a path, and a checksum that must match."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from talweg.data import File, Published, Source, Table, TableFile, load
from talweg.data.cache import read_published
from talweg.data.reading.content import read_bytes
from talweg.data.reading.idx import is_idx, with_labels
from talweg.errors import DataError
from talweg.pulse import Progress, unwatched


class BrokenLink(DataError):
    def __init__(self, message: str, file: File) -> None:
        super().__init__(message)
        self.is_test_file = not isinstance(file, TableFile)


class TableMissing(BrokenLink):
    """The table is not where the project left it."""


class TableChanged(BrokenLink):
    """The file at the table's path is not the one that the project knows."""


def link_table(
    source: Source,
    progress: Progress = unwatched,
    content: bytes | None = None,
    embedded: Mapping[str, bytes] = {},
) -> tuple[Source, Table]:
    """Reads a table that the user has just chosen. Its source gains full paths and checksums."""
    if not isinstance(source, TableFile):
        return source, load(source, progress)
    content = embedded.get(source.sha256) if content is None else content
    table = load(
        source, progress, content, embedded.get(source.test.sha256) if source.test else None
    )
    return source.with_files(
        lambda file: {
            "path": str(Path(file.path).resolve()),
            "sha256": table.sha256 if file is source else table.test_sha256,
        }
    ), table


def linked_table(
    source: Source, embedded: Mapping[str, bytes], progress: Progress = unwatched
) -> Table:
    """Reads the table that a project refers to. It never downloads: see `NotDownloaded`."""
    if isinstance(source, Published):
        return read_published(source, progress, download=False)
    if not isinstance(source, TableFile):
        return load(source, progress)
    contents = linked_contents(source, embedded)
    return load(source, progress, *(contents[file.sha256] for file in source.files))


def linked_contents(source: TableFile, embedded: Mapping[str, bytes]) -> dict[str, bytes]:
    """The bytes of the table and of its test file, by checksum."""
    return {file.sha256: embedded.get(file.sha256) or linked_bytes(file) for file in source.files}


def linked_bytes(source: File) -> bytes:
    """Only with the right checksum, so that a file from a stranger cannot name a private one."""
    path = Path(source.path)
    name = f"The {'table' if isinstance(source, TableFile) else 'test file'} {source.title}"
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
        raise TableMissing(f"{name} is no longer in {path.parent}.", source) from None
    labels = ", or the file of labels beside it," * holds_images
    since = f"since this network last read it, in {path.parent}"
    raise TableChanged(f"{name}{labels} has changed {since}.", source)
