"""Says how a forecast did in the past, and whether its network beats the simple forecasts."""

import numpy as np

from talweg.analysis.evaluation.backtest import Backtest
from talweg.analysis.evaluation.metrics import score_text
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.wording import counted, quoted

_CLEARLY, _BARELY = 0.97, 0.999  # of a simple forecast's error
_FEW_TESTS = 3


def how_well_it_forecast(card: Scorecard, target: str) -> str:
    """Two sentences on the past forecasts' error, beside those of the two simple forecasts."""
    (_, part), past = card.last, card.backtest
    assert past
    errors = [x[past.measure] for x in (part.network[target], past.theta, part.trivial[target])]
    own, theta, last = (score_text(past.measure, error) for error in errors)
    missed = f"had an RMSE of {own}"
    if past.measure == "mae":
        missed = f"missed each value by {own} on average"
    return (
        f"{_verdict(*errors)} Made from {counted(past.dates, 'past date')}, its forecasts of "
        f"{quoted(target)} {missed}, against {theta} for Theta and {last} for the same as last "
        "season."
    )


def _verdict(own: float | None, theta: float | None, last: float | None) -> str:
    others = {"Theta": theta or 0, "the same as last season": last or 0}
    own = np.inf if own is None else own
    for verb, margin in (("does not beat", _BARELY), ("is barely better than", _CLEARLY)):
        if unbeaten := [name for name, error in others.items() if own >= margin * error]:
            return f"The network {verb} {' or '.join(unbeaten)} here."
    return "The network beats both simple forecasts."


def forecast_conclusion(card: Scorecard, target: str) -> str:
    """Those sentences, and what the final forecast has learned from."""
    is_final = bool(card.scored_run and card.forecast)
    final = " The final forecast has learned from all the history." if is_final else ""
    return how_well_it_forecast(card, target) + final


def backtest_doubts(part: str, past: Backtest) -> list[str]:
    """The caveats about a forecast's scores."""
    if part != "test":
        return ["No periods were kept for a test, so these scores are too optimistic."]
    if past.lost_earlier:
        return ["Theta did better than the network in the periods just before the test."]
    if past.ranges and past.ranges.tests < _FEW_TESTS:
        return ["The history allows few independent tests, so the figures and ranges are rough."]
    return []
