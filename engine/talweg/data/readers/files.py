"""A file's bytes -> a table. The format is told from the bytes, whatever the file is called."""

import codecs
import hashlib
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from talweg.compute.parallel import Task, run_all
from talweg.data.encoding.encoder import Encoder
from talweg.data.inference.assembly import assemble
from talweg.data.inference.grid import Grid
from talweg.data.inference.request import Request
from talweg.data.notes import Ambiguous, Unreadable
from talweg.data.options import ReadOptions
from talweg.data.readers.arff import is_arff, read_arff
from talweg.data.readers.characters import kind_of_text, looks_like_text, text_table, typed_column
from talweg.data.readers.content import members, read_bytes, unpacked
from talweg.data.readers.delimited import read_delimited
from talweg.data.readers.foreign import refuse_foreign
from talweg.data.readers.frames import typed_grid
from talweg.data.readers.idx import is_idx, read_idx, with_labels
from talweg.data.readers.images.picture_files import SIGNATURE
from talweg.data.readers.images.pictures import read_pictures
from talweg.data.readers.joining import inherited, joined, pattern_of
from talweg.data.readers.long_table import as_asked
from talweg.data.readers.npz import is_npz, read_npz
from talweg.data.readers.text import as_utf8
from talweg.data.readers.workbook import is_workbook, read_workbook
from talweg.data.reading import ColumnReading
from talweg.data.sources import PICTURE_SUFFIXES, File, TableFile
from talweg.data.table import Table
from talweg.errors import DataError
from talweg.progress import Progress, within
from talweg.values import FORMAT_VERSION
from talweg.wording import listed, quoted

_BYTES_SHOWN = 20_000


def read_table(
    source: TableFile, content: bytes | None, test_content: bytes | None, progress: Progress
) -> Table:
    """Reads a table, with the rows of its test file, if it has one, below its own."""
    if source.test is None:
        return as_asked(read_file(source, content, None, progress), source.options)
    table = read_file(source, content, None, within(progress, 0.0, 0.6))
    if table.text:
        raise DataError(
            "The test rows of a text come from the text itself. Leave the test file out."
        )
    file = source.test.replace(options=inherited(source.test.options, source.options))
    try:
        test = read_file(file, test_content, pattern_of(table), within(progress, 0.6, 0.3))
        if test.sha256 == table.sha256 and test.sheet == table.sheet:
            advice = 'sheet with the reading option "sheet"' if len(table.sheets) > 1 else "file"
            same = Unreadable(
                f"The test file {file.title} holds the same rows as the training file. Choose "
                f"another {advice}."
            )
            same.sheets = table.sheets
            raise same
    except Unreadable as refusal:
        refusal.is_test_file = True
        raise
    return as_asked(joined(table, test, within(progress, 0.9, 0.1)), source.options)


def read_file(
    source: File, content: bytes | None, encoder: Encoder | None, progress: Progress
) -> Table:
    """The table in a file of any format that Talweg reads."""
    request, path = Request(source.options, encoder, source.reading), Path(source.path)
    try:
        if content is None and _holds_pictures(path):
            return read_pictures(path, encoder, request.reading.folder, progress)
        if content is None:
            content = read_bytes(path)
            content = with_labels(content, path, progress) if is_idx(content) else content
        digest = hashlib.sha256()
        sum_up = partial(digest.update, content)
        refuse_foreign(content)
        member = None
        if (inside := members(content))[1:]:
            request.sheets = tuple(inside)
            member = request.reading.sheet or source.options.sheet or inside[0]
        refuse_foreign(content := unpacked(content, progress, member))
        if not (is_idx(content) or is_npz(content)) and _is_text(content, source, request):
            sum_up()
            table = _read_text(content, source.title, request)
            return _with_reading(replace(table, sha256=digest.hexdigest()), request)
        if is_idx(content) or is_npz(content):
            sum_up()
            table = _read_arrays(content, path, request, progress)
            return _with_reading(replace(table, sha256=digest.hexdigest()), request)
    except DataError as error:
        raise DataError(f"Cannot read {source.title}. {error}") from None
    head = b"" if is_workbook(content) else content[:_BYTES_SHOWN]
    try:
        grid = _read_grid(content, request, sum_up, within(progress, 0.0, 0.8))
        del content, sum_up
        if member:
            request.decide(sheet=member)
            others = listed(name for name in inside if name != member)
            advice = 'The reading option "sheet" chooses another.'
            grid.notes.append(f"Read {quoted(member)} in the archive, not {others}. {advice}")
        table = assemble(source.title, grid, request, within(progress, 0.8, 0.2))
        _refuse_lone_text(table, request)
    except DataError as error:
        answers = error.answers if isinstance(error, Ambiguous) else ()
        refusal = Unreadable(f"Cannot read {source.title}. {error}", answers)
        refusal.sheets, refusal.beginning = request.sheets, _shown(head, source.options.encoding)
        raise refusal from None
    sheets, sheet = request.sheets, request.reading.sheet or ""
    table = replace(table, sha256=digest.hexdigest(), sheets=sheets, sheet=sheet)
    return _with_reading(table, request)


