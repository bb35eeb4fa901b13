import numpy as np
import pytest

from talweg.analysis.drawing import envelope, log_height, steady_range, ticks
from talweg.analysis.health.plateaus import plateaus
from talweg.training.history import History


def history_of(errors):
    rows = np.zeros((len(errors), 7))
    rows[:, 0], rows[:, 1] = np.arange(len(errors)), errors
    return History(rows)


def test_a_flat_stretch_between_two_falls_is_a_plateau():
    falls = np.r_[np.full(20, 0.9), np.ones(40), np.full(20, 0.9)]
    assert plateaus(history_of(np.cumprod(falls))) == [(19, 59)]


@pytest.mark.parametrize("errors", [0.95 ** np.arange(200), np.ones(10), np.zeros(99), [1]])
def test_a_steady_fall_a_short_rest_or_no_error_is_no_plateau(errors):
    assert plateaus(history_of(errors)) == []


def test_an_error_that_jumps_about_is_no_plateau():
    assert plateaus(history_of(np.r_[1, 0.5, 300 * 0.98 ** np.arange(100)])) == []


def test_ticks_are_round():
    assert ticks(-3, 47, 6) == [0, 10, 20, 30, 40]
    assert ticks(-3.2, 0.1, 4, logarithmic=True) == [-3, -2, -1, 0]
    assert ticks(1, 1, 5) == ticks(0, np.inf, 5) == []


@pytest.mark.parametrize("logarithmic", [False, True])
def test_ticks_are_few_and_lie_within_any_range(logarithmic):
    random = np.random.default_rng(0)
    for low, span in zip(random.normal(0, 5, 300), 10 ** random.uniform(-6, 2, 300), strict=True):
        found = ticks(low, low + span, 6, logarithmic=logarithmic)
        assert 1 <= len(found) <= 7
        assert low - 1e-9 <= found[0] <= found[-1] <= low + span + 1e-9


@pytest.mark.parametrize("peak", [1, 5000, 10_005])
def test_an_envelope_keeps_the_ends_and_every_extreme(peak):
    x, y = np.arange(10_007), np.random.default_rng(0).normal(size=10_007)
    y[peak], y[peak - 1] = 50, -50
    kept_x, kept_y = envelope(x, y, 200)
    assert len(kept_x) <= 204
    assert {0, peak - 1, peak, 10_006} <= set(kept_x)
    np.testing.assert_array_equal(kept_y, y[kept_x])


def test_zero_and_overflow_get_finite_heights():
    heights = log_height(np.array([0, 0.2, 10, np.inf, np.nan]))
    np.testing.assert_allclose(10**heights, [0.1, 0.2, 10, 10, 10])


def test_a_range_stays_put_until_the_values_leave_it():
    assert steady_range(np.array([1, 9, np.nan]), (0, 10)) == (0, 10)
    assert steady_range(np.array([1, 11]), (0, 10))[1] > 11
