import math

import numpy as np
import pytest

from talweg.data import Bundled, DataSettings, Generated
from talweg.errors import SettingsError
from talweg.network.kinds import Dense, Input, Output
from talweg.network.templates import chain, multilayer
from talweg.runtime.objective import Differentiator
from talweg.training import TrainingSettings
from talweg.training.optimizers import OPTIMIZERS, FullBatch, Stochastic
from talweg.training.optimizers.line_search import Probe, bracket, narrow
from talweg.training.schedule import Schedule
from tests.support.designs import (
    BLOBS,
    SINE,
    dataset_of,
    design_of,
    dropout_graph,
    plan_and_examples,
    run_of,
    trained,
)

LINE = chain([Input(), Dense(), Output()])
BY_GRADIENT = [name for name in OPTIMIZERS if TrainingSettings(optimizer=name).needs_gradient]


def gradient_at(design, weights):
    plan, examples = plan_and_examples(design)
    differentiate = Differentiator(plan, weights, examples)
    differentiate(examples.rows)
    return differentiate.gradient + 2 * design.training.weight_decay / len(examples) * np.where(
        plan.decay_mask(), weights, 0
    )


@pytest.mark.parametrize("hidden", [[4], [200, 200]], ids=["whole", "in pieces"])
def test_adam_follows_the_published_rule(hidden):
    graph = multilayer(hidden, "tanh", classify=True)
    design = design_of(graph, batches="all", epochs=5, learning_rate=0.001, weight_decay=2)
    snapshot = trained(design)
    w, m, v = snapshot.checkpoints[0].vector.astype(float), 0, 0
    for t in range(1, 6):
        g = gradient_at(design, w)
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        w = w - 0.001 * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
    np.testing.assert_allclose(snapshot.last.vector, w, atol=2e-5)


@pytest.mark.parametrize("momentum", [0, 0.9])
def test_gradient_descent_follows_its_rule_and_schedule(momentum):
    settings = {"learning_rate": 0.1, "momentum": momentum, "schedule": "step", "step_every": 2}
    design = design_of(optimizer="gradient_descent", batches="all", epochs=5, **settings)
    snapshot = trained(design)
    w, v = snapshot.checkpoints[0].vector.astype(float), 0
    for rate in (0.1, 0.1, 0.05, 0.05, 0.025):
        v = momentum * v + gradient_at(design, w)
        w = w - rate * v
    np.testing.assert_allclose(snapshot.last.vector, w, atol=1e-6)


def test_the_variable_rate_grows_on_success_and_shrinks_on_a_rejected_step():
    design = design_of(LINE, SINE, optimizer="variable_rate", learning_rate=2, epochs=12)
    snapshot, part = trained(design), dataset_of(design).train
    x, y = part.inputs.astype(float), part.targets["y"]
    w, rate, kept = snapshot.checkpoints[0].vector, 2, []
    for _ in range(12):
        trial = w - rate * gradient_at(design, w)
        kept.append(np.sum((x @ trial - y) ** 2) < np.sum((x @ w - y) ** 2))
        w, rate = (trial, rate * 1.1) if kept[-1] else (w, rate * 0.8)
    assert set(kept) == {True, False}
    np.testing.assert_allclose(snapshot.last.vector, w)


@pytest.mark.parametrize("biases", [False, True])
@pytest.mark.parametrize("optimizer", BY_GRADIENT)
def test_weight_decay_leads_to_the_ridge_solution(optimizer, biases):

    design = design_of(
        LINE,
        Generated(name="sine", rows=14),
        DataSettings(scale_inputs=False, scale_targets=False),
        optimizer=optimizer,
        weight_decay=4,
        decay_biases=biases,
        batches="all",
        learning_rate=0.05,
        early_stopping=False,
        epochs=300,
    )
    snapshot, part = trained(design), dataset_of(design).train
    x, y = part.inputs.astype(float), part.targets["y"]
    ridge = np.linalg.solve(x.T @ x + 4 * np.diag([biases, 1]), x.T @ y)
    np.testing.assert_allclose(snapshot.last.vector, ridge, atol=1e-4)
    assert snapshot.history["train_loss"][-1] == pytest.approx(np.mean((x @ ridge - y) ** 2), 1e-3)


