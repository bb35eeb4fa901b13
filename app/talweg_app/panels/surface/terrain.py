"""The surface in three dimensions, turned with the mouse or the arrow keys."""

from functools import partial

from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from talweg.analysis.surface.rendering import Camera, Rendering, render
from talweg.analysis.surface.survey import Surface
from talweg_app.document import Moment
from talweg_app.panels.surface.markers import OUTLINE, markers, track_colors
from talweg_app.theme import DARK, colors, faded, theme
from talweg_app.widgets.basics import described
from talweg_app.widgets.color_bar import HEIGHT_COLORS
from talweg_app.widgets.keys import keeps_keys
from talweg_app.widgets.plot import pen
from talweg_app.workers import Worker

_MOVING_PIXELS = 120_000  # the most to work out for each frame of a turn
_ARROWS = {"Left": (-0.15, 0), "Right": (0.15, 0), "Up": (0, -0.1), "Down": (0, 0.1)}


class Terrain(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.camera: Camera | None = None
        self.drawn: tuple[Surface, Rendering] | None = None
        self._surface: Surface | None = None
        self._moment = Moment()
        self._grip: QPointF | None = None
        self._worker = Worker("3D view", self)
        described(self, "Error surface in 3D", "Drag, or use the arrow keys, to turn it.")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        keeps_keys(self, {key: partial(self._turn, *by) for key, by in _ARROWS.items()})

    def show_surface(self, surface: Surface, moment: Moment) -> None:
        before = self._surface
        if before is None or before.survey.kind != surface.survey.kind:
            self.camera = Camera.facing(surface)
        changed, self._surface, self._moment = surface is not before, surface, moment
        if changed:
            self._render()
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grip = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grip is not None:
            drag, self._grip = (event.position() - self._grip) / 120, event.position()
            self._turn(-drag.x(), drag.y())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._grip = None
        self._render()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._render()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.drawn is None:
            return
        surface, land = self.drawn
        height, width = land.image.shape[:2]
        size = self.width(), self.height()
        with QPainter(self) as painter:
            hints = QPainter.RenderHint
            painter.setRenderHints(hints.Antialiasing | hints.SmoothPixmapTransform)
            image = QImage(land.image.data, width, height, QImage.Format.Format_RGBA8888)
            painter.drawImage(QRectF(self.rect()), image)
            tracks = [(track * size).tolist() for track in land.tracks]
            tints = track_colors(surface, self._moment)
            for points, hidden, tint in [*zip(tracks, land.hidden, tints, strict=True)][::-1]:
                for behind in (True, False):
                    painter.setPen(pen(faded(tint, 0.3), 1.5) if behind else pen(tint, 2))
                    steps = zip(points, points[1:], hidden[1:].tolist(), strict=False)
                    painter.drawLines(
                        [QLineF(*a, *b) for a, b, h in steps if h == behind and a[0] + b[0] >= 0]
                    )
            painter.setPen(QColor(colors().muted))
            for words, (x, y) in zip(surface.plane.labels, land.label_places * size, strict=True):
                side = (
                    Qt.AlignmentFlag.AlignRight if x < size[0] / 2 else Qt.AlignmentFlag.AlignLeft
                )
                area = QRectF(self.fontMetrics().boundingRect(words)).adjusted(0, 0, 4, 0)
                area.moveCenter(QPointF(x + area.width() / (-3 if x < size[0] / 2 else 3), y))
                area.moveLeft(min(max(area.left(), 0), size[0] - area.width()))
                area.moveBottom(min(area.bottom(), size[1]))
                painter.drawText(area, side, words)
            painter.setPen(pen(OUTLINE))
            for marker in markers(surface, self._moment):
                x, y = tracks[marker.track][marker.point]
                if x >= 0:  # not NaN
                    painter.save()
                    painter.translate(x, y)
                    painter.scale(marker.size * theme().scale, marker.size * theme().scale)
                    painter.setBrush(QColor(marker.color))
                    painter.drawPath(Symbols[marker.symbol])
                    painter.restore()

    def _turn(self, turn: float, tilt: float) -> None:
        self.camera = self.camera and self.camera.moved(turn, tilt)
        self._render()

    def _render(self) -> None:
        surface, camera = self._surface, self.camera
        if surface is None or camera is None:
            return
        turning, live = self._grip is not None, self._moment.live
        scale = self.devicePixelRatio()
        if turning or live:
            scale = min(scale, (_MOVING_PIXELS / (self.width() * self.height() + 1)) ** 0.5)
        size = max(8, round(self.width() * scale)), max(8, round(self.height() * scale))
        tint = QColor(DARK.of(list(surface.errors)[-1]))
        line_color = tint.red(), tint.green(), tint.blue()
        self._worker.request(
            lambda _: (surface, render(surface, camera, size, HEIGHT_COLORS, line_color)),
            self._show,
            rest=self._moment.live_rest if live and not turning else 0,
        )

    def _show(self, drawn: tuple[Surface, Rendering]) -> None:
        self.drawn = drawn
        self.update()
