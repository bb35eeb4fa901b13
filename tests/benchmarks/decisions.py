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
from talweg.analysis.decisions.groups import groups_of
from talweg.analysis.evaluation.background import outputs_of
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


def beside_shap(name, count=8):
    """The reference is shap with 500 real training rows. At its default it takes 100."""
    import shap

    entry = next(each for each in tables.entries() if each["name"] == name)
    learn, test = tables.rows_of(entry, 6000)
    kept = (network := trained(entry, learn))._kept
    model, groups = kept.model, list(groups_of(kept.model.encoder)[0].values())
    rows = model.encoder.encode(talweg.data.table_from(test[:count], model.encoder)).inputs
    train = np.random.default_rng(0).permutation(kept.dataset().train.inputs)
    pool, explainer = np.vstack([rows, train[:600]]), kept.explainer()
    label = int(entry["task"] == "classify")

    def output(sources):
        """shap sees a column as the number of the row that it comes from."""
        inputs = np.ones((len(sources), pool.shape[1]))
        for place, own in zip(groups, sources.astype(int).T, strict=True):
            inputs[:, place] = pool[own, place]
        return outputs_of(model.quick.answers(inputs)[0])[:, label]

    numbers = np.arange(len(pool), dtype=float)[:, None].repeat(len(groups), 1)

    def theirs(background):
        masker = shap.maskers.Independent(background, len(background))
        return shap.PermutationExplainer(output, masker, seed=0)(
            numbers[:count], silent=True
        ).values

    def ours():
        return np.array([[*x.contributions.values()] for x in explainer.explain(rows, label=label)])

    near, seconds, errors = theirs(numbers[count + 100 :]), [], []
    for call in (ours, lambda: theirs(numbers[count : count + 100])):
        started, found = time.perf_counter(), call()
        seconds.append(time.perf_counter() - started)
        errors.append(f"{np.linalg.norm(found - near) / np.linalg.norm(near):.1%}")
    started = time.perf_counter()
    network.predict(learn.sample(1000, replace=True, random_state=0), reasons=3)
    return (
        name,
        len(groups),
        f"{seconds[0] / seconds[1]:.3f}",
        *errors,
        f"{10 * (time.perf_counter() - started):.0f}",
    )


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["shap", "calibration", "ranges"]
    print_machine()
    if "shap" in wanted:
        titles = [
            "Table",
            "Columns",
            "Time over shap's",
            "Error",
            "shap's error",
            "Seconds for 10,000 rows",
        ]
        print_table(titles, map(beside_shap, ("credit_g", "churn", "cpu_act", "vehicle")))
    if "calibration" in wanted:
        over_tables(calibration, "classify", ["Calibration error", "CatBoost's"])
    if "ranges" in wanted:
        over_tables(ranges, "regress", ["Covered by 90%", "Among the highest fifth"])
