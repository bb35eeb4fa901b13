"""The prediction for one row, its explanation and its what-if curves.

It needs only the model, and not its table.
"""

from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

from PySide6.QtGui import QResizeEvent

from talweg.analysis.decisions.answers import amount_format, row_name, row_of, with_ranges
from talweg.analysis.decisions.contributions import Explainer, Explanation
from talweg.analysis.decisions.reasons import positive_label
from talweg.analysis.decisions.thresholds import threshold_words
from talweg.analysis.decisions.what_if import Profiles, profiles, typed_table
from talweg.data import Encoder, Table
from talweg.data.notes import ranked
from talweg.errors import SettingsError, TalwegError
from talweg.files import KeptRun
from talweg.progress import Progress
from talweg.training import Snapshot
from talweg.training.predictor import Prediction, Predictions
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.panel import ModelPanel, PanelContext
from talweg_app.panels.results.evidence import Evidence, EvidenceView, evidence_for
from talweg_app.panels.results.typed_row import TypedRow
from talweg_app.panels.results.what_if import WhatIf
from talweg_app.theme import colors
from talweg_app.widgets.bars import Bar, Bars, probability_bars
from talweg_app.widgets.basics import Caption, label
from talweg_app.widgets.cells import figure
from talweg_app.widgets.layouts import Scrolling, column, holding, row
from talweg_app.workers import Query, Worker

_MOST_CURVES, _LEVEL = 12, 0.9
_EXPLAINING_REST = 3  # it rests this many times as long as it works, so that a drag stays smooth
_ROOMY = 22  # lines of text, for a panel that has room for the curves


@dataclass(frozen=True, eq=False)
class _Answered:
    explainer: Explainer
    found: Predictions
    table: Table
    inputs: Array
    label: int
    curves: Profiles


