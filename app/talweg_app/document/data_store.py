"""Reads and encodes, in the background, the data that the design asks for."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from talweg.data import (
    Dataset,
    Drawn,
    Generated,
    Published,
    Source,
    Table,
    TableFile,
    copy_from,
    is_available,
)
from talweg.data.linking import link_table
from talweg.errors import TalwegError
from talweg.files import Project
from talweg.network import DataShape
from talweg.pretrained.choice import WithoutWeights
from talweg.progress import Progress
from talweg.training.design import DataKey, identity, shape_of
from talweg_app.workers import Worker

_Made = Generated | Drawn
_READINGS_KEPT = 3  # how many readings of one file are cached


class DataStore(QObject):
    changed = Signal()
    reading_began = Signal(str)  # what to call the work while it lasts

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.table: Table | None = None
        self.dataset: Dataset | None = None
        self.shape: DataShape | None = None
        self.problem: TalwegError | None = None
        self.preparing = Worker("preparing data", self)
        self.reading = Worker("reading a table", self)
        self._key: DataKey | None = None
        # Kept so that undo can return to a table even after its file has changed.
        self._tables: dict[Source, Table] = {}
        self._fresh: tuple[Source, Table] | None = None
        self.is_reading_table = False
        self.reading.busy_changed.connect(self._reading_changed)

    def forget(self, but: Source) -> None:
        """Forgets all the data, except the table of `but` if it was just read for a new project."""
        self.reading.cancel()
        fresh, self._fresh = self._fresh, None
        self._tables = {identity(but): fresh[1]} if fresh and fresh[0] is but else {}
        self._key = self.table = self.dataset = self.shape = None

    @property
    def lacks_weights(self) -> WithoutWeights | None:
        """The data's note that a pretrained model would help, if it were downloaded."""
        notes = self.dataset.notes if self.dataset else ()
        return next((note for note in notes if isinstance(note, WithoutWeights)), None)

    def table_of(self, source: Source) -> Table | None:
        """A source's table, or None if it has not been read yet."""
        return self._tables.get(identity(source))

    def read(
        self,
        source: Source,
        then: Callable[[Source, Table], None],
        content: bytes | None,
        folder: Path | None,
        project: Project,
        failed: Callable[[TalwegError], object],
    ) -> None:
        """Reads a table that the user chose. Nothing else changes unless that works.

        A published set is copied from `folder` if that is given, else downloaded if need be.
        """

        def job(progress: Progress) -> tuple[Source, Table]:
            if folder and isinstance(source, Published):
                copy_from(folder, source, progress)
            return link_table(source, progress, content, project.embedded, project.sources)

        def arrived(linked: tuple[Source, Table]) -> None:
            self._remember(*linked)
            self._fresh, self.is_reading_table = linked, False
            then(*linked)

        doing = "Reading" if folder or is_available(source) else "Downloading"
        self.reading_began.emit(f"{doing} {source.title}…")
        self.reading.request(job, arrived, failed)
        self.is_reading_table = True

    def _reading_changed(self) -> None:
        self.is_reading_table &= self.reading.busy

    def follow(self, project: Project, *, again: bool = False) -> None:
        design, before = project.design, self._key
        key, source = design.data_key, design.source
        if key == before and not again:
            return
        table, run = self.table_of(source), project.run_on_data()
        # While only a setting changes, the old widths stand in, so that the canvas holds still.
        regenerated = before and isinstance(source, _Made) and before.source.title == source.title
        if not (before and before.targets == key.targets and (regenerated or table is self.table)):
            self.shape = None
        if run:
            self.shape = shape_of(run.encoder)
        self._key, self.dataset, self.problem = key, None, None
        self.table = table or (self.table if regenerated else None)

        def job(progress: Progress) -> tuple[Table, Dataset | TalwegError]:
            found = table or project.table_of(source, progress)
            if isinstance(source, TableFile):
                _ = found.digest  # worked out here, for the GUI thread to look up
            try:
                return found, project.dataset(found, progress)
            except TalwegError as problem:  # the user needs the table to put this right
                return found, problem

        self.preparing.request(job, self._prepared, self._failed)

    def _prepared(self, result: tuple[Table, Dataset | TalwegError]) -> None:
        assert self._key
        self.table, outcome = result
        self._remember(self._key.source, self.table)
        if isinstance(outcome, Dataset):
            self.dataset, self.shape = outcome, shape_of(outcome.encoder)
        else:
            self.problem, self.shape = outcome, None
        self.changed.emit()

    def _failed(self, problem: TalwegError) -> None:
        self.problem, self.table = problem, None
        self.changed.emit()

    def _remember(self, source: Source, table: Table) -> None:
        if isinstance(source, _Made):  # cheap to make again, so one is enough
            self._tables = {s: t for s, t in self._tables.items() if not isinstance(s, _Made)}
        key = identity(source)
        self._tables.pop(key, None)
        self._tables[key] = table
        if isinstance(source, TableFile):  # each change of an option makes another copy
            readings = [s for s, other in self._tables.items() if other.sha256 == table.sha256]
            for old in readings[:-_READINGS_KEPT]:
                del self._tables[old]
