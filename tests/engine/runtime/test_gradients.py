import numpy as np
import pytest

from talweg.network import DataShape, Plan
from talweg.network.kinds import KINDS, Dense, Input, Output, Sigmoid, Softmax
from talweg.network.losses import LOSS_TITLES
from talweg.network.templates import chain
from talweg.runtime.examples import Examples
from talweg.runtime.objective import Differentiator, error_at
from talweg.runtime.program import Program, chunk_rows
from tests.support.designs import (
    BLOBS,
    MOONS,
    PENGUIN_CLASSES,
    PENGUIN_NUMBERS,
    PENGUINS,
    SINE,
    design_of,
    plan_and_examples,
)
from tests.support.graphs import INNER_KINDS, Builder, graph_around, random_graph, random_weights


def assert_gradient_is_right(design):
    """Against central differences, with the same dropout masks on both sides."""
    plan, examples = plan_and_examples(design)
    rows = examples.sample(12).rows
    weights = random_weights(plan)
    random = np.random.default_rng(1)
    masks = random.bit_generator.state
    differentiate = Differentiator(plan, weights, examples, "training", [random])
    differentiate(rows)

    program = Program(plan, weights, len(rows), "training", [random])
    program.loader(examples)(rows)
    errors = program.record_errors(program.forward)

    def error(index, value):
        weights[index], random.bit_generator.state = value, masks
        program.forward.play()
        return sum(head.weight * e.mean() for head, e in zip(plan.heads, errors, strict=True))

    expected = np.zeros(plan.size)
    for index, value in enumerate(weights[: plan.trainable].copy()):
        expected[index] = (error(index, value + 1e-6) - error(index, value - 1e-6)) / 2e-6
        weights[index] = value
    largest = np.abs(expected).max()
    assert largest > 1e-3
    learned = slice(plan.statistics.start)
    np.testing.assert_allclose(
        differentiate.gradient[learned], expected[learned], rtol=1e-5, atol=1e-7 * largest
    )


@pytest.mark.parametrize("name", INNER_KINDS)
def test_every_kind_has_the_numerical_gradient(name):
    assert_gradient_is_right(design_of(graph_around(name), SINE))


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("target", PENGUIN_CLASSES)
@pytest.mark.parametrize("loss", LOSS_TITLES)
def test_every_loss_has_the_numerical_gradient(loss, target, balanced):
    for last in [None, KINDS["tanh"]()] if loss == "hinge" else [Softmax(), Sigmoid()]:
        build = Builder()
        build.end(build.input, last, loss=loss, targets=(target,))
        assert_gradient_is_right(design_of(build.graph, PENGUINS, balance_classes=balanced))


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_several_numbers_at_one_output_have_the_numerical_gradient(loss):
    graph = chain([Input(), Dense(), Output(loss=loss, targets=PENGUIN_NUMBERS)])
    assert_gradient_is_right(design_of(graph, PENGUINS))


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_have_the_numerical_gradient(seed):
    graph = random_graph(seed)
    assert {graph[i].op.kind for i in graph.live} == {"input", "output", *INNER_KINDS}
    assert_gradient_is_right(design_of(graph, [MOONS, BLOBS, SINE][seed % 3]))


@pytest.mark.parametrize("seed", range(3))
def test_several_outputs_have_the_numerical_gradient(seed):
    graph = random_graph(seed, PENGUIN_CLASSES, PENGUIN_NUMBERS)
    assert_gradient_is_right(design_of(graph, PENGUINS, balance_classes=True))


def test_a_softmax_may_feed_both_its_loss_and_another_layer():
    build = Builder()
    shares = build.add(Softmax(), build.add(Dense(), build.input))
    build.add(Output(targets=("species",)), shares)
    build.end(shares, targets=("body_mass_g",), weight=3)
    assert_gradient_is_right(design_of(build.graph, PENGUINS))


def test_balancing_gives_each_class_the_same_total_weight():
    graph = chain([Input(), Dense(), Softmax(), Output(targets=("species",))])
    _, examples = plan_and_examples(design_of(graph, PENGUINS, balance_classes=True))
    totals = np.bincount(examples.answers[0]) * examples.class_weights[0]
    np.testing.assert_allclose(totals, len(examples) / 3)


def test_more_rows_than_a_chunk_give_the_same_error_and_gradient():
    plan = Plan(chain([Input(), Dense(), Output()]), DataShape(2, {"y": 0}, "y"))
    random, count = np.random.default_rng(0), 2 * chunk_rows(plan) + 7
    x = np.column_stack([np.ones(count), random.normal(size=(count, 2))])
    y, w = random.normal(size=count), random.normal(size=3)
    examples = Examples(x, (y[None],), (None,), np.arange(count))
    differentiate = Differentiator(plan, w, examples)
    differentiate(examples.rows)
    assert error_at(plan, w, examples) == pytest.approx(np.mean((x @ w - y) ** 2))
    np.testing.assert_allclose(differentiate.gradient, 2 / count * (x @ w - y) @ x)


@pytest.mark.parametrize("members", [1, 3])
@pytest.mark.parametrize("name", INNER_KINDS)
def test_each_kind_reads_the_data_in_a_stack_as_it_does_alone(name, members):
    """The members have weights of their own, but share the Input's values."""
    build, op = Builder(), KINDS[name]()
    others = [build.add(KINDS["tanh"](), build.input) for _ in range(op.min_inputs - 1)]
    build.end(build.add(op, build.input, *others))
    plan, examples = plan_and_examples(design_of(build.graph, MOONS))

    def answers(weights):
        program = Program(plan, weights, len(examples), "steady")
        program.loader(examples)(examples.rows)
        program.forward.play()
        return program.values[plan.heads[0].source]

    stack = np.stack([random_weights(plan, seed) for seed in range(members)])
    np.testing.assert_allclose(answers(stack), [answers(each) for each in stack], atol=1e-12)
