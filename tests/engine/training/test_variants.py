import numpy as np
import pytest

from talweg.analysis.evaluation.baselines import linear_baseline
from talweg.analysis.evaluation.differences import differences
from talweg.analysis.evaluation.scorecard import scorecard
from talweg.errors import SettingsError
from talweg.network.kinds import KINDS, Dense, Input, Output
from talweg.network.templates import chain, multilayer
from talweg.training.comparability import share_surface
from talweg.training.tuning.variants import race, restarts, run_all, sweep
from tests.support.designs import PENGUINS, dataset_of, design_of, dropout_graph, trained


def test_a_race_starts_every_optimizer_from_the_same_weights():
    design = design_of(epochs=5, seed=3)
    dataset = dataset_of(design)
    runs = [snapshot for _, snapshot in run_all(race(design, dataset), dataset)]
    assert len(runs) == 7
    for run in runs:
        np.testing.assert_allclose(run.path[0].weights, runs[0].path[0].weights, rtol=1e-6)
        assert share_surface(run, runs[0])
    experiments = race(design_of(dropout_graph()), dataset)
    assert [experiment.name for experiment in experiments] == [
        "Adam",
        "Gradient descent",
        "Momentum",
    ]


def test_a_sweep_of_hidden_units_leaves_the_last_layer_alone():
    design = design_of(multilayer([3, 4], "tanh", classify=True))
    dataset = dataset_of(design)
    plan = sweep(design, dataset, "hidden_units")[-1].design.plan(dataset.encoder)
    assert [layer.shape[1] for layer in plan.layers.values()] == [128, 128, 2]
    with pytest.raises(SettingsError, match="no hidden layer"):
        sweep(design_of(multilayer([], "tanh", classify=True)), dataset, "hidden_units")


def test_differences_name_only_what_differs():
    designs = [experiment.design for experiment in restarts(design_of(epochs=1), 2)]
    designs += [design_of(epochs=1, weight_decay=2), design_of(dropout_graph(), epochs=1)]
    assert differences(list(map(trained, designs))) == [
        "the usual settings",
        "seed 1",
        "λ 2",
        "2-8-2 tanh Softmax Dropout",
    ]


def test_the_baseline_for_a_number_is_ridge_regression():
    graph = multilayer([4], "relu", classify=False, targets=("body_mass_g",))
    design = design_of(graph, PENGUINS)
    dataset = dataset_of(design)
    x, y = dataset.train.inputs.astype(float), dataset.train.targets["body_mass_g"]
    weights = np.linalg.solve(x.T @ x + np.diag([0] + [0.5] * (x.shape[1] - 1)), x.T @ y)
    wanted = np.mean((dataset.test.inputs @ weights - dataset.test.targets["body_mass_g"]) ** 2)
    found = scorecard(linear_baseline(design, dataset), dataset).parts["test"].loss
    assert found == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("last", ["step", "relu", "gaussian", "sigmoid", "softmax", "tanh", "sign"])
def test_the_linear_model_has_the_networks_loss_and_targets(last):
    design = design_of(chain([Input(), Dense(), KINDS[last](), Output()]))
    dataset = dataset_of(design)
    (own,) = design.plan(dataset.encoder).heads
    (linear,) = linear_baseline(design, dataset).plan.heads
    assert type(linear.loss) is type(own.loss)
    np.testing.assert_array_equal(linear.codebook(), own.codebook())
