"""Workers stand aside while the GUI thread is busy.

The GUI thread gives up the interpreter lock at many Qt calls, and beside a busy worker it must
wait to win it back each time. One frame then takes most of a second.
"""

import gc
import sys
import threading
from functools import cache

from PySide6.QtCore import QEvent, QObject, QTimer

from talweg.compute.parallel import OneBlasThread

_LONGEST_WAIT = 0.1  # seconds, so that a blocked GUI thread cannot stop the workers for good
_BUSY_EVENTS = frozenset(
    {
        QEvent.Type.Expose,
        QEvent.Type.KeyPress,
        QEvent.Type.MouseButtonDblClick,
        QEvent.Type.MouseButtonPress,
        QEvent.Type.MouseButtonRelease,
        QEvent.Type.MouseMove,
        QEvent.Type.Resize,
        QEvent.Type.UpdateRequest,
        QEvent.Type.Wheel,
    }
)

_gui_idle = threading.Event()
_gui_idle.set()


def yield_to_gui() -> None:
    """Waits briefly while the GUI thread is busy. Workers call it between pieces of work."""
    if not _gui_idle.is_set():
        _gui_idle.wait(_LONGEST_WAIT)


class GuiPriority(QObject):
    """Makes workers wait while the GUI is busy.

    It lives on the GUI thread. Install it as an event filter on a window.
    """

    def __init__(self) -> None:
        super().__init__()
        sys.setswitchinterval(0.001)
        OneBlasThread().__enter__()  # for good: idle BLAS threads spin, and starve the window
        gc.disable()  # on a worker thread the collector could free a Qt object, and crash
        self._drained = QTimer(self, singleShot=True, interval=0)
        self._drained.timeout.connect(self._end_turn)

    def hold(self) -> None:
        """Keeps the workers waiting until the events now queued have been handled."""
        _gui_idle.clear()
        self._drained.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _BUSY_EVENTS:
            self.hold()
        return False

    def release(self) -> None:
        _gui_idle.set()

    def _end_turn(self) -> None:
        counts, thresholds = gc.get_count(), gc.get_threshold()
        due = [age for age in range(3) if counts[age] > thresholds[age]]
        if due:
            gc.collect(due[-1])
        self.release()


@cache
def gui_priority() -> GuiPriority:
    return GuiPriority()
