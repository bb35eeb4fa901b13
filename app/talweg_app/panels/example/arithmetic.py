"""The arithmetic behind one value of a feature map: patch × kernel = products, and their sum."""

import re

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from talweg.analysis.neurons.arithmetic import Arithmetic, Grid
from talweg.analysis.neurons.example import Patch, Unit
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import LEFT, RIGHT, described, write_to_fit
from talweg_app.widgets.images import fitted, image_of, signed_palette
from talweg_app.widgets.plot import pen

_CENTERED = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip
_LEAST_TEXT = 8  # pixels
_SIGN, _SUM = 1.1, 8.5  # the widths of a sign and of the sum, in lines of text


def brief(number: float) -> str:
    """A number with two decimals at most, so that a cell can hold it."""
    text = f"{number:.2f}" if abs(number) < 10 else f"{number:.3g}"
    text = text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text
    return "0" if text == "-0" else text.replace("-", "−")


class ArithmeticView(QWidget):
    pointed = Signal(object)  # a unit, by the pointer over either map

    def __init__(self) -> None:
        super().__init__()
        described(self, "Arithmetic", "")
        self.working: Arithmetic | None = None
        self._is_sliding = False
        self.setMouseTracking(True)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_working(self, working: Arithmetic, *, is_sliding: bool) -> None:
        """While the kernel slides, the part of the map that it has yet to reach is faded."""
        self.working, self._is_sliding = working, is_sliding
        self.setAccessibleDescription(", ".join(" ".join(line) for line in self.sum_lines()))
        self.update()

    def sum_lines(self) -> list[tuple[str, str]]:
        """The terms and then the result, each with its name."""
        assert self.working
        terms, result = self.working.terms, brief(self.working.result)
        lines = [(name, brief(value)) for name, value in terms]
        lines[1:] = [(name, f"+ {text}".replace("+ −", "− ")) for name, text in lines[1:]]
        return [*lines, ("=", result)] if lines else [(f"{self.working.title}:", result)]

    def boxes(self) -> dict[str, QRectF]:
        """The place of each part, from left to right."""
        assert self.working
        line, has_kernel = self.fontMetrics().height(), self.working.kernel is not None
        names = ["source", "patch", *(("kernel", "products") * has_kernel), "sum", "output"]
        fixed = line * (_SIGN * (len(names) - 1) + _SUM)
        side = max(1, min(self.height() - line - 6, (self.width() - 4 - fixed) / (len(names) - 1)))
        left, found = (self.width() - fixed - side * (len(names) - 1)) / 2, {}
        top = (self.height() - side + line) / 2
        for name in names:
            found[name] = QRectF(left, top, line * _SUM if name == "sum" else side, side)
            left = found[name].right() + _SIGN * line
        return found

    def paintEvent(self, event: QPaintEvent) -> None:
        if (working := self.working) is None:
            return
        boxes, unit, line = self.boxes(), working.unit, self.fontMetrics().height()
        titles = {"source": working.source_title, "sum": ""}
        titles["output"] = f"{working.title}, map {unit.number + 1}"
        with QPainter(self) as painter:
            for name, box in boxes.items():
                painter.setFont(self.font())
                painter.setPen(QColor(colors().muted))
                above = QRectF(box.left() - 2, box.top() - line - 2, box.width() + 4, line)
                write_to_fit(painter, above, titles.get(name, name), Qt.AlignmentFlag.AlignCenter)
                if name != "source":
                    before = QRectF(
                        box.left() - _SIGN * line, box.top(), _SIGN * line, box.height()
                    )
                    painter.setPen(QColor(colors().text))
                    painter.drawText(
                        before, _CENTERED, {"kernel": "×", "products": "="}.get(name, "→")
                    )
                if name == "sum":
                    self._paint_sum(painter, box)
                elif name in ("source", "output"):
                    own = ((unit.y, unit.y), (unit.x, unit.x))
                    marked = working.window if name == "source" else own
                    fades = self._is_sliding and name == "output"
                    _paint_map(painter, getattr(working, name), box, marked, fades=fades)
                else:
                    self._paint_numbers(painter, getattr(working, name), box, name == "patch")

    def _paint_numbers(self, painter: QPainter, grid: Grid, box: QRectF, is_marked: bool) -> None:
        c, count, font = colors(), len(grid.values), self.font()
        side = min(box.width() / count, 3.4 * self.fontMetrics().height())
        whole = QRectF(0, 0, side * count, side * count)
        whole.moveCenter(box.center())
        painter.drawImage(whole, image_of(grid.shades, signed_palette(c)))
        is_tight = side < 36  # then a number loses its leading zero
        widest = self.fontMetrics().horizontalAdvance("−.00" if is_tight else "−0.00")
        share = min(1, (side - 2) / widest)
        font.setPixelSize(max(1, size := int(share * self.fontInfo().pixelSize())))
        painter.setFont(font)
        rows = zip(grid.values.tolist(), grid.shades.tolist(), strict=True)
        for y, (values, shades) in enumerate(rows):
            for x, (value, shade) in enumerate(zip(values, shades, strict=True)):
                cell = QRectF(whole.left() + x * side, whole.top() + y * side, side, side)
                painter.setPen(pen(c.border))
                painter.drawRect(cell)
                painter.setPen(QColor(c.card if shade > 0.76 or shade < 0.15 else c.text))
                if size >= _LEAST_TEXT:
                    text = re.sub(r"\b0\.", ".", brief(value)) if is_tight else brief(value)
                    painter.drawText(cell, _CENTERED, text)
        if is_marked:
            painter.setPen(pen(c.validation, 2))
            painter.drawRect(whole)

    def _paint_sum(self, painter: QPainter, box: QRectF) -> None:
        lines, high = self.sum_lines(), self.fontMetrics().height() + 2
        top, bold = box.center().y() - len(lines) * high / 2, self.font()
        bold.setBold(True)
        for index, (name, number) in enumerate(lines):
            area, is_last = (
                QRectF(box.left(), top + index * high, box.width(), high),
                index == len(lines) - 1,
            )
            painter.setFont(self.font())
            painter.setPen(QColor(colors().muted))
            painter.drawText(area, LEFT, name)
            if is_last and index:
                painter.drawLine(area.topLeft(), area.topRight())
            painter.setFont(bold if is_last else self.font())
            painter.setPen(QColor(colors().validation if is_last else colors().text))
            painter.drawText(area, RIGHT, number)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (working := self.working) is None:
            return
        for name in ("source", "output"):
            area = _area_of(getattr(working, name), self.boxes()[name])
            if area.contains(event.position()):
                self.pointed.emit(_unit_at(working, area, event.position()))


