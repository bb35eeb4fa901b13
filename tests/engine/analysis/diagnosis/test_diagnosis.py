from collections import Counter

import numpy as np
import pytest

from talweg.analysis.diagnosis import Diagnoser, diagnose
from talweg.analysis.diagnosis.experiments import experiments_for
from talweg.analysis.diagnosis.fixes import fixed_run
from talweg.analysis.health.stability import stability_at
from talweg.data import Bundled, DataSettings, Generated
from talweg.network import check
from talweg.network.kinds import KINDS, Dense, Input, Output, Softmax
from talweg.network.templates import chain, multilayer
from talweg.progress import no_progress
from talweg.training.optimizers import OPTIMIZERS
from talweg.training.recipes.defaults import plain_graph
from talweg_app.document.starters import example
from tests.benchmarks import diagnosis as proof
from tests.support.designs import (
    BLOBS,
    PENGUINS,
    SINE,
    assert_same_run,
    dataset_of,
    design_of,
    run_of,
    trained,
)

CIRCLES, MOONS = Generated(name="circles", rows=200), Generated(name="moons")


def first_finding(design):
    return diagnose(trained(design), dataset_of(design))[0]


def saturated():
    twin = design_of(multilayer([8, 8], "tanh", classify=True), CIRCLES, epochs=150)
    return proof.with_layers(twin, initial="normal", spread=30)


def test_planted_faults_are_named_and_mended():
    sources = Generated(name="moons", rows=200), Bundled(name="wine")
    counts = proof.score(proof.Suite(sources, ((12, 12),), (20,)))
    healthy, total = counts.pop("healthy"), sum(counts.values(), Counter())
    assert total["counted"] >= 12
    assert min(total["right"], total["helps"]) >= 0.9 * total["counted"]
    assert healthy["counted"] == 2
    assert healthy["alarms"] == healthy["early"] == 0


def test_the_first_example_never_raises_an_alarm():
    design = example().design
    snapshot, faults = proof.watched(design, Diagnoser())
    (finding,) = diagnose(snapshot, dataset_of(design))
    assert (faults, finding.is_fault, finding.fix) == ([], False, None)
    assert f"epoch {snapshot.best.epoch}" in finding.message


def test_a_fault_appears_once_during_training_and_looking_changes_nothing():
    run, examiner, causes = run_of(saturated()), Diagnoser(), []
    for epoch in run:
        if epoch % 15 == 0:
            causes.append([f.cause for f in examiner.diagnose(run.snapshot(), run.dataset)])
    onset = causes.index(["saturation"])
    assert onset > 0
    assert causes == [[]] * onset + [["saturation"]] * (len(causes) - onset)
    assert_same_run(run.snapshot(), trained(saturated()))


@pytest.mark.parametrize(
    ("optimizer", "rate", "ending"),
    [("gradient_descent", 1e4, "diverged"), ("adam", 3, "patience")],
)
def test_a_blow_up_is_a_rate_too_large_however_the_run_ends(optimizer, rate, ending):
    graph = multilayer([8, 8], "relu", classify=False)
    design = design_of(graph, SINE, optimizer=optimizer, learning_rate=rate)
    snapshot, finding = trained(design), first_finding(design)
    assert (snapshot.ending, finding.cause, finding.is_fault) == (ending, "rate_too_large", True)
    assert proof.fix_helps(finding.cause, snapshot, finding)


def test_a_rate_that_was_lowered_too_late_is_not_blamed_on_the_new_one():
    design = design_of(multilayer([8, 8], "relu", classify=True), CIRCLES, learning_rate=10)
    run = run_of(design)
    for _ in range(20):
        next(run)
    run.retune(design.training.replace(learning_rate=0.01))
    finding = diagnose(run.finish(), run.dataset)[0]
    assert finding.cause == "rate_too_large"
    assert "earlier learning rate of 10" in finding.message


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_optimizer_is_cleared_on_easy_data_and_one_layer_is_too_small(optimizer):
    data = DataSettings(validation=0.2 * (len(optimizer) % 2))
    easy = data.replace(against_rest=(("class", "A"),))
    design = design_of(None, BLOBS.replace(noise=0), easy, optimizer=optimizer, epochs=300)
    assert not first_finding(design).is_fault
    line = None if optimizer == "perceptron" else multilayer([], "tanh", classify=True)
    design = design_of(line, CIRCLES, data, optimizer=optimizer, epochs=100)
    assert first_finding(design).cause == "too_small"


def test_several_outputs_and_a_skip_connection():
    targets = "species", "body_mass_g"
    bare = design_of(chain([Input(), Dense(), Output(targets=targets)]), PENGUINS)
    graph = plain_graph(dataset_of(bare), targets, hidden=(12, 12), activation="tanh")
    join = graph.next_id
    graph = graph.add(KINDS["add"]()).connect(3, join).connect(5, join).connect(join, 6)
    design = design_of(graph, PENGUINS, epochs=200)
    assert not first_finding(design).is_fault
    assert first_finding(proof.with_layers(design, initial="zeros")).cause == "symmetric_weights"


