"""Text on the canvas, which is drawn at any zoom."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

NAME_SIZES = 24, 21, 19, 17  # of a name that stands alone on its card
_NARROWEST = 0.7  # how far such a name may be squeezed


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


def write_name(painter: QPainter, name: str, card: QRectF, color: str) -> None:
    """Fills a card with its name, on up to three lines, as large as fits."""
    area = card.adjusted(5, 2, -5, -2)
    for size in NAME_SIZES:
        metrics = QFontMetricsF(font := pixel_font(size))
        lines = _wrapped(name, metrics, area.width())
        width = max(map(metrics.horizontalAdvance, lines), default=0)
        if width <= area.width() and len(lines) * 1.15 * size <= area.height():
            break
    squeeze, most = max(_NARROWEST, min(1, area.width() / (width or 1))), int(area.height() / size)
    lines[most - 1 :] = [" ".join(lines[most - 1 :])] if len(lines) > most else lines[most - 1 :]
    painter.save()
    painter.setFont(font)
    painter.setPen(QColor(color))
    painter.scale(squeeze, 1)
    for index, line in enumerate(lines):
        fitted = metrics.elidedText(line, Qt.TextElideMode.ElideRight, area.width() / squeeze + 2)
        place = QRectF(-100, 1.15 * size * (index - len(lines) / 2), 200, 1.15 * size)
        painter.drawText(place, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, fitted)
    painter.restore()


def _wrapped(text: str, metrics: QFontMetricsF, width: float) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and metrics.horizontalAdvance(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
