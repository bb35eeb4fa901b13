"""The chart of a series, with its forecast and the forecasts that were made in the past."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from talweg.analysis.decisions.forecasting.table import bounds_of
from talweg.analysis.drawing import Range, padded_range
from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.forecast_ranges import ForecastRanges
from talweg.analysis.evaluation.forecasts import Forecast, forecasts_at, series_code
from talweg.data import Dataset
from talweg.errors import DataError
from talweg.progress import Progress, no_progress
from talweg.series import SeriesEncoding
from talweg.series.dataset import SeriesDataset, windows_of
from talweg.series.fitting import is_additive
from talweg.series.histories import Histories, Windows
from talweg.training import Model
from talweg.values import Array

_PAST_FORECASTS, _HORIZONS_SHOWN, _SEASONS_SHOWN = 4, 6, 5
_MOST_ADDED_LIVE = 200


class Curve(NamedTuple):
    """Amounts over time, which is in days since 1970."""

    days: Array
    values: Array


@dataclass(frozen=True, eq=False)
class Chart:
    """One series, or the total of several, with its forecast."""

    subject: str
    history: Curve
    forecast: Curve  # it starts at the last known period, as each of the past forecasts does
    bounds: tuple[Array, Array] | None  # along the forecast
    past: tuple[Curve, ...]

    @property
    def ranges(self) -> tuple[Range, Range]:
        """The days and the amounts that it spans."""
        curves = self.history, self.forecast, *self.past
        days = np.concatenate([curve.days for curve in curves])
        amounts = np.concatenate([*(curve.values for curve in curves), *(self.bounds or ())])
        return padded_range(days, 0.01), padded_range(amounts[np.isfinite(amounts)], 0.06)


def series_titles(of: Forecast | Histories | None) -> list[str]:
    """A name for each series. A lone one has none."""
    return [", ".join(own) for own in zip(*(of.labels if of else ()), strict=True)] or [""]


def total_title(code: SeriesEncoding) -> str:
    """What all the series together are called. Prices and their like are averaged."""
    is_summed = code.gathering.aggregate == "sum" or is_additive(code.gathering.target)
    return "Total" if is_summed else "Mean"


def chart_of(
    code: SeriesEncoding,
    series: int | None,
    histories: Histories | None,
    forecast: Forecast | None = None,
    ranges: ForecastRanges | None = None,
    level: float | None = None,
    tested: tuple[Model, Windows] | None = None,
    progress: Progress = no_progress,
) -> Chart:
    """The chart of one series, or with None of all those that reach the latest period.

    `tested` are a model, and the past windows from which it may be shown to forecast.
    """
    ends = histories.last if histories else np.array(forecast.origins if forecast else ())
    chosen = np.flatnonzero(ends == ends.max()) if series is None else np.array([series])
    end, ahead = int(ends[chosen[0]]), np.arange(1 + code.horizon)
    share = 1 if total_title(code) == "Total" else 1 / len(chosen)
    origins = _some_origins(tested[1], chosen, code.horizon) if tested else np.empty(0, int)
    back = max(_HORIZONS_SHOWN * code.horizon, _SEASONS_SHOWN * code.season, code.memory // 2)
    back = max(back, end - origins.min(initial=end) + 2 * code.horizon)
    known = share * _total(histories, chosen, end, back) if histories else np.full(1, np.nan)
    history = Curve(code.calendar.days_of(np.arange(end - len(known), end) + 1), known)

    def curve(origin: int, values: Array) -> Curve:
        start = known[origin - end - 1] if end - origin < len(known) else np.nan
        return Curve(code.calendar.days_of(origin + ahead), np.r_[start, share * values.sum(0)])

    past, bounds, future = [], None, Curve(np.empty(0), np.empty(0))
    for origin in origins.tolist():
        assert tested and histories
        begun = chosen[histories.first[chosen] <= origin]
        windows = Windows(begun, np.full(len(begun), origin))
        made = curve(origin, forecasts_at(tested[0], histories, windows, progress)[0])
        past.append(Curve(*(each[: end - origin + 1] for each in made)))
    if forecast:
        future = curve(end, forecast.values[chosen])
    if forecast and ranges and level:
        scale = np.array([share * ranges.scale_of_total(forecast.scales[chosen])])
        floor = forecast.floors[chosen].min(keepdims=True)
        lower, upper = bounds_of(future.values[None, 1:], scale, floor, ranges, level)
        bounds = np.r_[future.values[0], lower[0]], np.r_[future.values[0], upper[0]]
    subject = code.gathering.target
    subject += f", {total_title(code).lower()} of {len(chosen):,} series" * (len(chosen) > 1)
    return Chart(subject, history, future, bounds, tuple(past))


def _total(histories: Histories, chosen: Array, end: int, back: int) -> Array:
    """The sum of some series over their last periods. A gap in one of several is bridged."""
    back = min(back, end - int(histories.first[chosen].min()) + 1)
    values = histories.around(Windows(chosen, np.full(len(chosen), end)), 1 - back, 1)
    steps = np.arange(back)
    for row in np.flatnonzero(np.isnan(values).any(1)) if len(chosen) > 1 else ():
        is_known = ~np.isnan(values[row])
        values[row] = np.interp(steps, steps[is_known], values[row, is_known], left=0)
    return np.asarray(values.sum(0))


def _some_origins(windows: Windows, chosen: Array, horizon: int) -> Array:
    """A few of the dates from which the chosen series were forecast, about a horizon apart."""
    origins = np.unique(windows.origins[np.isin(windows.series, chosen)])
    apart = np.unique((origins - origins[:1]) // horizon, return_index=True)[1]
    return origins[apart[-_PAST_FORECASTS:]]


def past_forecasts_of(known: Assessment) -> tuple[Histories, tuple[Model, Windows] | None]:
    """A run's series, and its model with the windows on which it was tested, for `chart_of`."""
    dataset = known.dataset
    assert isinstance(dataset, SeriesDataset)
    tested = known.run.model(), windows_of(dataset.test)
    return dataset.histories, tested if len(dataset.test) else None


def learning_chart(model: Model, dataset: Dataset, progress: Progress) -> Chart:
    """What a model in training makes of the validation periods and of the future."""
    assert isinstance(dataset, SeriesDataset)
    code, histories = series_code(model.encoder), dataset.histories
    series = None if len(histories) <= _MOST_ADDED_LIVE else int(histories.lengths.argmax())
    try:
        forecast = Forecast.of(model, histories, progress)
    except DataError:  # its known inputs are lacking
        forecast = None
    windows = windows_of(dataset.validation if len(dataset.validation) else dataset.train)
    return chart_of(code, series, histories, forecast, tested=(model, windows), progress=progress)
