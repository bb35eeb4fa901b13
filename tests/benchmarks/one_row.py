"""Predicting one row, beside a scikit-learn pipeline: python -m tests.benchmarks.one_row"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import talweg
from tests.benchmarks.common import interleaved_medians, print_machine, print_table

_HIDDEN, _CALLS = (128, 64), 20


def timed(frame, as_array):
    y, words = np.arange(len(frame)) % 97 / 7, list(frame.select_dtypes(exclude="number"))
    scaling = StandardScaler()
    if words:
        scaling = make_column_transformer((OneHotEncoder(), words), remainder=scaling)
    rows = frame.to_numpy() if as_array else frame
    theirs = make_pipeline(scaling, MLPRegressor(hidden_layer_sizes=_HIDDEN, max_iter=1)).fit(
        rows, y
    )
    ours = talweg.train(frame, y, hidden=_HIDDEN, epochs=1)

    def calls(predictor):
        for index in range(_CALLS):
            predictor.predict(rows[index : index + 1])

    times = interleaved_medians({each: partial(calls, each) for each in (ours, theirs)}, 9)
    return [
        *(f"{1000 * t / _CALLS:.2f}" for t in times.values()),
        f"{times[ours] / times[theirs]:.2f}",
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_machine()
    random, results = np.random.default_rng(0), []
    for columns in (20, 1000):
        frame = pd.DataFrame(random.normal(size=(400, columns))).add_prefix("x")
        worded = frame.assign(**{n: random.choice([*"abc"], 400) for n in frame.columns[::10]})
        for title, given in (("array", frame), ("DataFrame", frame), ("a tenth words", worded)):
            results.append([f"{columns:,} columns, {title}", *timed(given, title == "array")])
    print_table(["One row", "Talweg ms", "scikit-learn ms", "ratio"], results)
