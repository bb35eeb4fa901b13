"""A layer's weights, to type by hand."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt, Signal
from PySide6.QtWidgets import QTableView

from talweg_app.widgets.basics import described
from talweg_app.widgets.cells import ROOT, Index
from talweg_app.widgets.fields import typed_number

TypedWeights = tuple[tuple[float, ...], ...]


class _WeightsModel(QAbstractTableModel):
    def __init__(self, table: "WeightsTable") -> None:
        super().__init__(table)
        self._table = table
        self.weights: TypedWeights = ()
        self.kernel = 0  # the kernel's side, where the units are filters

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.weights)

    def columnCount(self, parent: Index = ROOT) -> int:
        return min(map(len, self.weights), default=0)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        if orientation == Qt.Orientation.Horizontal:
            return f"unit {section + 1}"
        if section and self.kernel:
            channel, place = divmod(section - 1, self.kernel**2)
            where = f"row {place // self.kernel + 1}, col {place % self.kernel + 1}"
            return where if len(self.weights) == 1 + self.kernel**2 else f"{channel + 1}: {where}"
        return f"x{section}" if section else "bias"

    def data(self, index: Index, role: int = 0) -> Any:
        shown = role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.EditRole)
        return f"{self.weights[index.row()][index.column()]:.10g}" if shown else None

    def setData(self, index: Index, value: Any, role: int = 0) -> bool:
        rows = [list(row) for row in self.weights]
        try:
            rows[index.row()][index.column()] = typed_number(str(value))
        except ValueError:
            self._table.refused.emit(f"“{value}” is not a number.")
            return False
        self._table.edited.emit(tuple(map(tuple, rows)))
        return True


class WeightsTable(QTableView):
    edited = Signal(object)
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._model = _WeightsModel(self)
        self.setModel(self._model)
        self.setTabKeyNavigation(False)
        self.horizontalHeader().setDefaultSectionSize(4 * self.fontMetrics().height())
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        described(self, "Weights", "A column for each unit. Type over a number to change it.")

    def show_weights(self, weights: TypedWeights, kernel: int = 0) -> None:
        resized = [*map(len, weights), kernel] != [
            *map(len, self._model.weights),
            self._model.kernel,
        ]
        self._model.weights, self._model.kernel = weights, kernel
        if resized:
            self._model.modelReset.emit()
            lines = min(len(weights), 10 if kernel else 5) + 2
            self.setFixedHeight(lines * self.verticalHeader().defaultSectionSize())
        self.viewport().update()
