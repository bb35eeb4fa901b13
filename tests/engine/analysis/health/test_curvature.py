import numpy as np
import pytest

from talweg.analysis.health.curvature import curvature_at, hessian_product
from talweg.analysis.health.stability import stability_at
from talweg.network.initialization import initial_weights
from talweg.network.kinds import Dense
from talweg.network.templates import multilayer
from tests.support.designs import SINE, dataset_of, design_of, plan_and_examples, trained


def explicit_hessian(reference, plan, weights, examples):
    torch = reference("torch")
    from tests.support.in_torch import error_of

    def error(w):
        return error_of(plan, w, examples, examples.rows)

    whole = torch.autograd.functional.hessian(error, torch.tensor(weights), vectorize=True)
    return whole.numpy()[: plan.trainable, : plan.trainable]


@pytest.mark.parametrize("activation", ["tanh", "relu", "elu"])
@pytest.mark.parametrize("frozen", [False, True])
def test_extremes_and_directions_match_an_explicit_hessian(reference, activation, frozen):
    graph = multilayer([8, 8], activation, classify=True).update(2, op=Dense(frozen=frozen))
    plan, examples = plan_and_examples(design_of(graph))
    weights = np.random.default_rng(3).normal(0, 0.6, plan.size)
    hessian = explicit_hessian(reference, plan, weights, examples)
    values, found = np.linalg.eigvalsh(hessian), curvature_at(plan, weights, examples)
    assert (found.greatest, found.least) == pytest.approx((values[-1], values[0]), rel=2e-3)
    for value, direction in zip((found.greatest, found.least), found.directions, strict=True):
        v = direction[: plan.trainable]
        assert (v @ v, v @ hessian @ v) == pytest.approx((1, value), rel=2e-3)
    v = np.random.default_rng(4).normal(size=plan.trainable)
    assert hessian_product(plan, weights, examples)(v) == pytest.approx(hessian @ v, abs=5e-3)


@pytest.mark.parametrize("scale", [0, 1])
def test_signals_on_the_corner_of_a_relu_give_no_false_curvature(scale):
    plan, examples = plan_and_examples(design_of(multilayer([2, 4, 4], "relu", classify=True)))
    found = curvature_at(plan, scale * initial_weights(plan, 0), examples)
    assert -50 < found.least <= found.greatest < 50


def stability_of(design):
    snapshot = trained(design)
    return stability_at(snapshot, dataset_of(design), snapshot.last)


@pytest.mark.parametrize(("momentum", "decay"), [(0, 0), (0.9, 0), (0.5, 40)])
def test_the_stable_rate_is_where_descent_on_a_bowl_begins_to_diverge(momentum, decay):
    def design(rate):
        return design_of(
            multilayer([], "tanh", classify=False),
            SINE,
            optimizer="gradient_descent",
            batches="all",
            early_stopping=False,
            epochs=600,
            learning_rate=rate,
            momentum=momentum,
            weight_decay=decay,
        )

    found = stability_of(design(0.05))
    assert found.shape == "minimum"
    assert trained(design(0.97 * found.stable_rate)).ending == "epochs"
    assert trained(design(1.03 * found.stable_rate)).ending == "diverged"


def test_zero_weights_are_a_saddle_and_adam_is_given_no_limit():
    graph = multilayer([4], "tanh", classify=True)
    for node in (2, 4):
        graph = graph.update(node, op=Dense(units=4, initial="zeros"))
    found = stability_of(design_of(graph, epochs=20))
    assert found.shape == "saddle"
    assert "Adam's limit differs" in found.message


def test_a_long_gentle_slope_is_not_taken_for_a_minimum():
    graph = multilayer([8], "tanh", classify=True)
    for node in (2, 4):
        graph = graph.update(node, op=Dense(initial="normal", spread=30))
    assert stability_of(design_of(graph, epochs=20)).shape == "slope"
