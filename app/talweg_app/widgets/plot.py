"""pyqtgraph, dressed in the theme and set up for drawing many times a second."""

import html
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from pyqtgraph.graphicsItems.PlotCurveItem import arrayToLineSegments
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication, QMouseEvent, QPainter, QPen, QWheelEvent
from PySide6.QtWidgets import QStyleOptionGraphicsItem

from talweg.analysis.drawing import Range, date_ticks, tick_text, ticks
from talweg.values import Array
from talweg_app.theme import colors, theme

pg.setConfigOption("mouseRateLimit", 0)  # or the end of a quick drag is lost

NOTHING: Array = np.empty(0)
_LEAST_TITLE, _OVERHANG = 0.6, 12  # of the usual size; pixels that a title may reach past its axis


def pen(color: str | QColor, width: float = 1, *, dashed: bool = False) -> QPen:
    # A cosmetic pen's width is in the screen's own pixels, however fine those are.
    density = QGuiApplication.primaryScreen().devicePixelRatio()
    result = QPen(QColor(color), width * theme().scale * density)
    result.setCosmetic(True)
    result.setCapStyle(Qt.PenCapStyle.FlatCap if dashed else Qt.PenCapStyle.SquareCap)
    result.setStyle(Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine)
    return result


class _Axis(pg.AxisItem):  # type: ignore[misc]
    """Values on a logarithmic axis are already logarithms, and are labeled 1, 2, 5, 10."""

    def __init__(self, side: str) -> None:
        self.title = ""
        super().__init__(side, maxTickLength=4)
        self.logarithmic = self.has_dates = False
        self._dates: dict[float, str] = {}
        self.enableAutoSIPrefix(False)
        self.setCacheMode(self.CacheMode.DeviceCoordinateCache)  # its edge overlaps the curves
        self.setStyle(maxTickLevel=0, hideOverlappingLabels=True, tickAlpha=255)

    def resizeEvent(self, event: object = None) -> None:
        """Shrinks a title that is longer than its axis, which would otherwise be cut off."""
        if view := self.getViewWidget():
            room = self.size().height() if self.orientation == "left" else self.size().width()
            font, needed = view.font(), view.fontMetrics().horizontalAdvance(self.title)
            share = min(1, max(_LEAST_TITLE, (room + _OVERHANG) / max(1, needed)))
            font.setPixelSize(int(view.fontInfo().pixelSize() * share))
            self.label.setFont(font)
        super().resizeEvent(event)

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        line = self.getViewWidget().fontMetrics().height()
        if self.has_dates:
            self._dates = date_ticks(low, high, max(2, int(size / (6 * line))))
            return [(1, list(self._dates))]
        most = max(2, int(size / (line * (1.6 if self.orientation == "left" else 3.5))))
        return [(1, ticks(low, high, most, logarithmic=self.logarithmic))]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if self.has_dates:
            return [self._dates.get(value, "") for value in values]
        return [tick_text(10**value if self.logarithmic else value) for value in values]