class PredictPanel(ModelPanel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        self._typing = Query[_Answered]("a row", self)
        self._explaining = Query[Explanation]("explaining", self)
        self._marking = Query[Evidence]("marking", self)
        self._fetching = Worker("fetching a row", self)
        self._scores = context.session.scores
        self._scores.changed.connect(self.refresh)
        self._model: tuple[Snapshot, object, Explainer] | None = None
        self._label: int | None = None
        self._lacks_row = False  # until one is typed or sent
        self._row_name, self._edits = "", 0
        self.row_title = label(style="muted")
        self.typed, self.what_if = TypedRow(), WhatIf()
        self.bars, self.why = Bars("Probabilities"), Bars("Contributions")
        self.answer, self.notes = label(style="heading", wrap=True), label(style="muted", wrap=True)
        self.why_title, self.what_if_title = Caption(), Caption()
        self._why = holding(column(self.why_title, self.why, spacing=2))
        self._what_if = holding(column(self.what_if_title, self.what_if, spacing=2))
        answer = column(self.row_title, self.answer, self.bars, self.notes)
        self.evidence, self._fields = EvidenceView(), Scrolling(self.typed)
        asking = row(self._fields, answer, self._why, self.evidence, spacing=16)
        for index, share in enumerate((3, 3, 5, 7)):
            asking.setStretch(index, share)
        whole = column(asking, self._what_if)
        whole.setStretch(0, 2)
        whole.setStretch(1, 3)
        self.lay_out([], whole)
        self.typed.edited.connect(self._edited)
        self.what_if.dragged.connect(self._drag)

    def use_row(self, table: Table, place: int) -> None:
        if chosen := self.moment.chosen:
            self._lacks_row = False
            self.typed.ask_for(encoder := chosen.snapshot.encoder)
            take = partial(self._take_row, encoder)

            def fetch(_: Progress) -> tuple[dict[str, str | Array], str]:
                return row_of(encoder, table, place), row_name(encoder, table, place)

            self._fetching.request(fetch, take, self._refuse)

    def draw(self, moment: Moment) -> None:
        run = moment.chosen
        if run and run.snapshot.encoder.horizon:
            self.show_nothing("For this model, see Forecast.")
            return
        if run is None or run.snapshot.encoder.picture or run.snapshot.plan.heads[0].rebuilds:
            self.show_nothing(
                "For this model, see Example." if run else "Press Train, then type a row here."
            )
            return
        if (
            not self._model
            or self._model[0] is not run.snapshot
            or self._model[1] is not run.scores
        ):
            if self._model is None or self._model[0].plan.heads != run.snapshot.plan.heads:
                self._label = None
            self._model = run.snapshot, run.scores, Explainer(run.snapshot.model(), run.scores)
        explainer, data = self._model[2], moment.chosen_data
        self._show_what_fits()
        if self.typed.ask_for(explainer.model.encoder):
            self._lacks_row, self._row_name = True, "A typical row"
            self.row_title.setText(self._row_name)
        if self._lacks_row and data:  # a row of typical values has nothing to explain
            self.use_row(data.table, int((data.test if len(data.test) else data.train).rows[0]))
        drivers = self._scores.drivers if self._scores.assessment() else []
        held = self._label  # a row keeps its class through edits, or its curves would turn over
        job = partial(_answered, run, explainer, dict(self.typed.cells), drivers, held)
        question, rest = (explainer, drivers, self._edits), moment.live_rest * moment.live
        for query in (self._typing, self._explaining, self._marking):
            query.turn_to(run.snapshot.start)
        self._typing.ask(question, job, self._show, self._refuse, rest=rest)
        self.reveal()

    def columns(self) -> dict[str, Array]:
        return self._typing.answer.found.columns() if self._typing.answer else {}

    @property
    def explanation(self) -> Explanation | None:
        return self._explaining.answer

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_what_fits()

    def _show_what_fits(self) -> None:
        """Hides what does not apply, and more when the panel is small, as in a lesson."""
        line, chosen = self.fontMetrics().height(), self.moment.chosen
        codes = chosen.snapshot.encoder.inputs if chosen else ()
        marked = sum(code.is_text or code.takes_photos for code in codes)
        is_wide = self.width() > 2 * _ROOMY * line
        self._what_if.setVisible(self.height() > _ROOMY * line and marked < len(codes))
        self._why.setVisible(is_wide and (len(codes) > 1 or not marked))
        self.evidence.setVisible(marked > 0)
        self._fields.setVisible(not any(code.takes_photos for code in codes))

    def _take_row(self, encoder: Encoder, row: tuple[dict[str, str | Array], str]) -> None:
        if encoder != self.typed.encoder:  # another model has come meanwhile
            return
        self._typing.forget()
        self._label, self._row_name = None, row[1]
        self.typed.show_cells(row[0])
        self.row_title.setText(self._row_name)

    def _edited(self) -> None:
        self._lacks_row, self._edits = False, self._edits + 1
        self.row_title.setText(f"{self._row_name}, changed")
        self.refresh()

    def _drag(self, name: str, cell: str) -> None:
        if cell != self.typed.cells[name]:
            self.typed.show_cells({name: cell})

    def _show(self, answered: _Answered) -> None:
        answers, self._label = answered.found.answers, answered.label
        self.answer.setText("\n".join(map(_said, answers)))
        if any(answered.found.flags.get("unfamiliar", ())):
            self.answer.setText("Unfamiliar: unlike any photo in training")
        classes = next((a for a in answers if a.probabilities is not None), None)
        shares = (
            classes.probabilities[0].tolist()
            if classes and classes.probabilities is not None
            else []
        )
        self.bars.show_bars(probability_bars(classes.classes, shares) if classes else [])
        self.notes.setText(
            " ".join(
                [threshold_words(answered.explainer.model), *ranked(answered.found.notes)[:3]]
            ).strip()
        )
        cells = {name: cell for name, cell in self.typed.cells.items() if isinstance(cell, str)}
        self.what_if.show_profiles(answered.curves, cells)
        self.what_if_title.say(
            ("What if. ", colors().text),
            f"The {answered.curves.subject} along each input, with the others as they are.",
            " The most important come first.",
        )
        job = partial(_explained, answered.explainer, answered.inputs, answered.label)
        rest = self.moment.live_rest if self.moment.live else 0
        show = partial(self._show_why, answered.explainer.base_words)
        self._explaining.ask(answered, job, show, rest=max(rest, _EXPLAINING_REST))
        if self.evidence.isVisibleTo(self):
            first = answers[0]
            said = int(first.values[0]) if first.classes else 0
            asked = answered.explainer.model, answered.table, answered.inputs, said
            subject = first.classes[said] if first.classes else f"a larger {first.target}"
            self._marking.ask(
                answered,
                partial(evidence_for, *asked, self.moment.chosen_data),
                partial(self.evidence.show_evidence, subject=subject),
                self._refuse,
                rest=rest,
            )

    def _show_why(self, base_words: str, found: Explanation) -> None:
        c = colors()
        parts = found.largest(max(2, self.why.height() // self.fontMetrics().height()))
        most = 2 * max(abs(x) for _, x in parts) or 1
        places = min(12, max(0, 2 - Decimal(most / 2).adjusted()))  # three digits of the largest
        self.why.show_bars(
            [
                Bar(
                    name,
                    x / most,
                    f"{x:+z,.{places}f}".replace("-", "−"),
                    c.negative if x < 0 else c.positive,
                    0.5,
                )
                for name, x in parts
            ]
        )
        base, output = (f"{x:z,.{places}f}" for x in (found.base, found.output))
        self.why_title.say(
            ("Why. ", c.text),
            f"{found.subject}: {base} {base_words}, and {output} for this row.",
        )

    def _refuse(self, problem: TalwegError) -> None:
        self._explaining.forget()
        self.evidence.show_evidence([], "")
        self.answer.clear()
        self.why_title.say()
        for bars in (self.bars, self.why):
            bars.show_bars([])
        self.what_if.show_profiles(None, {})
        self.notes.setText(str(problem))


def _said(answer: Prediction) -> str:
    if answer.classes:
        return f"{answer.target}: {figure(answer.spelled[0])}"
    form = amount_format(answer.values)
    said = f"{answer.target}: {answer.values[0]:{form}}"
    ends = " to ".join(format(end[0], form) for end in answer.bounds or ())
    return f"{said}\n{_LEVEL:.0%} range: {ends}" if ends else said


def _answered(
    run: KeptRun,
    explainer: Explainer,
    cells: dict[str, str | Array],
    drivers: list[str],
    label: int | None,
    progress: Progress,
) -> _Answered:
    model, names = explainer.model, (drivers or explainer.by_importance)[:_MOST_CURVES]
    inputs, notes = model.encoder.encode(table := typed_table(model.encoder, cells))
    found = model.predictions(model.answers(inputs), inputs, notes)
    with suppress(SettingsError):  # it has no range to give
        found = with_ranges(found, run.scores, _LEVEL)
    first = found.answers[0]
    if (sought := positive_label(model, run.scores)) is not None:
        label = sought
    elif label is None:
        label = int(first.values[0]) if first.classes else 0
    return _Answered(
        explainer,
        found,
        table,
        inputs[0],
        label,
        profiles(model, inputs[0], names, label, progress),
    )


def _explained(explainer: Explainer, inputs: Array, label: int, progress: Progress) -> Explanation:
    return next(explainer.explain(inputs[None], progress, label))
