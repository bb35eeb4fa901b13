"""What the network predicts: over the plane or the line of its inputs, or beside the truth."""

from functools import partial
from typing import Any

import numpy as np
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QGraphicsItem, QStackedWidget

from talweg.analysis.decisions.forecasting.chart import Chart, learning_chart
from talweg.analysis.drawing import blend, padded_range
from talweg.analysis.evaluation.metrics import PART_WORDS
from talweg.analysis.evaluation.predictions import (
    Curve,
    Map,
    Scene,
    compare,
    comparison_columns,
    fit_columns,
    fit_over,
    has_like_axes,
    member_curves,
    scene_of,
    svm_boundary,
)
from talweg.analysis.evaluation.reconstructions import Reconstructions, reconstructions
from talweg.analysis.evaluation.scored import Scored
from talweg.data import Dataset
from talweg.progress import Progress
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.confusion import ConfusionMatrix
from talweg_app.panels.forecast_plot import ForecastPlot
from talweg_app.panels.panel import Panel, PanelContext
from talweg_app.panels.writing import Writing
from talweg_app.theme import colors, faded, theme
from talweg_app.widgets.basics import Caption, Toggle
from talweg_app.widgets.color_bar import HEIGHT_COLORS
from talweg_app.widgets.gallery import PictureGrid
from talweg_app.widgets.images import photo_of, rgb
from talweg_app.widgets.layouts import row
from talweg_app.widgets.plot import NOTHING, LinePool, Plot, SmoothImage, pen
from talweg_app.workers import Query

_MOST_CURVES = 10
_MOST_DOTS = 800


class PredictionsPanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        self.scene: Scene | None = None
        self._drawn: object = None
        self._query = Query[Any]("predictions", self, self._clear_fit)
        self.plot, self.matrix, self.caption = Plot("Predictions"), ConfusionMatrix(), Caption()
        self.image = self.plot.add(SmoothImage(), -10)
        self.lines = [self.plot.line(2) for _ in range(_MOST_CURVES)]
        self.members = LinePool(self.plot, 1)
        self.dots = {"train": self.plot.dots(), "validation": self.plot.dots()}
        for dots in self.dots.values():
            dots.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self._views = QStackedWidget()
        self._views.addWidget(self.plot)
        self._views.addWidget(self.matrix)
        self.writing = Writing()
        self._views.addWidget(self.writing)
        self.writing.changed.connect(self.refresh)
        self.add_options(embeddings=self.writing.shows_map)
        self.rebuilt = PictureGrid("Reconstructions", "Each original, beside what comes out.")
        self._views.addWidget(self.rebuilt)
        self.series = ForecastPlot()
        self._views.addWidget(self.series)
        self.svm = Toggle("SVM", "Also draw the boundary of a kernel SVM, dashed.")
        self.svm_line = self.plot.line(3)
        self._svm_query = Query[Array]("the SVM's boundary", self, self.svm_line.erase)
        self.add_options(svm=self.svm)
        self.lay_out([], self._views, row(self.caption, self.svm))

    def draw(self, moment: Moment) -> None:
        dataset, snapshot = moment.dataset, moment.snapshot
        rebuilds = snapshot is not None and snapshot.plan.heads[0].rebuilds
        if (dataset, colors(), theme().scale, rebuilds) != self._drawn:
            self._drawn = dataset, colors(), theme().scale, rebuilds
            self._query.forget()
            self.scene = scene_of(dataset) if dataset and not rebuilds else None
            self.plot.keep_square(self.scene is not None and has_like_axes(self.scene))
            if self.scene:
                self._show_scene(self.scene)
        self._draw_svm(dataset)
        ask = partial(self._query.ask, moment, rest=moment.rest)
        writes = bool(dataset and dataset.encoder.targets[0].tokens and (snapshot or moment.draft))
        self.caption.setVisible(not writes)
        if dataset is None:
            self.say("The points and the boundary appear here once the data is ready.")
        elif writes:
            self.writing.draw(moment)
            self._views.setCurrentWidget(self.writing)
            self.reveal()
        elif dataset.encoder.horizon and (snapshot or moment.draft):
            ask(partial(_learning_chart, moment), self._show_chart)
        elif snapshot is None:
            if (scene := self.scene) and moment.draft and not moment.draft.rebuilds:
                ask(lambda progress: fit_over(scene, moment.model(), progress), self._show_fit)
            elif scene:
                self._query.forget()
            else:
                self.show_nothing(
                    "Press Train to compare the network's predictions with the truth."
                )
        elif rebuilds:
            model = snapshot.model(moment.checkpoint)
            ask(partial(reconstructions, dataset, model), self._show_reconstructions)
        elif self.scene and (whole := moment.ensemble) and _is_one_curve(self.scene):
            point = whole.checkpoint_near(moment.rewound.epoch) if moment.rewound else None
            model = whole.model(point or (whole.kept if whole.ending else whole.last))
            ask(partial(member_curves, self.scene, model), self._show_members)
        elif self.scene:
            ask(partial(fit_over, self.scene, snapshot.model(moment.checkpoint)), self._show_fit)
        else:
            model = snapshot.model(moment.checkpoint)
            ask(partial(compare, dataset, model), partial(self._show_comparison, dataset))

    def columns(self) -> dict[str, Array]:
        if self._views.currentWidget() is self.writing:
            return self.writing.columns()
        found = self._query.answer
        if isinstance(found, Scored):
            return comparison_columns(found)
        mean = found[0] if isinstance(found, list) else found
        return fit_columns(self.scene, mean) if self.scene else {}

    def _draw_svm(self, dataset: Dataset | None) -> None:
        scene = self.scene
        applies = bool(scene and len(scene.codes) == 2 and scene.target.classes)
        self.svm.setVisible(applies)
        self._svm_query.turn_to((dataset, self.svm.value))
        if applies and scene and dataset and self.svm.value:
            job = partial(svm_boundary, dataset, scene)
            self._svm_query.ask(
                dataset, job, lambda x: self.svm_line.join(x, colors().error, 2, True)
            )

    def _clear_fit(self) -> None:
        self.image.hide()
        self.members.take(0)
        for line in self.lines:
            line.erase()

    def _show_scene(self, scene: Scene) -> None:
        c, classes, is_map = colors(), scene.target.classes, len(scene.codes) == 2
        for part, dots in self.dots.items():
            points = getattr(scene, part)
            tints: Any = c.of(part)
            if classes:
                tints = [c.of_class(index) for index in points.truth]
            elif is_map:
                shades = np.interp(points.truth, scene.truth_range, (0, 255)).astype(int)
                tints = [QColor(*HEIGHT_COLORS[shade]) for shade in shades]
            ringed = part == "validation" and (classes or is_map)
            dots.setData(
                points.x,
                points.y,
                size=(8 if ringed else 7) * theme().scale,
                symbol="d" if ringed else "o",
                brush=tints if len(points.x) else None,
                pen=pen(c.text if ringed else c.card, 0.8),
            )
        height = (
            scene.codes[1].column if is_map else "probability" if classes else scene.target.column
        )
        self.plot.name_axes(scene.codes[0].column, height)
        self.plot.frame(
            scene.ranges[0],
            scene.ranges[1]
            if is_map
            else padded_range(np.array((0, 1) if classes else scene.truth_range), 0.1),
        )
        if classes or is_map:
            named = [(f"● {name}   ", c.of_class(index)) for index, name in enumerate(classes[:10])]
            shaded = [(f"Lighter is more {scene.target.column}.   ", c.muted)]
            shapes = "○ training  ◇ validation" if len(scene.validation.x) else ""
            self.caption.say(*named or shaded, shapes)
        else:
            self.caption.say(
                ("● training   ", c.train), ("● validation   ", c.validation), ("━ network", c.text)
            )
        self._views.setCurrentWidget(self.plot)
        self.reveal()

    def _show_fit(self, fit: Map | Curve) -> None:
        c, scene = colors(), self.scene
        assert scene
        classes = scene.target.classes
        self.members.take(0)
        if isinstance(fit, Curve):
            for index, (line, heights) in enumerate(zip(self.lines, fit.y.T, strict=False)):
                line.draw(fit.x, heights, c.of_class(index) if classes else c.text, 2)
        elif classes:
            palette = rgb(*map(c.of_class, range(len(classes))))
            self.image.setLookupTable(None)
            self.image.show_grid(blend(fit.values, palette, 0.34), *scene.ranges, (0, 255))
            self.lines[0].join(fit.boundary, c.text, 1.5)
        else:
            self.image.setLookupTable(HEIGHT_COLORS)
            self.image.show_grid(fit.values, *scene.ranges, scene.truth_range)

    def _show_members(self, curves: list[Curve]) -> None:
        """Draws the ensemble's mean curve, and each member's faintly behind it."""
        self._show_fit(curves[0])
        for line, own in zip(self.members.take(len(curves) - 1), curves[1:], strict=True):
            line.draw(own.x, own.y[:, 0], faded(colors().text, 0.3))

    def _show_chart(self, chart: Chart) -> None:
        self.caption.say(*self.series.show_chart(chart, "validation"))
        self._views.setCurrentWidget(self.series)
        self.reveal()

    def _show_reconstructions(self, found: Reconstructions) -> None:
        c = colors()
        is_strip = found.originals.shape[1] == 1  # a table's row, with its copy beneath it
        pairs = np.concatenate([found.originals, found.rebuilt], 1 if is_strip else 2)
        self.rebuilt.show_images([photo_of(pair) for pair in pairs])
        self._views.setCurrentWidget(self.rebuilt)
        self.caption.say((f"Rebuilt: {found.score}", c.of(found.part)))
        self.reveal()

    def _show_comparison(self, dataset: Dataset, found: Scored) -> None:
        part = "validation" if len(dataset.validation) else "train"
        color, answer = colors().of(part), found.answer
        if found.counts is not None:
            self.matrix.show_counts(answer.classes, found.counts, color)
        else:
            some = slice(None, None, 1 + len(found.truth) // _MOST_DOTS)
            span = padded_range(found.truth, 0.1)
            self.dots["validation"].setData(NOTHING, NOTHING)
            self.dots["train"].setData(
                found.truth[some],
                answer.values[some],
                size=7 * theme().scale,
                symbol="o",
                brush=faded(color, 0.7),
                pen=None,
            )
            self.lines[0].draw(span, span, colors().muted)
            self.plot.name_axes(f"actual {answer.target}", "predicted")
            self.plot.frame(span, span)
        self._views.setCurrentWidget(self.plot if found.counts is None else self.matrix)
        some_rows, all_rows = len(found.part), len(getattr(dataset, part))
        rows = f"{some_rows:,}" + (f" of {all_rows:,}" if some_rows < all_rows else "")
        self.caption.say(
            (f"{rows} {PART_WORDS[part]} rows", color),
            f": {found.headline}",
        )
        self.reveal()


def _learning_chart(moment: Moment, progress: Progress) -> Chart:
    assert moment.dataset
    model = moment.snapshot.model(moment.checkpoint) if moment.snapshot else moment.model()
    return learning_chart(model, moment.dataset, progress)


def _is_one_curve(scene: Scene) -> bool:
    return len(scene.codes) == 1 and not scene.target.classes
