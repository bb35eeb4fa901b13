"""Asks how large a figure is to be, in which colors, and where it goes."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QDialog, QFormLayout, QSpinBox, QWidget

from talweg_app.theme import DARK, colors
from talweg_app.widgets.basics import Choice, button, described, label
from talweg_app.widgets.layouts import STRETCH, row

_LEAST, _MOST = 120, 4000


class FigureDialog(QDialog):
    # The size, the color scheme, and whether it goes to the clipboard.
    chosen = Signal(QSize, str, bool)

    def __init__(self, window: QWidget, title: str, size: QSize) -> None:
        super().__init__(window)
        self.setWindowTitle(f"Export {title}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        tip = "In the screen's own points."
        self.across, self.down = (
            described(QSpinBox(minimum=_LEAST, maximum=_MOST, value=value), name, tip)
            for name, value in (("Width", size.width()), ("Height", size.height()))
        )
        self.scheme = Choice({"light": "Light", "dark": "Dark"})
        described(self.scheme, "Colors", "Light suits paper.")
        self.scheme.show_value("dark" if colors() is DARK else "light")
        self.copy = button("Copy", "To the clipboard.", lambda: self._finish(copies=True))
        tip = "As PNG, SVG or PDF, or its numbers as CSV."
        self.save = button("Save…", tip, lambda: self._finish(copies=False))
        self.save.setDefault(True)
        form = QFormLayout(self)
        for field in (self.across, self.down, self.scheme):
            form.addRow(field.accessibleName(), field)
        form.addRow(label("A PNG has twice as many pixels each way, to stay sharp.", "muted"))
        form.addRow(row(STRETCH, button("Cancel", "", self.reject), self.copy, self.save))

    def _finish(self, *, copies: bool) -> None:
        self.accept()
        self.chosen.emit(QSize(self.across.value(), self.down.value()), self.scheme.value, copies)
