"""Finding a better network than the default, by trials and successive halving.

Every trial trains on two folds. The best third go on to the other three. The winner gets as many
members as the budget leaves room for, and is an ordinary design, which the caller trains.
"""

import math
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pickle import PicklingError
from typing import NamedTuple

import numpy as np

from talweg.compute.parallel import end_with_parent, usable_cores, using_cores
from talweg.data import Dataset
from talweg.data.dataset import TrainingData
from talweg.data.folds import assign_folds
from talweg.data.split import TRAIN, VALIDATION
from talweg.errors import NO_TEMPORARY_SPACE, FileError, SettingsError, TalwegError
from talweg.network.checks import most_members
from talweg.network.kinds.pretrained import Pretrained
from talweg.platforms import hangups_blocked
from talweg.progress import Canceled, Progress, no_progress
from talweg.training.design import Design, shape_of
from talweg.training.recipes.defaults import recipe_graph
from talweg.training.recipes.feature_recipe import has_only_features
from talweg.training.recipes.picture_recipe import has_neighbors
from talweg.training.recipes.table_recipe import Recipe, recipe_for, table_training
from talweg.training.run import Run
from talweg.training.tuning.proposals import mixtures, single_changes
from talweg.values import Array

USUAL_SECONDS = 60.0
MOST_TRIALS = 10_000
SEARCHED = "depth", "width", "activation", "bins", "waves", "dropout", "rate", "decay", "epochs"
SEARCH_KEEPS = "seed", "balance_classes"
"""The training settings that a search takes from its design."""

_FIRST, _LATER = slice(0, 2), slice(2, 5)  # folds
_KEPT = 3  # one trial in this many goes on to the second round
_ENDS = 0.4, 0.65, 0.92  # shares of the time: for each round, and for training the winner
_MEMBERS = 5, 10, 20  # of the winner: the fewest, with no limit of time, and the most
_POLL_SECONDS = 0.02
_PARENTS = 5  # how many of the best trials the next ones are mixed from
# The lead needed over the default, in standard errors, by number of folds.
_LEADS = {_FIRST.stop: 2, _LATER.stop: 0.5}


@dataclass(frozen=True, eq=False)
class SearchTrial:
    """One recipe, and how it did on the folds that it has been tried on."""

    number: int  # the default's is 1
    recipe: Recipe
    errors: tuple[Array, ...]  # for each round, the squared errors on its held-out rows
    seconds: float  # for one member

    @property
    def folds(self) -> int:
        """The number of folds that the recipe has been tried on."""
        return (_LATER if len(self.errors) > 1 else _FIRST).stop

    def error(self, rounds: int = 2) -> float:
        """The RMSE of the scaled target, or for classes the root of the Brier score."""
        return math.sqrt(np.concatenate(self.errors[:rounds]).mean(dtype=float))


class Leaderboard(NamedTuple):
    """The state of a search so far: its trials, its leader and the design to train."""

    trials: tuple[SearchTrial, ...]  # the best first, and those that were dropped after the rest
    leader: SearchTrial | None  # the default, unless another is likely to be better
    winner: Design  # the design to train, if the search were to end now
    is_final: bool = False

    def columns(self) -> dict[str, Array]:
        """The trials as a table."""
        names = "trial", "error", "folds", *SEARCHED
        rows = [
            (t.number, t.error(), t.folds, *(getattr(t.recipe, name) for name in SEARCHED))
            for t in self.trials
        ]
        return {name: np.array([row[i] for row in rows]) for i, name in enumerate(names)}

    def influences(self) -> dict[str, float]:
        """The share of the trials' ranking that each setting explains (ε²), the largest first."""
        ranks = np.argsort(np.argsort([trial.error(1) for trial in self.trials])).astype(float)
        found = dict.fromkeys(SEARCHED, 0.0)
        for name in SEARCHED:
            values = [getattr(trial.recipe, name) for trial in self.trials]
            groups, sizes = np.unique(values, return_inverse=True, return_counts=True)[1:]
            if 1 < len(sizes) < len(ranks):
                left = ranks - (np.bincount(groups, ranks) / sizes)[groups]
                found[name] = max(
                    0, 1 - left @ left / (len(ranks) - len(sizes)) / ranks.var(ddof=1)
                )
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    @property
    def summary(self) -> str:
        """One sentence on what was found."""
        if self.leader is None:
            return (
                "The default's trial has not ended." if self.trials else "No trial has ended yet."
            )
        tried, usual = len(self.trials), min(self.trials, key=lambda trial: trial.number)
        if self.leader is usual:
            return f"Of {tried:,} tried, none is likely to beat the default network."
        gain = 1 - self.leader.error() / usual.error(len(self.leader.errors))
        return (
            f"Of {tried:,} tried, trial {self.leader.number} beats the default network by "
            f"{gain:.1%}."
        )


