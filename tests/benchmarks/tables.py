"""The default on 26 public tables, beside CatBoost and LightGBM at theirs, on one thread each.

python -m tests.benchmarks.tables [tuning] [held-out] [--recorded] [--rows N] [--search SECONDS]

Every third table of the index is held out: no rule was tuned on those. `--recorded` takes the
rivals' errors from the index and skips their training. `--rows` learns from only so many, beside
the plain network. `--search` sets the winner of a search beside the default.
"""

import argparse
import json
import logging
import os
import time

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import talweg
from tests.benchmarks.common import data_folder, print_machine, print_table


def entries():
    index = json.loads((data_folder() / "benchmark" / "index.json").read_text())
    return [
        entry | {"name": entry["file"].partition(".")[0], "set": "tuning" if i % 3 else "held-out"}
        for i, entry in enumerate(index, 1)
    ]


def rows_of(entry, most=15_000):
    """The rows to learn from, and those to test on."""
    frame = pd.read_csv(data_folder() / "benchmark" / entry["file"]).drop_duplicates()
    frame = frame.sample(frac=1, random_state=0)
    frame = frame.astype(dict.fromkeys(entry["categories"], "category"))
    cut = min(int(0.7 * len(frame)), 15_000)
    return frame[: min(cut, most)], frame[cut : cut + 6_000]


def error_of(answers, truth):
    """The RMSE, or for classes the root of the Brier score."""
    chances = answers.filter(like="probability_")
    if chances.empty:
        return float(np.sqrt(np.mean((answers["prediction"] - truth) ** 2)))
    classes = np.array([name.removeprefix("probability_") for name in chances])
    right = truth.astype(str).to_numpy()[:, None] == classes
    missed = 1 - right.sum(1)  # a class that training never saw
    return float(np.sqrt((((chances.to_numpy() - right) ** 2).sum(1) + missed).mean()))


def ours(entry, learn, test, train=talweg.train, **options):
    logging.getLogger("talweg").setLevel(logging.ERROR)
    job = {"target": entry["target"], "task": entry["task"], "test": 0}
    return train(learn, **job, **options).predict(test)


def boosted(model, entry, learn, test, **fitting):
    x, y = learn.drop(columns=entry["target"]), learn[entry["target"]]
    model.fit(x, y, **fitting)
    if entry["task"] == "regress":
        return pd.DataFrame({"prediction": model.predict(test[x.columns])}, test.index)
    chances = pd.DataFrame(model.predict_proba(test[x.columns]), test.index, model.classes_)
    return chances.add_prefix("probability_")


def catboost(entry, learn, test, **options):
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if entry["task"] == "classify" else CatBoostRegressor
    words = [name for name in entry["categories"] if name != entry["target"]]
    learn, test = (f.assign(**{n: [*map(str, f[n])] for n in words}) for f in (learn, test))
    model = kind(thread_count=1, verbose=0, allow_writing_files=False, **options)
    return boosted(model, entry, learn, test, cat_features=words)


def lightgbm(entry, learn, test):
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMClassifier if entry["task"] == "classify" else LGBMRegressor
    names = {name: f"x{i}" for i, name in enumerate(learn) if name != entry["target"]}
    learn, test = (frame.rename(columns=names) for frame in (learn, test))
    return boosted(kind(n_jobs=1, verbose=-1), entry, learn, test)


def measured(learner, entry, most=15_000, **options):
    """The error, and the processor's seconds for learning and predicting."""
    learn, test = rows_of(entry, most)
    learner(entry, learn[:300], test[:50], **_BRIEF.get(learner, {}))  # imports are not counted
    started = time.process_time()
    answers = learner(entry, learn, test, **options)
    return error_of(answers, test[entry["target"]]), time.process_time() - started


_BRIEF = {ours: {"epochs": 1}, catboost: {"iterations": 1}}


def beside_rivals(entry, recorded):
    own = measured(ours, entry)
    cat, light = (
        (entry["error"][rival.__name__], np.nan) if recorded else measured(rival, entry)
        for rival in (catboost, lightgbm)
    )
    return {
        "Error": own[0] / cat[0],
        "LightGBM's": light[0] / cat[0],
        "Time": own[1] / cat[1],
        "LightGBM's time": light[1] / cat[1],
        "Seconds": own[1],
    }


def beside_plain(entry, rows):
    own, plain = (measured(ours, entry, rows, **how)[0] for how in ({}, {"hidden": [128, 64]}))
    return {"Error over the plain network's": own / plain}


def beside_default(entry, seconds):
    found = measured(ours, entry, train=talweg.search, seconds=seconds)[0]
    return {"Error over the default's": found / measured(ours, entry)[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["tuning", "held-out"])
    parser.add_argument("--recorded", action="store_true")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--search", type=float)
    given = parser.parse_args()
    print_machine()
    chosen = [entry for entry in entries() if {entry["set"], entry["name"]} & {*given.sets}]
    if given.search:  # it has all the cores
        found = [beside_default(entry, given.search) for entry in chosen]
    else:
        os.environ["TALWEG_THREADS"] = "1"
        work = (beside_plain, given.rows) if given.rows else (beside_rivals, given.recorded)
        found = Parallel(-1)(delayed(work[0])(entry, work[1]) for entry in chosen)
    rows = [[e["name"], e["set"], *each.values()] for e, each in zip(chosen, found, strict=True)]
    for name in ("tuning", "held-out", "all"):
        if own := [row[2:] for row in rows[: len(chosen)] if name in (row[1], "all")]:
            rows.append(["geometric mean", name, *np.exp(np.log(own).mean(0))])
            rows.append(["greatest", name, *np.max(own, 0)])
    spelled = ([*row[:2], *(f"{x:.3f}" for x in row[2:])] for row in rows)
    print_table(["Table", "Set", *found[0]], spelled)


if __name__ == "__main__":
    main()
