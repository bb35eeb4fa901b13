"""Writes what the user exports, one file after another, off the GUI thread."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from talweg_app.workers import Lane


class Writer(QObject):
    saved = Signal(str)
    refused = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._waiting: list[tuple[Callable[[], None], Path]] = []
        self._lane = Lane("exporting", self)
        self._lane.busy_changed.connect(self._write_next)

    def write(self, save: Callable[[], None], path: Path) -> None:
        self._waiting.append((save, path))
        self._write_next()

    def _write_next(self) -> None:
        if self._waiting and not self._lane.busy:
            save, path = self._waiting.pop(0)
            self._lane.request(
                lambda _: save(),
                lambda _: self.saved.emit(f"Saved {path.name}."),
                lambda problem: self.refused.emit(str(problem)),
            )
