"""Typesets formulas: italic symbols with their indexes, fractions, and matrices in brackets."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from PySide6.QtCore import QLineF, QPointF, QRectF, QSize
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
    QPainter,
    QPaintEvent,
    QPolygonF,
    QResizeEvent,
)
from PySide6.QtWidgets import QWidget

from talweg.analysis.trace.notation import Formula, Fraction, Matrix, Pictures, Piece, Symbol
from talweg.wording import counted
from talweg_app.theme import colors
from talweg_app.widgets.images import image_of, signed_palette


class _Box(NamedTuple):
    """A typeset piece of a formula. It is drawn from a point on its left edge, halfway up."""

    width: float
    height: float
    draw: Callable[[QPainter, float, float], None]


def rounded(value: float, decimals: int) -> str:
    plain = value == 0 or 10 ** (1 - decimals) <= abs(value) < 1e6
    text = f"{value + 0:.{decimals}f}".rstrip("0").rstrip(".") if plain else f"{value:.2g}"
    return text.replace("e-0", "e-").replace("e+0", "e").replace("-", "−")


class Formulas(QWidget):
    """A widget that shows formulas. It is as tall as its lines need, for a scroll area."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: Sequence[Formula] = ()
        self._decimals = 4
        self._placed: list[tuple[_Box, float, float]] = []
        self.setAccessibleName("Formulas")

    def show_lines(self, lines: Sequence[Formula], decimals: int) -> None:
        self.lines, self._decimals = lines, decimals
        self.setAccessibleDescription("\n".join(map(self._spelled, lines)))
        self._arrange()

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._arrange()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for box, x, y in self._placed:
                box.draw(painter, x, y)

    def _arrange(self) -> None:
        gap = self.fontMetrics().height() / 3
        self._placed, top, widest = [], gap, 0.0
        for line in self.lines:
            for indent, box in self._wrapped(line):
                self._placed.append((box, indent, top + box.height / 2))
                top += box.height + gap / 2
            top += gap
            widest = max(
                widest,
                *(3 * gap + self._box(term).width for term in line if not isinstance(term, str)),
                0,
            )
        self.setMinimumSize(int(widest), int(top))
        self.update()

    def _wrapped(self, line: Formula) -> Iterator[tuple[float, _Box]]:
        """Wraps a formula: before an equals sign if it can, and else between any terms or words."""
        phrases: list[list[_Box]] = [[]]
        for term in line:
            if isinstance(term, str) and (term == " = " or term.startswith("  ")):
                phrases.append([])
            words = term.replace(" ", " \0").split("\0") if isinstance(term, str) else [term]
            phrases[-1] += map(self._box, words)
        indent, hanging, row = 2.0, self.fontMetrics().height(), list[_Box]()
        for phrase in phrases:
            whole = _row(phrase)
            for box in [whole] if whole.width <= self.width() - hanging else phrase:
                if row and indent + _row(row).width + box.width > self.width():
                    yield indent, _row(row)
                    indent, row = hanging, []
                row.append(box)
        yield indent, _row(row)

    def _box(self, term: Piece) -> _Box:
        if isinstance(term, Matrix):
            return self._matrix(term)
        if isinstance(term, Pictures):
            return self._pictures(term)
        if isinstance(term, Fraction):
            return _fraction(*(_row(map(self._box, part)) for part in (term.top, term.bottom)))
        if isinstance(term, str):
            return _text(term, self.font(), colors().text)
        italic, small = QFont(self.font()), QFont(self.font())
        italic.setItalic(True)
        italic.setPointSizeF(1.15 * self.fontInfo().pointSizeF())
        small.setPointSizeF(0.78 * self.fontInfo().pointSizeF())
        base = _text(term.letters, italic, colors().text)
        above, below = (_text(index, small, colors().text) for index in (term.above, term.below))

        def draw(painter: QPainter, x: float, y: float) -> None:
            base.draw(painter, x, y - 0.04 * base.height)
            above.draw(painter, x + base.width + 2, y - 0.27 * base.height)
            below.draw(painter, x + base.width, y + 0.22 * base.height)

        return _Box(base.width + 2 + max(above.width, below.width), 1.1 * base.height, draw)

    def _pictures(self, pictures: Pictures) -> _Box:
        count, down, across = pictures.shades.shape
        high = self.fontMetrics().height() * (4 if count <= 3 else 2.6)
        wide, palette = high * across / down, signed_palette(colors())
        images = [image_of(shades, palette) for shades in pictures.shades]

        def draw(painter: QPainter, x: float, y: float) -> None:
            painter.setPen(QColor(colors().border))
            for index, image in enumerate(images):
                box = QRectF(x + 2 + index * (wide + 3), y - high / 2, wide, high)
                painter.drawImage(box, image)
                painter.drawRect(box)

        more = f" and {pictures.count - count} more" if pictures.count > count else ""
        return _row(
            [_Box(count * (wide + 3) + 2, high, draw), _text(more, self.font(), colors().muted)]
        )

    def _cells(self, matrix: Matrix) -> list[list[str]]:
        taller, wider = (matrix.shape[axis] > matrix.corner.shape[axis] for axis in (0, 1))
        rows = [[rounded(x, self._decimals) for x in row] for row in matrix.corner.tolist()]
        rows = [[*row, *(["…"] if wider else [])] for row in rows]
        return rows + ([["⋮"] * len(rows[0])] if taller else [])

    def _matrix(self, matrix: Matrix) -> _Box:
        cells = [[_text(t, self.font(), colors().accent) for t in r] for r in self._cells(matrix)]
        line = cells[0][0].height
        if matrix.shape == (1, 1):
            return _Box(
                cells[0][0].width + line / 3,
                line,
                lambda p, x, y: cells[0][0].draw(p, x + line / 6, y),
            )
        widths = [max(cell.width for cell in each) + line / 2 for each in zip(*cells, strict=True)]
        width, height = sum(widths) + line / 2, 0.92 * line * len(cells) + 2

        def draw(painter: QPainter, x: float, y: float) -> None:
            for index, row in enumerate(cells):
                right, middle = x, y + 0.92 * line * (index + 0.5 - len(cells) / 2)
                for cell, room in zip(row, widths, strict=True):
                    right += room
                    cell.draw(painter, right - cell.width, middle)
            painter.setPen(QColor(colors().text))
            for edge, lip in ((round(x) + 2.5, 4), (round(x + width) - 3.5, -4)):
                top, bottom = round(y - height / 2) + 0.5, round(y + height / 2) - 0.5
                corners = (edge + lip, top), (edge, top), (edge, bottom), (edge + lip, bottom)
                painter.drawPolyline(QPolygonF([QPointF(*corner) for corner in corners]))

        return _Box(width, height, draw)

    def _spelled(self, line: Formula) -> str:
        """A formula as plain text, for screen readers."""

        def spell(term: Piece) -> str:
            if isinstance(term, Symbol):
                return term.letters + term.below + term.above
            if isinstance(term, Fraction):
                return f"{self._spelled(term.top)}/{self._spelled(term.bottom)}"
            if isinstance(term, Pictures):
                return f"[{counted(term.count, 'picture')}]"
            if isinstance(term, Matrix):
                return f"[{'; '.join(map(' '.join, self._cells(term)))}]"
            return term

        return "".join(map(spell, line))


