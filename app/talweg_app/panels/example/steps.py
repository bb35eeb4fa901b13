"""One sequence: a heat map over the steps for each state and gate, and a map for each head."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from talweg.analysis.sequences.flow import HeadMap, SequenceFlow
from talweg.values import Array
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import LEFT, RIGHT, described, write_to_fit
from talweg_app.widgets.cells import figure
from talweg_app.widgets.images import image_of, signed_palette, tiles
from talweg_app.widgets.plot import pen

_CENTER = Qt.AlignmentFlag.AlignCenter
_MOST_ATTENDED = 3


class Spot(NamedTuple):
    """What the pointer is on."""

    step: int  # on a head's map, the query
    strip: int | None = None  # which of the maps over the steps
    unit: int = 0
    key: int | None = None  # only on a head's map


class StepMaps(QWidget):
    pointed = Signal()  # the pointer has moved to another `spot`

    def __init__(self) -> None:
        super().__init__()
        described(self, "Steps", "")
        self.flow: SequenceFlow | None = None
        self.spot: Spot | None = None
        self._head = 0  # the one last pointed at
        self._images: list[QImage] = []  # of the strips, and then of the heads
        self.setMouseTracking(True)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_flow(self, flow: SequenceFlow) -> None:
        if self.flow is None or _layout_of(flow) != _layout_of(self.flow):
            self.spot, self._head = None, 0
        self.flow, palette = flow, signed_palette(colors())
        shades = [*(m.shades for m in flow.maps), *(head.shades for head in flow.heads)]
        self._images = [image_of(each, palette) for each in shades]
        self.update()

    @property
    def head(self) -> HeadMap | None:
        return self.flow.heads[self._head] if self.flow and self.flow.heads else None

    def words(self) -> str:
        """What there is to say about the spot, or "" if there is none."""
        if not (flow := self.flow) or not (spot := self.spot):
            return ""
        names = [
            f"“{x}” ({n})" if flow.has_tokens else f"step {n}" for n, x in enumerate(flow.steps, 1)
        ]
        if spot.strip is not None:
            shown = flow.maps[spot.strip]
            unit = shown.names[spot.unit] if shown.names else f"unit {spot.unit + 1}"
            value = figure(float(shown.values[spot.unit, spot.step]), 3)
            return f"{shown.title}, {unit}, at {names[spot.step]}: {value}"
        if not (head := self.head):
            return ""
        weights = head.weights[spot.step]
        if spot.key is None:
            most = (i for i in np.argsort(-weights)[:_MOST_ATTENDED] if weights[i] >= 0.005)
            shares = ", ".join(f"{names[i]} {weights[i]:.0%}" for i in most)
            return f"{head.title}: {names[spot.step]} attends to {shares}."
        score = figure(head.match(spot.step, spot.key)[1], 3)
        return (
            f"{head.title}: the query of {names[spot.step]} and the key of {names[spot.key]} "
            f"score {score}, for a weight of {weights[spot.key]:.1%}."
        )

    def boxes(self) -> tuple[QRectF, list[QRectF], list[QRectF], QRectF]:
        """The places of the tokens, of each strip, of each head, and of a query with its key."""
        assert self.flow
        flow, metrics, line = self.flow, self.fontMetrics(), self.fontMetrics().height()
        titles = [m.title for m in flow.maps]
        left = 8 + min(9 * line, max(map(metrics.horizontalAdvance, titles), default=0))
        right = self.width() * (0.55 if flow.heads else 1)
        tokens = QRectF(left, 0, min(right - left, 4 * line * len(flow.steps)), 1.3 * line)
        if _are_words(flow):  # which stand upright
            tokens.setHeight(min(5 * line, 6 + max(map(metrics.horizontalAdvance, flow.steps))))
        high = min(12 * line, (self.height() - tokens.bottom()) / max(1, len(titles)))
        strips = [
            QRectF(left, tokens.bottom() + n * high + 3, tokens.width(), high - 4)
            for n in range(len(titles))
        ]
        room = QRectF(right + 12, line, self.width() - right - 12, self.height() - 4.5 * line)
        heads = [box.adjusted(1, 1, -1, -1) for box in tiles(room, len(flow.heads))]
        match = QRectF(room.left() + 4 * line, room.bottom() + 4, room.width() - 4 * line, 3 * line)
        return tokens, strips, heads, match

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (flow := self.flow):
            return
        c, (tokens, strips, heads, match) = colors(), self.boxes()
        with QPainter(self) as painter:
            painter.setPen(pen(c.border))
            for image, box in zip(self._images, [*strips, *heads], strict=True):
                painter.drawImage(box, image)
                painter.drawRect(box)
            for shown, box in zip(flow.maps, strips, strict=True):
                self._write_beside(painter, shown.title, box, box.left())
            self._paint_tokens(painter, flow, tokens)
            if head := self.head:
                painter.setPen(QColor(c.muted))
                left, top = heads[0].left(), heads[0].top() - tokens.height()
                heading = QRectF(left, top, self.width() - left, tokens.height())
                text = f"{head.title}: queries ↓ keys →"
                write_to_fit(painter, heading, text, Qt.AlignmentFlag.AlignVCenter)
                painter.setPen(pen(c.sequences, 2))
                painter.drawRect(heads[self._head])
                if self.spot and self.spot.key is not None:
                    self._paint_match(painter, head.match(self.spot.step, self.spot.key)[0], match)
            if self.spot:
                painter.setPen(pen(c.accent, 1.5))
                count, step = len(flow.steps), self.spot.step
                painter.drawRect(
                    _column(tokens.united(strips[-1]) if strips else tokens, step, count)
                )
                for box in heads:
                    high = box.height() / count
                    painter.drawRect(QRectF(box.left(), box.top() + step * high, box.width(), high))

    def _paint_tokens(self, painter: QPainter, flow: SequenceFlow, area: QRectF) -> None:
        """Writes the steps, each shaded by how much the one that is pointed at attends to it."""
        c, count = colors(), len(flow.steps)
        shares = self.head.shades[self.spot.step] * 2 - 1 if self.head and self.spot else ()
        for step, share in enumerate(shares):
            painter.fillRect(_column(area, step, count), faded(c.sequences, 0.85 * float(share)))
        needed = self.fontMetrics().horizontalAdvance("i" if flow.has_tokens else f" {count} ")
        every = 1 + int(needed * count / max(1, area.width()))
        painter.setPen(QColor(c.text))
        if _are_words(flow):
            painter.save()
            painter.rotate(-90)
            for step, word in enumerate(flow.steps):
                own = _column(area, step, count)
                upright = QRectF(3 - own.bottom(), own.left(), own.height(), own.width())
                painter.drawText(upright, LEFT | Qt.TextFlag.TextDontClip, word)
            painter.restore()
            return
        for step in range(every - 1, count, every):
            flags = _CENTER | Qt.TextFlag.TextDontClip
            painter.drawText(_column(area, step, count), flags, flow.steps[step])

    def _paint_match(self, painter: QPainter, shades: Array, area: QRectF) -> None:
        painter.drawImage(area, image_of(shades, signed_palette(colors())))
        high = area.height() / 3
        for place, title in enumerate(("Query", "Key", "Product")):
            line = QRectF(area.left(), area.top() + place * high, area.width(), high)
            painter.setPen(pen(colors().border))
            painter.drawRect(line)
            self._write_beside(painter, title, line, 4 * high + 10)

    def _write_beside(self, painter: QPainter, text: str, box: QRectF, room: float) -> None:
        fitted = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, int(room - 5))
        painter.setPen(QColor(colors().muted))
        painter.drawText(
            QRectF(box.left() - room, box.top(), room - 5, box.height()), RIGHT, fitted
        )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Tracks the spot under the pointer. The last one stays when the pointer leaves it."""
        if self.flow and (spot := self._spot_at(self.flow, event.position())):
            self.spot = spot
            self.update()
            self.pointed.emit()

    def _spot_at(self, flow: SequenceFlow, point: QPointF) -> Spot | None:
        (tokens, strips, heads, _), count = self.boxes(), len(flow.steps)
        for index, box in enumerate(heads):
            if box.contains(point):
                self._head, (query, key) = index, _cell_at(box, point, count, count)
                return Spot(query, key=key)
        for index, box in enumerate(strips):
            if box.contains(point):
                unit, step = _cell_at(box, point, len(flow.maps[index].values), count)
                return Spot(step, index, unit)
        return Spot(_cell_at(tokens, point, 1, count)[1]) if tokens.contains(point) else None


def _are_words(flow: SequenceFlow) -> bool:
    return flow.has_tokens and max(map(len, flow.steps)) > 1


def _layout_of(flow: SequenceFlow) -> object:
    return len(flow.steps), [m.values.shape for m in flow.maps], len(flow.heads)


def _column(box: QRectF, step: int, count: int) -> QRectF:
    wide = box.width() / count
    return QRectF(box.left() + step * wide, box.top(), wide, box.height())


def _cell_at(box: QRectF, point: QPointF, rows: int, columns: int) -> tuple[int, int]:
    offset = point - box.topLeft()
    down, across = offset.y() / box.height(), offset.x() / box.width()
    return min(int(rows * down), rows - 1), min(int(columns * across), columns - 1)
