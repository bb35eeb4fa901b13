"""The kinds of node, to drag onto the canvas or to click."""

from functools import partial

from PySide6.QtCore import QPoint, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import QAbstractButton, QApplication, QGridLayout, QWidget

from talweg.network import DataShape
from talweg.network.graph import Piece
from talweg.network.groups.library import shipped_groups
from talweg.network.kinds import KINDS, Activation, Kind
from talweg.network.kinds.structure import In, Out
from talweg_app.editor.canvas import Canvas
from talweg_app.editor.items.looks import look_alone
from talweg_app.editor.items.node_item import draw_curve
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import Action, described, label
from talweg_app.widgets.layouts import STRETCH, column

_KINDS_OF_DATA = {"Tables", "Pictures", "Sequences", "Forecasts"}
_LONGEST_NAME = 16  # letters, past which a name does not widen the palette


class Chip(QAbstractButton):
    """The palette's button for one kind of node, or for a group.

    It drags by itself, not through QDrag, so that the canvas can show the real node on its way.
    """

    def __init__(self, piece: Piece, canvas: Canvas) -> None:
        super().__init__()
        look = look_alone(piece)
        self._piece, self._op, self._canvas = piece, look.op, canvas
        self._pressed_at = QPoint()
        self._dragging = False
        self.setText(look.title)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        how = "Drag it onto a wire, or click to add it after the selected node."
        described(
            self, f"Add {look.title}", "\n".join(filter(None, [look.summary, look.op.formula, how]))
        )
        self.clicked.connect(self._add)

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()

    def minimumSizeHint(self) -> QSize:
        metrics = self.fontMetrics()
        return QSize(
            metrics.horizontalAdvance(self.text()[:_LONGEST_NAME]) + self._indent() + 6,
            metrics.height() + 5,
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
            self._canvas.carry(self._piece, event.globalPosition().toPoint())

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
            fitted = self.fontMetrics().elidedText(
                self.text(), Qt.TextElideMode.ElideRight, int(words.width())
            )
            painter.drawText(words, Qt.AlignmentFlag.AlignVCenter, fitted)

    def _indent(self) -> int:
        return 23 if self._op.is_activation else 8

    def _add(self) -> None:
        self._canvas.add(self._piece)


def _sections_within(piece: Piece) -> set[str]:
    ops = [piece] if isinstance(piece, Kind) else [node.op for node in piece.nodes]
    return {op.section for op in ops}


class Palette(QWidget):
    """The buttons for the kinds of node and for the groups.

    It shows those that suit the data. Typing finds them all.
    """

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self._canvas, self._suited = canvas, {"Tables"}
        self.chips: dict[str, Chip] = {}
        self._sections: dict[QWidget, set[str]] = {}  # what each widget is for
        self._kept = column(spacing=3)
        grid = QGridLayout()
        grid.setSpacing(3)
        pieces: dict[str, Piece] = {name: kind.model_validate({}) for name, kind in KINDS.items()}
        pieces = {
            "convolution": pieces["convolution"],
            **pieces,
            **shipped_groups(),
            "in": In(),
            "out": Out(),
        }
        sections = ["Forecasts", "Sequences", *(kind.section for kind in KINDS.values()), "Groups"]
        parts = {name: _sections_within(piece) for name, piece in pieces.items()}
        homes = {
            name: "Sequences" if "Sequences" in parts[name] else look_alone(piece).op.section
            for name, piece in pieces.items()
        }
        for section in dict.fromkeys(sections):
            grid.addWidget(heading := label(section, "muted"), grid.rowCount(), 0, 1, 2)
            self._sections[heading], place = {section}, 2 * grid.rowCount()
            for name, piece in pieces.items():
                if section == homes[name]:
                    self.chips[name] = chip = Chip(piece, canvas)
                    span = 2 if section == "Groups" and not isinstance(piece, Kind) else 1
                    self._sections[chip] = parts[name]
                    grid.addWidget(chip, *divmod(place, 2), 1, span)
                    place += span
        self.setLayout(column(grid, self._kept, STRETCH, spacing=3))
        self.setContentsMargins(8, 2, 2, 2)
        canvas.level_changed.connect(self._show_what_suits)
        canvas.shelf.changed.connect(self._list_kept)
        self.kept_chips: list[Chip] = []
        self._list_kept()
        self._show_what_suits()

    def showEvent(self, event: QShowEvent) -> None:
        """Qt keeps the widths that the chips had when it was hidden, even if the font has grown."""
        for chip in self.chips.values():
            chip.updateGeometry()

    def suit(self, shape: DataShape | None) -> None:
        if shape is None:
            return
        has_sequence = shape.sequence and not shape.sequence.backbone
        suited = {"Sequences" if has_sequence else "Pictures" if shape.picture else "Tables"}
        suited |= {"Forecasts"} if shape.horizon else set()
        if suited != self._suited:
            self._suited = suited
            self._show_what_suits()

    def _show_what_suits(self) -> None:
        for widget, sections in self._sections.items():
            widget.setVisible(sections & _KINDS_OF_DATA <= self._suited)
        for port in ("in", "out"):
            self.chips[port].setVisible(bool(self._canvas.graph_scene.level.path))

    def _list_kept(self) -> None:
        shelf = self._canvas.shelf
        for chip in self.kept_chips:
            chip.hide()
            chip.deleteLater()
        self.kept_chips = [Chip(group, self._canvas) for group in shelf.kept.values()]
        for path, chip in zip(shelf.kept, self.kept_chips, strict=True):
            chip.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
            chip.addAction(Action(chip, "Remove from the Palette", "", partial(shelf.forget, path)))
            self._kept.addWidget(chip)
