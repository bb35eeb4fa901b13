"""How a forecast would have done in the past, beside Theta and beside last season's values."""

from contextlib import suppress
from typing import Self

import numpy as np

from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.baselines import baselines
from talweg.analysis.evaluation.forecast_ranges import ForecastRanges
from talweg.analysis.evaluation.forecasts import Forecast
from talweg.analysis.evaluation.metrics import Scores
from talweg.analysis.evaluation.scored import Scored
from talweg.errors import DataError
from talweg.progress import Progress
from talweg.series.dataset import SeriesDataset, windows_of
from talweg.series.histories import Windows
from talweg.values import Value

_ENOUGH_TESTS, _CLEARLY_WORSE = 20, 1.1


class Backtest(Value):
    """The forecasts of the last part of the split, each made from a past date."""

    dates: int
    first: str  # the earliest of those dates
    theta: Scores
    measure: str  # "mae", or "rmse" if that is what the network lowers
    by_distance: dict[str, tuple[float | None, ...]]  # that error, by predictor
    ranges: ForecastRanges | None
    lost_earlier: bool = False  # to Theta, on the validation periods

    @classmethod
    def of(cls, assessment: Assessment, progress: Progress) -> Self:
        """Works it out for a forecast's run."""
        run, dataset, name = assessment.run, assessment.dataset, assessment.parts[-1]
        assert isinstance(dataset, SeriesDataset)
        (target,), others = run.plan.targets, list(baselines(run.design, dataset, False))
        found = assessment.side_by_side(others, name, target, progress)
        measure = "rmse" if run.plan.heads[0].loss.name == "squared" else "mae"
        origins = np.unique(windows_of(found["network"].part).origins)
        held = [assessment.network(part, progress)[target] for part in assessment.parts[1:]]
        lost_earlier = False
        if "validation" in assessment.parts[:-1]:
            earlier = assessment.side_by_side(others, "validation", target, progress)
            own, theta = (earlier[who].scores[measure] or 0 for who in ("network", "theta"))
            lost_earlier = own > _CLEARLY_WORSE * theta
        return cls(
            dates=len(origins),
            first=dataset.code.calendar.iso(origins[0]),
            theta=found["theta"].scores,
            measure=measure,
            by_distance={who: errors_by_distance(each, measure) for who, each in found.items()},
            ranges=_ranges(held, dataset) if held else None,
            lost_earlier=lost_earlier,
        )


def errors_by_distance(scored: Scored, measure: str) -> tuple[float | None, ...]:
    """The MAE or the RMSE at each distance ahead. It is None where no period is known."""
    power, sizes = 1 + (measure == "rmse"), np.abs(scored.answer.values - scored.truth)
    with np.errstate(all="ignore"):
        means = (np.nansum(sizes**power, 0) / (~np.isnan(sizes)).sum(0)) ** (1 / power)
    return tuple(x if np.isfinite(x) else None for x in means.tolist())


def _ranges(held: list[Scored], dataset: SeriesDataset) -> ForecastRanges | None:
    """The ranges from the latest errors, and if those are few from the validation errors too."""
    if len(held) > 1 and (latest := _ranges(held[-1:], dataset)) and latest.tests >= _ENOUGH_TESTS:
        return latest
    errors = np.vstack([each.truth - each.answer.values for each in held])
    scales = np.concatenate([each.part.inputs[:, -2] for each in held]).astype(float)
    windows = Windows(*map(np.concatenate, zip(*(windows_of(x.part) for x in held), strict=True)))
    # After a flat stretch, a window's scale is tiny. A miss in those units would be absurd today.
    today = dataset.histories.encoded(dataset.code, dataset.histories.ends)[:, -2]
    scales = np.maximum(scales, today[windows.series] / 2)
    return None if (np.abs(errors) > 1e150).any() else ForecastRanges.of(errors, scales, windows)


def own_forecast(assessment: Assessment, progress: Progress) -> Forecast | None:
    """The run's forecast from the end of its table, unless known inputs are lacking there."""
    assert isinstance(assessment.dataset, SeriesDataset)
    with suppress(DataError):
        return Forecast.of(assessment.run.model(), assessment.dataset.histories, progress)
    return None
