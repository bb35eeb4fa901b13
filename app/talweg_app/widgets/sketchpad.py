"""A surface to draw strokes on, with the mouse or the keyboard."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from talweg_app.theme import colors
from talweg_app.widgets.basics import described
from talweg_app.widgets.keys import ARROW_STEPS, keeps_keys
from talweg_app.widgets.plot import pen

PadPoint = tuple[float, float]  # from −1 to 1, with y upward


class Sketchpad(QWidget):
    stroking = Signal()
    stroked = Signal(object)  # the finished stroke

    def __init__(self, name: str, invitation: str) -> None:
        super().__init__()
        self.stroke: list[PadPoint] = []  # the one in progress
        self._invitation = invitation
        self._nib: PadPoint | None = None  # where the keyboard is
        described(
            self, name, "Drag to draw. Or: the arrows move, and Space lowers and lifts the pen."
        )
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        moves = {key: partial(self._nudge, *by) for key, by in ARROW_STEPS.items()}
        keeps_keys(self, {**moves, "Space": self._toggle_pen})

    @property
    def area(self) -> QRectF:
        return QRectF(self.rect()).adjusted(1, 1, -1, -1)

    def pixel(self, x: float, y: float) -> QPointF:
        area = self.area
        return area.center() + QPointF(x * area.width(), -y * area.height()) / 2

    def paint_drawing(self, painter: QPainter) -> bool:
        """Paints the drawing, and returns whether there is one."""
        raise NotImplementedError

    def paintEvent(self, event: QPaintEvent) -> None:
        c = colors()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(pen(c.accent if self.hasFocus() else c.border))
            painter.setBrush(QColor(c.canvas))
            painter.drawRoundedRect(self.area, 4, 4)
            if not self.paint_drawing(painter):
                painter.setPen(QColor(c.muted))
                wrapped = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.area.adjusted(16, 0, -16, 0), wrapped, self._invitation)
            if self._nib and self.hasFocus():
                painter.setPen(pen(c.accent, 2))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawEllipse(self.pixel(*self._nib), 7, 7)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._nib, self.stroke = None, []
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            offset, area = event.position() - self.area.center(), self.area
            self._extend(_inside(2 * offset.x() / area.width(), -2 * offset.y() / area.height()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._lift()

    def _nudge(self, across: float, up: float) -> None:
        x, y = self._nib or (0, 0)
        self._nib = _inside(x + across, y + up)
        if self.stroke:
            self._extend(self._nib)
        self.update()

    def _toggle_pen(self) -> None:
        self._nib = self._nib or (0, 0)
        if self.stroke:
            self._lift()
        else:
            self._extend(self._nib)

    def _extend(self, place: PadPoint) -> None:
        self.stroke.append(place)
        self.stroking.emit()
        self.update()

    def _lift(self) -> None:
        stroke, self.stroke = self.stroke, []
        if stroke:
            self.stroked.emit(stroke)
        self.update()


def _inside(x: float, y: float) -> PadPoint:
    return min(max(x, -1), 1), min(max(y, -1), 1)
