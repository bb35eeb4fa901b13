"""The time of training with a typed activation, over that with the same function built in.

python -m tests.benchmarks.formulas
"""

import logging
import time

import numpy as np

import talweg
from tests.benchmarks.common import print_machine, print_table

TYPED = {
    "tanh": "tanh(s)",
    "relu": "max(s, 0)",
    "leaky_relu": "max(s, 0.1 * s)",
    "sigmoid": "1 / (1 + exp(-s))",
    "silu": "s / (1 + exp(-s))",
    "elu": "max(s, exp(min(s, 0)) - 1)",
}
NETWORKS = {
    "8 units": {"hidden": 8, "epochs": 60},
    "128 and 64 units": {"hidden": (128, 64), "epochs": 20},
    "The default": {"epochs": 4},
}


def seconds(X, y, activation, settings):
    started = time.perf_counter()
    talweg.train(X, y, activation=activation, early_stopping=False, **settings)
    return time.perf_counter() - started


def ratio(name, settings):
    X = np.random.default_rng(0).normal(size=(5000, 10))
    y = np.sin(X[:, 0]) * X[:, 1]
    times = [[seconds(X, y, each, settings) for each in (TYPED[name], name)] for _ in range(3)]
    typed, built_in = np.min(times, 0)
    return f"{typed / built_in:.2f}"


if __name__ == "__main__":
    logging.getLogger("talweg").setLevel(logging.ERROR)
    print_machine()
    rows = ([title, *(ratio(name, own) for name in TYPED)] for title, own in NETWORKS.items())
    print_table(["Network", *TYPED], rows)
