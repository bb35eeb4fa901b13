"""How a card is painted."""

from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from talweg.analysis.drawing import activation_sketch
from talweg.analysis.neurons.previews import NodePreview
from talweg.network.kinds import Activation
from talweg.network.layout.geometry import CARD, port_heights
from talweg_app.editor.items.lettering import pixel_font, write_line, write_name
from talweg_app.editor.items.looks import Look, rect_of
from talweg_app.editor.items.preview_item import PreviewItem
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import tooltip

_HEADER = 22
_PORT = 5


@lru_cache(maxsize=64)
def _sketch(op: Activation) -> list[QPointF]:
    return [QPointF(x, y) for x, y in activation_sketch(op).tolist()]


def draw_curve(painter: QPainter, op: Activation, area: QRectF, width: float) -> None:
    painter.setPen(QPen(QColor(colors().activations), width))
    left, bottom = area.left(), area.bottom()
    points = (
        QPointF(left + p.x() * area.width(), bottom - p.y() * area.height()) for p in _sketch(op)
    )
    painter.drawPolyline(QPolygonF(list(points)))


class NodeItem(QGraphicsItem):
    def __init__(self, look: Look) -> None:
        super().__init__()
        self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.chosen = self.lit = self.shows_name_only = False
        self.state = PreviewItem(self)
        self.show_look(look)

    def show_preview(self, preview: NodePreview | None) -> None:
        before, is_unwell = self.state.preview, self._is_unwell
        self.state.show_preview(preview)
        self.state.setVisible(preview is not None and not self.shows_name_only)
        if (preview is None) != (before is None) or is_unwell != self._is_unwell:
            self.update()  # its static text makes way for the preview, or comes back

    def show_name_only(self, is_far: bool) -> None:
        if is_far != self.shows_name_only:
            self.shows_name_only = is_far
            self.show_preview(self.state.preview)
            self.update()

    def show_look(self, look: Look) -> None:
        self.look = look
        self.state.place(look.body.adjusted(5, _HEADER + 3, -5, -2), "".join(look.lines[:1]))
        messages = [problem.message for problem in look.problems[:3]]
        messages += [f"It shares weights with the others marked {look.tie}."] if look.tie else []
        title = ": ".join(filter(None, [look.title, ", ".join(filter(None, look.lines))]))
        self.setToolTip(tooltip("\n".join([title, look.summary, *messages])))
        self.update()

    def choose(self, chosen: bool) -> None:
        if chosen != self.chosen:
            self.chosen = chosen
            self.setZValue(chosen)
            self.update()

    def light(self, lit: bool) -> None:
        if lit != self.lit:
            self.lit = lit
            self.update()

    @property
    def _is_unwell(self) -> bool:
        return self.state.preview is not None and self.state.preview.is_unwell

    def boundingRect(self) -> QRectF:
        return rect_of(CARD).adjusted(-9, -14, 10, 10)

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        c, look, body = colors(), self.look, self.look.body
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._paint_card(painter)
        ink = c.text if look.live else c.muted
        if self.shows_name_only:
            write_name(painter, look.title, body, c.warning if self._is_unwell else ink)
        elif look.is_port:
            write_line(
                painter, look.title, body.adjusted(7, 0, -7, 0), pixel_font(14, bold=True), ink
            )
        else:
            write_line(
                painter, look.title, self._line(body.top() + 2), pixel_font(14, bold=True), ink
            )
            if self.state.preview is None:
                self._paint_facts(painter)
        self._paint_marks(painter)

    def _line(self, top: float) -> QRectF:
        return QRectF(self.look.body.left() + 5, top, self.look.body.width() - 10, 19)

    def _paint_card(self, painter: QPainter) -> None:
        c, look, body = colors(), self.look, self.look.body
        card, radius = QPainterPath(), body.height() / 2 if look.is_port else 8
        card.addRoundedRect(body, radius, radius)
        if look.is_docked or look.has_docked:  # square where the two meet
            seam = QPainterPath()
            seam.addRect(
                body.adjusted(0, 0, -20, 0) if look.is_docked else body.adjusted(20, 0, 0, 0)
            )
            card = (card | seam).simplified()
        if self.lit:
            painter.strokePath(card, QPen(faded(c.warning, 0.55), 14))
        for offset in (6, 3) if look.is_group else ():  # a pile of cards
            painter.fillPath(behind := card.translated(offset / 2, offset), QColor(c.card))
            painter.strokePath(behind, QPen(faded(c.groups, 0.6), 1))
        if not look.is_group:
            painter.fillPath(card.translated(0, 2), faded("#000000", 0.1))
        painter.fillPath(card, QColor(c.card))
        tinted, is_whole = QPainterPath(), self.shows_name_only or look.is_port
        tinted.addRect(body if is_whole else body.adjusted(0, 0, 0, _HEADER - body.height()))
        painter.fillPath(card & tinted, faded(c.of(look.op.section), 0.18 if look.live else 0.07))
        alarm = c.of(look.problems[0].severity) if look.problems else None
        usual = faded(c.groups, 0.6) if look.is_group else QColor(c.border)
        outline = QPen(QColor(c.accent) if self.chosen else QColor(alarm) if alarm else usual)
        outline.setWidthF(2.4 if self.chosen else 1.6 if alarm else 1.2)
        outline.setStyle(Qt.PenStyle.SolidLine if look.live else Qt.PenStyle.DashLine)
        painter.strokePath(card, outline)

    def _paint_facts(self, painter: QPainter) -> None:
        c, look, top = colors(), self.look, self.look.body.top() + _HEADER + 10
        if isinstance(look.op, Activation):
            draw_curve(painter, look.op, QRectF(-22, top, 44, 26), 2)
            write_line(painter, "".join(look.lines), self._line(top + 31), pixel_font(12), c.muted)
            return
        top += 11 if len(look.lines) == 1 else 2
        for index, text in enumerate(look.lines):
            font, color = (pixel_font(12), c.muted) if index else (pixel_font(14), c.text)
            write_line(painter, text, self._line(top + 18 * index), font, color)

    def _paint_marks(self, painter: QPainter) -> None:
        """Paints the ports, and the badges for a problem, for repeats and for shared weights."""
        c, look, body = colors(), self.look, self.look.body
        painter.setPen(QPen(QColor(c.card), 1.5))
        painter.setBrush(QColor(c.of(look.op.section)))
        sides = (body.left(), look.is_docked), (body.right(), look.has_docked)
        for (x, is_hidden), count in zip(sides, look.ports, strict=True):
            for y in () if is_hidden else port_heights(count):
                painter.drawEllipse(QPointF(x, y), _PORT, _PORT)
        size = 16 if self.shows_name_only else 12
        of_group = " ".join(filter(None, ["↺ loop" * look.is_loop, look.op.caption]))
        if note := of_group if look.is_group else look.tie and f"shared {look.tie}":
            painter.setFont(pixel_font(size, bold=True))
            width = min(body.width(), painter.fontMetrics().horizontalAdvance(note) + 12)
            badge = QRectF(body.left() - 4, body.top() - size - 1, width, size + 4)
            self._paint_badge(painter, badge, note, c.groups if look.is_group else c.joins, size)
        if look.problems:
            badge = QRectF(body.right() - (20 if look.has_docked else 10), body.top() - 8, 18, 18)
            severity = look.problems[0].severity
            self._paint_badge(
                painter, badge, "i" if severity == "hint" else "!", c.of(severity), 12
            )

    @staticmethod
    def _paint_badge(painter: QPainter, area: QRectF, text: str, color: str, size: int) -> None:
        painter.setPen(QPen(QColor(colors().card), 1.5))
        painter.setBrush(QColor(color))
        painter.drawRoundedRect(area, area.height() / 2, area.height() / 2)
        write_line(
            painter, text, area.adjusted(3, 0, -3, 0), pixel_font(size, bold=True), colors().card
        )
