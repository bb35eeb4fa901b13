"""A model's scores on rows that it has not met, and how those differ from its training rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from talweg.analysis.evaluation.drift import Drift, drifts
from talweg.analysis.evaluation.metrics import Scores, judged, scores
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.analysis.evaluation.uncertainty import Gap, Pairs, bootstrapped, gap_of
from talweg.data import Column, Part, Table, TargetEncoding
from talweg.data.encoding.conversion import as_numbers, as_positions
from talweg.data.encoding.encoder import Encoded
from talweg.data.guards.fingerprints import fingerprints
from talweg.data.parsing.labels import MISSING, UNSEEN
from talweg.data.parsing.missing import missing_labels
from talweg.data.split import TRAIN, VALIDATION
from talweg.data.wording import counted, find_name, quoted
from talweg.errors import DataError
from talweg.progress import Progress, no_progress
from talweg.runtime.examples import Examples
from talweg.runtime.objective import error_of_outputs
from talweg.training import Model, Snapshot
from talweg.values import THE_INPUT, Array

_MOST_NAMED = 8  # columns that have drifted


@dataclass(frozen=True, eq=False)
class Verdict:
    """Of one model's first target, on the rows that have every target."""

    target: str
    rows: Array  # in the table
    scores: Scores  # with the loss over all targets
    intervals: Pairs
    errors: Array  # squared, for each of those rows
    drifts: list[Drift]
    notes: tuple[str, ...]

    def gap_to(self, other: "Verdict") -> Gap | None:
        """How much more error it has, on the rows that both were scored on."""
        if self.target != other.target:
            raise DataError(
                f"One predicts {quoted(self.target)} and the other {quoted(other.target)}."
            )
        both, own, others = np.intersect1d(self.rows, other.rows, True, return_indices=True)
        return (
            gap_of([self.errors[own], other.errors[others]], np.arange(len(both)))
            if len(both)
            else None
        )


def target_columns(model: Model, table: Table) -> Iterator[tuple[TargetEncoding, Column | None]]:
    """Each target that is a column, with the table's own if it has one."""
    names = model.encoder.names_in(table)
    for name in (name for name in model.plan.targets if name != THE_INPUT):
        place = find_name(name, names or ())
        yield model.encoder.target(name), None if place is None else table.columns[place]


def verdict_on(
    run: Snapshot,
    model: Model,
    card: Scorecard | None,
    table: Table,
    progress: Progress = no_progress,
    known: tuple[Encoded, list[Array]] | None = None,
) -> Verdict:
    """Raises DataError if the table lacks a target. `model` is the run's, at any threshold.

    Its outputs for all the rows may be `known` already.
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
        truths[code.column] = truth = _truth(code, column, model)
        present &= truth != MISSING if code.classes else np.isfinite(truth)
        strange |= bool(code.classes) & (truth == UNSEEN)
    if not len(rows := np.flatnonzero(present & ~strange)):
        raise DataError("No row has a target that the model knows.")
    inputs = encoded.inputs if len(rows) == table.rows else encoded.inputs[rows]
    part = judged(Part(rows, inputs, {name: x[rows] for name, x in truths.items()}), model.plan)
    outputs = [x[:, part.rows] for x in known[1]] if known else model.outputs(part.inputs, progress)
    answer = model.decoded(outputs)[0]
    truth = part.target(answer.target)
    shares = np.array(card.shares.get(answer.target, ())) if card else np.empty(0)
    if len(shares) != len(answer.classes):
        shares = np.bincount(truth, minlength=len(answer.classes)) / len(truth)
    found = {"loss": _loss(model, outputs, part), **scores(answer, truth, shares)}
    ranges = {} if answer.features else bootstrapped(answer, truth, shares, np.arange(len(part)))
    if unknown := int((present & strange).sum()):
        notes.append(
            f"{counted(unknown, 'row')} of a class that training never saw: wrong in the "
            "accuracy, and left out of the other scores."
        )
        if (right := found.get("accuracy")) is not None:
            found["accuracy"] = right * (share := len(rows) / (len(rows) + unknown))
            ranges |= {n: (a * share, b * share) for n, (a, b) in ranges.items() if n == "accuracy"}
    if skipped := int((~present).sum()):
        notes.append(f"Left out {counted(skipped, 'row')} with no target.")
    if met := _met(run, table, rows):
        notes.insert(0, f"The model has met {met:,} of these rows in training, which flatters it.")
    moved = drifts(model.encoder, card.spreads, encoded.inputs) if card else []
    errors = answer.squared_errors(truth)
    return Verdict(answer.target, part.rows, found, ranges, errors, moved, tuple(notes))


def drift_words(moved: list[Drift]) -> str:
    """One sentence."""
    if not moved:
        return "No column has drifted from the training rows."
    named = ", ".join(f"{quoted(each.column)} ({each.way})" for each in moved[:_MOST_NAMED])
    rest = f" and {len(moved) - _MOST_NAMED:,} more" if moved[_MOST_NAMED:] else ""
    return f"Drifted from the training rows: {named}{rest}."


def _truth(code: TargetEncoding, column: Column, model: Model) -> Array:
    if not code.classes:
        return as_numbers(column, "number")
    found = as_positions(column, code.classes, missing_labels(model.encoder.missing_markers))
    return np.where(found == UNSEEN, 0, found) if code.against_rest else found


def _loss(model: Model, outputs: list[Array], part: Part) -> float:
    answers = []
    for head in model.plan.heads:
        codes = [model.encoder.target(name) for name in head.targets if not head.rebuilds]
        own = [(part.targets[code.column] - code.center) / code.scale for code in codes]
        answers.append(part.targets[head.targets[0]] if head.classes else np.array(own))
    examples = Examples(part.inputs, tuple(answers), (None,) * len(answers), part.rows)
    return error_of_outputs(model.plan, outputs, examples)


def _met(run: Snapshot, table: Table, rows: Array) -> int:
    """How many of the rows are ones that the run trained or validated on, if many are."""
    if run.split is None:
        return 0
    split, is_met = run.split, np.ones(len(rows), bool)
    pairs = zip(split.keyed_by, split.fingerprints, strict=True)
    keys = [(key, prints) for key, prints in pairs if key != (split.column,)]
    if not keys or not all(set(key) <= set(table.names) for key, _ in keys):
        return 0
    for key, prints in keys:
        known = prints[np.isin(split.parts, (TRAIN, VALIDATION))]
        if len(np.unique(known)) < len(known) / 2:  # so few rows are possible that they must repeat
            return 0
        is_met &= np.isin(fingerprints([table.column(name) for name in key])[rows], known)
    return int(is_met.sum()) if is_met.mean() > 0.02 else 0