class Line(pg.GraphicsObject):  # type: ignore[misc]
    """A curve, with gaps at NaN. It claims the whole view, so new data never moves its bounds.

    When a curve grows, only its new end is painted again.
    """

    def __init__(self) -> None:
        super().__init__()
        self.xData = self.yData = NOTHING
        self.pen = QPen()
        self._style: tuple[object, ...] = ()
        self.setFlag(self.GraphicsItemFlag.ItemUsesExtendedStyleOption)  # for the exposed area

    def draw(
        self,
        x: ArrayLike,
        y: ArrayLike,
        color: str | QColor,
        width: float = 1,
        dashed: bool = False,
    ) -> None:
        before = np.array([self.xData, self.yData])
        self.xData, self.yData = points = np.array([x, y], float)
        if (style := (color, width, dashed, theme().scale)) != self._style:
            self._style, self.pen = style, pen(color, width, dashed=dashed)
            self.update()
            return
        shared = min(before.shape[1], points.shape[1])
        differs = (before[:, :shared] != points[:, :shared]).any(0)
        first = max(0, (int(differs.argmax()) if differs.any() else shared) - 1)
        changed = np.hstack([before[:, first:], points[:, first:]])
        if first and not dashed and np.isfinite(changed).all():  # a clip shifts the dashes
            self.update(self._padded(QRectF(*(QPointF(*f(changed, 1)) for f in (np.min, np.max)))))
        else:
            self.update()

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, *_: Any) -> None:
        x, y = self.xData, self.yData
        if len(x) < 2:
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(self.pen)
        if self.pen.style() != Qt.PenStyle.SolidLine:
            painter.drawPath(pg.arrayToQPath(x, y, "finite"))
            return
        # One long, wide path is slow, and so are segments that the clip would hide anyway.
        area, is_known = self._padded(option.exposedRect), np.isfinite(x + y)
        is_left, is_right = x < area.left(), x > area.right()
        is_hidden = (is_left[:-1] & is_left[1:]) | (is_right[:-1] & is_right[1:])
        is_drawn = is_known[:-1] & is_known[1:] & ~is_hidden
        segments = arrayToLineSegments(x, y, np.append(is_drawn, False), finiteCheck=False)
        painter.drawLines(*segments.drawargs())

    def _padded(self, area: QRectF) -> QRectF:
        """An area in the data's coordinates, with room for the pen's width around it."""
        box, pixels = self.getViewBox(), self.pen.widthF() + 2
        view = box.viewRect()
        dx = pixels * view.width() / max(1, box.width())
        dy = pixels * view.height() / max(1, box.height())
        return area.adjusted(-dx, -dy, dx, dy)

    def join(
        self, points: Array, color: str | QColor, width: float = 1, dashed: bool = False
    ) -> None:
        """Draws through (count, 2) points."""
        self.draw(points[:, 0], points[:, 1], color, width, dashed)

    def erase(self) -> None:
        if len(self.xData):
            self.xData = self.yData = NOTHING
            self.update()

    def viewRangeChanged(self) -> None:
        self.prepareGeometryChange()

    def boundingRect(self) -> QRectF:
        box = self.getViewBox()
        return box.viewRect() if isinstance(box, pg.ViewBox) else QRectF()


class LinePool:
    """As many lines as are wanted, reused from frame to frame."""

    def __init__(self, plot: "Plot", z: float = 0) -> None:
        self._plot, self._z = plot, z
        self._made: list[Line] = []
        self.drawn: list[Line] = []

    def take(self, count: int) -> list[Line]:
        self._made += [self._plot.line(self._z) for _ in range(count - len(self._made))]
        self.drawn = self._made[:count]
        for line in self._made[count:]:
            line.erase()
        return self.drawn


