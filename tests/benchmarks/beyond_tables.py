"""As `features`, for texts, photos, forecasts and homework.

    python -m tests.benchmarks.beyond_tables [TEXTS ...]

For every 20 texts there are 2 photos, 2 monthly series of ten years and one file of homework.
Each interface begins with an empty cache of features.
"""

import logging
import os
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import talweg
from talweg.pretrained import models
from tests.benchmarks import features
from tests.benchmarks.common import data_folder
from tests.benchmarks.features import idle, run, timed, until

COMMANDS = {
    "Read texts, train and score": "train texts.csv --out t.talweg",
    "Predict for as many new texts": "predict t.talweg new-texts.csv --out t.csv",
    "Report on texts": "report t.talweg --out t.html",
    "Map of the texts": "",
    "Read photos, train and score": "train photos --out p.talweg",
    "Report on photos": "report p.talweg --out p.html",
    "Read series, train and test": "train series.csv --horizon 12 --out s.talweg",
    "Forecast from a newer file": "forecast s.talweg newer.csv --out s.csv",
    "Report on a forecast": "report s.talweg --out s.html",
    "Grade the homework": "grade homework.talweg handed-in --out g.csv",
}
TEXTS, NEW_TEXTS, TEXT_REPORT, MAP, PHOTOS, PHOTO_REPORT = list(COMMANDS)[:6]
SERIES, NEWER, SERIES_REPORT, GRADE = list(COMMANDS)[6:]


def write_inputs(count):
    from talweg_app.shipped import lessons

    for known in (models.FOR_PHOTOS, models.FOR_ENGLISH):
        models.download(known.name)
    random, texts = np.random.default_rng(count), data_folder() / "text"
    reviews = pd.concat(map(pd.read_csv, sorted(texts.glob("subjectivity.*.csv"))))
    reviews = reviews.sample(2 * count, random_state=random)
    reviews[:count].to_csv("texts.csv", index=False)
    reviews[count:].to_csv("new-texts.csv", index=False)

    for own in sorted((data_folder() / "photos/clothing/train").iterdir())[:5]:
        (folder := Path("photos", own.name)).mkdir(parents=True)
        for file in sorted(own.iterdir())[: count // 50]:
            shutil.copy(file, folder)

    months = pd.date_range("2010-01-01", periods=121, freq="MS")
    stores = [f"store {n}" for n in range(count // 10)]
    series = pd.MultiIndex.from_product([stores, months], names=["store", "month"]).to_frame()
    level = 100 + random.normal(size=(len(stores), len(months))).cumsum(1)
    series["sales"] = (level + 10 * np.sin(2 * np.pi * months.month.to_numpy() / 12)).ravel()
    series[series.month < months[-1]].to_csv("series.csv", index=False)
    series.to_csv("newer.csv", index=False)

    shutil.copy(lessons()["homework-generalization"], "homework.talweg")
    run("lesson homework.talweg --hand-out work.talweg")
    run("train work.talweg --out work.talweg")
    Path("handed-in").mkdir()
    for number in range(count // 20):
        shutil.copy("work.talweg", f"handed-in/{number}.talweg")


def empty_the_cache(interface):
    os.environ["TALWEG_CACHE"] = str(Path(interface).resolve())


def in_python():
    logging.getLogger("talweg").setLevel(logging.ERROR)
    empty_the_cache("python")
    talweg.train("iris", epochs=1).report("warm.html")
    made, found = {}, {}

    def train(job, data, **settings):
        made[job] = talweg.train(data, **settings)
        made[job].scores()

    found[TEXTS] = timed(partial(train, TEXTS, "texts.csv"))
    found[PHOTOS] = timed(partial(train, PHOTOS, "photos"))
    found[SERIES] = timed(partial(train, SERIES, "series.csv", horizon=12))
    calls = {
        NEW_TEXTS: partial(made[TEXTS].predict, "new-texts.csv"),
        TEXT_REPORT: partial(made[TEXTS].report, "1.html"),
        PHOTO_REPORT: partial(made[PHOTOS].report, "2.html"),
        NEWER: partial(made[SERIES].forecast, "newer.csv"),
        SERIES_REPORT: partial(made[SERIES].report, "3.html"),
        GRADE: partial(talweg.grade, "homework.talweg", "handed-in"),
    }
    return found | {name: timed(call) for name, call in calls.items()}


def in_a_terminal():
    empty_the_cache("terminal")
    return {name: timed(partial(run, line)) for name, line in COMMANDS.items() if line}


def in_the_window():
    """Until new predictions are drawn, and else until nothing is at work any more."""
    from authoring.stage import staged
    from talweg.data import TableFile

    def train(name):
        window.workspace.switch_to("Build")
        return idle(window, window.files.open, Path(name)) + idle(window, window.trainer.train)

    empty_the_cache("window")
    with staged() as window:
        window.files.once_safe, show = lambda then: then(), window.workspace.show_panel
        window.toolbar.full_speed.click()
        found = {TEXTS: train("texts.csv")}
        found[MAP] = idle(window, lambda: show("Map").refresh())
        idle(window, show, "New rows")
        new = TableFile(path="new-texts.csv")
        found[NEW_TEXTS] = until(show("New rows").columns, window.exports.predict_for, new)
        found[PHOTOS], found[SERIES] = train("photos"), train("series.csv")
        idle(window, show, "Forecast")
        found[NEWER] = idle(window, show("Forecast").use_file, TableFile(path="newer.csv"))
        idle(window, window.files.open, Path("homework.talweg"))
        found[GRADE] = idle(window, window.homework._grade, Path("handed-in"))
    return found


if __name__ == "__main__":
    features.main(sys.modules[__name__], ["300", "1500"])
