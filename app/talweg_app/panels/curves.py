"""Training against validation, epoch by epoch."""

import numpy as np
from PySide6.QtCore import QPointF

from talweg.analysis.drawing import Range, envelope, log_height, steady_range
from talweg.analysis.plateaus import plateaus
from talweg.training import Snapshot, TrainingSettings
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.marks import Band, Marks, Rule
from talweg_app.panels.panel import Panel
from talweg_app.theme import colors, theme
from talweg_app.widgets.basics import STRETCH, Caption, Choice, Toggle, column, described, row
from talweg_app.widgets.plot import NOTHING, Plot, pen

_MOST_POINTS = 500
_SYMBOLS = {"learning_rate": "η", "weight_decay": "λ"}
_PARTS = {"train": "training", "validation": "validation"}


class CurvesPanel(Panel):
    title = "Curves"

    def __init__(self) -> None:
        super().__init__()
        self.measure = described(Choice(), "Measure", "The error, or how often it is right.")
        self.measure.offer({"loss": "Loss", "score": "Accuracy"})
        self.log = Toggle("Log scale", "Spreads out the small errors.", on=True)
        self.add_options(measure=self.measure, log=self.log)
        self.caption = Caption()
        self.plot = Plot("Training and validation curves")
        self.lines = {part: self.plot.line() for part in _PARTS}
        self.best = self.plot.dots()
        self.marks = self.plot.add(Marks(), -1)
        self.body.setLayout(
            column(
                row(self.measure, self.log, STRETCH), self.plot, self.caption, margin=6, spacing=2
            )
        )
        self._hovered: float | None = None
        self._ranges: tuple[object, Range, Range] | None = None
        self.plot.hovered.connect(self._hover)
        self.recolor()

    def recolor(self) -> None:
        for part, line in self.lines.items():
            line.setPen(pen(colors().of(part), 2))

    def draw(self, moment: Moment) -> None:
        snapshot = moment.snapshot
        if snapshot is None:
            self.say("Press Train to see the training and validation errors, epoch by epoch.")
            return
        classify = bool(snapshot.plan.heads[0].classes)
        self.measure.setItemText(1, "Accuracy" if classify else "R²")
        self.log.setEnabled(self.measure.value == "loss")
        logarithmic = self.log.value and self.measure.value == "loss"
        history, epochs = snapshot.history, snapshot.history["epoch"]
        heights = {}
        for part, line in self.lines.items():
            values = history[f"{part}_{self.measure.value}"]
            heights[part] = (
                log_height(values) if logarithmic and not np.isnan(values[0]) else values
            )
            line.setData(*envelope(epochs, heights[part], _MOST_POINTS))
        self.plot.set_log(y=logarithmic)
        self.plot.name_axes("epoch", "")
        self._frame(snapshot, np.concatenate(list(heights.values())), logarithmic)
        at_best = history.index_near(snapshot.best.epoch)
        if snapshot.has_validation:
            self.best.setData(
                epochs[[at_best]],
                heights["validation"][[at_best]],
                size=10 * theme().scale,
                pen=pen(colors().card, 1.5),
                brush=colors().validation,
            )
        else:
            self.best.setData(NOTHING, NOTHING)
        self._annotate(snapshot)
        self.reveal()

    def _frame(self, snapshot: Snapshot, heights: Array, logarithmic: bool) -> None:
        """Ranges grow in jumps during training, so that the axes hold still."""
        kind = self.measure.value, logarithmic
        before = (
            self._ranges if self.moment.live and self._ranges and self._ranges[0] == kind else None
        )
        right = float(max(snapshot.epoch, 10))
        if self.moment.live:
            fits = before and right <= before[1][1] < 2 * right
            right = before[1][1] if before and fits else 1.5 * right
        self._ranges = (
            kind,
            (-right / 40, right),
            steady_range(heights, before[2] if before else None),
        )
        self.plot.frame(*self._ranges[1:])

    def _annotate(self, snapshot: Snapshot) -> None:
        c, best = colors(), snapshot.best.epoch
        bands = [Band(start, end, c.muted, "plateau") for start, end in plateaus(snapshot.history)]
        rules = [
            Rule(change.epoch, c.text, f"{_SYMBOLS[change.setting]} {change.new:g}")
            for change in snapshot.changes
        ]
        if snapshot.has_validation:
            rules.insert(0, Rule(best, c.validation, f"best {best:,}"))
        if snapshot.stops_early:
            end = best + snapshot.schedule.patience
            bands.append(Band(best, end, c.validation, "patience", strip=True))
        shown = snapshot.epoch if self._hovered is None else self._hovered
        if self._hovered is None and self.moment.checkpoint:
            shown = self.moment.checkpoint.epoch
        index = snapshot.history.index_near(shown)
        if self._hovered is not None:
            rules.append(Rule(snapshot.history["epoch"][index], c.muted, "", solid=True))
        self.marks.show_marks(bands, rules)
        self._read_out(snapshot, index)

    def _read_out(self, snapshot: Snapshot, index: int) -> None:
        history, measure = snapshot.history, self.measure.value
        as_share = measure == "score" and snapshot.plan.heads[0].classes
        parts: list[str | tuple[str, str]] = [f"Epoch {int(history['epoch'][index]):,}"]
        for part, name in _PARTS.items():
            value = history[f"{part}_{measure}"][index]
            if part == "train" and snapshot.train_sample < snapshot.train_rows:
                name = f"training (sample of {snapshot.train_sample:,})"
            if not np.isnan(value):
                parts.append(
                    (f"   ━ {name} {value:{'.1%' if as_share else '.4g'}}", colors().of(part))
                )
        for change in snapshot.changes:
            if self._hovered is not None and change.epoch == history["epoch"][index]:
                title = TrainingSettings.model_fields[change.setting].title
                parts.append(f"   {title}: {change.old:g} → {change.new:g}")
        self.caption.say(*parts)

    def _hover(self, point: QPointF | None) -> None:
        self._hovered = None if point is None else point.x()
        if self.moment.snapshot:
            self._annotate(self.moment.snapshot)
