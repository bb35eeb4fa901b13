"""The comparisons of Learning From Data (chapter e-7) and of Nielsen's book, as Markdown tables.

python -m tests.benchmarks.books [regularization] [race] [nielsen] [mnist]
"""

import json
import subprocess
import sys
import tempfile
import time
from functools import cache
from itertools import starmap
from typing import NamedTuple

import numpy as np

from talweg.data import DataSettings, Published
from talweg.data.linking import linked_table
from talweg.network.initialization import initial_weights
from talweg.network.kinds import KINDS, Dense, Input, Output
from talweg.network.templates import chain
from talweg.training import Design, Run, TrainingSettings
from tests.benchmarks.common import data_folder, print_table

REGULARIZERS = {"none": 0, "weight decay": 0.1, "early stopping": 0}  # and their λ
RACERS = {
    "gradient descent": {
        "optimizer": "gradient_descent",
        "learning_rate": 0.01,
        "momentum": 0,
        "batches": "all",
    },
    "variable rate": {
        "optimizer": "variable_rate",
        "learning_rate": 0.01,
        "rate_growth": 1.1,
        "rate_shrink": 0.8,
    },
    "steepest descent": {"optimizer": "steepest_descent"},
    "conjugate gradients": {"optimizer": "conjugate_gradients"},
}
SCIPY = "SciPy's conjugate gradients"


class Recipe(NamedTuple):
    """Nielsen's figures as he gives them. His quadratic cost and his decay carry a factor 1/2."""

    hidden: int
    ending: str
    loss: str
    eta: float
    decay: float
    epochs: int
    accuracy: float


NIELSEN = {
    "784-30-10, quadratic": Recipe(30, "sigmoid", "squared", 3.0, 0, 30, 0.9542),
    "784-30-10, cross-entropy": Recipe(30, "sigmoid", "cross_entropy", 0.5, 5, 30, 0.9649),
    "784-100-10, softmax": Recipe(100, "softmax", "cross_entropy", 0.1, 0, 60, 0.9780),
}


@cache
def _table(source):
    return linked_table(source, {})


def run_of(design):
    return Run(design, design.data_key.prepare(_table(design.source)))


def error_rate(model, part):
    return float(np.mean(model.answers(part.inputs)[0].values != part.targets["digit"]))


def usps_design(hidden, split, validation=0.0, **training):
    """Digit 1 against the rest, learned from 500 rows and tested on the other 8,798."""
    ending = Dense(units=1, follow_data=False), Output(loss="squared")
    return Design(
        graph=chain([Input(), Dense(units=hidden), KINDS["tanh"](), *ending]),
        source=Published(name="usps-features"),
        data=DataSettings(
            own_test=False,
            learning_rows=500,
            validation=validation,
            seed=split,
            against_rest=(("digit", "1"),),
        ),
        training=TrainingSettings(seed=split, early_stopping=validation > 0, **training),
    )


def regularization(splits=20, iterations=5000):
    """For each regularizer, (splits, 2) error rates: in sample and out of it."""
    rates = {name: [] for name in REGULARIZERS}
    for name, decay in REGULARIZERS.items():
        for split in range(splits):
            design = usps_design(
                10,
                split,
                validation=0.1 if name == "early stopping" else 0,
                optimizer="conjugate_gradients",
                weight_decay=decay,
                epochs=iterations,
                patience=iterations,
            )
            run = run_of(design)
            model, dataset = run.finish().model(), run.dataset
            rates[name].append([error_rate(model, part) for part in (dataset.train, dataset.test)])
    return {name: np.array(rows) for name, rows in rates.items()}


def race(splits=20, iterations=1000):
    """For each optimizer, (splits,) E_in at the end. Within a split all have the same start."""
    errors = {name: [] for name in (*RACERS, SCIPY)}
    for split in range(splits):
        for name, settings in RACERS.items():
            run = run_of(usps_design(5, split, epochs=iterations, **settings))
            history = run.finish().history["train_loss"]
            errors[name].append(history[-1])
        start = initial_weights(run.plan, split).astype(np.float64)
        first, last = _scipy_errors(run.dataset.train, start, iterations)
        np.testing.assert_allclose(first, history[0], rtol=1e-9)  # the same problem
        errors[SCIPY].append(last)
    return {name: np.array(values) for name, values in errors.items()}


