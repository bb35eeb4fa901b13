"""A loop's first steps side by side. It covers the canvas, and cannot be edited."""

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QWidget

from talweg.errors import GraphError
from talweg.network import Graph, Report
from talweg.network.groups.level import Level
from talweg.network.groups.unrolling import unrolled_in_time
from talweg_app.editor.viewport import Viewport
from talweg_app.theme import theme


class UnrolledView(Viewport):
    refused = Signal(str)

    def __init__(self, canvas: QWidget) -> None:
        super().__init__()
        self.setParent(canvas)
        self.setAccessibleName("The loop, unrolled")
        self.setContextMenuPolicy(canvas.contextMenuPolicy())
        canvas.installEventFilter(self)
        theme().changed.connect(self.graph_scene.repaint)
        self.hide()

    def show_loop(self, level: Level | None, covered: int = 0) -> None:
        """Shows the open group of a level, or with None makes way for the canvas."""
        self.setVisible(level is not None)
        if level is None or level.group is None:
            return
        self.covered = covered
        self.graph_scene.mirror(Level(Graph()), Report())  # so that nothing glides
        try:
            self.graph_scene.mirror(unrolled_in_time(level.graph, level.group, self.room), Report())
        except GraphError as problem:
            self.refused.emit(f"This loop cannot be drawn unrolled. {problem}")
        self.fit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if (
            isinstance(watched, QWidget)
            and watched is self.parent()
            and event.type() == QEvent.Type.Resize
        ):
            self.setGeometry(watched.rect())
        return super().eventFilter(watched, event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.refused.emit("Switch off Unrolled to edit the loop.")

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        """Keeps the click from the canvas beneath."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()  # the canvas takes it
