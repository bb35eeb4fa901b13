"""Decides whether a run has stalled, and if so has it studied."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from talweg.analysis.diagnosis import doubts, memory, outcomes
from talweg.analysis.diagnosis.case import MARGIN, Case
from talweg.analysis.diagnosis.finding import Diagnosis, Experiment, Finding, Fix
from talweg.analysis.diagnosis.study import Study
from talweg.analysis.diagnosis.symptoms import inborn_symptoms
from talweg.analysis.diagnosis.trials import Trials
from talweg.analysis.diagnosis.verdict import findings_of
from talweg.analysis.evaluation.differences import differences_between
from talweg.analysis.health.layer_statistics import Monitor
from talweg.data import Dataset
from talweg.errors import SettingsError
from talweg.progress import Progress, no_progress
from talweg.training import Design, Snapshot
from talweg.training.run import require_trainable

_FEWEST_STEPS, _FEWEST_EPOCHS = 200, 3
_ENOUGH_EPOCHS = 50  # however few steps each holds

# What spoils the score of a run that trained well.
_DOUBTS = doubts.leak, doubts.behind_linear, doubts.near_chance, doubts.unheeded_drift


def diagnose(
    snapshot: Snapshot, dataset: Dataset, progress: Progress = no_progress
) -> tuple[Finding, ...]:
    """The findings, the gravest first. A run that is under way and doing well has none."""
    return Diagnoser().diagnose(snapshot, dataset, progress)


def doubts_about(snapshot: Snapshot, dataset: Dataset) -> tuple[Finding, ...]:
    """What spoils a finished run's score, without the experiments that explain a stall."""
    case = Diagnoser().case_of(snapshot, dataset, no_progress)
    with np.errstate(all="ignore"):
        # The notes name any leak, and a run that was cut short is not yet to be judged.
        return _first_doubt(case, _DOUBTS[1:]) if snapshot.ending != "epochs" else ()


class Diagnoser:
    """Diagnoses again and again, and repeats no work. It belongs to one thread at a time."""

    def __init__(self) -> None:
        self._trials: Trials | None = None
        self._data: tuple[object, object] = None, None  # the data set and the folds of the trials
        self._monitor: Monitor | None = None
        self._study: Study | None = None  # the last one that was finished
        self._standing = Diagnosis()  # its outcome

    def diagnose(
        self, snapshot: Snapshot, dataset: Dataset, progress: Progress = no_progress
    ) -> tuple[Finding, ...]:
        """The findings that `examine` ends with."""
        return deque(self.examine(snapshot, dataset, progress), 1)[0].findings

    def examine(
        self,
        snapshot: Snapshot,
        dataset: Dataset,
        progress: Progress = no_progress,
        *,
        always: bool = False,
    ) -> Iterator[Diagnosis]:
        """Yields the diagnosis as it grows. The first member of an ensemble stands for all.

        Experiments are run on a run that has stalled, or with `always` on any.
        """
        if not snapshot.plan.trainable or not (snapshot.epoch or snapshot.halt):
            yield Diagnosis()
            return
        case = self.case_of(snapshot, dataset, progress)
        with np.errstate(all="ignore"):
            study, stands = Study(case), self._still_stands(case) and not always
            findings = None if stands else _without_experiments(study)
        if stands:
            yield self._standing
        elif findings is None or always:
            meanwhile = self._standing.findings if self._is_same_trouble(case) else ()
            yield from self._studied(study, study.run(), findings, meanwhile)
        else:
            self._study = None
            yield Diagnosis(findings)

    def try_own(self, design: Design, progress: Progress = no_progress) -> Iterator[Diagnosis]:
        """Adds the user's own design to the last experiments. It keeps the weights if it can."""
        if (study := self._study) is None:
            raise SettingsError("Run the experiments first.")
        run, study.case.progress = study.case.snapshot, progress
        if design.data_key != run.design.data_key:
            raise SettingsError("An experiment must be on the same data as the run.")
        plan = design.plan(run.encoder)
        require_trainable(plan, design.training)
        before = study.case.design
        keeps = (
            design.graph.structure_key == before.graph.structure_key
            and design.training.seed == before.training.seed
        )
        words = differences_between(before, design, run.encoder)
        changes = {"graph": design.graph, "training": design.training}
        fix = Fix(
            f"Yours: {words}",
            lambda other: other.replace(**changes),
            "same weights" if keeps else "fresh weights",
        )
        if words:
            study.add(Experiment(fix, "own", words, "", ""))
        if not study.pending:
            raise SettingsError("First change the network or a setting to something not yet tried.")
        yield from self._studied(study, study.run_pending(), self._standing.findings)

    def case_of(self, snapshot: Snapshot, dataset: Dataset, progress: Progress) -> Case:
        """Gathers the evidence about a run, keeping whatever holds from the last one."""
        member = snapshot.member(0)
        if (
            self._trials is None
            or self._data[0] is not dataset
            or self._data[1] is not snapshot.folds
        ):
            self._data = dataset, snapshot.folds
            self._trials = Trials(snapshot, dataset)
        if self._monitor is None or not self._monitor.watches(member, self._trials.dataset):
            self._monitor, self._study = Monitor(member, self._trials.dataset), None
            self._trials.forget()
        return Case(
            member, self._monitor, self._trials, progress, snapshot.model(), snapshot.design
        )

    def _studied(
        self,
        study: Study,
        rounds: Iterator[bool],
        known: tuple[Finding, ...] | None,
        meanwhile: tuple[Finding, ...] = (),
    ) -> Iterator[Diagnosis]:
        """Findings that are `known` stay as they are. Those for the `meanwhile` get replaced."""
        run, findings = study.case.snapshot, meanwhile if known is None else known
        for has_ended in rounds:
            if has_ended and known is None:
                with np.errstate(all="ignore"):
                    findings = _shown(study, is_final=False) or meanwhile
            yield Diagnosis(findings, tuple(study.results), run, study.sample, is_final=False)
        with np.errstate(all="ignore"):
            findings = _shown(study, is_final=True) if known is None else known
        self._study = study
        self._standing = Diagnosis(findings, tuple(study.results), run, study.sample)
        yield self._standing

    def _still_stands(self, case: Case) -> bool:
        """Under way, a verdict stands until the run is twice as long, so that it cannot flicker."""
        if self._study is None:
            return False
        before, run = self._study.case.snapshot, case.snapshot
        if run.ending or before.ending:
            return run.last is before.last and run.ending == before.ending
        return self._is_same_trouble(case) and run.epoch < 2 * before.epoch

    def _is_same_trouble(self, case: Case) -> bool:
        """Whether the settings and the error are much as they were at the last study."""
        if self._study is None:
            return False
        before = self._study.case
        has_moved_on = case.kept.train < before.kept.train - MARGIN * case.blind
        return before.tuned_at == case.tuned_at and not has_moved_on


