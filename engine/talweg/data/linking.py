"""A project's link to a user's table: a path, and cells that must be the same."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType

from talweg.data import File, Published, Source, Table, TableFile, load
from talweg.data.builtin.downloads import read_published
from talweg.data.readers.content import read_bytes
from talweg.data.readers.idx import is_idx, with_labels
from talweg.errors import DataError
from talweg.platforms import real_path
from talweg.progress import Progress, no_progress
from talweg.values import FORMAT_VERSION

Embedded = Mapping[str, Table | bytes]
"""What a project carries itself: tables by their digest, and files' bytes by their SHA-256."""

FROM_PYTHON = "Data from Python"


class BrokenLink(DataError):
    """The project's table, or its test file, cannot be had."""

    def __init__(self, file: File, fault: str) -> None:
        self.is_test_file = not isinstance(file, TableFile)
        self.noun = (
            "test file"
            if not isinstance(file, TableFile)
            else "folder"
            if file.is_folder
            else "table"
        )
        super().__init__(f"The {self.noun} {file.title} {fault}.")


class TableMissing(BrokenLink):
    """The table is not where the project left it."""


class TableChanged(BrokenLink):
    """The file at the table's path is not the one that the project knows."""


def link_table(
    source: Source,
    progress: Progress = no_progress,
    content: bytes | None = None,
    embedded: Embedded = MappingProxyType({}),
    known: Iterable[Source] = (),
) -> tuple[Source, Table]:
    """Reads a table that the user has just chosen, by today's rules.

    Its source gains full paths, checksums and what reading decided. With the cells of a `known`
    table it takes that one's checksums, and so is that table.
    """
    if not isinstance(source, TableFile):
        return source, load(source, progress)
    source = source.with_files(lambda _: {"reading": None}).replace(read_in=FORMAT_VERSION)
    own, *test = (_carried(file, embedded) for file in source.files)
    table = load(source, progress, own if content is None else content, *test)
    sums = [table.sha256, table.test_sha256]
    for other in known:
        if isinstance(other, TableFile) and other.cells == table.digest:
            sums[: len(other.files)] = [file.sha256 for file in other.files]
            source = source.replace(read_in=other.read_in)
    linked = source.with_files(
        lambda file: {"path": str(real_path(file.path)), "sha256": sums[file is not source]}
    )
    return as_read(linked, table).replace(is_folder=table.originals is not None), table


def as_read(source: TableFile, table: Table) -> TableFile:
    """The source with the digest of the table that it gave, and with what reading decided."""
    decided = source.with_files(lambda file: {"reading": table.readings[file is not source]})
    return decided.replace(cells=table.digest)


def linked_table(source: Source, embedded: Embedded, progress: Progress = no_progress) -> Table:
    """Reads the table that a project refers to, as it was first read. It never downloads.

    The file comes before the project's own copy, which has only the columns that were in use.
    """
    if isinstance(source, Published):
        return read_published(source, progress, download=False)
    if not isinstance(source, TableFile):
        return load(source, progress)
    try:
        return _from_files(source, embedded, progress)
    except BrokenLink:
        if isinstance(copy := embedded.get(source.cells), Table):
            return copy
        raise


def is_embedded(source: Source, embedded: Embedded) -> bool:
    """Whether the project carries this table, and so needs no file."""
    if not isinstance(source, TableFile):
        return False
    as_bytes = all(_carried(file, embedded) is not None for file in source.files)
    return as_bytes or isinstance(embedded.get(source.cells), Table)


def _carried(file: File, embedded: Embedded) -> bytes | None:
    return content if isinstance(content := embedded.get(file.sha256), bytes) else None


def _from_files(source: TableFile, embedded: Embedded, progress: Progress) -> Table:
    """Reads a table from its files, and refuses it unless it matches the project's checksums.

    That way a project file from a stranger cannot show a private table.
    """
    if source.is_folder and os.path.isdir(source.path):  # noqa: PTH112 - Path raises in a forbidden folder
        with suppress(DataError):
            table = load(source, progress)
            if table.sha256 == source.sha256 or table.digest == source.cells:
                return table
        raise TableChanged(source, "has changed since this network last read its pictures")
    contents = [content_of(file, embedded) for file in source.files]
    sums = (hashlib.sha256(content).hexdigest() for content in contents)
    changed = [f for f, own in zip(source.files, sums, strict=True) if own != f.sha256]
    if not changed and (
        not source.cells or source.reading is None or source.reading.is_provisional
    ):
        return load(source, progress, *contents)
    changed = changed or list(source.files)  # its reading may be that of a copy with the same cells
    # Other line ends leave every decision standing, and another format only those on the columns.
    saved_again = source.with_files(
        lambda f: {"reading": f.reading.for_another_file()} if f in changed and f.reading else {}
    )
    for attempt in dict.fromkeys([source, saved_again]) if source.cells else ():
        with suppress(DataError):
            if (table := load(attempt, progress, *contents)).digest == source.cells:
                return table
    labels = "(or the file of labels beside it) " if is_idx(contents[0]) else ""
    since = f"since this network last read it, in {Path(changed[0].path).parent}"
    raise TableChanged(changed[0], f"{labels}has changed {since}")


def content_of(file: File, embedded: Embedded) -> bytes:
    """The bytes that the project carries, or else those at the file's path."""
    if carried := _carried(file, embedded):
        return carried
    path = Path(file.path)
    with suppress(OSError, ValueError, DataError):
        if path.is_file():  # devices and pipes never end
            content = read_bytes(path)
            with suppress(DataError):
                return with_labels(content, path, no_progress) if is_idx(content) else content
            return content
    if file.title == FROM_PYTHON:
        raise TableMissing(file, "is not in this file, which was saved without data=True")
    raise TableMissing(file, f"is no longer in {path.parent}")
