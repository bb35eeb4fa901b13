from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from talweg.analysis.surface import survey as module
from talweg.analysis.surface.grid import errors_on
from talweg.analysis.surface.profiles import barrier_profile, step_profile
from talweg.analysis.surface.rendering import Camera, render
from talweg.analysis.surface.survey import PLANES, Survey, probe, surfaces
from talweg.data import Generated
from talweg.network.kinds import KINDS, Dense, Input, Output
from talweg.network.plan import Weight
from talweg.network.templates import chain
from talweg.runtime.objective import error_at
from tests.support.designs import (
    PENGUIN_CLASSES,
    PENGUIN_NUMBERS,
    PENGUINS,
    SINE,
    assert_same_run,
    dataset_of,
    design_of,
    run_of,
    trained,
)
from tests.support.graphs import random_graph

LINE = chain([Input(), Dense(), Output()])


def survey_of(design, **options):
    return Survey(trained(design), dataset_of(design), **options)


def true_error(survey, weights, part="train"):
    return error_at(survey.snapshot.plan, weights, survey.examples(part), mode="steady")


@pytest.mark.parametrize("kind", PLANES)
@pytest.mark.parametrize("seed", range(3))
def test_every_grid_value_is_the_true_error(kind, seed, monkeypatch):
    graph = random_graph(seed, PENGUIN_CLASSES, PENGUIN_NUMBERS)
    design = design_of(graph, PENGUINS, epochs=8, balance_classes=True)
    survey = survey_of(design, kind=kind, parts=("train", "validation"))
    # In float32, a row can round to the other side of a Sign.
    monkeypatch.setattr(module, "errors_on", lambda *given: errors_on(*given[:-1], np.float64))
    (surface,) = surfaces(survey, [4])
    for a, b, *errors in zip(*surface.columns().values(), strict=True):
        weights = surface.plane.weights_at(a, b)
        wanted = [true_error(survey, weights, part) for part in survey.parts]
        assert errors == pytest.approx(wanted, rel=1e-9)
    assert surface.sampled is None


def test_a_plane_that_holds_the_whole_path_says_so():
    survey = survey_of(design_of(LINE, SINE, epochs=30), kind="weights")
    (surface,) = surfaces(survey, [5])
    assert surface.captured == pytest.approx(1)
    np.testing.assert_allclose(surface.tracks[0].places[-1], survey.snapshot.last.vector[::-1])
    epoch, true, drawn = probe(surface, 3)
    assert true == survey.snapshot.history.at(epoch, "train_loss") == pytest.approx(drawn)


def test_off_the_plane_the_true_error_and_the_planes_differ():
    pair = Weight(2, 0, 1), Weight(4, 3, 0)
    (surface,) = surfaces(survey_of(design_of(epochs=60), kind="weights", pair=pair), [5])
    _, true, drawn = probe(surface, 0)
    assert surface.plane.labels == ("Dense 1: bias 2", "Dense 2: w3,1")
    assert surface.captured < 0.5
    assert true > 1.1 * drawn


def test_random_directions_are_as_long_as_each_neurons_weights():
    survey = survey_of(design_of(epochs=5), kind="random")
    plane = next(surfaces(survey, [3])).plane
    for layer in survey.snapshot.plan.layers.values():
        wanted = np.linalg.norm(layer.of(plane.origin), axis=0)
        np.testing.assert_allclose(np.linalg.norm(layer.of(plane.axes), axis=1), [wanted] * 2)


def test_the_curvature_plane_of_least_squares_follows_the_inputs_covariance():
    survey = survey_of(design_of(LINE, PENGUINS, epochs=2), kind="curvature")
    design = survey.snapshot.design.with_targets(3, ("body_mass_g",))
    survey = survey_of(design, kind="curvature")
    x = survey.dataset.train.inputs.astype(float)
    hessian, axes = 2 * x.T @ x / len(x), next(surfaces(survey, [3])).plane.axes
    np.testing.assert_allclose(
        np.diag(axes @ hessian @ axes.T), np.linalg.eigvalsh(hessian)[[-1, 0]], atol=1e-5
    )


@pytest.mark.parametrize("kind", ["path", "random", "curvature"])
def test_a_live_picture_neither_flips_nor_jumps_and_leaves_the_run_alone(kind):
    design = design_of(epochs=80, learning_rate=0.01)
    run, seen = run_of(design), [None]
    for epoch in run:
        if epoch >= 10:
            survey = Survey(run.snapshot(), run.dataset, kind)
            seen += surfaces(survey, [3], seen[-1], live=True)
            step_profile(survey.snapshot, run.dataset, survey.snapshot.last)
    for before, after in pairwise(surface.plane.axes for surface in seen[1:]):
        assert (np.sum(before * after, 1) > 0.9 * np.sum(before**2, 1)).all()
    assert_same_run(run.snapshot(), trained(design))


