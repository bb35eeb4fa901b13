"""The Qt application."""

import os
import sys

from PySide6.QtCore import QEvent, QtMsgType, Signal, qInstallMessageHandler
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from talweg_app.system import display_advice


class Application(QApplication):
    file_wanted = Signal(str)  # macOS passes a double-clicked file as an event, not as an argument

    def __init__(self) -> None:
        complaints: list[str] = []

        def hear(kind: QtMsgType, _: object, message: str) -> None:
            if kind == QtMsgType.QtFatalMsg:  # Qt would abort as soon as this returns
                advice = display_advice(next(iter(complaints), message))
                print(f"talweg: {advice}", file=sys.stderr, flush=True)
                os._exit(1)
            complaints.append(message)

        qInstallMessageHandler(hear)
        super().__init__(["talweg"])
        qInstallMessageHandler(None)
        self.setOrganizationName("Talweg")
        self.setApplicationName("Talweg")
        self.setDesktopFileName("talweg")  # so that Linux gives the window its menu entry's icon

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self.file_wanted.emit(event.file())
            return True
        return super().event(event)
