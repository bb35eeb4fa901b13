"""The error after a short trial of each learning rate."""

import numpy as np

from talweg.analysis.drawing import log_height, padded_range
from talweg.training.tuning.rate_finder import NO_RATE_HELPS, RATES, STEPS
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.marks import Band, Marks, VerticalLine
from talweg_app.panels.panel import Panel, PanelContext
from talweg_app.theme import colors, theme
from talweg_app.widgets.basics import Caption, button
from talweg_app.widgets.layouts import row
from talweg_app.widgets.plot import Plot


class RatesPanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        comparisons = context.session.comparisons
        self._experiments = comparisons
        self.plot, self.caption = Plot("Error against learning rate"), Caption()
        self.line, self.dots, self.start = self.plot.line(), self.plot.dots(), self.plot.line()
        self.marks = self.plot.add(Marks(), 3)
        self.plot.set_log(x=True, y=True)
        self.plot.name_axes("learning rate", "")
        self.use = button("Use", "Set the learning rate to this.", comparisons.use_suggested_rate)
        self.lay_out([], self.plot, row(self.caption, self.use))
        comparisons.trials_changed.connect(self.refresh)

    def draw(self, moment: Moment) -> None:
        trials, c = self._experiments.trials, colors()
        if trials is None:
            self.say("Find a learning rate, on the Training tab, plots its short trials here.")
            return
        x, finite = log_height(trials.rates), np.isfinite(trials.errors)
        *heights, start = log_height(np.r_[trials.errors, trials.start])
        y = np.array(heights)
        across = padded_range(log_height(np.array(RATES)), 0.04)
        self.line.draw(x[finite], y[finite], c.train, 2)
        self.dots.setData(x[finite], y[finite], size=7 * theme().scale, brush=c.train, pen=None)
        self.start.draw(across, (start, start), c.muted, dashed=True)
        self.plot.frame(across, padded_range(np.r_[y.clip(max=start + 1), start], 0.08))
        diverged = (
            [Band(x[~finite].min(), across[1], c.error, "diverged")] if not all(finite) else []
        )
        rules = [
            VerticalLine(at, c.text, "suggested") for at in x[trials.rates == trials.suggestion]
        ]
        self.marks.show_marks(diverged, rules)
        self.use.setVisible(trials.suggestion is not None)
        self.use.setText(f"Use {trials.suggestion or 0:g}")
        if trials.suggestion is None and len(x) == len(RATES):
            self.caption.say((NO_RATE_HELPS, c.warning))
        else:
            self.caption.say((f"━ training error after {STEPS} steps", c.train), "   ╌ before")
        self.reveal()

    def columns(self) -> dict[str, Array]:
        trials = self._experiments.trials
        return {"learning_rate": trials.rates, "train_loss": trials.errors} if trials else {}
