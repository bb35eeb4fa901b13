"""The error along the next step, or along the line from this run's weights to another's."""

from functools import partial

import numpy as np

from talweg.analysis.drawing import log_height, padded_range, steady_range
from talweg.analysis.surface.profiles import Profile, barrier_profile, step_profile
from talweg.training.comparability import share_surface
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.marks import Band, Marks, VerticalLine
from talweg_app.panels.panel import NO_DATA, PART_NAMES, Panel, PanelContext
from talweg_app.theme import colors, theme
from talweg_app.widgets.basics import Caption, Choice, described
from talweg_app.widgets.plot import Plot, pen
from talweg_app.workers import Query


class ProfilePanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        document = context.session.document
        self._document = document
        self._query = Query[Profile]("profile", self)
        tip = "Along the optimizer's next step, or to another run of the same network and data."
        self.towards = described(Choice().shrinkable(), "Line", tip)
        self.towards.changed.connect(self.refresh)
        self.plot, self.caption = Plot("Error along a line"), Caption()
        self.lines = {part: self.plot.line() for part in PART_NAMES}
        self.bracket, self.marks = self.plot.dots(), self.plot.add(Marks(), 3)
        self.lay_out([self.towards], self.plot, self.caption)
        document.runs_changed.connect(self.refresh)

    def draw(self, moment: Moment) -> None:
        snapshot, dataset, point = moment.snapshot, moment.dataset, moment.checkpoint
        if snapshot is None or point is None or dataset is None:
            waiting = "Press Train to see the error along each step, and between two runs."
            self.show_nothing(NO_DATA if snapshot else waiting)
            return
        others = {
            str(index): run
            for index, run in enumerate(self._document.project.runs)
            if run.snapshot is not snapshot
            and run.snapshot.count == 1
            and share_surface(snapshot, run.snapshot)
        }
        titles = {key: f"From {moment.name} to {run.name}" for key, run in others.items()}
        self.towards.offer({"step": "Along the next step", **titles})
        if other := others.get(self.towards.value):
            job = partial(barrier_profile, snapshot, other.snapshot, dataset)
            self._query.ask(
                (moment, other), job, partial(self._show_barrier, other.name), rest=moment.rest
            )
        else:
            step = partial(step_profile, snapshot, dataset, point)
            self._query.ask(
                moment, step, partial(self._show_step, point.epoch), self._fail, rest=moment.rest
            )

    def columns(self) -> dict[str, Array]:
        profile = self._query.answer
        return {"along": profile.along, **profile.errors} if profile else {}

    def _show_step(self, epoch: int, profile: Profile) -> None:
        c, around = colors(), profile.bracket
        self._show(profile, f"multiples of the step from epoch {epoch:,}", logarithmic=False)
        rates, errors = np.array(around or []).reshape(-1, 2).T
        size, outline = 9 * theme().scale, pen(c.card)
        self.bracket.setData(rates, errors, size=size, brush=c.accent, pen=outline)
        bands = (
            [Band(around[0].rate, around[2].rate, c.accent, "bracket", strip=True)]
            if around
            else []
        )
        self.marks.show_marks(
            bands, [VerticalLine(0, c.muted, "now"), VerticalLine(1, c.text, "step")]
        )
        whose = (
            "the line search's bracket" if profile.searched else "where a line search would look"
        )
        decays = self.moment.snapshot and self.moment.snapshot.settings.weight_decay
        self.caption.say(
            (
                f"━ {'training, with weight decay' if decays else 'training'}{_sample(profile)}   ",
                c.train,
            ),
            (f"● {whose}", c.accent) if around else "This step does not lead downhill.",
        )

    def _show_barrier(self, other: str, profile: Profile) -> None:
        c = colors()
        self._show(profile, "share of the way", logarithmic=True)
        self.bracket.clear()
        self.marks.show_marks(
            [], [VerticalLine(0, c.text, self.moment.name), VerticalLine(1, c.text, other)]
        )
        named = ((f"━ {PART_NAMES[part]}   ", c.of(part)) for part in profile.errors)
        found = f"Barrier {profile.barrier:.3g}" if profile.barrier else "No barrier"
        self.caption.say(*named, found + _sample(profile))

    def _show(self, profile: Profile, axis: str, *, logarithmic: bool) -> None:
        heights = {p: log_height(e) if logarithmic else e for p, e in profile.errors.items()}
        for part, line in self.lines.items():
            if part in heights:
                line.draw(profile.along, heights[part], colors().of(part), 2)
            else:
                line.erase()
        self.plot.set_log(y=logarithmic)
        self.plot.name_axes(axis, "")
        shown = np.concatenate(list(heights.values()))
        self.plot.frame(padded_range(profile.along, 0), steady_range(shown, None))
        self.plot.show()
        self.reveal()

    def _fail(self, problem: Exception) -> None:
        self.plot.hide()
        self.caption.say(str(problem))
        self.reveal()


def _sample(profile: Profile) -> str:
    return f" (sample of {profile.sampled:,})" if profile.sampled else ""
