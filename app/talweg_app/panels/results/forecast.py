"""The model's forecast for each series and their total, beside its error at each distance ahead."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from talweg.analysis.decisions.forecasting.chart import (
    Chart,
    chart_of,
    past_forecasts_of,
    series_titles,
    total_title,
)
from talweg.analysis.decisions.forecasting.table import forecast_columns
from talweg.analysis.drawing import padded_range
from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.backtest import Backtest
from talweg.analysis.evaluation.forecasts import Forecast, series_code
from talweg.data import Source, TableFile
from talweg.errors import DataError, TalwegError
from talweg.files.kept_model import KeptModel, history_for
from talweg.files.spreadsheet import save_table
from talweg.progress import Progress
from talweg.series.histories import Histories, Windows
from talweg.training import Model
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.forecast_plot import ForecastPlot
from talweg_app.panels.panel import ModelPanel, PanelContext
from talweg_app.panels.results.rows import LEVELS
from talweg_app.theme import colors, theme
from talweg_app.widgets.basics import Caption, Choice, button, described, label
from talweg_app.widgets.layouts import STRETCH, column, row, wrapping_row
from talweg_app.widgets.plot import Plot
from talweg_app.workers import Query

_File = tuple[TableFile, bytes | None]


@dataclass(frozen=True, eq=False)
class _Found:
    kept: KeptModel
    forecast: Forecast | None
    histories: Histories | None
    tested: tuple[Model, Windows] | None
    notes: tuple[str, ...]


class ForecastPanel(ModelPanel):
    is_of_workbook = False

    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        self._document, self._scores = context.session.document, context.session.scores
        self._file: _File | None = None
        self._file_follows: Source | None = None
        self.reading = Query[_Found]("forecasting", self)
        self._charting = Query[Chart]("the forecast's chart", self)
        context.watch(self.reading, "Forecasting…")
        self.series = described(Choice().shrinkable(), "Series", "Which series to show.")
        self.series.setMinimumContentsLength(16)
        tip = "The share of periods that fell within such a range, in the past forecasts."
        self.level = described(Choice(LEVELS), "Range", tip)
        self.mode = described(Choice(), "History", "The table that the forecast goes on from.")
        self.mode.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        tip = "Forecast from later history, or with the inputs that are known in advance."
        self.open = button("A newer file…", tip, context.outlets.choose_table)
        tip = "Save the forecast of every series with its dates, as CSV or xlsx."
        self.save = button("Save…", tip, context.outlets.save_predictions)
        self.plot, self.caption = ForecastPlot(), Caption()
        self.errors, self.errors_key = Plot("The error at each distance"), Caption()
        self._lines = {
            who: self.errors.line(z) for z, who in enumerate(("trivial", "theta", "network"))
        }
        self._dots = {who: self.errors.dots() for who in self._lines}
        self.notes = label(style="muted", wrap=True)
        both = row(
            column(self.plot, self.caption), column(self.errors, self.errors_key), spacing=16
        )
        both.setStretch(0, 5)
        both.setStretch(1, 2)
        controls = wrapping_row(
            self.series, self.level, self.mode, STRETCH, self.open, self.save, spacing=4
        )
        self.lay_out([controls], both, self.notes)
        self.add_options(series=self.series, level=self.level)
        self.mode.changed.connect(self.refresh)
        self._scores.changed.connect(self.refresh)
        self._document.opened.connect(self._forget_file)

    @property
    def source(self) -> TableFile | None:
        return self._file[0] if self._file else None

    def use_file(self, source: TableFile, content: bytes | None = None) -> None:
        chosen = self._document.project.chosen_run
        self._file = source, content
        self._file_follows = chosen.snapshot.design.source if chosen else None
        self.reading.forget()
        self.mode.offer({"": "From the training table", "file": f"From {source.title}"})
        self.mode.show_value("file")
        self.refresh()

    def draw(self, moment: Moment) -> None:
        run = moment.chosen
        if run is None or not run.snapshot.encoder.horizon:
            self.show_nothing("Train a network on dated series to see their forecast.")
            return
        if moment.chosen_is_live or not (run.scores and run.scores.backtest):
            self.show_nothing("The forecast appears here when training pauses or ends.")
            return
        if self._file and run.snapshot.design.source != self._file_follows:
            self._forget_file()  # it was newer than another table
        self.mode.setVisible(self._file is not None)
        self.level.setVisible(run.scores.backtest.ranges is not None)
        self._show_errors(run.scores.backtest, series_code(run.snapshot.encoder).calendar.name)
        file, known = self._file if self.mode.value == "file" else None, self._scores.assessment()
        if (question := (run.snapshot, known, file)) != self.reading.key:
            job = partial(_found, KeptModel(self._document.to_save()), known, file)
            self.reading.ask(question, job, self._show, self._refuse)
        elif self.reading.answer:
            self._show(self.reading.answer)

    def columns(self) -> dict[str, Array]:
        found = self.reading.answer
        if not (found and found.forecast and self.save.isEnabled()):
            return {}
        code = series_code(found.kept.model.encoder)
        return forecast_columns(found.forecast, code, found.kept.run.scores, self._level)

    def saver(self, path: Path) -> "partial[None]":
        return partial(save_table, self.columns(), path)

    @property
    def _level(self) -> float | None:
        return float(self.level.value) if self.level.value and not self.level.isHidden() else None

    def _forget_file(self) -> None:
        self._file = None
        self.mode.offer({})
        self.refresh()

    def _show(self, found: _Found) -> None:
        code, card = series_code(found.kept.model.encoder), found.kept.card()
        assert card.backtest
        titles = series_titles(found.forecast or found.histories)
        total = {"all": total_title(code)} if len(titles) > 1 else {}
        self.series.offer(total | {str(index): title for index, title in enumerate(titles)})
        self.series.setVisible(len(titles) > 1)
        self.save.setEnabled(found.forecast is not None)
        self.notes.setText(" ".join(found.notes[:3]))
        self.notes.setVisible(bool(found.notes))
        series = None if self.series.value == "all" else int(self.series.value)
        parts = found.histories, found.forecast, card.backtest.ranges, self._level, found.tested
        question = found, series, self._level, colors(), theme().scale
        self._charting.ask(question, partial(chart_of, code, series, *parts), self._show_chart)

    def _show_chart(self, chart: Chart) -> None:
        key = self.plot.show_chart(chart, "test")
        self.caption.say(*key, f"The band is its {self.level.currentText()}." * bool(chart.bounds))
        self.reveal()

    def _show_errors(self, past: Backtest, period: str) -> None:
        c, errors = colors(), {who: np.array(x, float) for who, x in past.by_distance.items()}
        distances = np.arange(1, 1 + len(errors["network"]))
        tints = {"network": c.test, "theta": c.forecasts, "trivial": c.muted}
        for who, line in self._lines.items():
            line.draw(distances, errors[who], tints[who], 2)
            size = 5 * theme().scale * (len(distances) < 30)
            self._dots[who].setData(distances, errors[who], size=size, brush=tints[who], pen=None)
        self.errors.name_axes(f"{period}s ahead", f"past error ({past.measure.upper()})")
        heights = np.concatenate([[0], *errors.values()])
        self.errors.frame(padded_range(distances, 0.04), (0, padded_range(heights, 0.1)[1]))
        names = "━ network  ", "━ Theta  ", "━ as last season"
        self.errors_key.say(*zip(names, tints.values(), strict=True))

    def _refuse(self, problem: TalwegError) -> None:
        self.mode.show_value("")
        self._document.refuse(problem)
        if self._file:
            self._forget_file()
        else:
            self.say(str(problem))


def _found(
    kept: KeptModel, known: Assessment | None, file: _File | None, progress: Progress
) -> _Found:
    kept.known_table = known.dataset.table if known else None
    if file:
        table = history_for(file[0], progress, file[1])
        forecast, histories = kept.forecast(table, progress)
        return _Found(kept, forecast, histories, None, (*forecast.notes, *table.notes))
    histories, tested = past_forecasts_of(known) if known else (None, None)
    found = _Found(kept, None, histories, tested, ())
    try:
        forecast = kept.forecast(None, progress)[0]
    except DataError as problem:  # the past can be shown without the inputs for the future
        if known is None:
            raise
        return replace(found, notes=(str(problem),))
    return replace(found, forecast=forecast, notes=forecast.notes)
