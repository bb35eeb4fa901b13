"""A small curve for each input. For one row, it has a handle to drag."""

import math

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPolygonF
from PySide6.QtWidgets import QSizePolicy, QWidget

from talweg.analysis.decisions.what_if import Profiles, Slice
from talweg.analysis.drawing import tick_text
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import LEFT, RIGHT, described
from talweg_app.widgets.plot import pen

_CENTER = Qt.AlignmentFlag.AlignHCenter


class WhatIf(QWidget):
    dragged = Signal(str, str)  # a column, and its new cell

    def __init__(self, *, movable: bool = True) -> None:
        super().__init__()
        self._movable = movable
        if movable:
            described(self, "What if", "Drag along a curve to change that input. Or type it above.")
            self.setCursor(Qt.CursorShape.SizeHorCursor)
        else:
            described(self, "Which way", "The dashed line is the mean prediction.")
        self.profiles: Profiles | None = None
        self.cells: dict[str, str] = {}
        self._held: tuple[Slice, QRectF] | None = None
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_profiles(self, profiles: Profiles | None, cells: dict[str, str]) -> None:
        self.profiles, self.cells = profiles, cells
        self.update()

    def boxes(self) -> list[tuple[Slice, QRectF]]:
        """Each curve's own area. Its name stands above, and its scale below."""
        slices, line = self.profiles.slices if self.profiles else [], self.fontMetrics().height()
        left = self.fontMetrics().horizontalAdvance("0000000") + 4
        down = max(1, math.ceil(len(slices) / max(1, (self.width() - left) // (14 * line))))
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
                (low, high), track = profiles.scale, _track(each, box)
                unit, step = box.height() / (high - low), track.width() / (len(each.values) - 1)
                level = box.bottom() - (profiles.value - low) * unit
                points = [
                    QPointF(track.left() + i * step, box.bottom() - (value - low) * unit)
                    for i, value in enumerate(each.values.tolist())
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
                if each.place is not None:
                    painter.setPen(rim)
                    handle = QPointF(track.left() + each.place * track.width(), level)
                    painter.drawEllipse(handle, 5, 5)
                self._write_names(painter, each, box)
                if box.left() == boxes[0][1].left():
                    painter.setPen(QColor(c.muted))
                    for value, y in zip(profiles.scale, (box.bottom(), box.top()), strict=True):
                        area = QRectF(0, y - line / 2, box.left() - 6, line)
                        painter.drawText(area, RIGHT, tick_text(float(f"{value:.3g}")))

    def _write_names(self, painter: QPainter, each: Slice, box: QRectF) -> None:
        """Writes the column's name and the row's value above, and the categories or scale below."""
        c, name, line = colors(), each.code.column, self.fontMetrics().height()
        cell, step = self.cells.get(name) or "missing", box.width() / len(each.values)

        def write(text: str, area: QRectF, color: str, side: Qt.AlignmentFlag = _CENTER) -> None:
            painter.setPen(QColor(color))
            fitted = painter.fontMetrics().elidedText(
                text, Qt.TextElideMode.ElideRight, int(area.width())
            )
            painter.drawText(area, side | Qt.AlignmentFlag.AlignVCenter, fitted)

        title = f"{name} = {cell}" if self._movable else each.title
        write(title, QRectF(box.left() - 5, box.top() - line, box.width() + 10, line), c.text)
        painter.save()
        small = painter.font()
        small.setPointSizeF(0.85 * self.fontInfo().pointSizeF())
        painter.setFont(small)
        below = QRectF(box.left(), box.bottom(), box.width(), line)
        if not each.names:
            places = {0.5: _CENTER, 0: LEFT, 1: RIGHT}
            marks = {each.mark_at(place): side for place, side in places.items()}
            for text, side in list(marks.items())[len(marks) > 2 and each.code.kind == "date" :]:
                write(text, below, c.muted, side)
        widest = max(map(painter.fontMetrics().horizontalAdvance, each.names), default=0)
        is_upright = step < min(4 * line, widest)
        if is_upright:  # along their stems, where they have the box's height
            painter.translate(below.bottomLeft())
            painter.rotate(-90)
        for index, text in enumerate(each.names):
            color = c.accent if self._movable and text == cell else c.muted
            if is_upright:
                area = QRectF(line, (index + 0.5) * step - line, box.height(), line)
                write(text, area, color, LEFT)
            else:
                write(text, QRectF(box.left() + index * step, box.bottom(), step - 2, line), color)
        painter.restore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        near = (
            pair
            for pair in self.boxes()
            if pair[1].adjusted(-7, -7, 7, 7).contains(event.position())
        )
        self._held = next(near, None) if self._movable else None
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
    """The area from a curve's first level to its last.

    Each category stands in the middle of its share.
    """
    inset = box.width() / len(each.names) / 2 if each.names else 0
    return box.adjusted(inset, 0, -inset, 0)
