"""Convolution by Winograd's way, against sums written out from its definition."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from talweg.compute.tape import Tape
from talweg.compute.unfolding import Unfolding, Winograd, fastest
from talweg.network import DataShape, Plan
from talweg.network.axes import PictureShape
from talweg.network.kinds import Convolution, Dense, Input, Output
from talweg.network.templates import chain
from talweg.runtime.program import Program

CHANNELS, UNITS, HEIGHT, ROWS = 40, 48, 5, 16


def by_definition(x, weights, biases, given, padding):
    """The output, and the gradients of the input, the weights and the biases."""
    padded = np.pad(x, [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    patches = sliding_window_view(padded, weights.shape[:2], (1, 2))
    output = np.einsum("cmnrij,ijcf->fmnr", patches, weights, optimize=True)
    back, (_, down, across, _) = np.zeros_like(padded), output.shape
    for i, j in np.ndindex(weights.shape[:2]):
        back[:, i : i + down, j : j + across] += np.tensordot(weights[i, j], given, 1)
    return (
        output + biases[:, None, None, None],
        back[:, padding : padding + x.shape[1], padding : padding + x.shape[2]],
        np.einsum("cmnrij,fmnr->ijcf", patches, given, optimize=True),
        given.sum((1, 2, 3)),
    )


@pytest.mark.parametrize(
    ("members", "dtype", "tolerance"), [((), float, 1e-13), ((2,), np.float32, 3e-6)]
)
@pytest.mark.parametrize(
    ("kernel", "padding", "width"),
    [(3, 1, 8), (3, 1, 7), (3, 0, 13), (3, 3, 4), (2, 0, 6), (4, 1, 7), (5, 2, 8)],
)
def test_winograds_way_gives_the_convolution_and_its_gradients(
    kernel, padding, width, members, dtype, tolerance
):
    picture, random = PictureShape(CHANNELS, HEIGHT, width), np.random.default_rng(0)
    layer = Convolution(units=UNITS, kernel=kernel, padding=padding)
    data = DataShape(int(np.prod(picture)), {"y": 0}, "y", picture=picture)
    plan = Plan(chain([Input(), layer, Dense(), Output()]), data)
    plain = Unfolding(kernel, 1, padding, width, plan.shapes[2].width)
    assert isinstance(fastest(plain, CHANNELS, UNITS, ROWS), Winograd)

    weights = random.normal(size=(*members, plan.size)).astype(dtype)
    program, tape = Program(plan, weights, ROWS, "training"), Tape(dtype)
    program.inputs[..., 1:] = random.normal(size=program.inputs[..., 1:].shape)
    given, gradient = random.normal(size=program.values[2].shape).astype(dtype), 0 * weights
    back = program.record_backward(tape, [(2, given)], gradient, everywhere=True)
    program.forward.play(), tape.play()

    for member in np.ndindex(members):
        own, found = (plan.layers[2].named(each[member]) for each in (weights, gradient))
        x = program.values[1][member].reshape(*picture, ROWS).astype(float)
        seed = given[member].reshape(*plan.shapes[2], ROWS).astype(float)
        wanted = by_definition(x, own["weights"].astype(float), own["biases"], seed, padding)
        ours = program.values[2][member], back[1].output[member], found["weights"], found["biases"]
        for actual, expected in zip(ours, wanted, strict=True):
            limit = tolerance * np.abs(expected).max()
            np.testing.assert_allclose(actual.ravel(), expected.ravel(), rtol=0, atol=limit)


def test_plain_unfolding_is_kept_where_winograds_way_cannot_pay():
    for plain, channels, rows in [
        (Unfolding(3, 1, 1, 32, 32), 3, 32),  # few channels
        (Unfolding(3, 1, 1, 224, 224), 64, 32),  # wide maps
        (Unfolding(3, 1, 1, 8, 8), 64, 1),  # one row
        (Unfolding(3, 2, 1, 8, 4), 64, 32),
        (Unfolding(1, 1, 0, 6, 6), 512, 32),
        (Unfolding(7, 1, 3, 8, 8), 64, 32),
    ]:
        assert fastest(plain, channels, 64, rows) is plain
