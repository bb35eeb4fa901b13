"""The part of a migration that needs the table, and so waits until that is first read.

Versions 1 and 2 did not store which rows they took. Their runs show it all the same: version 2
keeps a fingerprint of each row, and version 1 the count and the means of its training rows. So the
likely readings are tried until one agrees, and the next save stores that one.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

import numpy as np

from talweg.data import File, NumberEncoding, Source, Table, TableFile
from talweg.data.encoding.conversion import as_positions
from talweg.data.guards.fingerprints import fingerprints
from talweg.data.linking import BrokenLink, Embedded, content_of, linked_table
from talweg.data.parsing.labels import MISSING
from talweg.data.parsing.missing import missing_labels
from talweg.data.parsing.numbers import HOURS
from talweg.data.readers.dialect import find_dialect
from talweg.data.readers.text import as_utf8, first_lines
from talweg.data.reading import ColumnReading, Dialect, Reading, Rows
from talweg.data.table import Lines
from talweg.errors import DataError
from talweg.files.migrations.old_rules import folder_readings, with_old_uses
from talweg.progress import Progress, within
from talweg.training import Snapshot
from talweg.training.design import identity
from talweg.values import FORMAT_VERSION

_MOST_TRIED, _MOST_TITLES = 300, 120
_REACH = 3  # rows past today's edges, at which an earlier version may have had its own
_DOUBT = (
    "This project was saved by an earlier Talweg, and its table could not be read exactly as it "
    "was then, so its scores may differ a little. To be sure of them, train from the table again."
)


def is_provisional(source: TableFile) -> bool:
    """Whether its reading is still only what a migration stated."""
    return source.reading is not None and source.reading.is_provisional


def replayed(
    source: TableFile, embedded: Embedded, runs: Sequence[Snapshot], progress: Progress
) -> Table:
    """The table that an earlier version read. Its `readings` are complete."""
    runs = [run for run in runs if identity(run.design.source) == identity(source)]
    runs = [run for run in runs if run.resume_state.optimizer]  # a model alone shows no rows
    search = _ReadingSearch(_with_any_line_ends(source, embedded), embedded, runs, progress)
    if source.is_folder:
        search.try_each(0, folder_readings(Path(source.path)))
    else:
        for position, file in enumerate(source.files):
            search.try_each(position, _likely_readings(search, position, file, embedded))
    if search.table is None:
        raise search.refusal or DataError(f"Cannot read {source.title}.")
    if not search.table.readings:  # the project's own copy
        return search.table
    notes = search.table.notes if search.agreement == 1 else (_DOUBT, *search.table.notes)
    return replace(search.table, notes=notes)


def recognized(source: Source, run: Snapshot, progress: Progress) -> Source:
    """A file to predict on. If an earlier version trained on it, it keeps its rows and names."""
    own = run.design.source
    if not (isinstance(source, TableFile) and isinstance(own, TableFile)):
        return source
    if own.read_in == FORMAT_VERSION or own.options != source.options:
        return source
    with suppress(DataError):
        if hashlib.sha256(content := content_of(source, {})).hexdigest() == own.sha256:
            reading = own.reading or Reading()
            if reading.is_provisional:
                reading = replayed(own, {own.sha256: content}, [run], progress).readings[0]
            names = [ColumnReading(name=column.name) for column in reading.columns]
            return source.replace(reading=reading.replace(columns=names))
    return source


class _ReadingSearch:
    """Keeps the reading that agrees best with the runs."""

    def __init__(
        self, source: TableFile, embedded: Embedded, runs: Sequence[Snapshot], progress: Progress
    ) -> None:
        self._source, self._embedded, self._runs = source, embedded, runs
        self._progress = progress
        self.table: Table | None = None
        self.latest: Table | None = None  # of the reading that was tried last
        self.refusal: DataError | None = None
        self.agreement = -1.0

    def try_each(self, position: int, readings: Iterator[Reading]) -> None:
        """Tries readings of the table's own file (0) or of its test file (1)."""
        base = self._source
        while self.agreement < 1 and (reading := next(readings, None)):
            changes = {"reading": reading}
            source = base.with_files(lambda f: changes if f is base.files[position] else {})  # noqa: B023
            try:
                table = linked_table(source, self._embedded, self._progress)
            except DataError as refusal:
                self.latest, self.refusal = None, self.refusal or refusal
                if isinstance(refusal, BrokenLink) and not source.is_folder:
                    return
                continue
            self._progress = within(self._progress, 1, 0)
            if not table.readings and source.is_folder:  # the copy: another reading may yet fit
                self.table = self.table or table
                continue
            self.latest = table = with_old_uses(table, source)
            agreements = [_agreement(table, run) for run in self._runs if table.readings]
            if (agreement := max(agreements, default=1.0)) > self.agreement:
                self._source, self.table, self.agreement = source, table, agreement


