"""A model's scores on rows that it has not met, and how those differ from its training rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from talweg.analysis.evaluation.assessment import Answered
from talweg.analysis.evaluation.drift import Drift, drifts
from talweg.analysis.evaluation.metrics import Scores, judged
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.analysis.evaluation.scored import Scored
from talweg.data import Column, Part, Table, TargetEncoding
from talweg.data.encoding.conversion import as_numbers, as_positions
from talweg.data.encoding.encoder import Encoded
from talweg.data.encoding.targets import read_known_target
from talweg.data.guards.fingerprints import fingerprints
from talweg.data.names import find_name
from talweg.data.parsing.labels import MISSING, UNSEEN
from talweg.data.parsing.missing import missing_labels
from talweg.data.split import TRAIN, VALIDATION
from talweg.errors import DataError
from talweg.progress import Progress, no_progress
from talweg.training import Model, Snapshot
from talweg.values import Array
from talweg.wording import counted, quoted

_MOST_NAMED = 8  # columns that have drifted


@dataclass(frozen=True, eq=False)
class NewRowScores:
    """A model's scores for its first target, on the new rows that have every target."""

    scored: Scored
    loss: float | None  # over all targets
    drifts: list[Drift]
    notes: tuple[str, ...]

    @property
    def scores(self) -> Scores:
        """The first target's scores, with the loss over all targets."""
        return {"loss": self.loss, **self.scored.scores}


def target_columns(model: Model, table: Table) -> Iterator[tuple[TargetEncoding, Column | None]]:
    """Each target that is a column, with the table's own if it has one."""
    names = model.encoder.names_in(table)
    for name in model.plan.columns:
        place = find_name(name, names or ())
        yield model.encoder.target(name), None if place is None else table.columns[place]


def score_new_rows(
    run: Snapshot,
    model: Model,
    card: Scorecard | None,
    table: Table,
    progress: Progress = no_progress,
    known: tuple[Encoded, Answered] | None = None,
) -> NewRowScores:
    """Scores a model on new rows. Raises DataError if the table lacks a target.

    `model` is the run's, at any threshold. Its outputs for all the rows may be `known` already.
    """
    encoded = known[0] if known else model.encoder.encode(table, progress=progress)
    truths, present, notes = {}, np.ones(table.rows, bool), list(encoded.notes)
    strange = np.zeros(table.rows, bool)
    for code, column in target_columns(model, table):
        if column is None:
            raise DataError(
                f"{table.title} lacks the target {quoted(code.column)}, so its rows cannot be "
                "scored. They can be predicted."
            )
        truths[code.column] = truth = truth_in(column, code, model)
        if code.tokens:
            present &= truth.any(1)
            if new := int(np.count_nonzero(column.values >= 0) - np.count_nonzero(truth)):
                notes.append(
                    f"The scores leave out {counted(new, 'character')} that training never saw."
                )
        else:
            present &= truth != MISSING if code.classes else np.isfinite(truth)
            strange |= bool(code.classes) & (truth == UNSEEN)
    if not len(rows := np.flatnonzero(present & ~strange)):
        raise DataError("No row has a target that the model knows.")
    inputs = encoded.inputs if len(rows) == table.rows else encoded.inputs[rows]
    stored = {name: _stored(model.encoder.target(name), x[rows]) for name, x in truths.items()}
    part = judged(Part(rows, inputs, stored), model.plan)
    answered = known[1].on(part.rows) if known else Answered.of(model, part.inputs, progress)
    shares = {name: _shares(model, card, name, part) for name in model.plan.targets}
    answer, strangers = model.decoded(answered.outputs)[0], int((present & strange).sum())
    scored = Scored(answer, part, shares[answer.target], _groups(run, table, part.rows), strangers)
    if strangers:
        notes.append(
            f"Found {counted(strangers, 'row')} of a class that training never saw. Such rows "
            "count as wrong in the accuracy, and are left out of the other scores."
        )
    if skipped := int((~present).sum()):
        notes.append(f"Left out {counted(skipped, 'row')} with no target.")
    if met := _met(run, table, rows):
        notes.insert(
            0,
            f"The model was trained on {met:,} of these rows, so its scores here are too "
            "optimistic.",
        )
    moved = drifts(model.encoder, card.spreads, encoded.inputs) if card else []
    return NewRowScores(scored, answered.loss(run, part, shares), moved, tuple(notes))


def drift_words(moved: list[Drift]) -> str:
    """One sentence that names the columns that have drifted."""
    if not moved:
        return "No column has drifted from the training rows."
    named = ", ".join(f"{quoted(each.column)} ({each.way})" for each in moved[:_MOST_NAMED])
    rest = f" and {len(moved) - _MOST_NAMED:,} more" if moved[_MOST_NAMED:] else ""
    return f"Found drift from the training rows in {named}{rest}."


def truth_in(column: Column, code: TargetEncoding, model: Model) -> Array:
    """The true targets, (rows,): amounts, NaN if missing, or class indexes, negative if none."""
    if code.tokens:  # of which any that training never saw is passed over, like padding
        rows = np.arange(len(column.values))
        return read_known_target(column, code).encode(code, rows, model.plan.steps)
    if not code.classes:
        return as_numbers(column, "number")
    found = as_positions(column, code.classes, missing_labels(model.encoder.missing_markers))
    return np.where(found == UNSEEN, 0, found) if code.against_rest else found


def _stored(code: TargetEncoding, truth: Array) -> Array:
    return truth if code.task == "classify" else (truth - code.center) / code.scale


def _shares(model: Model, card: Scorecard | None, name: str, part: Part) -> Array:
    """The classes' shares in training. Where a file lacks them, these rows' stand in."""
    if not (count := len(model.encoder.target(name).classes)):
        return np.empty(0)
    if len(known := (card.shares if card else model.priors).get(name, ())) == count:
        return np.array(known)
    return np.bincount(part.targets[name], minlength=count) / len(part)


def _groups(run: Snapshot, table: Table, rows: Array) -> Array | None:
    if run.split and run.split.kind == "group" and run.split.column in table.names:
        return np.asarray(fingerprints([table.column(run.split.column)])[rows])
    return None


def _met(run: Snapshot, table: Table, rows: Array) -> int:
    """How many of the rows the run trained or validated on, if more than chance would explain."""
    if (split := run.split) is None:
        return 0
    is_met, alike = np.ones(len(rows), bool), []
    for key, prints in zip(split.keyed_by, split.fingerprints, strict=True):
        if key != (split.column,) and set(key) <= set(table.names):
            known = prints[np.isin(split.parts, (TRAIN, VALIDATION))]
            is_met &= np.isin(fingerprints([table.column(name) for name in key])[rows], known)
            # A new row has a twin in training about as often as a training row has (Good, 1953).
            alike.append(1 - np.sum(np.unique(known, return_counts=True)[1] == 1) / len(known))
    by_chance = min(alike, default=1) * len(rows)
    is_clear = is_met.sum() > max(0.02 * len(rows), 1.5 * by_chance + 4 * by_chance**0.5)
    return int(is_met.sum()) if is_clear else 0
