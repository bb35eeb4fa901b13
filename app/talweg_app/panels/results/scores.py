"""The conclusion about the model, and below it the scores that it rests on."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QStackedWidget, QWidget

from talweg.analysis.decisions.conclusion import all_doubts, conclusion
from talweg.analysis.decisions.gains import gains, top_words
from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.baselines import Baseline
from talweg.analysis.evaluation.metrics import PREDICTOR_TITLES, SCORE_TITLES, Scores, score_text
from talweg.analysis.evaluation.predictions import confusion_columns
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.analysis.evaluation.scored import MOST_CURVES, Scored
from talweg.analysis.evaluation.worst_rows import WorstRows, worst_rows
from talweg.data import TargetEncoding
from talweg.errors import TalwegError
from talweg.progress import Progress
from talweg.values import Array
from talweg.wording import counted, quoted
from talweg_app.controllers.runs import MODEL_TIP
from talweg_app.document import Moment
from talweg_app.panels.confusion import ConfusionMatrix
from talweg_app.panels.panel import NO_DATA, Panel, PanelContext
from talweg_app.panels.results.score_views import PARTS, Charts, Mistakes, Tables
from talweg_app.theme import colors
from talweg_app.widgets.basics import Caption, Choice, button, described, label
from talweg_app.widgets.fields import NumberBox
from talweg_app.widgets.layouts import STRETCH, holding, row, wrapping_row
from talweg_app.workers import Query

_VIEWS = {
    "overview": "Summary",
    "gains": "Whom to act on",
    "summary": "All scores",
    "classes": "Each class",
    "confusion": "Confusion",
    "roc": "ROC",
    "calibration": "Calibration",
    "residuals": "Residuals",
    "worst": "Worst rows",
    "labels": "Doubtful labels",
}
_TABLES = "overview", "summary"
_OF_CLASSES = "classes", "confusion", "roc", "calibration", "labels"


class _Judged(NamedTuple):
    """The scores on one part of the split."""

    predictors: dict[str, Scored]
    worst: WorstRows


class ScoresPanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        scores = context.session.scores
        self._scores = scores
        self._card: Scorecard | None = None
        self._drawn: dict[str, Array] = {}
        self._send_row = context.send_row
        self._evaluating = Query[dict[str, _Judged]]("judging", self, self._clear)
        self._doubting = Query[list[str]]("doubts", self)
        self._checking = Query[WorstRows]("doubtful labels", self)
        self._top: int | None = None
        self.conclusion = label(style="lead", wrap=True)
        self.conclusion.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        tip = "How many rows to act on, from the likeliest down."
        top = NumberBox(whole=True, optional=False, step=None, bounds=(0, 10**9))
        self.top = described(top, "The top", tip)
        self.top.setFixedWidth(5 * self.fontMetrics().height())
        self.top.edited.connect(self._choose_top)
        self._top_field = holding(row(label("The top"), self.top))
        tip = "How to look at the model's answers."
        self.view = described(Choice(_VIEWS), "View", tip)
        tip = "Only the test rows give a score that nothing was tuned on."
        self.part = described(Choice(dict(reversed(PARTS.items()))), "Part", tip)
        self.target = described(Choice().shrinkable(), "Target", "Which target to judge.")
        self.whose = described(
            Choice({"network": "Network"}),
            "Model",
            "The model or baseline whose predictions are counted.",
        )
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
        self.report = button("Report…", tip, context.outlets.save_report)
        export = described(QPushButton("Export"), "Export", "Save the model, to use it elsewhere.")
        export.setMenu(context.outlets.menu)
        tip = (
            "Train the same design on the validation and test rows too. These scores stay, as an "
            "estimate for that model."
        )
        self.all_rows = button("Train on all rows", tip, context.session.runs.train_on_all_rows)
        context.watch(context.session.runs.finalizing, "Training on all rows…")
        self.title = described(label(style="muted"), "The model", MODEL_TIP)
        head = row(self.title, STRETCH, self.all_rows, self.report, export, spacing=4)
        choices = self.view, self.part, self.whose, self.positive, self.target, self._top_field
        controls = wrapping_row(*choices, STRETCH, spacing=4)
        self.lay_out([head, self.conclusion, controls], self._views, self.caption)
        scores.changed.connect(self.refresh)

    def draw(self, moment: Moment) -> None:
        chosen, assessment = moment.chosen, self._scores.assessment()
        if chosen is None or (assessment is None and chosen.scores is None):
            waiting = "Press Train to see the network's scores, beside the usual tools'."
            self.show_nothing(NO_DATA if chosen else waiting)
            return
        snapshot, model = chosen.snapshot, chosen.snapshot.model()
        self.target.offer({name: name for name in model.plan.targets})
        target, rest = self.target.value, moment.live_rest if moment.chosen_is_live else None
        self.title.setText(f"★ The model: {chosen.name}")
        self._card = card = chosen.scores
        is_final = bool(card and card.scored_run)
        self.all_rows.setVisible(assessment is not None and not is_final)
        self.all_rows.setEnabled(snapshot.finished and not moment.live)
        if assessment is None:
            assert card
            self._show_stored(card, target)
            self._conclude()
            return
        self._scores.want_baselines(linear_only=moment.chosen_is_live)
        baselines, run = self._scores.baselines, assessment.run
        subject = run.start, assessment.dataset, target
        self.part.offer({name: PARTS[name] for name in reversed(assessment.parts)})
        self._offer_views(model.encoder.target(target))
        doubted = subject, run.kept, bool(run.threshold and run.threshold.costs)
        self._evaluating.turn_to(subject)
        self._doubting.turn_to(doubted)
        job = partial(_judged, assessment, baselines, target)
        self._evaluating.ask((run, baselines), job, self._show_view, self._refuse, rest=rest)
        if card and not moment.chosen_is_live:
            self._doubting.ask(doubted, lambda _: all_doubts(assessment, card), self._conclude)
        self._conclude()
        self.reveal()

    def columns(self) -> dict[str, Array]:
        return self._drawn

    @property
    def evaluations(self) -> dict[str, _Judged]:
        return self._evaluating.answer or {}

    def _conclude(self, *_: object) -> None:
        run, card, target = self.moment.chosen, self._card, self.target.value
        if run is None or card is None or self.moment.chosen_is_live:
            self.conclusion.setText("The conclusion follows when training pauses or ends.")
            return
        judged = self.evaluations.get(card.last[0])
        beside = judged.predictors if judged else {}
        if beside and beside["network"].answer.cut != run.snapshot.model().threshold_for(target):
            beside = {}  # the baselines' scores are still those of the previous threshold
        self.conclusion.setText(
            conclusion(run.snapshot, card, target, beside, self._doubting.answer)
        )

    def _choose_top(self, top: int, *_: object) -> None:
        self._top = top
        self._show_view()

    def _show_stored(self, card: Scorecard, target: str) -> None:
        self._evaluating.forget()
        self._doubting.forget()
        self.view.offer({name: _VIEWS[name] for name in _TABLES})
        self._show_controls()
        found = {
            name: {"network": p.network[target], "trivial": p.trivial[target]}
            for name, p in card.parts.items()
        }
        sizes = {name: part.rows for name, part in card.parts.items()}
        self._show_scores(found, sizes, card, target)
        lack = f"{card.scored_run} and its table" if card.scored_run else "the model's table"
        self.caption.say(f"As they were saved. The other views need {lack}.")
        self.reveal()

    def _show_scores(
        self,
        found: dict[str, dict[str, Scores]],
        sizes: dict[str, int],
        card: Scorecard | None,
        target: str,
    ) -> None:
        parts = list(found.items())[-1 if self.view.value == "overview" else 0 :]
        self._put(self.tables, self.tables.show_summary(dict(parts), sizes, card, target))

    def _clear(self) -> None:
        self._top = None
        self._put(self._waiting, {})
        self.caption.say()

    def _offer_views(self, code: TargetEncoding) -> None:
        classes = code.classes
        unsuited: tuple[str, ...] = ("residuals",) if classes else _OF_CLASSES
        unsuited += ("residuals",) if code.tokens or code.horizon else ()
        unsuited += () if len(classes) == 2 else ("gains",)
        self.view.offer({name: title for name, title in _VIEWS.items() if name not in unsuited})
        curves = {str(index): name for index, name in enumerate(classes[:MOST_CURVES])}
        self.positive.offer(dict(reversed(curves.items())) if len(curves) == 2 else curves)
        self._show_controls()

    def _show_controls(self) -> None:
        self.part.setVisible(self.view.value not in (*_TABLES, "labels"))
        self.whose.setVisible(self.view.value == "confusion")
        self.positive.setVisible(self.view.value == "roc")
        self._top_field.setVisible(self.view.value == "gains")
        self.target.setVisible(self.target.count() > 1)

    def _show_view(self, *_: object) -> None:
        view, evaluation = self.view.value, self.evaluations.get(self.part.value)
        self._conclude()
        if evaluation is None:
            return
        color, predictors = colors().of(self.part.value), evaluation.predictors
        network = predictors["network"]
        name, classes = next(iter(network.scores)), network.answer.classes
        title = SCORE_TITLES[name]
        figures = {who: score_text(name, each.scores[name]) for who, each in predictors.items()}
        if view in _TABLES:
            judged = self.evaluations.items()
            found = {part: {who: s.scores for who, s in j.predictors.items()} for part, j in judged}
            sizes, target = (
                {p: len(j.predictors["network"].part) for p, j in judged},
                self.target.value,
            )
            self._show_scores(found, sizes, self._card, target)
            model = self.moment.chosen
            has_text = bool(model and any(c.is_text for c in model.snapshot.encoder.inputs))
            guess = "commonest class" if classes else "mean"
            guess = "share of each token" if network.answer.code.tokens else guess
            guess = "same as last season" if network.answer.code.horizon else guess
            guess = "cheaper of always and never acting" if network.answer.costs else guess
            self.caption.say(
                f"Recall of {quoted(classes[network.label])}. " if len(classes) == 2 else "",
                f"Trivial: the {guess}.",
                " Trees and SVM do not read the text." * (has_text and "trees" in predictors),
                *(
                    f" {PREDICTOR_TITLES[each.name]}: from {each.rows:,} rows."
                    for each in self._scores.baselines
                    if each.rows
                ),
            )
            return
        if view == "gains":
            self._show_gains(network, color)
            return
        if view == "labels":
            self._check_labels()
            return
        if view == "classes":
            self._put(self.tables, self.tables.show_classes(predictors))
        elif view == "confusion":
            self.whose.offer({w: text for w, text in PREDICTOR_TITLES.items() if w in predictors})
            chosen = predictors[self.whose.value]
            assert chosen.counts is not None
            self.matrix.show_counts(classes, chosen.counts, color)
            self._put(self.matrix, confusion_columns(classes, chosen.counts))
        elif view == "roc":
            index = int(self.positive.value)
            self._put(self.charts, self.charts.show_roc(predictors, index, color))
            curves = {who: each.rankings.get(index) for who, each in predictors.items()}
            title, figures = "area", {w: f"{c.area:.3f}" if c else "–" for w, c in curves.items()}
        elif view == "calibration":
            self._put(self.charts, self.charts.show_calibration(network, color))
            errors = {who: each.calibration for who, each in predictors.items() if who != "svm"}
            title, figures = "off by", {w: f"{c.error:.1%}" for w, c in errors.items() if c}
        elif view == "residuals":
            self._put(self.charts, self.charts.show_residuals(predictors, self.target.value, color))
        elif view == "worst":
            self._show_rows(evaluation.worst)
        own = f"{title[0].upper()}{title[1:]} {figures.pop('network')}"
        others = (f"   {who.replace('svm', 'SVM')} {text}" for who, text in figures.items())
        self.caption.say((own, color), *others)

    def _show_rows(self, rows: WorstRows) -> None:
        if rows.images is None:
            self.tables.show_columns(rows.columns)
        else:
            self.mistakes.show_worst(rows)
        self._put(self.tables if rows.images is None else self.mistakes, rows.columns)

    def _check_labels(self) -> None:
        def show(found: WorstRows) -> None:
            if self.view.value == "labels":
                self._show_rows(found)
                self.caption.say(
                    (f"{counted(len(found.columns['row']), 'row')} to check. ", colors().text),
                    "For each of these rows, a model that was not trained on it is confident of "
                    "another class.",
                )

        if assessment := self._scores.assessment():
            self._checking.turn_to((assessment.dataset, target := self.target.value))
            if self._checking.answer is None:
                self._put(self._waiting, {})
            job, rest = partial(assessment.doubtful_labels, target), self.moment.rest
            self._checking.ask(assessment.run, job, show, self._refuse, rest=rest)

    def _refuse(self, problem: TalwegError) -> None:
        self._show_rows(WorstRows({}, None))
        self.caption.say(str(problem))

    def _show_gains(self, network: Scored, color: str) -> None:
        if not network.rankings:
            self._put(self._waiting, {})
            self.caption.say("These rows are all of one class.")
            return
        top = -(-len(network.part) // 10) if self._top is None else self._top
        self.top.show_value(top)
        self._put(self.charts, self.charts.show_gains(gains(network), gains(network, [top]), color))
        self.caption.say((top_words(network, top), colors().text))

    def _send(self, place: int) -> None:
        if (assessment := self._scores.assessment()) and "row" in self._drawn:
            self._send_row(assessment.dataset.table, int(self._drawn["row"][place]) - 1)

    def _put(self, page: QWidget, numbers: dict[str, Array]) -> None:
        self._views.setCurrentWidget(page)
        self._drawn = numbers
        self.tables.offer_sending("row" in numbers)


def _judged(
    assessment: Assessment, baselines: Sequence[Baseline], target: str, progress: Progress
) -> dict[str, _Judged]:
    found = {}
    for part in assessment.parts:
        each = assessment.side_by_side(baselines, part, target, progress)
        predictors = {who: scored.worked_out() for who, scored in each.items()}
        found[part] = _Judged(predictors, worst_rows(assessment.dataset, each["network"]))
    return found
