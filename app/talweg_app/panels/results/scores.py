"""Asks for a judgment of the model, and hands it to the chosen view."""

from functools import partial

from PySide6.QtWidgets import QPushButton, QStackedWidget, QWidget

from talweg.analysis.evaluation.comparison import MOST_CURVES, Evaluation, evaluate
from talweg.analysis.evaluation.metrics import PREDICTOR_TITLES, SCORE_TITLES, score_text
from talweg.analysis.evaluation.predictions import confusion_columns
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.data.wording import quoted
from talweg.values import Array
from talweg_app.controllers.runs import MODEL_TIP
from talweg_app.document import Moment
from talweg_app.panels.confusion import ConfusionMatrix
from talweg_app.panels.panel import NO_DATA, Panel, Surroundings
from talweg_app.panels.results.score_views import PARTS, Charts, Mistakes, Tables
from talweg_app.theme import colors
from talweg_app.widgets.basics import Caption, Choice, button, described, label
from talweg_app.widgets.layouts import STRETCH, row
from talweg_app.workers import Worker

_VIEWS = {
    "summary": "Summary",
    "classes": "Each class",
    "confusion": "Confusion",
    "roc": "ROC",
    "calibration": "Calibration",
    "residuals": "Residuals",
    "worst": "Worst rows",
}
_OF_CLASSES = "classes", "confusion", "roc", "calibration"