def test_a_frozen_layer_and_a_hard_threshold_are_named():
    graph = multilayer([8], "tanh", classify=True)
    frozen = graph.update(2, op=Dense(frozen=True, initial="normal", spread=0.01))
    finding = first_finding(design_of(frozen, CIRCLES, epochs=200))
    assert (finding.cause, finding.node) == ("frozen_layers", 2)
    hard = chain([Input(), Dense(), KINDS["sign"](), Dense(), Softmax(), Output()])
    finding = first_finding(design_of(hard, CIRCLES, epochs=200))
    assert (finding.cause, finding.node) == ("vanishing_gradients", 3)


def test_a_hard_threshold_is_not_taken_for_a_rate_too_large():
    design = design_of(source=Generated(name="moons"), weight_decay=0.5)
    graph = plain_graph(dataset_of(design), activation="sign")
    assert first_finding(design.replace(graph=graph)).cause == "vanishing_gradients"


def test_heavy_dropout_is_named_and_mild_dropout_is_not():
    def dropping(rate):
        hidden = Dense(units=12), KINDS["relu"](), KINDS["dropout"](rate=rate)
        graph = chain([Input(), *hidden, *hidden, Dense(), Softmax(), Output()])
        return design_of(graph, CIRCLES, learning_rate=0.01, epochs=150)

    finding = first_finding(dropping(0.9))
    assert (finding.cause, finding.node) == ("dropout", 4)
    assert proof.fix_helps(finding.cause, trained(dropping(0.9)), finding)
    assert not first_finding(dropping(0.1)).is_fault


def test_a_short_run_is_unfinished():
    finding = first_finding(design_of(source=CIRCLES, epochs=3))
    assert (finding.cause, finding.is_fault) == ("unfinished", False)


def test_six_units_that_can_fit_the_moons_are_not_too_small():
    design = design_of(multilayer([6], "tanh", classify=True), MOONS, learning_rate=0.002)
    stalled, dataset = trained(design), dataset_of(design)
    *_, found = Diagnoser().examine(stalled, dataset)
    finding = found.findings[0]
    assert finding.cause == "rate_too_small" and "in effect linear" in finding.message
    tried = {result.experiment.kind for result in found.results}
    assert tried == {"time", "rate", "optimizer", "start", "activation", "normalization", "size"}
    assert stability_at(stalled, dataset, stalled.last).shape != "minimum"
    # The experiment is the beginning of the very run that its fix starts.
    (result,) = (each for each in found.results if each.fix == finding.fix)
    fixed = fixed_run(finding.fix, stalled, dataset).finish()
    np.testing.assert_allclose(fixed.history["train_loss"][:50], result.errors[:50], rtol=1e-4)
    assert fixed.kept_error < stalled.kept_error / 10
    assert trained(design_of(design.graph, MOONS)).kept_error < stalled.kept_error / 10


def test_early_stopping_on_a_plateau_that_the_run_would_have_left_is_named():
    graph = multilayer([6], "tanh", classify=True)
    design = design_of(graph, MOONS, learning_rate=0.02, patience=5)
    finding = first_finding(design)
    assert (finding.cause, finding.fix.title) == ("unfinished", "Train more")
    assert finding.message.startswith("Early stopping ended the run on a plateau")
    assert proof.fix_helps(finding.cause, trained(design), finding)


def test_experiments_on_many_rows_use_a_sample_and_say_so():
    many = Generated(name="circles", rows=8000)
    design = design_of(multilayer([], "tanh", classify=True), many)
    finding = first_finding(design)
    assert finding.cause == "too_small" and "on 2,000 sample rows" in finding.message


def test_no_fix_harms_a_design_that_was_edited_since():
    setup = proof.Setup(CIRCLES, (8, 8), 0, "tanh", "adam")
    emptied = design_of(chain([Input(), KINDS["elu"](), Dense(units=5), Softmax(), Output()]))
    for design in (saturated(), setup.design((2, 2), "relu"), setup.design(())):
        snapshot = trained(design)
        for each in experiments_for(Diagnoser().case_of(snapshot, dataset_of(design), no_progress)):
            assert each.fix.applied_to(emptied).graph == emptied.graph
            assert not check(each.fix.applied_to(design).graph, snapshot.plan.shape).errors


@pytest.mark.parametrize("last", ["relu", "sigmoid"])
def test_an_output_that_cannot_reach_its_number_is_named(last):
    ops = Input(), Dense(units=16), KINDS["tanh"](), Dense(), KINDS[last](), Output()
    design = design_of(chain(ops), Generated(name="sine"), learning_rate=0.02, epochs=300)
    finding = first_finding(design)
    assert (finding.cause, finding.node) == ("output_activation", 5)
    assert trained(finding.fix.applied_to(design)).kept_error < trained(design).kept_error / 2
