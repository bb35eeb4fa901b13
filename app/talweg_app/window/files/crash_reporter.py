"""What the user sees of an error that nobody expected."""

import platform
import sys
import traceback
from types import TracebackType

import numpy as np
import PySide6
from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication, QMessageBox, QWidget

import talweg
from talweg_app.window.files.dialogs import message_box
from talweg_app.window.files.project_files import Files
from talweg_app.window.files.recovery import Recovery

_Role = QMessageBox.ButtonRole


def versions() -> str:
    """The versions of Talweg, its libraries and the system.

    The modules are asked themselves, because a built app has no package metadata.
    """
    return (
        f"Talweg {talweg.__version__}, NumPy {np.__version__}, PySide6 {PySide6.__version__}, "
        f"Python {platform.python_version()}, {platform.system()} {platform.release()}"
    )


class CrashReporter(QObject):
    def __init__(self, window: QWidget, files: Files, recovery: Recovery) -> None:
        super().__init__(window)
        self._window, self._files, self._recovery = window, files, recovery
        self._reported: set[str] = set()
        self._details = ""
        self._box: QMessageBox | None = None

    def report(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        """Reports an uncaught exception, as `sys.excepthook`.

        A fault in painting comes on every frame, so each is reported once.
        """
        place = "".join(traceback.format_tb(trace))
        if place in self._reported:
            return
        self._reported.add(place)
        sys.__excepthook__(kind, error, trace)
        self._details += "".join(traceback.format_exception(kind, error, trace))
        # Each is an event of its own, so that neither fails with the other or with this one.
        QTimer.singleShot(0, self, self._recovery.save_now)
        QTimer.singleShot(0, self, self._show)

    def _show(self) -> None:
        if self._box is None:
            text = (
                "Something went wrong inside Talweg. Your work is still here: save it, and then "
                "start Talweg again.\n\nIf you report this, please include the details."
            )
            self._box = box = message_box(self._window, text, QMessageBox.Icon.Critical)
            box.setWindowModality(Qt.WindowModality.NonModal)
            box.addButton("Save As…", _Role.AcceptRole).clicked.connect(self._save)
            copy = box.addButton("Copy the Details", _Role.ActionRole)
            copy.clicked.disconnect()  # the box stays open
            copy.clicked.connect(self._copy)
            box.addButton(QMessageBox.StandardButton.Close)
            box.finished.connect(self._forget_box)
        try:
            self._box.setDetailedText(f"{versions()}\n\n{self._details}")
        finally:  # it offers to save, which matters more than the details
            self._box.show()

    def _save(self) -> None:
        self._files.save_as()

    def _copy(self) -> None:
        if self._box:
            QApplication.clipboard().setText(self._box.detailedText())

    def _forget_box(self) -> None:
        self._box = None
