from dataclasses import replace

import numpy as np
import pytest

from talweg.data import DataSettings, load
from talweg.network.templates import multilayer
from talweg.runtime.objective import error_at
from talweg.training import Run
from talweg.training.continuing.limits import widened_limits
from talweg.training.history import Checkpoint, Checkpoints, HistoryWriter
from talweg.training.summary import summary
from tests.support.designs import (
    MOONS,
    SINE,
    assert_same_run,
    dataset_of,
    design_of,
    dropout_graph,
    plan_and_examples,
    run_of,
    trained,
)


def overfitting(**training):
    graph = multilayer([32, 32], "relu", classify=True)
    return design_of(graph, MOONS.replace(noise=1), learning_rate=0.02, **training)


@pytest.mark.parametrize(
    ("limits", "ending"),
    [({"patience": 10}, "patience"), ({"epochs": 50}, "epochs"), ({}, None)],
)
def test_the_best_weights_are_kept_however_the_run_ends(limits, ending):
    design = overfitting(**limits)
    run = run_of(design)
    for epoch in run:
        if epoch == 60:
            break
    snapshot = run.snapshot()
    errors = snapshot.history["validation_loss"]
    assert snapshot.ending == ending
    assert snapshot.kept.epoch == errors.argmin() < snapshot.epoch
    plan, validation = plan_and_examples(design, "validation")
    assert error_at(plan, snapshot.model().vector, validation) == errors.min()
    assert f"{errors.min():.4g}" in summary(snapshot)


def test_patience_counts_from_the_best_epoch_and_can_be_extended():
    design = overfitting(patience=7)
    snapshot = trained(design)
    assert snapshot.epoch == snapshot.best.epoch + 7
    wider = design.replace(training=widened_limits(snapshot, design.training))
    assert next(Run.following(wider, dataset_of(design), snapshot)) == snapshot.epoch + 1


@pytest.mark.parametrize(
    "settings", [{"early_stopping": False}, {"data": DataSettings(validation=0)}]
)
def test_without_early_stopping_or_validation_rows_the_last_weights_are_kept(settings):
    snapshot = trained(overfitting(epochs=30, patience=2, **settings))
    assert (snapshot.ending, snapshot.kept.epoch) == ("epochs", 30)


@pytest.mark.parametrize("part", ["train", "validation"])
def test_a_curve_point_is_that_epochs_error_without_dropout_or_decay(part):
    snapshot = trained(design_of(dropout_graph(), epochs=5, weight_decay=3))
    rows = getattr(dataset_of(snapshot.design), part)
    assert len(snapshot.path) == 6
    for epoch, weights in ((point.epoch, point.vector) for point in snapshot.path):
        first, second = (layer.of(weights) for layer in snapshot.plan.layers.values())
        scores = np.exp(np.tanh(rows.inputs @ first) @ second[1:] + second[0])
        right = scores[np.arange(len(rows)), rows.targets["class"]] / scores.sum(1)
        loss, accuracy = (snapshot.history.at(epoch, f"{part}_{c}") for c in ("loss", "score"))
        assert loss == pytest.approx(-np.log(right).mean(), rel=1e-5)
        assert accuracy == pytest.approx(np.mean(right > 0.5))


def test_test_rows_never_steer_training():
    design, table = overfitting(patience=5), load(MOONS.replace(noise=1))
    dataset = design.data_key.prepare(table)
    shift = np.zeros(table.rows)
    shift[dataset.test.rows] = 1000
    columns = [replace(c, values=c.values + shift) for c in table.columns[:2]]
    other = design.data_key.prepare(replace(table, columns=(*columns, table.columns[2])))
    other.test.targets["class"][:] = 0
    assert not np.array_equal(other.test.inputs, dataset.test.inputs)
    assert_same_run(Run(design, other).finish(), Run(design, dataset).finish())


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"learning_rate": 5}, "learning rate, 5, is likely too large: try 0.5"),
        ({"learning_rate": 1e6, "batches": "one"}, "learning rate"),
        ({"learning_rate": 0.01, "weight_decay": 1e5}, "weight decay, 100000, is too strong"),
    ],
)
def test_a_run_that_diverges_keeps_finite_weights_and_names_the_setting(settings, advice):
    design = design_of(source=SINE, optimizer="gradient_descent", early_stopping=False, **settings)
    snapshot = trained(design)
    assert snapshot.ending == "diverged"
    assert advice in summary(snapshot)
    assert np.isfinite(snapshot.history.rows).all()
    plan, examples = plan_and_examples(design)
    assert error_at(plan, snapshot.kept.vector, examples) == snapshot.history["train_loss"][-1]


def test_a_long_history_is_thinned_but_keeps_the_first_best_and_last_epochs():
    def write(writer, epochs):
        for epoch in epochs:
            writer.append((epoch, 1 / (1 + epoch), 0, 0, 0, 0, 0), [0] if epoch <= 12_345 else [])
        return writer.freeze()

    history = write(HistoryWriter(), range(40_002))
    assert len(history) <= 16_386
    assert {0, 12_345, 40_001} <= set(history["epoch"])
    assert (np.diff(history["epoch"]) > 0).all()
    np.testing.assert_array_equal(history["train_loss"], 1 / (1 + history["epoch"]))

    restored = HistoryWriter()
    restored.restore(write(HistoryWriter(), range(20_002)), [12_345])
    np.testing.assert_array_equal(write(restored, range(20_002, 40_002)).rows, history.rows)


@pytest.mark.parametrize(("size", "most"), [(10, 400), (1 << 20, 8), (1 << 24, 4)])
def test_checkpoints_stay_within_their_budget_and_span_the_run(size, most):
    weights = np.zeros(size, np.float32)
    checkpoints = Checkpoints((Checkpoint(0, weights),))
    for epoch in range(1, 5000):
        checkpoints.offer(Checkpoint(epoch, weights))
    epochs = [point.epoch for point in checkpoints.kept]
    assert most / 2 <= len(epochs) <= most
    assert epochs[:2] == [0, 1]
    assert epochs[-1] * (1 + checkpoints.spacing) >= 4999
