import numpy as np
import pytest

from talweg.data import Generated
from talweg.files import Project
from talweg.network.templates import multilayer
from tests.support.designs import design_of, trained


@pytest.fixture
def stalled(launch):
    graph, moons = multilayer([6], "tanh", classify=True), Generated(name="moons", rows=300)
    user = launch(Project(design_of(graph, moons, learning_rate=0.0005, patience=10, epochs=400)))
    user.train()
    user.click(user.at(user.window.banner.words))
    user.settle()
    return user


def listed(panel):
    items = map(panel.list.topLevelItem, range(panel.list.topLevelItemCount()))
    return {item.text(0): item.text(2) for item in items}


def test_a_click_on_the_status_opens_the_experiments_and_a_click_on_one_adopts_it(stalled):
    user, panel, before = stalled, stalled.panel("Experiments"), stalled.snapshot
    assert panel.isVisible() and not panel.grab().isNull()
    verdict, *_ = outcomes = listed(panel)
    assert outcomes[verdict] == "clearly helps" and outcomes["Restart from seed 1"] == "no help"
    assert [line.xData[0] for line in panel.lines.drawn] == [before.epoch] * len(outcomes)
    surface = user.panel("Error surface")
    own, way, *_ = surface.surface.tracks
    np.testing.assert_allclose(way.places[0], own.places[-1], atol=1e-5)
    assert verdict.removeprefix("★ ") in surface.legend.text()

    row = panel.list.visualItemRect(panel.list.topLevelItem(0)).center()
    user.click(user.at(panel.list.viewport(), row))
    user.settle()
    assert len(user.document.project.runs) == 2
    assert np.array_equal(user.snapshot.start.weights, before.last.weights)
    assert user.snapshot.error_when_kept("train") < before.error_when_kept("train") / 3


def test_a_finding_is_withdrawn_once_the_error_has_halved(stalled, monkeypatch):
    user, diagnosis = stalled, stalled.window.session.diagnosis
    (finding, *_), run = diagnosis.findings, user.snapshot
    monkeypatch.setattr(diagnosis._worker, "request", lambda *_, **__: None)  # as if it rested
    monkeypatch.setattr("talweg_app.controllers.diagnosis._goes_on", lambda *_: True)
    for rate, stays in ((run.settings.learning_rate, True), (0.1, False)):
        later = trained(run.design.replace(training=run.settings.replace(learning_rate=rate)))
        project = user.document.project.with_run(later, continues_current=True)
        user.document.change(runs=project.runs)
        assert (finding in diagnosis.findings) == stays


def test_a_student_adds_an_experiment_of_their_own(stalled):
    user, panel = stalled, stalled.panel("Experiments")
    user.click(panel.add_own)
    user.settle()
    assert "First change the network or a setting" in user.banner
    user.fill(user.window.inspector.training.form.editors["learning_rate"], 0.07)
    user.click(panel.add_own)
    user.settle()
    assert listed(panel)["Yours: η 0.07"] == "clearly helps"
    assert list(listed(panel))[1] == "Yours: η 0.07"
    assert len(user.document.project.runs) == 1

    other = list(listed(panel)).index("Restart from seed 1")
    panel.list.scrollToItem(item := panel.list.topLevelItem(other))
    user.click(user.at(panel.list.viewport(), panel.list.visualItemRect(item).center()))
    user.settle()
    assert (user.snapshot.settings.seed, user.snapshot.settings.learning_rate) == (1, 0.0005)
