"""The data's pictures, in a line for each class."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from talweg.analysis.images import ClassPictures
from talweg.wording import counted
from talweg_app.theme import colors
from talweg_app.widgets.basics import LEFT, described
from talweg_app.widgets.images import draw_picture, photo_of

_LEAST, _MOST = 3, 8  # lines of text, for the height of a group


class ClassGallery(QWidget):
    def __init__(self) -> None:
        super().__init__()
        described(self, "Pictures", "The first training pictures, as the network gets them.")
        self.gallery: Sequence[ClassPictures] = ()
        self._images: dict[tuple[int, int], QImage] = {}  # those that have been in sight

    def show_classes(self, classes: Sequence[ClassPictures]) -> None:
        self.gallery, self._images = classes, {}
        self.setMinimumHeight(_LEAST * self.fontMetrics().height() * len(classes))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        c, metrics = colors(), self.fontMetrics()
        step = min(self.height() / max(1, len(self.gallery)), _MOST * metrics.height())
        margin = metrics.horizontalAdvance("000,000 pictures")
        with QPainter(self) as painter:
            for index, group in enumerate(self.gallery):
                band = QRectF(0, index * step + 2, self.width(), step - 4)
                if not band.intersects(event.rect()):
                    continue
                painter.fillRect(QRectF(0, band.top(), 4, band.height()), QColor(c.of_class(index)))
                title = metrics.elidedText(group.title, Qt.TextElideMode.ElideRight, margin)
                painter.setPen(QColor(c.text))
                painter.drawText(
                    band.adjusted(10, 0, 0, 0), LEFT, f"{title}\n{counted(group.size, 'picture')}"
                )
                wide = band.height() * group.pictures.shape[2] / group.pictures.shape[1]
                for place, shades in enumerate(
                    group.pictures[: max(0, int((band.width() - margin - 16) / (wide + 3)))]
                ):
                    if (index, place) not in self._images:
                        self._images[index, place] = photo_of(shades)
                    box = QRectF(margin + 16 + place * (wide + 3), band.top(), wide, band.height())
                    draw_picture(painter, box, self._images[index, place])
