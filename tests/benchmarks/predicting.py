"""Predicting 300,000 rows with the default ensemble, beside CatBoost.

python -m tests.benchmarks.predicting
"""

import logging
import os
import tempfile
from functools import partial

import pandas as pd
from catboost import CatBoostClassifier

import talweg
from tests.benchmarks.common import interleaved_medians, print_machine, print_table
from tests.benchmarks.features import write_inputs

if __name__ == "__main__":
    print_machine()
    logging.getLogger("talweg").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs(300_000, 20)
        network, rows = talweg.train("old.csv", epochs=2), pd.read_csv("new.csv")
        answers, words = rows.pop("left"), list(rows.select_dtypes(exclude="number"))
        trees = CatBoostClassifier(verbose=0, cat_features=words).fit(
            rows[:15_000], answers[:15_000]
        )
    calls = {"Talweg": network.predict, "CatBoost": trees.predict_proba}
    times = interleaved_medians({name: partial(call, rows) for name, call in calls.items()}, 5)
    ratio = times["Talweg"] / times["CatBoost"]
    print_table([*times, "Ratio"], [[f"{x:.2f}" for x in (*times.values(), ratio)]])