def _likely_readings(
    search: _ReadingSearch, position: int, file: File, embedded: Embedded
) -> Iterator[Reading]:
    """The readings to try: today's, then other table edges, then other sheets and dialects."""
    yield (stated := file.reading or Reading())
    today = search.latest
    yield from _other_targets(stated)
    search.latest = today
    sheets = search.latest.sheets if search.latest else ()
    ways = [
        *(stated.replace(sheet=sheet) for sheet in sheets if len(sheets) > 1),
        stated.replace(encoding="cp1252"),  # which version 1 took on every system
        *(stated.replace(dialect=Dialect(separator=each)) for each in (" ", ",", ";", "\t")),
    ]
    for way in (stated, *ways):
        if way is not stated:
            yield way
        if search.latest and (rows := search.latest.readings[position].rows):
            yield from (way.replace(rows=each) for each in islice(_other_edges(rows), _MOST_TRIED))
    if today and today.lines and today.lines.header is None and not position:
        yield from (stated.replace(rows=each) for each in _later_starts(today, today.lines))
    with suppress(DataError):  # JSON with a comment was taken for columns of text
        lines = first_lines(as_utf8(content_of(file, embedded), file.options.encoding)[0])
        dialect = find_dialect([line.decode() for line in lines], file.options.separator)
        yield stated.replace(dialect=dialect)


def _other_targets(stated: Reading) -> Iterator[Reading]:
    """Readings of a numeric target without markers or in other units. A run does not store that."""
    for column in stated.columns:
        if column.kind == "number" and column.unit is None:
            for changes in ({"markers": ()}, {"unit": HOURS}, {"unit": ""}):
                own = [c.replace(**changes) if c is column else c for c in stated.columns]
                yield stated.replace(columns=own)


def _later_starts(table: Table, lines: Lines) -> Iterator[Rows]:
    """Row layouts that start later: without a header, early data may have passed for titles."""
    if (today := table.readings[0].rows) is None:
        return
    values = [column.values[: len(lines.kept)] for column in table.columns]
    copies = lines.kept[np.all([each == each[0] for each in values], axis=0)][1:].tolist()
    yield today.replace(header=today.start, start=today.start + 1, skipped=copies)
    for start in range(today.start + _REACH, today.start + _MOST_TITLES):
        yield from (today.replace(header=header, start=start) for header in (None, start - 1))


def _other_edges(today: Rows) -> Iterator[Rows]:
    """Row layouts with another start or footer, the nearest first, and with fewer skipped rows."""
    top = today.start if today.header is None else today.header
    starts = range(max(0, top - _REACH), today.start + _REACH)
    footers = range(today.footer + _REACH)
    skipped = today.skipped
    skips = dict.fromkeys([skipped, skipped[:-1], skipped[1:], skipped[1:-1], ()])
    edges = sorted(
        product(starts, footers, skips),
        key=lambda edge: abs(edge[0] - today.start) + abs(edge[1] - today.footer),
    )
    for start, footer, inner in edges[1:]:
        header = min(top, start - 1) if start > top or (today.header and start) else None
        yield Rows(header=header, start=start, footer=footer, skipped=inner)


def _agreement(table: Table, run: Snapshot) -> float:
    """From 0 to 1: how much of what the run knows of its rows is true of this table."""
    if table.names != run.encoder.columns:
        return 0.0
    with suppress(DataError):
        if run.split:
            keys = ([table.column(name) for name in key] for key in run.split.keyed_by)
            found, known = np.stack([fingerprints(key) for key in keys]), run.split.fingerprints
            shared = min(table.rows, known.shape[1])
            return float((found[:, :shared] == known[:, :shared]).sum()) / max(
                found.size, known.size
            )
        return float(np.mean(_checks_on_training_rows(table, run)))
    return 0.0


def _checks_on_training_rows(table: Table, run: Snapshot) -> list[bool]:
    """Whether the training rows match the run in count, in categories and in scaled means of 0."""
    data, settings = run.dataset(table), run.design.data
    checks = [len(data.train) == run.train_rows]
    for code, place in zip(run.encoder.inputs, run.encoder.slices, strict=True):
        if code.kind == "category":
            places = as_positions(table.column(code.column), code.choices, missing_labels(None))
            checks.append({*places[data.train.rows]} - {MISSING} == {*range(len(code.choices))})
        elif isinstance(code, NumberEncoding) and code.span and settings.scale_inputs:
            checks.append(abs(data.train.inputs[:, place.start].mean(dtype=float)) < 1e-6)
    amounts = [c.column for c in run.encoder.targets if not c.classes and settings.scale_targets]
    return checks + [abs(data.train.targets[name].mean(dtype=float)) < 1e-6 for name in amounts]


def _with_any_line_ends(source: TableFile, embedded: Embedded) -> TableFile:
    """The source with its checksums updated if only line ends have changed, as Git may do.

    Version 1 knows a file by its bytes alone.
    """
    sums = {}
    for file in () if source.cells else source.files:
        content = content_of(file, embedded)
        other = content.replace(*((b"\r\n", b"\n") if b"\r\n" in content else (b"\n", b"\r\n")))
        if hashlib.sha256(other).hexdigest() == file.sha256:
            sums[file.sha256] = hashlib.sha256(content).hexdigest()
    return source.with_files(lambda file: {"sha256": sums.get(file.sha256, file.sha256)})
