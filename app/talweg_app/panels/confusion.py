"""A confusion matrix: true classes down the side, predicted ones along the bottom."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from talweg.values import Array
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import tooltip

_MOST_CLASSES = 40
_LEAST_TEXT = 7  # pixels
_CENTERED = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip


class ConfusionMatrix(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.classes: tuple[str, ...] = ()
        self.counts: list[list[int]] = []
        self._color = ""
        self.setMouseTracking(True)
        self.setAccessibleName("Confusion matrix")

    def show_counts(self, classes: tuple[str, ...], counts: Array, color: str) -> None:
        shown = classes, counts[:_MOST_CLASSES, :_MOST_CLASSES].tolist(), color
        if shown != (self.classes, self.counts, self._color):
            self.classes, self.counts, self._color = shown
            self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        grid, point, text = self._grid(), event.position(), ""
        if self.counts and grid.adjusted(0, 0, -1, -1).contains(point):
            true = int((point.y() - grid.top()) / grid.height() * len(self.counts))
            said = int((point.x() - grid.left()) / grid.width() * len(self.counts))
            count = self.counts[true][said]
            text = f"True {self.classes[true]}, predicted {self.classes[said]}: {count:,}"
        self.setToolTip(tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.counts:
            return
        c, grid, line = colors(), self._grid(), self.fontMetrics().height()
        width, height = grid.width() / len(self.counts), grid.height() / len(self.counts)
        with QPainter(self) as painter:
            small = self.font()
            size = self.fontInfo().pixelSize()
            widest = self.fontMetrics().horizontalAdvance(f"{max(map(max, self.counts)):,}")
            size = int(min(size, height, size * (width - 3) / widest))
            small.setPixelSize(max(_LEAST_TEXT, size))
            painter.setFont(small)
            for true, counts in enumerate(self.counts):
                top, total = grid.top() + true * height, max(1, sum(counts))
                for said, count in enumerate(counts):
                    cell = QRectF(grid.left() + said * width, top, width - 1, height - 1)
                    tint = self._color if true == said else c.error
                    painter.fillRect(
                        cell,
                        faded(tint, 0.14 + 0.5 * count / total) if count else faded(c.muted, 0.06),
                    )
                    if count and size >= _LEAST_TEXT:  # else the tooltip gives it
                        painter.setPen(QColor(c.text))
                        painter.drawText(cell, _CENTERED, f"{count:,}")
                if height >= _LEAST_TEXT:
                    name = self.classes[true]
                    self._write(
                        painter, QRectF(line, top, grid.left() - line, height), name, c.muted
                    )
                    below = QRectF(grid.left() + true * width, grid.bottom(), width, line)
                    self._write(painter, below, name, c.muted)
            painter.setFont(self.font())
            more = f" (first {_MOST_CLASSES} classes)" if len(self.classes) > _MOST_CLASSES else ""
            self._write(
                painter,
                QRectF(grid.left(), grid.bottom() + line, grid.width(), line),
                f"predicted{more}",
                c.muted,
            )
            painter.translate(QPointF(0, grid.bottom()))
            painter.rotate(-90)
            self._write(painter, QRectF(0, 0, grid.height(), line), "true", c.muted)

    def _grid(self) -> QRectF:
        metrics = self.fontMetrics()
        names = max(map(metrics.horizontalAdvance, self.classes[:_MOST_CLASSES]), default=0)
        left = metrics.height() + min(names + 10, self.width() // 4)
        return QRectF(self.rect()).adjusted(left, 4, -6, -2 * metrics.height() - 2)

    def _write(self, painter: QPainter, area: QRectF, text: str, color: str) -> None:
        painter.setPen(QColor(color))
        fitted = painter.fontMetrics().elidedText(
            text, Qt.TextElideMode.ElideRight, int(area.width())
        )
        painter.drawText(area, _CENTERED, fitted)
