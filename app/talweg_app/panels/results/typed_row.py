"""One row of inputs, to type."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QWidget

from talweg.data import Encoder
from talweg.values import Array
from talweg_app.widgets.basics import Choice, described, label, tooltip

_MOST_TYPED, _MOST_LISTED = 200, 1000  # columns, and labels


class TypedRow(QWidget):
    """A field for each input column."""

    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.fields: dict[str, QLineEdit] = {}
        self.cells: dict[str, str | Array] = {}  # of every input, with a field or not
        self.encoder: Encoder | None = None
        self._rows = QFormLayout(self, verticalSpacing=3)
        self._rows.setContentsMargins(0, 0, 4, 0)

    def show_cells(self, cells: Mapping[str, str | Array]) -> None:
        self.cells |= cells
        self.blockSignals(True)
        for name, cell in cells.items():
            if name in self.fields and isinstance(cell, str):
                self.fields[name].setText(cell)
                self.fields[name].setCursorPosition(0)
        self.blockSignals(False)
        self.edited.emit()

    def _take(self, name: str, text: str) -> None:
        self.cells[name] = text
        self.edited.emit()

    def ask_for(self, encoder: Encoder) -> bool:
        """Builds a field for each input column, and returns True if all the fields are new.

        What was typed stays, in the columns that are still there.
        """
        if encoder == self.encoder:
            return False
        typed = {name: field.text() for name, field in self.fields.items()}
        self.encoder, self.fields = encoder, {}
        self.cells = {code.column: code.typical_cell() for code in encoder.inputs}
        while self._rows.rowCount():
            self._rows.removeRow(0)
        for code in encoder.inputs if len(encoder.inputs) <= _MOST_TYPED else ():
            if not code.is_one_value:
                continue
            editor: QWidget
            if code.categories:
                editor = box = Choice(
                    {name: name for name in code.choices[:_MOST_LISTED]}
                ).shrinkable()
                box.setEditable(True)
                box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
                field = box.lineEdit() or QLineEdit()
            else:
                editor = field = QLineEdit()
            field.setPlaceholderText(code.placeholder)
            self.cells[code.column] = text = typed.get(code.column, str(self.cells[code.column]))
            field.setText(text)
            field.textChanged.connect(partial(self._take, code.column))
            self.fields[code.column] = field
            name = label(code.column if len(code.column) <= 18 else f"{code.column[:17]}…")
            name.setToolTip(tooltip(code.column))
            tip = f"{code.column}\nLeave it empty for a missing value."
            self._rows.addRow(name, described(editor, code.column, tip))
        return not typed.keys() & self.fields.keys()
