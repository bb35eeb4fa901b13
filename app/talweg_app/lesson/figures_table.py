"""The page's networks, one a row, with their figures once they have been run."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QTableView

from talweg.lessons.measures import FIGURES
from talweg_app.controllers.lessons import LessonController
from talweg_app.document import Document
from talweg_app.widgets.basics import tooltip
from talweg_app.widgets.cells import CellsView
from talweg_app.widgets.keys import keeps_keys

_MOST_IN_SIGHT = 5


class FiguresTable(CellsView):
    def __init__(self, document: Document, lessons: LessonController) -> None:
        super().__init__("The page's networks", "")
        self._document, self._lessons = document, lessons
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        self.clicked.connect(self._choose)
        keeps_keys(self, dict.fromkeys(("Return", "Enter", "Space"), self._choose))

    def refresh(self) -> None:
        if not (page := self._lessons.page):
            return
        rows, figures = list(map(self._lessons.figures_of, page.setups)), page.figures
        columns = {FIGURES[n].title: [FIGURES[n].spelled(r.get(n)) for r in rows] for n in figures}
        names = [setup.name + " ✎" * setup.is_changed for setup in page.setups]
        self.show_columns({"": names, **columns})
        meanings = (FIGURES[name].explained for name in figures)
        self.setToolTip(
            tooltip("\n".join(["Click a row to see its network. ✎ marks your changes.", *meanings]))
        )
        self.selectRow(self._document.place.row)
        self.setVisible(bool(rows))
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        """Sizes the table. The names take whatever width the figures leave."""
        header, model = self.horizontalHeader(), self.model()
        for place in range(1, model.columnCount()):
            self.resizeColumnToContents(place)
        left = self.viewport().width() - header.length() + self.columnWidth(0)
        self.setColumnWidth(0, max(left, 4 * self.fontMetrics().height()))
        rows = min(model.rowCount(), _MOST_IN_SIGHT) * self.verticalHeader().defaultSectionSize()
        bar = self.horizontalScrollBar().sizeHint().height()
        self.setFixedHeight(header.sizeHint().height() + rows + 2 + bar)

    def _choose(self) -> None:
        self._lessons.choose(self.currentIndex().row())
