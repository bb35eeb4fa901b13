import numpy as np

from talweg.training import Run


def alone(user, design=None):
    return Run(design or user.document.design, user.document.data.dataset).finish()


def test_pausing_stepping_and_pace_never_change_the_numbers(user):
    toolbar = user.window.toolbar
    user.start_training()
    user.click(toolbar.train_button)
    user.settle()
    paused = user.snapshot.epoch
    assert f"Paused at epoch {paused}" in user.banner
    user.click(toolbar.step_button)
    user.settle()
    assert toolbar.timeline.caption.text() == f"Epoch {paused + 1}"
    assert np.array_equal(user.train().last.weights, alone(user).last.weights)
    assert len(user.document.project.runs) == 1


def test_the_curves_mark_the_best_epoch_and_read_out_under_the_pointer(user):
    snapshot, curves = user.train(), user.panel("Curves")
    best, history = snapshot.best.epoch, snapshot.history
    assert f"Kept the weights of epoch {best}" in user.banner
    assert f"best {best}" in [rule.caption for rule in curves.marks.rules]
    assert (best, snapshot.epoch) in [b[:2] for b in curves.marks.bands if b.caption == "patience"]
    user.hover(user.on_plot(curves.plot, 100, np.log10(0.4)))
    epoch = int(curves.caption.text().split()[1])
    assert abs(epoch - 100) < 5
    assert f"validation {history.at(epoch, 'validation_loss'):.4g}" in curves.caption.text()
    assert curves.lines["train"].yData[0] == np.log10(history["train_loss"][0])
    user.click(curves.log)
    assert curves.lines["train"].yData[0] == history["train_loss"][0]
    user.choose(curves.measure, "Accuracy")
    assert curves.lines["validation"].yData[-1] == history["validation_score"][-1]


def test_plateaus_are_shaded(user):
    user.fill(user.setting("learning_rate"), 1e-6)
    user.train(epochs=60)
    assert [b[:2] for b in user.panel("Curves").marks.bands if b.caption == "plateau"] == [(0, 60)]


def test_the_surface_and_the_boundary_move_during_training(user):
    surface, predictions = user.panel("Error surface"), user.panel("Predictions")
    user.start_training()
    user.wait(lambda: surface.surface and predictions.image.isVisible())
    points, picture = len(surface.map.paths.drawn[0].xData), predictions.image.image.copy()
    user.wait(lambda: len(surface.map.paths.drawn[0].xData) > points)
    user.wait(lambda: not np.array_equal(predictions.image.image, picture))
    assert user.window.trainer.running
    assert surface.map.isVisible()


def test_rate_and_decay_change_in_mid_run_and_are_marked(user):
    user.start_training()
    user.fill(user.setting("learning_rate"), 0.004)
    user.fill(user.setting("weight_decay"), 0.5)
    marks = user.panel("Curves").marks
    user.wait(lambda: {"η 0.004", "λ 0.5"} <= {rule.caption for rule in marks.rules})
    assert len(user.document.project.runs) == 1


def test_editing_during_a_run_keeps_its_weights(user):
    design = user.document.design
    user.start_training()
    user.click(user.node("ReLU 1"))
    user.press("Del")
    assert "with another network" in user.banner
    user.accept_offer("Train anew")
    user.wait(lambda: len(user.document.project.runs) == 2)
    user.use_data("Iris")
    first = user.document.project.runs[0].snapshot
    user.window.session.runs.restore(0)
    user.settle()
    assert user.document.design == design
    assert user.snapshot is first
    assert np.array_equal(user.train().last.weights, alone(user).last.weights)


def test_undoing_a_change_of_data_brings_its_run_back(user):
    first = user.train(epochs=5)
    user.use_data("Iris")
    user.train()
    user.press("Ctrl+Z")
    assert user.snapshot is first


def test_reset_sets_the_run_aside(user):
    user.train(epochs=5)
    user.click(user.window.toolbar.reset_button)
    assert "Press Train" in user.panel("Curves").placeholder.text()
    assert user.panel("Curves").placeholder.isVisible()
    assert user.document.project.runs[0].snapshot.epoch == 5


def test_train_on_widens_the_limit_that_was_reached(user):
    user.train(epochs=5)
    assert user.window.toolbar.train_button.text() == "Train more"
    assert user.train().epoch == 100


def test_a_diverging_run_names_the_rate(user):
    user.use_data("Diabetes")
    user.choose(user.setting("optimizer"), "Gradient descent")
    user.fill(user.setting("learning_rate"), 50)
    assert np.isfinite(user.train().last.weights).all()
    assert "learning rate, 50, is" in user.banner


def test_each_kind_of_data_gets_its_picture(user):
    panel = user.panel("Predictions")
    user.use_data("Noisy sine")
    user.train(epochs=5)
    assert "network" in panel.caption.text()
    assert len(panel.lines[0].xData) > 100
    user.use_data("Iris")
    user.train()
    assert panel.matrix.isVisible()
    assert np.sum(panel.matrix.counts) == len(user.document.data.dataset.validation)
    user.use_data("Diabetes")
    user.train()
    assert panel.plot.isVisible()
    assert "R²" in panel.caption.text()


def test_generated_data_has_a_size_and_noise(user):
    editors = user.window.inspector.data.generator.editors
    user.fill(editors["rows"], 100)
    user.fill(editors["noise"], 0)
    user.settle()
    assert (
        "60 rows for training, 25 for validation and 15 for testing"
        in user.window.inspector.data.notes.text()
    )
    shown = user.show(user.panel("Predictions"))
    user.settle()
    assert len(shown.dots["train"].data) == 60
