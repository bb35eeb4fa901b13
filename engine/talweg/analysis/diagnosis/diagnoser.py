"""Puts the rules in order, so that a cause comes before its consequences."""

from collections.abc import Callable, Iterable

import numpy as np

from talweg.analysis.diagnosis import (
    fixes,
    layer_faults,
    outcomes,
    setting_faults,
    size_faults,
    worth,
)
from talweg.analysis.diagnosis.case import MARGIN, Case
from talweg.analysis.diagnosis.finding import Finding
from talweg.analysis.diagnosis.trials import Trials
from talweg.analysis.health.layer_statistics import Monitor
from talweg.data import Dataset
from talweg.progress import Progress, no_progress
from talweg.training import Snapshot
from talweg.training.rows import member_data

Rule = Callable[[Case], Finding | None]

_FEWEST_STEPS, _FEWEST_EPOCHS = 200, 3
_ENOUGH_EPOCHS = 50  # however few steps each holds

# What was wrong before the first step.
_INBORN: tuple[Rule, ...] = (
    layer_faults.blocked_gradient,
    layer_faults.symmetric_weights,
    layer_faults.unscaled_inputs,
    layer_faults.unscaled_targets,
    layer_faults.bounded_output,
    layer_faults.saturated_from_start,
    layer_faults.dead_from_start,
    layer_faults.large_weights,
)
# What makes the error blow up.
_EXPLOSIVE: tuple[Rule, ...] = (
    layer_faults.blocked_gradient,
    layer_faults.unscaled_inputs,
    layer_faults.unscaled_targets,
    layer_faults.large_weights,
    setting_faults.too_much_decay,
    setting_faults.rate_too_large,
)
# What shows only in training.
_ACQUIRED: tuple[Rule, ...] = (
    setting_faults.earlier_setting,
    setting_faults.too_much_decay,
    layer_faults.too_much_dropout,
    layer_faults.vanishing_gradients,
    setting_faults.rate_too_large,
    setting_faults.rate_far_too_small,
    layer_faults.partly_dead,
    layer_faults.loosely_scaled_inputs,
    outcomes.local_minimum,
    size_faults.too_small,
    size_faults.too_narrow,
    setting_faults.rate_too_small,
    layer_faults.dead_later,
    layer_faults.saturated_later,
)
# What spoils the score of a run that trained well.
_DOUBTS: tuple[Rule, ...] = (
    worth.leak,
    worth.behind_linear,
    worth.near_chance,
    worth.unheeded_drift,
)


def diagnose(
    snapshot: Snapshot, dataset: Dataset, progress: Progress = no_progress
) -> tuple[Finding, ...]:
    """The findings, the gravest first. A run that is under way and doing well has none."""
    return Diagnoser().diagnose(snapshot, dataset, progress)


def doubts_about(snapshot: Snapshot, dataset: Dataset) -> tuple[Finding, ...]:
    """What spoils a finished run's score, without the trials that explain a stall."""
    member, dataset = snapshot.member(0), member_data(snapshot, dataset, 0)
    trials = Trials(dataset, scaled=snapshot.design.data.scale_inputs)
    case = Case(member, Monitor(member, dataset), trials, no_progress, snapshot.model())
    with np.errstate(all="ignore"):
        # The notes name any leak, and a run that was cut short is not yet to be judged.
        found = _first(case, _DOUBTS[1:]) if snapshot.ending != "epochs" else None
    return (found,) if found else ()


