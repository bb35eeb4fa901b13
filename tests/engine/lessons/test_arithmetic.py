"""The working that Example shows for one value of a feature map, against SciPy's."""

import numpy as np
import pytest
from scipy.signal import correlate

from authoring.parts import network
from talweg.analysis.neurons.arithmetic import arithmetic_of, has_arithmetic, slid
from talweg.analysis.neurons.example import Unit, forward_pass
from talweg.data import Bundled
from talweg.network.kinds import Convolution
from tests.support.designs import dataset_of, design_of, trained

FIRST, RELU, POOL, SECOND = 2, 3, 4, 5


@pytest.fixture(scope="module")
def shown():
    layers = Convolution(units=3, padding=1), "relu", "max_pool", Convolution(units=2, stride=2)
    design = design_of(network(*layers, 10, "softmax"), Bundled(name="digits"), epochs=1)
    return forward_pass(trained(design).model(), dataset_of(design).train.inputs[0])


def workings(shown, node):
    assert has_arithmetic(shown, node)
    return [arithmetic_of(shown, Unit(node, *at)) for at in np.ndindex(shown.maps[node].shape)]


def test_each_step_has_a_stage_of_its_own(shown):
    assert [stage.node for stage in shown.stages][:4] == [FIRST, RELU, POOL, SECOND]


def test_a_kernel_that_is_shown_makes_the_map_that_is_shown(shown):
    for each in workings(shown, FIRST):
        made = correlate(each.source.values, each.kernel.values, "same") + dict(each.terms)["bias"]
        np.testing.assert_allclose(made, each.output.values, atol=1e-5)


@pytest.mark.parametrize("node", [FIRST, SECOND])
def test_the_products_and_the_terms_add_up_at_every_place(shown, node):
    for each in workings(shown, node):
        np.testing.assert_allclose(each.patch.values * each.kernel.values, each.products.values)
        assert sum(value for _, value in each.terms) == pytest.approx(each.result, abs=1e-5)


def test_an_activation_and_a_pooling_show_the_values_that_they_read(shown):
    assert all(each.result == max(0, each.patch.values.item()) for each in workings(shown, RELU))
    assert all(each.result == each.patch.values.max() for each in workings(shown, POOL))


def test_the_kernel_slides_line_by_line_and_starts_again(shown):
    units = [slid(shown, Unit(SECOND, 0, 9, 9))]
    while (unit := slid(shown, units[-1])) != units[0]:
        units.append(unit)
    assert units == sorted(units) and len(units) == shown.maps[SECOND][0].size
