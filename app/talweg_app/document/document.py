"""The open project, its undo stack, and what follows from them."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoStack

from talweg.data import DataSettings, Published, Source, Table, TableFile
from talweg.errors import TalwegError
from talweg.files import Project
from talweg.files.tables import linked_bytes
from talweg.network import Graph, Report, check
from talweg.training import Design, Snapshot
from talweg.training.defaults import default_graph, default_training
from talweg_app.document.commands import SwapDesign
from talweg_app.document.data_store import DataStore
from talweg_app.document.starters import is_example


class Document(QObject):
    replaced = Signal()  # another project is taking this one's place
    opened = Signal()  # and now it has
    design_changed = Signal()  # or its data, or the report on it
    runs_changed = Signal()
    saved_changed = Signal()  # its path, or what is known to be on disk
    refused = Signal(str)

    def __init__(self, project: Project, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.undo_stack = QUndoStack(self)
        self.data = DataStore(self)
        self.data.changed.connect(self._data_arrived)
        self.data.refused.connect(self.refused)
        self.report = Report()
        self.open(project, None)

    def open(self, project: Project, path: Path | None) -> None:
        self.project = self._saved = project
        self.path = path
        self._table_paths: dict[str, str] = {}
        self._classified: dict[int, bool] = {}
        self._awaiting_defaults: Design | None = None
        self.undo_stack.clear()
        self.data.forget()
        self.replaced.emit()
        self._set_design(project.design)
        self.runs_changed.emit()
        self.saved_changed.emit()
        self.opened.emit()

    @property
    def title(self) -> str:
        return self.path.stem if self.path else "Untitled"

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
        return self.project != replace(self._saved, view=self.project.view)

    @property
    def embeds_table(self) -> bool:
        source = self.design.source
        return isinstance(source, TableFile) and source.sha256 in self.project.embedded

    def set_embedding(self, wanted: bool) -> None:
        """Whether the table now in use is saved inside the file."""
        source = self.to_save().design.source
        if not isinstance(source, TableFile):
            return

        def keep(content: bytes | None) -> None:
            tables = {k: v for k, v in self.project.embedded.items() if k != source.sha256}
            self.change(embedded=tables if content is None else {**tables, source.sha256: content})
            self.saved_changed.emit()

        def refuse(problem: TalwegError) -> None:
            self.refused.emit(
                str(problem) if wanted else "This is the only copy of the table, so it stays."
            )
            self.saved_changed.emit()

        self.data.reading_began.emit(f"Reading {source.title}…")
        # Either way the table must be on disk: to be copied in, or to be relied on.
        self.data.reading.request(
            lambda _: linked_bytes(source),
            lambda content: keep(content if wanted else None),
            refuse,
        )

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
            self.undo_stack.push(SwapDesign(text, self.design, design, self._set_design, streak))

    def edit_graph(self, text: str, graph: Graph, streak: Hashable = None) -> None:
        self.edit(text, self.design.replace(graph=graph), streak)

    def choose_data(
        self,
        source: Source,
        content: bytes | None = None,
        then: Callable[[], object] | None = None,
        folder: Path | None = None,
    ) -> None:
        """Reads it in the background, then switches to it. `content` is embedded.

        A published set comes from `folder` if that is given, else it may be downloaded.
        """

        def switch(linked: Source, table: Table) -> None:
            if isinstance(linked, TableFile):
                self._table_paths[linked.sha256] = linked.path
                if content is not None:
                    self.change(embedded={**self.project.embedded, linked.sha256: content})
            design = self.design.with_source(linked, table)
            outgrown = isinstance(linked, TableFile | Published) and is_example(self.design)
            if outgrown:
                design = design.replace(data=DataSettings())
            self.edit(f"Use {linked.title}", design, linked)
            self._awaiting_defaults = self.design if outgrown else None
            if self.data.problem:  # a table that was missing has been found
                self.reload_data()
            if then:
                then()

        self.data.read(source, switch, content, folder)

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
        self.project = self.project.with_design(design)
        self.data.follow(self.project, again=again)
        self._recheck()

    def _data_arrived(self) -> None:
        """The example's small network gives way to one that suits a table, as one step of undo."""
        if self._awaiting_defaults is self.design:
            self.use_defaults(streak=self.design.source)
        self._awaiting_defaults = None
        self._recheck()

    def _recheck(self) -> None:
        design = self.design
        needs_gradient = design.training.needs_gradient
        self.report = check(design.graph, self.data.shape, needs_gradient=needs_gradient)
        if table := self.data.table_of(design.source):
            self._classified = design.classifies(table)
        elif self.report.heads:
            self._classified = {i: bool(head.classes) for i, head in self.report.heads.items()}
        self.design_changed.emit()
