"""Judges runs by a page's goals, alike for the student's window and for the lecturer's sheet.

Nothing is taken from a run but its design and its weights. The rows are read, split and encoded
anew from the page's own table, and the scores are measured on those.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np

from talweg.analysis.evaluation.assessment import Assessment
from talweg.data import Dataset, Source, Table
from talweg.errors import TalwegError
from talweg.lessons.goals import Attempt, Goal
from talweg.lessons.schema import Page, stand_ins
from talweg.progress import Progress, no_progress, within
from talweg.training import Design, Snapshot
from talweg.training.design import DataKey, identity

_Scores = tuple[float | None, float | None]  # on the validation rows, and on the test rows


class NamedRun(Protocol):
    """A run in a project's list."""

    @property
    def name(self) -> str: ...

    @property
    def snapshot(self) -> Snapshot: ...

    @property
    def fork(self) -> int: ...


class Verdict(NamedTuple):
    """A page's goals, and the run that comes closest to them, if any is of the page's data."""

    goals: tuple[Goal, ...]
    best: Attempt | None

    @property
    def met(self) -> bool:
        """Whether one run meets all the goals."""
        return all(is_met for is_met, _ in self.lines)

    @property
    def lines(self) -> list[tuple[bool, str]]:
        """For each goal, whether it is met, and the goal with what the run has."""
        if (best := self.best) is None:
            return [(False, goal.words) for goal in self.goals]
        lines = []
        for goal in self.goals:
            is_met, found = goal.is_met_by(best), goal.spelled(goal.found_in(best))
            is_plain = is_met and goal.bound == "exactly"
            lines.append((is_met, goal.words if is_plain else f"{goal.words} (it has {found})"))
        return lines

    @property
    def headline(self) -> str:
        """Whether the goal is met, and by which run."""
        if self.best is None:
            return "Goal: train a network on this page's data and split."
        if self.met:
            return f"Goal met by {self.best.name}."
        return f"Goal not met. {self.best.name} comes closest."

    @property
    def message(self) -> str:
        """The headline and all the goals, as one line."""
        goals = "; ".join(words for _, words in self.lines)
        return f"{self.headline} {goals[0].upper()}{goals[1:]}."


class Judge:
    """Judges runs, and remembers what it has measured. It belongs to one thread."""

    def __init__(self) -> None:
        self._read: Callable[[Source], Table]
        self._progress: Progress = no_progress
        self._table = cache(lambda source: self._read(source))
        self._dataset = lru_cache(maxsize=4)(self._prepared)
        self._scores = WeakKeyDictionary[Snapshot, dict[Design, _Scores | None]]()

    def verdict(
        self,
        read: Callable[[Source, Progress], Table],
        page: Page,
        runs: Iterable[NamedRun],
        progress: Progress = no_progress,
    ) -> Verdict | None:
        """The verdict on the best of some runs. It is None for a page without goals.

        `read` is the `table_of` of the project whose page sets the goals.
        """
        if not (page.goals and page.setups):
            return None
        task, attempts, self._progress = page.setups[0].design, [], within(progress, 0, 0)
        self._read = lambda source: read(source, self._progress)
        for each in runs:
            run, known = each.snapshot, self._scores.setdefault(each.snapshot, {})
            if task not in known:
                known[task] = self._measured(task, run)
            if scores := known[task]:
                attempts.append(Attempt(each.name, run, each.fork, *scores))

        def merit(attempt: Attempt) -> tuple[int, float]:
            met = sum(goal.is_met_by(attempt) for goal in page.goals)
            return met, -np.inf if attempt.score is None else attempt.score

        return Verdict(page.goals, max(reversed(attempts), key=merit, default=None))

    def _prepared(self, key: DataKey, source: Source) -> Dataset:
        return key.prepare(self._table(source), self._progress)

    def _measured(self, task: Design, run: Snapshot) -> _Scores | None:
        """A run's scores, or None unless it had the task's rows, split and targets."""
        key = run.design.data_key
        allowed = (each for each in (task, *stand_ins(task)) if identity(each.source) == key.source)
        if key.settings.seen or (found := next(allowed, None)) is None:
            return None
        task = found
        if not {*key.settings.included} <= {*task.data.included}:  # it might give the answer away
            return None
        asked, own = (self._dataset(each, task.source) for each in (task.data_key, key))
        targets = ([(c.column, c.classes) for c in each.encoder.targets] for each in (asked, own))
        if next(targets) != next(targets) or not np.array_equal(asked.split.parts, own.split.parts):
            return None
        if run.folds is not None and run.folds.shape[1] != len(own.pool):
            return None
        try:
            layout = run.design.plan(own.encoder).layout
        except TalwegError:  # its graph does not fit these rows, which says nothing of other runs
            return None
        if layout != run.plan.layout:
            return None
        assessment = Assessment(replace(run, encoder=own.encoder), own)
        return self._score(assessment, "validation"), self._score(assessment, "test")

    def _score(self, assessment: Assessment, part: str) -> float | None:
        """The accuracy or R² for the first target."""
        if part not in assessment.parts:
            return None
        target = assessment.dataset.encoder.targets[0].column
        scores = assessment.network(part, self._progress)[target].scores
        return scores.get("accuracy", scores.get("r2"))
