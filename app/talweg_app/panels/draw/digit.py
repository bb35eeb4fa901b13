"""Drawing a digit, and what the network makes of it."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from talweg.analysis.neurons.handwriting import Hand
from talweg.data import Dataset
from talweg.data.builtin.drawn import Stroke
from talweg.progress import Progress
from talweg.training.predictor import Prediction
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.theme import colors
from talweg_app.widgets.bars import Bars, probability_bars
from talweg_app.widgets.basics import Caption, button
from talweg_app.widgets.images import Picture, image_of, palette_of
from talweg_app.widgets.layouts import column, row
from talweg_app.widgets.sketchpad import Sketchpad
from talweg_app.workers import Worker


class _Slate(Sketchpad):
    def __init__(self) -> None:
        super().__init__("Digit", "Draw a digit here, at any size.")
        self.strokes: list[Stroke] = []

    @property
    def area(self) -> QRectF:
        side = min(self.width(), self.height()) - 2
        return QRectF((self.width() - side) / 2, 1, side, side)

    def paint_drawing(self, painter: QPainter) -> bool:
        ink = QPen(QColor(colors().text), self.area.width() / 16)
        ink.setCapStyle(Qt.PenCapStyle.RoundCap)
        ink.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        painter.setPen(ink)
        for stroke in filter(None, [*self.strokes, self.stroke]):
            painter.drawPoint(self.pixel(*stroke[0]))
            painter.drawPolyline(QPolygonF([self.pixel(*place) for place in stroke]))
        return bool(self.strokes or self.stroke)


class DigitPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._worker, self._moment = Worker("reading a digit", self), Moment()
        self._hand: tuple[Dataset, Hand] | None = None
        self.slate, self.bars, self.caption = _Slate(), Bars("Probabilities"), Caption()
        self.seen = Picture("What the network sees")
        self.seen.setToolTip("What the network sees: sized and centered like the training images.")
        self.seen.setFixedSize(*[2 * self.fontMetrics().height()] * 2)
        self.clear = button("Clear", "Start another digit.", self._clear)
        halves = row(self.slate, self.bars)
        self.setLayout(column(halves, row(self.seen, self.caption, self.clear), spacing=3))
        self.slate.stroking.connect(self._read)
        self.slate.stroked.connect(self.slate.strokes.append)

    def show_moment(self, moment: Moment) -> None:
        self._moment = moment
        self._read()

    def _read(self) -> None:
        moment, strokes = self._moment, [*self.slate.strokes, list(self.slate.stroke)]
        if moment.dataset and moment.snapshot and any(strokes):
            hand = self._hand[1] if self._hand and self._hand[0] is moment.dataset else None
            job = partial(_reading, moment, hand, list(filter(None, strokes)))
            self._worker.request(
                job, self._show, rest=(4 if moment.live and (not self.slate.stroke) else 0)
            )
        else:
            self._worker.cancel()
            self.bars.show_bars([])
            self.seen.show_image(QImage())
            self.caption.say("" if moment.snapshot else "Press Train, to have it read.")

    def _show(self, found: tuple[Dataset, Hand, Array, Prediction]) -> None:
        dataset, hand, shades, answer = found
        self._hand, shares = (dataset, hand), answer.probabilities
        self.seen.show_image(image_of(shades, palette_of(colors().canvas, colors().text)))
        bars = [] if shares is None else probability_bars(answer.classes, shares[0].tolist())
        self.bars.show_bars(bars)
        said = answer.spelled[0] if answer.classes else f"{answer.values[0]:.3g}"
        self.caption.say("It reads ", (said, colors().text))

    def _clear(self) -> None:
        self.slate.strokes.clear()
        self.slate.update()
        self._read()


def _reading(
    moment: Moment, hand: Hand | None, strokes: Sequence[Stroke], _: Progress
) -> tuple[Dataset, Hand, Array, Prediction]:
    assert moment.dataset and moment.snapshot
    hand = hand or Hand.of(moment.dataset)
    shades = hand.write(strokes)
    return moment.dataset, hand, shades, hand.read(moment.snapshot.model(moment.checkpoint), shades)
