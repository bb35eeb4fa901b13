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
        c, metrics, boxes = colors(), self.fontMetrics(), self.boxes()
        line = metrics.height()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for each, box in boxes:
                painter.fillRect(box, faded(c.muted, 0.07))
                level = box.bottom() - profiles.height * box.height()
                painter.setPen(pen(faded(c.muted, 0.5), dashed=True))
                painter.drawLine(QLineF(box.left(), level, box.right(), level))
                step = box.width() / (len(each.heights) - 1)
                points = [
                    QPointF(box.left() + i * step, box.bottom() - height * box.height())
                    for i, height in enumerate(each.heights.tolist())
                ]
                if each.code.kind == "category":
                    painter.setPen(pen(faded(c.test, 0.3)))
                    painter.drawLines([QLineF(at, QPointF(at.x(), box.bottom())) for at in points])
                    painter.setPen(pen(c.test, 5))
                    painter.drawPoints(QPolygonF(points))
                else:
                    painter.setPen(pen(c.test, 1.8))
                    painter.drawPolyline(QPolygonF(points))
                painter.setPen(pen(c.card))
                painter.setBrush(QColor(c.accent))
                painter.drawEllipse(QPointF(box.left() + each.place * box.width(), level), 5, 5)
                name = each.code.column
                words = (
                    (name, box.top() - line, c.text),
                    (self.cells.get(name) or "missing", box.bottom(), c.accent),
                )
                for text, top, color in words:
                    painter.setPen(QColor(color))
                    fitted = metrics.elidedText(
                        text, Qt.TextElideMode.ElideMiddle, int(box.width() + 10)
                    )
                    area = QRectF(box.left() - 5, top, box.width() + 10, line)
                    painter.drawText(area, Qt.AlignmentFlag.AlignCenter, fitted)
                if box.left() == boxes[0][1].left():
                    painter.setPen(QColor(c.muted))
                    for value, y in zip(profiles.scale, (box.bottom(), box.top()), strict=True):
                        painter.drawText(
                            QRectF(0, y - line / 2, box.left() - 6, line), RIGHT, figure(value, 3)
                        )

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
            each, box = self._held
            self.dragged.emit(
                each.code.column, each.cell_at((event.position().x() - box.left()) / box.width())
            )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._held = None
