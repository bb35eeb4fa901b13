"""The cut between two classes: dragged along a curve, typed, or set from the costs of mistakes."""

from functools import partial

from PySide6.QtCore import QPointF

from talweg.analysis.decisions.thresholds import Curve, ThresholdCurve, cut_of, threshold_words
from talweg.errors import TalwegError
from talweg.training import Model
from talweg.values import Array
from talweg.wording import quoted
from talweg_app.document import Moment
from talweg_app.panels.confusion import ConfusionMatrix
from talweg_app.panels.panel import ModelPanel, PanelContext
from talweg_app.theme import colors, theme
from talweg_app.widgets.basics import Caption, Choice, button, described, label
from talweg_app.widgets.fields import NumberBox
from talweg_app.widgets.layouts import STRETCH, row, wrapping_row
from talweg_app.widgets.plot import Plot, pen

_UNIT = (-0.03, 1.03), (-0.06, 1.06)
_AXES = {"precision": ("recall", "precision"), "roc": ("false positive rate", "true positive rate")}


class ThresholdPanel(ModelPanel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        self._runs = context.session.runs
        self._cuts: ThresholdCurve | None = None
        self._asked: object = None
        self._shown = 0.5
        self.curve = Choice({"precision": "Precision-recall", "roc": "ROC"})
        self.add_options(curve=described(self.curve, "Curve", "The curve to drag the point along."))
        self.value = self._box(
            "Threshold", "This class is predicted when its probability is at least this.", 0.01, 1
        )
        self.miss = self._box("Cost of a miss", "In any unit, such as dollars.", None, 1e12)
        self.alarm = self._box("Cost of a false alarm", "In the same unit.", None, 1e12)
        self._costs = {self.miss: 1.0, self.alarm: 1.0}
        self.reset = button("Reset", "Go back to the default threshold.", partial(self._set, None))
        self.plot, self.calibration = Plot("Curve of thresholds"), Plot("Calibration")
        self.matrix, self.caption = ConfusionMatrix(), Caption()
        self._line, self._handle = self.plot.line(), self.plot.dots()
        self._ideal, self._actual = self.calibration.line(), self.calibration.line(1)
        self._bins = self.calibration.dots(2)
        costs = label("   Cost of a miss"), self.miss, label("of a false alarm"), self.alarm
        controls = wrapping_row(
            self.curve, label("Threshold"), self.value, *costs, self.reset, STRETCH
        )
        thirds = row(self.plot, self.matrix, self.calibration, spacing=16)
        for index in range(3):
            thirds.setStretch(index, 1)
        self.lay_out([controls], thirds, self.caption)
        self.plot.pressed.connect(self._drag)
        self.plot.released.connect(lambda: self._set(self._shown))
        self.value.edited.connect(lambda chance, _: self._set(chance))
        for box in self._costs:
            box.edited.connect(partial(self._weigh, box))

    def draw(self, moment: Moment) -> None:
        waiting = "For two classes, a threshold can be set when training pauses or ends."
        run, self._cuts = moment.chosen, None
        if moment.live or not (run and run.scores):
            self.say(waiting)
            return
        model = run.snapshot.model()
        if run.scores.is_provisional and not run.scores.held_out:
            self.say(f"{threshold_words(model)} To choose a threshold, locate the table.".strip())
            return
        if run.snapshot.kept is not self._asked:
            self._asked = run.snapshot.kept
            costs = (model.threshold and model.threshold.costs) or (1.0, 1.0)
            self._costs = dict(zip(self._costs, costs, strict=True))
            for box, cost in self._costs.items():
                box.show_value(cost)
        try:
            self._show(ThresholdCurve.of(model, run.scores), model)
        except TalwegError as problem:
            self.say(str(problem))

    def columns(self) -> dict[str, Array]:
        points = self._cuts.curve(self._curve).T if self._cuts else ()
        return dict(zip(_AXES[self._curve], points, strict=False))

    @property
    def _curve(self) -> Curve:
        return "roc" if self.curve.value == "roc" else "precision"

    def _box(self, name: str, tip: str, step: float | None, most: float) -> NumberBox:
        box = described(
            NumberBox(whole=False, optional=False, step=step, bounds=(0, most)), name, tip
        )
        box.setFixedWidth(5 * self.fontMetrics().height())
        box.refused.connect(self._refuse)
        return box

    def _show(self, cuts: ThresholdCurve, model: Model) -> None:
        self._cuts, c, bins = cuts, colors(), cuts.calibration.points
        self._line.join(cuts.curve(self._curve), c.validation, 2)
        self._ideal.draw((0, 1), (0, 1), c.muted, dashed=True)
        self._actual.join(bins, c.validation, 2)
        self._bins.setData(pos=bins, size=7 * theme().scale, brush=c.validation, pen=None)
        self.plot.name_axes(*_AXES[self._curve])
        self.calibration.name_axes("probability given", "share that came true")
        for plot in (self.plot, self.calibration):
            plot.frame(*_UNIT)
        self.reset.setEnabled(model.threshold is not None)
        self._follow(cut.chance if (cut := cut_of(model)) else 0.5)
        self.reveal()

    def _follow(self, chance: float) -> None:
        assert self._cuts
        self._shown, cuts, c = chance, self._cuts, colors()
        outcome = cuts.at(chance)
        place = [outcome.place(self._curve)]
        self._handle.setData(pos=place, size=15 * theme().scale, brush=c.accent, pen=pen(c.card, 2))
        self.matrix.show_counts(cuts.code.classes, outcome.counts, c.validation)
        self.value.show_value(chance)
        self.caption.say(
            (
                f"It answers {quoted(cuts.code.classes[cuts.label])} at a probability of "
                f"{chance:.4g} or more. ",
                c.text,
            ),
            (f"On {outcome.counts.sum():,} held-out rows", c.validation),
            f": precision {outcome.precision:.1%}, recall {outcome.recall:.1%}. Drag the point. ",
            f"Probabilities are off by {cuts.calibration.error:.1%} on average.",
        )

    def _drag(self, point: QPointF) -> None:
        if self._cuts:
            self._follow(self._cuts.nearest(self._curve, (point.x(), point.y())))

    def _weigh(self, box: NumberBox, cost: float, *_: object) -> None:
        if self._cuts:
            costs = self._costs | {box: cost}
            try:
                self._runs.set_threshold(self._cuts.cheapest(*costs.values()))
                self._costs = costs
            except TalwegError as problem:
                self._refuse(str(problem))
            box.show_value(self._costs[box])

    def _set(self, chance: float | None) -> None:
        try:
            if self._cuts:
                self._runs.set_threshold(None if chance is None else self._cuts.threshold(chance))
        except TalwegError as problem:
            self._refuse(str(problem))

    def _refuse(self, reason: str) -> None:
        self.value.show_value(self._shown)
        self.caption.say((reason, colors().error))
