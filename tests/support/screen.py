"""A virtual X screen, and a user whose hands are xdotool."""

import os
import subprocess
from contextlib import contextmanager

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QApplication

from tests.support.gui import LEFT, MIDDLE, PLAIN, RIGHT, User

_BUTTONS = {LEFT: 1, MIDDLE: 2, RIGHT: 3}


@contextmanager
def virtual_screen():
    """The environment for a process that is to open its windows there."""
    arguments = "Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp"
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        try:
            display = f":{server.stdout.readline().strip()}"
            environment = os.environ | {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}
            manager = "openbox", "--startup", "echo ready"
            with subprocess.Popen(manager, env=environment, stdout=subprocess.PIPE) as windows:
                try:
                    windows.stdout.readline()
                    yield environment
                finally:
                    windows.terminate()
        finally:
            server.terminate()


class _Arrivals(QObject):
    def __init__(self):
        super().__init__()
        self.types = set()

    def eventFilter(self, watched, event):
        self.types.add(event.type())
        return False


class XUser(User):
    def _send(self, awaited, *command):
        arrivals = _Arrivals()
        QApplication.instance().installEventFilter(arrivals)
        subprocess.run(["xdotool", *map(str, command)], check=True)
        self.wait(lambda: awaited in arrivals.types)
        QApplication.instance().removeEventFilter(arrivals)
        QApplication.processEvents()

    def _move(self, within, point):
        # A new dialog counts as visible before the window manager has put it on the screen.
        self.wait(within.window().windowHandle().isExposed)
        place = within.window().mapToGlobal(point)
        x, y = place.x(), place.y()  # entering a window is not yet a move, hence two
        self._send(QEvent.Type.MouseMove, "mousemove", x - 1, y, "mousemove", x, y)

    def click_on(self, within, point, button=LEFT, keys=PLAIN):
        self._move(within, point)
        self._send(QEvent.Type.MouseButtonRelease, "click", _BUTTONS[button])

    def hover(self, point):
        self._move(self.window, point)

    def hold(self, point, button=LEFT):
        self.hover(point)
        self._send(QEvent.Type.MouseButtonPress, "mousedown", _BUTTONS[button])

    def release(self, point, button=LEFT):
        self._send(QEvent.Type.MouseButtonRelease, "mouseup", _BUTTONS[button])

    def press(self, *shortcuts):
        for shortcut in shortcuts:
            self._focused()
            self._send(QEvent.Type.Shortcut, "key", shortcut.lower())
