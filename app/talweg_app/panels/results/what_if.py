"""A small curve for each input, with a handle to drag."""

import math

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPolygonF
from PySide6.QtWidgets import QSizePolicy, QWidget

from talweg.analysis.decisions.what_if import Profiles, Slice
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import RIGHT, described
from talweg_app.widgets.cells import figure
from talweg_app.widgets.plot import pen


class WhatIf(QWidget):
    dragged = Signal(str, str)  # a column, and its new cell

    def __init__(self) -> None:
        super().__init__()
        described(self, "What if", "Drag along a curve to change that input. Or type it above.")
        self.profiles: Profiles | None = None
        self.cells: dict[str, str] = {}
        self._held: tuple[Slice, QRectF] | None = None
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_profiles(self, profiles: Profiles | None, cells: dict[str, str]) -> None:
        self.profiles, self.cells = profiles, cells
        self.update()

    def boxes(self) -> list[tuple[Slice, QRectF]]:
        """Each curve's own area. Its name stands above, and its value below."""
        slices, line = self.profiles.slices if self.profiles else [], self.fontMetrics().height()
        left = self.fontMetrics().horizontalAdvance("0000000") + 4
        down = max(1, math.ceil(len(slices) / max(1, (self.width() - left) // (8 * line))))
        across = max(1, math.ceil(len(slices) / down))
        wide, high = min((self.width() - left) / across, 24 * line), self.height() / down
        return [
            (
                each,
                QRectF(
                    left + i % across * wide + 6,
                    i // across * high + line,
                    wide - 14,
                    high - 2 * line - 4,
                ),
            )
            for i, each in enumerate(slices)
        ]

    def paintEvent(self, event: QPaintEvent) -> None:
        if (profiles := self.profiles) is None:
            return
        c, boxes, line = colors(), self.boxes(), self.fontMetrics().height()
        dashes, stems = pen(faded(c.muted, 0.5), dashed=True), pen(faded(c.test, 0.3))
        dots, curve, rim = pen(c.test, 5), pen(c.test, 1.8), pen(c.card)
        with QPainter(self) as painter:
            painter.setBrush(QColor(c.accent))
            for each, box in boxes:
                level, track = box.bottom() - profiles.height * box.height(), _track(each, box)
                step = track.width() / (len(each.heights) - 1)
                points = [
                    QPointF(track.left() + i * step, box.bottom() - height * box.height())
                    for i, height in enumerate(each.heights.tolist())
                ]
                painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
                painter.fillRect(box, faded(c.muted, 0.07))
                painter.setPen(dashes)
                painter.drawLine(QLineF(box.left(), level, box.right(), level))
                if each.names:
                    painter.setPen(stems)
                    painter.drawLines([QLineF(at, QPointF(at.x(), box.bottom())) for at in points])
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(dots if each.names else curve)
                (painter.drawPoints if each.names else painter.drawPolyline)(QPolygonF(points))
                painter.setPen(rim)
                painter.drawEllipse(QPointF(track.left() + each.place * track.width(), level), 5, 5)
                self._write_names(painter, each, box)
                if box.left() == boxes[0][1].left():
                    painter.setPen(QColor(c.muted))
                    for value, y in zip(profiles.scale, (box.bottom(), box.top()), strict=True):
                        area = QRectF(0, y - line / 2, box.left() - 6, line)
                        painter.drawText(area, RIGHT, figure(value, 3))

    def _write_names(self, painter: QPainter, each: Slice, box: QRectF) -> None:
        """The column's above. Below stands its value, among the other categories if they fit."""
        c, metrics, name = colors(), self.fontMetrics(), each.code.column
        line, cell = metrics.height(), self.cells.get(name) or "missing"
        below, step = [(cell, box.left() - 5, box.width() + 10)], box.width() / len(each.heights)
        if cell in each.names and step > 4 + max(map(metrics.horizontalAdvance, each.names)):
            below = [(text, box.left() + i * step, step) for i, text in enumerate(each.names)]
        words = [(name, QRectF(box.left() - 5, box.top() - line, box.width() + 10, line), c.text)]
        for text, left, width in below:
            area = QRectF(left, box.bottom(), width, line)
            words.append((text, area, c.accent if text == cell else c.muted))
        for text, area, color in words:
            painter.setPen(QColor(color))
            fitted = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, int(area.width()))
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter, fitted)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        near = (
            pair
            for pair in self.boxes()
            if pair[1].adjusted(-7, -7, 7, 7).contains(event.position())
        )
        self._held = next(near, None)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held:
            each, box = self._held[0], _track(*self._held)
            self.dragged.emit(
                each.code.column, each.cell_at((event.position().x() - box.left()) / box.width())
            )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._held = None


def _track(each: Slice, box: QRectF) -> QRectF:
    """From the first level to the last. Each category stands in the middle of its share."""
    inset = box.width() / len(each.names) / 2 if each.names else 0
    return box.adjusted(inset, 0, -inset, 0)
