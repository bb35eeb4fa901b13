import numpy as np

from talweg.data import Generated
from talweg.files import Project
from talweg.network.templates import multilayer
from tests.benchmarks.diagnosis import with_layers
from tests.support.designs import design_of

CIRCLES = Generated(name="circles", rows=200)


def saturated():
    design = design_of(multilayer([8, 8], "tanh", classify=True), CIRCLES, epochs=150)
    return Project(with_layers(design, initial="normal", spread=30))


def test_a_fault_is_named_on_its_node_and_mended_by_one_click_that_can_be_undone(launch):
    user = launch(saturated())
    stalled, before = user.train(), user.document.design
    (finding,) = user.window.session.diagnosis.findings
    name = user.graph.labels[finding.node]
    assert f"of {name} is saturated" in user.banner
    assert finding.message in user.scene.nodes[finding.node].toolTip()
    user.accept_offer("Restart with automatic weights")
    user.settle()
    assert user.snapshot.history["train_loss"][-1] < stalled.history["train_loss"][-1] / 2
    assert not any(finding.is_fault for finding in user.window.session.diagnosis.findings)
    assert len(user.document.project.runs) == 2
    user.press("Ctrl+Z")
    assert user.document.design == before


def test_findings_leave_with_their_run(launch):
    user = launch(saturated())
    user.train()
    assert user.window.session.diagnosis.findings
    user.window.trainer.reset()
    assert user.window.session.diagnosis.findings == ()


def test_train_more_goes_on_with_the_same_run(launch):
    user = launch(Project(design_of(source=CIRCLES, epochs=3)))
    user.train()
    user.accept_offer("Train more")
    user.settle()
    assert user.snapshot.epoch > 3
    assert len(user.document.project.runs) == 1


def test_the_panel_draws_each_layer_and_follows_a_rewind(launch):
    user = launch(saturated())
    panel = user.show(user.panel("Health"))
    assert "Press Train" in panel.placeholder.text()
    snapshot = user.train()
    columns = panel.columns()
    assert columns["epoch"].tolist() == [point.epoch for point in snapshot.path]
    assert len(panel.heat.image) == 3
    assert np.allclose(panel.heat.image[0, [0, -1]], np.log10(columns["gradient Dense 1"][[0, -1]]))
    user.choose(panel.measure, "% saturated")
    assert np.allclose(panel.heat.image[1, [0, -1]], 100 * columns["saturated tanh 2"][[0, -1]])
    user.choose(panel.measure, "% dead")
    assert "can die" in panel.sample.text()
    user.choose(panel.activation, "tanh 2")
    assert np.allclose(panel.curve.yData, np.tanh(panel.curve.xData))
    assert f"Epoch {snapshot.kept.epoch}." in panel.curvature.text()
    user.window.trainer.rewind(5)
    user.settle()
    assert (panel.health.epoch, panel.activation.currentText()) == (5, "tanh 2")
    assert panel.curvature.text().startswith("Epoch 5.")
    assert user.snapshot is snapshot
