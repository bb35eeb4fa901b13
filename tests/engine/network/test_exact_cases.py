from itertools import product
from statistics import NormalDist

import numpy as np
import pytest

from talweg.compute.tape import Tape
from talweg.network import DataShape, Plan
from talweg.network.initialization import initial_weights
from talweg.network.kinds import KINDS, Activation, Dense, Dropout, Input, Output
from talweg.network.templates import chain
from talweg.runtime.examples import Examples
from talweg.runtime.objective import Differentiator, error_at
from talweg.runtime.program import Program, outputs
from tests.support.graphs import Builder

TANH, SIGN, STEP = KINDS["tanh"](), KINDS["sign"](), KINDS["step"]()


def typed(*rows):
    return Dense(units=len(rows[0]), follow_data=False, initial="typed", typed=rows)


def biased(rows):
    return np.column_stack([np.ones(len(rows)), rows])


def examples_of(x, answers):
    return Examples(biased(x), (np.array(answers),), (None,), np.arange(len(x)))


def answers(layers, rows, targets=("y",)):
    shape = DataShape(len(rows[0]), dict.fromkeys(targets, 0), targets[0])
    plan = Plan(chain([Input(), *layers, Output(targets=targets)]), shape)
    return outputs(plan, initial_weights(plan, 0), biased(rows))[0].tolist()


def close(actual, expected):
    np.testing.assert_allclose(np.ravel(actual), np.ravel(expected), atol=6e-7, rtol=0)


def test_the_row_worked_by_hand():
    layers = typed((0.1, 0.2), (0.3, 0.4)), typed((0.2,), (1,), (-3,)), typed((1,), (2,))
    graph = chain([Input(), *(op for layer in layers for op in (layer, TANH)), Output()])
    plan = Plan(graph, DataShape(1, {"y": 0}, "y"))
    program, tape = Program(plan, initial_weights(plan, 0), 1), Tape(float)
    program.loader(examples_of([[2]], [[1.0]]))(np.array([0]))
    found = program.record_backward(
        tape, program.record_loss_gradients(tape, 1), np.zeros(plan.size)
    )
    program.forward.play()
    tape.play()
    expected = {  # s, x, delta and de/dW, by the id of each Dense
        2: (
            [0.7, 1],
            [0.604368, 0.761594],
            [-0.440838, 0.875040],
            [[-0.440838, 0.875040], [-0.881677, 1.750080]],
        ),
        4: (-1.480415, -0.901546, -0.694518, [-0.694518, -0.419745, -0.528941]),
        6: (-0.803091, -0.665761, -1.854864, [-1.854864, 1.672245]),
    }
    for node_id, (s, x, delta, gradient) in expected.items():
        close(program.values[node_id], s)
        close(program.values[node_id + 1], x)
        close(found[node_id].output, delta)
        close(found[node_id].weights, gradient)


def test_one_tanh_neuron_has_the_gradient_of_the_formula():
    plan = Plan(chain([Input(), Dense(), TANH, Output()]), DataShape(3, {"y": 0}, "y"))
    random = np.random.default_rng(0)
    x, y, w = random.normal(size=(9, 3)), random.normal(size=9), random.normal(size=4)
    differentiate = Differentiator(plan, w, examples_of(x, [y]))
    differentiate(np.arange(9))
    h = np.tanh(biased(x) @ w)
    np.testing.assert_allclose(differentiate.gradient, 2 / 9 * ((h - y) * (1 - h**2)) @ biased(x))


def test_a_value_that_feeds_two_nodes_sums_its_gradients():
    build = Builder()  # e = (a + b)(b + 1), with a and b as biases
    a, b, one = (build.add(typed((value,), (0,)), build.input) for value in (2, 1, 1))
    sums = build.add(KINDS["add"](), a, b), build.add(KINDS["add"](), b, one)
    build.add(Output(loss="absolute"), build.add(KINDS["multiply"](), *sums))
    plan = Plan(build.graph, DataShape(1, {"y": 0}, "y"))
    weights, examples = initial_weights(plan, 0), examples_of([[0]], [[0.0]])
    differentiate = Differentiator(plan, weights, examples)
    differentiate(examples.rows)
    assert error_at(plan, weights, examples) == 6
    assert [plan.layers[i].of(differentiate.gradient)[0, 0] for i in (a, b)] == [2, 5]


def test_gates_on_signs():
    rows = list(product([-1, 1], repeat=2))
    either, both = typed((1.5,), (1,), (1,)), typed((-1.5,), (1,), (1,))
    assert answers([either, SIGN], rows) == [[-1, 1, 1, 1]]
    assert answers([both, SIGN], rows) == [[-1, -1, -1, 1]]
    lines, one_not_other = typed((0, 0), (1, 0), (0, 1)), typed((-1.5, -1.5), (1, -1), (-1, 1))
    assert answers([lines, SIGN, one_not_other, SIGN, either, SIGN], rows) == [[-1, 1, 1, -1]]


