"""How a wire looks."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPainterPath, QPainterPathStroker, QPen
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from talweg_app.editor.lettering import pixel_font
from talweg_app.theme import colors, faded

_DETOUR, _STOREY = 60, 16  # how far a wire rises to clear the nodes in its way, and other wires
_LANE = 63  # the height above the next row of a wire that leads back to its start
_STRENGTHS = 12


class WireItem(QGraphicsItem):
    def __init__(self) -> None:
        super().__init__()
        self.setZValue(-1)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self.path = QPainterPath()
        self.caption = ""
        self.detours = 0  # one more than the other detours that it passes over
        self.strength: float | None = None  # of the gradient, from 0 to 1
        self._ends: tuple[QPointF, QPointF, int] | None = None
        self._bounds = QRectF()
        self._color_name = "muted"

    def run(self, start: QPointF, end: QPointF) -> None:
        if (start, end, self.detours) == self._ends:
            return
        self._ends = start, end, self.detours
        path = QPainterPath(start)
        if self.detours:
            height, bend = (
                min(start.y(), end.y()) - _DETOUR - _STOREY * (self.detours - 1),
                QPointF(14, 0),
            )
            up, down = QPointF(start.x() + 26, height), QPointF(end.x() - 26, height)
            path.cubicTo(start + bend, up - bend, up)
            path.lineTo(down)
            path.cubicTo(down + bend, end - bend, end)
        elif end.x() < start.x() - 60 and end.y() > start.y() + 90:
            height, bend = end.y() - _LANE, QPointF(24, 0)
            right, left = QPointF(start.x(), height), QPointF(end.x(), height)
            path.cubicTo(start + bend, right + bend, right)
            path.lineTo(left)
            path.cubicTo(left - bend, end - bend, end)
        else:
            reach = QPointF(min(max(abs(end.x() - start.x()), abs(end.y() - start.y())) / 2, 90), 0)
            path.cubicTo(start + reach, end - reach, end)
        self.prepareGeometryChange()
        self.path, self.middle = path, path.pointAtPercent(0.5)
        self._bounds = path.boundingRect().adjusted(-50, -24, 50, 62)
        self.update()

    def show_caption(self, caption: str) -> None:
        if caption != self.caption:
            self.caption = caption
            self.update()

    def show_strength(self, strength: float | None) -> None:
        rounded = strength and round(strength * _STRENGTHS) / _STRENGTHS  # to spare repainting
        if rounded != self.strength:
            self.strength = rounded
            self.update()

    def paint_in(self, color_name: str) -> None:
        if color_name != self._color_name:
            self._color_name = color_name
            self.update()

    def touches(self, area: QRectF) -> bool:
        if not self._bounds.intersects(area):
            return False
        return (
            QPainterPathStroker(QPen(Qt.GlobalColor.black, 1))
            .createStroke(self.path)
            .intersects(area)
        )

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        color = QColor(colors().of(self._color_name))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        stroke = QPen(color, 1.8 if self._color_name == "muted" else 3.5)
        if self.strength is not None and self._color_name == "muted":
            # Width and color both fade, down to a plain wire, so that none seems to be missing.
            stroke = QPen(color, 1.3 + 9.7 * self.strength**2)
            painter.strokePath(self.path, QPen(color, 1.3))
            stroke.setColor(faded(colors().accent, min(1.0, max(0.0, 2 * self.strength - 0.6))))
        stroke.setCapStyle(Qt.PenCapStyle.FlatCap)
        painter.strokePath(self.path, stroke)
        if self.caption:
            font = pixel_font(12)
            painter.setFont(font)
            painter.setPen(color)
            half = QFontMetricsF(font).horizontalAdvance(self.caption) / 2
            # Detours run above, so labels stand below, where none can strike through them.
            is_cramped = half > 16 and 2 * half > self.path.length()  # so it goes beneath the nodes
            drop = -4 if self.detours else 56 if is_cramped else 18
            painter.drawText(self.middle + QPointF(-half, drop), self.caption)
