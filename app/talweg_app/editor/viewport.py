"""A view that pans, zooms and fits."""

import math

from pydantic import JsonValue
from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QInputDevice,
    QNativeGestureEvent,
    QPainter,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QGraphicsView

from talweg.network.layout.arranging import Size, zoom_to_fit
from talweg_app.editor.scene import GraphScene
from talweg_app.theme import colors, theme

_LEAST_ZOOM, _MOST_ZOOM = 0.05, 4.0
_FITTED_ZOOM = 1.25  # the most that fitting enlarges
_NAMES_ONLY_BELOW = 0.7
_SPARE = 24  # above and below, where there is room to spare, for callouts and a trace's numbers


class Viewport(QGraphicsView):
    """A view that keeps the whole graph in sight until the user pans or zooms, and after Fit."""

    moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.graph_scene = GraphScene(self)
        self.setScene(self.graph_scene)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.NoAnchor)
        self.setFrameShape(QGraphicsView.Shape.NoFrame)
        self.zoom = 1.0
        self.covered = 0  # the height of whatever lies over its top edge
        self._center = QPointF()
        self._fitting = True

    def visible_area(self) -> QRectF:
        return self.mapToScene(self.viewport().rect()).boundingRect()

    def fit(self) -> None:
        self._fitting = True
        bounds, room = self.graph_scene.bounds(), self.room
        zoom = zoom_to_fit((bounds.width(), bounds.height()), room)
        roomy = zoom_to_fit((bounds.width(), bounds.height() + 2 * _SPARE), room)
        zoom = min(max(roomy, min(zoom, 0.9)), _FITTED_ZOOM * theme().scale)
        self._look(bounds.center() - QPointF(0, self.covered / 2 / max(zoom, _LEAST_ZOOM)), zoom)

    @property
    def room(self) -> Size:
        """The size that a graph has to fill."""
        return self.viewport().width(), max(1, self.viewport().height() - self.covered)

    def keep_in_sight(self, area: QRectF) -> None:
        if area.isEmpty() or self.visible_area().contains(area):
            return
        if self._fitting:
            self.fit()
        else:
            self._look(area.center(), self.zoom)

    def keep_graph_in_sight(self, *, refits: bool) -> None:
        if self._fitting and refits and self.zoom < 1:
            self.fit()
        elif self._fitting:
            self.keep_in_sight(self.graph_scene.bounds())

    def pan_by(self, offset: QPointF) -> None:
        self._fitting = False
        self._look(self._center + offset, self.zoom)

    def zoom_by(self, factor: float, about: QPointF | None = None) -> None:
        self._fitting = False
        about = self._center if about is None else about
        zoom = min(max(self.zoom * factor, _LEAST_ZOOM), _MOST_ZOOM)
        self._look(about + (self._center - about) * (self.zoom / zoom), zoom)

    def view_state(self) -> JsonValue:
        return None if self._fitting else [self._center.x(), self._center.y(), self.zoom]

    def restore_view(self, state: JsonValue) -> None:
        match state:
            case [float(x), float(y), float(zoom)] if math.isfinite(x + y + zoom):
                self._fitting = False
                self._look(QPointF(x, y), zoom)
            case _:
                self.fit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A wheel zooms. A touchpad's two fingers pan, and zoom with Ctrl."""
        is_touchpad = event.phase() != Qt.ScrollPhase.NoScrollPhase
        is_touchpad |= event.deviceType() == QInputDevice.DeviceType.TouchPad
        if is_touchpad and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            moved = event.angleDelta() / 3 if event.pixelDelta().isNull() else event.pixelDelta()
            self.pan_by(QPointF(moved) / -self.zoom)
        else:
            self.zoom_by(
                1.0015 ** event.angleDelta().y(), self.mapToScene(event.position().toPoint())
            )

    def viewportEvent(self, event: QEvent) -> bool:
        is_pinch = (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        )
        if is_pinch and isinstance(event, QNativeGestureEvent):
            self.zoom_by(1 + event.value(), self.mapToScene(event.position().toPoint()))
        return is_pinch or super().viewportEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._fitting:
            self.fit()
        else:
            self._look(self._center, self.zoom)

    def drawBackground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.fillRect(QRectF(rect).adjusted(-2, -2, 2, 2), QColor(colors().canvas))

    def _look(self, center: QPointF, zoom: float) -> None:
        self._center, self.zoom = center, min(max(zoom, _LEAST_ZOOM), _MOST_ZOOM)
        self.setTransform(QTransform.fromScale(self.zoom, self.zoom))
        self.centerOn(center)
        self.graph_scene.show_names_only(self.zoom < _NAMES_ONLY_BELOW)
        self.moved.emit()