class Budget(NamedTuple):
    """A search's limit, in seconds or in trials. With neither, it is `USUAL_SECONDS`."""

    seconds: float | None = None
    trials: int | None = None
    jobs: int | None = None  # processes; by default one for each core
    started: float | None = None  # on the monotonic clock, if reading the data is to count

    def check(self) -> None:
        """Raises SettingsError if it makes no sense."""
        if self.seconds is not None and self.trials is not None:
            raise SettingsError("Give a search either seconds or trials, not both.")
        most = {"seconds": 10**7, "trials": MOST_TRIALS, "jobs": 1000}
        for name, limit in most.items():
            if (value := getattr(self, name)) is not None and not 1 <= value <= limit:
                raise SettingsError(f"A search takes from 1 to {limit:,} {name}, not {value}.")


def searching(
    design: Design, dataset: Dataset, budget: Budget, progress: Progress = no_progress
) -> Iterator[Leaderboard]:
    """Runs a search, and yields the leaderboard after each trial.

    With `trials`, it ends the same for any number of `jobs`. Trials run on whichever backend joblib
    is set to use, and never see the test rows.
    """
    budget.check()
    yield from _Search(design, dataset, budget, progress).run(budget.trials or MOST_TRIALS)


class _Search:
    def __init__(
        self, design: Design, dataset: Dataset, budget: Budget, progress: Progress
    ) -> None:
        self._design, self._dataset, self._progress = design, dataset, progress
        self._seconds = math.inf if budget.trials else budget.seconds or USUAL_SECONDS
        self._jobs, self._started = budget.jobs, budget.started or time.monotonic()
        if dataset.encoder.horizon:
            raise SettingsError("A search does not try networks for a forecast. Train the default.")
        self._usual, self._trials = recipe_for(dataset), dict[int, SearchTrial]()
        self._shape = shape_of(dataset.encoder)
        if has_neighbors(dataset) or self._shape.sequence or has_only_features(dataset.encoder):
            raise SettingsError(
                "A search tries networks for numbers and categories. For pictures, sequences, text "
                "alone or fine-tuning, train the default."
            )
        if not len(dataset.validation):
            raise SettingsError("A search needs validation rows to judge its trials by.")
        folds = None if design.data.seen else assign_folds(dataset, _LATER.stop, design.data.seed)
        if folds is None:
            parts = np.repeat([TRAIN, VALIDATION], [len(dataset.train), len(dataset.validation)])
            folds = np.tile(parts.astype(np.int8), (_LATER.stop, 1))
        self._folds = folds
        self._sent = TrainingData(  # without the table, which holds the test rows
            dataset.encoder, dataset.train, dataset.validation, dataset.pool, dataset.split
        )

    def run(self, most: int) -> Iterator[Leaderboard]:
        random, tried = np.random.default_rng([self._design.training.seed, 2]), list[Recipe]()
        fresh = single_changes(self._usual)
        # Each generation waits for the one before, so the order in which trials end is no matter.
        while (fresh := fresh[: most - len(tried)]) and self._spent < _ENDS[0]:
            for _ in self._round(enumerate(fresh, 1 + len(tried)), _FIRST, _ENDS[0]):
                yield self._board()
                self._progress(max(self._spent, 0.5 * len(self._trials) / most))
            tried += fresh
            parents = [trial.recipe for trial in self._board().trials[:_PARENTS]] or [self._usual]
            fresh = mixtures(self._usual, parents, set(tried), len(tried) // 2, random)
        ranked = sorted(self._trials.values(), key=lambda t: (t.number > 1, t.error(), t.number))
        kept = [(t.number, t.recipe) for t in ranked[: 1 + math.ceil((len(ranked) - 1) / _KEPT)]]
        for done in self._round(kept if len(kept) > 1 else (), _LATER, _ENDS[1]):
            yield self._board()
            self._progress(max(self._spent, 0.5 + 0.3 * done / len(kept)))
        yield self._board(is_final=True)

    @property
    def _spent(self) -> float:
        return (time.monotonic() - self._started) / self._seconds

    def _round(
        self, recipes: Iterable[tuple[int, Recipe]], folds: slice, end: float
    ) -> Iterator[int]:
        """Runs one round of trials, and yields how many are done as each result is added."""
        from joblib import delayed, effective_n_jobs

        jobs, progress = effective_n_jobs(self._jobs or -1), self._progress
        tasks = (
            delayed(_try)(
                number,
                recipe,
                self._designed(recipe._replace(members=folds.stop - folds.start), folds.start),
                self._sent,
                self._folds[folds],
                (end - self._spent) * self._seconds,
                progress if jobs == 1 else None,
            )
            for number, recipe in takewhile(lambda _: self._spent < end, recipes)
        )
        for done, trial in enumerate(filter(None, _results(tasks, jobs, progress)), 1):
            if before := self._trials.get(trial.number):
                trial = replace(trial, errors=before.errors + trial.errors)
            self._trials[trial.number] = trial
            yield done

    def _designed(self, recipe: Recipe, offset: int = 0) -> Design:
        given = self._design.training
        training = table_training(recipe, len(self._dataset.pool)).replace(
            seed=given.of_member(offset).seed, balance_classes=given.balance_classes
        )
        targets = tuple(name for name in self._design.data_key.targets if name)
        pretrained = next(iter(self._design.data_key.pretrained), Pretrained())
        graph = recipe_graph(self._dataset, targets, recipe, pretrained)
        return self._design.replace(graph=graph, training=training)

    def _board(self, *, is_final: bool = False) -> Leaderboard:
        trials = sorted(self._trials.values(), key=lambda t: (-t.folds, t.error(), t.number))
        leader = usual = self._trials.get(1)
        if usual and trials[0].folds == usual.folds and math.isfinite(trials[0].error()):
            # The best of many trials is partly lucky, so a slight lead is not enough.
            gaps = np.concatenate(usual.errors) - np.concatenate(trials[0].errors)
            leader = (
                trials[0]
                if gaps.mean() > _LEADS[usual.folds] * gaps.std() / len(gaps) ** 0.5
                else usual
            )
        recipe, (fewest, usual_count, most) = leader.recipe if leader else self._usual, _MEMBERS
        members = usual_count if is_final and self._seconds == math.inf else fewest
        if is_final and leader and self._seconds < math.inf:
            left = (_ENDS[2] - self._spent) * self._seconds * min(usable_cores(), 4) ** 0.5
            members = int(min(max(left / (1.2 * leader.seconds), fewest), most))
        members = min(members, most_members(self._designed(recipe).graph, self._shape))
        winner = self._designed(recipe._replace(members=members))
        return Leaderboard(tuple(trials), leader, winner, is_final)


def _results(
    tasks: Iterable[object], jobs: int, progress: Progress
) -> Iterator[SearchTrial | None]:
    """The results of joblib's tasks, as they end. Leaving early ends those that are under way."""
    from joblib import Parallel

    pool = Parallel(
        jobs,
        return_as="generator_unordered",
        pre_dispatch="n_jobs",
        batch_size=1,
        initializer=end_with_parent,
    )
    try:
        with hangups_blocked():  # joblib's helper must live to delete the temporary files
            results = pool(tasks)
        if jobs == 1:  # the trials run here, and call `progress` themselves
            yield from results
            return
        # joblib blocks while it waits, so another thread waits, and this one can be canceled.
        with ThreadPoolExecutor(1) as waiter:
            try:
                while True:
                    coming = waiter.submit(list, islice(results, 1))
                    while not wait([coming], _POLL_SECONDS).done:
                        progress()
                    if not coming.result():
                        return
                    yield from coming.result()
            finally:
                pool.timeout = 0  # at which joblib ends the trials that are under way
                waiter.submit(list, results)
    except BrokenExecutor:
        progress()  # a signal to the whole process group ends the workers too, and is no failure
        raise TalwegError(
            "One of the search's processes was stopped, perhaps for lack of memory. "
            "Search again with fewer jobs."
        ) from None
    except PicklingError:  # joblib hands large arrays to its processes in temporary files
        raise FileError(f"Cannot start the search's processes: {NO_TEMPORARY_SPACE}.") from None


def _try(
    number: int,
    recipe: Recipe,
    design: Design,
    dataset: TrainingData,
    folds: Array,
    seconds: float,
    caller: Progress | None,
) -> SearchTrial | None:
    """Trains one trial, in a worker process or the `caller`'s own.

    Returns None if it is too slow or too large.
    """
    started = time.monotonic()

    def progress(share: float = 0) -> None:
        (caller or no_progress)()
        if time.monotonic() - started > seconds:
            raise Canceled

    try:
        with nullcontext() if caller else using_cores(1):
            run = Run(design, dataset, progress=progress, folds=folds).finish()
    except (Canceled, TalwegError):
        (caller or no_progress)()
        return None
    errors = []
    for member, held in zip(run.model().members, folds == VALIDATION, strict=True):
        own = np.zeros(held.sum())
        for answer in member.answers(dataset.pool.inputs[held]):
            truth, code = dataset.pool.targets[answer.target][held], answer.code
            squared = answer.squared_errors(truth if code.classes else code.amounts(truth))
            own += squared / code.scale**2
        errors.append(own.astype(np.float32))
    seconds = (time.monotonic() - started) / len(folds)
    return SearchTrial(number, recipe, (np.concatenate(errors),), seconds)
