"""Runs the experiments on a stalled run side by side, and finds the least drastic that helps.

Every single change gets a short trial. If none comes near a standard network, or only a larger
network does, there are two more rounds: the best change of settings joins each of the others, and
then the most promising experiments get longer. Last, a plateau that early stopping cut off is
waited out.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from talweg.analysis.diagnosis import fixes
from talweg.analysis.diagnosis.case import MARGIN, Case
from talweg.analysis.diagnosis.experiments import (
    KINDS,
    SAME_NETWORK,
    afresh,
    combined,
    experiments_for,
    going_on,
    restart,
)
from talweg.analysis.diagnosis.finding import Experiment, ExperimentResult, Fix
from talweg.analysis.diagnosis.trials import LARGE, Course, Trial
from talweg.errors import TalwegError
from talweg.training.design import Design
from talweg.training.snapshot import Snapshot

_SHORT, _LONG, _WAIT = 9e8, 3.6e9, 1.5e10  # multiplications for an experiment
_SLICES = 5  # of a round, after each of which the results are shown
_ENOUGH = 0.7  # of the way to the best result, for a change that clearly helps
_CAN_FIT = 0.4  # of that way, from which the same network is taken to be able to fit
_DESCENT = 0.97
_RESTARTS, _FINALISTS = 2, 3


class Study:
    """The experiments on one stalled run. It belongs to one thread at a time."""

    def __init__(self, case: Case) -> None:
        self.case, self.results = case, list[ExperimentResult]()
        self._trials: dict[Experiment, Trial] = {}
        self._work: dict[Experiment, float] = {}  # that each has had
        self._designs: set[tuple[Design, bool]] = set()
        self.sample: int | None = None  # the training rows that they use, if not all of them

    def add(self, experiment: Experiment) -> bool:
        """Takes in an experiment, unless it changes nothing, is there already or cannot train."""
        run, is_fresh = self.case.snapshot, experiment.fix.start == "fresh weights"
        with suppress(TalwegError):
            design = experiment.fix.applied_to(run.design)
            if experiment.fix.start == "same run" and run.settings.applies("step_every"):
                rate = run.schedule.rate_at(run.epoch)  # a trial counts its epochs from 0
                design = design.replace(training=design.training.replace(learning_rate=rate))
            is_repeat = is_fresh and design == run.design and not run.changes
            if not (is_repeat or experiment in self._trials or (design, is_fresh) in self._designs):
                trial = self.case.trials.start(design, None if is_fresh else run.last.weights)
                self._designs.add((design, is_fresh))
                self._trials[experiment] = trial
                if trial.is_sampled:
                    self.sample = min(trial.rows, self.sample or trial.rows)
                return True
        return False

    def goes_on_by_itself(self) -> bool:
        """Whether more of the same would soon close a good part of the gap to the yardstick."""
        if self.case.snapshot.halt or not (self.results or self.add(going_on(self.case))):
            return False
        self._advance(dict.fromkeys(self._trials, _SHORT))
        return self._share(self.results[0], self.case.yardstick.train) > 0.3

    def run(self) -> Iterator[bool]:
        """Runs the experiments. After each slice of work, it yields whether a round has ended."""
        if self.case.snapshot.plan.size > LARGE:
            yield from self._one_at_a_time()
        else:
            yield from self._side_by_side()
            yield from self._wait_out()

    def _one_at_a_time(self) -> Iterator[bool]:
        """A single round, in which each trial is freed before the next takes its memory."""
        for each in experiments_for(self.case):
            if self.add(each) or each in self._trials:
                self._advance({each: _SHORT})
                del self._trials[each]
                yield False
        self._judge()
        yield True

    def _side_by_side(self) -> Iterator[bool]:
        case = self.case
        singles = [each for each in experiments_for(case) if self.add(each)]
        yield from self._round(self._trials, _SHORT)
        if self._is_settled():
            return
        # A full-batch optimizer refuses batch norm and dropout, and is slow on a larger network.
        tuned = self._best_of("repair", "rate", "optimizer")
        steady = next(
            (each for each in tuned if each.phrase != "L-BFGS" and self._gains(each)), None
        )
        for each in tuned[:2]:
            self.add(afresh(each))
        restarts = [restart(case, count) for count in range(1, _RESTARTS + 1)]
        for each in (
            *restarts,
            *(x for x in singles if KINDS.index(x.kind) > KINDS.index("start")),
        ):
            self.add(combined(steady, each) if steady else each)
        yield from self._round(self._trials, _SHORT)
        if self._is_settled():
            return
        others = self._best_of("activation", "normalization")[:1] + self._best_of("size")[:1]
        yield from self._round([*self._best_of(*SAME_NETWORK)[:_FINALISTS], *others], _LONG)

    def _wait_out(self) -> Iterator[bool]:
        """Goes on toward the epoch limit, where early stopping ended the run on a plateau."""
        run, onward, found = self.case.snapshot, going_on(self.case), self.verdict()
        is_cut_off = run.ending == "patience" and self.case.plateau is not None
        is_explained = found and (found.experiment == onward or found.experiment.is_abnormal)
        if is_cut_off and onward in self._trials and not is_explained:
            left = (run.schedule.epochs - run.epoch) * self._trials[onward].epoch_work
            yield from self._round([onward], min(left, _WAIT))

    @property
    def pending(self) -> list[Experiment]:
        """The experiments that have been added and have no outcome yet."""
        done = {result.experiment for result in self.results if result.effect != "running"}
        return [each for each in self._trials if each not in done]

    def run_pending(self) -> Iterator[bool]:
        """Runs them for as long as the others were run."""
        work = max((self._work[r.experiment] for r in self._contenders), default=_SHORT)
        return self._round(self.pending, work)

    def verdict(self) -> ExperimentResult | None:
        """The least drastic experiment that clearly helps. Of equally drastic ones, the best."""
        design, contenders = self.case.snapshot.design, self._contenders

        def rank(result: ExperimentResult) -> tuple[float, ...]:
            kind = result.experiment.kind
            nodes = len(result.fix.applied_to(design).graph.nodes) if kind == "size" else 0
            return result not in contenders, KINDS.index(kind), nodes, result.error

        helpful = (r for r in self.results if r.effect == "clearly helps")
        return min((r for r in helpful if r.experiment.kind in KINDS), key=rank, default=None)

    def best_of_same_network(self) -> ExperimentResult | None:
        """The best experiment that leaves the graph alone, if it shows that the graph can fit."""
        same = (r for r in self.results if r.experiment.kind in SAME_NETWORK)
        best = min(same, key=lambda r: r.error, default=None)
        return best if best and self._share(best, self._least) >= _CAN_FIT else None

    @property
    def _contenders(self) -> list[ExperimentResult]:
        """The results that compare fairly: neither the user's own, nor a long wait."""
        return [
            r
            for r in self.results
            if r.experiment.kind in KINDS and self._work[r.experiment] <= _LONG
        ]

    @property
    def _least(self) -> float:
        return min((r.error for r in self._contenders if self._generalizes(r)), default=math.inf)

    def _is_settled(self) -> bool:
        found, goal = self.verdict(), min(self._least, self.case.yardstick.train)
        return bool(
            found and found.experiment.kind != "size" and self._share(found, goal) >= _ENOUGH
        )

    def _gains(self, experiment: Experiment) -> bool:
        """Whether a change of settings did better than the same design did from another seed."""
        errors = {r.experiment: r.error for r in self.results}
        plain = [error for each, error in errors.items() if each.kind in ("time", "start")]
        return errors[experiment] < min(plain, default=math.inf) or experiment.is_abnormal

    def _share(self, result: ExperimentResult, goal: float) -> float:
        """How much of the way from the stalled error to a goal an experiment has gone."""
        gap = max(self.case.error - goal, MARGIN * self.case.blind)
        return (self.case.error - result.error) / gap

    def _generalizes(self, result: ExperimentResult) -> bool:
        """A change that only memorizes the training rows is no help."""
        is_wild = self.case.has_blown_up or self.case.kept.train > 2 * self.case.blind
        return is_wild or not result.validation_error >= self.case.kept.validation

    def _best_of(self, *kinds: str) -> list[Experiment]:
        ranked = sorted(self.results, key=lambda result: result.error)
        return [result.experiment for result in ranked if result.experiment.kind in kinds]

    def _round(self, experiments: Iterable[Experiment], work: float) -> Iterator[bool]:
        before = {each: self._work.get(each, 0) for each in experiments}
        for number in range(1, _SLICES + 1):
            share = number / _SLICES
            self._advance(
                {each: done + (work - done) * share for each, done in before.items() if done < work}
            )
            if number == _SLICES:
                self._judge()
            yield number == _SLICES

    def _judge(self) -> None:
        self.results = [replace(r, effect=self._effect(r)) for r in self.results]

    def _advance(self, wanted: dict[Experiment, float]) -> None:
        """Takes each of some experiments on, until it has had so much work."""
        results = {result.experiment: result for result in self.results}
        for experiment, work in wanted.items():
            trial = self._trials[experiment]
            trial.advance(epochs := trial.epochs_for(work), self.case.progress)
            course = trial.course(epochs)
            fix = self._with_room(experiment.fix, trial, course)
            run = None if fix.start == "fresh weights" else _descent(course)
            results[experiment] = ExperimentResult(
                experiment, fix, course.epochs, course.errors, *course.reached, run
            )
            self.results, self._work[experiment] = list(results.values()), work

    def _with_room(self, fix: Fix, trial: Trial, course: Course) -> Fix:
        """Widens the limits that would stop the real run before it got as far as the trial."""
        run, limits = self.case.snapshot, {}
        done, waited = (
            (run.epoch, run.epoch - run.best.epoch) if fix.start == "same run" else (0, 0)
        )
        if (patience := waited + 2 * course.longest_wait) > trial.limits.patience:
            limits["patience"] = _rounded_up(patience)
        if (epochs := done + 2 * course.best_epoch) > trial.limits.epochs:
            limits["epochs"] = _rounded_up(epochs)
        return fixes.with_limits(fix, **limits)

    def _effect(self, result: ExperimentResult) -> str:
        gain, margin = self.case.error - result.error, MARGIN * self.case.blind
        if result.error == math.inf:
            return "diverges"
        if gain < margin / 2 or not self._generalizes(result):
            recent = np.median(result.errors[len(result.errors) // 2 :])
            is_worse = recent > max(result.errors[0], self.case.error) + margin
            return "makes it worse" if is_worse else "no help"
        return "clearly helps" if self._share(result, self._least) >= _ENOUGH else "helps a little"


def _descent(course: Course) -> Snapshot:
    """A trial's run, up to where it has made most of its descent. It may wander far after that."""
    run, errors = course.run, course.errors
    row = int(np.argmax(errors <= errors[0] - _DESCENT * (errors[0] - errors.min())))
    last = run.checkpoint_near(run.history["epoch"][row])
    path = tuple(point for point in run.checkpoints if point.epoch <= last.epoch)
    return replace(run, checkpoints=path, best=last, last=last)


def _rounded_up(count: int) -> int:
    step: int = 10 ** int(math.log10(count))
    return -(-count // step) * step
