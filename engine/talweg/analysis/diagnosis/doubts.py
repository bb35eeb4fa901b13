"""Whether a run that trained well is worth anything: not a leak, not chance, not behind a line."""

import numpy as np

from talweg.analysis.diagnosis.case import Case
from talweg.analysis.diagnosis.finding import Finding, Fix
from talweg.analysis.evaluation.metrics import (
    SCORE_TITLES,
    score_text,
    scores,
    truth_of,
)
from talweg.data import Part, TableFile
from talweg.data.dataset import chosen_target
from talweg.data.guards.drift import drifting_column
from talweg.data.guards.roles import LEAK
from talweg.training import Design
from talweg.training.predictor import Prediction, Predictor, Trivial, positive_classes
from talweg.values import Array
from talweg.wording import listed, quoted

_MOST_ROWS, _FEWEST_ROWS = 5000, 10
_LOOKS_GOOD = 0.6  # an AUC that nobody would call near 0.5
_CLEARLY = 0.15  # more squared error than the linear model's
_NOTABLE = 0.01  # of the trivial model's squared error


def leak(case: Case) -> Finding | None:
    """An input from which the target follows, or nearly."""
    found = next(iter(case.trials.dataset.roles.leaks), None)
    if found is None or not isinstance(case.snapshot.design.source, TableFile):
        return None  # a built-in set may simply be easy

    def without(design: Design) -> Design:
        included = tuple(name for name in design.data.included if name not in found.columns)
        ignored = tuple(dict.fromkeys(design.data.ignored + found.columns))
        return design.replace(data=design.data.replace(ignored=ignored, included=included))

    others = len(case.snapshot.encoder.inputs) > len(found.columns)
    fix = Fix(f"Leave out {listed(found.columns, 1)}", without) if others else None
    return Finding("leak", found.note, fix=fix)


def unheeded_drift(case: Case) -> Finding | None:
    """A split by groups mixes early and late rows, which flatters where the data drifts too."""
    dataset, data = case.trials.dataset, case.snapshot.design.data
    if dataset.split.kind != "group" or data.group is not None:
        return None
    name, table = dataset.encoder.targets[0].column, dataset.table
    target = chosen_target(table, data, table.column(name))
    column = drifting_column(dataset.roles.times, target, dataset.roles.inputs, dataset.train.rows)
    if column is None:
        return None
    message = (
        f"The data drifts with {quoted(column.name)}, so this score holds for a new "
        f"{quoted(dataset.split.column or '')} of the same period, and not for later rows."
    )
    fix = Fix("Split by time", lambda d: d.replace(data=d.data.with_changes({"time": column.name})))
    return Finding("drift", message, fix=fix)


def near_chance(case: Case) -> Finding | None:
    """On the test rows, or else the validation rows. No setting follows from it."""
    dataset = case.trials.dataset
    name = "test" if len(dataset.test) else "validation"
    if len(part := getattr(dataset, name)) < _FEWEST_ROWS:
        return None
    answer, truth = _answered(case, part)
    shares = dataset.class_shares(answer.target)
    guess = Trivial(dataset).guess(answer.code, len(truth))
    found, trivial = scores(answer, truth, shares), scores(guess, truth, shares)
    measure = "auc" if answer.classes else "r2"
    if (score := found[measure]) is None:
        return None
    if answer.classes:
        # The rows of one group are one witness.
        witnesses = (
            len(np.unique(dataset.split.fingerprints[0, part.rows]))
            if dataset.split.kind == "group"
            else len(truth)
        )
        rarer = np.mean([min(x, 1 - x) for x in shares[positive_classes(shares)]])
        by_chance = (12 * witnesses * rarer * (1 - rarer) * max(1, len(shares) - 1)) ** -0.5
        if score > np.clip(0.5 + 2.5 * by_chance, 0.53, 0.8):
            return None
    elif score > 0.05 or case.snapshot.has_typed_loss:
        return None
    why = {
        "group": f"The inputs may say little about a new {quoted(dataset.split.column or '')}.",
        "time": "What held in earlier rows may not hold in later ones.",
    }.get(dataset.split.kind, "The inputs may say little about the target.")
    if leaks := [name for name, reason in dataset.roles.left_out.items() if reason == LEAK]:
        why = f"If {listed(leaks)} will be known when you predict, include that again."
    message = (
        f"The {name} score is near chance, or worse: {SCORE_TITLES[measure]} is "
        f"{score_text(measure, score)}, and guessing gives "
        f"{score_text(measure, trivial[measure])}. {why}"
    )
    if score > _LOOKS_GOOD:
        message = (
            f"An AUC of {score_text(measure, score)} could still be chance, since there are so few "
            f"independent {name} rows. More data would settle it."
        )
    return Finding("near_chance", message)


def behind_linear(case: Case) -> Finding | None:
    """By squared error, row by row, on all the rows that neither has trained on."""
    dataset, snapshot = case.trials.dataset, case.snapshot
    parts = [dataset.validation, dataset.test]
    if sum(map(len, parts)) < _FEWEST_ROWS or len(snapshot.plan.neurons) <= len(
        snapshot.plan.heads
    ):
        return None
    if snapshot.has_typed_loss or (linear := case.trials.linear(snapshot, case.progress)) is None:
        return None
    errors = []
    for part in filter(len, parts):
        answer, truth = _answered(case, part)
        guess = Trivial(dataset).guess(answer.code, len(truth))
        answers = answer, _answered(case, part, linear)[0], guess
        errors.append([each.squared_errors(truth) for each in answers])
    own, line, blind = np.hstack(errors)
    gap = float(np.mean(own - line))
    noise = 2 * float(np.std(own - line)) / len(own) ** 0.5
    is_sure = gap > noise or (gap > line.mean() and np.median(own - line) > 0)
    if not (is_sure and gap > max(_CLEARLY * line.mean(), _NOTABLE * blind.mean())):
        return None
    message = (
        "A linear model does clearly better on rows that neither trained on: its squared error is "
        f"{line.mean() / own.mean():.0%} of the network's. Try fewer units, or more weight decay."
    )
    return Finding("behind_linear", message)


def _answered(case: Case, part: Part, other: Predictor | None = None) -> tuple[Prediction, Array]:
    """The first target's answers and truth, on rows spread evenly over a part.

    Only the test rows are new to all the members of an ensemble.
    """
    own = case.model if part is case.trials.dataset.test else case.snapshot.model()
    some = slice(None, None, 1 + len(part) // _MOST_ROWS)
    answer = (other or own).answers(part.inputs[some], case.progress)[0]
    return answer, truth_of(answer.code, part)[some]
