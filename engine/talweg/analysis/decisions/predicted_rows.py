"""All that can be said about a table at once: its predictions, and any scores and drift."""

from dataclasses import dataclass, replace

import numpy as np

from talweg.analysis.decisions.answers import (
    Answers,
    amount_format,
    answers_for,
    cells_of,
    id_names,
    order_by,
    with_ranges,
)
from talweg.analysis.decisions.new_rows import (
    NewRowScores,
    drift_words,
    score_new_rows,
    target_columns,
    truth_in,
)
from talweg.analysis.decisions.reasons import reasons_for
from talweg.analysis.evaluation.assessment import Answered
from talweg.analysis.evaluation.drift import drifts
from talweg.analysis.evaluation.metrics import SCORE_TITLES, range_text, score_text
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.data import Table
from talweg.data.notes import ranked
from talweg.data.parsing.labels import MISSING
from talweg.errors import DataError, SettingsError
from talweg.progress import Progress
from talweg.training import Model, Snapshot
from talweg.training.predictor import Prediction
from talweg.values import Array
from talweg.wording import counted


@dataclass(frozen=True, eq=False)
class PredictedRows:
    """The predictions for some rows of a table, with all its columns and any scores."""

    table: Table
    rows: Array
    answers: Answers
    ids: list[str]
    scored: NewRowScores | None  # where new rows hold their targets
    verdict: tuple[str, ...]  # on the scores and the drift
    notes: tuple[str, ...]
    actual: dict[str, Array]  # the target and the error, where the rows hold the target

    @property
    def shown(self) -> dict[str, Array]:
        """The columns in the order for reading: the row's id, its answer, and then the truth."""
        columns = self.answers.columns
        said = dict(list(columns.items())[:1])
        if "unfamiliar" in columns and "unfamiliar" not in self.answers.kept:
            said["prediction"] = np.where(columns["unfamiliar"], "unfamiliar", said["prediction"])
        columns = said | self.actual | columns | said
        first = {name: columns[name] for name in self.ids if name in columns}
        return (first or ({} if "row" in columns else {"row": self.rows + 1})) | columns

    @property
    def formats(self) -> dict[str, str]:
        """How to show the model's own numbers: shares in percent, and amounts alike."""
        found = {}
        for name, values in (self.actual | self.answers.columns).items():
            if name not in self.answers.kept and values.dtype.kind == "f":
                found[name] = ".1%" if name.startswith("probability_") else amount_format(values)
        return found

    def order_by(self, place: int, *, falling: bool) -> Array:
        """The rows in the order of a column that is shown: 9 kg comes before 10 kg."""
        name, values = list(self.shown.items())[place]
        own = name.removesuffix(" (input)")
        is_kept = name in self.answers.kept and own in self.table.names
        if is_kept and (column := self.table.column(own)).kind == "number":
            values = column.values[self.rows]
        return order_by(values, falling=falling)

    def beside(
        self,
        names: tuple[str, str],
        run: Snapshot,
        card: Scorecard | None,
        table: Table,
        progress: Progress,
    ) -> "PredictedRows":
        """A copy with another run's scores too. `table` is the same file as that run reads it."""
        try:
            other = score_new_rows(run, run.model(), card, table, progress)
            gap = self.scored and self.scored.scored.gap_to(other.scored)
        except DataError as problem:
            return replace(self, verdict=(*self.verdict, f"{names[1]}: {problem}"))
        pairs = zip(names, (self.scored, other), strict=True)
        lines = [f"{name}: {_score_words(each)}" for name, each in pairs if each]
        lines += [gap.words(*names, "these rows")] if gap else []
        return replace(self, verdict=(*lines, *self.verdict[self.scored is not None :]))


def predicted_rows(
    run: Snapshot,
    card: Scorecard | None,
    table: Table,
    level: float | None,
    progress: Progress,
    test_rows: Array | None = None,
    reasons: int = 0,
) -> PredictedRows:
    """Predicts for a table of new rows, or for the `test_rows` of the run's own table."""
    model, is_new = run.model(), test_rows is None
    rows = np.arange(table.rows) if test_rows is None else test_rows
    encoded = model.encoder.encode(table, rows=rows, progress=progress)
    answered = Answered.of(model, encoded.inputs, progress)
    said = model.decoded(answered.outputs)
    found = model.predictions(said, encoded.inputs, encoded.notes if is_new else ())
    notes, verdict, scored = list(table.notes if is_new else ()), [], None
    try:
        found = with_ranges(found, card, level)
    except SettingsError as problem:
        notes.append(str(problem))
    if is_new and all(column for _, column in target_columns(model, table)):
        try:
            scored = score_new_rows(run, model, card, table, progress, (encoded, answered))
            verdict.append(f"On {counted(len(scored.scored.part), 'row')}: {_score_words(scored)}")
            notes += scored.notes
        except DataError as problem:
            notes.append(str(problem))
    if is_new and card and table.rows >= 10:
        moved = scored.drifts if scored else drifts(model.encoder, card.spreads, encoded.inputs)
        verdict.append(drift_words(moved))
    actual, held = _beside_the_truth(model, found.answers[0], table, rows, level)
    why = reasons_for(model, card, table, rows, reasons, progress) if reasons else None
    answers = answers_for(model, found, table, "all", slice(None) if is_new else rows, why)
    actual = {name: values for name, values in actual.items() if name not in answers.columns}
    notes = [f"Predicted {counted(len(rows), 'row')}.", *ranked((*answers.notes, *notes))]
    ids = id_names(model.encoder, table)
    return PredictedRows(table, rows, answers, ids, scored, (*verdict, *held), tuple(notes), actual)


def _beside_the_truth(
    model: Model, answer: Prediction, table: Table, rows: Array, level: float | None
) -> tuple[dict[str, Array], list[str]]:
    """The columns of the actual value and the error, and a count of the ranges that held."""
    code, column = next(target_columns(model, table), (answer.code, None))
    if column is None or code is not answer.code or code.tokens:
        return {}, []
    truth = truth_in(column, code, model)[rows]
    if answer.classes:
        wrong = np.where((truth != answer.values) & (truth != MISSING), "wrong", "").astype(object)
        return {"actual": cells_of(column, rows), "error": wrong}, []
    found, known = {"actual": truth, "error": answer.values - truth}, np.isfinite(truth).sum()
    if not (answer.bounds and known):
        return found, []
    held = np.count_nonzero((answer.bounds[0] <= truth) & (truth <= answer.bounds[1]))
    return found, [f"The {level:.0%} range held for {held:,} of {known:,} ({held / known:.0%})."]


def _score_words(verdict: NewRowScores) -> str:
    pairs = verdict.scored.intervals
    words = (
        f"{SCORE_TITLES[name]} {score_text(name, value)}"
        + (f" ({range_text(name, pairs[name])})" if name in pairs else "")
        for name, value in verdict.scored.scores.items()
    )
    return f"{', '.join(words)}."
