"""How a node looks."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPainterPath, QPen, QPolygonF
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from talweg.analysis.drawing import activation_sketch
from talweg.analysis.neurons.previews import NodePreview
from talweg.network import Graph, Problem, Report
from talweg.network.kinds import Activation, Kind
from talweg_app.editor.lettering import pixel_font, write_line
from talweg_app.editor.preview_item import PreviewItem
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import tooltip

BODY = QRectF(-50, -42, 100, 84)
_DOCKED_BODY = QRectF(-32, -42, 64, 84)
INLET = QPointF(BODY.left(), 0)
_HEADER = 22
_PORT = 5


@dataclass(frozen=True)
class Look:
    op: Kind
    title: str
    lines: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    live: bool = True
    is_docked: bool = False  # against the layer before it
    has_docked: bool = False

    @property
    def body(self) -> QRectF:
        return _DOCKED_BODY if self.is_docked else BODY


def look_of(
    graph: Graph, node_id: int, report: Report, extra: tuple[Problem, ...], docks: Mapping[int, int]
) -> Look:
    op, shape = graph[node_id].op, report.shapes.get(node_id)
    if graph[node_id].bypassed:
        lines: tuple[str, ...] = ("bypassed",)
    elif output := graph.outputs.get(node_id):
        head = report.heads.get(node_id)
        lines = (", ".join(head.targets), head.loss.title.lower()) if head else output.targets[:1]
    elif shape:
        lines = op.facts(shape, report.weight_count(node_id))
    elif node_id in report.followers:
        lines = "follows", "the data"
    else:
        lines = (op.caption,) if op.caption else ()
    problems = *report.problems_at(node_id), *extra
    return Look(
        op,
        graph.labels[node_id],
        lines,
        problems,
        node_id in graph.active.live,
        node_id in docks,
        node_id in docks.values(),
    )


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
        self.chosen = self.lit = False
        self.state = PreviewItem(self)
        self.show_look(look)

    @property
    def outlet(self) -> QPointF:
        return self.pos() + QPointF(self.look.body.right(), 0)

    def show_preview(self, preview: NodePreview | None) -> None:
        if (preview is None) != (self.state.preview is None):
            self.update()  # its static text makes way for the preview, or comes back
        self.state.show_preview(preview)

    def show_look(self, look: Look) -> None:
        self.look = look
        self.state.place(look.body.adjusted(5, _HEADER + 3, -5, -2), "".join(look.lines[:1]))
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
        tint = c.of(look.op.section)
        alarm = c.of(look.problems[0].severity) if look.problems else None
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        card = QPainterPath()
        body = look.body
        card.addRoundedRect(body, 8, 8)
        if look.is_docked or look.has_docked:  # square where the two meet
            seam = QPainterPath()
            seam.addRect(
                body.adjusted(0, 0, -20, 0) if look.is_docked else body.adjusted(20, 0, 0, 0)
            )
            card = (card | seam).simplified()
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

        def write(text: str, top: float, font: QFont, color: str) -> None:
            write_line(
                painter, text, QRectF(body.left() + 5, top, body.width() - 10, 19), font, color
            )

        write(
            look.title, body.top() + 2, pixel_font(14, bold=True), c.text if look.live else c.muted
        )
        top, is_still = body.top() + _HEADER + 10, self.state.preview is None
        if is_still and isinstance(look.op, Activation):
            draw_curve(painter, look.op, QRectF(-22, top, 44, 26), 2)
            write("".join(look.lines), top + 31, pixel_font(12), c.muted)
        elif is_still:
            top += 11 if len(look.lines) == 1 else 2
            for index, text in enumerate(look.lines):
                font, color = (pixel_font(12), c.muted) if index else (pixel_font(14), c.text)
                write(text, top + 18 * index, font, color)

        painter.setPen(QPen(QColor(c.card), 1.5))
        painter.setBrush(QColor(tint))
        if look.op.max_inputs != 0 and not look.is_docked:
            painter.drawEllipse(INLET, _PORT, _PORT)
        if look.op.has_output and not look.has_docked:
            painter.drawEllipse(QPointF(body.right(), 0), _PORT, _PORT)
        if alarm:
            badge = QRectF(body.right() - (20 if look.has_docked else 10), BODY.top() - 8, 18, 18)
            painter.setBrush(QColor(alarm))
            painter.drawEllipse(badge)
            painter.setFont(pixel_font(12, bold=True))
            mark = "i" if look.problems[0].severity == "hint" else "!"
            painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, mark)
