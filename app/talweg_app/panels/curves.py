"""Training against validation, epoch by epoch, beside any other runs that are shown."""

import numpy as np
from PySide6.QtCore import QPointF

from talweg.analysis.drawing import Range, envelope, log_height, steady_range
from talweg.analysis.evaluation.differences import SYMBOLS, unlike_in_curves
from talweg.analysis.evaluation.metrics import has_rare_class
from talweg.analysis.health.plateaus import plateaus
from talweg.training import Snapshot, TrainingSettings
from talweg.training.history import COLUMNS, History
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.marks import Band, Marks, VerticalLine
from talweg_app.panels.panel import PART_NAMES, Panel, PanelContext
from talweg_app.theme import colors, faded, theme
from talweg_app.widgets.basics import Caption, Choice, Toggle, described
from talweg_app.widgets.layouts import STRETCH, wrapping_row
from talweg_app.widgets.legend import Legend
from talweg_app.widgets.plot import NOTHING, LinePool, Plot

_MOST_POINTS, _MOST_MEMBERS = 400, 10
_CLOCKS = {"epoch": "Epochs", "passes": "Passes", "seconds": "Seconds"}
_CLOCK_AXES = {"epoch": "epoch", "passes": "passes over the data", "seconds": "seconds of training"}


class CurvesPanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        self._rewind = context.session.trainer.rewind
        self.measure = Choice({"loss": "Error", "score": "Accuracy"})
        self.clock = Choice(_CLOCKS)
        self.parts = Choice({"both": "Both", "train": "Training", "validation": "Validation"})
        described(self.measure, "Measure", "The error, or how often it is right.")
        described(self.clock, "Against", "A line search makes many passes in one epoch.")
        described(self.parts, "Parts", "Which curves to draw. Other runs' validation is dashed.")
        self.log = Toggle("Log", "A logarithmic scale spreads out the small errors.", on=True)
        self.add_options(measure=self.measure, clock=self.clock, parts=self.parts, log=self.log)
        self.caption, self.legend = Caption(), Legend()
        self.plot = Plot("Training and validation curves")
        self.lines = {part: self.plot.line(1) for part in PART_NAMES}
        self.others, self.members = LinePool(self.plot), LinePool(self.plot, -1)
        self.marks = self.plot.add(Marks(), 3)
        controls = wrapping_row(self.measure, self.clock, self.parts, self.log, STRETCH, spacing=4)
        self.lay_out([controls], self.plot, self.caption, self.legend)
        self._plateaus: tuple[Snapshot, list[tuple[int, int]]] | None = None
        self._logarithmic = False
        self._hovered: float | None = None
        self._ranges: tuple[object, Range, Range] | None = None
        self._others_drawn: tuple[object, Array] = None, NOTHING
        self.plot.hovered.connect(self._hover)
        self.plot.pressed.connect(self._scrub)

    def draw(self, moment: Moment) -> None:
        snapshot = moment.run
        if snapshot is None and not moment.others:
            self.say("Press Train to see the training and validation errors, epoch by epoch.")
            return
        first = snapshot or moment.others[0][1].snapshot
        head, dataset = first.plan.heads[0], moment.dataset
        scores = {"score": "Accuracy" if head.classes else "R²"}
        # With a rare class, accuracy misleads. The Scores panel has better measures.
        flatters = snapshot and dataset and has_rare_class(dataset.class_shares(head.targets[0]))
        has_score = not (flatters or first.encoder.horizon)
        self.measure.offer({"loss": "Error", **(scores if has_score else {})})
        self.log.setEnabled(self.measure.value == "loss")
        # A typed loss may be negative.
        is_negative = snapshot is not None and snapshot.history["train_loss"].min() < 0
        self._logarithmic = self.log.value and self.measure.value == "loss" and not is_negative
        self.plot.set_log(y=self._logarithmic)
        self.plot.name_axes(
            _CLOCK_AXES[self.clock.value],
            "error" if self.measure.value == "loss" else "accuracy" if head.classes else "R²",
        )
        points = [self._draw_others(moment, first)]
        for part, line in self.lines.items():
            if snapshot is None or part not in self._parts_of(snapshot):
                line.erase()
                continue
            most = _MOST_POINTS // 4 if moment.full_speed else _MOST_POINTS
            points.append(self._curve(snapshot.history, part, moment.fork, most))
            line.join(points[-1].T, colors().of(part), 2)
        points += self._draw_members(moment)
        self._frame(*np.hstack(points))
        self._annotate()
        self.reveal()

    def columns(self) -> dict[str, Array]:
        moment = self.moment
        runs = [(moment.name, moment.run), *((r.name, r.snapshot) for _, r in moment.others)]
        histories = [(name, run.history) for name, run in runs if run]
        names = np.concatenate([[name] * len(history) for name, history in histories])
        rows = np.concatenate([history.rows[:, : len(COLUMNS)] for _, history in histories])
        return {"run": names, **dict(zip(COLUMNS, rows.T, strict=True))}

    def _parts_of(self, snapshot: Snapshot) -> list[str]:
        if not snapshot.has_validation:
            return ["train"]
        return list(PART_NAMES) if self.parts.value == "both" else [self.parts.value]

    def _start(self, fork: int) -> int:
        """Where a curve starts: at a branch's fork on the epoch axis, and at 0 on other axes."""
        return fork if self.clock.value == "epoch" else 0

    def _draw_members(self, moment: Moment) -> list[Array]:
        """Draws the curves of an ensemble's members faintly, behind their mean."""
        run, points = moment.ensemble, []
        shown = range(min(run.count, _MOST_MEMBERS)) if run else ()
        wanted = [(run.history.of_member(i), p) for i in shown if run for p in self._parts_of(run)]
        for line, (history, part) in zip(self.members.take(len(wanted)), wanted, strict=True):
            points.append(self._curve(history, part, moment.fork, _MOST_POINTS // 4))
            line.join(points[-1].T, faded(colors().of(part), 0.3))
        return points

    def _curve(self, history: History, part: str, fork: int, most: int) -> Array:
        """The x and y of one part's curve, thinned for drawing, (2, points)."""
        x, y = envelope(history[self.clock.value], history[f"{part}_{self.measure.value}"], most)
        return np.array([x + self._start(fork), log_height(y) if self._logarithmic else y])

    def _plateaus_of(self, snapshot: Snapshot) -> list[tuple[int, int]]:
        """A run's plateaus. During training they are found anew once it has grown by 2%."""
        known = self._plateaus
        is_recent = known and self.moment.live and snapshot.epoch < 1.02 * known[0].epoch
        if not (known and is_recent and known[0].is_same_run(snapshot)):
            known = self._plateaus = snapshot, plateaus(snapshot.history)
        return known[1]

    def _draw_others(self, moment: Moment, first: Snapshot) -> Array:
        """Draws the other runs' curves, and returns their points, (2, points).

        They hold still while the current run trains. Runs that are not comparable are only named.
        """
        c = colors()
        key = moment.others, first.plan, self.view_state(), c, theme().scale
        if key != self._others_drawn[0]:
            odd = {
                i: unlike_in_curves(run.snapshot, first, self.measure.value)
                for i, run in moment.others
            }
            alike = [(i, run) for i, run in moment.others if not odd[i]]
            wanted = [(i, run, part) for i, run in alike for part in self._parts_of(run.snapshot)]
            points = [np.empty((2, 0))]
            for line, (index, run, part) in zip(self.others.take(len(wanted)), wanted, strict=True):
                points.append(self._curve(run.snapshot.history, part, run.fork, _MOST_POINTS // 2))
                dashed = part == "validation" and self.parts.value == "both"
                line.join(points[-1].T, c.of_run(index), 1 if dashed else 1.5, dashed)
            self._others_drawn = key, np.hstack(points)
            self.legend.show_entries(
                [
                    (f"{run.name}: {odd[i]}", c.muted) if odd[i] else (run.name, c.of_run(i))
                    for i, run in moment.others
                ]
            )
        return self._others_drawn[1]

    def _frame(self, x: Array, heights: Array) -> None:
        """Sets the axes' ranges.

        They grow in jumps during training, so that the axes hold still.
        """
        kind, live = self.view_state(), self.moment.live
        before = self._ranges if live and self._ranges and self._ranges[0] == kind else None
        right = max(float(x.max()), 0.01 if self.clock.value == "seconds" else 10)
        if live:
            right = before[1][1] if before and right <= before[1][1] < 2 * right else 1.5 * right
        self._ranges = kind, (-right / 40, right), steady_range(heights, before and before[2])
        low, high = self._ranges[2]
        # The marks' captions get two lines of their own, above every curve.
        share = min(0.3, 2 * self.fontMetrics().height() / max(1, self.plot.box.height()))
        self.plot.frame(self._ranges[1], (low, high + (high - low) * share / (1 - share)))

    def _annotate(self) -> None:
        c, snapshot, point = colors(), self.moment.run, self.moment.checkpoint
        if snapshot is None or point is None:
            self.marks.show_marks([], [])
            self.caption.say()
            return
        history, best, start = snapshot.history, snapshot.best.epoch, self._start(self.moment.fork)

        def x(epoch: int) -> float:
            return start + history.clock_at(epoch, self.clock.value)

        bands = [Band(x(a), x(b), c.plateau, "plateau") for a, b in self._plateaus_of(snapshot)]
        rules = [
            VerticalLine(x(change.epoch), c.text, f"{SYMBOLS[change.setting]} {change.new:g}")
            for change in snapshot.changes
        ]
        if snapshot.has_validation:
            whose = f"{self.moment.name.split(' from ')[0]}: " if self.moment.others else ""
            since = f"{start:,} + " if start else ""
            dot, first = None, min(snapshot.best_epochs)  # an ensemble's members may differ
            if "validation" in self._parts_of(snapshot) and first == best:
                dot = history.at(best, f"validation_{self.measure.value}")
                dot = float(log_height(np.array([dot]))[0]) if self._logarithmic else dot
            caption = f"{whose}best {since}{f'{first:,}–' if first < best else ''}{best:,}"
            rules.insert(0, VerticalLine(x(best), c.validation, caption, dot=dot))
        if snapshot.stops_early:
            end = snapshot.schedule.early_stop_epoch(best)
            bands.append(Band(x(best), x(end), c.validation, "patience", strip=True))
        index = history.index_near(point.epoch)
        if self.moment.rewound:
            rules.append(VerticalLine(x(point.epoch), c.accent, "", solid=True))
        if self._hovered is not None:
            index = history.index_near(self._hovered - start, self.clock.value)
            rules.append(VerticalLine(x(history["epoch"][index]), c.muted, "", solid=True))
        self.marks.show_marks(bands, rules)
        self._read_out(snapshot, index)

    def _read_out(self, snapshot: Snapshot, index: int) -> None:
        history, measure = snapshot.history, self.measure.value
        style = ".1%" if measure == "score" and snapshot.plan.heads[0].classes else ".4g"
        whose = f"{self.moment.name}, epoch" if self.moment.others else "Epoch"
        words: list[str | tuple[str, str]] = [f"{whose} {int(history['epoch'][index]):,}"]
        for part in self._parts_of(snapshot):
            sampled = part == "train" and snapshot.train_sample < snapshot.train_rows
            name = PART_NAMES[part] + (f" (sample of {snapshot.train_sample:,})" if sampled else "")
            value = history[f"{part}_{measure}"][index]
            words.append((f"   ━ {name} {value:{style}}", colors().of(part)))
        for change in snapshot.changes:
            if self._hovered is not None and change.epoch == history["epoch"][index]:
                title = TrainingSettings.model_fields[change.setting].title
                words.append(f"   {title}: {change.old:g} → {change.new:g}")
        self.caption.say(*words)

    def _hover(self, point: QPointF | None) -> None:
        self._hovered = None if point is None else point.x()
        self._annotate()

    def _scrub(self, point: QPointF) -> None:
        if snapshot := self.moment.run:
            history, x = snapshot.history, point.x() - self._start(self.moment.fork)
            self._rewind(history["epoch"][history.index_near(x, self.clock.value)])
