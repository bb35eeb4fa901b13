"""A message beneath a node, readable at any zoom."""

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtWidgets import QLabel, QWidget

from talweg_app.theme import colors

_GAP = 8


class Callout(QLabel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()

    def point_at(self, node: QRect, room: QRect, severity: str, message: str) -> None:
        c = colors()
        style = (
            f"background: {c.card}; color: {c.text}; border: 1px solid {c.of(severity)};"
            f"border-top: 3px solid {c.of(severity)}; border-radius: 4px; padding: 4px 6px;"
        )
        if (style, message) != (self.styleSheet(), self.text()):
            self.setStyleSheet(style)
            self.setText(message)
            metrics = self.fontMetrics()
            width = min(metrics.horizontalAdvance(message), 46 * metrics.averageCharWidth()) + 26
            self.resize(width, self.heightForWidth(width))
        left = max(
            _GAP, min(node.center().x() - self.width() // 2, room.right() - self.width() - _GAP)
        )
        below = node.bottom() + _GAP
        fits_below = below + self.height() <= room.bottom()
        self.move(QPoint(left, below if fits_below else node.top() - _GAP - self.height()))
        self.setVisible(room.intersects(node))
