import gc
import sys
import threading

import pytest
from PySide6.QtCore import QCoreApplication, QEvent, QSettings, Qt
from PySide6.QtWidgets import QApplication

from talweg_app.document.starters import example
from talweg_app.panels.surface import panel as surface
from talweg_app.theme import theme
from talweg_app.window.files import recovery
from talweg_app.window.main_window import MainWindow
from tests.support.gui import User
from tests.support.screen import XUser


@pytest.fixture
def launch(qtbot, tmp_path, monkeypatch):
    """Opens windows with settings of their own, and checks that they leave nothing behind."""
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    QApplication.setOrganizationName("Talweg")
    monkeypatch.setattr(recovery, "unsaved_folder", lambda: tmp_path / ".unsaved")
    monkeypatch.setattr(surface, "_FINE", 27)  # every window draws one, and few tests look at it
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / ".ini"))
    threads, interval, users = set(threading.enumerate()), sys.getswitchinterval(), []

    def launch(project=None):
        window = MainWindow(project or example())
        on_screen = QApplication.platformName() == "xcb"
        if not on_screen:
            window.setWindowState(Qt.WindowState.WindowNoState)
            window.resize(1366, 740)
        window.show()
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        users.append((XUser if on_screen else User)(window, qtbot))
        users[-1].settle()
        return users[-1]

    yield launch
    for user in users:
        user.window.shut_down()
        user.window.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    if theme().scale != 1:
        theme().present(False)
    QApplication.instance().setStyleSheet("")  # as at a real start: it slows building a window
    theme()._is_applied = False
    QApplication.clipboard().clear()  # without a screen, Qt frees it after Python has gone
    gc.collect()
    gc.freeze()  # so that the next test need not look through what this one imported
    gc.enable()
    sys.setswitchinterval(interval)
    left = [thread for thread in set(threading.enumerate()) - threads if thread.name != "core"]
    for thread in left:  # closing does not wait for one that is between two checks for canceling
        thread.join(30)
    assert not [thread.name for thread in left if thread.is_alive()]
    assert not [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]


@pytest.fixture
def user(launch):
    return launch()


@pytest.fixture
def own_table(tmp_path):
    """A table with a text column and missing cells."""
    rows = [
        f"{'' if i % 11 == 3 else i * 7 % 23 + 20 * (i % 2)},{'north' if i % 3 else 'south'},"
        f"{i * 5 % 17 / 4},{'yes' if i % 2 else 'no'}"
        for i in range(120)
    ]
    path = tmp_path / "own.csv"
    path.write_text("\n".join(["age,region,score,bought", *rows]))
    return path