def _area_of(grid: Grid, box: QRectF) -> QRectF:
    return fitted(image_of(grid.shades, signed_palette(colors())), box)


def _unit_at(working: Arithmetic, area: QRectF, point: QPointF) -> Unit:
    (height, width), offset = working.output.values.shape, point - area.topLeft()
    y, x = int(height * offset.y() / area.height()), int(width * offset.x() / area.width())
    return working.unit._replace(y=min(y, height - 1), x=min(x, width - 1))


def _paint_map(painter: QPainter, grid: Grid, box: QRectF, marked: Patch, *, fades: bool) -> None:
    c, area, ((top, bottom), (left, right)) = colors(), _area_of(grid, box), marked
    painter.drawImage(area, image_of(grid.shades, signed_palette(c)))
    side = area.width() / grid.values.shape[1]
    own = QRectF(left * side, top * side, (right + 1 - left) * side, (bottom + 1 - top) * side)
    own.translate(area.topLeft())
    if fades:
        for corner in (own.topRight(), QPointF(area.left(), own.bottom())):
            end = own.bottom() if corner == own.topRight() else area.bottom()
            painter.fillRect(QRectF(corner, QPointF(area.right(), end)), faded(c.card, 0.85))
    painter.setPen(pen(c.border))
    painter.drawRect(area)
    painter.setPen(pen(c.validation, 2))
    painter.drawRect(own)
