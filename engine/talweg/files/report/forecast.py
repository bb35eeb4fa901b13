"""The report's section on a forecast."""

from collections.abc import Iterator

import numpy as np

from talweg.analysis.decisions.answers import amount_format
from talweg.analysis.decisions.forecasting.chart import (
    chart_of,
    past_forecasts_of,
    series_titles,
    total_title,
)
from talweg.analysis.decisions.forecasting.table import forecast_columns
from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.forecasts import series_code
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.files.markup import Markup, table, tag
from talweg.files.report import figures
from talweg.training import Snapshot

_LEVEL, _MOST_CHARTS, _MOST_LINES = 0.9, 8, 200


def forecast_section(run: Snapshot, card: Scorecard, known: Assessment | None) -> Iterator[Markup]:
    """The charts of the total and of the largest series, their numbers, and the past errors."""
    code, forecast, past = series_code(run.encoder), card.forecast, card.backtest
    assert past
    histories, tested = past_forecasts_of(known) if known else (None, None)
    charts = [figures.distance_figure(past, code.calendar.name)]
    yield tag("h2", "The forecast")
    if forecast is None:
        yield tag("p", "The table lacks the known inputs for the periods ahead, so there is none.")
        yield tag("div", *charts, kind="pair")
        return
    largest = np.argsort(-np.abs(forecast.values).sum(1), kind="stable")[:_MOST_CHARTS].tolist()
    names = series_titles(forecast)
    titles: dict[int | None, str] = {None: total_title(code)} if len(largest) > 1 else {}
    for series, title in (titles | {i: names[i] for i in largest}).items():
        chart = chart_of(code, series, histories, forecast, past.ranges, _LEVEL, tested)
        charts.insert(-1, figures.forecast_figure(chart, title))
    text = f"The forecast is blue, with its {_LEVEL:.0%} range. Past forecasts are green."
    text += f" These are the {_MOST_CHARTS} largest series." * (
        len(forecast.origins) > _MOST_CHARTS
    )
    yield tag("p", text)
    yield tag("div", *charts, kind="pair")
    columns = forecast_columns(forecast, code, card, _LEVEL if past.ranges else None)
    rows = np.add.outer(np.array(largest) * code.horizon, range(code.horizon)).ravel()[:_MOST_LINES]
    form = amount_format(forecast.values[largest].ravel())
    cells = (
        [format(x, form) if isinstance(x, float) else str(x) for x in values[rows].tolist()]
        for values in columns.values()
    )
    yield tag(
        "details", tag("summary", "The numbers"), table([list(columns), *zip(*cells, strict=True)])
    )