def test_nands_alone_add_two_bits():
    build = Builder()

    def nand(a, b):
        pair = build.add(KINDS["concatenate"](), a, b)
        return build.add(STEP, build.add(typed((3,), (-2,), (-2,)), pair))

    a, b = (build.add(typed((0,), (i,), (1 - i,)), build.input) for i in (1, 0))
    not_both = nand(a, b)
    build.add(Output(targets=("sum",)), nand(nand(a, not_both), nand(b, not_both)))
    build.add(Output(targets=("carry",)), nand(not_both, build.add(KINDS["linear"](), not_both)))
    plan = Plan(build.graph, DataShape(2, {"sum": 0, "carry": 0}, "sum"))
    total, carry = outputs(plan, initial_weights(plan, 0), biased(list(product([0, 1], repeat=2))))
    assert (total.tolist(), carry.tolist()) == ([[0, 1, 1, 0]], [[0, 0, 0, 1]])


def test_only_the_heavy_evidence_matters():
    rows = list(product([0, 1], repeat=3))
    assert answers([typed((-5,), (6,), (2,), (2,)), STEP], rows) == [[row[0] for row in rows]]


FORMULAS = {
    "tanh": np.tanh,
    "relu": lambda s: np.where(s > 0, s, 0),
    "sigmoid": lambda s: 1 / (1 + np.exp(-s)),
    "softmax": lambda s: np.exp(s) / (np.exp(s) + 1),
    "leaky_relu": lambda s: np.where(s > 0, s, 0.1 * s),
    "elu": lambda s: np.where(s > 0, s, np.exp(s) - 1),
    "gaussian": lambda s: np.exp(-(s**2)),
    "silu": lambda s: s / (1 + np.exp(-s)),
    "gelu": lambda s: s * np.vectorize(NormalDist().cdf)(s),
    "linear": lambda s: s,
    "sign": lambda s: np.where(s > 0, 1, -1),
    "sine": np.sin,
    "formula": lambda s: np.maximum(s, s / 4),
    "step": lambda s: np.where(s > 0, 1, 0),
}


@pytest.mark.parametrize("name", [n for n, kind in KINDS.items() if issubclass(kind, Activation)])
def test_an_activation_follows_its_formula_and_keeps_its_bounds(name):
    op, signals = KINDS[name](), np.arange(-12, 13) / 4
    np.testing.assert_allclose(op.curve(signals), FORMULAS[name](signals))
    extremes = op.curve(np.array([-1e30, -1e3, 1e3, 1e30]))
    assert np.isfinite(extremes).all()
    assert op.bounds[0] <= extremes.min() <= extremes.max() <= op.bounds[1]


@pytest.mark.parametrize(
    ("last", "loss", "expected"),
    [
        ("linear", "squared", 3**2 + 1.5**2 + 0),
        ("linear", "absolute", 3 + 1.5 + 0),
        ("linear", "hinge", 3 + 1.5 + 0),
        ("softmax", "cross_entropy", np.log(np.exp([2, -0.5, -1]).sum()) + 0.5),
        ("sigmoid", "cross_entropy", np.log1p(np.exp([2, 0.5, -1])).sum()),
    ],
)
def test_a_loss_follows_its_formula(last, loss, expected):
    graph = chain([Input(), typed((2, -0.5, -1), (0, 0, 0)), KINDS[last](), Output(loss=loss)])
    plan = Plan(graph, DataShape(1, {"y": 3}, "y"))
    error = error_at(plan, initial_weights(plan, 0), examples_of([[0]], [1]))
    assert error == pytest.approx(expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [1e3, 1e30])
@pytest.mark.parametrize("last", ["softmax", "sigmoid"])
def test_cross_entropy_is_exact_at_extreme_signals(last, size, dtype):
    graph = chain([Input(), typed((size, -size), (0, 0)), KINDS[last](), Output()])
    plan = Plan(graph, DataShape(1, {"y": 2}, "y"))
    weights = initial_weights(plan, 0).astype(dtype)
    right, wrong = examples_of([[0]], [0]), examples_of([[0]], [1])
    assert error_at(plan, weights, right) == 0
    assert error_at(plan, weights, wrong) == pytest.approx(2 * size)
    differentiate = Differentiator(plan, weights, wrong)
    with np.errstate(over="ignore"):
        differentiate(wrong.rows)
    assert differentiate.gradient.tolist() == [1, -1, 0, 0]


def test_dropout_keeps_the_mean_and_is_off_when_predicting():
    layers = [typed((1,), (0,)), Dropout(rate=0.25)]
    assert answers(layers, [[0]] * 50) == [[1] * 50]
    plan = Plan(chain([Input(), *layers, Output()]), DataShape(1, {"y": 0}, "y"))
    program = Program(
        plan, initial_weights(plan, 0), 40_000, "training", [np.random.default_rng(0)]
    )
    program.forward.play()
    assert np.mean(program.values[3] == 0) == pytest.approx(0.25, abs=0.01)
    assert program.values[3].mean() == pytest.approx(1, abs=0.015)
