"""Who gets a key: a field, a panel or the menus."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QEvent, QKeyCombination, QObject, Qt
from PySide6.QtGui import (
    QKeyEvent,
    QKeySequence,
)
from PySide6.QtWidgets import (
    QApplication,
    QWidget,
)

ARROW_STEPS = {"Left": (-0.1, 0), "Right": (0.1, 0), "Up": (0, 0.1), "Down": (0, -0.1)}


def commit_typing() -> None:
    """Makes a half-typed field count, as a click elsewhere would. Shortcuts move no focus."""
    if focused := QApplication.focusWidget():
        focused.clearFocus()
        focused.setFocus()


def is_undo_key(event: QEvent) -> bool:
    """Whether a text field is being offered the window's undo or redo shortcut."""
    keys = QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo
    return event.type() == QEvent.Type.ShortcutOverride and any(map(event.matches, keys))  # type: ignore[attr-defined]


class _KeyKeeper(QObject):
    def __init__(self, widget: QWidget, commands: Mapping[str, Callable[[], object]]) -> None:
        super().__init__(widget)
        self._commands = commands

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        offered = event.type() == QEvent.Type.ShortcutOverride
        if not (isinstance(event, QKeyEvent) and (offered or event.type() == QEvent.Type.KeyPress)):
            return False
        held = event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier  # macOS sets it for arrows
        keys = QKeyCombination(held, event.keyCombination().key())
        command = self._commands.get(QKeySequence(keys).toString())
        if command and offered:
            event.accept()
        elif command:
            command()
        return command is not None


def keeps_keys(widget: QWidget, commands: Mapping[str, Callable[[], object]]) -> None:
    """While the widget has the focus, these keys are its own, and not the menus' shortcuts."""
    widget.installEventFilter(_KeyKeeper(widget, commands))
