"""New, Open, Recent and Save. Reading and writing happen off the GUI thread."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import JsonValue
from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QWidget

from talweg.data import File, TableFile
from talweg.data.sources import PICTURE_SUFFIXES
from talweg.files import SUFFIX, Project, is_project, save_project
from talweg.network.groups.library import GROUP_SUFFIX
from talweg.platforms import real_path
from talweg.progress import Progress
from talweg_app.controllers.session import Session
from talweg_app.document import Document
from talweg_app.document.starters import blank
from talweg_app.shipped import SHIPPED, as_opened
from talweg_app.widgets.keys import commit_typing
from talweg_app.window.files import dialogs
from talweg_app.workers import Worker

GROUPS = f"Talweg groups (*{GROUP_SUFFIX})"
NETWORKS = f"Talweg networks (*{SUFFIX})"
TABLES = (
    "Tables (*.csv *.tsv *.tab *.txt *.dat *.data *.train *.test *.gz *.xlsx *.xlsm *.xls *.ods "
    "*.xlsb *.parquet *.json *.jsonl *.ndjson *.dta *.zip *.bz2 *.xz "
    "*.arff *.npz *-ubyte);;All files (*)"
)
PICTURES = f"Pictures (*{' *'.join(PICTURE_SUFFIXES)})"
_MOST_RECENT = 8

Then = Callable[[], object]


class Files(QObject):
    group_chosen = Signal(object)  # its path
    saved = Signal(str)

    def __init__(
        self,
        window: QWidget,
        session: Session,
        view_state: Callable[[], dict[str, JsonValue]],
    ) -> None:
        super().__init__(window)
        self._window, self._document, self._trainer = window, session.document, session.trainer
        self._importer = session.importer
        self._view_state = view_state
        self.opening, self.saving = Worker("opening", self), Worker("saving", self, writes=True)
        self._after_saving: list[Then] = []
        # The stamp of the document's file, when it was last read or written.
        self.stamp: str | None = None
        self.saving.busy_changed.connect(self._saving_changed)
        self._importer.job_wanted.connect(self._start_job)

    @property
    def recent(self) -> list[Path]:
        return [Path(path) for path in QSettings().value("recent", [], list)]  # type: ignore[attr-defined]

    def new(self) -> None:
        self.replace_project(blank())

    def replace_project(
        self,
        project: Project,
        path: Path | None = None,
        then: Then | None = None,
        *,
        saved: bool = True,
        stamp: str | None = None,
    ) -> None:
        """Replaces the open project, once no work can be lost.

        Work that is not `saved` comes with the `stamp` that its file had then.
        """

        def switch() -> None:
            own = None if path and path.is_relative_to(SHIPPED) else path  # Save asks where
            self._document.open(project, own, saved=saved)
            self.stamp = _stamp(own) if own and saved else stamp
            if own:
                self._remember(own)
            if then:
                then()

        self.once_safe(switch)

    def _start_job(self, project: Project, then: Then, saved: bool) -> None:
        self.replace_project(project, None, then, saved=saved)

    def choose_other_rows(self) -> None:
        """Trains the same design on another table."""
        use = partial(self._importer.use_other_rows, then=self._trainer.restart)
        dialogs.choose_file(self._window, "Train on other rows", TABLES, use)

    def choose_network(self) -> None:
        dialogs.choose_file(self._window, "Open", f"{NETWORKS};;{TABLES};;{GROUPS}", self.open)

    def choose_table(self) -> None:
        dialogs.choose_file(self._window, "Open a table", TABLES, self.open)

    def choose_pictures(self) -> None:
        dialogs.choose_folder(self._window, "Open a folder of pictures", self.open)

    def open(self, path: Path, then: Then | None = None) -> None:
        """Opens a project or a table, or adds a group from its file.

        A project replaces the open one only once it has been read whole.
        """
        if is_project(path):
            self.opening.request(
                lambda _: as_opened(path),
                lambda project: self.replace_project(project, real_path(path), then),
                partial(dialogs.warn, self._window),
            )
        elif path.suffix.lower() == GROUP_SUFFIX:
            self.group_chosen.emit(path)
        else:
            self._importer.choose_data(TableFile(path=str(path)), then=then)

    def choose_test_file(self) -> None:
        dialogs.choose_file(self._window, "The test rows", TABLES, self._importer.choose_test_file)

    def locate(self, file: File) -> None:
        """Asks the user where the table in use, or its test file, now is."""
        relocate = partial(self._importer.relocate, file)
        if isinstance(file, TableFile) and file.is_folder:
            dialogs.choose_folder(self._window, f"Locate {file.title}", relocate)
        else:
            dialogs.choose_file(self._window, f"Locate {file.title}", TABLES, relocate)

    def save(self, then: Then | None = None) -> None:
        if (path := self._document.path) is None:
            self.save_as(then)
        elif self.saving.busy or _stamp(path) in (None, self.stamp):
            self._write(path, then)
        else:
            dialogs.ask(
                self._window,
                f"{path.name} has been changed by another program or window. Keep that version, "
                "and save yours under another name? If you choose No, yours replaces it.",
                {
                    dialogs.Button.Yes: partial(self.save_as, then),
                    dialogs.Button.No: partial(self._write, path, then),
                },
            )

    def save_as(self, then: Then | None = None) -> None:
        commit_typing()
        document = self._document
        suggestion = str(document.path or file_name_for(document) + SUFFIX)
        dialogs.choose_file(
            self._window, "Save", NETWORKS, partial(self._write, then=then), suggestion
        )

    def whole_project(self) -> Project:
        project = self._document.to_save()
        with suppress(Exception):  # a fault in some panel must not keep the work from being saved
            project = replace(project, view=self._view_state())
        return project

    def once_safe(self, then: Then) -> None:
        """Goes ahead when no work can be lost: it is saved, or the user has let it go."""
        commit_typing()
        if self.saving.busy:
            self._after_saving.append(partial(self.once_safe, then))
            return
        self._trainer.stop()
        if not self._document.modified:
            then()
            return
        dialogs.ask(
            self._window,
            f"Save the changes to {self._document.title} first?",
            {dialogs.Button.Save: partial(self.save, then), dialogs.Button.Discard: then},
        )

    def _write(self, path: Path, then: Then | None = None) -> None:
        if self.saving.busy:  # a save is never abandoned for a later one
            self._after_saving.append(partial(self._write, path, then))
            return
        commit_typing()
        as_of = self._document.project
        project, dataset = self.whole_project(), self._document.data.dataset

        def write(_: Progress) -> None:
            scored = project
            with suppress(MemoryError):
                scored = project.with_scores(dataset) if dataset else project
            save_project(scored, path)

        def written(_: None) -> None:
            self.stamp = _stamp(path)
            self._document.mark_saved(as_of, path)
            self._remember(path)
            self.saved.emit(f"Saved {path.name}.")
            if then:
                then()

        self.saving.request(write, written, partial(dialogs.warn, self._window))

    def _saving_changed(self) -> None:
        while self._after_saving and not self.saving.busy:
            self._after_saving.pop(0)()

    def _remember(self, path: Path) -> None:
        paths = dict.fromkeys(map(str, [path, *self.recent]))
        QSettings().setValue("recent", list(paths)[:_MOST_RECENT])


def file_name_for(document: Document) -> str:
    """A name to suggest for a project's file, without the suffix."""
    lesson, student = document.project.lesson, document.project.answers.student
    name = (lesson and lesson.title) or Path(document.design.source.title).stem
    return re.sub(r"[^\w ,-]", "", f"{name}, {student}" if student else name)


def _stamp(path: Path) -> str | None:
    """A file's modification time and size, to notice changes. None if there is no file."""
    with suppress(OSError):
        status = path.stat()
        return f"{status.st_mtime_ns} {status.st_size}"
    return None
