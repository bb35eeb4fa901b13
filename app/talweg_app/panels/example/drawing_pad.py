"""A square to write on."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from talweg.data.builtin.drawn import Stroke
from talweg_app.theme import colors
from talweg_app.widgets.sketchpad import Sketchpad


class DrawingPad(Sketchpad):
    def __init__(self) -> None:
        super().__init__("Drawing", "Draw here, at any size.")
        self.strokes: list[Stroke] = []

    @property
    def area(self) -> QRectF:
        side = min(self.width(), self.height()) - 2
        return QRectF((self.width() - side) / 2, 1, side, side)

    def paint_drawing(self, painter: QPainter) -> bool:
        pen = QPen(QColor(colors().text), self.area.width() / 16)
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        painter.setPen(pen)
        for stroke in filter(None, [*self.strokes, self.stroke]):
            painter.drawPoint(self.pixel(*stroke[0]))
            painter.drawPolyline(QPolygonF([self.pixel(*place) for place in stroke]))
        return bool(self.strokes or self.stroke)
