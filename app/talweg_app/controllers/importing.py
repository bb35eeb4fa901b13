"""Choosing data: it is read in the background, and then becomes the design's or a new project's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from talweg.data import File, Published, ReadOptions, Source, TableFile
from talweg.data.notes import Decision, Unreadable
from talweg.data.table import Table
from talweg.errors import TalwegError
from talweg.network.kinds.pretrained import Pretrained
from talweg.platforms import real_path
from talweg.pretrained import models
from talweg.pretrained.choice import WithoutWeights
from talweg.training.design import identity
from talweg.training.job import Job
from talweg_app.document import Document
from talweg_app.document.starters import is_starter, new_job
from talweg_app.workers import GivenUp


@dataclass(frozen=True)
class Refusal:
    """A table that could not be read, kept so that the user can say how and try again."""

    source: TableFile
    problem: Unreadable
    read: Callable[[TableFile], object]

    @property
    def file(self) -> File:
        """The file that could not be read: the table's own or its test file."""
        return (self.problem.is_test_file and self.source.test) or self.source

    def retry(self, options: ReadOptions) -> None:
        self.read(self.source.with_files(lambda f: {"options": options} if f is self.file else {}))


class Importer(QObject):
    table_read = Signal()  # the user's own table was read, and they should see how
    job_wanted = Signal(object, object, bool)  # a project, what follows, whether it is saved
    refusal_changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.document, self._source = document, document.design.source
        self.refusal: Refusal | None = None
        self._after_reading: list[Callable[[], object]] = []
        document.replaced.connect(self.drop_refusal)
        document.design_changed.connect(self._follow_source)

    def set_embedding(self, wanted: bool) -> None:
        """Sets whether the used columns of the table and its test file are saved in the project."""
        document = self.document
        source, table = document.to_save().design.source, document.data.table
        if not (isinstance(source, TableFile) and table):
            return

        def keep(_: object = None) -> None:
            own = {source.cells, *(file.sha256 for file in source.files)}
            others = {k: v for k, v in document.project.embedded.items() if wanted or k not in own}
            document.change(embedded=others | {source.cells: table} if wanted else others)
            document.saved_changed.emit()

        def refuse(_: TalwegError) -> None:
            document.refused.emit("This is the only copy of the table, so it stays.")
            document.saved_changed.emit()

        if wanted:
            keep()
        else:  # the copy is dropped only once the file on disk proves readable
            document.data.reading_began.emit(f"Reading {source.title}…")
            bare = replace(document.project, embedded={})
            document.data.reading.request(partial(bare.table_of, source), keep, refuse)

    def choose_data(
        self,
        source: Source,
        content: bytes | None = None,
        then: Callable[[], object] | None = None,
        folder: Path | None = None,
        text: str = "",
    ) -> None:
        """Reads a source in the background, then switches to it. Pasted `content` is embedded.

        With `text`, which names the edit, the design stays. Otherwise, going to or from a table of
        the user's starts a new project, so that two tables are never mixed in one.
        A published set comes from `folder` if that is given, else it may be downloaded.
        """
        document = self.document

        def switch(linked: Source, table: Table) -> None:
            self.drop_refusal()
            waiting, self._after_reading = [*filter(None, [then]), *self._after_reading], []
            before = document.to_save().design.source
            is_own = isinstance(before, TableFile) or isinstance(linked, TableFile)
            is_being_taught = document.project.lesson and (
                document.is_writing or not isinstance(linked, TableFile)
            )
            if is_own and not (text or is_being_taught or _are_one_table(before, linked)):
                self._start_job(linked, table, content, waiting)
                return
            try:
                self._use(before, linked, table, text)
            except TalwegError as problem:
                document.refuse(problem)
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
            document.refused.emit(str(problem))

        document.data.read(source, switch, content, folder, document.to_save(), refuse)

    def after_reading(self, step: Callable[[], object]) -> bool:
        """Defers a step until the table being read is in use, and returns whether it did."""
        if self.document.data.is_reading_table:
            self._after_reading = [step]
        return self.document.data.is_reading_table

    def use_other_rows(self, path: Path, then: Callable[[], object] | None = None) -> None:
        """Applies the same design to another table, which is read as the present one was."""
        source = self.document.design.source
        options = source.options if isinstance(source, TableFile) else ReadOptions()
        other = TableFile(path=str(path), options=options.replace(skip_footer=None))
        self.choose_data(other, then=then, text=f"Use the rows of {other.title}")

    def _start_job(
        self,
        source: Source,
        table: Table,
        content: bytes | None,
        waiting: list[Callable[[], object]],
    ) -> None:
        def begin() -> None:
            self.document.await_defaults()
            if isinstance(source, TableFile):
                self.table_read.emit()
            for step in waiting:
                step()

        project = new_job(source, table)
        if content is not None and isinstance(source, TableFile):
            project = replace(project, embedded={source.sha256: content, source.cells: table})
        self.job_wanted.emit(project, begin, content is None)

    def _use(self, before: Source, linked: Source, table: Table, text: str) -> None:
        """Switches to a table, and keeps the network.

        A starter network gives way to one that suits a published set. So does any network on the
        way to or from a built-in set of sequences or series, on which it would be of no use.
        """
        document = self.document
        is_same = _are_one_table(before, linked)
        if isinstance(linked, TableFile):
            document.table_paths |= {file.sha256: file.path for file in linked.files}
        if is_same and not text:  # opened again, with no word of how to read it
            design = document.to_save().design
        elif is_same or not isinstance(linked, TableFile):
            design = document.design.with_source(linked, table)
        else:
            design = document.project.on_rows(linked, table)
        if isinstance(linked, TableFile) and isinstance(before, TableFile):
            if is_same and before.cells in document.project.embedded:
                document.change(embedded={**document.project.embedded, table.digest: table})
            if linked.test and not before.test:
                design = design.replace(data=design.data.replace(own_test=True))
        was = document.data.table
        has_steps = any(c.sequence for each in filter(None, (was, table)) for c in each.columns)
        changes_kind = not (text or is_same) and (
            has_steps or document.design.data.forecast or Job().data_settings(table).forecast
        )
        outgrown = changes_kind or (isinstance(linked, Published) and is_starter(document.design))
        if outgrown:
            design = design.replace(data=Job().data_settings(table))
        document.edit(text or f"Use {linked.title}", design, linked)
        if outgrown:
            document.await_defaults(linked)
        if document.data.problem:  # a table that was missing has been found
            document.reload_data()
        if isinstance(linked, TableFile) and identity(design.source) != identity(before):
            self.table_read.emit()
            if getattr(before, "path", "") == linked.path and not is_same:
                document.refused.emit(f"{linked.title} has changed, and was read as it is now.")

    def read_with(self, options: ReadOptions, text: str = "Change how the table is read") -> None:
        self.choose_data(self.document.to_save().design.source.replace(options=options), text=text)

    def choose_test_file(self, path: Path | None) -> None:
        test = File(path=str(path)) if path else None
        text = f"Test on {path.name}" if path else "Remove the test file"
        self.choose_data(self.document.to_save().design.source.replace(test=test), text=text)

    def relocate(self, file: File, path: Path) -> None:
        """Looks for one of the table's files at another path, where its checksum must match."""
        document = self.document
        document.table_paths[file.sha256] = str(real_path(path))
        document.put(f"Locate {file.title}", document.to_save().design)
        document.reload_data()

    def download_model(self, name: str, revision: str = "") -> None:
        """Fetches a pretrained model, once the user has agreed to that, and puts it to use."""
        data = self.document.data
        data.reading_began.emit(f"Downloading {name}…")
        job = partial(models.download, name, revision=revision)
        data.reading.request(job, lambda _: self.use_model("auto"), self._refuse_download)

    def use_model(self, model: str) -> None:
        """Brings in a pretrained model. A network of the user's own stays as it is."""
        document = self.document
        nodes = [n for n in document.graph.nodes if isinstance(n.op, Pretrained)]
        if nodes and model != "auto":
            changes = {node.id: {"op": node.op.replace(model=model)} for node in nodes}
            document.edit_graph("Use a pretrained model", document.graph.changed(changes))
        elif not (nodes or document.project.lesson) and document.has_defaults():
            document.restore_defaults(model)
        else:
            document.reload_data()
            if not (nodes or document.project.lesson):
                document.refused.emit(
                    "Your own network stays as it is. To use the pretrained model, drag Pretrained "
                    "in from the palette, or choose Edit > Use the Default Network."
                )

    def _refuse_download(self, problem: TalwegError) -> None:
        if isinstance(problem, models.MissingWeights):
            self.document.refused.emit(problem.fault)
        else:
            self.document.refuse(problem)

    def drop_refusal(self) -> None:
        if self.refusal:
            self.refusal = None
            self.refusal_changed.emit()

    def reverse(self, decision: Decision) -> None:
        """Makes the edit that undoes what a default did."""
        document = self.document
        if isinstance(decision, WithoutWeights):
            self.download_model(decision.model)
        elif decision.changes.keys() <= ReadOptions.model_fields.keys():
            if isinstance(source := document.design.source, TableFile):
                self.read_with(source.options.replace(**decision.changes), decision.reversal)
        else:
            data = document.design.data.with_changes(decision.changes)
            document.edit(decision.reversal, document.design.replace(data=data))

    def _follow_source(self) -> None:
        before, self._source = self._source, self.document.design.source
        if before != self._source:
            self.drop_refusal()


def _are_one_table(first: Source, second: Source) -> bool:
    return isinstance(first, TableFile) and first.sha256 == getattr(second, "sha256", None)
