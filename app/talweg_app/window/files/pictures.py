"""Saving a panel or the canvas as PNG, SVG or CSV."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QObject, QPoint, QRect, QRectF, QSize
from PySide6.QtGui import QColor, QImage, QPainter, QRegion
from PySide6.QtWidgets import QGraphicsItem, QGraphicsScene, QGraphicsView, QWidget

from talweg.files.atomic import save_bytes
from talweg.files.spreadsheet import save_csv
from talweg_app.editor.scene import GraphScene
from talweg_app.panels.network import NetworkPanel
from talweg_app.panels.panel import Panel
from talweg_app.theme import colors
from talweg_app.window.files import dialogs
from talweg_app.window.files.svg import painted_svg, portable
from talweg_app.window.files.writer import Writer

_PICTURES = "PNG picture (*.png);;SVG drawing (*.svg)"
_SHARPNESS = 2
_MOST_PIXELS_ALONG = 8000

Draw = Callable[[QPainter], None]


class Pictures(QObject):
    def __init__(self, window: QWidget, writer: Writer) -> None:
        super().__init__(window)
        self._window, self._writer = window, writer

    def export_panel(self, panel: Panel) -> None:
        if panel.is_empty:
            self._writer.refused.emit(f"{panel.accessibleName()} has nothing to export yet.")
            return
        filters = _PICTURES + (";;CSV table (*.csv)" if panel.columns() else "")
        chosen = partial(self._save_panel, panel)
        dialogs.choose_file(
            self._window, "Export", filters, chosen, f"{panel.accessibleName()}.png"
        )

    def _save_panel(self, panel: Panel, path: Path) -> None:
        if path.suffix.lower() == ".csv":
            self._writer.write(partial(save_csv, panel.columns(), path), path)
            return
        if isinstance(panel, NetworkPanel):
            self._save_canvas(panel.canvas.graph_scene, path)
            return
        figure = panel.figure

        def draw(painter: QPainter) -> None:
            figure.render(painter, QPoint(), QRegion(), QWidget.RenderFlag.DrawChildren)

        scenes = [view.scene() for view in figure.findChildren(QGraphicsView)]
        self._save_picture(draw, figure.size(), scenes, path)

    def _save_canvas(self, scene: GraphScene, path: Path) -> None:
        area = scene.itemsBoundingRect().adjusted(-8, -8, 8, 8)
        size, selection = area.size().toSize(), (scene.selected, scene.selected_wire)
        scene.select(())
        whole = QRectF(QRect(QPoint(), size))
        self._save_picture(lambda painter: scene.render(painter, whole, area), size, [scene], path)
        scene.select(*selection)

    def _save_picture(
        self, draw: Draw, size: QSize, scenes: list[QGraphicsScene], path: Path
    ) -> None:
        from pyqtgraph import ScatterPlotItem  # which the first window does not wait for

        # A cached item would be exported as the screen's own pixels.
        modes = {item: item.cacheMode() for scene in scenes for item in scene.items()}
        dots = [item for item in modes if isinstance(item, ScatterPlotItem)]
        for item in modes:
            item.setCacheMode(QGraphicsItem.CacheMode.NoCache)
        for scatter in dots:
            scatter.setExportMode(True, {"antialias": True})
        is_svg = path.suffix.lower() == ".svg"
        content = (_svg if is_svg else _png)(draw, size)
        for item, mode in modes.items():
            item.setCacheMode(mode)
        for scatter in dots:
            scatter.setExportMode(False)
        self._writer.write(lambda: save_bytes(portable(content) if is_svg else content, path), path)


def _png(draw: Draw, size: QSize) -> bytes:
    scale = min(_SHARPNESS, _MOST_PIXELS_ALONG / max(size.width(), size.height()))
    image, buffer = QImage(size * scale, QImage.Format.Format_RGB32), QBuffer()
    image.setDevicePixelRatio(scale)
    image.fill(QColor(colors().card))
    with QPainter(image) as painter:
        draw(painter)
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def _svg(draw: Draw, size: QSize) -> bytes:
    def on_card(painter: QPainter) -> None:
        painter.fillRect(QRect(QPoint(), size), QColor(colors().card))
        draw(painter)

    return painted_svg(on_card, size)
