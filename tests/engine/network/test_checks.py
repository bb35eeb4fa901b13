import random

import pytest

from talweg.errors import GraphError
from talweg.network import DataShape, Graph, Plan, check
from talweg.network.kinds import KINDS, Dense, Dropout, Input, Output, Sigmoid, Softmax
from talweg.network.templates import chain, multilayer
from tests.support.graphs import Builder, random_graph

NUMBER, TWO, THREE = (DataShape(4, {"y": classes}, "y") for classes in (0, 2, 3))
TANH, STEP = KINDS["tanh"](), KINDS["step"]()


def net(*ops, **output):
    return chain([Input(), *ops, Output(**output)])


def uneven_sum():
    build = Builder()
    a, b = build.dense(build.input, 3), build.dense(build.input, 3)
    build.end(build.add(KINDS["add"](), a, b))
    return build.graph.update(b, op=Dense(units=5))


@pytest.mark.parametrize(
    ("graph", "shape", "node", "severity", "words"),
    [
        (net(Dense()).add(TANH), NUMBER, 4, "warning", "Nothing feeds it"),
        (net(Dense()).add(TANH).connect(2, 4), NUMBER, 4, "warning", "leads to no Output"),
        (net(Dense()).update(2, inputs=()), NUMBER, 2, "error", "Nothing feeds it"),
        (uneven_sum(), NUMBER, 4, "error", "3 and 5 wide"),
        (net(Dense(), KINDS["add"]()), NUMBER, 3, "error", "at least 2 inputs"),
        (net(Dense(follow_data=False)), THREE, 3, "error", "3 classes need 3"),
        (net(Dense(), Softmax()), NUMBER, 3, "error", "Softmax on one unit"),
        (net(Dense(), loss="cross_entropy"), THREE, 3, "error", "needs probabilities"),
        (net(Dense(), loss="hinge"), NUMBER, 3, "error", "a loss for classes"),
        (net(Dense(), Sigmoid(), loss="hinge"), TWO, 4, "error", "both signs"),
        (net(Dense(), STEP, Dense()), NUMBER, 3, "warning", "no gradient gets through"),
        (net(Dense(), Dense()), NUMBER, 3, "hint", "no activation after Dense 1"),
        (net(Dense(), Dropout(), Dense()), NUMBER, 4, "hint", "no activation after Dense 1"),
        (net(Dense(), Dropout()), NUMBER, 4, "warning", "set the outputs to zero"),
        (net(Dense(), Sigmoid()), NUMBER, 4, "warning", "nothing below 0"),
        (net(Dense(), targets=("z",)), NUMBER, 3, "error", "no target called “z”"),
        (net(), DataShape(1, {"y": 0}, "y"), 2, "error", "no weights to learn"),
        (net(Dense()).add(Output()).connect(2, 4), NUMBER, 4, "error", "Another Output"),
        (Graph(), NUMBER, None, "error", "needs an Output"),
        (multilayer([9000, 9000], "tanh", classify=False), NUMBER, 4, "error", "the limit is"),
    ],
)
def test_a_problem_shows_once_on_its_node(graph, shape, node, severity, words):
    [problem] = [each for each in check(graph, shape).problems if each.node == node]
    assert problem.severity == severity
    assert words in problem.message


def test_a_step_is_no_problem_where_no_gradient_must_pass():
    assert not check(net(Dense(), STEP), TWO, needs_gradient=False).problems
    assert not check(net(Dense(frozen=True), STEP, Dense()), TWO).problems


@pytest.mark.parametrize(
    ("ending", "shape", "units"),
    [
        ([Softmax()], THREE, 3),
        ([Softmax()], TWO, 2),
        ([Sigmoid()], TWO, 1),
        ([], NUMBER, 1),
        ([Softmax()], DataShape(64, {"y": 10}, "y"), 10),
    ],
)
def test_the_input_and_the_last_dense_follow_the_data(ending, shape, units):
    report = check(net(Dense(units=7), TANH, Dense(), *ending), shape)
    assert not report.problems
    assert {i: report.weight_count(i) for i in report.parameters} == {
        2: (1 + shape.inputs) * 7,
        4: 8 * units,
    }


@pytest.mark.parametrize("seed", range(5))
def test_a_half_built_graph_is_either_planned_or_refused_in_words(seed):
    choose, graph = random.Random(seed), random_graph(seed)
    for _ in range(40):
        a, b = choose.choices(list(graph.by_id), k=2)
        graph = graph.connect(a, b) if not graph.refusal(a, b) else graph.remove([a]).add(TANH)
        assert check(graph, None).widths.keys() <= graph.by_id.keys()
        if reason := check(graph, THREE).refusal():
            with pytest.raises(GraphError) as refusal:
                Plan(graph, THREE)
            assert str(refusal.value) == reason
        else:
            assert Plan(graph, THREE).size
