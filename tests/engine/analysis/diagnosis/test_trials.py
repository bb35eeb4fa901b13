"""An experiment is on the run's own rows, in its units, and does what its fix will do."""

from itertools import islice

import pytest

from talweg.analysis.diagnosis import Diagnoser, diagnose, fixed_run
from talweg.analysis.diagnosis.trials import Trials
from talweg.data import Bundled, DataSettings, Generated
from talweg.errors import SettingsError
from talweg.network.templates import multilayer
from talweg.progress import no_progress
from tests.support.designs import dataset_of, design_of, run_of, trained

MOONS = Generated(name="moons", rows=200)


def on_moons(units, data=None, **training):
    return design_of(multilayer([units], "tanh", classify=True), MOONS, data, **training)


def test_the_yardstick_learns_generated_data_that_has_no_validation_rows():
    design = on_moons(1, DataSettings(validation=0, test=0), epochs=60)
    case = Diagnoser().case_of(trained(design), dataset_of(design), no_progress)
    assert case.yardstick.train < 0.1 and case.falls_short


def test_the_yardstick_is_in_the_units_of_each_runs_own_loss():
    graph, diagnoser, found = multilayer([], "tanh", classify=False), Diagnoser(), []
    output = graph.nodes[-1]
    for loss in (
        {"loss": "absolute"},
        {"loss": "squared"},
        {"loss": "formula", "loss_formula": "(h-y)^2"},
    ):
        lossy = graph.update(output.id, op=output.op.replace(**loss))
        data = DataSettings(scale_targets=False)
        design = design_of(lossy, Bundled(name="diabetes"), data, epochs=1)
        found.append(diagnoser.case_of(trained(design), dataset_of(design), no_progress).yardstick)
    assert 35 < found[0].validation < 55 and 2000 < found[1].validation < 4000
    assert found[2] == pytest.approx(found[1], rel=0.02)


def test_a_trial_on_scaled_inputs_keeps_the_members_fold():
    graph, data = multilayer([4], "tanh", classify=True), DataSettings(scale_inputs=False)
    design = design_of(graph, Bundled(name="wine"), data, members=3, epochs=1)
    trials = Trials(run := trained(design), dataset_of(design))
    scaled = run.member(0).design.replace(data=data.replace(scale_inputs=True))
    assert trials.start(scaled).rows == len(trials.dataset.train) < len(dataset_of(design).train)


def test_a_schedule_that_has_cut_the_rate_is_named_and_its_fix_works():
    design = on_moons(6, schedule="step", step_every=3, step_factor=0.1, epochs=60)
    finding = diagnose(run := trained(design), dataset_of(design))[0]
    assert finding.cause == "rate_too_small" and "the schedule has cut" in finding.message
    fixed = fixed_run(finding.fix, run, dataset_of(design)).finish()
    assert fixed.error_when_kept("train") < run.error_when_kept("train") / 2


def test_experiments_that_were_asked_for_early_do_not_silence_a_later_stall():
    design = on_moons(1, early_stopping=False, members=2)
    run, diagnoser = run_of(design), Diagnoser()
    list(islice(run, 20))
    *_, early = diagnoser.examine(run.snapshot(), run.dataset, always=True)
    assert early.results and not early.findings
    with pytest.raises(SettingsError, match="First change"):
        list(diagnoser.try_own(design))
    list(islice(run, 200))
    assert diagnoser.diagnose(run.snapshot(), run.dataset)[0].cause == "too_small"


def test_a_run_that_was_thrown_far_up_is_not_called_unfinished():
    graph = multilayer([1000, 1000], "relu", classify=True)
    design = design_of(graph, Bundled(name="digits"), learning_rate=1, epochs=3)
    run = trained(design)
    assert Diagnoser().case_of(run, dataset_of(design), no_progress).has_blown_up