def _scipy_errors(part, start, iterations):
    """E_in at the start and the end, from an error and a gradient written out here."""
    from scipy.optimize import minimize

    x, y = part.inputs.astype(np.float64), 2.0 * part.targets["digit"] - 1

    def error_and_gradient(weights):
        first, bias, second = weights[:15].reshape(3, 5), weights[15], weights[16:]
        hidden = np.tanh(x @ first)
        residuals = bias + hidden @ second - y
        delta = 2 * residuals / len(y)
        inner = x.T @ (np.outer(delta, second) * (1 - hidden**2))
        return np.mean(residuals**2), np.r_[inner.ravel(), delta.sum(), delta @ hidden]

    options = {"maxiter": iterations, "gtol": 0}
    found = minimize(error_and_gradient, start, jac=True, method="CG", options=options)
    return error_and_gradient(start)[0], found.fun


def nielsen_design(recipe, seed):
    hidden = Dense(units=recipe.hidden, initial="lecun"), KINDS["sigmoid"]()
    ending = Dense(initial="lecun"), KINDS[recipe.ending](), Output(loss=recipe.loss)
    return Design(
        graph=chain([Input(), *hidden, *ending]),
        source=Published(name="mnist"),
        data=DataSettings(split="in_order", validation=1 / 6, pixels="unit"),
        training=TrainingSettings(
            optimizer="gradient_descent",
            momentum=0,
            learning_rate=recipe.eta / 2 if recipe.loss == "squared" else recipe.eta,
            weight_decay=recipe.decay / 2,
            batch_size=10,
            epochs=recipe.epochs,
            early_stopping=False,
            seed=seed,
        ),
    )


def nielsen(recipe, seed):
    """Test accuracy at the peak, and at the epoch of the best validation accuracy.

    The peak is chosen with the test rows, so it flatters a little.
    """
    run = run_of(nielsen_design(recipe, seed))
    accuracies = [1 - error_rate(run.snapshot().model(), run.dataset.test) for _ in run]
    return max(accuracies), accuracies[run.snapshot().history["validation_score"][1:].argmax()]


def print_regularization():
    rows = []
    for name, rates in regularization().items():
        inside, out = rates.T
        spread = f"{out.min():.2%} to {out.max():.2%}"
        rows.append([name, f"{inside.mean():.2%}", f"{out.mean():.2%}", spread])
    print_table(["Error rate, mean of 20 splits", "In", "Out", "Range of out"], rows)


def print_race():
    means = {name: errors.mean() for name, errors in race().items()}
    rows = ([name, f"{mean:.4f}", f"{mean / means[SCIPY]:.2f}"] for name, mean in means.items())
    print_table(["After 1,000 iterations, 20 splits", "Mean E_in", "Over SciPy's"], rows)


def print_nielsen():
    def row(name, recipe):
        columns = zip(*(nielsen(recipe, seed) for seed in range(3)), strict=True)
        cells = (", ".join(f"{accuracy:.2%}" for accuracy in column) for column in columns)
        return name, f"{recipe.accuracy:.2%}", *cells

    header = "Test accuracy, seeds 0 to 2", "Nielsen", "Peak", "At the best validation epoch"
    print_table(header, starmap(row, NIELSEN.items()))


def print_mnist():
    """Whole commands, timed from the start of the process."""

    def row(source):
        accuracies, seconds = [], []
        for seed in "012":
            with tempfile.TemporaryDirectory() as folder:
                options = "--out", f"{folder}/a.talweg", "--json", "--seed", seed
                command = sys.executable, "-m", "talweg_app", "train", source, *options
                started = time.monotonic()
                report = subprocess.run(command, capture_output=True, check=True).stdout
                seconds.append(time.monotonic() - started)
            accuracies.append(f"{json.loads(report)['test']['accuracy']:.2%}")
        return f"`talweg train {source}`", ", ".join(accuracies), f"{max(seconds):.0f}"

    header = "Seeds 0 to 2", "Test accuracy", "Most seconds"
    print_table(header, map(row, ["example:mnist"]))


if __name__ == "__main__":
    tables = {
        "regularization": print_regularization,
        "race": print_race,
        "nielsen": print_nielsen,
        "mnist": print_mnist,
    }
    if not set(sys.argv[1:]) <= set(tables):
        sys.exit(__doc__)
    data_folder()
    for title in sys.argv[1:] or tables:
        tables[title]()
