"""Shows the network's diagram, and asks which way it runs, in which colors, and where it goes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtSvgWidgets import QSvgWidget
from PySide6.QtWidgets import QDialog, QWidget

from talweg.files.diagram import DiagramStyle
from talweg_app.widgets.basics import Choice, button, described
from talweg_app.widgets.layouts import STRETCH, column, row
from talweg_app.workers import Worker


class DiagramDialog(QDialog):
    chosen = Signal(object, bool)  # the SVG's bytes, and whether it goes to the clipboard

    def __init__(
        self, window: QWidget, worker: Worker, draw: Callable[[DiagramStyle], str]
    ) -> None:
        super().__init__(window)
        self.setWindowTitle("Export a Diagram")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._worker, self._draw, self.svg = worker, draw, b""
        self.preview = described(QSvgWidget(), "The diagram", "")
        self.preview.setFixedSize(760, 420)
        self.direction = described(Choice({"across": "Across", "down": "Down"}), "Direction", "")
        self.colors = Choice({"color": "In color", "print": "For print"})
        described(self.colors, "Colors", "For print, it is black on white and gray.")
        self.copy = button("Copy", "To the clipboard.", partial(self._finish, copies=True))
        self.save = button("Save…", "As SVG, PDF or PNG.", partial(self._finish, copies=False))
        self.save.setDefault(True)
        cancel = button("Cancel", "", self.reject)
        choices = row(self.direction, self.colors, STRETCH, cancel, self.copy, self.save)
        self.setLayout(column(self.preview, choices, margin=10))
        self.direction.changed.connect(self._redraw)
        self.colors.changed.connect(self._redraw)
        self.finished.connect(worker.cancel)
        self._redraw()

    def _redraw(self) -> None:
        values: Any = self.direction.value, self.colors.value
        draw, style = self._draw, DiagramStyle(*values)
        self._offer(ready=False)
        self._worker.request(lambda _: draw(style).encode(), self._show)

    def _show(self, svg: bytes) -> None:
        self.svg = svg
        self.preview.load(svg)
        self.preview.renderer().setAspectRatioMode(Qt.AspectRatioMode.KeepAspectRatio)
        self._offer(ready=True)

    def _offer(self, *, ready: bool) -> None:
        self.copy.setEnabled(ready)
        self.save.setEnabled(ready)

    def _finish(self, *, copies: bool) -> None:
        self.accept()
        self.chosen.emit(self.svg, copies)
