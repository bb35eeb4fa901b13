"""talweg [FILE] [--train]"""

import gc
import os
import signal
import socket
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from talweg.errors import TalwegError
from talweg_app.cli.terminal import ending_signals
from talweg_app.system import display_advice

if TYPE_CHECKING:
    from talweg_app.window.application import Application
    from talweg_app.window.main_window import MainWindow


def run(arguments: Namespace) -> int:
    gc.disable()  # starting makes no garbage, and from then on the GUI thread collects
    from talweg.data import source_for
    from talweg_app.shipped import as_opened, network_path

    project = source = path = None
    if arguments.file and (path := network_path(arguments.file)):
        project = as_opened(path)
    elif arguments.file:
        source = source_for(arguments.file)
    application = start_application()

    from talweg_app.document.starters import example
    from talweg_app.window.main_window import MainWindow

    window = MainWindow(example())
    then = window.trainer.train if arguments.train else None
    if source:
        window.session.importer.choose_data(source, then=then)
    elif project:
        window.files.replace_project(project, path, then)
    elif then:
        then()
    return serve(application, window)


def serve(application: "Application", window: "MainWindow") -> int:
    """Shows the window until it is closed, and gives the exit status."""
    from PySide6.QtCore import QSettings

    from talweg_app.workers import Worker

    application.file_wanted.connect(lambda file: window.files.open(Path(file)))
    gc.freeze()
    sys.excepthook = window.crash_reporter.report
    window.show()
    try:
        with _rescued_at_signals(window.rescue):
            status = application.exec()
    finally:
        window.shut_down()
    if Worker.any_alive(window):  # the BLAS would wait for it, or be unloaded beneath it
        QSettings().sync()
        os._exit(status)
    return status


@contextmanager
def _rescued_at_signals(rescue: Callable[[], None]) -> Iterator[None]:
    """Within this context, a signal that ends the program calls `rescue` first.

    Python's handlers cannot run while Qt waits, so the signal wakes it through a socket.
    """
    from PySide6.QtCore import QSocketNotifier

    def end() -> None:
        number = heard.recv(1)[0]
        try:
            rescue()
        finally:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    heard, told = socket.socketpair()
    with heard, told:
        told.setblocking(False)
        signal.set_wakeup_fd(told.fileno())
        for number in ending_signals():
            signal.signal(number, lambda *_: None)
        notifier = QSocketNotifier(heard.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(end)
        try:
            yield
        finally:
            notifier.setEnabled(False)
            signal.set_wakeup_fd(-1)


def start_application() -> "Application":
    try:
        from talweg_app.window.application import Application
    except ImportError as error:
        raise TalwegError(display_advice(str(error))) from None
    return Application()
