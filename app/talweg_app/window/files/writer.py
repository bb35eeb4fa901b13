"""Writes what the user exports, one file after another, off the GUI thread."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from talweg_app.workers import Worker

Save = Callable[[], tuple[str, ...] | None]
"""Writes one file. It may give notes on what it wrote."""


class Writer(QObject):
    saved = Signal(str)
    noted = Signal(str)
    refused = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._waiting: list[tuple[Save, Path]] = []
        self._worker = Worker("exporting", self, writes=True)
        self._worker.busy_changed.connect(self._write_next)

    def write(self, save: Save, path: Path) -> None:
        self._waiting.append((save, path))
        self._write_next()

    def _write_next(self) -> None:
        if self._waiting and not self._worker.busy:
            save, path = self._waiting.pop(0)
            self._worker.request(
                lambda _: save(),
                partial(self._written, path),
                lambda problem: self.refused.emit(str(problem)),
            )

    def _written(self, path: Path, notes: tuple[str, ...] | None) -> None:
        (self.noted if notes else self.saved).emit(
            " ".join([f"Saved {path.name}.", *(notes or ())])
        )
