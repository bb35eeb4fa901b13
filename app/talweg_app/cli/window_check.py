"""Tries About and the crash dialog as a user would. A built app runs it for `--check-window`."""

import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from PySide6.QtCore import QSettings, QStandardPaths, Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMessageBox, QWidget

import talweg
from talweg.files import SUFFIX, open_project
from talweg_app.cli.commands.window import serve, start_application
from talweg_app.cli.terminal import note
from talweg_app.document.starters import example
from talweg_app.window.files.recovery import unsaved_folder
from talweg_app.window.main_window import MainWindow
from talweg_app.window.manual import Reader

_PATIENCE = 60  # seconds, for each step
_PLANTED = "This error is planted, to check the crash dialog."
_SEED = 12345  # the edit that stands for unsaved work

Dialog = TypeVar("Dialog", bound=QWidget)


def check_window() -> int:
    """Runs the check, and returns the exit status.

    The user's own settings and unsaved work are left alone.
    """
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    QStandardPaths.setTestModeEnabled(True)
    with TemporaryDirectory(prefix="talweg-") as folder:
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        application = start_application()
        window = MainWindow(example())
        steps = _steps(window, Path(folder, f"rescued{SUFFIX}"))

        def advance() -> None:
            try:
                next(steps)
                QTimer.singleShot(20, window, advance)
            except StopIteration:
                note("About and the crash dialog work.")
                application.exit(0)
            except Exception:
                traceback.print_exc()
                application.exit(1)

        QTimer.singleShot(0, window, advance)
        return serve(application, window)


def _steps(window: MainWindow, path: Path) -> Iterator[None]:
    """The steps of the check. It yields whenever the window needs to handle events."""
    next(a for a in window.findChildren(QAction) if "About Talweg" in a.text()).trigger()
    yield from _until("About opens", lambda: _shown(QMessageBox))
    (about,) = _shown(QMessageBox)
    _require("About gives the version", talweg.__version__ in about.informativeText())
    if getattr(sys, "frozen", False):
        next(button for button in about.buttons() if button.text() == "Licenses…").click()
        yield from _until("the licenses open", lambda: _shown(Reader))
        (reader,) = _shown(Reader)
        _require("Qt's license is shown", "LESSER GENERAL" in reader.text.toPlainText())
        reader.close()
    about.close()

    document, earlier = window.document, _autosaved()
    training = document.design.training.replace(seed=_SEED)
    document.edit("Change seed", document.design.replace(training=training))
    window.recovery.timer.setInterval(2 * _PATIENCE * 1000)  # only the crash is to save it
    QTimer.singleShot(0, window, _crash)
    yield from _until("the crash dialog opens", lambda: _shown(QMessageBox))
    (crash,) = _shown(QMessageBox)
    _require("the details name the error", _PLANTED in crash.detailedText())
    yield from _until("the work is autosaved", lambda: _autosaved() - earlier)
    _require("the autosave holds the work", all(map(_holds_the_work, _autosaved() - earlier)))

    next(button for button in crash.buttons() if button.text() == "Save As…").click()
    yield from _until("Save As opens", lambda: _shown(QFileDialog))
    (dialog,) = _shown(QFileDialog)
    dialog.findChildren(QLineEdit, "fileNameEdit")[0].setText(str(path))
    dialog.accept()
    yield from _until("the work is saved", lambda: not document.modified)
    _require("the file holds the work", _holds_the_work(path))


def _crash() -> None:
    raise RuntimeError(_PLANTED)


def _shown(kind: type[Dialog]) -> list[Dialog]:
    return [w for w in QApplication.topLevelWidgets() if isinstance(w, kind) and w.isVisible()]


def _autosaved() -> set[Path]:
    return set(unsaved_folder().glob(f"*{SUFFIX}"))


def _holds_the_work(path: Path) -> bool:
    return open_project(path).design.training.seed == _SEED


def _until(what: str, condition: Callable[[], object]) -> Iterator[None]:
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        _require(what, time.monotonic() < deadline)
        yield


def _require(what: str, holds: bool) -> None:
    if not holds:
        raise AssertionError(f"The check that {what} has failed.")
