import numpy as np
import pytest

from talweg.errors import GraphError
from talweg.network import DataShape, Plan
from talweg.network.initialization import initial_weights
from talweg.network.kinds import KINDS, Dense, Input, Output
from talweg.network.templates import chain, multilayer, with_changes

SHAPE = DataShape(300, {"y": 0}, "y")
LECUN, GLOROT, HE = np.sqrt([1 / 300, 2 / 400, 2 / 300])


def first_layer(activation="tanh", **settings):
    ops = [Input(), Dense(units=100, **settings), KINDS[activation](), Dense(), Output()]
    plan = Plan(chain(ops), SHAPE)
    return plan.layers[2].of(initial_weights(plan, 0))


@pytest.mark.parametrize(
    ("initial", "activation", "spread"),
    [
        ("lecun", "relu", LECUN),
        ("glorot", "relu", GLOROT),
        ("he", "tanh", HE),
        ("auto", "tanh", GLOROT),
        ("auto", "sigmoid", GLOROT),
        ("auto", "relu", HE),
        ("auto", "leaky_relu", HE),
        ("auto", "elu", HE),
        ("auto", "linear", LECUN),
        ("zeros", "tanh", 0),
    ],
)
def test_weights_start_with_their_rules_spread_and_no_bias(initial, activation, spread):
    matrix = first_layer(activation, initial=initial)
    assert not matrix[0].any()
    assert np.sqrt(np.mean(matrix[1:] ** 2)) == pytest.approx(spread, rel=0.02)


def test_a_given_spread_covers_the_biases_too():
    matrix = first_layer(initial="normal", spread=3)
    assert matrix.std() == pytest.approx(3, rel=0.02)
    assert matrix[0].all()


def test_the_seed_alone_decides_the_weights():
    graph = multilayer([4], "tanh", classify=False)
    weights = initial_weights(Plan(graph, SHAPE), 1)
    edited = graph.move({2: (5, 5)}).add(Dense())
    np.testing.assert_array_equal(initial_weights(Plan(edited, SHAPE), 1), weights)
    assert not np.array_equal(initial_weights(Plan(graph, SHAPE), 2), weights)


def test_typed_weights_must_fit_and_can_be_padded_to():
    shape = DataShape(2, {"y": 0}, "y")
    graph = chain([Input(), Dense(initial="typed", typed=((1, 9), (2, 9))), Output()])
    with pytest.raises(GraphError, match="typed weights must be 3 rows"):
        Plan(graph, shape)
    fitted = with_changes(graph, 2, {"units": 1}, shape)
    assert initial_weights(Plan(fitted, shape), 0).tolist() == [1, 2, 0]
