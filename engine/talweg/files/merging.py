"""Saving a run into a project that is already there, and that others may be saving too."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path

from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.errors import FileError
from talweg.files.atomic import locked
from talweg.files.load import open_project
from talweg.files.project import KeptRun, Project, next_name
from talweg.files.save import save_project
from talweg.files.schema import MAX_RUNS
from talweg.training import Snapshot


class RunSaver:
    """Saves one run again and again. Whatever else the file holds at each moment stays in it."""

    def __init__(
        self,
        project: Project,
        path: Path,
        *,
        continues: bool,
        brings_runs: bool,
        overwrite: bool,
        fork: int = 0,
    ) -> None:
        """Prepares to save a run, which `continues` the project's current one or is new.

        The project `brings_runs` of its own unless it was read from `path`, which then has them.
        """
        self.path, self._project, self._continues = path, project, continues
        self._brings_runs, self._overwrite, self._fork = brings_runs, overwrite, fork
        self._before, self._chooses = project.snapshot if continues else None, False

    def save(
        self, snapshot: Snapshot, scores: Scorecard | None = None, *, chosen: bool = False
    ) -> Project:
        """Saves the run and returns the project. If the file cannot take it, a new file does."""
        # A run that had already ended is not finishing now.
        self._chooses |= chosen or (
            snapshot.finished
            and not (
                self._before and self._before.epoch == snapshot.epoch and self._before.finished
            )
        )

        def with_it(project: Project, continues: bool) -> Project:
            project = project.with_run(
                snapshot, continues_current=continues, fork=self._fork, trained=False
            )
            project = replace(project, chosen=project.current) if self._chooses else project
            return project.with_changed_run(project.current or 0, scores=scores)

        saved, self._before = self._save(with_it), snapshot
        return saved

    def save_final(self, run: KeptRun) -> Project:
        """Adds a final model, and leaves the current run as it is."""
        self._before = self._project.snapshot
        return self._save(lambda project, _: project.with_final_run(run))

    def _save(self, change: Callable[[Project, bool], Project]) -> Project:
        try:
            return self._write(change)
        except _Occupied:
            names = (self.path.with_stem(f"{self.path.stem} ({number})") for number in count(2))
            self.path = next(name for name in names if not name.exists())
            return self._write(change)

    def _write(self, change: Callable[[Project, bool], Project]) -> Project:
        with locked(self.path):
            project, continues = self._project, self._continues
            if not self._overwrite and self.path.is_file() and self.path.stat().st_size:
                project, continues = self._joined()
            save_project(project := change(project, continues), self.path)
        self._brings_runs, self._overwrite = False, False
        return project

    def _joined(self) -> tuple[Project, bool]:
        """The file's project with our design, and whether its current run is ours."""
        try:
            there, ours = open_project(self.path), self._project
        except FileError:
            raise _Occupied from None
        runs, marks = list(there.runs), [_mark(run.snapshot) for run in there.runs]
        for run in ours.runs if self._brings_runs else ():
            if _mark(run.snapshot) not in marks:
                is_taken = any(other.name == run.name for other in runs)
                runs.append(replace(run, name=next_name(runs)) if is_taken else run)
                marks.append(_mark(run.snapshot))
        own = _mark(self._before) if self._before else None
        if len(runs) + (own not in marks) > MAX_RUNS:
            raise _Occupied
        joined = replace(
            there,
            design=ours.design,
            runs=tuple(runs),
            current=marks.index(own) if own in marks else None,
            embedded={**there.embedded, **ours.embedded},
            lesson=there.lesson or ours.lesson,
            answers=there.answers if there.lesson else ours.answers,
        )
        return joined, own in marks


class _Occupied(Exception):
    """The file is full, or is no longer a project that this Talweg can open."""


def _mark(snapshot: Snapshot) -> bytes:
    """A hash that identifies a run at one moment. Even equal runs differ in their timings."""
    digest = hashlib.sha256(snapshot.history.rows.tobytes())
    digest.update(snapshot.resume_state.weights.tobytes())
    return digest.digest()
