"""What the model relies on: each column's importance, and which way the main ones move it."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtWidgets import QStackedWidget

from talweg.analysis.decisions.importance import Importance, importance_of
from talweg.analysis.decisions.what_if import Profiles, dependence
from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.metrics import PART_WORDS, SCORE_TITLES
from talweg.analysis.media.key_words import key_words
from talweg.progress import Progress
from talweg.values import Array
from talweg.wording import quoted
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


class _Drivers(NamedTuple):
    importance: Importance
    curves: Profiles | None = None
    words: dict[str, Array] | None = None  # of any texts


class DriversPanel(ModelPanel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        self._query = Query[_Drivers]("importance", self)
        self._scores = context.session.scores
        self._part = "test"
        self.target = described(Choice(), "Target", "Which target to judge by.")
        self.bars, self.pixels, self.caption = Bars("Importance"), Picture("Patches"), Caption()
        self._views = QStackedWidget()
        self._views.addWidget(self.bars)
        self._views.addWidget(self.pixels)
        self.curves, self.curves_title = WhatIf(movable=False), Caption()
        self._which_way = holding(column(self.curves_title, self.curves, spacing=2))
        self.words, self.words_title = Bars("Words"), Caption()
        self._columns = holding(column(self._views, self.caption, spacing=2))
        self._words = holding(column(self.words, self.words_title, spacing=2))
        both = row(self._columns, self._words, spacing=24)
        self.lay_out([row(self.target, STRETCH)], both, self._which_way)
        self.target.changed.connect(self.refresh)

    def draw(self, moment: Moment) -> None:
        waiting = "The columns that matter appear here when training pauses or ends."
        if moment.live or (assessment := self._scores.assessment()) is None:
            self.show_nothing(NO_DATA if moment.chosen and not moment.live else waiting)
            return
        run, dataset = assessment.run, assessment.dataset
        if run.encoder.horizon:
            self.show_nothing("For this model, see Forecast.")
            return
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
        found, _, words = self._query.answer
        if words and len(found.names) == 1:
            return words
        return {"column": found.names, f"{found.measure}_lost": found.lost, "margin": found.margins}

    def _show_words(self, words: dict[str, Array]) -> None:
        c, towards = colors(), set(words["toward"])
        most, is_signed = max(map(abs, words["effect"]), default=0) or 1, len(towards) == 1
        names = list(words["word"])
        if len(set(words["column"])) > 1:
            names = [f"{word} ({own})" for word, own in zip(names, words["column"], strict=True)]
        self.words.show_bars(
            [
                Bar(word, x / most / 2, f"{x:+.3g}", c.negative if x < 0 else c.positive, 0.5)
                if is_signed
                else Bar(f"{word} → {toward}", x / most, f"{x:+.3g}", c.positive)
                for word, toward, x in zip(names, words["toward"], words["effect"], strict=True)
            ]
        )
        what = quoted(min(towards)) if is_signed else "a class"
        self.words_title.say(
            ("The words that matter most. ", c.text), f"What each adds to the score of {what}."
        )

    def _show(self, drivers: _Drivers) -> None:
        (found, curves, words), color = drivers, colors().of(self._part)
        self._words.setVisible(words is not None)
        self._columns.setVisible(words is None or len(found.names) > 1)
        if words:
            self._show_words(words)
        self._scores.keep_drivers(found.names.tolist())
        self._which_way.setVisible(bool(curves and curves.slices))
        if curves:
            lines = 1 + 8 * -(-len(curves.slices) // 4)
            self._which_way.setFixedHeight(
                min(lines * self.fontMetrics().height(), self.height() // 2)
            )
            self.curves.show_profiles(curves, {})
            about = f"The predicted {curves.subject}, on average, if every row had that value."
            self.curves_title.say(("Which way. ", colors().text), about)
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
            f"The {SCORE_TITLES[found.measure]} that is lost by shuffling a {what}, on "
            f"{found.rows:,} ",
            f"{PART_WORDS[self._part]} rows. ",
            "It shows what the model relies on, and not what causes what."
            if max(found.lost) > 0
            else f"No single {what} is needed, because the others make up for it.",
        )
        self.reveal()


def _drivers(assessment: Assessment, target: str, progress: Progress) -> Iterator[_Drivers]:
    """The importance first, and then again with the curves, which take longer."""
    found, model = importance_of(assessment, target, progress), assessment.run.model()
    has_text = any(code.is_text for code in model.encoder.inputs)
    has_more = not model.plan.rebuilds and found.image is None
    words = (
        key_words(model, assessment.dataset, target, progress) if has_text and has_more else None
    )
    yield _Drivers(found, None, words)
    if has_more:
        names = found.names[:_MAIN_DRIVERS].tolist()
        yield _Drivers(found, dependence(model, assessment.dataset, target, names, progress), words)
