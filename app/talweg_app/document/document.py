"""The open project, its undo stack, and what follows from them."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoStack

from talweg.analysis.scorecard import Scorecard
from talweg.data import DataSettings, Drawn, File, Published, ReadOptions, Source, Table, TableFile
from talweg.data.drawn import EXAMPLE_DRAWING, drawn_table
from talweg.data.notes import Decision
from talweg.data.refusals import Unreadable
from talweg.errors import TalwegError
from talweg.files import Project
from talweg.files.lesson import Lesson
from talweg.files.tables import is_embedded, linked_table
from talweg.network import Graph, Report, check
from talweg.training import Design, Snapshot
from talweg.training.defaults import default_graph, default_training
from talweg.training.design import identity
from talweg_app.document.commands import Swap
from talweg_app.document.data_store import DataStore
from talweg_app.document.refusal import Refusal
from talweg_app.document.starters import is_starter, new_job
from talweg_app.workers import GivenUp


class Document(QObject):
    replaced = Signal()  # another project is about to take this one's place
    opened = Signal()  # and now it has
    design_changed = Signal()  # or its data, or the report on it
    runs_changed = Signal()
    saved_changed = Signal()  # its path, or what is known to be on disk
    refused = Signal(str)
    table_read = Signal()  # one of the user's own, who should see how
    job_wanted = Signal(object, object, bool)  # a project, what follows, whether it is saved
    refusal_changed = Signal()
    lesson_changed = Signal()

    def __init__(self, project: Project, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.undo_stack = QUndoStack(self)
        self.data = DataStore(self)
        self.data.changed.connect(self._data_arrived)
        self.report = Report()
        self.refusal: Refusal | None = None
        self._after_reading: list[Callable[[], object]] = []
        self.open(project, None)

    def open(self, project: Project, path: Path | None, *, saved: bool = True) -> None:
        self.drop_refusal()
        self.replaced.emit()
        self.project, self._saved = project, project if saved else None
        self.path = path
        self._table_paths: dict[str, str] = {}
        self._classified: dict[int, bool] = {}
        self._awaiting_defaults: Design | None = None
        self.undo_stack.clear()
        self.data.forget(but=project.design.source)
        self._set_design(project.design)
        self.runs_changed.emit()
        self.saved_changed.emit()
        self.opened.emit()

    @property
    def title(self) -> str:
        lesson = self.project.lesson
        return self.path.stem if self.path else (lesson and lesson.title) or "Untitled"

    @property
    def design(self) -> Design:
        return self.project.design

    @property
    def graph(self) -> Graph:
        return self.project.design.graph

    @property
    def snapshot(self) -> Snapshot | None:
        """The current run, if it is of the data now chosen."""
        snapshot = self.project.snapshot
        return snapshot if snapshot and snapshot.design.data_key == self.design.data_key else None

    @property
    def modified(self) -> bool:
        return self._saved is None or self.project != replace(self._saved, view=self.project.view)

    @contextmanager
    def repeatable(self) -> Iterator[None]:
        """For changes that one click would make again, and that are thus no reason to save."""
        was_modified = self.modified
        yield
        if not was_modified:
            self._saved = self.project
            self.saved_changed.emit()

    @property
    def embeds_table(self) -> bool:
        return is_embedded(self.to_save().design.source, self.project.embedded)

    def set_embedding(self, wanted: bool) -> None:
        """Whether the columns in use, of the table and its test file, are saved inside the file."""
        source, table = self.to_save().design.source, self.data.table
        if not (isinstance(source, TableFile) and table):
            return

        def keep(_: object = None) -> None:
            own = {source.cells, *(file.sha256 for file in source.files)}
            others = {k: v for k, v in self.project.embedded.items() if wanted or k not in own}
            self.change(embedded=others | {source.cells: table} if wanted else others)
            self.saved_changed.emit()

        def refuse(_: TalwegError) -> None:
            self.refused.emit("This is the only copy of the table, so it stays.")
            self.saved_changed.emit()

        if wanted:
            keep()
        else:  # it must be on disk, to be relied on
            self.data.reading_began.emit(f"Reading {source.title}…")
            self.data.reading.request(partial(linked_table, source, {}), keep, refuse)

    def to_save(self) -> Project:
        """The project, with each table known by its cells, at the place where it was last found."""
        project = self.project.with_paths(self._table_paths)
        for source in dict.fromkeys(s for s in project.sources if isinstance(s, TableFile)):
            if table := self.data.table_of(source):
                project = project.knowing(source, table)
        return project

    def mark_saved(self, project: Project, path: Path) -> None:
        self._saved, self.path = project, path
        self.saved_changed.emit()

    def edit(self, text: str, design: Design, streak: Hashable = None) -> None:
        """Makes an undoable edit. If a target's task changes, the network's end follows it."""
        if table := self.data.table_of(design.source):
            design = design.fitted_to(table, self._classified)
        self.put(text, design, streak)

    def put(self, text: str, design: Design, streak: Hashable = None) -> None:
        """Makes an undoable edit to exactly this design."""
        if design != self.design:
            self.undo_stack.push(Swap(text, self.design, design, self._set_design, streak))

    def edit_graph(self, text: str, graph: Graph, streak: Hashable = None) -> None:
        self.edit(text, self.design.replace(graph=graph), streak)

    def edit_lesson(self, text: str, lesson: Lesson | None, streak: Hashable = None) -> None:
        if lesson != (before := self.project.lesson):
            self.undo_stack.push(Swap(text, before, lesson, self._set_lesson, streak))

    def draw(self, text: str, drawing: Drawn) -> None:
        """Makes these points the data, although they may not yet be enough to learn from."""
        design = self.design.with_source(drawing, like := drawn_table(EXAMPLE_DRAWING))
        self.put(text, design.fitted_to(like, self._classified))

    def choose_data(
        self,
        source: Source,
        content: bytes | None = None,
        then: Callable[[], object] | None = None,
        folder: Path | None = None,
        text: str = "",
    ) -> None:
        """Reads it in the background, then switches to it. Pasted `content` is embedded.

        With `text`, which names the edit, the design stays. Otherwise a table of the user's is a
        job of its own, and neither joins nor leaves a project: a new one takes this one's place.
        A published set comes from `folder` if that is given, else it may be downloaded.
        """

        def switch(linked: Source, table: Table) -> None:
            self.drop_refusal()
            waiting, self._after_reading = [*filter(None, [then]), *self._after_reading], []
            before = self.to_save().design.source
            is_own = isinstance(before, TableFile) or isinstance(linked, TableFile)
            is_being_taught = self.project.lesson and not isinstance(linked, TableFile)
            if is_own and not (text or is_being_taught or _are_one_table(before, linked)):
                self._start_job(linked, table, content, waiting)
                return
            try:
                self._use(before, linked, table, text)
            except TalwegError as problem:
                self.refuse(problem)
                return
            for step in waiting:
                step()

        def refuse(problem: TalwegError) -> None:
            self._after_reading = []
            if isinstance(problem, Unreadable) and isinstance(source, TableFile):
                again = partial(self.choose_data, content=content, then=then, text=text)
                self.refusal = Refusal(source, problem, again)
            elif not isinstance(problem, GivenUp):
                self.refusal = None
            self.refusal_changed.emit()  # also puts back the controls that proposed it
            self.refused.emit(str(problem))

        self.data.read(source, switch, content, folder, self.to_save(), refuse)

    def after_reading(self, step: Callable[[], object]) -> bool:
        """If a table is being read, leaves the step until that is in use."""
        if self.data.is_reading_table:
            self._after_reading = [step]
        return self.data.is_reading_table

    def use_other_rows(self, path: Path, then: Callable[[], object] | None = None) -> None:
        """The same design on another table, which is read as the present one was."""
        source = self.design.source
        options = source.options if isinstance(source, TableFile) else ReadOptions()
        other = TableFile(path=str(path), options=options)
        self.choose_data(other, then=then, text=f"Use the rows of {other.title}")

    def _start_job(
        self,
        source: Source,
        table: Table,
        content: bytes | None,
        waiting: list[Callable[[], object]],
    ) -> None:
        def begin() -> None:
            self._awaiting_defaults = self.design
            if isinstance(source, TableFile):
                self.table_read.emit()
            for step in waiting:
                step()

        project = new_job(source, table)
        if content is not None and isinstance(source, TableFile):
            project = replace(project, embedded={source.sha256: content, source.cells: table})
        self.job_wanted.emit(project, begin, content is None)

    def _use(self, before: Source, linked: Source, table: Table, text: str) -> None:
        """Keeps the network. Only a starter's gives way, to one that suits a published set."""
        is_same = _are_one_table(before, linked)
        if isinstance(linked, TableFile):
            self._table_paths |= {file.sha256: file.path for file in linked.files}
        if is_same and not text:  # opened again, with no word of how to read it
            design = self.to_save().design
        elif is_same or not isinstance(linked, TableFile):
            design = self.design.with_source(linked, table)
        else:
            design = self.project.on_rows(linked, table)
        if isinstance(linked, TableFile) and isinstance(before, TableFile):
            if is_same and before.cells in self.project.embedded:
                self.change(embedded={**self.project.embedded, table.digest: table})
            if linked.test and not before.test:
                design = design.replace(data=design.data.replace(own_test=True))
        outgrown = isinstance(linked, Published) and is_starter(self.design)
        if outgrown:
            design = design.replace(data=DataSettings())
        self.edit(text or f"Use {linked.title}", design, linked)
        self._awaiting_defaults = self.design if outgrown else None
        if self.data.problem:  # a table that was missing has been found
            self.reload_data()
        if isinstance(linked, TableFile) and identity(design.source) != identity(before):
            self.table_read.emit()
            if getattr(before, "path", "") == linked.path and not is_same:
                self.refused.emit(f"{linked.title} has changed, and was read as it is now.")

    def read_with(self, options: ReadOptions, text: str = "Change how the table is read") -> None:
        self.choose_data(self.to_save().design.source.replace(options=options), text=text)

    def choose_test_file(self, path: Path | None) -> None:
        test = File(path=str(path)) if path else None
        text = f"Test on {path.name}" if path else "Remove the test file"
        self.choose_data(self.to_save().design.source.replace(test=test), text=text)

    def relocate(self, file: File, path: Path) -> None:
        """Looks for one of the table's files at another path, where its checksum must match."""
        self._table_paths[file.sha256] = str(path.resolve())
        self.put(f"Locate {file.title}", self.to_save().design)
        self.reload_data()

    def refuse(self, problem: TalwegError) -> None:
        """Tells the user, unless it was they who canceled."""
        if not isinstance(problem, GivenUp):
            self.refused.emit(str(problem))

    def drop_refusal(self) -> None:
        if self.refusal:
            self.refusal = None
            self.refusal_changed.emit()

    def use_defaults(self, streak: Hashable = None) -> None:
        if dataset := self.data.dataset:
            targets = tuple(name for name in self.design.data_key.targets if name)
            graph, training = default_graph(dataset, targets), default_training(dataset)
            design = self.design.replace(graph=graph, training=training)
            self.put("Use the default network", design, streak)

    def reload_data(self) -> None:
        self._set_design(self.design, again=True)

    def change(self, **parts: Any) -> None:
        """Changes what undo does not cover: the runs, and the embedded tables."""
        self.project = replace(self.project, **parts)
        self.runs_changed.emit()

    def keep_scores(self, snapshot: Snapshot, scores: Scorecard) -> None:
        """They are no reason to save, since saving works out any that are lacking."""
        runs = (
            replace(r, scores=scores) if r.snapshot is snapshot else r for r in self.project.runs
        )
        self.project = replace(self.project, runs=tuple(runs))

    def reverse(self, decision: Decision) -> None:
        """Makes the edit that undoes what a default did."""
        if decision.changes.keys() <= ReadOptions.model_fields.keys():
            if isinstance(source := self.design.source, TableFile):
                self.read_with(source.options.replace(**decision.changes), decision.reversal)
        else:
            data = self.design.data.with_changes(decision.changes)
            self.edit(decision.reversal, self.design.replace(data=data))

    def _set_design(self, design: Design, *, again: bool = False) -> None:
        if design.source != self.design.source:
            self.drop_refusal()
        self.project = self.project.with_design(design)
        self.data.follow(self.project, again=again)
        self._recheck()

    def _set_lesson(self, lesson: Lesson | None) -> None:
        self.project = replace(self.project, lesson=lesson)
        self.lesson_changed.emit()

    def _data_arrived(self) -> None:
        """A stand-in network gives way to one that suits the data, with no step of undo its own."""
        if self._awaiting_defaults is self.design and self.undo_stack.count():
            self.use_defaults(streak=self.design.source)
        elif self._awaiting_defaults is self.design:
            with self.repeatable():
                self.use_defaults()
                self.undo_stack.clear()
        self._awaiting_defaults = None
        self._recheck()

    def _recheck(self) -> None:
        design = self.design
        needs_gradient = design.training.needs_gradient and design.training.epochs != 0
        self.report = check(design.graph, self.data.shape, needs_gradient=needs_gradient)
        if table := self.data.table_of(design.source):
            self._classified = design.classifies(table)
        elif self.report.heads:
            self._classified = {i: bool(head.classes) for i, head in self.report.heads.items()}
        self.design_changed.emit()


def _are_one_table(first: Source, second: Source) -> bool:
    if not (isinstance(first, TableFile) and isinstance(second, TableFile)):
        return False
    return first.sha256 == second.sha256
