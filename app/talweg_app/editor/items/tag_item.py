"""The numbers that a trace writes on a wire: values above it, and gradients below."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from talweg.analysis.trace.notation import Pictures
from talweg.network.layout.geometry import CARD
from talweg.values import Array
from talweg_app.editor.items.lettering import pixel_font
from talweg_app.theme import colors
from talweg_app.widgets.images import image_of, signed_palette

_MOST_LINES = 3
_FONT, _LINE, _PICTURE = 16, 18, 48


class TagItem(QGraphicsItem):
    def __init__(
        self, values: Array | Pictures, *, gradient: bool, sloped: bool, raised: bool
    ) -> None:
        super().__init__()
        self.setZValue(3)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self._gradient, self.lines, self.image = gradient, list[str](), None
        if isinstance(values, Pictures):
            self.image = image_of(values.shades[0], signed_palette(colors()))
            width, height = float(_PICTURE), _PICTURE * self.image.height() / self.image.width()
        else:
            self.lines = [_brief(number) for number in values[:_MOST_LINES].tolist()]
            if len(values) > _MOST_LINES:
                self.lines[-1] = "⋮"
            width = max(map(QFontMetricsF(pixel_font(_FONT)).horizontalAdvance, self.lines)) + 6
            height = _LINE * len(self.lines) + 2
        if sloped:  # side by side, and on a skip above the wire, which runs close over the cards
            self._box = QRectF(
                1 if gradient else -1 - width, -height - 2 if raised else -height / 2, width, height
            )
        else:  # clear of the nodes
            gap = CARD.bottom + 2
            self._box = QRectF(-width / 2, gap if gradient else -gap - height, width, height)

    def keep_clear_of(self, labels: Sequence[QRectF]) -> None:
        """Moves up or down, by the shorter way, until it covers none of the wires' labels."""

        def is_clear(offset: float) -> bool:
            own = self.sceneBoundingRect().translated(0, offset)
            return not any(map(own.intersects, labels))

        offsets = (side * step for step in range(0, 200, 4) for side in (-1, 1))
        self.moveBy(0, next(filter(is_clear, offsets), 0))

    def boundingRect(self) -> QRectF:
        return self._box.adjusted(-1, -1, 1, 1)

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(colors().error if self._gradient else colors().accent))
        painter.setBrush(QColor(colors().card))
        painter.drawRoundedRect(self._box, 3, 3)
        if self.image:
            painter.drawImage(self._box.adjusted(2, 2, -2, -2), self.image)
        painter.setFont(pixel_font(_FONT))
        for index, text in enumerate(self.lines):
            top = self._box.top() + 1 + index * _LINE
            area = QRectF(self._box.left(), top, self._box.width(), _LINE)
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, text)


def _brief(number: float) -> str:
    digits = 3 if abs(number) >= 0.1 else 2 if abs(number) >= 0.01 else 1
    return f"{number + 0:.{digits}g}".replace("e-0", "e-").replace("-", "−")
