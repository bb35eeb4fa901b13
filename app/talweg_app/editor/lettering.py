"""Text on the canvas, which is drawn at any zoom."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter


def pixel_font(size: int, *, bold: bool = False) -> QFont:
    font = QFont()
    font.setPixelSize(size)
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)  # it is drawn at any zoom
    return font


def write_line(painter: QPainter, text: str, area: QRectF, font: QFont, color: str) -> None:
    """Draws a centered line of text, in a smaller font if it does not fit."""
    painter.setFont(font)
    while font.pixelSize() > 9 and painter.fontMetrics().horizontalAdvance(text) > area.width():
        font.setPixelSize(font.pixelSize() - 1)
        painter.setFont(font)
    painter.setPen(QColor(color))
    room = int(area.width()) + 4  # the advance above is rounded, and eliding is not
    fitted = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, room)
    painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, fitted)
