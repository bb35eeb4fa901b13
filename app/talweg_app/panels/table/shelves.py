"""The data's pictures, in a line for each class."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from talweg.analysis.images import Shelf
from talweg.wording import counted
from talweg_app.theme import colors
from talweg_app.widgets.basics import LEFT, described
from talweg_app.widgets.images import photo_of

_LEAST, _MOST = 3, 8  # lines of text, for the height of a shelf


class Shelves(QWidget):
    def __init__(self) -> None:
        super().__init__()
        described(self, "Pictures", "The first training pictures, as the network gets them.")
        self.shelves: Sequence[Shelf] = ()
        self._images: dict[tuple[int, int], QImage] = {}  # those that have been in sight

    def show_shelves(self, shelves: Sequence[Shelf]) -> None:
        self.shelves, self._images = shelves, {}
        self.setMinimumHeight(_LEAST * self.fontMetrics().height() * len(shelves))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        c, metrics = colors(), self.fontMetrics()
        step = min(self.height() / max(1, len(self.shelves)), _MOST * metrics.height())
        margin = metrics.horizontalAdvance("000,000 pictures")
        with QPainter(self) as painter:
            for index, shelf in enumerate(self.shelves):
                band = QRectF(0, index * step + 2, self.width(), step - 4)
                if not band.intersects(event.rect()):
                    continue
                painter.fillRect(QRectF(0, band.top(), 4, band.height()), QColor(c.of_class(index)))
                title = metrics.elidedText(shelf.title, Qt.TextElideMode.ElideRight, margin)
                painter.setPen(QColor(c.text))
                painter.drawText(
                    band.adjusted(10, 0, 0, 0), LEFT, f"{title}\n{counted(shelf.size, 'picture')}"
                )
                wide = band.height() * shelf.pictures.shape[2] / shelf.pictures.shape[1]
                for place, shades in enumerate(
                    shelf.pictures[: max(0, int((band.width() - margin - 16) / (wide + 3)))]
                ):
                    if (index, place) not in self._images:
                        self._images[index, place] = photo_of(shades)
                    box = QRectF(margin + 16 + place * (wide + 3), band.top(), wide, band.height())
                    painter.drawImage(box, self._images[index, place])
