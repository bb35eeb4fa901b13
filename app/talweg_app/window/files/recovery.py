"""Autosave, and getting the work back after a crash.

Each window writes its own file, and holds a lock beside it. A file whose lock can be taken was
left by a window that is gone.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QStandardPaths, QTimer

from talweg.errors import FileError, TalwegError
from talweg.files import SUFFIX, Project, open_project, save_project
from talweg.progress import Progress, no_progress
from talweg_app.document import Document
from talweg_app.window.files.project_files import Files
from talweg_app.workers import Worker

_DELAY_MS = 5000
_REST = 30.0  # a large project is written that much less often


def unsaved_folder() -> Path:
    data = QStandardPaths.StandardLocation.AppLocalDataLocation
    return Path(QStandardPaths.writableLocation(data), "unsaved")


class Slot:
    """One file of unsaved work."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, QLockFile(str(path.with_suffix(".lock")))
        self._lock.setStaleLockTime(0)  # only the death of its process frees it

    @property
    def time(self) -> str:
        with suppress(OSError):
            return time.strftime("%d %B, %H:%M", time.localtime(self.path.stat().st_mtime))
        return "earlier"

    def take(self) -> bool:
        return self._lock.isLocked() or self._lock.tryLock(0)

    def release(self) -> None:
        self._lock.unlock()

    def delete(self) -> None:
        with suppress(OSError):
            for path in (self.path, *self.path.parent.glob(f".{self.path.name}.*.part")):
                path.unlink(missing_ok=True)


class Recovery(QObject):
    def __init__(self, document: Document, files: Files) -> None:
        super().__init__(document)
        self._document, self._files = document, files
        self._worker = Worker("autosave", self, writes=True)
        folder = unsaved_folder()
        found = map(Slot, sorted(folder.glob(f"*{SUFFIX}"), reverse=True))
        self.orphans = [slot for slot in found if slot.take()]  # the newest first
        self._slot = Slot(folder / f"{time.time_ns()}-{os.getpid()}{SUFFIX}")
        self._written: Project | None = None
        self._complained = False
        self.timer = QTimer(self, interval=_DELAY_MS, singleShot=True)
        self.timer.timeout.connect(self.save_now)
        changes = document.design_changed, document.runs_changed, document.lesson_changed
        for signal in (*changes, document.answers_changed):
            signal.connect(self._note_change)
        document.saved_changed.connect(self._follow_saving)

    def save_now(self) -> None:
        document = self._document
        if not document.modified:
            self._follow_saving()
        elif document.project is not self._written:
            self._written = document.project
            self._worker.request(self._writing(), _nothing, self._complain, rest=_REST)

    def save_at_once(self) -> None:
        """Saves unsaved work on the GUI thread. Call it after the workers have stopped."""
        with suppress(TalwegError):
            if self._document.modified:
                self._writing()(no_progress)

    def _writing(self) -> Callable[[Progress], None]:
        project, path = self._files.whole_project(), self._document.path
        view = {**project.view, "path": str(path) if path else None, "stamp": self._files.stamp}
        return partial(_write, replace(project, view=view), self._slot, self._may_write())

    def recover(self, slot: Slot) -> None:
        """Opens recovered work. Its file stays until the work has been saved or discarded."""

        def adopt() -> None:
            self.orphans.remove(slot)
            self._worker.request(partial(_delete, self._slot), _nothing, rest=0)
            self._slot = slot

        def arrived(project: Project) -> None:
            path = Path(text) if isinstance(text := project.view.get("path"), str) else None
            stamp = str(project.view.get("stamp"))
            if slot in self.orphans:
                self._files.replace_project(project, path, adopt, saved=False, stamp=stamp)

        self._files.opening.request(
            lambda _: open_project(slot.path), arrived, self._document.refuse
        )

    def discard(self, slot: Slot) -> None:
        if slot in self.orphans:
            self.orphans.remove(slot)
            slot.delete()
            slot.release()

    def finish(self, *, work_is_safe: bool) -> None:
        """Stops autosaving, and deletes its file if the work is safe.

        Call it after the workers have stopped.
        """
        self.timer.stop()
        if work_is_safe:
            self._slot.delete()
        for slot in (self._slot, *self.orphans):
            slot.release()

    def _may_write(self) -> bool:
        with suppress(OSError):
            self._slot.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self._slot.take()

    def _note_change(self) -> None:
        if not self.timer.isActive():
            self.timer.start()

    def _follow_saving(self) -> None:
        if self._document.modified:
            self._note_change()
        elif self._written or self._slot.path.exists():
            self._written = None
            self._worker.request(partial(_delete, self._slot), _nothing, rest=0)

    def _complain(self, problem: TalwegError) -> None:
        self._written = None  # so that the next call tries again
        if not self._complained:
            self._complained = True
            self._document.refused.emit(f"Autosave is not working, so save often. {problem}")


def _write(project: Project, slot: Slot, is_locked: bool, progress: Progress) -> None:
    if not is_locked:
        raise FileError(f"Cannot write in {slot.path.parent}: it is full or read-only.")
    save_project(project, slot.path, progress)


def _delete(slot: Slot, _: Progress) -> None:
    slot.delete()


def _nothing(_: None) -> None:
    """A callback that does nothing, for a job that has no result."""
