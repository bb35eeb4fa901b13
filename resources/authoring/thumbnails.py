"""Draws the gallery's pictures from the lessons themselves: python -m authoring.thumbnails"""

from collections.abc import Callable

from PySide6.QtCore import QRect, Qt
from PySide6.QtWidgets import QWidget

from authoring.stage import settle, staged
from talweg.files import open_project
from talweg_app.lesson.gallery import THUMBNAIL
from talweg_app.shipped import lessons, thumbnail_of
from talweg_app.theme import theme
from talweg_app.widgets.plot import Plot
from talweg_app.window.main_window import MainWindow

# For each lesson: the page, the row on it, and the part of the window.
_SUBJECTS: dict[str, tuple[int, int, Callable[[MainWindow], QWidget]]] = {
    "perceptron": (0, 0, lambda w: w.neurons.diagram),
    "xor": (1, 0, lambda w: w.neurons.diagram),
    "smooth": (0, 0, lambda w: w.surface.map),
    "backpropagation": (0, 0, lambda w: w.canvas),
    "learning-rate": (0, 0, lambda w: w.surface.map),
    "batches": (0, 0, lambda w: w.curves.plot),
    "plateaus": (0, 0, lambda w: w.health.histogram),
    "minima": (0, 0, lambda w: w.surface.map),
    "race": (0, 0, lambda w: w.curves.plot),
    "hidden-units": (0, 3, lambda w: w.predictions.plot),
    "overfitting": (0, 0, lambda w: w.predictions.plot),
    "many-classes": (0, 1, lambda w: w.predictions.plot),
    "digits": (0, 0, lambda w: w.neurons.diagram),
}


def _content(widget: QWidget) -> QRect:
    """A plot without its axes."""
    if isinstance(widget, Plot):
        inside: QRect = widget.mapFromScene(widget.box.sceneBoundingRect()).boundingRect()
        return inside.adjusted(2, 2, -2, -2)
    return widget.rect()


if __name__ == "__main__":
    with staged(1280, 760) as window:
        for name, path in lessons().items():
            page, row, subject = _SUBJECTS[name]
            window.document.open(open_project(path), None)
            window.tutor.turn_to(page)
            window.tutor.choose(row)
            window.tutor.run()
            settle(window)
            window.trace.step.setValue(window.trace.step.maximum())
            for scheme in ("light", "dark"):
                theme().choose(scheme)
                settle(window)
                picture = subject(window).grab(_content(subject(window)))
                smooth = Qt.TransformationMode.SmoothTransformation
                picture = picture.scaled(
                    THUMBNAIL * 2, Qt.AspectRatioMode.IgnoreAspectRatio, smooth
                )
                picture.save(str(thumbnail_of(path, dark=scheme == "dark")))
