"""How a node looks."""

from dataclasses import dataclass
from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPainterPath, QPen, QPolygonF
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from talweg.analysis.drawing import activation_sketch
from talweg.data.wording import counted
from talweg.network import Graph, Problem, Report
from talweg.network.kinds import Activation, Input, Kind, Output, Weighted
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import tooltip

BODY = QRectF(-50, -34, 100, 68)
INLET, OUTLET = QPointF(BODY.left(), 0), QPointF(BODY.right(), 0)
_HEADER = 22
_PORT = 5


@dataclass(frozen=True)
class Look:
    op: Kind
    title: str
    lines: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    live: bool = True


def look_of(graph: Graph, node_id: int, report: Report, extra: tuple[Problem, ...]) -> Look:
    op, width = graph[node_id].op, report.widths.get(node_id)
    lines: tuple[str, ...] = (f"{width:,} wide",) if width else ()
    if isinstance(op, Input) and width:
        lines = counted(width, "value"), "from the data"
    elif isinstance(op, Weighted) and width:
        count, frozen = report.weight_count(node_id), ", frozen" if op.frozen else ""
        lines = counted(width, "unit") + frozen, counted(count, "parameter") if count else ""
    elif node_id in report.followers:
        lines = "follows", "the data"
    elif op.caption:
        lines = op.caption, *lines
    elif isinstance(op, Output):
        head = report.heads.get(node_id)
        lines = (", ".join(head.targets), head.loss.title.lower()) if head else op.targets[:1]
    problems = *report.problems_at(node_id), *extra
    return Look(op, graph.labels[node_id], lines, problems, node_id in graph.live)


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


def pixel_font(size: int, *, bold: bool = False) -> QFont:
    font = QFont()
    font.setPixelSize(size)
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)  # it is drawn at any zoom
    return font


class NodeItem(QGraphicsItem):
    def __init__(self, look: Look) -> None:
        super().__init__()
        self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.chosen = self.lit = False
        self.show_look(look)

    def show_look(self, look: Look) -> None:
        self.look = look
        messages = [problem.message for problem in look.problems]
        facts = ", ".join(filter(None, look.lines))
        self.setToolTip(tooltip("\n".join([f"{look.title}: {facts}", look.op.summary, *messages])))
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

    def boundingRect(self) -> QRectF:
        return BODY.adjusted(-9, -10, 10, 8)

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        c, look = colors(), self.look
        tint = c.of(look.op.group)
        alarm = c.of(look.problems[0].severity) if look.problems else None
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        card = QPainterPath()
        card.addRoundedRect(BODY, 8, 8)
        if self.lit:
            painter.strokePath(card, QPen(faded(c.warning, 0.55), 14))
        painter.fillPath(card.translated(0, 2), faded("#000000", 0.1))
        painter.fillPath(card, QColor(c.card))
        header = QPainterPath()
        header.addRect(BODY.adjusted(0, 0, 0, _HEADER - BODY.height()))
        painter.fillPath(card & header, faded(tint, 0.18 if look.live else 0.07))
        outline = QPen(QColor(c.accent if self.chosen else alarm or c.border))
        outline.setWidthF(2.4 if self.chosen else 1.6 if alarm else 1.2)
        outline.setStyle(Qt.PenStyle.SolidLine if look.live else Qt.PenStyle.DashLine)
        painter.strokePath(card, outline)

        _line(painter, look.title, BODY.top() + 2, pixel_font(14, bold=True), c.text)
        top = BODY.top() + _HEADER + 4
        if isinstance(look.op, Activation):
            draw_curve(painter, look.op, QRectF(-24, top + 1, 48, 22), 2)
            _line(painter, "".join(look.lines), top + 22, pixel_font(12), c.muted)
        else:
            for index, text in enumerate(look.lines):
                font, color = (pixel_font(12), c.muted) if index else (pixel_font(14), c.text)
                _line(
                    painter,
                    text,
                    top + 18 * index + (9 if len(look.lines) == 1 else 0),
                    font,
                    color,
                )

        painter.setPen(QPen(QColor(c.card), 1.5))
        painter.setBrush(QColor(tint))
        if look.op.max_inputs != 0:
            painter.drawEllipse(INLET, _PORT, _PORT)
        if look.op.has_output:
            painter.drawEllipse(OUTLET, _PORT, _PORT)
        if alarm:
            badge = QRectF(BODY.right() - 10, BODY.top() - 8, 18, 18)
            painter.setBrush(QColor(alarm))
            painter.drawEllipse(badge)
            painter.setFont(pixel_font(12, bold=True))
            mark = "i" if look.problems[0].severity == "hint" else "!"
            painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, mark)


def _line(painter: QPainter, text: str, top: float, font: QFont, color: str) -> None:
    area = QRectF(BODY.left() + 6, top, BODY.width() - 12, 19)
    painter.setFont(font)
    while font.pixelSize() > 9 and painter.fontMetrics().horizontalAdvance(text) > area.width():
        font.setPixelSize(font.pixelSize() - 1)
        painter.setFont(font)
    painter.setPen(QColor(color))
    room = int(area.width()) + 4  # the advance above is rounded, and eliding is not
    fitted = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, room)
    painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, fitted)
