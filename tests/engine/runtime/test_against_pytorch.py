"""The engine beside independent implementations."""

from functools import reduce

import numpy as np
import pytest

from talweg.data import Bundled, DataSettings, Generated
from talweg.network import Plan
from talweg.network.kinds import Dense, Input, Output
from talweg.network.templates import chain, with_loss
from talweg.runtime.examples import Examples
from talweg.runtime.objective import Differentiator, Objective, error_at
from talweg.runtime.program import outputs
from talweg.training import TrainingSettings
from talweg.training.design import shape_of
from talweg.training.optimizers import OPTIMIZERS
from tests.support.designs import (
    PENGUIN_CLASSES,
    PENGUIN_NUMBERS,
    PENGUINS,
    dataset_of,
    design_of,
    plan_and_examples,
    trained,
)
from tests.support.graphs import random_graph, random_picture_graph, random_weights
from tests.support.pictures import bars_dataset


@pytest.fixture(scope="module")
def torch(reference):
    return reference("torch")


@pytest.fixture(scope="module")
def in_torch(torch):
    from tests.support import in_torch

    return in_torch


def branching(seed):
    """Every kind of node, three Outputs, and by turns every loss."""
    graph = random_graph(seed, PENGUIN_CLASSES, PENGUIN_NUMBERS)
    first, _, last = graph.outputs
    graph = with_loss(graph, last, ("squared", "absolute")[seed % 2])
    if seed % 3 == 1:
        graph = with_loss(graph, first, "squared")
    elif seed % 3 == 2:
        graph = with_loss(graph.remove(graph[first].inputs), first, "hinge")
    plan, examples = plan_and_examples(design_of(graph, PENGUINS))
    return plan, examples, random_weights(plan, seed)


def on_pictures(seed):
    dataset = bars_dataset()
    plan = Plan(random_picture_graph(seed, dataset.encoder.picture), shape_of(dataset.encoder))
    return plan, Examples.of(plan, dataset, dataset.train), random_weights(plan, seed, 0.2)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("made", [branching, on_pictures])
def test_outputs_and_gradients_agree_with_pytorch(torch, in_torch, made, seed):
    plan, examples, weights = made(seed)
    theirs = torch.tensor(weights, requires_grad=True)
    values = in_torch.values_of(plan, theirs, torch.tensor(examples.inputs[:, 1:]).double())
    for head, ours in zip(plan.heads, outputs(plan, weights, examples.inputs), strict=True):
        np.testing.assert_allclose(ours.T, values[head.source].detach(), rtol=0, atol=1e-9)
    error = in_torch.error_of(plan, theirs, examples, examples.rows)
    assert error_at(plan, weights, examples) == pytest.approx(error.item(), abs=1e-9)
    in_torch.error_of(plan, theirs, examples, examples.rows, torch.tensor(weights)).backward()
    differentiate = Differentiator(plan, weights, examples)
    differentiate(examples.rows)
    ours, wanted = differentiate.gradient[: plan.trainable], theirs.grad[: plan.trainable]
    assert np.abs(ours).max() > 0.01
    np.testing.assert_allclose(ours, wanted, rtol=0, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["gradient_descent", "adam"])
def test_fifty_steps_agree_with_pytorch(torch, in_torch, name, seed):
    plan, examples, weights = branching(seed)
    rate, decay, start = 0.004, seed % 2 * 3.0, weights.copy()
    still = {n.id: n.op.replace(rate=0) for n in plan.nodes if n.op.kind == "dropout"}
    graph = reduce(lambda graph, i: graph.update(i, op=still[i]), still, plan.graph)
    randoms = [np.random.default_rng(0)]
    objective = Objective(Plan(graph, plan.shape), weights, examples, "training", randoms)
    running = torch.tensor(start)
    objective.set_decay(decay, biases=False)
    ours = OPTIMIZERS[name](objective, TrainingSettings(batch_size=32).model_dump())
    trainable = torch.tensor(start[: plan.trainable], requires_grad=True)
    frozen = torch.tensor(start[plan.trainable :])
    decays = torch.tensor(plan.decay_mask())
    theirs = torch.optim.Adam([trainable], rate)
    if name != "adam":
        theirs = torch.optim.SGD([trainable], rate, momentum=0.9)
    for batch in np.random.default_rng(seed).choice(examples.rows, (50, 32)):
        ours.step(batch, rate)
        theirs.zero_grad()
        error = in_torch.error_of(plan, torch.cat([trainable, frozen]), examples, batch, running)
        (error + decay / len(examples) * (trainable[decays] ** 2).sum()).backward()
        before = trainable.detach().clone()
        theirs.step()
        with torch.no_grad():
            for parameter, span in plan.spans:
                trainable[span] += (parameter.pace - 1) * (trainable - before)[span]
    assert np.abs(weights - start).max() > 0.01
    running[: plan.trainable] = trainable.detach()
    # Adam blows the rounding up where a true gradient is 0, as for a bias before batch norm.
    np.testing.assert_allclose(weights, running, rtol=0, atol=1e-7)


@pytest.mark.parametrize("source", [Bundled(name="breast-cancer"), Generated(name="moons")])
@pytest.mark.parametrize("decay", [0.5, 10])
@pytest.mark.parametrize(
    "settings",
    [{"optimizer": "lbfgs"}, {"schedule": "cosine", "learning_rate": 0.02, "batches": "all"}],
)
def test_hinge_loss_with_weight_decay_is_a_linear_svm(reference, source, decay, settings):
    graph = chain([Input(), Dense(), Output(loss="hinge")])
    design = design_of(graph, source, DataSettings(validation=0), weight_decay=decay, **settings)
    train = dataset_of(design).train
    x, y = train.inputs.astype(float), 2 * next(iter(train.targets.values())) - 1

    def objective(weights):
        return np.maximum(0, 1 - y * (x @ weights)).sum() + decay * weights[1:] @ weights[1:]

    svm = reference("sklearn.svm").SVC(kernel="linear", C=1 / (2 * decay), tol=1e-6)
    svm.fit(x[:, 1:], y)
    least = objective(np.r_[svm.intercept_, svm.coef_[0]])
    assert objective(trained(design).kept.vector) == pytest.approx(least, rel=0.01)
