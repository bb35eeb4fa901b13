"""The default's error on 26 public tables, over that recorded for CatBoost on the same rows.

python -m tests.benchmarks.tables
"""

import json
import logging
import statistics

import numpy as np
import pandas as pd

import talweg
from tests.benchmarks.common import data_folder, print_table

SEEDS = 3


def tables():
    """Each one's entry in the index, its rows to learn from, and its rows to test on."""
    folder = data_folder() / "benchmark"
    for entry in json.loads((folder / "index.json").read_text()):
        frame = pd.read_csv(folder / entry["file"]).drop_duplicates()
        frame = frame.sample(frac=1, random_state=0)
        frame = frame.astype(dict.fromkeys(entry["categories"], "category"))
        cut = min(int(0.7 * len(frame)), 15_000)
        yield entry, frame[:cut], frame[cut : cut + 6_000]


def error_of(answers, truth):
    """The RMSE, or for classes the root of the Brier score."""
    chances = answers.filter(like="probability_")
    if chances.empty:
        return float(np.sqrt(np.mean((answers["prediction"] - truth) ** 2)))
    classes = np.array([name.removeprefix("probability_") for name in chances])
    right = truth.astype(str).to_numpy()[:, None] == classes
    return float(np.sqrt(((chances.to_numpy() - right) ** 2).sum(1).mean()))


def ratios():
    for entry, learn, test in tables():
        job = {"target": entry["target"], "task": entry["task"], "test": 0}
        networks = (talweg.train(learn, seed=seed, **job) for seed in range(SEEDS))
        error = statistics.fmean(error_of(n.predict(test), test[job["target"]]) for n in networks)
        yield entry["file"].partition(".")[0], error / entry["error"]["catboost"]


def main():
    logging.getLogger("talweg").setLevel(logging.ERROR)
    found = dict(ratios())
    found["geometric mean"] = statistics.geometric_mean(found.values())
    print_table(["Table", "Error over CatBoost's"], [(n, f"{x:.3f}") for n, x in found.items()])


if __name__ == "__main__":
    main()
