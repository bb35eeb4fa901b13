"""Bands and vertical rules, with their captions, over a plot's curves."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from talweg_app.theme import colors, faded, theme
from talweg_app.widgets.plot import pen


class Band(NamedTuple):
    start: float
    end: float
    color: str
    caption: str
    strip: bool = False  # along the top only


class VerticalLine(NamedTuple):
    x: float
    color: str
    caption: str
    solid: bool = False
    dot: float | None = None  # the height of a dot on it


class Marks(pg.GraphicsObject):  # type: ignore[misc]
    """One item that draws all the marks, in pixels, which is far cheaper than an item each."""

    def __init__(self) -> None:
        super().__init__()
        self.bands: Sequence[Band] = ()
        self.rules: Sequence[VerticalLine] = ()
        self.setCacheMode(self.CacheMode.DeviceCoordinateCache)  # the curves change far more often
        theme().changed.connect(self._redraw)

    def show_marks(self, bands: Sequence[Band], rules: Sequence[VerticalLine]) -> None:
        if (bands, rules) != (self.bands, self.rules):
            self.bands, self.rules = bands, rules
            self.update()

    def viewRangeChanged(self) -> None:
        self.prepareGeometryChange()
        self._redraw()

    def _redraw(self) -> None:
        self.update()

    def boundingRect(self) -> QRectF:
        box = self.getViewBox()
        return box.viewRect() if isinstance(box, pg.ViewBox) else QRectF()

    def paint(self, painter: QPainter, *_: Any) -> None:
        to_pixels = painter.transform()
        area = to_pixels.mapRect(self.boundingRect())
        painter.resetTransform()
        painter.setFont(self.getViewWidget().font())
        line, measure = painter.fontMetrics().height(), painter.fontMetrics().horizontalAdvance

        def pixel(x: float) -> float:
            return min(max(to_pixels.map(QPointF(x, 0)).x(), area.left()), area.right())

        taken: list[QRectF] = []
        for band in reversed(self.bands):
            span = QRectF(
                QPointF(pixel(band.start), area.top()), QPointF(pixel(band.end), area.bottom())
            )
            width = measure(band.caption) + 4
            words = QRectF(span.center().x() - width / 2, span.top(), width, line)
            if band.strip:
                span.setHeight(line)
            painter.fillRect(span, faded(band.color, 0.18 if band.strip else 0.1))
            if width < span.width() and not any(map(words.intersects, taken)):
                taken.append(words)
                painter.setPen(QColor(band.color))
                painter.drawText(words, Qt.AlignmentFlag.AlignCenter, band.caption)
        for rule in self.rules:
            if rule.dot is not None:
                _paint_dot(painter, to_pixels.map(QPointF(rule.x, rule.dot)), rule.color)
            x, width = pixel(rule.x), measure(rule.caption) + 8
            painter.setPen(pen(rule.color, dashed=not rule.solid))
            under_strip = any(b.strip and b.start < rule.x < b.end for b in self.bands)
            painter.drawLine(QLineF(x, area.top() + line * under_strip, x, area.bottom()))
            words = QRectF(
                x if x + width < area.right() else x - width, area.top() + line, width, line
            )
            if any(map(words.intersects, taken)):  # only the top two lines are clear of curves
                words.translate(0, -line)
            if rule.caption and not any(map(words.intersects, taken)):
                taken.append(words)
                painter.fillRect(words.adjusted(2, 1, -2, -1), faded(colors().card, 0.8))
                painter.drawText(words, Qt.AlignmentFlag.AlignCenter, rule.caption)


def _paint_dot(painter: QPainter, place: QPointF, color: str) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QColor(colors().card))
    painter.setBrush(QColor(color))
    painter.drawEllipse(place, radius := 5 * theme().scale, radius)
    painter.restore()
