"""A field that opens on a node, to type a number or a name in place."""

from collections.abc import Callable

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from talweg_app.widgets.basics import described
from talweg_app.widgets.fields import typed_number


class InlineField(QLineEdit):
    refused = Signal(str)

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas, alignment=Qt.AlignmentFlag.AlignCenter)
        self._canvas = canvas
        self._accept: Callable[[str], None] | None = None
        self.hide()

    def begin(self, name: str, text: str, over: QRect, accept: Callable[[str], None]) -> None:
        """Opens the field over a node, with its text selected so that typing replaces it."""
        described(self, name, "Enter sets it, and Esc leaves it.")
        self._accept, self._before = accept, text
        self.setPlaceholderText(name.lower())
        # Qt hides the hint of a centered field that has the focus.
        self.setAlignment(Qt.AlignmentFlag.AlignCenter if text else Qt.AlignmentFlag.AlignLeft)
        self.setText(text)
        self.selectAll()
        self.resize(
            max(over.width() - 12, (4 if text else 6) * self.fontMetrics().height()),
            self.sizeHint().height(),
        )
        self.move(over.center() - self.rect().center())
        self.show()
        self.raise_()
        self.setFocus()

    def cancel(self) -> None:
        self._accept = None
        if self.isVisible():
            self._canvas.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.cancel()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._canvas.setFocus()
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        accept, self._accept = self._accept, None
        self.hide()
        if accept and self.text().strip() not in ("", self._before):
            accept(self.text().strip())

    def as_number(self, accept: Callable[[float], None], text: str) -> None:
        """Hands on what was typed as a number, or refuses it."""
        try:
            number = typed_number(text)
        except ValueError:
            self.refused.emit(f"“{text}” is not a number.")
        else:
            accept(number)