@pytest.mark.parametrize("size", [1, 16, 69, 70, 1000])
def test_an_epoch_visits_every_row_once_with_the_short_batch_last(size, monkeypatch):
    batches = []
    monkeypatch.setattr(Stochastic, "step", lambda self, batch, rate: batches.append(batch))
    trained(design_of(batch_size=size, epochs=2))
    sizes = [size] * (70 // size) + [70 % size] * bool(70 % size)
    assert [len(batch) for batch in batches] == sizes * 2
    first, second = np.concatenate(batches).reshape(2, 70).tolist()
    assert sorted(first) == sorted(second) == list(range(70))
    assert (first != second) == (size < 70)


def test_a_short_batch_is_averaged_over_its_own_rows():
    plan, examples = plan_and_examples(design_of(LINE, SINE))
    w = np.array([0.3, -0.7])
    differentiate = Differentiator(plan, w, examples)
    for rows in (np.arange(16), np.arange(3), np.arange(16, 32)):
        differentiate(rows)
        x, y = examples.inputs[rows], examples.answers[0][0, rows]
        np.testing.assert_allclose(differentiate.gradient, 2 * (x @ w - y) @ x / len(rows))


def test_schedules_and_batch_growth_follow_their_formulas():
    settings = TrainingSettings(
        learning_rate=1, schedule="cosine", epochs=4, batch_size=10, batch_growth=2
    )
    schedule = Schedule(settings, 70, 100)
    assert [schedule.rate_at(epoch) for epoch in (0, 2, 4)] == pytest.approx([1, 0.5, 0])
    assert [schedule.batch_at(epoch) for epoch in (0, 1, 2, 3, 10**8)] == [10, 20, 40, 70, 70]


@pytest.mark.parametrize("optimizer", BY_GRADIENT)
def test_every_optimizer_learns_and_leaves_a_frozen_layer_alone(optimizer):
    graph = multilayer([6], "tanh", classify=True).update(2, op=Dense(units=6, frozen=True))
    settings = {"learning_rate": 0.05, "weight_decay": 0.01, "epochs": 40}
    snapshot = trained(design_of(graph, BLOBS, optimizer=optimizer, **settings))
    frozen, errors = snapshot.plan.layers[2], snapshot.history["train_loss"]
    start = snapshot.checkpoints[0].vector
    np.testing.assert_array_equal(frozen.of(snapshot.last.vector), frozen.of(start))
    assert errors[-1] < errors[0] / 2


def test_a_network_that_is_all_frozen_is_refused():
    with pytest.raises(SettingsError, match="nothing to train"):
        run_of(design_of(chain([Input(), Dense(frozen=True), Output()])))


@pytest.mark.parametrize("name", [n for n, o in OPTIMIZERS.items() if issubclass(o, FullBatch)])
def test_a_full_batch_optimizer_never_climbs_and_refuses_dropout(name):
    errors = trained(design_of(optimizer=name, epochs=20)).history["train_loss"]
    assert (np.diff(errors) <= 0).all()
    with pytest.raises(SettingsError, match="Dropout changes the error at random"):
        run_of(design_of(dropout_graph(), optimizer=name))


def test_the_pocket_never_gets_worse():
    errors = trained(design_of(optimizer="perceptron", epochs=15, seed=1)).history["train_loss"]
    assert (np.diff(errors) <= 0).all()
    assert errors[-1] < errors[0]


def test_the_perceptron_stops_once_it_separates_the_classes():

    source = Bundled(name="breast-cancer")

    few = DataSettings(validation=0, test=0.9)  # 57 rows in 30 dimensions
    snapshot = trained(design_of(source=source, data=few, optimizer="perceptron"))
    assert (snapshot.ending, snapshot.history["train_score"][-1]) == ("converged", 1)


@pytest.mark.parametrize("guess", [1e-6, 0.7, 3, 1e6])
@pytest.mark.parametrize(
    "error",
    [
        lambda rate: (rate - 3) ** 2,
        lambda rate: math.hypot(rate - 3, 0.5),
        lambda rate: (rate - 3) ** 2 if rate < 4 else math.inf,
    ],
    ids=["parabola", "hyperbola", "overflow"],
)
def test_line_search_finds_the_minimum_from_any_guess(error, guess):
    low, middle, high = around = bracket(error, error(0), guess)
    assert low.rate < middle.rate < high.rate
    assert low.error > middle.error <= high.error
    assert narrow(error, around).rate == pytest.approx(3, rel=0.03)


def test_line_search_moves_on_when_the_midpoint_is_the_middle_point():
    def error(rate):  # equal at 0 and 2, and least at 2 / √3
        return rate * (rate**2 - 4)

    around = tuple(Probe(rate, error(rate)) for rate in (0, 1, 2))
    assert narrow(error, around).rate == pytest.approx(2 / math.sqrt(3), rel=0.02)


def test_line_search_gives_up_where_nothing_is_lower():
    assert bracket(lambda rate: 1 + rate, 1, 0.1) is None
