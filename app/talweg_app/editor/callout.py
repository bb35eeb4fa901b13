"""A message beneath a node, readable at any zoom."""

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtWidgets import QLabel, QWidget

from talweg.network import Problem
from talweg_app.theme import colors, theme

_GAP = 8


class Callout(QLabel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._shown: object = None
        self.hide()

    def point_at(
        self, node: QRect, room: QRect, nodes: list[QRect], problem: Problem, *, may_cover: bool
    ) -> None:
        """Shows a problem as near its node as it can, and over other nodes only if it may."""
        c, severity, message = colors(), problem.severity, problem.message
        style = (
            f"background: {c.card}; color: {c.text}; border: 1px solid {c.of(severity)};"
            f"border-top: 3px solid {c.of(severity)}; border-radius: 4px; padding: 4px 6px;"
        )
        if (style, message, theme().scale) != self._shown:
            self._shown = style, message, theme().scale
            self.setStyleSheet(style)
            self.setText(message)
            metrics = self.fontMetrics()
            width = min(metrics.horizontalAdvance(message), 46 * metrics.averageCharWidth()) + 26
            self.resize(width, self.heightForWidth(width))
        left = max(
            _GAP, min(node.center().x() - self.width() // 2, room.right() - self.width() - _GAP)
        )
        grown = [each.adjusted(-_GAP, -2, _GAP, 2) for each in nodes]
        tops = {
            y
            for each in (node, *nodes)
            for y in (each.bottom() + _GAP, each.top() - _GAP - self.height())
        }
        places = [QRect(QPoint(left, top), self.size()) for top in tops]

        def cost(place: QRect) -> tuple[bool, int, float]:
            distance = abs(place.center().y() - node.center().y() - 2)
            return not room.contains(place), sum(map(place.intersects, grown)), distance

        best = min(places, key=cost)
        best.moveTop(max(room.top(), min(best.top(), room.bottom() - best.height())))
        self.setGeometry(best)
        self.setVisible(room.intersects(node) and (may_cover or not cost(best)[1]))