def _shown(study: Study, *, is_final: bool) -> tuple[Finding, ...]:
    """A run that is under way is not called unfinished, nor unclear before it lies flat."""
    findings, case = findings_of(study, is_final=is_final), study.case
    if findings and not case.snapshot.ending:
        cause = findings[0].cause
        return (
            ()
            if cause == "unfinished" or (cause == "unclear" and case.plateau is None)
            else findings
        )
    return findings


def _without_experiments(study: Study) -> tuple[Finding, ...] | None:
    """The findings about a run that has not stalled, or None if it has."""
    case, run = study.case, study.case.snapshot
    epochs = run.epoch - case.tuned_at
    if case.has_blown_up and run.settings.needs_gradient:
        # Early stopping may have kept good weights from before.
        is_harmless = run.ending == "patience" and not case.falls_short
        if (run.ending or epochs >= _FEWEST_EPOCHS) and not is_harmless:
            return None
    steps = epochs * case.steps_an_epoch
    is_mature = epochs >= _ENOUGH_EPOCHS or (steps >= _FEWEST_STEPS and epochs >= _FEWEST_EPOCHS)
    if not (is_mature or run.ending):
        return ()
    if not case.falls_short:
        found = outcomes.overfitting(case) or (outcomes.settled(case) if run.ending else None)
    elif not run.settings.needs_gradient:
        found = outcomes.one_layer(case)
    elif found := memory.needs_gates(case):
        return (found,)
    elif not run.ending:
        return () if study.goes_on_by_itself() else None
    elif is_mature or run.ending != "epochs" or inborn_symptoms(case):
        return None
    else:
        found = outcomes.unfinished(case)
    if not (found and run.ending) or found.is_fault:
        return (found,) if found else ()
    doubt = _first_doubt(case, _DOUBTS[:1] if found.cause == "unfinished" else _DOUBTS)
    return (*doubt, found) if found.fix or not doubt else doubt


def _first_doubt(
    case: Case, rules: Sequence[Callable[[Case], Finding | None]]
) -> tuple[Finding, ...]:
    if case.snapshot.plan.is_compound:  # these checks are of one answer for each row
        return ()
    return tuple(islice(filter(None, (rule(case) for rule in rules)), 1))
