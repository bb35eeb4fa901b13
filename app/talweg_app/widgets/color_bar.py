"""The colors of a surface's heights, and the color bar that explains them."""

from PySide6.QtCore import QPointF, QRectF, QSize
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from talweg.analysis.drawing import HEIGHT_STOPS, Range, ramp, tick_text, ticks
from talweg_app.theme import colors
from talweg_app.widgets.images import rgb

HEIGHT_COLORS = ramp(rgb(*HEIGHT_STOPS), 256)


class ColorBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.levels: Range = (0, 1)
        self._logarithmic = False
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Expanding)

    def show_levels(self, levels: Range, *, logarithmic: bool) -> None:
        self.levels, self._logarithmic = levels, logarithmic
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(14 + self.fontMetrics().horizontalAdvance("0.0005"), 40)

    def paintEvent(self, event: QPaintEvent) -> None:
        line, (low, high) = self.fontMetrics().height(), self.levels
        bar = QRectF(0, 6, 9, self.height() - 2 * line - 12)
        gradient = QLinearGradient(bar.bottomLeft(), bar.topLeft())
        for index, stop in enumerate(HEIGHT_STOPS):
            gradient.setColorAt(index / (len(HEIGHT_STOPS) - 1), QColor(stop))
        with QPainter(self) as painter:
            painter.fillRect(bar, gradient)
            painter.setPen(QColor(colors().muted))
            most = max(2, int(bar.height() / (1.8 * line)))
            for tick in ticks(low, high, most, logarithmic=self._logarithmic):
                y = bar.bottom() - bar.height() * (tick - low) / (high - low)
                text = tick_text(10**tick if self._logarithmic else tick)
                painter.drawText(QPointF(13, y + line / 4), text)
