"""The classical forecast, against a plain loop and on series whose future is known."""

import numpy as np
import pytest

from talweg.series import theta as method
from talweg.series.theta import theta

STEPS = np.arange(72.0)
SEASON = np.array([3, 1, -2, 0, 4, -6.0])[np.arange(72) % 6]


def ahead(history, season, inputs=()):
    return theta(history[:60, None], [x[:, None] for x in inputs], season, 12)[60:, 0]


def test_without_a_season_it_is_exponential_smoothing_with_drift():
    history = 100 + np.random.default_rng(0).normal(0.3, 1, 60).cumsum()
    slope = method.TREND_SHARE * np.polyfit(STEPS[:60], history, 1)[0]
    levels, squares = [], []
    for rate in method.SMOOTHING_RATES:
        (level, *rest), errors = history - slope * STEPS[:60], []
        for count, value in enumerate(rest, 2):
            errors.append(value - level)
            level += max(rate, 1 / count) * errors[-1]
        levels.append(level), squares.append(np.square(errors).sum())
    level = np.average(levels, weights=(np.array(squares) / min(squares)) ** -30)
    np.testing.assert_allclose(ahead(history, 1), level + slope * STEPS[60:], rtol=1e-8)


@pytest.mark.parametrize(
    "whole", [SEASON - 1, 50 * np.exp(SEASON / 10)], ids=["added", "multiplied"]
)
def test_a_season_goes_on_even_with_gaps_and_padding(whole):
    history = np.where(np.isin(STEPS, [*range(9), 20, 33, 58]), np.nan, whole)
    np.testing.assert_allclose(ahead(history, 6), whole[60:], atol=0.03 * np.ptp(whole))


def test_noise_is_not_taken_for_a_season():
    noise = np.random.default_rng(0).normal(0, 1, (60, 300))
    assert theta(noise, [], 12, 12)[60:].std(0).mean() < 0.15  # the plain means would give 0.45


def test_a_known_input_has_its_effect_and_an_idle_one_has_none():
    random = np.random.default_rng(0)
    planned, idle = (random.random((2, 72)) < 0.3) * 1.0
    whole = 50 * np.exp(SEASON / 10) * (1 + planned / 2)
    noisy = whole * random.normal(1, 0.01, 72)
    np.testing.assert_allclose(ahead(noisy, 6, [planned, idle]), whole[60:], rtol=0.04)


@pytest.mark.parametrize("value", [0, 7, -3e12, 1e-9])
def test_a_constant_and_a_single_value_go_on(value):
    for history in (np.full(60, float(value)), np.where(STEPS == 59, value, np.nan)):
        np.testing.assert_allclose(ahead(history, 6), value, rtol=1e-6)
