"""Seconds for each feature, through Python, the command line and the window.

python -m tests.benchmarks.features [ROWSxCOLUMNS ...]

Training takes two epochs of the default network, on at most 100,000 of the rows.
"""

import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import talweg
from talweg.data import TableFile
from tests.benchmarks.common import print_machine, print_table

ROOT = Path(__file__).parents[2]
COMMANDS = {
    "Start": "lesson",
    "Read a table": "inspect new.csv",
    "Read, train and score": "train old.csv --out c.talweg --epochs 2",
    "Predict for a file": "predict m.talweg new.csv --out out.csv",
    "Score a file, with drift": "evaluate m.talweg new.csv",
    "Threshold from costs": "threshold c.talweg --costs 5 1",
    "Explain a row": "explain m.talweg one.csv",
    "Importance": "",
    "Report": "report m.talweg --out c.html",
    "Export to ONNX": "export m.talweg --to onnx --out c.onnx",
    "Save": "",
    "Open": "",
    "Compare with the usual tools": "evaluate m.talweg",
}


def write_inputs(rows, columns):
    """A tenth of the columns are words, and a fiftieth of the numbers are missing."""
    random = np.random.default_rng(rows + columns)
    x = random.normal(size=(rows, columns)).round(3)
    leaves = random.logistic(size=rows) < 2 * x[:, 1] * x[:, 2] + 2 * x[:, 3] - 2
    frame = pd.DataFrame(np.where(random.random(x.shape) < 0.02, np.nan, x)).add_prefix("x")
    for name in frame.columns[::10]:
        frame[name] = random.choice(list("abcdefg"), rows)
    frame["left"] = np.where(leaves, "yes", "no")
    for name, some in (("new", frame), ("old", frame[1:100_000]), ("one", frame[:1])):
        some.to_csv(f"{name}.csv", index=False)


def timed(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def in_python():
    logging.getLogger("talweg").setLevel(logging.ERROR)
    talweg.train("iris", epochs=1).export("warm.onnx", "onnx")
    made = []
    found = {
        "Read a table": timed(lambda: talweg.data.load(TableFile(path="new.csv"))),
        "Read, train and score": timed(
            lambda: made.append(talweg.train("old.csv", epochs=2)) or made[0].scores()
        ),
    }
    (network,) = made
    calls = {
        "Save": partial(network.save, "m.talweg"),
        "Open": partial(talweg.load, "m.talweg"),
        "Predict for a file": partial(network.predict, "new.csv"),
        "Score a file, with drift": partial(network.evaluate, "new.csv"),
        "Explain a row": partial(network.explain, "one.csv"),
        "Importance": network.importance,
        "Report": partial(network.report, "p.html"),
        "Export to ONNX": partial(network.export, "p.onnx", "onnx"),
        "Threshold from costs": partial(network.set_threshold, costs=(5, 1)),
    }
    return found | {name: timed(call) for name, call in calls.items()}


def run(line):
    command = sys.executable, "-m", "talweg_app", *line.split()
    subprocess.run(command, check=True, capture_output=True)


def in_a_terminal():
    return {name: timed(partial(run, line)) for name, line in COMMANDS.items() if line}


def until(is_done, call, *arguments):
    from authoring.stage import wait

    started = time.perf_counter()
    call(*arguments)
    while not is_done():
        wait(0.005)
    return time.perf_counter() - started


def idle(window, call, *arguments):
    """Seconds from the call until none of the window's workers is busy."""
    from authoring.stage import settle
    from talweg_app.workers import Worker

    settle(window)
    return until(lambda: not any(w.busy for w in window.findChildren(Worker)), call, *arguments)


def in_the_window():
    """Until the answer is drawn, with the other panels at work."""
    from authoring.stage import settle, staged

    def has_read(name):
        return document.data.dataset and document.data.table.title == name

    def is_scored():
        return (run := document.project.chosen_run) and run.scores and not window.trainer.running

    with staged() as window:
        document, files, show = window.document, window.files, window.workspace.show_panel
        files.once_safe, found = lambda then: then(), {}
        settle(window)
        found["Open"] = until(partial(has_read, "old.csv"), files.open, Path("m.talweg"))
        drivers, cut, rows, one = map(show, ("Drivers", "Threshold", "New rows", "Predict"))
        found["Importance"] = until(drivers.columns, show, "Drivers")
        settle(window)
        new = TableFile(path="new.csv")
        found["Score a file, with drift"] = until(rows.columns, window.exports.predict_for, new)
        one._explaining.forget()
        found["Explain a row"] = until(lambda: one.explanation, one.use_row, document.data.table, 0)
        show("Threshold")
        settle(window)
        found["Threshold from costs"] = until(is_scored, cut._weigh, cut.miss, 5)
        assert document.project.chosen_run.snapshot.model().threshold_for("left").costs
        settle(window)
        found["Save"] = until(lambda: not document.modified, files._write, Path("w").resolve())
        window.workspace.switch_to("Data")
        found["Read a table"] = until(partial(has_read, "new.csv"), files.open, Path("new.csv"))
        reading = until(partial(has_read, "old.csv"), files.open, Path("old.csv"))
        design = document.design
        document.edit("Epochs", design.replace(training=design.training.replace(epochs=2)))
        found["Read, train and score"] = reading + until(is_scored, window.trainer.train)
    return found


def measured(module, size):
    """By interface. The window is a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        module.write_inputs(*map(int, size.split("x")))
        found = [module.in_python(), module.in_a_terminal()]
        name = module.__spec__.name
        script = f"import json, os, {name} as f; print(json.dumps(f.in_the_window()), flush=True)"
        script += "; os._exit(0)"  # as the app does, since a worker may still be in scikit-learn
        paths = os.pathsep.join([str(ROOT), str(ROOT / "resources"), *sys.path])
        environment = os.environ | {"PYTHONPATH": paths, "QT_QPA_PLATFORM": "offscreen"}
        said = subprocess.check_output([sys.executable, "-c", script], env=environment)
        os.chdir(ROOT)
    return [*found, json.loads(said)]


def main(module, usual_sizes):
    print_machine()
    found = {size: measured(module, size) for size in sys.argv[1:] or usual_sizes}

    def cell(name, each):
        return " / ".join(f"{x[name]:.2f}" if name in x else "–" for x in each)

    rows = ([name, *(cell(name, each) for each in found.values())] for name in module.COMMANDS)
    print_table(["Python / command / window", *found], rows)


if __name__ == "__main__":
    main(sys.modules[__name__], ["1000x20", "100000x20", "1000000x20", "1000x1000"])
