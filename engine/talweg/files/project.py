"""All that a .talweg file holds, in memory."""

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import JsonValue

from talweg.analysis.evaluation.scorecard import Scorecard, scorecard
from talweg.data import Dataset, Source, TableFile
from talweg.data.linking import Embedded, as_read, linked_table
from talweg.data.names import find_name
from talweg.data.table import Table
from talweg.errors import FileError
from talweg.files.migrations.replay import is_provisional, replayed
from talweg.files.schema import MAX_NAME
from talweg.lessons.questions import Answers
from talweg.lessons.schema import Lesson
from talweg.progress import Progress, no_progress
from talweg.training import Design, Model, Snapshot
from talweg.training.continuing.final import is_final_of
from talweg.training.design import identity
from talweg.training.history import Checkpoint, History
from talweg.training.predictor import Threshold
from talweg.training.tuning.variants import Swept
from talweg.wording import listed, quoted


@dataclass(frozen=True)
class KeptRun:
    """A run in a project's list."""

    name: str
    snapshot: Snapshot
    shown: bool = False  # whether its curves are drawn beside the current run's
    swept: tuple[Swept, float] | None = None  # its place in the latest sweep
    scores: Scorecard | None = field(default=None, compare=False)  # once they are worked out
    fork: int = 0  # for a branch, the epochs of other runs that led up to its start

    @property
    def is_scored(self) -> bool:
        """Whether the run's scores are complete, so that its table would add nothing to them."""
        return self.scores is not None and not self.scores.is_provisional


