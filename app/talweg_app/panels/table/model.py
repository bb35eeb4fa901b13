"""A table for Qt to show. Only the cells in sight are ever turned into text."""

from bisect import bisect, bisect_left
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QObject, Qt

from talweg.data import Column, Dataset, ReadOptions, Table
from talweg.data.guards.roles import Use
from talweg.data.preview import Preview
from talweg.data.table import Lines
from talweg.errors import SettingsError
from talweg.wording import counted, listed
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import RIGHT, tooltip
from talweg_app.widgets.cells import ROOT, Index

_Role = Qt.ItemDataRole
_PARTS = {"train": "A training row", "validation": "A validation row", "test": "A test row"}
_SKIPPED = "This row is not data. Click its margin to move the header or the end of the data."
_LONGEST_CELL = 300


def kind_title(column: Column) -> str:
    if column.sequence:
        return "text" if column.has_tokens else "sequence"
    return "image" if column.image_shape else column.kind


class TableModel(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.columns: Sequence[Column] = ()
        self.uses: Sequence[Use] = ()
        self.preview: Preview | None = None
        self.dataset: Dataset | None = None
        self.giveaways: Mapping[str, str] = {}  # a note, by column name
        self._lines: Lines | None = None
        self._others: list[int] = []  # the view's rows that show a skipped line, ascending
        self._skipped: list[tuple[int, list[str]]] = []
        self._rows = 0

    def show_table(self, table: Table, uses: Sequence[Use], dataset: Dataset | None) -> None:
        """Shows a table. One of the same shape leaves the view where it is."""
        skipped = sorted(table.lines.skipped.items()) if table.lines else []
        rows = table.rows + len(skipped)
        reshaped = (rows, len(table.columns)) != (self._rows, len(self.columns))
        if reshaped:
            self.beginResetModel()
        if table.columns is not self.columns:
            self.preview = None
        self.columns, self._rows, self.uses, self.dataset = table.columns, rows, uses, dataset
        self._lines, self._skipped = table.lines, skipped
        kept = table.lines.kept if table.lines else ()
        self._others = [bisect(kept, line) + count for count, (line, _) in enumerate(skipped)]
        found = dataset.roles.leaks if dataset else ()
        self.giveaways = {name: giveaway.note for giveaway in found for name in giveaway.columns}
        if reshaped:
            self.endResetModel()

    def data_row(self, row: int) -> int | None:
        """The table's row that a row of the view shows. None for a skipped line."""
        before = bisect_left(self._others, row)
        return None if self._others[before : before + 1] == [row] else row - before

    def titles(self) -> list[int]:
        """The view's rows whose first cell is all that they hold, and may run across."""
        pairs = zip(self._others, self._skipped, strict=True)
        return [row for row, (_, cells) in pairs if len(self.columns) > 1 and not any(cells[1:])]

    def options_from(self, row: int, options: ReadOptions) -> dict[str, ReadOptions]:
        """By their titles, the options that put the header or an end of the data at a row."""
        if self._lines is None:
            return {}
        own, first = self.data_row(row), self._lines.header
        line = (
            self._skipped[self._others.index(row)][0] if own is None else int(self._lines.kept[own])
        )
        above: dict[str, object] = {"kinds": (), "header_rows": None, "skip_rows": line}
        start = {"header": True, "skip_rows": first, "header_rows": line - (first or 0)}
        changes: dict[str, Mapping[str, object]] = {
            "The Header Is This Row": above | {"header": True},
            "The Data Starts Here": above
            | ({"header": False} if first is None or line <= first else start),
            "The Data Ends Here": {"skip_footer": self._lines.height - 1 - line},
        }
        found = {}
        for title, change in changes.items():
            with suppress(SettingsError):  # too far down for a header
                found[title] = options.replace(**change)
        return found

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
        if self.data_row(index.row()) is None:
            return {
                _Role.DisplayRole: self.text(index),
                _Role.ForegroundRole: faded(colors().muted, 0.75),
                _Role.BackgroundRole: faded(colors().muted, 0.16),
                _Role.ToolTipRole: tooltip(f"{self.text(index)}\n{_SKIPPED}"),
            }.get(_Role(role))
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
        """A cell's text, with a long fraction rounded. Its tooltip has every digit."""
        text, is_number = self._text(index), self.columns[index.column()].kind == "number"
        if is_number and len(text) > 12:
            return f"{round(x, 6):.15g}" if abs(x := float(text)) >= 0.01 else f"{x:.4g}"
        return text

    def text(self, index: Index) -> str:
        """A cell as it was read."""
        if (row := self.data_row(index.row())) is not None:
            return self.columns[index.column()].cell(row)
        cells = self._skipped[self._others.index(index.row())][1]
        is_last = index.column() == len(self.columns) - 1
        return " ".join(cells[index.column() : None if is_last else index.column() + 1])

    def _text(self, index: Index) -> str:
        return self.text(index)[:_LONGEST_CELL]

    def _row_heading(self, section: int, role: int) -> Any:
        if (row := self.data_row(section)) is None:
            return _SKIPPED if role == _Role.ToolTipRole else None
        if role == _Role.DisplayRole:
            return f"{row + 1:,}"
        if self.dataset and role == _Role.ToolTipRole:
            part = _PARTS.get(self.dataset.part_of(row), "This row is left out")
            return f"{part}. Once there is a model, its arrow sends it to Predict."
        return None
