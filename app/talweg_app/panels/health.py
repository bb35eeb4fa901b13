"""Each layer over time, what goes into an activation, the curvature, and the findings."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QResizeEvent

from talweg.analysis.drawing import Range, evenly, log_height, padded_range, steady_range
from talweg.analysis.health.layer_statistics import Health, HealthWatch
from talweg.data import Dataset
from talweg.progress import Progress
from talweg.training import Snapshot
from talweg.training.history import Checkpoint
from talweg.values import Array
from talweg_app.controllers.diagnosis import FIX_TIP
from talweg_app.document import Moment
from talweg_app.panels.marks import Marks, VerticalLine
from talweg_app.panels.panel import NO_DATA, Panel, PanelContext
from talweg_app.panels.reach import ReachPlot
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import Caption, Choice, button, described, label
from talweg_app.widgets.color_bar import HEIGHT_COLORS, ColorBar
from talweg_app.widgets.layouts import holding, row, wrapping_row
from talweg_app.widgets.plot import Plot, pen
from talweg_app.workers import Query

_MEASURES = {"gradient": "Gradient norm", "saturated": "% saturated", "dead": "% dead"}
_THROUGH_TIME = {"reach": "Gradient through time"}  # for sequences
_ABSENT = {
    "gradient": "Every layer is frozen.",
    "saturated": "No activation here can saturate, as tanh can.",
    "dead": "No activation here can die, as ReLU can.",
}
_ROOMY = 24  # lines of text; below it, the banner alone shows the first finding
_MOST_FINDINGS = 2
_COLUMNS = 300  # the number of columns in the heat map


class _Measured(NamedTuple):
    health: Health
    curvature: str


class HealthPanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        diagnosis = context.session.diagnosis
        self._diagnosis, self._watch = diagnosis, HealthWatch()
        self._canvas = context.canvas
        self._query = Query[_Measured]("health", self)
        self._heights: Range | None = None
        self._chosen = ""  # the activation shown; the one at fault until the user picks one
        self.measure, self.activation = Choice(), Choice().shrinkable()
        described(
            self.measure,
            "Measure",
            "The size of each layer's gradient, the share of values in an activation's flat "
            "tails, or the share of its units that give 0 for every row. For a sequence, also "
            "how much of the last step's gradient reaches each earlier step.",
        )
        described(
            self.activation, "Activation", "The activation whose inputs are drawn over its curve."
        )
        self.add_options(measure=self.measure)
        self.activation.changed.connect(self._choose)
        self.plot, self.histogram = Plot("Each layer over time"), Plot("An activation's inputs")
        self.plot.name_axes("epoch", "")
        self.reach = ReachPlot()
        self.heat, self.marks = (
            self.plot.add(pg.ImageItem(axisOrder="row-major")),
            self.plot.add(Marks(), 3),
        )
        self.heat.setLookupTable(HEIGHT_COLORS)
        self.plot.box.invertY()  # the first layer on top
        self.bars = self.histogram.add(pg.PlotCurveItem(antialias=True))
        self.curve = self.histogram.line(1)
        self.bar, self.sample = ColorBar(), Caption()
        self.curvature = label(style="muted", wrap=True)
        described(
            self.curvature,
            "Curvature",
            "How the error bends along its most and least curved directions. Below zero it bends "
            "down, so there is a way out. Steps diverge above a rate of 2 (1 + momentum) over "
            "the greatest curvature.",
        )
        self.words = [label(wrap=True) for _ in range(_MOST_FINDINGS)]
        self.fixes = [button("Fix", FIX_TIP, partial(self._fix, i)) for i in range(_MOST_FINDINGS)]
        self._findings = []
        for words, fix in zip(self.words, self.fixes, strict=True):
            line = row(words, fix)
            line.setStretchFactor(words, 1)
            self._findings.append(holding(line))
        controls, plots = wrapping_row(self.measure, self.sample, self.activation), row(spacing=0)
        controls.setStretchFactor(self.sample, 1)
        self.activation.setMinimumContentsLength(9)
        plots.addWidget(self.reach, 3)
        plots.addWidget(self.plot, 3)
        plots.addWidget(self.bar)
        plots.addWidget(self.histogram, 2)
        self.lay_out([*self._findings, controls], plots, self.curvature)
        self.plot.setToolTip("Click a layer to select it on the canvas.")
        self.plot.clicked.connect(self._reveal)
        diagnosis.changed.connect(self.refresh)

    def draw(self, moment: Moment) -> None:
        snapshot, dataset, point = moment.snapshot, moment.dataset, moment.checkpoint
        if snapshot is None or dataset is None or point is None:
            waiting = "Press Train to see each layer's gradient, and its saturated and dead units."
            self.show_nothing(NO_DATA if snapshot else waiting)
            return
        job = partial(_measure, self._watch, snapshot, dataset, point, moment.live)
        self._query.turn_to(snapshot.start)
        self._query.ask(moment, job, self._show, rest=moment.rest)
        self._draw_findings()
        if self.health is None:
            self.say("Measuring each layer…")

    @property
    def health(self) -> Health | None:
        return self._query.answer.health if self._query.answer else None

    def columns(self) -> dict[str, Array]:
        if self.health is None:
            return {}
        if self.measure.value in _THROUGH_TIME:
            return self.reach.columns
        labels, found = self.health.snapshot.plan.graph.labels, {"epoch": self.health.epochs}
        for measure, series in self.health.series.items():
            for node, values in series.items():
                name = f"{measure} {labels[node]}"
                found[f"{name} ({node})" if name in found else name] = values
        return found

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._draw_findings()

    def _show(self, found: _Measured) -> None:
        health = found.health
        self.measure.offer((_THROUGH_TIME if health.reach else {}) | _MEASURES)
        is_of_time = self.measure.value in _THROUGH_TIME
        self.reach.setVisible(is_of_time)
        for widget in (self.plot, self.bar):
            widget.setVisible(not is_of_time)
        if is_of_time:
            self.sample.say(*self.reach.show_health(health))
        else:
            self._draw_series(health)
        self._draw_signals(found.health)
        self.curvature.setText(found.curvature)
        self.reveal()

    def _draw_series(self, health: Health) -> None:
        c, measure, plan = colors(), self.measure.value, health.snapshot.plan
        series, logarithmic = health.series[measure], measure == "gradient"
        values = np.array(list(series.values())).reshape(len(series), len(health.epochs))
        heights = log_height(values) if logarithmic else 100 * values
        if logarithmic:
            self._heights = steady_range(heights, self._heights if self.moment.live else None)
        levels, right = (logarithmic and self._heights) or (0, 100), max(1, int(health.epochs[-1]))
        self.heat.setVisible(bool(series))
        if series:
            self.heat.setImage(evenly(health.epochs, heights, _COLUMNS), levels=levels)
            self.heat.setRect(QRectF(0, 0, right, len(series)))
        self.bar.show_levels(levels, logarithmic=logarithmic)
        names = [(i + 0.5, plan.graph.labels[node][:16]) for i, node in enumerate(series)]
        fitting = max(1, int(self.plot.box.height() / self.fontMetrics().height()))
        self.plot.name_rows(names[:: 1 + max(0, len(names) - 1) // fitting])
        self.plot.frame((0, right), (0, max(1, len(series))))
        past = health.epoch < health.snapshot.epoch
        self.marks.show_marks(
            [], ([VerticalLine(health.epoch, c.accent, "", solid=True)] if past else [])
        )
        sampled = health.rows < health.snapshot.train_rows
        note = f"on a sample of {health.rows:,} rows" if sampled else ""
        self.sample.say(note if series else _ABSENT[measure])

    def _draw_signals(self, health: Health) -> None:
        c, labels = colors(), health.snapshot.plan.graph.labels
        at_fault = next((str(finding.node) for finding in self._diagnosis.findings), "")
        graph = health.snapshot.plan.graph
        gates = {gate: graph[gate].inputs[0] for gate, _ in graph.gates}  # named by their layers
        self.activation.offer({str(i): labels[gates.get(i, i)] for i in health.signals})
        self.activation.show_value(self._chosen or at_fault)
        for widget in (self.activation, self.histogram):
            widget.setVisible(bool(health.signals))
        if not health.signals:
            return
        signals = health.signals[int(self.activation.value)]
        low, high = signals.curve.min(), signals.curve.max()
        tops = low + (high - low) * signals.shares / signals.shares.max()  # as tall as the curve
        outline = signals.edges.repeat(2), np.r_[low, tops.repeat(2), low]
        self.bars.setData(*outline, pen=pen(c.train), fillLevel=low, brush=faded(c.train, 0.35))
        self.curve.draw(signals.along, signals.curve, c.text, 2)
        self.histogram.name_axes("its input", "")
        self.histogram.frame(padded_range(signals.edges, 0.02), padded_range(signals.curve, 0.06))

    def _draw_findings(self) -> None:
        findings = self._diagnosis.findings
        roomy = self.height() > _ROOMY * self.fontMetrics().height()
        for index, line in enumerate(self._findings):
            line.setVisible(index < len(findings) and (roomy or index > 0))
            if index < len(findings):
                fix = findings[index].fix
                self.words[index].setText(findings[index].message)
                self.fixes[index].setVisible(fix is not None)
                self.fixes[index].setText(fix.title if fix else "")
                self.fixes[index].setAccessibleName(fix.title if fix else "Fix")

    def _reveal(self, point: QPointF) -> None:
        nodes = list(self.health.series[self.measure.value]) if self.health else []
        if 0 <= point.y() < len(nodes):
            self._canvas.reveal(nodes[int(point.y())])

    def _choose(self) -> None:
        self._chosen = self.activation.value
        self.refresh()

    def _fix(self, index: int) -> None:
        for finding in self._diagnosis.findings[index : index + 1]:
            if finding.fix:
                self._diagnosis.apply(finding.fix)


def _measure(
    watch: HealthWatch,
    snapshot: Snapshot,
    dataset: Dataset,
    point: Checkpoint,
    live: bool,
    progress: Progress,
) -> Iterator[_Measured]:
    """Yields the layer statistics, and then the slower curvature.

    It runs on the worker's thread.
    """
    health = watch.health(snapshot, dataset, point, progress)
    if not live:
        yield _Measured(health, "Measuring the curvature…")
    if found := watch.stability(snapshot, dataset, point, progress):
        yield _Measured(health, f"Epoch {found.epoch:,}. {found.message}")
    else:
        yield _Measured(health, "No gradient trains this network, so curvature does not apply.")
