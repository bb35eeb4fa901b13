"""Has a release write a project for every kind of source and column, with what it then reports.

Run it with that release on the path, from the folder of fixtures:

    PYTHONPATH=RELEASE/engine:RELEASE/app:RELEASE/resources python old_projects.py format_N/sources
"""

import contextlib
import io
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import talweg
from talweg_app.cli import main

EPOCHS, RESUMED = 3, 5
_ALL_COLUMNS = ["--include", "took,day,stamp,power"]
FILES = {
    "every_column": ("sources/every_column.csv", *_ALL_COLUMNS),
    "every_column_embedded": ("sources/every_column.csv", *_ALL_COLUMNS, "--embed"),
    "counts_as_classes": ("sources/every_column.csv", "--target", "visits"),
    "bounded_target": ("sources/bounded_target.csv",),
    "total_row": ("sources/total_row.csv", "--test-file", "sources/total_row_test.csv"),
    "semicolons": ("sources/semicolons.csv.gz",),
    "npz": ("sources/arrays.npz",),
    "idx": ("sources/few-images-idx3-ubyte",),
    "hidden_sheet": ("sources/hidden_is_larger.xlsx",),
    "durations": ("sources/hidden_is_larger.xlsx", "--include", "took"),
    "merged_cells": ("awkward/merged.xlsx",),
    "footnotes": ("awkward/footnotes.xlsx", "--target", "Output"),
    "three_header_rows": ("awkward/survey-three-header-rows.csv",),
    "second_header": ("awkward/second-header-over-words.csv",),
    "year_over_labels": ("awkward/header-year-over-labels.xlsx",),
    "shared_marker": ("awkward/marker-shared-by-row.csv",),
    "arff": ("awkward/escname.arff",),
    "stata": ("sources/partly_labeled.dta",),
    "parquet": ("awkward/table.parquet",),
    "json": ("awkward/records.json",),
    "zip": ("awkward/table.csv.zip",),
    "fixed_width": ("awkward/fixed-width.txt",),
    "split_folders": ("awkward/pictures-prefixed-splits",),
    "hidden_folders": ("awkward/pictures-hidden-subfolder",),
    "twelve_bits": ("sources/twelve_bits",),
}


def in_memory():
    """By name: the arguments of `talweg.train`."""
    random = np.random.default_rng(0)
    x = random.normal(size=(60, 3)).round(2)
    frame = pd.DataFrame({"a": x[:, 0], "b": random.choice(["p", "q"], 60), "y": x[:, 1]})
    return {"arrays": (x, (x[:, 0] > 0).astype(int)), "frame": (frame,)}


def command(*arguments):
    """What it prints, or None if it refuses."""
    with contextlib.redirect_stdout(out := io.StringIO()):
        return None if main(list(map(str, arguments))) else out.getvalue()


def reported(path, rows):
    """The losses, some predictions, and the losses after more epochs, of one saved project."""
    network = talweg.load(path)
    answers = network.predict(rows).filter(regex="^pr")[:40]
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "resumed.talweg")
        resumed = json.loads(command("train", path, "--epochs", RESUMED, "--out", out, "--json"))
    scores = network.scores()
    return {
        "losses": {part: scores[part]["loss"] for part in scores},
        "predictions": answers.select_dtypes("floating").iloc[:, -1].round(8).tolist(),
        "resumed": {part: resumed[part]["loss"] for part in scores},
    }


def write(folder, files, memory):
    folder.mkdir(exist_ok=True)
    expected = {}
    for name, arguments in files.items():
        path = folder / f"{name}.talweg"
        with contextlib.suppress(Exception):  # what a release cannot do, it has not saved
            command("train", *arguments, "--hidden", 2, "--epochs", EPOCHS, "--out", path)
            expected[name] = reported(path, arguments[0])
        if name not in expected:
            path.unlink(missing_ok=True)
    for name, arguments in memory.items():
        network, path = talweg.train(*arguments, hidden=2, epochs=EPOCHS), folder / f"{name}.talweg"
        try:
            network.save(path, data=True)
        except TypeError:  # the first release always saved such data
            network.save(path)
        expected[name] = reported(path, arguments[0])
    lines = (f"{json.dumps(name)}: {json.dumps(each)}" for name, each in expected.items())
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]), FILES, in_memory())
