"""Typed activations and losses: parsing, derivatives against PyTorch, training and exports."""

import random
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import talweg
from talweg.errors import SettingsError, TalwegError
from talweg.network import Plan
from talweg.network.heads import DataShape
from talweg.network.kinds import KINDS, Activation, Dense, Input, Output
from talweg.network.templates import activation_named, chain
from talweg.runtime.examples import Examples
from talweg.runtime.objective import Differentiator
from talweg.training.optimizers import OPTIMIZERS
from tests.support.exports import assert_same, by_onnx
from tests.support.saved import reopened

MISH = "s * tanh(log(1 + exp(s)))"
_random = np.random.default_rng(0)
CURVE = pd.DataFrame(
    {"x": (x := _random.uniform(-2, 2, 400)), "y": x**2 + _random.normal(0, 0.3, 400)}
)


def generated(chooser, leaves, depth):
    """A formula that is smooth and finite for any values: its text, and a function of PyTorch."""
    if not depth:
        leaf = chooser.choice([*leaves, *leaves, "0.7", "2"])
        return leaf, lambda t, v: v[leaf] if leaf in v else t.tensor(float(leaf), dtype=t.float64)
    (a, f), (b, g) = (generated(chooser, leaves, depth - 1) for _ in range(2))
    text, function = chooser.choice(
        [
            (f"({a} + {b})", lambda t, x, y: x + y),
            (f"({a} - {b})", lambda t, x, y: x - y),
            (f"({a} * {b})", lambda t, x, y: x * y),
            (f"({a} / (2 + sin({b})))", lambda t, x, y: x / (2 + t.sin(y))),
            (f"max({a}, {b} + 0.01)", lambda t, x, y: t.maximum(x, y + 0.01)),
            (f"min({a}, {b} + 0.01)", lambda t, x, y: t.minimum(x, y + 0.01)),
            (f"(2 + cos({a}))^tanh({b})", lambda t, x, y: (2 + t.cos(x)) ** t.tanh(y)),
            (f"(-({a})^3)", lambda t, x, y: -(x**3)),
            (f"log(1 + ({a})**2)", lambda t, x, y: t.log(1 + x**2)),
            (f"sqrt(1 + abs({a}))", lambda t, x, y: t.sqrt(1 + t.abs(x))),
            (f"exp(sigmoid({a}))", lambda t, x, y: t.exp(t.sigmoid(x))),
        ]
    )
    return text, lambda t, v: function(t, f(t, v), g(t, v))


@pytest.mark.parametrize("seed", range(40))
def test_gradients_agree_with_pytorch_on_generated_formulas(seed, reference):
    torch, chooser, numbers = reference("torch"), random.Random(seed), np.random.default_rng(seed)
    (text, theta), (loss, error) = generated(chooser, "ssab", 2), generated(chooser, "hy", 2)
    output = Output(loss="formula", loss_formula=f"h * {loss}")
    hidden = Dense(units=3, follow_data=False), activation_named(f"s * {text}")
    plan = Plan(chain([Input(), *hidden, Dense(), output]), DataShape(2, {"y": 0}, "y"))
    inputs, y = np.c_[np.ones(9), numbers.normal(size=(9, 2))], numbers.normal(size=(1, 9))
    weights = numbers.normal(0, 0.5, (2, plan.size))  # a stack of two
    found = Differentiator(plan, weights, Examples(inputs, (y,), (None,), np.arange(9)))
    found(np.arange(9))
    for own, gradient in zip(weights, found.gradient, strict=True):
        w = torch.tensor(own, requires_grad=True)
        s = torch.tensor(inputs) @ plan.layers[2].of(w)
        x = s * theta(torch, {"s": s, "a": s, "b": s, **plan.parameters_of(3, w)})
        h = x @ plan.layers[4].of(w)[1:] + plan.layers[4].of(w)[0]
        (h * error(torch, {"h": h, "y": torch.tensor(y.T)})).mean().backward()
        np.testing.assert_allclose(gradient, w.grad, 1e-8, 1e-10)


