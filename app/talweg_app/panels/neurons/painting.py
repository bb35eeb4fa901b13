"""Paints a diagram of neurons. One hue stands for negative values, and another for positive."""

from collections import defaultdict

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPolygonF

from talweg.analysis.neurons.diagram import NeuronColumn
from talweg.values import Array
from talweg_app.panels.neurons.geometry import ColumnGeometry, Geometry, has_figures
from talweg_app.theme import colors, faded
from talweg_app.widgets.cells import figure
from talweg_app.widgets.images import image_of, signed_palette
from talweg_app.widgets.plot import pen

_Align = Qt.AlignmentFlag
_STRENGTHS = 8  # the number of shades of an edge, for each sign


def paint_diagram(painter: QPainter, geometry: Geometry, margin: float) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for index in range(len(geometry.stacks)):
        _paint_edges(painter, geometry, index)
    _paint_skips(painter, geometry)
    for index, (stack, place) in enumerate(zip(geometry.stacks, geometry.places, strict=True)):
        _paint_images(painter, stack, place)
        _paint_neurons(painter, stack, place)
        _paint_figures(painter, geometry, index)
        _paint_names(painter, stack, place, margin)


def paint_response(painter: QPainter, shades: Array, box: QRectF) -> None:
    """Paints a neuron's response: a map over two inputs, or a curve over one."""
    c = colors()
    if shades.ndim == 2:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(box, image_of(shades[::-1], signed_palette(c)))
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        return
    painter.fillRect(box, QColor(c.card))
    inner, last = box.adjusted(1, 2, -1, -2), len(shades) - 1
    points = [
        QPointF(inner.left() + inner.width() * i / last, inner.bottom() - inner.height() * shade)
        for i, shade in enumerate(shades.tolist())
    ]
    painter.setPen(pen(c.positive, 1.5))
    painter.drawPolyline(QPolygonF(points))


def _paint_skips(painter: QPainter, geometry: Geometry) -> None:
    painter.setPen(pen(colors().joins, 1.8))
    for corners in geometry.skips():
        tip = corners[-1]
        painter.drawPolyline(corners)
        painter.drawPolyline([tip + QPointF(-4, 6), tip, tip + QPointF(4, 6)])


def _paint_edges(painter: QPainter, geometry: Geometry, index: int) -> None:
    c, heat = colors(), geometry.stacks[index].heat
    edges = list(geometry.edges(index))
    if heat is None or not edges:
        painter.setPen(pen(faded(c.muted, 0.6)))
        painter.drawLines([line for _, _, line in edges])
        return
    by_strength: defaultdict[int, list[QLineF]] = defaultdict(list)
    shades, widest = heat.tolist(), 4 if len(edges) < 100 else 2.2
    for row, unit, line in edges:
        by_strength[round((2 * shades[row][unit] - 1) * _STRENGTHS)].append(line)
    for strength in sorted(by_strength, key=abs):
        share = abs(strength) / _STRENGTHS
        tint = (
            faded(c.positive if strength > 0 else c.negative, 0.2 + 0.8 * share)
            if strength
            else faded(c.muted, 0.15)
        )
        painter.setPen(pen(tint, max(1, widest * share)))
        painter.drawLines(by_strength[strength])


def _paint_images(painter: QPainter, stack: NeuronColumn, place: ColumnGeometry) -> None:
    palette = signed_palette(colors())
    if place.heat and stack.heat is not None:
        painter.drawImage(place.heat, image_of(stack.heat.T, palette))
    if stack.pictures is not None:
        for box, shades in zip(place.pictures, stack.pictures, strict=False):
            painter.drawImage(box, image_of(shades, palette))
    if not place.neurons and stack.heat is not None:
        painter.drawImage(place.strip, image_of(stack.heat[:1].T, palette))  # the biases


def _paint_neurons(painter: QPainter, stack: NeuronColumn, place: ColumnGeometry) -> None:
    c = colors()
    frames = [*(place.neurons or [place.strip]), *place.pictures]
    if stack.responses is not None:
        for box, shades in zip(place.neurons, stack.responses, strict=False):
            paint_response(painter, shades, box)
    painter.setPen(pen(c.muted))
    if stack.responses is None and place.neurons:
        frames = place.pictures
        painter.setBrush(QColor(c.canvas))
        for box in place.neurons:
            painter.drawEllipse(box)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRects(frames)
    if stack.heat is not None:
        palette = signed_palette(c)
        for box, shade in zip(place.neurons, stack.heat[0].tolist(), strict=False):
            radius = min(max(box.width() / 6, 2.5), 5)
            painter.setBrush(QColor(*palette[round(shade * (len(palette) - 1))]))
            painter.drawEllipse(
                box.bottomLeft() + QPointF(radius / 2, -1.5 * radius), radius, radius
            )


def _paint_figures(painter: QPainter, geometry: Geometry, index: int) -> None:
    matrix, place = geometry.stacks[index].matrix, geometry.places[index]
    if matrix is None or not has_figures(geometry.stacks[index]) or place.heat or place.pictures:
        return
    for row, unit, line in geometry.edges(index):
        _write_on(painter, figure(matrix[row, unit], 3), line.pointAt(0.3))
    below = QPointF(0, painter.fontMetrics().height() / 2 + 1)
    for unit, box in enumerate(place.neurons):
        at = QPointF(box.center().x(), box.bottom()) + below
        _write_on(painter, f"bias {figure(matrix[0, unit], 3)}", at)


def _write_on(painter: QPainter, text: str, at: QPointF) -> None:
    metrics = painter.fontMetrics()
    box = QRectF(0, 0, metrics.horizontalAdvance(text) + 4, metrics.height() - 3)
    box.moveCenter(at)
    painter.fillRect(box, faded(colors().card, 0.85))
    painter.setPen(QColor(colors().text))
    painter.drawText(box, _Align.AlignCenter | Qt.TextFlag.TextDontClip, text)


def _paint_names(
    painter: QPainter, stack: NeuronColumn, place: ColumnGeometry, margin: float
) -> None:
    def write(area: QRectF, side: Qt.AlignmentFlag, text: str) -> None:
        fitted = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, int(area.width()))
        painter.drawText(area, side | _Align.AlignVCenter | Qt.TextFlag.TextDontClip, fitted)

    metrics = painter.fontMetrics()
    painter.setPen(QColor(colors().muted))
    size = "" if place.neurons else f" ({stack.width:,})"
    titles = stack.title + size, stack.title, stack.title.partition(",")[0]
    heading = place.heading.intersected(QRectF(painter.window()))
    fitting = (x for x in titles if metrics.horizontalAdvance(x) < heading.width() - 4)
    write(heading, _Align.AlignHCenter, next(fitting, titles[-1]))
    painter.setPen(QColor(colors().text))
    for name, tile in zip(stack.names, place.pictures, strict=False):
        _write_on(
            painter, name[:3], tile.topLeft() + QPointF(metrics.height(), metrics.height()) / 2
        )
    if place.strip.height() < 0.75 * metrics.height() * stack.width:
        return
    for name, box in zip(stack.names, place.neurons, strict=False):
        room = margin - box.width() / 2 - 6
        if stack.sources:
            write(QRectF(box.right() + 5, box.top(), room, box.height()), _Align.AlignLeft, name)
        else:
            area = QRectF(box.left() - 5 - room, box.top(), room, box.height())
            write(area, _Align.AlignRight, name)
