"""What to say of a run that fits its training rows, or whose stall has no clear cause."""

import numpy as np

from talweg.analysis.diagnosis import fixes
from talweg.analysis.diagnosis.case import MARGIN, Case
from talweg.analysis.diagnosis.finding import Finding, Fix

_RESTARTS = 4


def overfitting(case: Case) -> Finding | None:
    """A validation error that has risen while the training error fell."""
    snapshot, history = case.snapshot, case.snapshot.history
    best = history.index_near(snapshot.best.epoch)
    if not snapshot.has_validation or len(history) - best < 4:
        return None
    train, validation = history["train_loss"], history["validation_loss"]
    rise = min(np.median(validation[best:][-5:]), validation[-1]) - validation[best]
    if rise < 0.05 * validation[best] or train[-1] > 0.95 * train[best]:
        return None
    evidence = (
        f"the validation error rose from {validation[best]:.3g} to {validation[-1]:.3g} "
        "while the training error fell"
    )
    epoch = snapshot.best.epoch
    if snapshot.stops_early:
        if not snapshot.ending or rise < 0.01 * case.blind:
            return None
        who = (
            "Each member kept its best weights. The first kept those"
            if case.model.count > 1
            else "Kept the weights"
        )
        message = f"{who} of epoch {epoch:,}, where overfitting began: {evidence}."
        return Finding("overfitting", message, is_fault=False)
    if rise < max(MARGIN * case.blind, 0.1 * validation[best]):
        return None
    fix = fixes.with_settings("Turn on early stopping", snapshot, early_stopping=True)
    return Finding("overfitting", f"Overfitting since epoch {epoch:,}: {evidence}.", fix=fix)


def unfinished(case: Case) -> Finding:
    """The finding for a run that more epochs would still improve."""
    snapshot, error, curve = case.snapshot, case.kept.train, case.curve
    is_level = len(curve) > 8 and abs(curve[len(curve) * 3 // 4] - curve[-1]) < 0.01 * error
    if is_level and snapshot.ending == "epochs" and case.onward > 0.95 * error:
        message = f"The error has leveled off at {error:.3g}, and more epochs gain little."
        return Finding("converged", message, is_fault=False)
    if snapshot.ending == "patience":
        message = (
            f"Stopped too soon: the error is {error:.3g}, and a short trial of going on from "
            f"epoch {snapshot.epoch:,} reaches {case.onward:.3g}."
        )
    elif case.plateau is not None:
        message = (
            f"Not finished: the error has been flat since epoch {case.plateau:,}, and a short "
            f"trial of going on reaches {case.onward:.3g}."
        )
    else:
        message = (
            f"Not finished: the error was still falling at the limit, epoch {snapshot.epoch:,}."
        )
    return Finding(
        "unfinished", message, snapshot.ending == "patience", fix=fixes.train_more(snapshot)
    )


def unclear(case: Case) -> Finding:
    """The finding for a poor run that no rule explains."""
    if case.snapshot.halt == "diverged":
        return Finding("unclear", f"{case.opening}, and the cause is unclear.")
    message = (
        f"The cause is unclear: the error is {case.kept.train:.3g} where a standard network "
        f"reaches {case.yardstick.train:.3g}, but no one layer or setting explains it."
    )
    return Finding("unclear", message, fix=_restart(case, 1))


def local_minimum(case: Case) -> Finding | None:
    """A run that has come to rest where the same design, started elsewhere, mostly does not."""
    is_at_rest = case.plateau or case.snapshot.ending == "converged"
    if not is_at_rest or case.closes_gap(case.onward, 0.1):
        return None
    restarts = [_restart(case, count) for count in range(1, _RESTARTS + 1)]
    errors = [case.tried(fix) for fix in restarts]
    if (better := sum(case.closes_gap(error, 0.6) for error in errors)) * 2 < _RESTARTS:
        return None
    message = (
        f"{case.opening}: this is a local minimum. Of {_RESTARTS} restarts from other weights, "
        f"{better} get past it, and the best reaches {min(errors):.3g}."
    )
    return Finding("local_minimum", message, fix=restarts[errors.index(min(errors))])


def _restart(case: Case, count: int) -> Fix:
    seed = (case.snapshot.settings.seed + count) % 2**31
    seeded = fixes.with_settings("Try another seed", case.snapshot, seed=seed)
    if not (typed := fixes.untyped(case.snapshot.plan)):
        return seeded
    random = fixes.with_ops("Start from random weights", case.snapshot.plan, typed)
    return Fix(random.title, lambda design: random.applied_to(seeded.applied_to(design)))


def settled(case: Case) -> Finding:
    """For a run that has ended, about as well as a standard network would."""
    snapshot, error, curve = case.snapshot, case.kept.train, case.curve
    if error > 0.95 * case.blind:
        message = (
            f"The cause is unclear: the error, {error:.3g}, is no better than guessing, and a "
            "standard network does little better, so the inputs may say little about the target."
        )
        return Finding("unclear", message, is_fault=False)
    fall = curve[len(curve) * 3 // 4 - 1] - curve[-1]
    improving = snapshot.best.epoch > 0.9 * snapshot.epoch
    is_open = snapshot.ending == "epochs" and snapshot.settings.schedule != "one_cycle"
    if is_open and improving and fall > max(0.01 * case.blind, 0.02 * error):
        return unfinished(case)
    if snapshot.ending == "converged":
        evidence = f"no step lowers the error below {curve[-1]:.3g}"
    elif snapshot.ending == "epochs" and not is_open:
        evidence = f"its cycle has ended at an error of {error:.3g}"
    elif snapshot.stops_early and not improving:
        evidence = (
            f"the validation error has not bettered {case.kept.validation:.3g} "
            f"since epoch {snapshot.best.epoch:,}"
        )
    else:
        evidence = f"the error has leveled off at {error:.3g}"
    message = f"Converged, with no fault found: {evidence}."
    if not snapshot.has_validation:
        message = f"Converged: {evidence}, but without validation rows overfitting cannot be seen."
    return Finding("converged", message, is_fault=False)
