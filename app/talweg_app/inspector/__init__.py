"""The settings of the selected node, of training and of the data."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QTabWidget, QWidget

from talweg_app.controllers.session import Session
from talweg_app.editor.canvas import Canvas
from talweg_app.inspector.data_page import DataPage
from talweg_app.inspector.node_page import NodePage
from talweg_app.inspector.training_page import TrainingPage
from talweg_app.widgets.layouts import Scrolling


class Inspector(QTabWidget):
    escaped = Signal()

    def __init__(self, session: Session, canvas: Canvas) -> None:
        super().__init__()
        self.training = TrainingPage(session.document, session.comparisons)
        self.data = DataPage(session.importer)
        self.node = NodePage(session.document, canvas)
        self.tabBar().setAccessibleName("Settings")
        for title, page in (("Training", self.training), ("Data", self.data), ("Node", self.node)):
            self.addTab(Scrolling(page, least_ems=22), title)
        canvas.graph_scene.selection_changed.connect(self._follow_selection)

    def suit(self, workspace: str) -> None:
        """Shows only the pages that belong to this workspace."""
        for index in range(3):
            is_own = workspace != "Build" if index == 1 else workspace != "Data"
            self.setTabVisible(index, is_own)
        self.setCurrentIndex(1 if workspace == "Data" else 0)
        self._follow_selection()

    def show_page(self, page: QWidget) -> None:
        if self.isTabVisible(index := (self.training, self.data, self.node).index(page)):
            self.setCurrentIndex(index)

    def open_node(self) -> None:
        self.show_page(self.node)
        self.node.focus_first_field()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.escaped.emit()
        else:
            super().keyPressEvent(event)

    def _follow_selection(self) -> None:
        if self.node.has_nodes:
            self.show_page(self.node)
        elif self.node.isVisible():
            self.show_page(self.training)
