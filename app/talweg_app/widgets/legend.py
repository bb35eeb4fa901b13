"""Names in their colors, wrapped over a few lines."""

import html
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QSizePolicy

_ENTRY = '<span style="color: {}; white-space: pre">━ {}  </span>'
_MOST_ENTRIES = 7
_MOST_LETTERS = 36


class Legend(QLabel):
    def __init__(self) -> None:
        super().__init__(wordWrap=True)
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Maximum)
        self.hide()

    def show_entries(self, entries: Sequence[tuple[str, str]]) -> None:
        """Shows the entries, each a name and a color."""
        spans = [
            _ENTRY.format(color, html.escape(name[:_MOST_LETTERS]))
            for name, color in entries[:_MOST_ENTRIES]
        ]
        crowded = len(entries) > _MOST_ENTRIES
        self.setText(f"{spans[0]} and {len(entries) - 1} more" if crowded else " ".join(spans))
        self.setVisible(bool(entries))
