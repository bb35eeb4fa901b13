"""The ways that a table comes in: opened, dropped on the window, or pasted."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

if TYPE_CHECKING:
    from talweg_app.window.main_window import MainWindow


class Intake(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window

    def paste(self) -> None:
        """Nodes, or else cells from a spreadsheet."""
        self._window.canvas.edits.paste()
