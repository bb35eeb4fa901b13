"""Source -> table. The readers, and pandas with them, are imported on first need."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from talweg.data.builtin.bundled import read_bundled
from talweg.data.builtin.downloads import read_published
from talweg.data.builtin.drawn import drawn_table
from talweg.data.builtin.generated import generate
from talweg.data.encoding.encoder import Encoder
from talweg.data.sources import Bundled, Drawn, Generated, Published, Source, TableFile
from talweg.data.table import Table
from talweg.progress import Progress, no_progress
from talweg.values import Array

if TYPE_CHECKING:
    from pandas import DataFrame


def load(
    source: Source,
    progress: Progress = no_progress,
    content: bytes | None = None,
    test_content: bytes | None = None,
) -> Table:
    """Loads a source's table. `content` and `test_content` stand in for the files' bytes.

    Checksums are reported, not compared. A published set is downloaded if need be, so open a
    project's source with `linked_table`.
    """
    progress(0.0)
    if isinstance(source, Generated):
        table = generate(source)
    elif isinstance(source, Drawn):
        table = drawn_table(source)
    elif isinstance(source, Bundled):
        table = read_bundled(source)
    elif isinstance(source, Published):
        table = read_published(source, progress, download=True)
    else:
        from talweg.data.readers.files import read_table

        table = read_table(source, content, test_content, progress)
    progress(1.0)
    return table


def load_for(
    encoder: Encoder, source: Source, progress: Progress = no_progress, content: bytes | None = None
) -> Table:
    """A table to predict on, whose columns are read as they were in training."""
    encoder.require_rows()
    if not isinstance(source, TableFile):
        return load(source, progress)
    from talweg.data.readers.files import read_file
    from talweg.data.readers.long_table import as_trained

    return as_trained(read_file(source, content, encoder, progress), encoder)


def table_from(
    data: "DataFrame | Mapping[Any, Any] | Array", encoder: Encoder | None = None
) -> Table:
    """A table from data in memory. Give the encoder when the table is to predict on."""
    from talweg.data.readers.memory import read_memory

    return read_memory(data, encoder)