def _with_reading(table: Table, request: Request) -> Table:
    """The table with its reading decisions. If it is read for an encoder, that has the kinds."""
    columns = tuple(
        ColumnReading.model_construct(name=column.name) if request.encoder else column.reading
        for column in table.columns
        if column.kind != "array"
    )
    request.decide(columns=columns, is_provisional=False)
    return replace(table, readings=(request.reading,))


def _is_text(content: bytes, source: File, request: Request) -> bool:
    """Whether to read characters. Unasked, that is for a .txt file that plainly holds no table."""
    if request.encoder:
        return request.encoder.tokens is not None
    if request.options.text or request.options.context or request.reading.text:
        return True
    is_undecided = source.reading is None and request.options == ReadOptions()
    is_new = isinstance(source, TableFile) and source.read_in == FORMAT_VERSION
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    head = content[:_BYTES_SHOWN].decode("utf-16" if is_wide else "utf-8", "replace")
    is_plain = Path(source.path).suffix.lower() == ".txt" and "\0" not in head
    return is_undecided and is_new and is_plain and looks_like_text(head)


def _read_text(content: bytes, title: str, request: Request) -> Table:
    content, encoding = as_utf8(content, request.options.encoding or request.reading.encoding)
    text, asked, context = content.decode(), request.options.text, request.options.context
    if code := request.encoder and request.encoder.tokens:
        if code.layout.text is None:  # such as digits to sort, with a sequence on each line
            lines = text.split() or [""]
            lines = lines[1:] if lines[1:] and lines[0] == code.column else lines
            return Table(title, (typed_column(code.column, lines, None),))
        asked, context = code.layout.text, code.layout.steps
    kind = asked if asked in ("lines", "running") else request.reading.text or kind_of_text(text)
    request.decide(encoding=encoding, text=kind)
    return text_table(title, text, kind, context)


def _holds_pictures(path: Path) -> bool:
    with suppress(OSError, ValueError):
        if not path.is_file():
            return path.is_dir()
        with path.open("rb") as file:
            return bool(SIGNATURE.match(file.read(16))) or path.suffix.lower() in PICTURE_SUFFIXES
    return False


def _refuse_lone_text(table: Table, request: Request) -> None:
    """Lines that no separator divides are no table, unless they are plain labels."""
    column, options = table.columns[0], request.options
    if (
        len(table.columns) > 1
        or request.encoder
        or options.separator
        or request.kind_of(column.name)
    ):
        return
    is_plain = all(re.fullmatch(r"[\w'+-]+( [\w'+-]+){0,2}", label) for label in column.labels[:99])
    if column.kind == "text" or (column.kind == "category" and not is_plain):
        raise DataError(
            f"It holds one column of text, such as {quoted(column.cell(0))}, and no table. If it "
            "has several columns, name the character between them with the reading option "
            '"separator". To learn its next character, set the reading option "text".'
        )


def _shown(head: bytes, encoding: str | None) -> str:
    try:
        text = head.decode(encoding or "utf_8", "replace")
    except (LookupError, UnicodeError):
        return ""
    return "\n".join(line[:300] for line in text.replace("\0", "").splitlines()[:50])


def _read_arrays(content: bytes, path: Path, request: Request, progress: Progress) -> Table:
    if request.options != ReadOptions() and not request.reading.columns:
        raise DataError("It holds arrays, to which reading options do not apply. Leave them out.")
    if is_idx(content):
        return read_idx(content, path, needs_labels=not request.encoder)
    return read_npz(content, path.name, request.reading, progress, needs_labels=not request.encoder)


def _read_grid(content: bytes, request: Request, sum_up: Task, progress: Progress) -> Grid:
    if is_workbook(content):
        sum_up()
        return read_workbook(content, request, progress)
    if grid := typed_grid(content, request, progress, is_text=False):
        sum_up()
        return grid
    found: list[tuple[bytes, str]] = []  # finding the encoding takes as long as the checksum
    stated = request.options.encoding or request.reading.encoding
    run_all([sum_up, lambda: found.append(as_utf8(content, stated))])
    text, encoding = found.pop()
    request.decide(encoding=encoding)
    if grid := typed_grid(text, request, progress, is_text=True):
        return grid
    grid = (read_arff if is_arff(text) else read_delimited)(text, request, progress)
    if encoding not in ("utf_8", "ascii", "utf_16", request.options.encoding):
        advice = 'If letters look wrong, name another with the reading option "encoding".'
        grid.notes.append(f"Read the text in the encoding {encoding}. {advice}")
    return grid
