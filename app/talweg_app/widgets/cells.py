"""A read-only table of named columns. Only the cells in sight are ever turned into text."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QKeySequence
from PySide6.QtWidgets import QApplication, QTableView

from talweg.files.spreadsheet import as_text
from talweg.values import Array
from talweg_app.widgets.basics import LEFT, RIGHT, described, tooltip
from talweg_app.widgets.keys import keeps_keys

Index = QModelIndex | QPersistentModelIndex
Columns = Mapping[str, Array | Sequence[object]]
ROOT = QModelIndex()
_Role = Qt.ItemDataRole
SEND, SEND_TIP = "▸", "Look into this row."
_MOST_MEASURED = 40  # columns whose width is fitted to their cells
_MOST_COPIED = 10_000  # rows


def figure(value: object, digits: int = 6) -> str:
    """A number as it is shown, with a dash where there is none. Text stays as it is."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return "–"
    number: Any = value
    whole = 10**digits <= abs(number) < 1e15
    return format(number + 0, ".0f" if whole else f".{digits}g").replace("-", "−")


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.names: list[str] = []
        self.columns: list[Array | Sequence[object]] = []
        self.tints: Sequence[str] = ()
        self.formats: Mapping[str, str] = {}  # by column, where `figure` is not to choose
        self.order: Array | None = None  # the rows as they are shown, once they are sorted

    def cells(self, row: int) -> list[object]:
        return [column[self.place(row)] for column in self.columns]

    def place(self, row: int) -> int:
        return row if self.order is None else int(self.order[row])

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.columns[0]) if self.columns else 0

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return {_Role.DisplayRole: SEND, _Role.ToolTipRole: SEND_TIP}.get(_Role(role))
        if role == _Role.InitialSortOrderRole and "%" in self.formats.get(self.names[section], ""):
            return Qt.SortOrder.DescendingOrder.value
        if role == _Role.TextAlignmentRole:
            return RIGHT if section else LEFT
        return self.names[section] if role == _Role.DisplayRole else None

    def data(self, index: Index, role: int = 0) -> Any:
        if role == _Role.ForegroundRole and self.tints and not index.column():
            return QColor(self.tints[index.row()])
        if role == _Role.TextAlignmentRole:
            return RIGHT if index.column() else LEFT
        if role in (_Role.DisplayRole, _Role.ToolTipRole):
            text = figure(cell := self.columns[index.column()][self.place(index.row())])
            if form := self.formats.get(self.names[index.column()]):
                return (
                    format(cell, form).replace("-", "−")
                    if role == _Role.DisplayRole
                    else tooltip(text)
                )
            text = text.replace("\n", "↵")
            return text if role == _Role.DisplayRole else tooltip(text if len(text) > 20 else "")
        return None


class CellsView(QTableView):
    refused = Signal(str)
    sent = Signal(int)  # a row, by its arrow or by Enter; see `offer_sending`

    def __init__(self, name: str, tip: str) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setAlternatingRowColors(True)
        described(self, name, tip)
        self._model = _Model(self)
        self.setModel(self._model)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.horizontalHeader().setResizeContentsPrecision(30)
        self.horizontalHeader().setHighlightSections(False)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().sectionClicked.connect(self._send)
        self.activated.connect(lambda index: self._send(index.row()))
        keeps_keys(self, {QKeySequence(QKeySequence.StandardKey.Copy).toString(): self._copy})

    def offer_sending(self, wanted: bool) -> None:
        """Sets whether each row has an arrow that sends it to Predict."""
        self.verticalHeader().setVisible(wanted)

    def show_order(self, order: Array) -> None:
        self._model.order = order
        self.viewport().update()

    def _send(self, row: int) -> None:
        if self.verticalHeader().isVisible():
            self.sent.emit(self._model.place(row))

    def show_columns(
        self, columns: Columns, tints: Sequence[str] = (), formats: Mapping[str, str] | None = None
    ) -> None:
        """Shows these columns.

        `tints` color the first cell of each row. The same shape keeps its place and widths.
        """
        model, rows = self._model, len(next(iter(columns.values()), ()))
        if reshaped := (list(columns), rows) != (model.names, model.rowCount()):
            model.beginResetModel()
        model.names, model.columns, model.tints = list(columns), list(columns.values()), tints
        model.order, model.formats = None, formats or {}
        line = self.fontMetrics().height()
        if reshaped:
            model.endResetModel()
        self.verticalHeader().setDefaultSectionSize(line + 4)
        for place in range(min(len(columns), _MOST_MEASURED)):
            header = self.horizontalHeader().sectionSizeHint(place)
            needed = min(max(self.sizeHintForColumn(place) + line // 2, header), 20 * line)
            self.setColumnWidth(place, needed if reshaped else max(needed, self.columnWidth(place)))
        self.viewport().update()

    def row_text(self, row: int) -> list[str]:
        return [figure(cell) for cell in self._model.cells(row)]

    def _copy(self) -> None:
        lines = []
        selection = self.selectionModel().selection()
        for span in map(selection.at, range(selection.count())):
            if span.height() > _MOST_COPIED:
                self.refused.emit(f"Up to {_MOST_COPIED:,} rows can be copied. Save them instead.")
                return
            columns = self._model.columns[span.left() : span.right() + 1]
            for row in range(span.top(), span.bottom() + 1):
                words = (
                    " ".join(str(column[self._model.place(row)]).split()) for column in columns
                )
                lines.append("\t".join(as_text(each.replace('"', "'")) for each in words))
        QApplication.clipboard().setText("\n".join(lines))
