"""The experiments on a stalled run: their curves fan out from its own, beside what came of each."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QBrush, QColor, QHideEvent, QShowEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from talweg.analysis.diagnosis import ExperimentResult
from talweg.analysis.diagnosis.verdict import error_text
from talweg.analysis.drawing import envelope, fan, log_height, padded_range
from talweg.training import Snapshot
from talweg.values import Array
from talweg_app.controllers.diagnosis import FIX_TIP
from talweg_app.document import Moment
from talweg_app.panels.marks import Marks, VerticalLine
from talweg_app.panels.panel import NO_DATA, Panel, PanelContext
from talweg_app.theme import colors, faded, theme
from talweg_app.widgets.basics import Caption, button, described, tooltip
from talweg_app.widgets.keys import keeps_keys
from talweg_app.widgets.layouts import row
from talweg_app.widgets.plot import LinePool, Plot, pen

_POINTS = 120  # of each curve
_DECADES = 2  # below the stalled error; what lies further down is as good as zero
_NEAR = 10  # pixels from a curve, for pointing at it


class ExperimentsPanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        self._controller = controller = context.session.diagnosis
        self.results: list[ExperimentResult] = []  # as they are listed
        self._curves: list[Array] = []  # (2, points) for each
        self._pointed: int | None = None
        self.plot, self.caption = Plot("The training error of each experiment"), Caption()
        self.plot.name_axes("epoch", "training error")
        self.own, self.lines = self.plot.line(3), LinePool(self.plot, 1)
        self.ends, self.marks = self.plot.dots(4), self.plot.add(Marks(), 2)
        self.name = self.plot.add(pg.TextItem(anchor=(0, 1)), 5)
        self.list = described(QTreeWidget(), "Experiments", f"Click one to adopt it. {FIX_TIP}")
        self.list.setHeaderLabels(["Change", "Error", "Outcome"])
        tip = "The training error at the epoch that early stopping would keep."
        self.list.headerItem().setToolTip(1, tip)
        self.list.setRootIsDecorated(False)
        self.list.setMouseTracking(True)
        self.list.setCursor(Qt.CursorShape.PointingHandCursor)
        header = self.list.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        tip = "Try the usual remedies, although this run has not stalled."
        self.start = button("Run experiments", tip, controller.run_experiments)
        tip = (
            "Edit the network or a setting, then press this to try your version beside the others."
        )
        self.add_own = button("Try my change", tip, controller.try_own)
        halves, controls = (
            row(self.plot, self.list, spacing=8),
            row(self.caption, self.start, self.add_own),
        )
        halves.setStretch(0, 5)
        halves.setStretch(1, 4)
        controls.setStretch(0, 1)
        self.lay_out([], halves, controls)

        self.list.itemEntered.connect(
            lambda item: self._point_at(self.list.indexOfTopLevelItem(item))
        )
        self.list.itemClicked.connect(lambda item: self._adopt(self.list.indexOfTopLevelItem(item)))
        keeps_keys(self.list, {"Return": lambda: self._adopt(self.list.currentIndex().row())})
        self.plot.hovered.connect(lambda point: self._point_at(self._curve_near(point)))
        self.plot.clicked.connect(lambda point: self._adopt(self._curve_near(point)))
        controller.results_changed.connect(self.refresh)
        controller.changed.connect(self.refresh)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._controller.watch(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self._controller.watch(False)

    def draw(self, moment: Moment) -> None:
        diagnosis = self._controller.diagnosis
        if (run := diagnosis.stalled or moment.snapshot) is None or moment.dataset is None:
            waiting = "When a run stalls, the experiments that explain it appear here."
            self.show_nothing(NO_DATA if moment.run else waiting)
            return
        self.results = self._controller.results
        self._draw_curves(run, moment.fork)
        self._fill_list()
        self.start.setVisible(not self.results)
        self.start.setEnabled(not moment.live and run.epoch > 0)
        self.add_own.setVisible(bool(self.results))
        self.add_own.setEnabled(diagnosis.is_final)
        sample = f" They use {diagnosis.sample:,} of the training rows." if diagnosis.sample else ""
        key = f"━ same weights   ╌ fresh weights.   Click one to adopt it.{sample}"
        none = "This run has not stalled. Choose an earlier run under Compare to see its own."
        self.caption.say(
            none if not self.results else key if diagnosis.is_final else "Trying each change…"
        )
        self.reveal()

    def columns(self) -> dict[str, Array]:
        results = self.results
        names = np.array([result.fix.title for result in results], object)
        return {
            "change": names.repeat([len(result.epochs) for result in results]),
            "epoch": np.concatenate([[], *(result.epochs for result in results)]),
            "train_loss": np.concatenate([[], *(result.errors for result in results)]),
        }

    def _draw_curves(self, run: Snapshot, fork: int) -> None:
        history, stall = run.history, fork + run.epoch
        is_log = bool(history["train_loss"].min() > 0)  # a typed loss may be negative

        def curve(epochs: Array, errors: Array) -> Array:
            x, y = envelope(epochs, errors, _POINTS)
            return np.array([x, log_height(y) if is_log else y])

        own = curve(fork + history["epoch"], history["train_loss"])
        curves = [curve(stall + x, y) for x, y in (each.curve for each in self.results)]
        self._curves, right, bottom = fan(own, curves, _DECADES if is_log else np.inf)
        top = float(max(own[1, 0], own[1, -1]))
        self.plot.set_log(y=is_log)
        low, high = padded_range(np.array([bottom, top]), 0.06, 0.2)
        self.plot.frame(
            (fork, right + 0.02 * (right - fork)),
            (low - 0.06 * (high - low), high + 0.1 * (high - low)),
        )
        self.own.join(own.T, colors().train, 3)
        self.marks.show_marks(
            [], [VerticalLine(stall, colors().muted, f"epoch {stall:,}")] if curves else []
        )
        self._style_curves()

    def _color(self, result: ExperimentResult) -> str:
        if result.helps or result.effect == "running" or result.experiment.kind == "own":
            return colors().of_run(self._controller.color_place(result))
        return colors().muted

    def _style_curves(self) -> None:
        verdict = next(
            (i for i, each in enumerate(self.results) if self._controller.is_verdict(each)), None
        )
        is_pointing = self._pointed is not None and self._pointed < len(self.results)
        main, lines = self._pointed if is_pointing else verdict, self.lines.take(len(self.results))
        for index, (line, result) in enumerate(zip(lines, self.results, strict=True)):
            is_faint = self._color(result) == colors().muted or is_pointing
            color = (
                self._color(result)
                if index == main
                else faded(self._color(result), 0.35 if is_faint else 0.8)
            )
            line.join(self._curves[index].T, color, 3 if index == main else 1.3, result.run is None)
            line.setZValue(2 if index == main else 1)
        self.ends.setData(
            pos=np.array([each[:, -1] for each in self._curves]).reshape(-1, 2),
            brush=[self._color(result) for result in self.results] or None,
            size=7 * theme().scale,
            pen=pen(colors().card),
        )
        self.name.setVisible(main is not None)
        if main is not None:
            x, y = self._curves[main][:, -1]
            self.name.setFont(self.font())
            self.name.fill = QBrush(faded(colors().card, 0.85))
            self.name.setText(self.results[main].fix.title, self._color(self.results[main]))
            self.name.setAnchor((1 if x > sum(self.plot.ranges[0]) / 2 else 0, -0.1))
            self.name.setPos(x, y)

    def _fill_list(self) -> None:
        while self.list.topLevelItemCount() > len(self.results):
            self.list.takeTopLevelItem(self.list.topLevelItemCount() - 1)
        for index, result in enumerate(self.results):
            item, font = (
                self.list.topLevelItem(index) or QTreeWidgetItem(self.list),
                self.list.font(),
            )
            font.setBold(is_verdict := self._controller.is_verdict(result))
            error = error_text(result.error)
            title = "★ " * is_verdict + result.fix.title
            for place, text in enumerate([title, error, result.effect]):
                item.setText(place, text)
                item.setFont(place, font)
                item.setForeground(place, QColor(self._color(result)))
            item.setToolTip(0, tooltip(f"{result.fix.title}\nClick to adopt it. {FIX_TIP}"))

    def _curve_near(self, point: QPointF | None) -> int | None:
        if point is None or not self._curves:
            return None
        place, pixel = np.array([[point.x()], [point.y()]]), np.array(self.plot.box.viewPixelSize())
        gaps = [np.hypot(*((each - place) / pixel[:, None])).min() for each in self._curves]
        return int(np.argmin(gaps)) if min(gaps) <= _NEAR else None

    def _point_at(self, index: int | None) -> None:
        if index != self._pointed:
            self._pointed = index
            self._style_curves()

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def _adopt(self, index: int | None) -> None:
        if index is not None and 0 <= index < len(self.results):
            self._controller.adopt(self.results[index])
