"""A forecast as a table, with its range."""

import numpy as np

from talweg.analysis.evaluation.forecast_ranges import ForecastRanges
from talweg.analysis.evaluation.forecasts import Forecast
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.errors import SettingsError
from talweg.series import SeriesEncoding
from talweg.values import Array


def bounds_of(
    values: Array, scales: Array, floors: Array, ranges: ForecastRanges | None, level: float
) -> tuple[Array, Array]:
    """The lower and upper ends of the range around some forecasts, (series, horizon)."""
    if ranges is None:
        raise SettingsError(
            "A range comes from the errors of past forecasts, and this network was not tested on "
            "any. Train it with a test share above 0."
        )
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
        found = bounds_of(forecast.values, forecast.scales, forecast.floors, ranges, level)
        own["lower"], own["upper"] = found
    labels = (np.repeat(np.array(each, object), code.horizon) for each in forecast.labels)
    keys = dict(zip(code.gathering.series, labels, strict=True))
    keys[code.column] = code.calendar.dates_of(periods.ravel())
    keys = {f"{name} (input)" if name in own else name: cells for name, cells in keys.items()}
    return keys | {name: values.ravel() for name, values in own.items()}