def _text(text: str, font: QFont, color: str) -> _Box:
    metrics = QFontMetricsF(font)

    def draw(painter: QPainter, x: float, y: float) -> None:
        painter.setFont(font)
        painter.setPen(QColor(color))
        painter.drawText(QPointF(x, y + (metrics.ascent() - metrics.descent()) / 2), text)

    return _Box(metrics.horizontalAdvance(text), metrics.height(), draw)


def _row(parts: Iterable[_Box]) -> _Box:
    boxes = list(parts)

    def draw(painter: QPainter, x: float, y: float) -> None:
        for box in boxes:
            box.draw(painter, x, y)
            x += box.width

    return _Box(sum(b.width for b in boxes), max((b.height for b in boxes), default=0), draw)


def _fraction(top: _Box, bottom: _Box) -> _Box:
    width = max(top.width, bottom.width) + 6

    def draw(painter: QPainter, x: float, y: float) -> None:
        top.draw(painter, x + (width - top.width) / 2, y - 0.4 * top.height)
        bottom.draw(painter, x + (width - bottom.width) / 2, y + 0.55 * bottom.height)
        painter.drawLine(QLineF(x + 2, round(y) + 1.5, x + width - 2, round(y) + 1.5))

    return _Box(width, 0.92 * (top.height + bottom.height), draw)