def test_a_held_view_keeps_its_plane_and_a_sample_is_declared():
    survey = survey_of(design_of(source=Generated(name="moons", rows=3000), epochs=2))
    plane, window = next(surfaces(survey, [3])).plane, ((-1, 1), (2, 3))
    (surface,) = surfaces(replace(survey, held=(plane, window)), [3])
    assert (surface.plane, surface.window, surface.sampled) == (plane, window, 1000)


def test_saturated_regions_are_flat():
    graph = design_of().graph
    design = design_of(graph.update(6, op=Output(loss="squared")), epochs=0)
    survey = survey_of(design, kind="weights", pair=(Weight(4, 0, 0), Weight(4, 0, 1)))
    plane = next(surfaces(survey, [3])).plane
    (surface,) = surfaces(replace(survey, held=(plane, ((-20, 20), (-20, 20)))), [41])
    assert surface.flat[0, -1]
    assert surface.flat[-1, 0]
    assert not surface.flat[20, 22]


@pytest.mark.parametrize("turn", np.arange(8) * np.pi / 4)
def test_the_path_lies_on_the_land_from_every_side(turn):
    (surface,) = surfaces(survey_of(design_of(epochs=60)), [21])
    palette = np.arange(256, dtype=np.uint8)[:, None] * np.uint8([1, 0, 0])
    land = render(surface, Camera(turn, 1.3), (200, 150), palette, (0, 0, 0))
    x, y = (land.tracks[0][[0, -1]] * (200, 150)).astype(int).T
    start, end = land.image[y, x].astype(int)
    assert start[3] == end[3] == 255
    assert start[0] - start[1] > end[0] - end[1]  # redder is higher
    assert not land.hidden[0].any()
    assert land.image[0, 0, 3] == 0


def test_the_land_carries_the_second_part_s_contours():
    (surface,) = surfaces(survey_of(design_of(epochs=60), parts=("train", "validation")), [21])

    def inked(surface):
        black = np.zeros((256, 3), np.uint8)
        image = render(surface, Camera(0, 1.5), (200, 200), black, (0, 255, 0)).image.astype(int)
        return (image[..., 1] - image[..., 0] > 100) & (image[..., 3] > 0)

    assert inked(surface).sum() > 300
    assert not inked(replace(surface, overlay=None)).any()
    # Seen from above, the contours of a ramp along the first axis are upright.
    ramp = inked(replace(surface, overlay=np.tile(np.arange(21.0), (21, 1))))[60:140, 50:150]
    assert ramp.any()
    assert (ramp == ramp[0]).mean() > 0.99


@pytest.mark.parametrize("optimizer", ["steepest_descent", "conjugate_gradients", "lbfgs"])
def test_the_profile_follows_the_step_that_is_really_taken(optimizer):
    run = run_of(design_of(optimizer=optimizer))
    for _ in range(4):
        next(run)
    profile = step_profile(run.snapshot(), run.dataset, run.snapshot().last)
    next(run)
    ends = profile.errors["train"][np.isin(profile.along, [0, 1])]
    np.testing.assert_allclose(ends, run.snapshot().history["train_loss"][-2:])
    low, middle, high = profile.bracket
    assert low.error > middle.error <= high.error
    assert optimizer == "lbfgs" or (profile.searched and low.rate < 1 < high.rate)


def test_two_minima_have_a_barrier_between_them_and_a_convex_error_has_none():
    def barrier(graph, source):
        designs = [design_of(graph, source, optimizer="lbfgs", seed=seed) for seed in (0, 1)]
        return barrier_profile(*map(trained, designs), dataset_of(designs[0])).barrier

    assert barrier(None, Generated(name="xor")) > 0.1
    assert barrier(LINE, SINE) == pytest.approx(0, abs=1e-9)


def test_what_precedes_the_first_layer_is_not_worked_out_for_each_point(monkeypatch):
    graph = chain([Input(), KINDS["tanh"](), Dense(), Output()])
    survey, stacks = survey_of(design_of(graph, SINE, epochs=3)), []
    forward = KINDS["tanh"].forward

    def counted(op, tape, ports):
        stacks.append(len(ports.output))
        forward(op, tape, ports)

    with monkeypatch.context() as patch:
        patch.setattr(KINDS["tanh"], "forward", counted)
        (surface,) = surfaces(survey, [5])
    assert stacks == [3]  # the plane's origin and its two axes
    a, b, error = (column[7] for column in surface.columns().values())
    assert error == pytest.approx(true_error(survey, surface.plane.weights_at(a, b)), rel=1e-4)
