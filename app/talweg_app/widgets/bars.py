"""Named horizontal bars, as many as fit."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import LEFT, RIGHT


class Bar(NamedTuple):
    name: str
    share: float  # of the full length
    figure: str
    color: str
    start: float = 0  # where on that length it begins. With a negative share it runs left
    margin: float = 0  # each way from its end, for an error bar


class Bars(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.bars: Sequence[Bar] = ()
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_bars(self, bars: Sequence[Bar]) -> None:
        self.bars = bars
        self.setAccessibleDescription(", ".join(f"{bar.name} {bar.figure}" for bar in bars[:10]))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        c, metrics = colors(), self.fontMetrics()
        fitting = max(1, self.height() // metrics.height())
        shown = self.bars
        if len(shown) > fitting:  # the longest, in their own order
            lengths = [abs(bar.share) if bar.start else bar.share for bar in shown]
            longest = sorted(range(len(shown)), key=lambda i: -lengths[i])[: fitting - 1]
            shown = [shown[index] for index in sorted(longest)]
        step = min(1.5 * metrics.height(), self.height() / min(fitting, len(self.bars) or 1))
        names, figures = (
            max((metrics.horizontalAdvance(str(bar[i])) for bar in shown), default=0) + 8
            for i in (0, 2)
        )
        names = min(names, self.width() // 2)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index, bar in enumerate(shown):
                line = QRectF(0, index * step, self.width(), step)
                name = metrics.elidedText(bar.name, Qt.TextElideMode.ElideMiddle, names - 6)
                painter.setPen(QColor(c.text))
                painter.drawText(QRectF(0, line.top(), names - 6, step), RIGHT, name)
                painter.drawText(line, RIGHT, bar.figure)
                track = line.adjusted(names, step / 5, -figures, -step / 5)
                painter.fillRect(track, faded(c.muted, 0.1))
                start, end, low, high = (
                    track.left() + track.width() * min(max(bar.start + x, 0), 1)
                    for x in (0, bar.share, bar.share - bar.margin, bar.share + bar.margin)
                )
                own = QRectF(start, track.top(), end - start, track.height()).normalized()
                painter.fillRect(own, QColor(bar.color))
                if bar.margin:
                    painter.drawLine(QLineF(low, line.center().y(), high, line.center().y()))
                    painter.drawLines(
                        [QLineF(x, track.top() + 2, x, track.bottom() - 2) for x in (low, high)]
                    )
            if more := len(self.bars) - len(shown):
                painter.setPen(QColor(c.muted))
                below = QRectF(names, len(shown) * step, self.width(), step)
                painter.drawText(below, LEFT, f"and {more:,} more")


def probability_bars(classes: Sequence[str], shares: Sequence[float]) -> list[Bar]:
    """A bar for each class's probability: in class order, or the largest first if over ten."""
    bars = [
        Bar(name, share, f"{share:.1%}", colors().of_class(index))
        for index, (name, share) in enumerate(zip(classes, shares, strict=True))
    ]
    return bars if len(bars) <= 10 else sorted(bars, key=lambda bar: -bar.share)
