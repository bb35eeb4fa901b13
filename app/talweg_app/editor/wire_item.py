"""How a wire looks."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPainterPath, QPainterPathStroker, QPen
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from talweg_app.editor.node_item import pixel_font
from talweg_app.theme import colors

_DETOUR = 62  # how far a wire rises to clear the nodes in its way


class WireItem(QGraphicsItem):
    def __init__(self) -> None:
        super().__init__()
        self.setZValue(-1)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self.path = QPainterPath()
        self.caption = ""
        self.detours = False
        self._ends: tuple[QPointF, QPointF, bool] | None = None
        self._bounds = QRectF()
        self._color_name = "muted"

    def run(self, start: QPointF, end: QPointF) -> None:
        if (start, end, self.detours) == self._ends:
            return
        self._ends = start, end, self.detours
        path = QPainterPath(start)
        if self.detours:
            height, bend = min(start.y(), end.y()) - _DETOUR, QPointF(26, 0)
            up, down = QPointF(start.x() + 44, height), QPointF(end.x() - 44, height)
            path.cubicTo(start + bend, up - bend, up)
            path.lineTo(down)
            path.cubicTo(down + bend, end - bend, end)
        else:
            reach = QPointF(min(max(abs(end.x() - start.x()), abs(end.y() - start.y())) / 2, 90), 0)
            path.cubicTo(start + reach, end - reach, end)
        self.prepareGeometryChange()
        self.path, self.middle = path, path.pointAtPercent(0.5)
        self._bounds = path.boundingRect().adjusted(-30, -24, 30, 8)
        self.update()

    def show_caption(self, caption: str) -> None:
        if caption != self.caption:
            self.caption = caption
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
        painter.strokePath(self.path, QPen(color, 1.8 if self._color_name == "muted" else 3.5))
        if self.caption:
            font = pixel_font(12)
            painter.setFont(font)
            painter.setPen(color)
            half = QFontMetricsF(font).horizontalAdvance(self.caption) / 2
            painter.drawText(self.middle - QPointF(half, 7), self.caption)
