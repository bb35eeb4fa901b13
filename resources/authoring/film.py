"""Films the real window for the README: python -m authoring.film"""

from pathlib import Path

from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QPainter, QPolygonF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from authoring.stage import settle, staged, wait
from talweg_app.theme import theme
from talweg_app.window.main_window import MainWindow

DOCS = Path(__file__).resolve().parents[2] / "docs"
_FRAME_MS, _WIDTH = 110, 1000
_POINTER = (0, 0), (0, 19), (5, 15), (8, 22), (11, 21), (8, 14), (14, 14)
_LEFT, _NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class FilmCamera:
    """It sends real mouse events, and draws the pointer into each frame."""

    def __init__(self, window: MainWindow) -> None:
        self._window, self._at = window, QPoint(640, 340)
        self.frames: list[Image.Image] = []

    def roll(self, count: int = 1) -> None:
        for _ in range(count):
            wait(_FRAME_MS / 1000)
            picture = self._window.grab()
            with QPainter(picture) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setBrush(Qt.GlobalColor.white)
                painter.translate(self._at)
                painter.drawPolygon(QPolygonF([QPointF(*corner) for corner in _POINTER]))
            picture = picture.scaledToWidth(_WIDTH, Qt.TransformationMode.SmoothTransformation)
            self.frames.append(Image.fromqpixmap(picture).convert("RGB"))

    def move(self, widget: QWidget, point: QPoint | None = None, frames: int = 5) -> None:
        start, end = self._at, widget.mapTo(self._window, point or widget.rect().center())
        for step in range(1, frames + 1):
            self._at = start + (end - start) * (step / frames)
            QTest.mouseMove(self._window.windowHandle(), self._at)
            self.roll()

    def press(self) -> None:
        QTest.mousePress(self._window.windowHandle(), _LEFT, _NO_KEYS, self._at)

    def release(self) -> None:
        QTest.mouseRelease(self._window.windowHandle(), _LEFT, _NO_KEYS, self._at)

    def click(self, widget: QWidget, point: QPoint | None = None) -> None:
        self.move(widget, point)
        self.press()
        self.release()

    def save(self, path: Path) -> None:
        """One palette for all frames, so that only what changes has to be stored."""
        width, height = self.frames[0].size
        some = self.frames[:: len(self.frames) // 8]
        sample = Image.new("RGB", (width, height * len(some)))
        for index, frame in enumerate(some):
            sample.paste(frame, (0, index * height))
        palette = sample.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=3)
        first, *rest = (f.quantize(palette=palette, dither=Image.Dither.NONE) for f in self.frames)
        first.save(path, save_all=True, append_images=rest, duration=_FRAME_MS, loop=0)


def film(window: MainWindow) -> None:
    camera, canvas, toolbar = FilmCamera(window), window.canvas, window.toolbar
    camera.move(window.node_palette.chips["dropout"])
    camera.press()
    wire = list(canvas.graph_scene.wires.values())[4]
    camera.move(canvas.viewport(), canvas.mapFromScene(wire.middle), 8)
    camera.release()
    camera.roll(4)
    toolbar.pace.setValue(toolbar.pace.value() + 1)
    camera.click(toolbar.train_button)
    while window.trainer.running:
        camera.roll()
    settle(window)
    camera.roll(8)
    slider = toolbar.timeline.slider
    camera.move(slider, QPoint(slider.width() * slider.value() // slider.maximum(), 8))
    for step in (*range(slider.value(), 0, -30), *range(0, slider.value(), 20)):
        slider.setValue(step)
        camera.move(slider, QPoint(slider.width() * step // slider.maximum(), 8), 1)
    camera.roll(12)
    camera.save(DOCS / "tour.gif")


if __name__ == "__main__":
    with staged() as window:
        theme().choose("light")
        settle(window)
        film(window)
