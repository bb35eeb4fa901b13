"""The numbers that a trace writes on a wire: values above it, and gradients below."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from talweg.network.layout.geometry import CARD
from talweg_app.editor.items.lettering import pixel_font
from talweg_app.theme import colors

_MOST_LINES = 3
_FONT, _LINE = 16, 18


class TagItem(QGraphicsItem):
    def __init__(
        self, numbers: Sequence[float], *, gradient: bool, sloped: bool, raised: bool
    ) -> None:
        super().__init__()
        self.setZValue(3)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.lines = [_brief(number) for number in numbers[:_MOST_LINES]]
        if len(numbers) > _MOST_LINES:
            self.lines[-1] = "⋮"
        self._gradient, height = gradient, _LINE * len(self.lines) + 2
        width = max(map(QFontMetricsF(pixel_font(_FONT)).horizontalAdvance, self.lines)) + 6
        if sloped:  # side by side, and on a skip above the wire, which runs close over the cards
            self._box = QRectF(
                1 if gradient else -1 - width, -height - 2 if raised else -height / 2, width, height
            )
        else:  # clear of the nodes
            gap = CARD.bottom + 2
            self._box = QRectF(-width / 2, gap if gradient else -gap - height, width, height)

    def boundingRect(self) -> QRectF:
        return self._box.adjusted(-1, -1, 1, 1)

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(colors().error if self._gradient else colors().accent))
        painter.setBrush(QColor(colors().card))
        painter.drawRoundedRect(self._box, 3, 3)
        painter.setFont(pixel_font(_FONT))
        for index, text in enumerate(self.lines):
            top = self._box.top() + 1 + index * _LINE
            area = QRectF(self._box.left(), top, self._box.width(), _LINE)
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, text)


def _brief(number: float) -> str:
    digits = 3 if abs(number) >= 0.1 else 2 if abs(number) >= 0.01 else 1
    return f"{number + 0:.{digits}g}".replace("e-0", "e-").replace("-", "−")
