"""The kinds of node, to drag onto the canvas or to click."""

from PySide6.QtCore import QPoint, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QApplication, QGridLayout, QWidget

from talweg.network import DataShape
from talweg.network.kinds import KINDS, Activation, Kind
from talweg_app.editor.canvas import Canvas
from talweg_app.editor.node_item import draw_curve
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import described, label
from talweg_app.widgets.layouts import STRETCH, column


class Chip(QAbstractButton):
    """The palette's button for one kind of node.

    It drags by itself, not through QDrag, so that the canvas can show the real node on its way.
    """

    def __init__(self, op: Kind, canvas: Canvas) -> None:
        super().__init__()
        self._op, self._canvas = op, canvas
        self._pressed_at = QPoint()
        self._dragging = False
        self.setText(op.title)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        how = "Drag it onto a wire, or click to add it after the selected node."
        described(self, f"Add {op.title}", f"{op.summary}\n{op.formula}\n{how}")
        self.clicked.connect(self._add)

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()

    def minimumSizeHint(self) -> QSize:
        metrics = self.fontMetrics()
        return QSize(
            metrics.horizontalAdvance(self.text()) + self._indent() + 6, metrics.height() + 5
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at, self._dragging = event.position().toPoint(), False
        super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Adds no second node, since the first click has added one."""
        self._pressed_at, self._dragging = event.position().toPoint(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.buttons() & Qt.MouseButton.LeftButton:
            return
        travel = (event.position().toPoint() - self._pressed_at).manhattanLength()
        self._dragging |= travel >= QApplication.startDragDistance()
        if self._dragging:
            self.setDown(False)
            self._canvas.carry(self._op, event.globalPosition().toPoint())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._dragging:
            self._dragging = False
            self._canvas.drop(event.globalPosition().toPoint())
        super().mouseReleaseEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        c, area = colors(), QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        tint, lit = c.of(self._op.section), self.underMouse() or self.hasFocus()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(faded(tint, 1 if lit else 0.25), 1))
            painter.setBrush(faded(tint, 0.22 if lit else 0.1))
            painter.drawRoundedRect(area, 5, 5)
            if isinstance(self._op, Activation):
                draw_curve(painter, self._op, QRectF(5, 6, 14, area.height() - 11), 1.4)
            painter.setPen(QColor(c.text))
            words = area.adjusted(self._indent(), 0, 0, 0)
            painter.drawText(words, Qt.AlignmentFlag.AlignVCenter, self.text())

    def _indent(self) -> int:
        return 23 if self._op.is_activation else 8

    def _add(self) -> None:
        self._canvas.add(self._op)


class Palette(QWidget):
    """The buttons for the kinds of node.

    It shows the group for tables or for pictures, as suits the data. Typing finds them all.
    """

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.chips = {name: Chip(kind.model_validate({}), canvas) for name, kind in KINDS.items()}
        self._groups: dict[str, list[QWidget]] = {}
        grid = QGridLayout()
        grid.setSpacing(3)
        for group in dict.fromkeys(kind.section for kind in KINDS.values()):
            names = [name for name, kind in KINDS.items() if kind.section == group]
            names.sort(key=lambda name: name != "convolution")
            top = grid.rowCount() + 1
            grid.addWidget(heading := label(group, "muted"), top - 1, 0, 1, 2)
            for index, name in enumerate(names):
                grid.addWidget(self.chips[name], top + index // 2, index % 2)
            self._groups[group] = [heading, *(self.chips[name] for name in names)]
        self.setLayout(column(grid, STRETCH))
        self.setContentsMargins(8, 2, 2, 2)
        self._show_groups(has_pictures=False)

    def suit(self, shape: DataShape | None) -> None:
        if shape:
            self._show_groups(has_pictures=shape.picture is not None)

    def _show_groups(self, *, has_pictures: bool) -> None:
        for group, is_shown in (("Pictures", has_pictures), ("Tables", not has_pictures)):
            for widget in self._groups[group]:
                widget.setVisible(is_shown)
