"""Editors for numbers and text, which report a value only when the user has finished."""

import math
import re

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QAbstractSpinBox, QLineEdit, QSizePolicy

from talweg_app.widgets.keys import is_undo_key

_ROUND_NUMBERS = [float(f"{digit}e{power}") for power in range(-8, 10) for digit in (1, 2, 5)]
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. ]\d{3})+")


def typed_number(text: str, *, whole: bool = False) -> float:
    """Parses a typed number, with a decimal point or comma, or a whole one with separators."""
    text = text.strip().replace("−", "-")
    if whole and _GROUPED.fullmatch(text):
        text = re.sub(r"\D", "", text)
    number = float(text.replace(",", "."))
    if not math.isfinite(number) or (whole and not number.is_integer()):
        raise ValueError(text)
    return int(number) if whole else number


class NumberBox(QAbstractSpinBox):
    """A field for a number.

    With a `step` of None, the arrows go 1, 2, 5, 10. If `optional`, empty means automatic.
    """

    edited = Signal(object, bool)  # the value, and whether it came from the arrows
    refused = Signal(str)

    def __init__(
        self, *, whole: bool, optional: bool, step: float | None, bounds: tuple[float, float]
    ) -> None:
        super().__init__()
        self._whole, self._optional, self._step, self._bounds = whole, optional, step, bounds
        self._value: float | None = None
        self._automatic = 1.0
        self._typed = False  # Qt clears its own flag on Enter, before it says that editing is done
        self.lineEdit().textEdited.connect(self._note_typing)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.editingFinished.connect(self._commit)

    def show_value(self, value: float | None, automatic: float | None = None) -> None:
        self._automatic = automatic or 1
        if self._optional:
            self.lineEdit().setPlaceholderText(f"auto ({automatic:g})" if automatic else "auto")
        if value != self._value or not self._typed:
            self._value, self._typed = value, False
            self.lineEdit().setText("" if value is None else f"{value:.12g}")

    def stepEnabled(self) -> QAbstractSpinBox.StepEnabledFlag:
        return self.StepEnabledFlag.StepUpEnabled | self.StepEnabledFlag.StepDownEnabled

    def stepBy(self, steps: int) -> None:
        self._commit()
        value = self._automatic if self._value is None else self._value
        if self._step:
            value = round(value + steps * self._step, 10)
        elif steps > 0:
            value = next((x for x in _ROUND_NUMBERS if x > value), value) if value else 0.01
        else:
            value = next((x for x in reversed(_ROUND_NUMBERS) if x < value), 0)
        value = min(max(value, self._bounds[0]), self._bounds[1])
        self.edited.emit(math.ceil(value) if self._whole else value, True)

    def event(self, event: QEvent) -> bool:
        return False if is_undo_key(event) and not self._typed else super().event(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling past it must not change it

    def _note_typing(self) -> None:
        self._typed = True

    def _commit(self) -> None:
        if not self._typed:
            return
        text, self._typed = self.text().strip(), False
        try:
            automatic = self._optional and text.lower() in ("", "auto")
            self.edited.emit(None if automatic else typed_number(text, whole=self._whole), False)
        except ValueError:
            self.refused.emit(f"“{text}” is not a {('whole ' if self._whole else '')}number.")


class TextBox(QLineEdit):
    edited = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._value = ""
        self.editingFinished.connect(self._commit)

    def show_value(self, value: str) -> None:
        if value != self._value or not self.isModified():
            self._value = value
            if value != self.text():  # or a selection would be lost as its user began to type
                self.setText(value)
                self.home(False)

    def event(self, event: QEvent) -> bool:
        return False if is_undo_key(event) and not self.isModified() else super().event(event)

    def _commit(self) -> None:
        if self.isModified():
            self.setModified(False)
            self.edited.emit(self.text().strip())
