"""The part of a node that moves during training. It is redrawn without the rest."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from talweg.analysis.neurons.previews import NodePreview
from talweg.values import Array
from talweg_app.editor.items.lettering import pixel_font, write_line
from talweg_app.theme import colors, faded
from talweg_app.widgets.images import image_of, signed_palette

_WORDS = 15  # the height of the line beneath the picture


class PreviewItem(QGraphicsItem):
    def __init__(self, node: QGraphicsItem) -> None:
        super().__init__(node)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self.preview: NodePreview | None = None
        self._area, self._usual_words = QRectF(), ""
        self.hide()

    def place(self, area: QRectF, usual_words: str) -> None:
        self.prepareGeometryChange()
        self._area, self._usual_words = area, usual_words
        self.update()

    def show_preview(self, preview: NodePreview | None) -> None:
        self.preview = preview
        self.update()

    def boundingRect(self) -> QRectF:
        return self._area

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        if (preview := self.preview) is None:
            return
        c, box = colors(), self._area.adjusted(1, 1, -1, -_WORDS - 1)
        if preview.tiles is not None:
            _paint_tiles(painter, preview.tiles, box)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if preview.bars is not None:
            step, bottom = box.width() / len(preview.bars), box.bottom()
            heights = enumerate((box.height() * preview.bars).tolist())
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(faded(c.warning if preview.is_unwell else c.train, 0.55))
            painter.drawRects(
                [QRectF(box.left() + i * step, bottom - h, step, h) for i, h in heights]
            )
        for meaning, points in preview.lines:
            name = {"unit": "positive", "curve": "activations"}.get(meaning, meaning)
            painter.setPen(QPen(QColor(c.of(name)), 1 if meaning == "unit" else 1.6))
            x, y, width, height = box.left(), box.bottom(), box.width(), box.height()
            painter.drawPolyline(
                QPolygonF([QPointF(x + a * width, y - b * height) for a, b in points.tolist()])
            )
        words = QRectF(box.left(), box.bottom() + 1, box.width(), _WORDS)
        font, color = (
            pixel_font(12, bold=preview.is_unwell),
            c.warning if preview.is_unwell else c.muted,
        )
        write_line(painter, preview.words or self._usual_words, words, font, color)


def _paint_tiles(painter: QPainter, tiles: Array, box: QRectF) -> None:
    """Paints square tiles in a row or two.

    A single one, such as a layer's weights, fills the box.
    """
    count, palette = len(tiles), signed_palette(colors())
    if count == 1 and tiles.shape[1] != tiles.shape[2]:
        painter.drawImage(box, image_of(tiles[0], palette))
        return
    rows = 1 if count <= 3 else 2
    across = math.ceil(count / rows)
    side = min(box.width() / across, box.height() / rows)
    corner = box.center() - QPointF(across * side - 1, rows * side - 1) / 2
    strip, height = image_of(tiles.reshape(-1, tiles.shape[2]), palette), tiles.shape[1]
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    for index in range(count):
        place = QRectF(index % across * side, index // across * side, side - 1, side - 1)
        own = QRectF(0.5, index * height + 0.5, tiles.shape[2] - 1, height - 1)
        painter.drawImage(place.translated(corner), strip, own)
