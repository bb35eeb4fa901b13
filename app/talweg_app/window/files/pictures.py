"""A panel or the network's diagram as a picture, in a file or on the clipboard, or as numbers."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QObject, QPoint, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPageSize, QPainter, QPdfWriter, QRegion
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication, QGraphicsItem, QGraphicsView, QWidget

from talweg.files.atomic import save_bytes
from talweg.files.diagram import diagram_svg
from talweg.files.spreadsheet import save_table
from talweg_app.document import Document
from talweg_app.panels.network import NetworkPanel
from talweg_app.panels.panel import Panel
from talweg_app.theme import DARK, colors, theme
from talweg_app.window.files import dialogs
from talweg_app.window.files.diagram_dialog import DiagramDialog
from talweg_app.window.files.figure_dialog import FigureDialog
from talweg_app.window.files.svg import painted_svg, portable
from talweg_app.window.files.writer import Writer
from talweg_app.workers import Worker

_PICTURES = "PNG picture (*.png);;SVG drawing (*.svg);;PDF page (*.pdf)"
_DIAGRAMS = "SVG drawing (*.svg);;PDF page (*.pdf);;PNG picture (*.png)"
_SHARPNESS = 2
_DOTS_AN_INCH = 96
_LARGEST = 6000  # the longest side of a diagram's page

Draw = Callable[[QPainter], None]


class Pictures(QObject):
    def __init__(self, window: QWidget, document: Document, writer: Writer) -> None:
        super().__init__(window)
        self._window, self._document, self._writer = window, document, writer
        self._drawing = Worker("drawing a diagram", self)

    def export_panel(self, panel: Panel) -> None:
        if panel.is_empty:
            self._writer.refused.emit(f"{panel.accessibleName()} has nothing to export yet.")
            return
        if isinstance(panel, NetworkPanel):
            self._export_diagram()
            return
        dialog = FigureDialog(self._window, panel.accessibleName(), panel.figure.size())
        dialog.chosen.connect(partial(self._export, panel))
        dialog.open()

    def _export_diagram(self) -> None:
        if not self._document.graph.nodes:
            self._writer.refused.emit("There is no network to draw yet.")
            return
        draw = partial(diagram_svg, self._document.graph, self._document.data.shape)
        dialog = DiagramDialog(self._window, self._drawing, draw)
        dialog.chosen.connect(self._take_diagram)
        dialog.open()

    def _take_diagram(self, svg: bytes, copies: bool) -> None:
        def write(path: Path) -> None:
            self._writer.write(lambda: save_bytes(_converted(svg, path.suffix.lower()), path), path)

        if copies:
            QApplication.clipboard().setImage(_image(*_drawing_of(svg)))
        else:
            dialogs.choose_file(self._window, "Export", _DIAGRAMS, write, "network.svg")

    def _export(self, panel: Panel, size: QSize, scheme: str, copies: bool) -> None:
        if copies:
            with _posed(panel, size, scheme) as draw:
                QApplication.clipboard().setImage(_image(draw, size))
            return
        filters = _PICTURES + (";;CSV table (*.csv)" if panel.columns() else "")
        chosen = partial(self._save, panel, size, scheme)
        dialogs.choose_file(
            self._window, "Export", filters, chosen, f"{panel.accessibleName()}.png"
        )

    def _save(self, panel: Panel, size: QSize, scheme: str, path: Path) -> None:
        if (suffix := path.suffix.lower()) == ".csv":
            self._writer.write(partial(save_table, panel.columns(), path), path)
            return
        with _posed(panel, size, scheme) as draw:
            content = {".svg": painted_svg, ".pdf": _pdf}.get(suffix, _png)(draw, size)
        finish = portable if suffix == ".svg" else bytes
        self._writer.write(lambda: save_bytes(finish(content), path), path)


def _drawing_of(svg: bytes) -> tuple[Draw, QSize]:
    renderer = QSvgRenderer(svg)
    size = renderer.defaultSize()
    if max(size.width(), size.height()) > _LARGEST:
        size.scale(_LARGEST, _LARGEST, Qt.AspectRatioMode.KeepAspectRatio)
    return lambda painter: renderer.render(painter, QRectF(QRect(QPoint(), size))), size


def _converted(svg: bytes, suffix: str) -> bytes:
    """A diagram in the format that a file's suffix names. Any thread may call it."""
    convert = {".pdf": _pdf, ".png": _png}.get(suffix)
    return convert(*_drawing_of(svg)) if convert else svg


@contextmanager
def _posed(panel: Panel, size: QSize, scheme: str) -> Iterator[Draw]:
    """Gives the figure its size and colors for a moment, in which the screen is not painted."""
    from pyqtgraph import ScatterPlotItem  # which the first window does not wait for

    figure, whole = panel.figure, QRect(QPoint(), size)

    def draw(painter: QPainter) -> None:
        painter.fillRect(whole, QColor(colors().card))
        figure.render(painter, QPoint(), QRegion(), QWidget.RenderFlag.DrawChildren)

    with ExitStack() as undo:
        if (colors() is DARK) != (scheme == "dark"):
            undo.callback(theme().choose, theme().choice)
            theme().choose(scheme)
        undo.callback(figure.resize, figure.size())
        figure.resize(size)
        for view in figure.findChildren(QGraphicsView):
            for item in view.scene().items():
                # A cached item would be exported as the screen's own pixels.
                undo.callback(item.setCacheMode, item.cacheMode())
                item.setCacheMode(QGraphicsItem.CacheMode.NoCache)
                if isinstance(item, ScatterPlotItem):
                    undo.callback(item.setExportMode, False)
                    item.setExportMode(True, {"antialias": True})
        yield draw


def _image(draw: Draw, size: QSize) -> QImage:
    image = QImage(size * _SHARPNESS, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(_SHARPNESS)
    with QPainter(image) as painter:
        draw(painter)
    return image


def _png(draw: Draw, size: QSize) -> bytes:
    _image(draw, size).save(buffer := QBuffer(), "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def _pdf(draw: Draw, size: QSize) -> bytes:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    page = QPdfWriter(buffer)
    page.setResolution(_DOTS_AN_INCH)
    exact = QPageSize.SizeMatchPolicy.ExactMatch
    page.setPageSize(QPageSize(size.toSizeF() / _DOTS_AN_INCH, QPageSize.Unit.Inch, "", exact))
    page.setPageMargins(QMarginsF())
    with QPainter(page) as painter:
        draw(painter)
    return bytes(buffer.data().data())
