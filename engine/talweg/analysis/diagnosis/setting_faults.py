"""Faults of the learning rate and the weight decay. Short trials tell them apart."""

import numpy as np

from talweg.analysis.diagnosis import fixes
from talweg.analysis.diagnosis.case import MARGIN, Case
from talweg.analysis.diagnosis.finding import Finding, Fix
from talweg.training.optimizers import OPTIMIZERS
from talweg.training.summary import decay_overshoots
from talweg.wording import counted


def blew_up(case: Case) -> bool:
    """Whether the error diverged, or has climbed and stays well above where it once was."""
    if case.snapshot.halt == "diverged":
        return True
    curve = case.curve
    recent, least = min(np.median(curve[-max(3, len(curve) // 4) :]), curve[-1]), curve.min()
    return len(curve) > 1 and bool(recent > max(1.5 * least, least + 0.5 * case.blind))


def _usual_rate(case: Case) -> float:
    settings = case.snapshot.settings
    usual = OPTIMIZERS[settings.optimizer].default_rate
    # That of gradient descent counts on a momentum of 0.9.
    return usual * (1 - settings.momentum) / 0.1 if settings.applies("momentum") else usual


def _best(case: Case, rates: list[float]) -> tuple[Fix, float]:
    """The smallest of some rates that does about as well as any, since it is the safest."""
    tried = [(fix := fixes.with_rate(case.snapshot, r), case.tried(fix)) for r in sorted(rates)]
    least = min(error for _, error in tried)
    return next(pair for pair in tried if pair[1] <= least + MARGIN * case.blind / 2)


def rate_too_large(case: Case) -> Finding | None:
    """A learning rate at which the error diverges or jumps about."""
    snapshot, rate, curve, usual = case.snapshot, case.rate, case.curve, _usual_rate(case)
    if not snapshot.settings.applies("schedule"):  # the others never take a step uphill
        return None
    jumpy = np.diff(curve).max(initial=0) > MARGIN * case.blind
    if not (blew_up(case) or jumpy or rate > 2 * usual):
        return None
    rates = [usual, min(rate / 10, 10 * usual)] if rate > 10 * usual else [rate / 10, rate / 3]
    fix, error = _best(case, [*rates, usual / 10] if blew_up(case) else rates)
    if snapshot.halt == "diverged":
        evidence = f"the error diverged in epoch {snapshot.epoch + 1:,}"
    elif blew_up(case):
        peak = int(curve.argmax())
        low = curve[: peak + 1].min() if peak else curve.min()
        evidence = f"the error blew up from {low:.3g} to {curve[peak or -1]:.3g}"
    elif case.closes_gap(error, 0.4):
        evidence = f"the error is {case.kept.train:.3g} where a smaller rate reaches {error:.3g}"
    else:
        return None
    first, last = case.first.dead | case.first.saturated, case.last.dead | case.last.saturated
    node = max((i for i in last if last[i] > first[i] + 0.5), key=last.__getitem__, default=None)
    if node is not None:
        how = "died" if node in case.last.dead else "saturated"
        evidence += f", and {last[node]:.0%} of {case.label(node)} has {how}"
    message = f"The learning rate, {rate:g}, is too large: {evidence}."
    return Finding("rate_too_large", message, True, node, fix)


def rate_far_too_small(case: Case) -> Finding | None:
    """So far below the usual rate that it hides any other fault."""
    snapshot, usual = case.snapshot, _usual_rate(case)
    if not snapshot.settings.applies("schedule") or case.rate > usual / 15:
        return None
    fix, error = _best(case, [usual, 5 * usual])
    if error < case.kept.train - MARGIN * case.blind / 2:
        return _crawling(case, fix, error)
    start = snapshot.start.vector.astype(float)
    moved = np.linalg.norm(snapshot.last.vector - start) / np.linalg.norm(start)
    if not moved < 0.05:
        return None
    message = (
        f"The learning rate, {case.rate:g}, is too small: the weights have moved by only "
        f"{100 * moved:.2g}% in {counted(snapshot.epoch, 'epoch')}."
    )
    return Finding("rate_too_small", message, fix=fix)


def rate_too_small(case: Case) -> Finding | None:
    """A learning rate that a trial with a larger one clearly beats."""
    if not case.snapshot.settings.applies("schedule"):
        return None
    if case.rate >= _usual_rate(case) and case.closes_gap(case.onward):
        return None  # an ordinary rate that only needs more time
    fix, error = _best(case, [5 * case.rate, 5 * max(case.rate, _usual_rate(case))])
    return _crawling(case, fix, error) if case.closes_gap(error, 0.4) else None


def _crawling(case: Case, fix: Fix, error: float) -> Finding:
    message = (
        f"The learning rate, {case.rate:g}, is too small: the error is {case.kept.train:.3g} after "
        f"{counted(case.snapshot.epoch, 'epoch')}, where a larger rate reaches {error:.3g}."
    )
    return Finding("rate_too_small", message, fix=fix)


def earlier_setting(case: Case) -> Finding | None:
    """A rate or decay that has since been lowered may have left the weights beyond repair."""
    lowered = [change for change in case.snapshot.changes if change.old > change.new]
    if not lowered or not case.closes_gap(error := case.tried(fixes.restart())):
        return None
    worst = max(lowered, key=lambda change: change.old / max(change.new, 1e-12))
    name = worst.setting.replace("_", " ")
    message = (
        f"{case.opening}: the weights have not recovered from the earlier {name} of "
        f"{worst.old:g}, and a fresh start reaches {error:.3g}."
    )
    cause = "rate_too_large" if worst.setting == "learning_rate" else "weight_decay"
    return Finding(cause, message, fix=fixes.restart())


def too_much_decay(case: Case) -> Finding | None:
    """Weight decay that overshoots zero, or flattens the fit."""
    snapshot, settings = case.snapshot, case.snapshot.settings
    decay, rows = settings.weight_decay, snapshot.train_rows
    if not (decay and settings.applies("weight_decay")):
        return None
    less = float(f"{min(decay / 30, rows / 3000):.1g}")
    fix = fixes.with_settings(f"Restart with decay {less:g}", snapshot, weight_decay=less)
    if snapshot.halt == "diverged":
        if not decay_overshoots(snapshot):
            return None
        message = f"{case.opening}: the weight decay, {decay:g}, makes every step overshoot zero."
        return Finding("weight_decay", message, fix=fix)
    decays = snapshot.plan.decay_mask()
    start, now = (
        float(np.linalg.norm(point.vector[: len(decays)][decays].astype(float)))
        for point in (snapshot.checkpoints[0], snapshot.last)
    )
    # On a rough surface any change gives another outcome, so the decay must also bite.
    if now > 10 * start > 0 or decay / rows * max(start, now) ** 2 < MARGIN * case.blind / 2:
        return None
    if case.closes_gap(error := case.tried(fix), 0.4):
        evidence = f"the error is {case.kept.train:.3g}, where {less:g} reaches {error:.3g}"
    elif now < 0.2 * start and decay > rows / 100:
        evidence = f"it has shrunk the weights to {now / start:.0%} of their initial size"
    else:
        return None
    return Finding(
        "weight_decay", f"The weight decay, {decay:g}, is too strong: {evidence}.", fix=fix
    )
