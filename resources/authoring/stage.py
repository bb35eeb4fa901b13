"""A real window, with settings of its own, to take pictures of."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QSettings, QStandardPaths, Qt
from PySide6.QtWidgets import QApplication

from talweg_app.cli.commands.window import start_application
from talweg_app.document.starters import example
from talweg_app.window.main_window import MainWindow
from talweg_app.workers import Worker


@contextmanager
def staged(width: int = 1366, height: int = 740) -> Iterator[MainWindow]:
    start_application()
    QStandardPaths.setTestModeEnabled(True)
    with tempfile.TemporaryDirectory() as folder:
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        window = MainWindow(example())
        window.recovery.timer.blockSignals(True)
        window.setWindowState(Qt.WindowState.WindowNoState)
        window.resize(width, height)
        window.show()
        try:
            yield window
        finally:
            window.shut_down()


def wait(seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        QApplication.processEvents()
        time.sleep(0.002)


def settle(window: MainWindow) -> None:
    wait(0.1)
    while any(worker.busy for worker in window.findChildren(Worker)):
        wait(0.1)
