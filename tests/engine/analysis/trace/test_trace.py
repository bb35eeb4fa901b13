import numpy as np
import pytest

from talweg.analysis.trace import Trace, TraceRequest, page_of
from talweg.analysis.trace.notation import Matrix
from talweg.errors import SettingsError
from talweg.network import Wire
from talweg.network.initialization import initial_weights
from talweg.training import Model, Run
from tests.support.designs import PENGUIN_CLASSES, PENGUIN_NUMBERS, PENGUINS, dataset_of, design_of
from tests.support.graphs import random_graph, random_weights
from tests.support.worked import dataset_in, one_row_by_hand, product_of_sums


def traced(design, dataset, weights_of=initial_weights, **question):
    plan = design.plan(dataset.encoder)
    model = Model(plan, dataset.encoder, weights_of(plan, 0)[None])
    return Trace(model, dataset, TraceRequest(**question))


def pages_of(trace):
    return [page_of(trace, number, 0.1) for number in range(page_of(trace, 0, 0.1).count)]


def results(page, line=0):
    return [term.corner for term in page.lines[line] if isinstance(term, Matrix)]


def test_the_pages_hold_the_books_numbers():
    project = one_row_by_hand()
    pages = {page.title: page for page in pages_of(traced(project.design, dataset_in(project)))}
    for title, expected in {
        "Forward: Dense 1": [[0.7], [1.0]],
        "Forward: tanh 1": [[1], [0.604368], [0.761594]],
        "Forward: tanh 3": [[-0.665761]],
        "Backward: tanh 3": [[-1.854864]],
        "Backward: Dense 3": [[-1.854864], [1.672245]],
        "Backward: Dense 2": [[-0.694518], [-0.419745], [-0.528941]],
        "Backward: tanh 1": [[-0.440838], [0.875040]],
        "Backward: Dense 1": [[-0.440838, 0.875040], [-0.881677, 1.750080]],
    }.items():
        np.testing.assert_allclose(results(pages[title])[-1], expected, atol=1e-6)
    assert list(pages["Forward: tanh 1"].values) == [(1, 2), (2, 3), (3, 4)]
    assert list(pages["Backward: tanh 3"].gradients) == [(6, 7), (7, 8)]


def test_an_outputs_gradient_sums_at_a_fork_and_reaches_the_inputs():
    project = product_of_sums()
    trace = traced(project.design, dataset_in(project), of=(0, 0))
    *_, fork, last = pages_of(trace)
    assert trace.value == 6
    assert fork.title == "Sum at a fork: Input"
    assert [part.ravel().tolist() for part in results(fork)] == [[2, 2], [0, 3], [2, 5]]
    np.testing.assert_allclose(results(last), [[[2], [5]]] * 2, atol=1e-8)
    assert last.gradients[Wire(1, 5)].tolist() == [0, 3]


def test_a_typed_row_takes_the_place_of_the_tables():
    project = product_of_sums()
    design, dataset = project.design, dataset_in(project)
    assert traced(design, dataset, x=(1, 3), y=(10,)).value == (16 - 10) ** 2
    with pytest.raises(SettingsError, match="x needs 2 numbers, not 1"):
        traced(design, dataset, x=(1,))


def test_the_update_is_the_step_that_training_takes_on_that_row():
    project = one_row_by_hand()
    training = project.design.training.replace(batches="one", momentum=0)
    design, dataset = project.design.replace(training=training), dataset_in(project)
    run = Run(design, dataset)
    run.take_one_step()
    row = int(run.dataset.train.rows[np.random.default_rng([0, 1]).permutation(3)[0]])
    model, _ = traced(design, dataset, row=row).updated(0.1)
    np.testing.assert_allclose(model.vector, run.weights[0], atol=1e-6)


@pytest.mark.parametrize("of", [None, (0, 0)])
@pytest.mark.parametrize("seed", range(12))
def test_every_page_of_a_random_graph_agrees_with_its_numerical_check(seed, of):
    design = design_of(random_graph(seed, PENGUIN_CLASSES, PENGUIN_NUMBERS), PENGUINS)
    dataset = dataset_of(design)
    x = np.random.default_rng(seed).normal(size=dataset.encoder.width)  # a 0 would lie on a kink
    trace = traced(design, dataset, random_weights, row=seed, x=tuple(x), of=of, balanced=True)
    checked = 0
    for page in pages_of(trace):
        if any("numerically" in term for term in page.lines[0] if isinstance(term, str)):
            *_, computed, numerical = results(page)
            np.testing.assert_allclose(computed, numerical, atol=1e-6, rtol=1e-5)
            checked += 1
        elif page.title.startswith("Sum at a fork"):
            *parts, total = results(page)
            np.testing.assert_allclose(sum(parts), total, atol=1e-12)
    assert checked >= 2