@dataclass(frozen=True)
class Project:
    """A design, its runs, and the one of them that is the model."""

    design: Design
    runs: tuple[KeptRun, ...] = ()
    current: int | None = None  # the index of the run that is looked at, and trains on
    embedded: Embedded = field(default_factory=dict)
    view: Mapping[str, JsonValue] = field(default_factory=dict)  # the window's own state
    lesson: Lesson | None = None
    chosen: int | None = None  # that of the run which predicts, is scored and is exported
    answers: Answers = field(default_factory=Answers)  # to the lesson's questions

    @property
    def snapshot(self) -> Snapshot | None:
        """The current run, if there is one."""
        return None if self.current is None else self.runs[self.current].snapshot

    @property
    def designs(self) -> list[Design]:
        """Every design in it: its own, its runs' and its lesson's."""
        taught = self.lesson.designs if self.lesson else ()
        return [self.design, *(run.snapshot.design for run in self.runs), *taught]

    @property
    def sources(self) -> list[Source]:
        """The data of every design in it."""
        return [design.source for design in self.designs]

    @property
    def chosen_run(self) -> KeptRun | None:
        """The run whose weights predict and export, if there is one."""
        return None if self.chosen is None else self.runs[self.chosen]

    def index_of(self, name: str | None = None) -> int:
        """The index of the run with this name, or of the chosen run if the name is None."""
        names = [run.name for run in self.runs]
        if not names or (name is None and self.chosen is None):
            advice = "Choose one of its runs" if names else "Train it, then save it"
            raise FileError(f"This network has not been trained yet. {advice}.")
        index = self.chosen if name is None else find_name(name, names)
        if index is None or (name is not None and names.count(names[index]) > 1):
            raise FileError(
                f"The name {quoted(name or '')} does not match exactly one run. The runs are "
                f"{listed(names, 20)}."
            )
        return index

    def model(self, run: str | None = None) -> Model:
        """The kept weights of the chosen run, or of the one with this name."""
        return self.runs[self.index_of(run)].snapshot.model()

    def run_on_data(self) -> Snapshot | None:
        """A run whose split and preprocessing serve for the design's data."""
        key = self.design.data_key
        snapshots = [self.snapshot, *(run.snapshot for run in self.runs)]
        return next((s for s in snapshots if s and s.design.data_key == key), None)

    def dataset(self, table: Table, progress: Progress = no_progress) -> Dataset:
        """The design's data, as the runs on it had it."""
        run = self.run_on_data()
        return (
            run.dataset(table, progress) if run else self.design.data_key.prepare(table, progress)
        )

    def on_rows(self, source: Source, table: Table) -> Design:
        """The design, moved to another table of the same task. A built-in set's suits any."""
        run = self.run_on_data() if isinstance(self.design.source, TableFile) else None
        return self.design.with_rows(source, table, run.encoder if run else None)

    def with_run(
        self,
        snapshot: Snapshot,
        *,
        continues_current: bool = False,
        origin: str = "",
        fork: int = 0,
        trained: bool = True,
    ) -> "Project":
        """The project with a run made current, and chosen if `trained` to its end or if none was.

        `origin` is added to a new run's name, to say where it started.
        """
        runs = list(self.runs)
        if continues_current and (index := self.current) is not None:
            runs[index] = replace(runs[index], snapshot=snapshot, scores=None)
        else:
            index = len(runs)
            name = f"{next_name(runs)} {origin}".strip()[:MAX_NAME]
            runs.append(KeptRun(name, snapshot, fork=fork))
        chosen = index if self.chosen is None or (trained and snapshot.finished) else self.chosen
        return replace(self, runs=tuple(runs), current=index, chosen=chosen)

    def with_scores(self, dataset: Dataset, progress: Progress = no_progress) -> "Project":
        """The project with any missing scores computed, for the runs on the design's data."""
        key = self.design.data_key
        runs = (
            replace(run, scores=scorecard(run.snapshot, dataset, progress))
            if not run.is_scored and run.snapshot.design.data_key == key
            else run
            for run in self.runs
        )
        return replace(self, runs=tuple(runs))

    def alone(self, run: str | None = None) -> "Project":
        """A project of just one model with its scores, and no history, rows or other runs."""
        kept = self.runs[self.index_of(run)]
        only = KeptRun(kept.name, _without_history(kept.snapshot), scores=kept.scores)
        return Project(only.snapshot.design, (only,), current=0, chosen=0)

    @property
    def is_model_alone(self) -> bool:
        """Whether it holds only weights to predict with, and nothing to resume."""
        return len(self.runs) == 1 and not self.runs[0].snapshot.resume_state.optimizer

    def with_design(self, design: Design) -> "Project":
        """The project with another design. On other data, that data's newest run is current."""
        fitting = [
            index
            for index, run in enumerate(self.runs)
            if run.snapshot.design.data_key == design.data_key
        ]
        moves = fitting and self.current is not None and self.current not in fitting
        return replace(self, design=design, current=fitting[-1] if moves else self.current)

    def with_changed_run(self, index: int, **changes: Any) -> "Project":
        """The project with some fields of one run replaced."""
        runs = list(self.runs)
        runs[index] = replace(runs[index], **changes)
        return replace(self, runs=tuple(runs))

    def with_threshold(self, index: int, threshold: Threshold | None) -> "Project":
        """The project with another threshold in one run, and that run's scores updated to match."""
        snapshot, card = (
            replace(self.runs[index].snapshot, threshold=threshold),
            self.runs[index].scores,
        )
        scores = card and card.at_cut_of(snapshot.model())
        return self.with_changed_run(index, snapshot=snapshot, scores=scores)

    def with_final_run(self, run: KeptRun) -> "Project":
        """The project with a final model added and chosen. The design and the current run stay."""
        named = replace(run, name=f"{next_name(self.runs)} on all rows")
        return replace(self, runs=(*self.runs, named), chosen=len(self.runs))

    def scored_run(self, index: int) -> KeptRun:
        """The run that earned this one's scores: itself, or the one that a final model repeats."""
        own = self.runs[index]
        for run in self.runs if own.scores and own.scores.scored_run else ():
            losses = (
                [x.loss for x in r.scores.parts.values()] if r.scores else [] for r in (own, run)
            )
            if operator.eq(*losses) and is_final_of(own.snapshot, run.snapshot):
                return run
        return own

    def table_of(self, source: Source, progress: Progress = no_progress) -> Table:
        """Reads one of its tables as it was first read. Raises DataError if that cannot be had."""
        if isinstance(source, TableFile) and is_provisional(source):
            return replayed(source, self.embedded, [run.snapshot for run in self.runs], progress)
        return linked_table(source, self.embedded, progress)

    def without_runs(self, indexes: Collection[int]) -> "Project":
        """The project without those runs. The others keep their roles."""
        kept = [index for index in range(len(self.runs)) if index not in indexes]
        current = kept.index(self.current) if self.current in kept else None
        runs = tuple(self.runs[index] for index in kept)
        finished = [index for index, run in enumerate(runs) if run.snapshot.finished]
        heir = max(finished or range(len(runs)), default=None)
        chosen = kept.index(self.chosen) if self.chosen in kept else heir
        return replace(self, runs=runs, current=current, chosen=chosen)

    def with_paths(self, paths: Mapping[str, str]) -> "Project":
        """The same project, with the tables of these checksums at other paths."""
        return self._with_sources(
            lambda table: table.with_files(lambda file: {"path": paths.get(file.sha256, file.path)})
        )

    def with_completed_reading(self, source: Source, table: Table) -> "Project":
        """The project with a table's full reading decisions, where a migration left gaps."""
        if not (isinstance(source, TableFile) and is_provisional(source) and table.readings):
            return self
        known = identity(source)
        project = self._with_sources(lambda s: as_read(s, table) if identity(s) == known else s)
        copy = {table.digest: table} if source.cells in self.embedded else {}
        return replace(project, embedded={**self.embedded, **copy})

    def _with_sources(self, change: Callable[[TableFile], TableFile]) -> "Project":
        def moved(design: Design) -> Design:
            source = design.source
            found = change(source) if isinstance(source, TableFile) else source
            return design if found == source else design.replace(source=found)

        runs = (
            replace(run, snapshot=replace(run.snapshot, design=moved(run.snapshot.design)))
            for run in self.runs
        )
        lesson = self.lesson and self.lesson.with_designs(moved)
        return replace(self, design=moved(self.design), runs=tuple(runs), lesson=lesson)

    def table_paths(self) -> dict[str, str]:
        """The path of each table file, by checksum. The design's path wins over an older run's."""
        tables = (source for source in reversed(self.sources) if isinstance(source, TableFile))
        return {file.sha256: file.path for table in tables for file in reversed(table.files)}


def next_name(runs: Sequence[KeptRun]) -> str:
    """A numbered name that none of these has."""
    number, taken = len(runs) + 1, {" ".join(run.name.split()[:2]) for run in runs}
    while f"Run {number}" in taken:
        number += 1
    return f"Run {number}"


def _without_history(run: Snapshot) -> Snapshot:
    """The kept weights as a run of no epochs: all that predicting needs, and no more."""
    start, row = Checkpoint(0, run.kept.weights), run.history.index_near(run.kept.epoch)
    resuming = replace(run.resume_state, weights=start.weights, remaining=None, optimizer={})
    history = History(run.history.rows[[row]])
    for clock in ("epoch", "seconds", "passes"):
        history[clock][:] = 0
    return replace(
        run,
        split=None,
        history=history,
        changes=(),
        checkpoints=(start,),
        best=start,
        last=start,
        halt=None,
        resume_state=resuming,
        best_epochs=(0,) * run.count,
        folds=None,
    )
