"""A table for Qt to show. Only the cells in sight are ever turned into text."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QObject, Qt

from talweg.data import Column, Dataset, Table
from talweg.data.guards.roles import Use
from talweg.data.preview import Preview
from talweg.data.wording import counted, listed
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import RIGHT, tooltip
from talweg_app.widgets.cells import ROOT, Index

_Role = Qt.ItemDataRole
_PARTS = {"train": "A training row", "validation": "A validation row", "test": "A test row"}
_LONGEST_CELL = 300


def kind_title(column: Column) -> str:
    return "image" if column.image_shape else column.kind


class TableModel(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.columns: Sequence[Column] = ()
        self.uses: Sequence[Use] = ()
        self.preview: Preview | None = None
        self.dataset: Dataset | None = None
        self.giveaways: Mapping[str, str] = {}  # a note, by column name
        self._rows = 0

    def show_table(self, table: Table, uses: Sequence[Use], dataset: Dataset | None) -> None:
        """A table of the same shape leaves the view where it is."""
        reshaped = (table.rows, len(table.columns)) != (self._rows, len(self.columns))
        if reshaped:
            self.beginResetModel()
        if table.columns is not self.columns:
            self.preview = None
        self.columns, self._rows, self.uses, self.dataset = table.columns, table.rows, uses, dataset
        found = dataset.roles.leaks if dataset else ()
        self.giveaways = {name: giveaway.note for giveaway in found for name in giveaway.columns}
        if reshaped:
            self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return self._rows

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return self._row_heading(section, role)
        if role in (_Role.DisplayRole, _Role.AccessibleTextRole):
            return self.columns[section].name
        if role == _Role.AccessibleDescriptionRole:
            return self.description(section)
        if role == _Role.ToolTipRole:
            return tooltip(f"{self.description(section)}\nClick to change its role or kind.")
        return None

    def data(self, index: Index, role: int = 0) -> Any:
        if role == _Role.DisplayRole:
            return self._brief(index) or "–"
        if role == _Role.TextAlignmentRole:
            return RIGHT if self.columns[index.column()].kind == "number" else None
        if role == _Role.ForegroundRole:
            dim = self.uses[index.column()].role == "unused" or not self._text(index)
            return faded(colors().muted, 0.75) if dim else None
        if role == _Role.BackgroundRole:
            if not self._text(index):
                return faded(colors().warning, 0.13)
            is_target = self.uses[index.column()].role == "target"
            return faded(colors().accent, 0.08) if is_target else None
        if role == _Role.ToolTipRole:
            return tooltip(self._text(index) or "Missing")
        return None

    def description(self, section: int) -> str:
        """All that a column's heading shows, in words."""
        column, use = self.columns[section], self.uses[section]
        role = f"{use.role} ({use.reason})" if use.reason else use.role
        lines = [column.name, f"{kind_title(column).capitalize()}, {role}."]
        lines.append(f"{counted(column.missing, 'missing cell')}.")
        histogram = self.preview.histograms[section] if self.preview else None
        if histogram and histogram.ends:
            low, high = (end if isinstance(end, str) else f"{end:.10g}" for end in histogram.ends)
            mean = "" if column.mean is None else f", with mean {column.mean:.6g}"
            lines.append(f"From {low} to {high}{mean}.")
        elif histogram and histogram.labels:
            such = listed(histogram.labels[:8], 8) + (", …" if len(column.labels) > 8 else "")
            lines.append(f"{counted(len(column.labels), 'different value')}: {such}")
        return "\n".join([*lines, *filter(None, [self.giveaways.get(column.name)])])

    def _brief(self, index: Index) -> str:
        """A long fraction is rounded. Its tooltip has every digit."""
        text, is_number = self._text(index), self.columns[index.column()].kind == "number"
        if is_number and len(text) > 12 and abs(value := float(text)) >= 0.01:
            return f"{round(value, 6):.15g}"
        return text

    def _text(self, index: Index) -> str:
        return self.columns[index.column()].cell(index.row())[:_LONGEST_CELL]

    def _row_heading(self, row: int, role: int) -> Any:
        if role == _Role.DisplayRole:
            return f"{row + 1:,}"
        if self.dataset and role == _Role.ToolTipRole:
            return _PARTS.get(self.dataset.part_of(row), "This row is left out")
        return None
