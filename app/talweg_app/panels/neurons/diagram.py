"""The diagram as a widget: it says what the pointer is on, and marks the chosen weights."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QLineF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from talweg.analysis.neurons.diagram import NeuronColumn
from talweg.network.plan import Weight
from talweg_app.panels.neurons.geometry import Geometry
from talweg_app.panels.neurons.painting import paint_diagram
from talweg_app.theme import colors
from talweg_app.widgets.plot import pen


class Diagram(QWidget):
    hovered = Signal(object)  # a Spot, or None
    picked = Signal(object)  # a Spot

    def __init__(self) -> None:
        super().__init__()
        self.layout_now: Geometry | None = None
        self._stacks: tuple[NeuronColumn, ...] = ()
        self._marked: Sequence[tuple[Weight, str]] = ()
        self._margin = 0.0
        self.setAccessibleName("Neuron diagram")
        self.setMouseTracking(True)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_stacks(self, stacks: tuple[NeuronColumn, ...]) -> None:
        self._stacks, metrics = stacks, self.fontMetrics()
        words = [name for stack in stacks for name in stack.names]
        needed = max(map(metrics.horizontalAdvance, words), default=0) + 2.4 * metrics.height()
        heading = metrics.horizontalAdvance(stacks[-1].title) / 2 + 2
        self._margin = min(max(needed, heading), self.width() / 4)
        area = QRectF(self.rect()).adjusted(self._margin, 0, -self._margin, 0)
        self.layout_now = Geometry(stacks, area, metrics.height())
        self.update()

    def mark(self, marked: Sequence[tuple[Weight, str]]) -> None:
        """Marks some weights, each given with its color."""
        if marked != self._marked:
            self._marked = marked
            self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        spot = self.layout_now.spot_at(event.position()) if self.layout_now else None
        shapes = Qt.CursorShape
        self.setCursor(shapes.PointingHandCursor if spot and spot.weight else shapes.ArrowCursor)
        self.hovered.emit(spot)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.layout_now and (spot := self.layout_now.spot_at(event.position())):
            self.picked.emit(spot)

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._stacks:
            self.show_stacks(self._stacks)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.layout_now is None:
            return
        with QPainter(self) as painter:
            paint_diagram(painter, self.layout_now, self._margin)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for weight, color in self._marked:
                outline = self.layout_now.outline_of(weight)
                painter.setPen(pen(color, 2, dashed=color != colors().text))
                if isinstance(outline, QLineF):
                    painter.drawLine(outline)
                elif outline:
                    painter.drawRect(outline.adjusted(-1, -1, 1, 1))
