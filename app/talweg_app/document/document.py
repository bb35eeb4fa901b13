"""The open project, its undo stack, and what follows from them."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoStack

from talweg.data import DataSettings, Drawn, File, Published, ReadOptions, Source, Table, TableFile
from talweg.data.drawn import EXAMPLE_DRAWING, drawn_table
from talweg.data.refusals import Unreadable
from talweg.errors import TalwegError
from talweg.files import Project
from talweg.files.lesson import Lesson
from talweg.files.tables import linked_contents
from talweg.network import Graph, Report, check
from talweg.training import Design, Snapshot
from talweg.training.defaults import default_graph, default_training
from talweg.training.design import identity
from talweg_app.document.commands import Swap
from talweg_app.document.data_store import DataStore
from talweg_app.document.refusal import Refusal
from talweg_app.document.starters import is_example
from talweg_app.workers import GivenUp


class Document(QObject):
    replaced = Signal()  # another project is about to take this one's place
    opened = Signal()  # and now it has
    design_changed = Signal()  # or its data, or the report on it
    runs_changed = Signal()
    saved_changed = Signal()  # its path, or what is known to be on disk
    refused = Signal(str)
    table_read = Signal()  # one of the user's own, who should see how
    refusal_changed = Signal()
    lesson_changed = Signal()

    def __init__(self, project: Project, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.undo_stack = QUndoStack(self)
        self.data = DataStore(self)
        self.data.changed.connect(self._data_arrived)
        self.report = Report()
        self.refusal: Refusal | None = None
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
        self.data.forget()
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
        source = self.design.source
        files = source.files if isinstance(source, TableFile) else ()
        return bool(files) and all(file.sha256 in self.project.embedded for file in files)

    def set_embedding(self, wanted: bool) -> None:
        """Whether the table now in use, with its test file, is saved inside the file."""
        source = self.to_save().design.source
        if not isinstance(source, TableFile):
            return

        at_hand = self.project.embedded if wanted else {}

        def keep(contents: dict[str, bytes]) -> None:
            others = {k: v for k, v in self.project.embedded.items() if k not in contents}
            self.change(embedded=others | contents if wanted else others)
            self.saved_changed.emit()

        def refuse(problem: TalwegError) -> None:
            self.refused.emit(
                str(problem) if wanted else "This is the only copy of the table, so it stays."
            )
            self.saved_changed.emit()

        self.data.reading_began.emit(f"Reading {source.title}…")
        # Either way the table must be on disk: to be copied in, or to be relied on.
        self.data.reading.request(lambda _: linked_contents(source, at_hand), keep, refuse)

    def to_save(self) -> Project:
        """The project, with each table at the place where it was last found."""
        return self.project.with_paths(self._table_paths)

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
        """Reads it in the background, then switches to it. `content` is embedded.

        A published set comes from `folder` if that is given, else it may be downloaded.
        `text` names the edit, where it only changes how the table in use is read.
        """

        def switch(linked: Source, table: Table) -> None:
            before = identity(self.design.source)
            self.drop_refusal()
            if isinstance(linked, TableFile):
                self._table_paths |= {file.sha256: file.path for file in linked.files}
                if content is not None:
                    self.change(embedded={**self.project.embedded, linked.sha256: content})
            design = self.design.with_source(linked, table)
            outgrown = isinstance(linked, TableFile | Published) and is_example(self.design)
            outgrown = outgrown and not text
            if outgrown:
                design = design.replace(data=DataSettings())
            if isinstance(linked, TableFile) and linked.test and not getattr(before, "test", None):
                design = design.replace(data=design.data.replace(own_test=True))
            self.edit(text or f"Use {linked.title}", design, linked)
            self._awaiting_defaults = self.design if outgrown else None
            if self.data.problem:  # a table that was missing has been found
                self.reload_data()
            if isinstance(linked, TableFile) and identity(linked) != before:
                self.table_read.emit()
                just_chosen = (
                    isinstance(source, TableFile) and source.test and not source.test.sha256
                )
                if just_chosen and linked.sha256 in self.project.embedded:
                    self.set_embedding(True)  # the test file travels with its table
                if text and isinstance(source, TableFile) and source.sha256 != linked.sha256:
                    self.refused.emit(f"{linked.title} has changed, and was read as it is now.")
            if then:
                then()

        def refuse(problem: TalwegError) -> None:
            if isinstance(problem, Unreadable) and isinstance(source, TableFile):
                again = partial(self.choose_data, content=content, then=then, text=text)
                self.refusal = Refusal(source, problem, again)
            elif not isinstance(problem, GivenUp):
                self.refusal = None
            self.refusal_changed.emit()  # also puts back the controls that proposed it
            self.refused.emit(str(problem))

        self.data.read(source, switch, content, folder, self.project.embedded, refuse)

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
        """The example's small network gives way to one that suits a table, as one step of undo."""
        if self._awaiting_defaults is self.design:
            self.use_defaults(streak=self.design.source)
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
