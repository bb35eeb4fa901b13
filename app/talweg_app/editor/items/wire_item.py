"""How a wire is painted."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPainterPathStroker, QPen
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from talweg.network.layout.routing import Route
from talweg_app.editor.items.lettering import pixel_font
from talweg_app.editor.items.looks import rect_of
from talweg_app.theme import colors, faded

SWITCH = 6.5  # the radius of the button that mutes a skip
_STRENGTHS = 12


def path_of(route: Route) -> QPainterPath:
    path = QPainterPath(QPointF(*route.curves[0][0]))
    for _, first, second, end in route.curves:
        path.cubicTo(*first, *second, *end)
    return path


class WireItem(QGraphicsItem):
    def __init__(self) -> None:
        super().__init__()
        self.setZValue(-1)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self.path, self.middle, self.switch = QPainterPath(), QPointF(), QPointF()
        self.route: Route | None = None
        self.caption = ""
        self.is_muted = self.has_switch = False
        self.strength: float | None = None  # of the gradient, from 0 to 1
        self._bounds = QRectF()
        self._color_name = "muted"

    def run(self, route: Route) -> None:
        self.setPos(0, 0)
        if route != self.route:
            self.prepareGeometryChange()
            self.route, self.path, self.middle = route, path_of(route), QPointF(*route.middle)
            self.switch = QPointF(*route.switch)
            label = rect_of(route.label).adjusted(-6, -2, 6, 2) if route.label else QRectF()
            self._bounds = self.path.boundingRect().adjusted(-9, -9, 9, 9).united(label)
            self.update()

    def show_state(self, caption: str, *, is_muted: bool, has_switch: bool) -> None:
        if (caption, is_muted, has_switch) != (self.caption, self.is_muted, self.has_switch):
            self.caption, self.is_muted, self.has_switch = caption, is_muted, has_switch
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
        stroker = QPainterPathStroker(QPen(Qt.GlobalColor.black, 1))
        return self._bounds.intersects(area) and stroker.createStroke(self.path).intersects(area)

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        color = QColor(colors().of(self._color_name))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        stroke = QPen(color, 3.5 if self._color_name == "accent" else 1.8)
        if self.is_muted:
            stroke.setStyle(Qt.PenStyle.DotLine)
        elif self.strength is not None and self._color_name == "muted":
            # Width and color both fade, down to a plain wire, so that none seems to be missing.
            widest = 4.5 if self.route and self.route.is_detour else 9.7  # lanes lie close together
            stroke = QPen(color, 1.3 + widest * self.strength**2)
            painter.strokePath(self.path, QPen(color, 1.3))
            stroke.setColor(faded(colors().accent, min(1.0, max(0.0, 2 * self.strength - 0.6))))
        stroke.setCapStyle(Qt.PenCapStyle.FlatCap)
        painter.strokePath(self.path, stroke)
        if self.has_switch:
            self._paint_switch(painter)
        if self.caption and self.route and self.route.label:
            painter.setFont(pixel_font(12))
            painter.setPen(color)
            centered = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip
            painter.drawText(rect_of(self.route.label), centered, self.caption)

    def _paint_switch(self, painter: QPainter) -> None:
        c = colors()
        painter.setPen(QPen(QColor(c.muted if self.is_muted else c.joins), 1.5))
        painter.setBrush(QColor(c.card))
        painter.drawEllipse(self.switch, SWITCH, SWITCH)
        if self.is_muted:
            painter.drawLine(QLineF(-4, 4, 4, -4).translated(self.switch))
        else:
            painter.setBrush(QColor(c.joins))
            painter.drawEllipse(self.switch, 2.6, 2.6)