class ScoresPanel(Panel):
    def __init__(self, around: Surroundings) -> None:
        super().__init__()
        scores = around.session.scores
        self._scores = scores
        self.evaluations: dict[str, Evaluation] = {}
        self._asked: object = None
        self._subject: object = None  # the run and target that the judgments are of
        self._card: Scorecard | None = None
        self._drawn: dict[str, Array] = {}
        self._evaluating, self._send_row = Worker("judging", self), around.send_row
        tip = "How to look at the model's answers."
        self.view = described(Choice(_VIEWS), "View", tip)
        tip = "Only the test rows give a score that nothing was tuned on."
        self.part = described(Choice(dict(reversed(PARTS.items()))), "Part", tip)
        self.target = described(Choice().shrinkable(), "Target", "Which target to judge.")
        self.whose = described(Choice({"network": "Network"}), "Model", "Whose answers to count.")
        self.positive = described(Choice().shrinkable(), "Class", "This class against the rest.")
        self.add_options(view=self.view, part=self.part, whose=self.whose)
        self.target.changed.connect(self.refresh)
        self.positive.changed.connect(self.refresh)
        self.tables, self.charts, self.mistakes = Tables(), Charts(), Mistakes()
        self.matrix = ConfusionMatrix()
        self.tables.sent.connect(self._send)
        self.mistakes.itemClicked.connect(lambda item: self._send(self.mistakes.row(item)))
        self._waiting, self.caption = label("Working it out…", "muted"), Caption()
        self._views = QStackedWidget()
        pages = self.tables, self.charts, self.mistakes, self.matrix
        for page in (self._waiting, *pages):
            self._views.addWidget(page)
        tip = "Save these results as one HTML file, to hand on or to print."
        self.report = button("Report…", tip, around.outlets.save_report)
        export = described(QPushButton("Export"), "Export", "Save the model, to use it elsewhere.")
        export.setMenu(around.outlets.menu)
        choices = self.view, self.part, self.whose, self.positive, self.target
        controls = row(*choices, STRETCH, self.report, export, spacing=4)
        self.title = described(label(style="muted"), "The model", MODEL_TIP)
        self.lay_out([controls], self.title, self._views, self.caption)
        scores.changed.connect(self.refresh)

    def draw(self, moment: Moment) -> None:
        chosen, dataset = moment.chosen, moment.chosen_data
        if chosen is None or (dataset is None and chosen.scores is None):
            self._forget(None)
            waiting = "Press Train to see the network's scores, beside the usual tools'."
            self.say(NO_DATA if chosen else waiting)
            return
        snapshot, model = chosen.snapshot, chosen.snapshot.model()
        self.target.offer({name: name for name in model.plan.targets})
        target, rest = self.target.value, moment.live_rest if moment.chosen_is_live else None
        self.title.setText(f"★ The model: {chosen.name}")
        if dataset is None:
            assert chosen.scores
            self._show_stored(chosen.scores, target)
            return
        self._scores.want_baselines(linear_only=moment.chosen_is_live)
        baselines, self._card = self._scores.baselines, chosen.scores
        if (subject := (id(snapshot.start), dataset, target)) != self._subject:
            self._forget(subject)
        self.part.offer({p: PARTS[p] for p in reversed(PARTS) if len(getattr(dataset, p))})
        self._offer_views(model.encoder.target(target).classes)
        if (snapshot, baselines) != self._asked:
            self._asked = snapshot, baselines
            job = partial(evaluate, snapshot, baselines, dataset, target)
            self._evaluating.request(job, self._keep, rest=rest)
        self._show_view()
        self.reveal()

    def columns(self) -> dict[str, Array]:
        return self._drawn

    def _show_stored(self, card: Scorecard, target: str) -> None:
        self._forget(None)
        self.view.offer({"summary": _VIEWS["summary"]})
        self._show_controls()
        found = {
            name: {"network": p.network[target], "trivial": p.trivial[target]}
            for name, p in card.parts.items()
        }
        sizes = {name: part.rows for name, part in card.parts.items()}
        self._put(self.tables, self.tables.show_summary(found, sizes, card, target))
        self.caption.say("As they were saved. The other views need the model's table.")
        self.reveal()

    def _forget(self, subject: object) -> None:
        self._evaluating.cancel()
        self._subject, self._asked, self.evaluations = subject, None, {}
        self._put(self._waiting, {})
        self.caption.say()

    def _offer_views(self, classes: tuple[str, ...]) -> None:
        unsuited = ("residuals",) if classes else _OF_CLASSES
        self.view.offer({name: title for name, title in _VIEWS.items() if name not in unsuited})
        curves = {str(index): name for index, name in enumerate(classes[:MOST_CURVES])}
        self.positive.offer(dict(reversed(curves.items())) if len(curves) == 2 else curves)
        self._show_controls()

    def _show_controls(self) -> None:
        self.part.setVisible(self.view.value != "summary")
        self.whose.setVisible(self.view.value == "confusion")
        self.positive.setVisible(self.view.value == "roc")
        self.target.setVisible(self.target.count() > 1)

    def _keep(self, evaluations: dict[str, Evaluation]) -> None:
        self.evaluations = evaluations
        self._show_view()

    def _show_view(self) -> None:
        view, evaluation = self.view.value, self.evaluations.get(self.part.value)
        if evaluation is None:
            return
        color, predictors = colors().of(self.part.value), evaluation.predictors
        name = next(iter(predictors["network"].scores))
        title = SCORE_TITLES[name]
        figures = {who: score_text(name, each.scores[name]) for who, each in predictors.items()}
        if view == "summary":
            judged = self.evaluations.items()
            found = {part: {who: s.scores for who, s in j.predictors.items()} for part, j in judged}
            sizes, target = {p: j.rows for p, j in judged}, self.target.value
            self._put(self.tables, self.tables.show_summary(found, sizes, self._card, target))
            guess = "commonest class" if evaluation.classes else "mean"
            self.caption.say(
                f"Recall of {quoted(evaluation.sought)}. " if evaluation.sought else "",
                f"Trivial: the {guess}.",
                *(
                    f" {PREDICTOR_TITLES[each.name]}: from {each.rows:,} rows."
                    for each in self._scores.baselines
                    if each.rows
                ),
            )
            return
        if view == "classes":
            self._put(self.tables, self.tables.show_classes(evaluation))
        elif view == "confusion":
            self.whose.offer({w: text for w, text in PREDICTOR_TITLES.items() if w in predictors})
            chosen = predictors[self.whose.value]
            assert chosen.counts is not None
            self.matrix.show_counts(evaluation.classes, chosen.counts, color)
            self._put(self.matrix, confusion_columns(evaluation.classes, chosen.counts))
        elif view == "roc":
            index = int(self.positive.value)
            self._put(self.charts, self.charts.show_roc(evaluation, index, color))
            curves = {who: each.rocs.get(index) for who, each in predictors.items()}
            title, figures = "area", {w: f"{c.area:.3f}" if c else "–" for w, c in curves.items()}
        elif view == "calibration":
            self._put(self.charts, self.charts.show_calibration(evaluation, color))
            errors = {who: each.calibration for who, each in predictors.items()}
            title, figures = "off by", {w: f"{c.error:.1%}" for w, c in errors.items() if c}
        elif view == "residuals":
            self._put(self.charts, self.charts.show_residuals(evaluation, self.target.value, color))
        elif view == "worst" and evaluation.worst.images is not None:
            self.mistakes.show_worst(evaluation.worst)
            self._put(self.mistakes, evaluation.worst.columns)
        elif view == "worst":
            self.tables.show_columns(evaluation.worst.columns)
            self._put(self.tables, evaluation.worst.columns)
        own = f"{title[0].upper()}{title[1:]} {figures.pop('network')}"
        others = (f"   {who.replace('svm', 'SVM')} {text}" for who, text in figures.items())
        self.caption.say((own, color), *others)

    def _send(self, place: int) -> None:
        if (dataset := self.moment.chosen_data) and "row" in self._drawn:
            self._send_row(dataset.table, int(self._drawn["row"][place]) - 1)

    def _put(self, page: QWidget, numbers: dict[str, Array]) -> None:
        self._views.setCurrentWidget(page)
        self._drawn = numbers
        self.tables.offer_sending("row" in numbers)
