"""What the model relies on: each column's importance, with its error bar."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QStackedWidget

from talweg.analysis.decisions.importance import Importance, importance
from talweg.analysis.evaluation.metrics import PARTS, SCORE_TITLES
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.panel import PART_NAMES, ModelPanel, Surroundings
from talweg_app.theme import colors
from talweg_app.widgets.bars import Bar, Bars
from talweg_app.widgets.basics import Caption, Choice, described
from talweg_app.widgets.images import Picture, image_of, palette_of
from talweg_app.widgets.layouts import STRETCH, row
from talweg_app.workers import Worker

_MOST_BARS = 500


class DriversPanel(ModelPanel):
    def __init__(self, around: Surroundings) -> None:
        super().__init__()
        self._worker = Worker("importance", self)
        self._found: Importance | None = None
        self._asked: object = None
        self._part = "test"
        self.target = described(Choice(), "Target", "Which target to judge by.")
        self.bars, self.pixels, self.caption = Bars("Importance"), Picture("Patches"), Caption()
        self._views = QStackedWidget()
        self._views.addWidget(self.bars)
        self._views.addWidget(self.pixels)
        self.lay_out([row(self.target, STRETCH)], self._views, self.caption)
        self.target.changed.connect(self.refresh)

    def draw(self, moment: Moment) -> None:
        waiting = "The columns that matter appear here when training pauses or ends."
        if not (resting := self.resting_model(waiting)):
            self._worker.cancel()
            self._asked = self._found = None
            return
        run, dataset = resting
        self.target.offer({name: name for name in run.plan.targets})
        self.target.setVisible(self.target.count() > 1)
        self._part = part = next(name for name in reversed(PARTS) if len(getattr(dataset, name)))
        if (asked := (run.kept, dataset, self.target.value)) != self._asked:
            self._asked, self._found = asked, None
            self.say("Shuffling each column in turn…")
            job = partial(
                importance, run.model_for(dataset, part), dataset, part, self.target.value
            )
            self._worker.request(job, self._show)
        elif self._found:
            self._show(self._found)

    def columns(self) -> dict[str, Array]:
        if (found := self._found) is None:
            return {}
        return {"column": found.names, f"{found.measure}_lost": found.lost, "margin": found.margins}

    def _show(self, found: Importance) -> None:
        self._found, color = found, colors().of(self._part)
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
            f"{PART_NAMES.get(self._part, self._part)} rows. ",
            "It shows reliance, and not cause."
            if max(found.lost) > 0
            else f"No one {what} is missed: the others make up for it.",
        )
        self.reveal()
