"""A column for each layer: its kernels and maps, or its units."""

from itertools import accumulate

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from talweg.analysis.neurons.example import Stage, Unit
from talweg.network.axes import spelled
from talweg_app.theme import colors
from talweg_app.widgets.basics import described, write_to_fit
from talweg_app.widgets.images import image_of, signed_palette, tiles
from talweg_app.widgets.plot import pen

_KERNEL = 0.5  # a kernel's size, as a share of a map's height


class Flow(QWidget):
    pointed = Signal()  # the pointer has moved to another `unit`

    def __init__(self) -> None:
        super().__init__()
        described(self, "Layers", "")  # a tooltip would cover the map that is pointed at
        self.stages: tuple[Stage, ...] = ()
        self.unit: Unit | None = None
        self._images: list[tuple[QImage, QImage | None]] = []  # each a strip of all the units
        self.setMouseTracking(True)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_stages(self, stages: tuple[Stage, ...]) -> None:
        palette, self.stages = signed_palette(colors()), stages
        self._images = [
            (
                image_of(s.shades.reshape(-1, s.shades.shape[2]), palette),
                None
                if s.kernels is None
                else image_of(s.kernels.reshape(-1, s.kernels.shape[2]), palette),
            )
            for s in stages
        ]
        self.update()

    def boxes(self) -> list[tuple[QRectF, list[QRectF]]]:
        """For each stage its heading, and the place of each unit."""
        line, found = self.fontMetrics().height(), []
        needs = [len(s.values) ** 0.5 * (1 if s.has_maps else 0.2) + 1.2 for s in self.stages]
        edges = [self.width() * x / sum(needs or [1]) for x in accumulate(needs, initial=0)]
        for stage, left, right in zip(self.stages, edges, edges[1:], strict=False):
            room = QRectF(left + 6, 2 * line + 4, right - left - 12, self.height() - 2 * line - 4)
            count, height, width = stage.shades.shape
            beside = 0 if stage.kernels is None else _KERNEL + 0.15
            own = tiles(room, count, width / height + beside, (8 if stage.has_maps else 1.8) * line)
            own = [box.adjusted(beside * box.height(), 0, 0, 0) for box in own]
            found.append((QRectF(left, 0, right - left, 2 * line), own))
        return found

    def paintEvent(self, event: QPaintEvent) -> None:
        c = colors()
        with QPainter(self) as painter:
            for stage, images, (heading, own) in zip(
                self.stages, self._images, self.boxes(), strict=True
            ):
                painter.setPen(QColor(c.muted))
                text = f"{stage.title}\n{spelled(stage.shape)}"
                write_to_fit(
                    painter, heading.adjusted(4, 0, -4, 0), text, Qt.AlignmentFlag.AlignCenter
                )
                painter.setPen(pen(c.border))
                for index, box in enumerate(own):
                    side = _KERNEL * box.height()
                    kernel = QRectF(box.left() - side - 1, box.center().y() - side / 2, side, side)
                    for strip, place in zip(images, (box, kernel), strict=True):
                        if strip is not None:
                            high = strip.height() // len(own)
                            painter.drawImage(
                                place, strip, QRectF(0, index * high, strip.width(), high)
                            )
                            painter.drawRect(place)
                if self.unit and self.unit.node == stage.node and self.unit.number < len(own):
                    painter.setPen(pen(c.accent, 2))
                    painter.drawRect(own[self.unit.number])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Tracks the unit under the pointer.

        The last unit stays when the pointer leaves it, so that its examples can be clicked.
        """
        if (unit := self._unit_at(event.position())) and unit != self.unit:
            self.unit = unit
            self.update()
            self.pointed.emit()

    def _unit_at(self, point: QPointF) -> Unit | None:
        for stage, (_, own) in zip(self.stages, self.boxes(), strict=True):
            for index, box in enumerate(own):
                if box.contains(point):
                    (_, height, width), offset = stage.shades.shape, point - box.topLeft()
                    y = min(int(height * offset.y() / box.height()), height - 1)
                    return Unit(
                        stage.node, index, y, min(int(width * offset.x() / box.width()), width - 1)
                    )
        return None
