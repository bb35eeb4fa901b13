"""An ensemble is one model, and a stack of runs is as many ordinary ones."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import talweg
from talweg.analysis.evaluation.scorecard import scorecard
from talweg.compute import parallel
from talweg.data import DataSettings, prepare, table_from
from talweg.data.folds import assign_folds
from talweg.data.split import TRAIN, VALIDATION
from talweg.errors import SettingsError
from talweg.files import Project, open_project, save_project
from talweg.network.kinds import KINDS, Dense, Softmax
from talweg.network.node import Wire
from talweg.network.templates import multilayer
from talweg.progress import Canceled
from talweg.training import Run
from talweg.training.continuing.branching import branch_data
from talweg.training.rows import member_data
from talweg.training.tuning.variants import restarts, run_all, sweep
from tests.support.designs import (
    SINE,
    Interrupter,
    assert_same_run,
    dataset_of,
    design_of,
    dropout_graph,
    run_of,
    trained,
)
from tests.support.graphs import Builder

EXTRAS = {"averaging": 0.9, "decoupled_decay": 0.1, "warm_up": 5, "label_smoothing": 0.1}
WIDE = multilayer([200, 200], "relu", classify=True)  # each member is a stack of its own


@pytest.mark.parametrize("graph", [dropout_graph(), WIDE], ids=["stacked", "apart"])
@pytest.mark.parametrize("pulses", [0, 2, 9])
def test_it_resumes_exactly_from_a_file(graph, pulses, tmp_path, monkeypatch):
    monkeypatch.setattr("talweg.training.run._STEPS_AT_A_TIME", 2)  # to stop within an epoch
    how = {"schedule": "one_cycle", "batch_size": 4, "patience": 2, "learning_rate": 0.05}
    design, progress = design_of(graph, members=3, epochs=12, **how, **EXTRAS), Interrupter()
    run = run_of(design, progress=progress)
    next(run)
    progress.after(pulses)
    with pytest.raises(Canceled):
        run.finish()
    save_project(Project(design).with_run(run.snapshot()), tmp_path / "a.talweg")
    saved = open_project(tmp_path / "a.talweg").snapshot
    assert_same_run(Run.resume(saved, run.dataset).finish(), trained(design))


def test_any_number_of_cores_gives_the_same_bits(monkeypatch):
    design, runs = design_of(WIDE, members=3, epochs=3, **EXTRAS), []
    for cores in (1, 2, 8):
        monkeypatch.setattr(parallel, "_idle", [parallel._Helper() for _ in range(cores - 1)])
        runs.append(trained(design))
    for other in runs[1:]:
        assert_same_run(other, runs[0])


@pytest.mark.parametrize("graph", [dropout_graph(), WIDE], ids=["stacked", "apart"])
def test_each_member_is_the_run_that_it_would_be_alone_on_its_fold(graph):
    design = design_of(
        graph, data=DataSettings(test=0), members=4, epochs=15, patience=99, **EXTRAS
    )
    whole, dataset = trained(design), dataset_of(design)
    assert (whole.folds == VALIDATION).sum(0).tolist() == [1] * 100
    for index in range(4):
        member = whole.member(index)
        alone = Run(member.design, member_data(whole, dataset, index)).finish()
        assert member.best.epoch == alone.best.epoch
        np.testing.assert_allclose(member.best.weights, alone.best.weights, atol=2e-3)
    answers = [m.answers(dataset.pool.inputs)[0].probabilities for m in whole.model().members]
    together = whole.model().answers(dataset.pool.inputs)[0].probabilities
    np.testing.assert_allclose(together, np.mean(answers, 0), atol=1e-6)


def test_no_validation_score_comes_from_a_member_that_learned_the_row():
    random = np.random.default_rng(0)
    noise = {"X": random.normal(size=(300, 40)), "y": random.integers(0, 2, 300)}
    how = {"hidden": [64], "members": 5, "early_stopping": False, "epochs": 60}
    network = talweg.train(noise["X"], noise["y"], learning_rate=0.01, **how)
    scores = network.scores()
    assert scores["train"]["accuracy"] > 0.95
    assert scores["validation"]["accuracy"] < 0.7
    mean, spread = network.cross_validation()["accuracy"]
    assert abs(mean - 0.5) < 0.1 and 0 < spread < 0.15


def panel(**settings):
    random = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 200, 600), "D")
    frame = pd.DataFrame({"who": random.integers(0, 90, 600), "when": days})
    frame = frame.assign(x=random.normal(size=600), y=random.normal(size=600))
    return frame, prepare(table_from(frame), DataSettings(**settings), ("y",))


def test_folds_keep_a_group_together():
    frame, dataset = panel(group="who")
    who = frame["who"].to_numpy()[dataset.pool.rows]
    for parts in assign_folds(dataset, 5, 0):
        assert not {*who[parts == TRAIN]} & {*who[parts == VALIDATION]}
        assert 0.15 < np.mean(parts == VALIDATION) < 0.25


@pytest.mark.parametrize("share", [0.15, 0.6])
def test_in_time_a_member_learns_only_from_before_its_fold(share):
    frame, dataset = panel(time="when", validation=share)
    when, folds = frame["when"].to_numpy()[dataset.pool.rows], assign_folds(dataset, 5, 0)
    assert all(when[parts == TRAIN].max() < when[parts == VALIDATION].min() for parts in folds)
    assert (folds[:, len(dataset.train) :] == VALIDATION).any(0).all()


def test_named_validation_rows_serve_every_member():
    network = talweg.train("iris", members=3, validation=0.3, epochs=2)
    assert network.cross_validation() == {}
    assert talweg.train("iris", members=3, epochs=2).cross_validation()


def test_weights_never_go_on_to_be_validated_on_rows_that_they_learned():
    design = design_of(members=3, epochs=2)
    whole, dataset = trained(design), dataset_of(design)
    single = design.replace(training=design.training.replace(members=1))
    unfolded = design.replace(training=design.training.replace(folds=False))
    for wanted, model in [(single, whole.model()), (design, trained(single).model())]:
        with pytest.raises(SettingsError, match="needs as many"):
            Run.branching(wanted, dataset, model)
    data = branch_data(unfolded, dataset.table, whole, lambda: dataset.table, lambda *_: None)[1]
    assert {*dataset.pool.rows} <= {*data.train.rows}


def test_restarts_and_sweeps_are_the_runs_that_they_would_be_alone():
    design = design_of(source=SINE, optimizer="gradient_descent", epochs=12, patience=5)
    design = design.replace(graph=multilayer([8], "relu", classify=False))
    dataset = dataset_of(design)
    families = (
        restarts(design, 4),
        *(sweep(design, dataset, s) for s in ("learning_rate", "weight_decay")),
    )
    endings = set()
    for experiment, run in (pair for family in families for pair in run_all(family, dataset)):
        alone = trained(experiment.design)
        assert (run.design, run.ending, run.epoch) == (alone.design, alone.ending, alone.epoch)
        assert run.kept_error == pytest.approx(alone.kept_error, rel=1e-2)
        endings.add(run.ending)
        if run.ending == "epochs":
            longer = design.replace(training=run.settings.replace(epochs=13))
            assert Run.following(longer, dataset, run).finish().epoch == 13
    assert endings == {"epochs", "patience", "diverged"}


def test_the_model_alone_keeps_its_members(tmp_path):
    design = design_of(members=3, epochs=5)
    whole, dataset = trained(design), dataset_of(design)
    project = Project(design).with_run(whole)
    project = replace(project, runs=(replace(project.runs[0], scores=scorecard(whole, dataset)),))
    save_project(project.alone(), tmp_path / "a.talweg")
    opened = open_project(tmp_path / "a.talweg")
    np.testing.assert_array_equal(opened.model().weights, whole.kept.weights)
    assert opened.runs[0].scores == project.runs[0].scores


def test_decoupled_decay_and_smoothing_agree_with_pytorch(reference):
    torch, linear = reference("torch"), multilayer([], "tanh", classify=True)
    how = {"decoupled_decay": 0.5, "label_smoothing": 0.2, "learning_rate": 0.01, "beta2": 0.9}
    design = design_of(linear, batches="all", epochs=30, early_stopping=False, **how)
    run, train = trained(design), dataset_of(design).train
    bias, weights = (torch.tensor(x, requires_grad=True) for x in np.split(run.start.vector, [2]))
    groups = [{"params": [weights], "weight_decay": 0.5}, {"params": [bias], "weight_decay": 0}]
    theirs, y = torch.optim.AdamW(groups, 0.01, (0.9, 0.9)), torch.tensor(train.targets["class"])
    for _ in range(30):
        theirs.zero_grad()
        signals = torch.tensor(train.inputs[:, 1:]) @ weights.reshape(2, 2) + bias
        torch.nn.functional.cross_entropy(signals, y, label_smoothing=0.2).backward()
        theirs.step()
    # PyTorch decays just before its step, and Talweg just after.
    np.testing.assert_allclose(run.last.vector, torch.cat([bias, weights]).detach(), atol=3e-3)


def test_averaged_weights_are_the_moving_average_of_the_plain_ones():
    how = {"batches": "all", "epochs": 40, "early_stopping": False}
    plain, averaged = trained(design_of(**how)), trained(design_of(averaging=0.8, **how))
    average = plain.start.weights
    for point in plain.path[1:]:
        memory = min(0.8, point.epoch / (point.epoch + 6))
        average = memory * average + (1 - memory) * point.weights
    np.testing.assert_allclose(averaged.last.weights, average, atol=1e-5)
    np.testing.assert_array_equal(averaged.resume_state.weights, plain.last.weights)


def test_warm_up_and_one_cycle_rise_and_fall_step_by_step():
    cycle = run_of(design_of(schedule="one_cycle", epochs=8, learning_rate=1)).schedule
    rates = np.concatenate([cycle.rates(epoch, 3) for epoch in range(8)])
    assert (rates[0], rates.argmax(), rates.max()) == (0.04, 6, 1)
    assert (np.diff(rates[6:]) < 0).all() and rates[-1] < 0.01
    warm = run_of(design_of(warm_up=4, learning_rate=1)).schedule
    assert warm.rates(0, 3) + warm.rates(1, 3) == pytest.approx([0.25, 0.5, 0.75, 1, 1, 1])


@pytest.mark.parametrize(
    "kind", [name for name, op in KINDS.items() if op.section == "Activations"]
)
def test_members_that_share_their_rows_take_any_activation_of_the_input(kind):
    graph = talweg.Layer("input").then(kind).then("dense").then("softmax").then("output")
    network = talweg.train("moons", graph=graph, members=3, validation=0.2, epochs=1)
    assert np.isfinite(network.history["validation_loss"]).all()


def test_a_large_ensemble_predicts_with_a_muted_wire_from_its_scale():
    build = Builder()
    hidden = build.dense(build.input, 150)
    scaled = build.add(KINDS["scale"](), hidden)
    skip = build.add(KINDS["add"](), hidden, scaled)
    build.end(build.add(KINDS["add"](), skip, build.dense(scaled, 150)), Softmax())
    graph = build.graph.mute([Wire(scaled, skip)])
    model, rows = trained(design_of(graph, members=3, epochs=1)).model(), np.ones((2, 3))
    exact = np.mean([member.outputs(rows)[0] for member in model.members], 0)
    np.testing.assert_allclose(model.outputs(rows)[0], exact, atol=1e-6)


def wide_and_scaled(width):
    """One Scale can be folded into two layers. The other also feeds a skip, and cannot."""
    build, scale = Builder(), KINDS["scale"]()
    spelled = build.add(scale, build.add(KINDS["number_embedding"](), build.input))
    half = Dense(units=width // 2)
    halves = [build.add(KINDS[kind](), build.add(half, spelled)) for kind in ("silu", "tanh")]
    scaled = build.add(scale, build.add(KINDS["concatenate"](), *halves))
    build.end(build.add(KINDS["add"](), scaled, build.dense(scaled, width)), Softmax())
    return build.graph


@pytest.mark.parametrize(("width", "members"), [(150, 3), (600, 10)])  # together, and by turns
def test_a_large_ensembles_answer_for_a_row_is_the_same_bits_whichever_rows_come_with_it(
    width, members
):
    design = design_of(wide_and_scaled(width), members=members, epochs=1)
    model = trained(design).model()
    rows = np.random.default_rng(0).normal(size=(1300, 3))
    rows[:, 0] = 1
    (whole,) = model.outputs(rows)
    for some in (slice(7, 8), slice(100, 433), slice(None, None, -1)):
        np.testing.assert_array_equal(model.outputs(rows[some])[0], whole[:, some])
    exact = np.mean([member.outputs(rows)[0] for member in model.members], 0)  # in float64
    np.testing.assert_allclose(whole, exact, atol=1e-6)
