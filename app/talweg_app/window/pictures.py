"""Saving a panel or the canvas as PNG, SVG or CSV."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QObject, QPoint, QRect, QRectF, QSize, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QRegion
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QGraphicsItem, QGraphicsScene, QGraphicsView, QWidget

from talweg.files.atomic import save_bytes
from talweg.files.spreadsheet import save_csv
from talweg_app.editor.scene import GraphScene
from talweg_app.panels.network import NetworkPanel
from talweg_app.panels.panel import Panel
from talweg_app.theme import colors
from talweg_app.window import dialogs
from talweg_app.workers import Lane

_PICTURES = "PNG picture (*.png);;SVG drawing (*.svg)"
_SHARPNESS = 2
_MOST_PIXELS_ALONG = 8000

Draw = Callable[[QPainter], None]


class Pictures(QObject):
    saved = Signal(str)
    refused = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window, self._lane = window, Lane("exporting a picture", self)

    def export_panel(self, panel: Panel) -> None:
        if panel.is_empty:
            self.refused.emit(f"{panel.title} has nothing to export yet.")
            return
        filters = _PICTURES + ";;CSV table (*.csv)" * bool(panel.columns())
        chosen = partial(self._save_panel, panel)
        dialogs.choose_file(self._window, "Export", filters, chosen, f"{panel.title}.png")

    def _save_panel(self, panel: Panel, path: Path) -> None:
        if path.suffix.lower() == ".csv":
            self._write(partial(save_csv, panel.columns(), path), path)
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
        # A cached item would be exported as the screen's own pixels.
        modes = {item: item.cacheMode() for scene in scenes for item in scene.items()}
        for item in modes:
            item.setCacheMode(QGraphicsItem.CacheMode.NoCache)
        content = (_svg if path.suffix.lower() == ".svg" else _png)(draw, size)
        for item, mode in modes.items():
            item.setCacheMode(mode)
        self._write(partial(save_bytes, content, path), path)

    def _write(self, save: Callable[[], None], path: Path) -> None:
        self._lane.request(
            lambda _: save(),
            lambda _: self.saved.emit(f"Saved {path.name}."),
            lambda problem: self.refused.emit(str(problem)),
            rest=0,
        )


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
    drawing, buffer, whole = QSvgGenerator(), QBuffer(), QRect(QPoint(), size)
    drawing.setOutputDevice(buffer)
    drawing.setSize(size)
    drawing.setViewBox(whole)
    drawing.setResolution(QImage(1, 1, QImage.Format.Format_Mono).logicalDpiX())
    with QPainter(drawing) as painter:
        painter.fillRect(whole, QColor(colors().card))
        draw(painter)
    return bytes(buffer.data().data())
