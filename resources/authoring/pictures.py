"""Takes the manual's pictures from the real window: python -m authoring.pictures PHOTOS

PHOTOS is a folder with a subfolder for each class. The pretrained models must be at hand.
"""

import sys

from PIL import Image

from authoring.film import DOCS
from authoring.stage import settle, staged
from talweg.data import Bundled, Generated, Source, TableFile
from talweg.files import Project
from talweg.network.layout.tidying import tidy
from talweg.network.templates import multilayer
from talweg.training import Design, TrainingSettings
from talweg_app.document.starters import example
from talweg_app.shipped import as_opened, lessons
from talweg_app.theme import theme
from talweg_app.window.main_window import MainWindow


def take(window: MainWindow, name: str, panel: str = "") -> None:
    if panel:
        window.workspace.show_panel(panel)
    for _ in range(3):  # one panel's answer may set another to work
        settle(window)
    picture = Image.fromqpixmap(window.grab()).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE).save(
        DOCS / f"{name}.png", optimize=True
    )


def train(window: MainWindow, project: Project) -> None:
    window.document.open(project, None)
    settle(window)
    window.trainer.set_pace(None)
    window.trainer.train()
    settle(window)


def train_the_default(window: MainWindow, source: Source) -> None:
    window.document.open(example(), None)
    window.files.once_safe = lambda then: then()  # type: ignore[method-assign,assignment]
    window.session.importer.choose_data(source)
    settle(window)
    window.document.restore_defaults()
    settle(window)
    window.trainer.train()
    settle(window)


def take_all(window: MainWindow, photos: str) -> None:
    train(window, example())
    take(window, "window")

    graph, slow = multilayer([6], "tanh", classify=True), TrainingSettings(learning_rate=0.002)
    train(window, Project(Design(graph=tidy(graph), source=Generated(name="moons"), training=slow)))
    settle(window)
    window.show_experiments()
    take(window, "experiments")

    train_the_default(window, Bundled(name="penguins"))
    take(window, "table", "Table")
    train_the_default(window, Bundled(name="co2"))
    take(window, "forecast", "Forecast")
    train_the_default(window, Bundled(name="topics"))
    take(window, "text", "Predict")
    train_the_default(window, TableFile(path=photos))
    window.workspace.show_panel("Scores").restore_view({"view": "worst"})
    take(window, "photos")

    theme().choose("dark")
    train_the_default(window, Bundled(name="breast-cancer"))
    take(window, "results", "Predict")
    theme().choose("light")

    window.document.open(as_opened(lessons()["convolution"]), None)
    window.session.lessons.turn_to(0)
    take(window, "convolution")


if __name__ == "__main__":
    with staged() as window:
        theme().choose("light")
        take_all(window, sys.argv[1])
