"""Small designs, their data, and runs of them."""

from functools import cache

import numpy as np

from talweg.data import Bundled, DataSettings, Generated, load
from talweg.network.kinds import KINDS, Dense, Dropout, Input, Output, Softmax
from talweg.network.templates import chain, multilayer
from talweg.progress import Canceled
from talweg.runtime.examples import Examples
from talweg.training import Design, Run, TrainingSettings

MOONS = Generated(name="moons", rows=100, noise=0.5)
BLOBS = Generated(name="blobs", rows=60)
SINE = Generated(name="sine", rows=60)
PENGUINS = Bundled(name="penguins")
PENGUIN_CLASSES = ("species", "sex")
PENGUIN_NUMBERS = ("body_mass_g", "flipper_length_mm")


def design_of(graph=None, source=MOONS, data=None, **training):
    """By default, one tanh layer on noisy moons, with a graph that suits the optimizer."""
    settings = TrainingSettings(**training)
    if graph is None and settings.needs_gradient:
        graph = multilayer([5], "tanh", classify=source != SINE)
    elif graph is None:
        graph = chain([Input(), Dense(), KINDS["sign"](), Output()])
    return Design(graph=graph, source=source, data=data or DataSettings(), training=settings)


def dropout_graph():
    return chain([Input(), Dense(), KINDS["tanh"](), Dropout(), Dense(), Softmax(), Output()])


@cache
def _prepared(key):
    return key.prepare(load(key.source))


def dataset_of(design):
    """For a built-in source. It is shared between tests, so do not write to it."""
    return _prepared(design.data_key)


def run_of(design, **options):
    return Run(design, dataset_of(design), **options)


def trained(design):
    return run_of(design).finish()


def plan_and_examples(design, part="train"):
    dataset = dataset_of(design)
    plan, balanced = design.plan(dataset.encoder), design.training.balance_classes
    return plan, Examples.of(plan, dataset, getattr(dataset, part), balanced=balanced)


class Interrupter:
    """A pulse that cancels once, after the number of pulses last given to `after`."""

    def __init__(self):
        self._left = -1

    def after(self, pulses):
        self._left = pulses

    def __call__(self):
        self._left -= 1
        if self._left == -1:
            raise Canceled


def assert_same_run(actual, expected):
    """Bit for bit, in all but the effort spent."""
    assert (actual.epoch, actual.ending) == (expected.epoch, expected.ending)
    assert actual.best_epochs == expected.best_epochs
    assert (actual.best.epoch, actual.changes) == (expected.best.epoch, expected.changes)
    np.testing.assert_array_equal(actual.history.rows[:, :5], expected.history.rows[:, :5])
    for found, wanted in zip(actual.path, expected.path, strict=True):
        assert found.epoch == wanted.epoch
        assert found.weights.tobytes() == wanted.weights.tobytes()
