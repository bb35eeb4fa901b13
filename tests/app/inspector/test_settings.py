import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from talweg.training.optimizers import OPTIMIZERS
from talweg_app.document.starters import blank


def shown_settings(user):
    user.setting("seed")
    editors = user.window.inspector.training.form.editors
    return {name for name, editor in editors.items() if editor.isVisible()}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_every_optimizer_trains_and_shows_only_its_own_settings(launch, name):
    user = launch(blank())
    if name == "perceptron":
        user.click(user.node("Softmax"))
        user.press("Del")
        user.type("sign\n")
    user.choose(user.setting("optimizer"), OPTIMIZERS[name].title)
    shown = shown_settings(user)
    assert ("momentum" in shown) == (name == "gradient_descent")
    assert (
        ("batch_size" in shown) == ("schedule" in shown) == (name in ("adam", "gradient_descent"))
    )
    assert ("rate_growth" in shown) == (name == "variable_rate")
    errors = user.train(epochs=20).history["train_loss"]
    assert errors[-1] < errors[0]


def test_line_search_with_dropout_is_explained_before_the_run(user):
    user.drag(user.chip("dropout"), user.wire("ReLU 1", "Dense 2"))
    user.choose(user.setting("optimizer"), "Steepest descent")
    assert "Dropout changes the error at random" in user.banner
    assert user.train() is None


def test_typed_weights_stay_put_in_a_frozen_layer(user):
    user.choose(user.node_field("Dense 1", "initial"), "Typed by hand")
    table = user.show(user.window.inspector.node.weights)
    user.click(user.at(table.viewport(), table.visualRect(table.model().index(1, 0)).center()))
    user.type("-2,5")
    QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
    user.click(user.node_field("Dense 1", "frozen"))
    snapshot = user.train(epochs=3)
    matrix = snapshot.plan.layers[user.id_of("Dense 1")].of(snapshot.last.vector)
    assert (matrix[1, 0], np.count_nonzero(matrix)) == (-2.5, 1)


def test_a_class_and_a_number_come_from_one_trunk(user):
    user.use_data("Penguins")
    user.click(user.node("ReLU 2"))
    user.type("dense")
    user.press("Shift+Return")
    user.type("output\n")
    user.choose(user.window.inspector.node.targets.first, "body_mass_g")
    user.settle()
    assert [head.targets for head in user.train(epochs=5).plan.heads] == [
        ("species",),
        ("body_mass_g",),
    ]


def test_one_click_applies_the_rate_that_was_found(user):
    user.click(user.window.inspector.training.find_rate)
    user.settle()
    panel = user.panel("Rate")
    assert panel.plot.isVisible()
    assert len(panel.dots.data) > 10
    user.click(panel.use)
    assert panel.use.text() == f"Use {user.setting('learning_rate').text()}"
    user.press("Ctrl+Z")
    assert user.document.design.training.learning_rate is None


def test_a_formula_is_drawn_as_it_is_typed_and_then_trains(user):
    user.drag(user.chip("formula"), user.node("ReLU 1"))
    field = user.node_field("Formula", "text")
    curves = field.parent().parent().curves
    user.click(field)
    user.press("Ctrl+A")
    user.type("a * sin(s")
    assert "“)” is missing" in curves.words.text()
    user.type(")")
    signals, values, slopes = curves.picture.curves
    np.testing.assert_allclose([values, slopes], [np.sin(signals) / 4, np.cos(signals) / 4])
    assert curves.words.text() == "θ′(s) = a * cos(s)"
    user.type("\n")
    errors = user.train(epochs=30).history["train_loss"]
    assert errors[-1] < errors[0]
    user.switch_to("Inside")
    for title in ("Trace", "Neurons", "Example", "Health"):
        user.show(user.panel(title))
        user.settle()
        assert not user.panel(title).is_empty
