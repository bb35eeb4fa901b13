"""As `features`, for comparisons, the panels that look inside, lessons and pictures.

    python -m tests.benchmarks.exploring [ROWS ...]

The table has so many rows of 20 columns, and the folder so many color pictures of 32 × 32.
"""

import logging
import sys
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import talweg
from tests.benchmarks import features
from tests.benchmarks.features import run, timed, until

PANELS = "Error surface", "Health", "Neurons", "Trace", "Example"
COMMANDS = {
    "Search, 4 trials and the winner": "search old.csv --out s.talweg --trials 4",
    "Find a learning rate": "train old.csv --out r.talweg --find-learning-rate --epochs 0",
    "Restart from 3 seeds": "",
    **dict.fromkeys(PANELS, ""),
    "Read pictures, train 2 epochs and score": "train pictures --out p.talweg --epochs 2",
    "Predict for a folder": "predict p.talweg pictures --out p.csv",
    "Run lesson 15, whose size is fixed": "lesson 15",
}
SEARCH, RATE, RESTART, *_, PICTURES, FOLDER, LESSON = COMMANDS


def write_inputs(rows):
    features.write_inputs(rows, 20)
    random = np.random.default_rng(rows)
    for number in range(rows):
        (folder := Path("pictures", "abc"[number % 3])).mkdir(parents=True, exist_ok=True)
        pixels = random.integers(0, 200, (4, 4, 3), np.uint8)
        pixels[..., number % 3] += 50
        Image.fromarray(pixels).resize((32, 32)).save(folder / f"{number}.png")


def in_python():
    logging.getLogger("talweg").setLevel(logging.ERROR)
    talweg.train("iris", epochs=1)
    made = []
    return {
        SEARCH: timed(lambda: talweg.search("old.csv", trials=4).scores()),
        PICTURES: timed(
            lambda: made.append(talweg.train("pictures", epochs=2)) or made[0].scores()
        ),
        FOLDER: timed(partial(made[0].predict, "pictures")),
    }


def in_a_terminal():
    return {name: timed(partial(run, line)) for name, line in COMMANDS.items() if line}


def in_the_window():
    """Until a folder's predictions are drawn, and else until nothing is at work any more."""
    from authoring.stage import staged
    from talweg.data import TableFile
    from talweg.training.tuning.search import Budget
    from talweg_app.shipped import lessons

    def limit(epochs):
        design = document.design
        document.edit("Epochs", design.replace(training=design.training.replace(epochs=epochs)))

    with staged() as window:
        idle = partial(features.idle, window)
        document, session, found = window.document, window.session, {}
        window.files.once_safe = lambda then: then()
        window.toolbar.full_speed.click()
        idle(window.files.open, Path("old.csv"))
        found[RATE] = idle(session.comparisons.find_rate)
        found[RESTART] = idle(session.comparisons.restart_from_seeds, 3)
        found[SEARCH] = idle(session.comparisons.search, Budget(trials=4))
        for title in PANELS:
            idle(window.workspace.switch_to, "Data")
            idle(window.trainer.rewind, PANELS.index(title))  # so that nothing is drawn yet
            found[title] = idle(lambda title=title: window.workspace.show_panel(title).refresh())
        reading = idle(window.files.open, Path("pictures"))
        limit(2)
        found[PICTURES] = reading + idle(window.trainer.train)
        rows = window.workspace.tabs["New rows"].panel
        found[FOLDER] = until(rows.columns, window.exports.predict_for, TableFile(path="pictures"))
        idle(window.files.open, list(lessons().values())[14])
        found[LESSON] = 0
        for page in range(len(document.project.lesson.pages)):
            idle(session.lessons.turn_to, page)
            found[LESSON] += idle(session.lessons.run)
    return found


if __name__ == "__main__":
    features.main(sys.modules[__name__], ["1000", "10000"])