class SmoothImage(pg.ImageItem):  # type: ignore[misc]
    """Samples on a grid, drawn so that each lies exactly at its own coordinates."""

    def __init__(self) -> None:
        super().__init__(axisOrder="row-major")
        self.setZValue(-10)

    def show_grid(self, samples: Array, x: Range, y: Range, levels: Range | None = None) -> None:
        self.setImage(samples, autoLevels=False, levels=levels)
        width, height = x[1] - x[0], y[1] - y[0]
        dx, dy = width / (samples.shape[1] - 1), height / (samples.shape[0] - 1)
        self.setRect(QRectF(x[0] - dx / 2, y[0] - dy / 2, width + dx, height + dy))
        self.show()

    def paint(self, painter: QPainter, *arguments: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        super().paint(painter, *arguments)


class Plot(pg.PlotWidget):  # type: ignore[misc]
    """A plot whose ranges are set by hand: automatic ones would redraw the axes on every frame."""

    hovered = Signal(object)  # a QPointF in the data's coordinates, or None
    pressed = Signal(QPointF)  # also while dragging
    clicked = Signal(QPointF)  # pressed and released in one place
    released = Signal()
    moved = Signal()  # the user panned or zoomed

    def __init__(self, name: str, *, movable: bool = False) -> None:
        super().__init__(
            axisItems={side: _Axis(side) for side in ("left", "bottom")}, enableMenu=False
        )
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAcceptDrops(False)
        self.setMinimumSize(120, 80)
        self.box = self.getViewBox()
        self.box.disableAutoRange()
        self.box.setMouseEnabled(movable, movable)
        self.box.sigRangeChangedManually.connect(self._was_moved)
        self._pressed_at: QPointF | None = None
        self.hideButtons()
        self.plotItem.layout.setContentsMargins(0, 6, 12, 2)
        self._titles, self._row_names = ("", ""), ["0.0005"]
        self._ranges: tuple[Range, Range] | None = None
        theme().changed.connect(self._recolor)
        self._recolor()

    def add(self, item: Any, z: float = 0) -> Any:
        item.setZValue(z)
        self.box.addItem(item, ignoreBounds=True)
        return item

    def line(self, z: float = 0) -> Line:
        line: Line = self.add(Line(), z)
        return line

    def dots(self, z: float = 1) -> Any:
        return self.add(pg.ScatterPlotItem(antialias=True), z)

    def name_axes(self, x: str, y: str) -> None:
        if (x, y) != self._titles:
            self._titles = x, y
            self._recolor()

    def name_rows(self, names: list[tuple[float, str]]) -> None:
        """Labels the left axis with words at these heights, in place of numbers."""
        self._row_names = [name for _, name in names]
        self.getAxis("left").setTicks([names])
        self._fit_left_axis()

    def show_dates(self) -> None:
        """Labels the bottom axis with dates. Its values are then days since 1970."""
        self.getAxis("bottom").has_dates = True

    def set_log(self, *, x: bool = False, y: bool = False) -> None:
        for side, logarithmic in (("bottom", x), ("left", y)):
            axis = self.getAxis(side)
            if axis.logarithmic != logarithmic:
                axis.logarithmic, axis.picture = logarithmic, None
                axis.update()

    def frame(self, x: Range, y: Range) -> None:
        if (x, y) != self._ranges:
            self._ranges = x, y
            self.box.setRange(xRange=x, yRange=y, padding=0)

    def keep_square(self, is_square: bool) -> None:
        """Makes a unit as long on one axis as on the other, or lets each axis fill its side."""
        if is_square != bool(self.box.state["aspectLocked"]):
            self.box.setAspectLocked(is_square)
            self._ranges = None

    @property
    def ranges(self) -> tuple[Range, Range]:
        (left, right), (bottom, top) = self.box.viewRange()
        return (left, right), (bottom, top)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        point, inside = self._point_of(event)
        self.hovered.emit(point if inside else None)
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.pressed.emit(point)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        point, inside = self._point_of(event)
        if inside and event.button() == Qt.MouseButton.LeftButton:
            self._pressed_at = event.position()
            self.pressed.emit(point)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        start, self._pressed_at = self._pressed_at, None
        if start is not None:
            self.released.emit()
        if start is not None and (event.position() - start).manhattanLength() < 4:
            self.clicked.emit(self._point_of(event)[0])

    def wheelEvent(self, event: QWheelEvent) -> None:
        if any(self.box.mouseEnabled()):
            super().wheelEvent(event)
        else:
            event.ignore()  # for a page that scrolls

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.hovered.emit(None)

    def _was_moved(self) -> None:
        self._ranges = None
        self.moved.emit()

    def _point_of(self, event: QMouseEvent) -> tuple[QPointF, bool]:
        place = self.mapToScene(event.position().toPoint())
        return self.box.mapSceneToView(place), self.box.sceneBoundingRect().contains(place)

    def _recolor(self) -> None:
        c, line = colors(), self.fontMetrics().height()
        self.setBackground(c.card)
        for side, title in zip(("bottom", "left"), self._titles, strict=True):
            axis = self.getAxis(side)
            axis.setPen(c.border)
            axis.setTextPen(c.muted)
            axis.setTickFont(self.font())
            axis.title = title[:40]
            axis.setLabel(html.escape(axis.title) or None, color=c.muted)
            axis.resizeEvent()
        self._fit_left_axis()
        self.getAxis("bottom").setHeight(line + 6 + (line if self._titles[0] else 0))

    def _fit_left_axis(self) -> None:
        metrics = self.fontMetrics()
        widest = max(map(metrics.horizontalAdvance, self._row_names), default=0)
        self.getAxis("left").setWidth(widest + 11 + (metrics.height() if self._titles[1] else 0))
