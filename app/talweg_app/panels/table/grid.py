"""The cells, under their headings."""

from PySide6.QtCore import QPoint, Signal
from PySide6.QtGui import QContextMenuEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QTableView

from talweg.files.spreadsheet import as_text
from talweg_app.panels.table.headings import ColumnHeadings, RowHeadings
from talweg_app.panels.table.model import TableModel
from talweg_app.widgets.basics import described
from talweg_app.widgets.keys import keeps_keys


class TableView(QTableView):
    menu_wanted = Signal(int, QPoint)  # a column, and where on the screen
    row_menu_wanted = Signal(int, QPoint)

    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        described(
            self,
            "Cells",
            "The table as it was read. Enter changes the current column, and Shift+Space the row.",
        )
        self.cells = TableModel(self)
        self.headings = ColumnHeadings(self.cells, self)
        self.margin = RowHeadings(self.cells, self)
        self._names: list[str] = []
        self.setHorizontalHeader(self.headings)
        self.setVerticalHeader(self.margin)
        self.setModel(self.cells)
        self.setAlternatingRowColors(True)
        self.setCornerButtonEnabled(False)
        self.setStyleSheet(
            "QTableView { border: 1px solid palette(mid) }"
            "QTableCornerButton::section, QTableView::corner "
            "{ background: palette(base); border: 0 }"
        )
        self.setTabKeyNavigation(False)
        # Qt visits every cell of a selected row or column whenever it draws the heading.
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.headings.chosen.connect(self._ask_for_menu)
        self.margin.sectionPressed.disconnect()  # selecting a row would visit all its cells
        self.margin.sectionClicked.connect(self._ask_for_row_menu)
        copy = QKeySequence(QKeySequence.StandardKey.Copy).toString()
        opening = dict.fromkeys(("Return", "Enter", "Space"), self._ask_for_current)
        keeps_keys(self, {copy: self._copy, "Shift+Space": self._ask_for_current_row, **opening})

    def redraw(self) -> None:
        """Updates the grid after its model has changed.

        The same columns keep the widths that the user gave them.
        """
        names = [column.name for column in self.cells.columns]
        if names != self._names:
            self._names = names
            line = self.fontMetrics().height()
            self.margin.setMinimumSectionSize(line)
            self.margin.setDefaultSectionSize(line + 2)
            self.headings.fit()
            self.horizontalScrollBar().setValue(0)
        self.clearSpans()
        for row in self.cells.titles():
            self.setSpan(row, 0, 1, len(names))
        self.updateGeometries()
        for part in (self, self.headings, self.margin):
            part.viewport().update()

    def go_to(self, column: int) -> None:
        self.setCurrentIndex(self.cells.index(max(0, self.rowAt(0)), column))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        row = self.rowAt(event.pos().y())
        if row >= 0 and self.cells.data_row(row) is None:
            self._ask_for_row_menu(row)
        else:
            self._ask_for_current()

    def _ask_for_current_row(self) -> None:
        self._ask_for_row_menu(max(0, self.currentIndex().row()))

    def _ask_for_row_menu(self, row: int) -> None:
        corner = QPoint(0, self.rowViewportPosition(row) + self.rowHeight(row))
        self.row_menu_wanted.emit(row, self.viewport().mapToGlobal(corner))

    def _ask_for_current(self) -> None:
        self._ask_for_menu(max(0, self.currentIndex().column()))

    def _ask_for_menu(self, column: int) -> None:
        corner = QPoint(max(0, self.columnViewportPosition(column)), 0)
        self.menu_wanted.emit(column, self.viewport().mapToGlobal(corner))

    def _copy(self) -> None:
        if (index := self.currentIndex()).isValid():
            text = self.cells.text(index)
            QApplication.clipboard().setText(as_text(text))
