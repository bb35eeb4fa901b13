"""Arrays as Qt images."""

from functools import cache

import numpy as np
from PySide6.QtCore import QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from talweg.analysis.drawing import ramp
from talweg.values import Array
from talweg_app.theme import Colors


def rgb(*names: str) -> Array:
    return np.array([QColor(name).toTuple()[:3] for name in names])  # type: ignore[index]


def image_of(shades: Array, palette: Array) -> QImage:
    """From (height, width) shades of 0 to 1, and (colors, 3) bytes for them."""
    pixels = palette.take((shades * (len(palette) - 1)).round().astype(np.intp), 0, mode="clip")
    height, width = shades.shape
    return QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888).copy()


def palette_of(*stops: str) -> Array:
    return ramp(rgb(*stops), 255)


@cache
def signed_palette(c: Colors) -> Array:
    return palette_of(c.negative, c.card, c.positive)


class Picture(QWidget):
    """One image, as large as fits, with sharp pixels."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.image = QImage()
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_image(self, image: QImage) -> None:
        self.image = image
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        size = QSizeF(self.image.size()).scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
        area = QRectF(0, 0, size.width(), size.height())
        area.moveCenter(QRectF(self.rect()).center())
        with QPainter(self) as painter:
            painter.drawImage(area, self.image)
