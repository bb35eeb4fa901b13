"""Draws the gallery's pictures: python -m authoring.thumbnails [NAME ...]"""

import sys
from typing import Any

from PySide6.QtCore import QRect, Qt
from PySide6.QtWidgets import QWidget

from authoring.stage import settle, staged
from talweg.files import open_project
from talweg_app.lesson.gallery import THUMBNAIL
from talweg_app.shipped import lessons, thumbnail_of
from talweg_app.theme import theme
from talweg_app.widgets.plot import Plot

# For each lesson: the page, the row on it, the panel, and its part.
_SUBJECTS: dict[str, tuple[int, int, str, str]] = {
    "perceptron": (0, 0, "Neurons", "diagram"),
    "xor": (1, 0, "Neurons", "diagram"),
    "smooth": (0, 0, "Error surface", "map"),
    "backpropagation": (0, 0, "Network", "canvas"),
    "learning-rate": (0, 0, "Error surface", "map"),
    "batches": (0, 0, "Curves", "plot"),
    "plateaus": (0, 0, "Health", "histogram"),
    "minima": (1, 0, "Error surface", "map"),
    "race": (0, 0, "Curves", "plot"),
    "hidden-units": (0, 3, "Predictions", "plot"),
    "overfitting": (0, 0, "Predictions", "plot"),
    "many-classes": (0, 1, "Predictions", "plot"),
    "digits": (0, 0, "Neurons", "diagram"),
    "ensembles": (0, 0, "Predictions", "plot"),
    "convolution": (0, 0, "Example", "flow"),
    "shifted-digits": (0, 0, "Example", "seen"),
    "autoencoder": (1, 0, "Map", "plot"),
    "memory": (1, 0, "Health", "reach"),
    "gates": (0, 0, "Example", "steps"),
    "attention": (0, 0, "Example", "steps"),
    "tiny-gpt": (0, 0, "Predictions", "writing"),
    "transfer-learning": (0, 1, "Map", "plot"),
    "forecast": (0, 0, "Forecast", "plot"),
    "momentum": (0, 0, "Error surface", "map"),
    "schedules": (0, 0, "Curves", "plot"),
    "dropout": (0, 1, "Predictions", "plot"),
    "l1-and-l2": (0, 0, "Neurons", "diagram"),
    "normalization": (0, 0, "Health", "plot"),
    "residual": (0, 0, "Predictions", "plot"),
    "embeddings": (0, 0, "Predictions", "plot"),
    "test-set": (0, 0, "Curves", "plot"),
    "homework-neurons": (0, 0, "Predictions", "plot"),
    "homework-training": (0, 0, "Predictions", "plot"),
    "homework-depth": (1, 0, "Health", "plot"),
    "homework-generalization": (1, 0, "Curves", "plot"),
    "homework-pictures": (1, 0, "Example", "seen"),
    "homework-sequences": (1, 0, "Health", "reach"),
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
            if sys.argv[1:] and name not in sys.argv:
                continue
            page, row, title, part = _SUBJECTS[name]
            window.document.open(open_project(path), None)
            window.session.lessons.turn_to(page)
            window.session.lessons.choose(row)
            window.session.lessons.run()
            settle(window)
            trace: Any = window.workspace.tabs["Trace"].panel
            trace.step.setValue(trace.step.maximum())
            subject = getattr(window.workspace.show_panel(title), part)
            for scheme in ("light", "dark"):
                theme().choose(scheme)
                settle(window)
                size = subject.size()
                subject.resize(THUMBNAIL * 2 + size - _content(subject).size())
                picture = subject.grab(_content(subject))
                subject.resize(size)
                smooth = Qt.TransformationMode.SmoothTransformation
                picture = picture.scaled(
                    THUMBNAIL * 2, Qt.AspectRatioMode.IgnoreAspectRatio, smooth
                )
                picture.save(str(thumbnail_of(path, dark=scheme == "dark")))
