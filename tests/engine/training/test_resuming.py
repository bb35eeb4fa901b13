"""However a run is interrupted, it gives the bits of one that was not."""

from itertools import cycle

import pytest

from talweg.compute import parallel
from talweg.data import Generated
from talweg.errors import DataError, SettingsError
from talweg.files import Project, open_project, save_project
from talweg.network.kinds import KINDS, Dense, Dropout, Input, Output, Softmax
from talweg.network.templates import chain, multilayer
from talweg.progress import Canceled
from talweg.training import Run
from talweg.training.optimizers import OPTIMIZERS
from tests.support.designs import (
    BLOBS,
    Interrupter,
    assert_same_run,
    dataset_of,
    design_of,
    dropout_graph,
    run_of,
    trained,
)
from tests.support.graphs import random_graph

VARIANTS = {
    "dropout": {"graph": dropout_graph()},
    "branches": {"graph": random_graph(0), "learning_rate": 1e-3},
    "cosine": {"schedule": "cosine"},
    "steps": {"schedule": "step", "step_every": 2},
    "growth": {"batch_size": 9, "batch_growth": 1.6},
    "all rows": {"batches": "all", "graph": dropout_graph()},
    "one row": {"batches": "one"},
}
DESIGNS = {name: design_of(optimizer=name, epochs=6) for name in OPTIMIZERS} | {
    f"{name}, {variant}": design_of(optimizer=name, epochs=6, **settings)
    for name, optimizer in OPTIMIZERS.items()
    if "batches" in optimizer.uses
    for variant, settings in VARIANTS.items()
}


def retuned(settings):
    changes = {"learning_rate": 0.002, "weight_decay": 0.5}
    return settings.replace(**{k: v for k, v in changes.items() if settings.applies(k)})


def reopened(snapshot, path):
    save_project(Project(snapshot.design).with_run(snapshot), path)
    return open_project(path).snapshot


def uninterrupted(design):
    run = run_of(design)
    for epoch in run:
        if epoch == 3:
            run.retune(retuned(design.training))
    return run.snapshot()


@pytest.mark.parametrize("saving", [False, True], ids=["paused", "saved"])
@pytest.mark.parametrize("name", DESIGNS)
def test_a_run_goes_on_exactly_from_mid_epoch(name, saving, tmp_path):
    design, progress = DESIGNS[name], Interrupter()
    run, pauses = run_of(design, progress=progress), 0
    # A full-batch step starts over when it is canceled, so every third try is left alone.
    for pulses in cycle([0, 2, -1]):
        if run.ending:
            break
        progress.after(pulses)
        try:
            if next(run) == 3:
                run.retune(retuned(design.training))
        except Canceled:
            pauses += 1
            if saving:
                run = Run.resume(reopened(run.snapshot(), tmp_path / "a"), run.dataset, progress)
    assert pauses >= 3
    assert_same_run(run.snapshot(), uninterrupted(design))


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_raising_the_epoch_limit_goes_on_with_the_same_run(optimizer, tmp_path):
    short, long = (design_of(optimizer=optimizer, epochs=epochs) for epochs in (3, 8))
    before = reopened(trained(short), tmp_path / "a")
    run = Run.following(long, dataset_of(long), before)
    assert run.epoch == 3
    assert_same_run(run.finish(), trained(long))


@pytest.mark.parametrize(
    "settings",
    [{"graph": dropout_graph(), "batches": "all"}, {"optimizer": "lbfgs"}, {"batch_size": 2000}],
    ids=["dropout", "lbfgs", "a short last batch"],
)
def test_a_pause_within_a_step_or_a_measurement_changes_nothing(settings, tmp_path):
    design = design_of(source=Generated(name="moons", rows=6500), epochs=2, **settings)
    expected = trained(design)
    for pulses in range(8):
        progress = Interrupter()
        run = run_of(design, progress=progress)
        progress.after(pulses)
        with pytest.raises(Canceled):
            run.finish()
        resumed = Run.resume(reopened(run.snapshot(), tmp_path / "a"), run.dataset)
        assert_same_run(resumed.finish(), expected)


def test_a_pause_just_after_converging_ends_at_the_same_epoch(tmp_path):
    graph = multilayer([], "tanh", classify=False)
    graph = graph.update(2, op=graph[2].op.replace(initial="zeros"))
    clean = Generated(name="xor", rows=6500)
    design = design_of(graph, clean, optimizer="lbfgs", early_stopping=False)
    calls = []
    expected = run_of(design, progress=lambda: calls.append(1)).finish()
    assert expected.ending == "converged"
    progress = Interrupter()
    progress.after(len(calls) - 1)
    run = run_of(design, progress=progress)
    with pytest.raises(Canceled):
        run.finish()
    resumed = Run.resume(reopened(run.snapshot(), tmp_path / "a"), run.dataset)
    assert_same_run(resumed.finish(), expected)


@pytest.mark.parametrize("settings", [{"batch_size": 600}, {"batch_size": 70}, {"batches": "all"}])
def test_one_two_and_eight_threads_give_the_same_bits(settings):
    hidden = Dense(units=520), KINDS["relu"](), Dropout(), Dense(units=520), KINDS["batch_norm"]()
    graph = chain([Input(), *hidden, Dense(), Softmax(), Output()])
    design = design_of(graph, Generated(name="moons", rows=3000), epochs=1, **settings)
    results = []
    for threads in (1, 2, 8):
        with parallel.using_cores(threads):
            results.append(trained(design))
    assert_same_run(results[0], results[1])
    assert_same_run(results[0], results[2])


def test_a_snapshot_is_not_changed_by_further_training():
    run = run_of(design_of(epochs=6))
    next(run)
    early = run.snapshot()
    whole = run.finish()
    assert early.epoch == 1
    assert_same_run(Run.resume(early, run.dataset).finish(), whole)


def test_retuning_is_marked_once_an_epoch_and_takes_effect():
    design = design_of(epochs=4, learning_rate=0.01)
    run = run_of(design)
    next(run)
    for rate in (0.5, 0.02):
        run.retune(design.training.replace(learning_rate=rate))
    snapshot, plain = run.finish(), trained(design)
    [change] = snapshot.changes
    assert (change.epoch, change.setting, change.old, change.new) == (
        1,
        "learning_rate",
        0.01,
        0.02,
    )
    same = snapshot.history["train_loss"] == plain.history["train_loss"]
    assert same.tolist() == [True, True, False, False, False]


def test_what_cannot_change_in_mid_run_is_refused_or_starts_anew():
    design = design_of(epochs=2)
    with pytest.raises(SettingsError, match="Seed cannot change"):
        run_of(design).retune(design.training.replace(seed=1))
    with pytest.raises(DataError, match="not the data"):
        Run.resume(trained(design), dataset_of(design_of(source=BLOBS)))
    assert Run.following(design_of(seed=1), dataset_of(design), trained(design)).epoch == 0


def test_an_optimizer_that_does_not_suit_is_refused_after_zero_epochs_too():
    design = design_of(multilayer([3], "tanh", classify=True), optimizer="perceptron", epochs=0)
    longer = design.replace(training=design.training.replace(epochs=5))
    with pytest.raises(SettingsError, match="one layer only"):
        Run.following(longer, dataset_of(design), trained(design))
