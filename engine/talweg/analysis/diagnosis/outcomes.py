"""What to say of a run that needs no experiments."""

import numpy as np

from talweg.analysis.diagnosis import fixes
from talweg.analysis.diagnosis.case import MARGIN, Case
from talweg.analysis.diagnosis.finding import Finding
from talweg.training.recipes.forecast_recipe import MOST_EPOCHS


def overfitting(case: Case) -> Finding | None:
    """A validation error that has risen while the training error fell."""
    snapshot, history = case.snapshot, case.snapshot.history
    best = history.index_near(snapshot.best.epoch)
    if not snapshot.has_validation or len(history) - best < 4:
        return None
    # In a short run, a forecast's validation error tells more of those years than of the network.
    if snapshot.encoder.horizon and snapshot.epoch <= MOST_EPOCHS:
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
    """The finding for a run whose error was still falling at its limit."""
    message = (
        f"Not finished: the error was still falling at the limit, epoch {case.snapshot.epoch:,}."
    )
    return Finding("unfinished", message, is_fault=False, fix=fixes.train_more(case.snapshot))


def one_layer(case: Case) -> Finding:
    """The finding for a perceptron that falls short, which no gradient could improve."""
    message = (
        f"One layer is too small for this data: its error is {case.kept.train:.3g}, and a "
        f"network with hidden layers reaches {case.yardstick.train:.3g}."
    )
    return Finding("too_small", message, True, next(iter(case.snapshot.plan.layers)))


def settled(case: Case) -> Finding:
    """For a run that has ended, about as well as a standard network would."""
    snapshot, error, curve = case.snapshot, case.kept.train, case.curve
    # A forecast's targets are changes from the latest level, so even a guess is a fair forecast.
    if error > 0.95 * case.blind and not snapshot.encoder.horizon:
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
            f"the validation error has not gone below {case.kept.validation:.3g} since epoch "
            f"{snapshot.best.epoch:,}"
        )
    else:
        evidence = f"the error has leveled off at {error:.3g}"
    message = f"Converged, with no fault found: {evidence}."
    if not snapshot.has_validation:
        message = f"Converged: {evidence}, but without validation rows overfitting cannot be seen."
    return Finding("converged", message, is_fault=False)