class Diagnoser:
    """Diagnoses again and again, and repeats no work. It belongs to one thread at a time."""

    def __init__(self) -> None:
        self._trials: Trials | None = None
        self._data: tuple[object, object] = None, None  # the data set and the folds of the trials
        self._monitor: Monitor | None = None
        self._standing: tuple[int, tuple[Finding, ...]] = (0, ())
        self._found_at = 0.0  # the error when the standing fault was last found afresh

    def diagnose(
        self, snapshot: Snapshot, dataset: Dataset, progress: Progress = no_progress
    ) -> tuple[Finding, ...]:
        """The findings about a run. There are none before it has trained.

        The first member of an ensemble stands for all.
        """
        if not snapshot.plan.trainable or not (snapshot.epoch or snapshot.halt):
            return ()
        if (
            self._trials is None
            or self._data[0] is not dataset
            or self._data[1] is not snapshot.folds
        ):
            self._data, scaled = (dataset, snapshot.folds), snapshot.design.data.scale_inputs
            self._trials = Trials(member_data(snapshot, dataset, 0), scaled=scaled)
        model, snapshot, dataset = snapshot.model(), snapshot.member(0), self._trials.dataset
        if self._monitor is None or not self._monitor.watches(snapshot, dataset):
            self._monitor, self._standing = Monitor(snapshot, dataset), (0, ())
        case = Case(snapshot, self._monitor, self._trials, progress, model)
        with np.errstate(all="ignore"):
            findings = _findings(case)
            if snapshot.ending and not any(finding.is_fault for finding in findings):
                is_unfinished = any(finding.cause == "unfinished" for finding in findings)
                doubt = _first(case, _DOUBTS[:1] if is_unfinished else _DOUBTS)
                findings = (doubt, *(f for f in findings if f.fix)) if doubt else findings
            # Under way, a fault stands for as long as the trouble does, so that it cannot flicker.
            tuned_at, standing = self._standing
            if standing and not snapshot.ending and tuned_at == case.tuned_at:
                same = findings and findings[0].cause == standing[0].cause
                sharper = findings and standing[0].cause == "unclear"
                moved_on = case.kept.train < self._found_at - MARGIN * case.blind
                if not (same or sharper or moved_on) and (findings or case.falls_short):
                    return standing
        self._found_at = case.kept.train
        self._standing = case.tuned_at, findings if not snapshot.ending else ()
        return findings


def _findings(case: Case) -> tuple[Finding, ...]:
    snapshot, ended = case.snapshot, case.snapshot.ending is not None
    epochs = snapshot.epoch - case.tuned_at
    if setting_faults.blew_up(case) and (ended or epochs >= _FEWEST_EPOCHS):
        return (_first(case, _EXPLOSIVE) or outcomes.unclear(case),)
    steps = epochs * case.steps_an_epoch
    mature = epochs >= _ENOUGH_EPOCHS or (steps >= _FEWEST_STEPS and epochs >= _FEWEST_EPOCHS)
    if not (mature or ended):
        return ()
    if not case.falls_short:
        found = outcomes.overfitting(case) or (outcomes.settled(case) if ended else None)
        if found and found.cause == "unfinished" and mature:
            found = setting_faults.rate_far_too_small(case) or found
        return (found,) if found else ()
    if not ended and case.closes_gap(case.onward, 0.3):
        return ()  # it is about to get better by itself
    if inborn := _inborn(case):
        return inborn
    if not mature and steps < _FEWEST_STEPS and snapshot.ending == "epochs":
        return (_first(case, [setting_faults.rate_too_large]) or outcomes.unfinished(case),)
    if found := _first(case, _ACQUIRED):
        return (found,)
    if not ended:
        return (outcomes.unclear(case),) if case.plateau is not None else ()
    return (
        outcomes.unfinished(case) if case.closes_gap(case.onward, 0.3) else outcomes.unclear(case),
    )


def _first(case: Case, rules: Iterable[Rule]) -> Finding | None:
    if case.snapshot.plan.rebuilds:  # there is no other target to judge
        rules = [rule for rule in rules if rule not in _DOUBTS]
    return next(filter(None, (rule(case) for rule in rules)), None)


def _inborn(case: Case) -> tuple[Finding, ...]:
    """One fault of the network and one of the data at most: any others follow from those."""
    of_data = _first(case, (layer_faults.unscaled_inputs, layer_faults.unscaled_targets))
    first = _first(case, _INBORN)
    if first and first.cause == "dead_relus" and first.node is not None:
        is_narrow = case.snapshot.plan.units[first.node] <= fixes.NARROW  # so it died by chance
        first = (size_faults.too_narrow(case) if is_narrow else None) or first
    return tuple(dict.fromkeys(filter(None, (first, of_data))))
