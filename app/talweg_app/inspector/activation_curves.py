"""An activation and its slope, drawn as a formula is typed."""

import math
from itertools import pairwise

from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from talweg.analysis.drawing import activation_curves, drawable, padded_range
from talweg.network.kinds import Activation
from talweg.values import Array
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import label
from talweg_app.widgets.layouts import column


class ActivationCurves(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.picture, self.words = _Picture(), label(style="muted", wrap=True)
        self.setLayout(column(self.picture, self.words, spacing=2))

    def show_draft(self, draft: object) -> None:
        """Shows an activation's curves, or what is wrong with the formula typed so far."""
        self.words.setStyleSheet(f"color: {colors().error}" if isinstance(draft, str) else "")
        if isinstance(draft, str):
            self.words.setText(draft)
        else:
            is_drawn = isinstance(draft, Activation)
            self.picture.show_activation(draft if isinstance(draft, Activation) else None)
            self.words.setText(draft.derivative if isinstance(draft, Activation) else "")
            self.picture.setVisible(is_drawn)
        self.setVisible(bool(self.words.text()) or not self.picture.isHidden())


class _Picture(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.curves: tuple[Array, Array, Array] | None = None
        self.setAccessibleName("The activation and its slope")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def show_activation(self, op: Activation | None) -> None:
        self.curves = activation_curves(op) if op else None
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(0, 7 * self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.curves is None:
            return
        signals, values, slopes = (each.tolist() for each in self.curves)
        c, box = colors(), QRectF(self.rect()).adjusted(1, 1, -1, -1)
        low, high = padded_range(drawable(self.curves[1]), 0.05)
        low, high = max(min(low, -0.5), -20), min(max(high, 1.2), 20)
        low -= (high - low) / 6  # room for the caption beneath the curves

        def place(s: float, y: float) -> QPointF:
            across, up = (s - signals[0]) / (signals[-1] - signals[0]), (y - low) / (high - low)
            return QPointF(
                box.left() + across * box.width(), box.bottom() - min(max(up, -1), 2) * box.height()
            )

        with QPainter(self) as painter:
            painter.fillRect(box, faded(c.muted, 0.07))
            painter.setPen(faded(c.muted, 0.5))
            painter.drawLine(place(signals[0], 0), place(signals[-1], 0))
            painter.drawLine(place(0, low), place(0, high))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for heights, color, width in ((slopes, c.accent, 1.3), (values, c.activations, 2.2)):
                points = [
                    None if math.isnan(y) else place(s, y)
                    for s, y in zip(signals, heights, strict=True)
                ]
                painter.setPen(QPen(QColor(color), width))
                pairs = pairwise(points)
                painter.drawLines(
                    [QLineF(a, b) for a, b in pairs if a is not None and b is not None]
                )
            area, side = box.adjusted(4, 2, -4, -2), Qt.AlignmentFlag
            for text, color, corner in (
                ("θ(s)", c.activations, side.AlignTop | side.AlignLeft),
                ("\nθ′(s)", c.accent, side.AlignTop | side.AlignLeft),
                (
                    f"s from {signals[0]:g} to {signals[-1]:g}".replace("-", "−"),
                    c.muted,
                    side.AlignBottom | side.AlignRight,
                ),
            ):
                painter.setPen(QColor(color))
                painter.drawText(area, corner, text)
            painter.setPen(QColor(c.muted))
            painter.drawText(
                place(0.15, high) + QPointF(0, self.fontMetrics().ascent()), f"{high:.2g}"
            )
