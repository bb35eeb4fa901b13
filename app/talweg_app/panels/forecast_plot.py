"""A series over time, with its forecast, that one's range, and the forecasts made in the past."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainterPath
from PySide6.QtWidgets import QGraphicsPathItem

from talweg.analysis.decisions.forecasting.chart import Chart
from talweg_app.theme import colors, faded, theme
from talweg_app.widgets.plot import LinePool, Plot

Key = list[tuple[str, str]]


class ForecastPlot(Plot):
    def __init__(self) -> None:
        super().__init__("The forecast")
        self.chart: Chart | None = None
        self.band = self.add(QGraphicsPathItem(), -1)
        self.band.setPen(Qt.PenStyle.NoPen)
        self.history, self.forecast, self.past = self.line(), self.line(2), LinePool(self, 1)
        self.origins = self.dots(3)
        self.show_dates()

    def show_chart(self, chart: Chart, part: str) -> Key:
        """Draws a chart whose past forecasts are of one part of the split, and returns its key."""
        c, self.chart, outline = colors(), chart, QPainterPath()
        self.history.draw(*chart.history, c.text, 1.2)
        self.forecast.draw(*chart.forecast, c.accent, 2.5)
        for line, curve in zip(self.past.take(len(chart.past)), chart.past, strict=True):
            line.draw(*curve, c.of(part), 2)
        starts = [(x.days[0], x.values[0]) for x in chart.past if np.isfinite(x.values[0])]
        places = np.reshape(starts, (-1, 2))
        self.origins.setData(pos=places, size=7 * theme().scale, brush=c.of(part), pen=None)
        if chart.bounds:
            days, (lower, upper) = chart.forecast.days, chart.bounds
            x, y = np.r_[days, days[::-1]], np.r_[lower, upper[::-1]]
            outline = pg.arrayToQPath(x[np.isfinite(y)], y[np.isfinite(y)])
        self.band.setPath(outline)
        self.band.setBrush(faded(c.accent, 0.2))
        self.name_axes("", chart.subject)
        self.frame(*chart.ranges)
        shown = {
            ("━ history   ", c.text): len(chart.history.days) > 1,
            ("●━ past forecasts   ", c.of(part)): chart.past,
            ("━ forecast   ", c.accent): len(chart.forecast.days),
        }
        return [entry for entry, is_shown in shown.items() if is_shown]
