"""The training and validation error against one setting."""

import numpy as np
from PySide6.QtCore import QPointF

from talweg.analysis.drawing import log_height, padded_range, steady_range
from talweg.training.tuning.variants import SWEEPS
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.marks import Marks, VerticalLine
from talweg_app.panels.panel import PART_NAMES, Panel, PanelContext
from talweg_app.theme import colors, theme
from talweg_app.widgets.basics import Caption, button
from talweg_app.widgets.layouts import row
from talweg_app.widgets.plot import Plot


class SweepPanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        document, runs = context.session.document, context.session.runs
        self._document, self._runs = document, runs
        self._indexes: list[int] = []
        self._drawn: dict[str, Array] = {}
        self.plot, self.caption = Plot("Error against the swept setting"), Caption()
        self.plot.setToolTip("Click a point to see its run in the other panels.")
        self.plot.set_log(x=True, y=True)
        self.lines = {part: self.plot.line() for part in PART_NAMES}
        self.dots = {part: self.plot.dots() for part in PART_NAMES}
        self.marks = self.plot.add(Marks(), 3)
        self.use = button("Use", "Make the marked run the model, with its settings.", self._use)
        self.lay_out([], self.plot, row(self.caption, self.use))
        self.plot.clicked.connect(self._look_at)
        document.runs_changed.connect(self.refresh)

    def draw(self, moment: Moment) -> None:
        project, c = self._document.project, colors()
        swept = sorted((run.swept, i) for i, run in enumerate(project.runs) if run.swept)
        if not swept:
            self.say("Compare, in the menu bar, sweeps one setting and plots the errors here.")
            return
        setting, self._indexes = swept[0][0][0], [index for _, index in swept]
        values = np.array([value for (_, value), _ in swept])
        snapshots = [project.runs[index].snapshot for index in self._indexes]
        self._drawn, x, heights = {setting: values}, log_height(values), []
        for part in PART_NAMES:
            errors = np.array([run.error_when_kept(part) for run in snapshots])
            self._drawn[f"{part}_loss"], known = errors, np.isfinite(errors)
            heights.append(log_height(errors)[known])
            self.lines[part].draw(x[known], heights[-1], c.of(part), 2)
            size = 8 * theme().scale
            self.dots[part].setData(x[known], heights[-1], size=size, brush=c.of(part), pen=None)
        across = padded_range(log_height(np.r_[SWEEPS[setting], values]), 0.05)
        self.plot.frame(across, steady_range(np.concatenate(heights), None))
        self.plot.name_axes(setting.replace("_", " "), "")
        marked = np.equal(self._indexes, -1 if project.current is None else project.current)
        self.marks.show_marks([], [VerticalLine(at, c.text, "") for at in x[marked]])
        self.use.setVisible(bool(marked.any()) and snapshots[0].has_validation)
        self.use.setText("".join(f"Use {value:g}" for value in values[marked]))
        if snapshots[0].has_validation:
            named = ((f"━ {name}   ", c.of(part)) for part, name in PART_NAMES.items())
            self.caption.say(*named, "at the kept weights")
        else:
            self.caption.say(
                ("━ training   ", c.train), ("No validation rows to choose by.", c.warning)
            )
        self.reveal()

    def columns(self) -> dict[str, Array]:
        return self._drawn

    def _look_at(self, point: QPointF) -> None:
        x = self.dots["train"].data["x"]
        self._runs.look_at(self._indexes[int(np.abs(x - point.x()).argmin())])

    def _use(self) -> None:
        if (current := self._document.project.current) is not None:
            self._runs.restore(current)
            self._runs.choose(current)
