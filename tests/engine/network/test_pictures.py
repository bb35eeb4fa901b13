"""Shapes, shifts, receptive fields and autoencoders."""

import numpy as np
import pytest

import talweg
from talweg.analysis.diagnosis import diagnose
from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.neurons.example import (
    Peaks,
    Unit,
    contributions,
    forward_pass,
    receptive_field,
)
from talweg.analysis.neurons.row_map import layers_to_map
from talweg.compute.tape import Tape
from talweg.data import Bundled, DataSettings, prepare, table_from
from talweg.network import DataShape, Plan, check
from talweg.network.axes import PictureShape
from talweg.network.kinds import KINDS, Convolution, Dense, Input, Output, Softmax
from talweg.network.kinds.pictures import MaxPool, RandomShift, Reshape, Upsample
from talweg.network.templates import chain
from talweg.runtime.program import Program
from talweg.training import Model
from talweg.training.design import shape_of
from talweg.training.recipes.defaults import default_graph
from talweg.values import THE_INPUT
from tests.support.designs import dataset_of, design_of, trained
from tests.support.graphs import random_weights
from tests.support.pictures import bars_dataset

MNIST = DataShape(784, {"y": 10}, "y", picture=PictureShape(1, 28, 28))


def ended(*ops):
    return chain([Input(), *ops, Dense(), Softmax(), Output()])


def test_shapes_follow_the_layers():
    report = check(ended(Convolution(units=20, kernel=5, padding=0), MaxPool()), MNIST)
    assert [report.shapes[i] for i in (1, 2, 3, 4)] == [
        (1, 28, 28),
        (20, 24, 24),
        (20, 12, 12),
        (10,),
    ]


@pytest.mark.parametrize(
    ("ops", "advice"),
    [
        ([Dense(units=9), Convolution()], "put Reshape before it"),
        ([MaxPool(size=7), Convolution(kernel=7)], "kernel 6, or the padding 2"),
        ([MaxPool(size=28), MaxPool()], "do not fit maps of 1 × 1"),
        ([Dense(units=10), Reshape()], "Give the layer before it 9 units"),
        ([Convolution(units=6000)], "Use fewer filters|fewer units"),
    ],
)
def test_a_shape_that_does_not_fit_is_explained_with_a_fix(ops, advice):
    with pytest.raises(talweg.TalwegError, match=advice):
        Plan(ended(*ops), MNIST)


def test_a_shift_moves_each_picture_its_own_way_and_only_in_training():
    plan = Plan(ended(RandomShift(shift=2, flip=True)), MNIST)
    weights, spots = random_weights(plan), {}
    for mode in ("training", "predicting"):
        program = Program(plan, weights, 600, mode, [np.random.default_rng(0)])
        program.inputs[:, 1:] = np.arange(784) == 10 * 28 + 5
        program.forward.play()
        spots[mode] = {divmod(int(place), 28) for place in program.values[2].argmax(0)}
    assert spots["predicting"] == {(10, 5)}
    assert spots["training"] == {
        (y, x) for y in range(8, 13) for x in (*range(3, 8), *range(20, 25))
    }


def test_the_gradient_goes_back_through_a_shift():
    plan, random = Plan(ended(RandomShift(shift=3, flip=True)), MNIST), np.random.default_rng(0)
    program, tape = Program(plan, random_weights(plan), 5, "training", [random]), Tape(float)
    program.inputs[:], given = random.normal(size=(5, 785)), random.normal(size=(784, 5))
    found = program.record_backward(tape, [(2, given)], np.zeros(plan.size), everywhere=True)
    program.forward.play(), tape.play()
    assert np.vdot(given, program.values[2]) == pytest.approx(
        np.vdot(found[1].output, program.values[1])
    )