@pytest.mark.parametrize(
    ("text", "slope"),
    [
        ("s^2", "2 * s"),
        ("-s**2 + 3 * s", "-(2 * s) + 3"),
        ("tanh(s)", "1 - tanh(s)^2"),
        ("ln(s) − 2^-1", "1 / s"),
        ("s * sin(a * s)", "sin(a * s) + s * (cos(a * s) * a)"),
    ],
)
def test_the_derivative_is_shown_plainly(text, slope):
    assert activation_named(text).derivative == f"θ′(s) = {slope}"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("2s", "Write * to multiply, or brackets for a function: “2s”"),
        ("a(s + 1)", "Write * to multiply: “a(s + 1)”"),
        ("tanh s + 1", "brackets for a function"),
        ("tanh(s", "“)” is missing"),
        ("s)", "“(” is missing"),
        ("s +", "is missing at the end"),
        ("s + * 2", "is missing before “* 2”"),
        ("max(s)", "takes two values: “max(s)”"),
        ("tnah(s)", "and not: “tnah”"),
        ("x * 2", "Write the formula in s, and not in: “x”"),
        ("a + 1", "must depend on s"),
        ("s + log(0)", "no value"),
        ("s + 9^9^9^9", "too large: “9^9^9”"),
        ("s.real + 1", "only numbers, letters"),
        ("__import__('os')", "cannot have “'”"),
        ("sin(" * 20 + "s" + ")" * 20, "nested"),
        ("s + " * 60 + "s", "200 characters"),
    ],
)
def test_a_mistake_is_pointed_at(text, words):
    with pytest.raises(SettingsError, match=re.escape(words)):
        activation_named(text)


@pytest.mark.parametrize("name", [n for n, kind in KINDS.items() if issubclass(kind, Activation)])
def test_calls_that_are_written_by_hand_agree_with_the_term(name):
    op, signals = KINDS[name](), np.linspace(-3, 3, 50)
    nudged = (op.curve(signals + 1e-6) - op.curve(signals - 1e-6)) / 2e-6
    if name not in ("softmax", "gelu"):  # whose terms are not elementwise NumPy calls
        np.testing.assert_allclose(op.curve(signals), Activation.curve(op, signals), atol=1e-12)
        np.testing.assert_allclose(op.slopes(signals), Activation.slopes(op, signals), atol=1e-12)
    np.testing.assert_allclose(op.slopes(signals), nudged, atol=1e-5)


@pytest.mark.parametrize("optimizer", [name for name in OPTIMIZERS if name != "perceptron"])
def test_every_optimizer_learns_a_letter(optimizer):
    network = talweg.train(
        CURVE, hidden=4, activation="max(s, a * s)", optimizer=optimizer, epochs=150
    )
    assert network.evaluate()["r2"] > 0.8
    assert (
        abs(
            reopened(network).model.plan.parameters_of(3, reopened(network).model.vector)["a"][0]
            - 0.25
        )
        > 0.05
    )


def test_a_quantile_loss_predicts_that_quantile():
    network = talweg.train(CURVE, loss="max(0.9 * (y - h), 0.1 * (h - y))", hidden=[16], members=3)
    assert (CURVE["y"] < network.predict(CURVE)["prediction"]).mean() == pytest.approx(
        0.9, abs=0.04
    )


@pytest.mark.parametrize("text", [MISH, "max(a * s, s) + b * cos(s)^2 - 2^sigmoid(s)", "max(0, s)"])
def test_it_is_saved_and_exported(text, reference, tmp_path):
    torch, cells = reference("torch"), CURVE.to_dict("list")
    network = talweg.train(CURVE, activation=text, loss="log(1 + (h - y)^2)", members=2, epochs=3)
    wanted = {"prediction": network.predict(CURVE)["prediction"].to_numpy()}
    network.save(tmp_path / "a.talweg")
    assert_same(talweg.load(tmp_path / "a.talweg").predict(CURVE), wanted)
    network.export(tmp_path / "a.onnx")
    assert_same({n: x.ravel() for n, x in by_onnx(tmp_path / "a.onnx", cells).items()}, wanted)
    for to in ("numpy", "torch"):
        network.export(tmp_path / f"{to}_model.py", to)
        module = runpy.run_path(str(tmp_path / f"{to}_model.py"))
        assert_same(module["predict"](cells), wanted)
    x, (y,) = module["encode"](cells), module["encode_targets"](cells)
    member = module["Network"]().members[0]
    assert torch.isclose(module["loss"](member, x, [y]), torch.log(1 + (member(x) - y) ** 2).mean())


