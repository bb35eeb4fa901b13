"""A forecast put to use: from new history, as a table, as a chart, and in words."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from talweg.analysis.drawing import Range, padded_range
from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.backtest import Backtest
from talweg.analysis.evaluation.forecast_ranges import ForecastRanges
from talweg.analysis.evaluation.forecasts import Forecast, forecasts_at, series_code
from talweg.analysis.evaluation.metrics import score_text
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.data import Dataset, Table
from talweg.errors import DataError, SettingsError
from talweg.progress import Progress, no_progress
from talweg.series import SeriesEncoding
from talweg.series.dataset import SeriesDataset, windows_of
from talweg.series.fitting import is_additive
from talweg.series.histories import Histories, Records, Windows
from talweg.training import Model
from talweg.values import Array
from talweg.wording import counted, listed, quoted

_PAST_FORECASTS, _HORIZONS_SHOWN, _SEASONS_SHOWN = 4, 6, 5
_CLEARLY = 0.97  # of a simple forecast's error
_FEW_TESTS, _MOST_ADDED_LIVE = 3, 200


def histories_for(code: SeriesEncoding, new: Table, old: Table | None) -> Histories:
    """The series of a new table. The training table supplies whatever lies before its dates."""
    gathering = code.gathering
    needed = [*gathering.time[:1], *gathering.series]
    if absent := [name for name in needed if not new.has_column(name)]:
        raise DataError(f"{new.title} lacks {listed(absent)}. It has {listed(new.names, 20)}.")
    records = Records.of(new, gathering, code.channels)
    if not records.has_target.any() and not (old and code.known):
        raise DataError(f"{new.title} has no values of {quoted(gathering.target)} to go on from.")
    if old:
        records = Records.of(old, gathering, code.channels).followed_by(records)
    histories = Histories.of(records, gathering, code.horizon)
    if (length := int(histories.lengths.max())) < (
        least := min(code.layout.steps, code.season + 1)
    ):
        lack = "" if old else " The training table, which has the earlier ones, is not at hand."
        raise DataError(
            f"This forecast needs a history of at least {code.calendar.spelled(least)}, and "
            f"{new.title} has {length}.{lack}"
        )
    return histories


def _bounds(
    values: Array, scales: Array, floors: Array, ranges: ForecastRanges | None, level: float
) -> tuple[Array, Array]:
    if ranges is None:
        raise SettingsError("No periods were held back, so this forecast has no range.")
    half = ranges.half_widths(scales, level)
    # What a floor cuts off below is added above, so the range still widens.
    lower = np.maximum(values - half, floors[:, None])
    return lower, lower + 2 * half


def forecast_columns(
    forecast: Forecast, code: SeriesEncoding, card: Scorecard | None, level: float | None
) -> dict[str, Array]:
    """The forecast as a table, with a row for each series and period. Its dates are datetime64."""
    periods = np.add.outer(forecast.origins, np.arange(1, 1 + code.horizon))
    own = {"prediction": forecast.values}
    if level is not None:
        ranges = card.backtest.ranges if card and card.backtest else None
        found = _bounds(forecast.values, forecast.scales, forecast.floors, ranges, level)
        own["lower"], own["upper"] = found
    labels = (np.repeat(np.array(each, object), code.horizon) for each in forecast.labels)
    keys = dict(zip(code.gathering.series, labels, strict=True))
    keys[code.column] = code.calendar.dates_of(periods.ravel())
    keys = {f"{name} (input)" if name in own else name: cells for name, cells in keys.items()}
    return keys | {name: values.ravel() for name, values in own.items()}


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
    return "Total" if is_additive(code.gathering.target) else "Mean"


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
        lower, upper = _bounds(future.values[None, 1:], scale, floor, ranges, level)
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


def how_well_it_forecast(card: Scorecard, target: str) -> str:
    """A sentence on the past forecasts' error, beside those of the two simple forecasts."""
    (_, part), past = card.last, card.backtest
    assert past
    own, theta, last = (
        score_text(past.measure, each[past.measure])
        for each in (part.network[target], past.theta, part.trivial[target])
    )
    missed = f"missed by {own} on average" if past.measure == "mae" else f"had an RMSE of {own}"
    return (
        f"Made from {counted(past.dates, 'past date')}, the forecasts of {quoted(target)} "
        f"{missed}, against {theta} for Theta and {last} for the same as last season."
    )


def forecast_conclusion(card: Scorecard, target: str) -> str:
    """That sentence, whether the network beats the simple forecasts, and what it learned from."""
    (_, part), past = card.last, card.backtest
    assert past
    others = {"Theta": past.theta, "the same as last season": part.trivial[target]}
    own = part.network[target][past.measure]
    own, errors = (
        np.inf if own is None else own,
        {n: x[past.measure] or 0 for n, x in others.items()},
    )
    verdict = "The network beats both."
    for verb, margin in (("is barely better than", _CLEARLY), ("does not beat", 1)):
        if unbeaten := [name for name, error in errors.items() if own >= margin * error]:
            verdict = f"The network {verb} {' or '.join(unbeaten)} here."
    final = "The final forecast has learned from all the history." * bool(card.scored_run)
    sentences = how_well_it_forecast(card, target), verdict, final
    return " ".join(filter(None, sentences))


def backtest_doubts(part: str, past: Backtest) -> list[str]:
    """The caveats about a forecast's scores."""
    if part != "test":
        return ["No periods were kept for a test, so these scores flatter the network."]
    if past.ranges and past.ranges.tests < _FEW_TESTS:
        return ["The history allows few independent tests, so the figures and ranges are rough."]
    return []
