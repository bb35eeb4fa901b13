"""What the model relies on: each column's importance, and which way the main ones move it."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QStackedWidget

from talweg.analysis.decisions.importance import Importance, importance_of
from talweg.analysis.decisions.what_if import Profiles, dependence
from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.metrics import PART_WORDS, SCORE_TITLES
from talweg.progress import Progress
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.panel import NO_DATA, ModelPanel, PanelContext
from talweg_app.panels.results.what_if import WhatIf
from talweg_app.theme import colors
from talweg_app.widgets.bars import Bar, Bars
from talweg_app.widgets.basics import Caption, Choice, described
from talweg_app.widgets.images import Picture, image_of, palette_of
from talweg_app.widgets.layouts import STRETCH, column, holding, row
from talweg_app.workers import Query

_MOST_BARS, _MAIN_DRIVERS = 500, 8


class DriversPanel(ModelPanel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        self._query = Query[tuple[Importance, Profiles | None]]("importance", self)
        self._scores = context.session.scores
        self._part = "test"
        self.target = described(Choice(), "Target", "Which target to judge by.")
        self.bars, self.pixels, self.caption = Bars("Importance"), Picture("Patches"), Caption()
        self._views = QStackedWidget()
        self._views.addWidget(self.bars)
        self._views.addWidget(self.pixels)
        self.curves, self.curves_title = WhatIf(movable=False), Caption()
        self._which_way = holding(column(self.curves_title, self.curves, spacing=2))
        self.lay_out([row(self.target, STRETCH)], self._views, self.caption, self._which_way)
        self.target.changed.connect(self.refresh)

    def draw(self, moment: Moment) -> None:
        waiting = "The columns that matter appear here when training pauses or ends."
        if moment.live or (assessment := self._scores.assessment()) is None:
            self.show_nothing(NO_DATA if moment.chosen and not moment.live else waiting)
            return
        run, dataset = assessment.run, assessment.dataset
        self.target.offer({name: name for name in run.plan.targets})
        self.target.setVisible(self.target.count() > 1)
        self._part = assessment.parts[-1]
        question, job = (
            (run.kept, dataset, self.target.value),
            partial(_drivers, assessment, self.target.value),
        )
        self._query.turn_to(question)
        self._query.ask(question, job, self._show)
        if self._query.answer is None:
            self.say("Shuffling each column in turn…")

    def columns(self) -> dict[str, Array]:
        if self._query.answer is None:
            return {}
        found = self._query.answer[0]
        return {"column": found.names, f"{found.measure}_lost": found.lost, "margin": found.margins}

    def _show(self, both: tuple[Importance, Profiles | None]) -> None:
        (found, curves), color = both, colors().of(self._part)
        self._scores.keep_drivers(found.names.tolist())
        self._which_way.setVisible(bool(curves and curves.slices))
        if curves:
            lines = 1 + 8 * -(-len(curves.slices) // 4)
            self._which_way.setFixedHeight(
                min(lines * self.fontMetrics().height(), self.height() // 2)
            )
            self.curves.show_profiles(curves, {})
            words = f"The predicted {curves.subject}, on average, if every row had that value."
            self.curves_title.say(("Which way. ", colors().text), words)
        if found.image is None:
            most = max(np.add(found.lost, found.margins).tolist()) or 1
            each = zip(found.names[:_MOST_BARS], found.lost, found.margins, strict=False)
            self.bars.show_bars(
                [Bar(n, x / most, f"{x:z.3f} ± {m:.3f}", color, 0, m / most) for n, x, m in each]
            )
        else:
            self.pixels.show_image(image_of(found.image, palette_of(colors().canvas, color)))
        self._views.setCurrentWidget(self.bars if found.image is None else self.pixels)
        what = "column" if found.image is None else "patch"
        self.caption.say(
            f"The {SCORE_TITLES[found.measure]} lost by shuffling a {what}, on {found.rows:,} ",
            f"{PART_WORDS[self._part]} rows. ",
            "It shows reliance, and not cause."
            if max(found.lost) > 0
            else f"No one {what} is missed: the others make up for it.",
        )
        self.reveal()


def _drivers(
    assessment: Assessment, target: str, progress: Progress
) -> tuple[Importance, Profiles | None]:
    found, model = importance_of(assessment, target, progress), assessment.run.model()
    if model.plan.rebuilds or found.image is not None:
        return found, None
    names = found.names[:_MAIN_DRIVERS].tolist()
    return found, dependence(model, assessment.dataset, target, names, progress)