def test_a_formula_that_overflows_ends_as_a_divergence():
    network = talweg.train(CURVE, hidden=4, activation="exp(s^2)", learning_rate=3)
    assert "Diverged" in repr(network)


@pytest.mark.parametrize("optimizer", ["adam", "lbfgs"])
def test_the_l1_penalty_finds_the_lasso(optimizer, reference):
    X = np.random.default_rng(0).normal(size=(200, 6))
    y = X[:, :2] @ [1, 0.5] + np.random.default_rng(1).normal(0, 0.3, 200)
    plain = {"validation": 0, "test": 0, "scale_inputs": False, "scale_targets": False}
    steps = (
        {"batches": "all", "schedule": "cosine", "learning_rate": 0.02}
        if optimizer == "adam"
        else {}
    )
    network = talweg.train(
        X,
        y,
        hidden=0,
        optimizer=optimizer,
        weight_decay=0,
        l1_penalty=40,
        epochs=600,
        **plain,
        **steps,
    )
    lasso = reference("sklearn.linear_model").Lasso(40 / 200 / 2).fit(X, y)
    np.testing.assert_allclose(reopened(network).model.vector[1:], lasso.coef_, atol=0.02)


def test_the_example_of_a_new_kind_in_the_docs_works(monkeypatch, tmp_path):
    text = (Path(__file__).parents[3] / "docs" / "architecture.md").read_text("utf-8")
    (tmp_path / "example.py").write_text(
        re.search(r"(?s)```python\n(class Softplus.*?)```", text)[1], "utf-8"
    )
    monkeypatch.setitem(KINDS, "softplus", None)  # so that it is taken away again
    names = vars(__import__("talweg.network.kinds.activations", fromlist=["terms"]))
    runpy.run_path(str(tmp_path / "example.py"), {n: x for n, x in names.items() if n[0] != "_"})
    assert KINDS["softplus"]().curve(np.array([1.0])) == pytest.approx(np.log1p(np.e))
    assert talweg.train(CURVE, hidden=8, activation="softplus").evaluate()["r2"] > 0.8


@pytest.mark.parametrize("text", ["sqrt(relu(s))", "relu(s)^0.5", "relu(s)^a"])
def test_a_root_of_a_flat_side_has_no_slope_there(text):
    assert KINDS["formula"](text=text).slopes(np.array([-1.0])) == 0
    assert reopened(
        talweg.train("moons", hidden=[4], activation=text, epochs=2)
    ).run.snapshot.finished


@pytest.mark.parametrize(
    ("how", "complaint"),
    [
        ({"activation": "log(s)"}, "Formula has no value for some of its inputs"),
        ({"activation": "s / 0"}, "divides by zero"),
        ({"activation": "sin s"}, "“sin s”"),
        ({"loss": "h - y"}, "training would run away"),
        ({"loss": "sqrt(h - y)"}, "The loss has no finite value"),
    ],
)
def test_a_formula_that_cannot_train_is_named(how, complaint):
    with pytest.raises(TalwegError, match=complaint):
        talweg.train("sine", hidden=[4], epochs=1, **how)


def test_a_quantile_model_is_not_blamed_for_its_mean_error_and_a_forecast_refuses_its_loss():
    x, noise = np.random.default_rng(1).normal(size=(2, 1000))
    loss = "max(0.95 * (y - h), 0.05 * (h - y))"
    network = talweg.train({"x": x, "y": x + noise}, hidden=8, loss=loss)
    assert "your own loss" in network.conclusion()
    assert not {"behind_linear", "near_chance"} & {each["cause"] for each in network.diagnosis()}
    with pytest.raises(talweg.TalwegError, match="use the forecast's range"):
        talweg.train("co2", loss=loss)
    with pytest.raises(talweg.TalwegError, match="chooses activation itself"):
        talweg.search("iris", activation="tanh")
