"""A few pictures side by side, as large as fit."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from talweg.analysis.neurons.example import Patch
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import described
from talweg_app.widgets.images import draw_picture, tiles
from talweg_app.widgets.plot import pen


class PictureGrid(QWidget):
    """A grid of pictures of one size, each of which may have a title, or a patch marked on it."""

    picked = Signal(int)

    def __init__(self, name: str, tip: str) -> None:
        super().__init__()
        described(self, name, tip)
        self.images: Sequence[QImage] = ()
        self.patches: Sequence[Patch] = ()
        self.titles: Sequence[str] = ()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_images(
        self, images: Sequence[QImage], patches: Sequence[Patch] = (), titles: Sequence[str] = ()
    ) -> None:
        self.images, self.patches, self.titles = images, patches, titles
        self.update()

    def boxes(self) -> list[QRectF]:
        aspect = self.images[0].width() / self.images[0].height() if self.images else 1
        return tiles(QRectF(self.rect()), len(self.images), aspect)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for index, (image, box) in enumerate(zip(self.images, self.boxes(), strict=True)):
                draw_picture(painter, box, image)
                for title in self.titles[index : index + 1]:
                    strip = box.adjusted(0, box.height() - self.fontMetrics().height(), 0, 0)
                    painter.fillRect(strip, faded(colors().card, 0.85))
                    painter.setPen(pen(colors().text))
                    elided = self.fontMetrics().elidedText(
                        title, Qt.TextElideMode.ElideRight, int(box.width())
                    )
                    painter.drawText(strip, Qt.AlignmentFlag.AlignCenter, elided)
                painter.setPen(pen(colors().border))
                painter.drawRect(box)
                painter.setPen(pen(colors().validation, 2))
                x, y = box.width() / image.width(), box.height() / image.height()
                for (top, bottom), (left, right) in self.patches[index : index + 1]:
                    own = QRectF(left * x, top * y, (right + 1 - left) * x, (bottom + 1 - top) * y)
                    painter.drawRect(own.translated(box.topLeft()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for index, box in enumerate(self.boxes()):
            if box.contains(event.position()):
                self.picked.emit(index)