@pytest.mark.parametrize("place", [(0, 0), (3, 5), (11, 9)])
def test_a_units_patch_is_the_pixels_that_can_change_it(place):
    first, pool = Convolution(units=2, kernel=4, stride=2), KINDS["average_pool"]()
    plan = Plan(ended(first, pool, Upsample(), Convolution(units=1)), MNIST)
    program = Program(plan, random_weights(plan), 785)
    program.inputs[:] = np.eye(785)
    program.forward.play()
    answers = program.values[5].reshape(*plan.shapes[5], -1)[0, *place]
    down, across = np.nonzero((abs(answers[1:] - answers[0]) > 1e-12).reshape(28, 28))
    wanted = (down.min(), down.max()), (across.min(), across.max())
    assert receptive_field(plan, Unit(5, 0, *place)) == wanted


def test_the_pixels_parts_add_up_and_the_exciting_rows_excite_most():
    dataset = bars_dataset()
    plan = Plan(ended(Convolution(units=3), KINDS["tanh"]()), shape_of(dataset.encoder))
    model, row = (
        Model(plan, dataset.encoder, random_weights(plan, spread=0.1)[None]),
        dataset.train.inputs[0],
    )
    sight, blank = forward_pass(model, row), np.r_[1, np.full(len(row) - 1, np.median(row[1:]))]
    signals = model.outputs(np.array([row, blank]), nodes=[4])[0]
    leads = signals[sight.answer.values[0]] - signals.mean(0)
    assert contributions(model, row, sight.answer).sum() == pytest.approx(
        leads[0] - leads[1], abs=0.01
    )
    peaks = [forward_pass(model, each).stages[0].values[1].max() for each in dataset.train.inputs]
    found = Peaks(sight, dataset).top_activations(Unit(3, 1))
    assert [each.position for each in found] == np.argsort(peaks)[::-1][:8].tolist()


def test_values_that_only_lie_in_a_grid_get_no_convolution():
    x = np.random.default_rng(0).normal(size=(100, 10, 10))
    dataset = prepare(table_from({"X": x, "y": x[:, 0, 0] > 0}), DataSettings(), ("y",))
    assert not any(isinstance(node.op, Convolution) for node in default_graph(dataset).nodes)


@pytest.mark.parametrize("name", ["digits", "wine"])
def test_a_linear_autoencoder_finds_the_principal_components(name):
    graph = chain([Input(), Dense(units=2), Dense(), Output(targets=(THE_INPUT,))])
    design = design_of(
        graph, Bundled(name=name), DataSettings(validation=0), optimizer="lbfgs", epochs=600
    )
    run, dataset = trained(design), dataset_of(design)
    x = dataset.train.inputs[:, 1:].astype(float)
    variances = np.linalg.svd(x - x.mean(0), compute_uv=False) ** 2 / len(x)
    assert run.history["train_loss"][-1] == pytest.approx(variances[2:].sum(), rel=1e-3)
    found = Assessment(run, dataset).side_by_side((), "train", THE_INPUT)
    assert found["network"].scores["r2"] == pytest.approx(
        variances[:2].sum() / variances.sum(), abs=1e-3
    )
    assert found["trivial"].scores["r2"] == pytest.approx(0, abs=0.01)
    assert next(iter(layers_to_map(run.plan).values())).startswith("Dense 1")
    assert "Dense 1 is too small" not in diagnose(run, dataset)[0].message


@pytest.mark.parametrize("members", [1, 3])
def test_an_autoencoder_is_trained_saved_and_used_from_python(tmp_path, members):
    graph = (
        talweg.Layer("input").then("dense", units=4).then("dense").then("output", targets=THE_INPUT)
    )
    talweg.train("iris", graph=graph, epochs=60, learning_rate=0.03, members=members).save(
        tmp_path / "a.talweg"
    )
    network = talweg.load(tmp_path / "a.talweg")
    assert network.scores()["test"]["r2"] > 0.95
    assert list(network.predict("iris")) == [f"prediction_{name}" for name in network.inputs]
