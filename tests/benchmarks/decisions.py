"""Calibration and ranges on the public tables, and explanations beside the shap package's.

python -m tests.benchmarks.decisions [calibration] [ranges] [shap]
"""

import logging
import os
import sys
import time

import numpy as np
from joblib import Parallel, delayed

import talweg
from talweg.analysis.decisions import contributions
from talweg.analysis.decisions.groups import groups_of
from tests.benchmarks import tables
from tests.benchmarks.common import print_machine, print_table


def calibration_error(answers, truth):
    """Of the likeliest class, over ten bins of equally many rows."""
    chances = answers.filter(like="probability_")
    said = chances.idxmax(axis=1).str.removeprefix("probability_")
    gaps, sure = (chances.max(axis=1) - (said == truth.astype(str))).to_numpy(), chances.max(axis=1)
    return np.mean(
        [abs(gaps[own].mean()) for own in np.array_split(np.argsort(sure.to_numpy()), 10)]
    )


def calibration(entry):
    learn, test = tables.rows_of(entry)
    found = (learner(entry, learn, test) for learner in (tables.ours, tables.catboost))
    return [calibration_error(answers, test[entry["target"]]) for answers in found]


def trained(entry, learn):
    logging.getLogger("talweg").setLevel(logging.ERROR)
    return talweg.train(learn, target=entry["target"], task=entry["task"], test=0)


def ranges(entry):
    learn, test = tables.rows_of(entry)
    found = trained(entry, learn).predict(test, interval=0.9)
    inside = test[entry["target"]].between(found["lower"], found["upper"])
    is_high = found["prediction"] > found["prediction"].quantile(0.8)
    return inside.mean(), inside[is_high].mean()


def over_tables(work, task, titles):
    os.environ["TALWEG_THREADS"] = "1"
    chosen = [entry for entry in tables.entries() if entry["task"] == task]
    found = Parallel(-1)(delayed(work)(entry) for entry in chosen)
    rows = [[e["name"], e["set"], *each] for e, each in zip(chosen, found, strict=True)]
    for name in ("held-out", "all"):
        rows.append(
            [
                "mean",
                name,
                *np.mean([r[2:] for r in rows[: len(chosen)] if name in (r[1], "all")], 0),
            ]
        )
    print_table(["Table", "Set", *titles], ([*r[:2], *(f"{x:.4f}" for x in r[2:])] for r in rows))


def beside_shap(name, count=12):
    """Both get the model on encoded rows, and the typical row as their only background."""
    import shap

    entry = next(each for each in tables.entries() if each["name"] == name)
    learn, test = tables.rows_of(entry, 3000)
    model = trained(entry, learn)._model
    explainer, groups = contributions.Explainer(model), list(groups_of(model.encoder)[0].values())
    rows = model.encoder.encode(talweg.data.table_from(test[:count], model.encoder)).inputs
    owners, seconds, errors = explainer._owners, np.zeros((count, 2)), np.zeros((count, 2))
    for index, row in enumerate(rows):
        label = int(model.answers(row[None])[0].values[0])

        def output(taken, row=row, label=label):
            inputs = np.where(taken[:, owners] > 0, row, explainer.typical)
            return contributions.output_of(model.answers(inputs)[0], label)

        differs = np.array([[float((row != explainer.typical)[own].any()) for own in groups]])
        theirs = shap.PermutationExplainer(output, np.zeros_like(differs), seed=index)
        near = theirs(differs, max_evals=20_000, silent=True).values[0]
        calls = (
            lambda row=row: np.array([*explainer.explain(row).contributions.values()]),
            lambda theirs=theirs, differs=differs: theirs(differs, silent=True).values[0],
        )
        for column, call in enumerate(calls):
            started, found = time.perf_counter(), call()
            seconds[index, column] = time.perf_counter() - started
            errors[index, column] = np.linalg.norm(found - near) / np.linalg.norm(near)
    (own, other), (miss, others) = np.median(seconds, 0), errors.mean(0)
    return (
        name,
        len(groups),
        f"{own / other:.2f}",
        f"{1000 * own:.0f}",
        f"{miss:.1%}",
        f"{others:.1%}",
    )


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["shap", "calibration", "ranges"]
    print_machine()
    if "shap" in wanted:
        titles = ["Table", "Columns", "Time over shap's", "ms", "Error", "shap's error"]
        print_table(titles, map(beside_shap, ("credit_g", "churn", "cpu_act", "vehicle")))
    if "calibration" in wanted:
        over_tables(calibration, "classify", ["Calibration error", "CatBoost's"])
    if "ranges" in wanted:
        over_tables(ranges, "regress", ["Covered by 90%", "Among the highest fifth"])
