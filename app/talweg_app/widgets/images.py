"""Arrays as Qt images."""

import math
from functools import cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from talweg.analysis.drawing import ramp
from talweg.values import Array
from talweg_app.theme import Colors

_LARGEST_SHARP = 64  # pixels
_DARKEST = 165  # the opacity, of 255, of the shadow around a spotlight
_GRAYS = np.arange(256, dtype=np.uint8)[:, None].repeat(3, 1)


def rgb(*names: str) -> Array:
    return np.array([QColor(name).toTuple()[:3] for name in names])  # type: ignore[index]


def image_of(shades: Array, palette: Array) -> QImage:
    """An image from (height, width) shades of 0 to 1, and a palette of (colors, 3) bytes.

    Shades of (height, width, 3) are red, green and blue themselves.
    """
    if shades.ndim == 3:
        pixels = np.ascontiguousarray((255 * shades).round(), np.uint8)
    else:
        pixels = palette.take((shades * (len(palette) - 1)).round().astype(np.intp), 0, mode="clip")
    height, width = shades.shape[:2]
    return QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888).copy()


def palette_of(*stops: str) -> Array:
    return ramp(rgb(*stops), 255)


@cache
def signed_palette(c: Colors) -> Array:
    return palette_of(c.negative, c.card, c.positive)


def photo_of(shades: Array) -> QImage:
    """A picture of the data, in its own colors or grays."""
    return image_of(shades, _GRAYS)


def spotlight_on(picture: Array, light: Array) -> QImage:
    """A photo that is dark except where a small grid of shades lights it."""
    image = photo_of(picture).convertToFormat(QImage.Format.Format_RGB32)
    dark, (down, across) = (_DARKEST * (1 - light)).astype(np.uint8, order="C"), light.shape
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(
            image.rect(), QImage(dark.data, across, down, across, QImage.Format.Format_Alpha8)
        )
    return image


def draw_picture(painter: QPainter, box: QRectF, image: QImage) -> None:
    """Draws a tiny picture with sharp pixels, and a photo smoothly."""
    is_photo = min(image.width(), image.height()) > _LARGEST_SHARP
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_photo)
    painter.drawImage(box, image)


def fitted(image: QImage, room: QRectF) -> QRectF:
    """Where an image lies when it is as large as fits, and centered."""
    size = QSizeF(image.size()).scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio)
    area = QRectF(0, 0, size.width(), size.height())
    area.moveCenter(room.center())
    return area


def tiles(room: QRectF, count: int, aspect: float = 1, largest: float = math.inf) -> list[QRectF]:
    """A centered grid of boxes, each `aspect` times as wide as high, as large as they can be."""
    high, across = max(
        (min(room.width() / (n * aspect), room.height() / math.ceil((count or 1) / n), largest), -n)
        for n in range(1, (count or 1) + 1)
    )
    across, wide = -across, high * aspect
    corner = room.center() - QPointF(across * wide, math.ceil(count / across) * high) / 2
    gap = min(2, high / 8)
    return [
        QRectF(i % across * wide, i // across * high, wide - gap, high - gap).translated(corner)
        for i in range(count)
    ]


class Picture(QWidget):
    """One image, as large as fits."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.image = QImage()
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_image(self, image: QImage) -> None:
        self.image = image
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_picture(painter, fitted(self.image, QRectF(self.rect())), self.image)
