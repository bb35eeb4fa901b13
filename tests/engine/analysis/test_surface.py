import numpy as np
import pytest

from talweg.analysis.grid import errors_on
from talweg.analysis.planes import Plane, path_plane
from talweg.analysis.surface import surfaces
from talweg.training.checkpoints import Checkpoint
from talweg.training.objective import error_at
from tests.support.designs import (
    PENGUIN_CLASSES,
    PENGUIN_NUMBERS,
    PENGUINS,
    dataset_of,
    design_of,
    plan_and_examples,
    trained,
)
from tests.support.graphs import random_graph


@pytest.mark.parametrize("seed", range(10))
def test_grid_values_equal_direct_evaluation_on_branching_graphs(seed):
    design = design_of(random_graph(seed))
    if seed % 2:
        graph = random_graph(seed, PENGUIN_CLASSES, PENGUIN_NUMBERS)
        design = design_of(graph, PENGUINS, balance_classes=True)
    plan, examples = plan_and_examples(design)
    random = np.random.default_rng(seed)
    origin, *axes = random.normal(0, 0.3, (3, plan.size))
    plane, points = Plane(origin, np.array(axes), ("a", "b")), random.normal(size=(11, 2))
    direct = [error_at(plan, plane.weights_at(*point), examples) for point in points]
    np.testing.assert_allclose(errors_on(plane, points, plan, examples, dtype=np.float64), direct)


def test_a_flat_path_lies_wholly_in_its_plane():
    random = np.random.default_rng(0)
    weights = random.normal(size=(20, 2)) @ random.normal(size=(2, 9)) + random.normal(size=9)
    path = list(map(Checkpoint, range(20), weights))
    plane = path_plane(path, weights[-1])
    places, captured = plane.project(path)
    assert captured == pytest.approx(1)
    np.testing.assert_allclose(plane.axes @ plane.axes.T, np.eye(2), atol=1e-9)
    np.testing.assert_allclose([plane.weights_at(*place) for place in places], weights)
    flipped = Plane(plane.origin, -plane.axes, plane.labels)
    np.testing.assert_allclose(path_plane(path, weights[-1], flipped).axes, flipped.axes)


@pytest.mark.parametrize("epochs", [0, 1, 30])
def test_a_surface_holds_the_whole_path_and_true_errors(epochs):
    design = design_of(epochs=epochs)
    plan, examples = plan_and_examples(design)
    coarse, fine = surfaces(trained(design), dataset_of(design), [5, 9])
    (left, right), (bottom, top) = fine.window
    assert (fine.path > (left, bottom)).all()
    assert (fine.path < (right, top)).all()
    np.testing.assert_allclose(fine.errors[::2, ::2], coarse.errors, rtol=1e-5)
    corner = error_at(plan, fine.plane.weights_at(right, bottom), examples)
    assert fine.errors[0, -1] == pytest.approx(corner, rel=1e-4)
