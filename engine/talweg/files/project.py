"""All that a .talweg file holds, in memory."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import JsonValue

from talweg.analysis.experiments import Swept
from talweg.data import Encoder, Source, TableFile
from talweg.errors import FileError
from talweg.files.lesson import Lesson
from talweg.files.schema import MAX_NAME
from talweg.training import Design, Model, Snapshot


@dataclass(frozen=True)
class KeptRun:
    name: str
    snapshot: Snapshot
    shown: bool = False  # whether its curves are drawn beside the current run's
    swept: tuple[Swept, float] | None = None  # its place in the latest sweep


@dataclass(frozen=True)
class Project:
    design: Design
    runs: tuple[KeptRun, ...] = ()
    current: int | None = None  # an index into `runs`
    embedded: Mapping[str, bytes] = field(default_factory=dict)  # tables, by their SHA-256
    view: Mapping[str, JsonValue] = field(default_factory=dict)  # the window's own state
    lesson: Lesson | None = None

    @property
    def snapshot(self) -> Snapshot | None:
        return None if self.current is None else self.runs[self.current].snapshot

    @property
    def sources(self) -> list[Source]:
        trained = (run.snapshot.design for run in self.runs)
        taught = self.lesson.designs if self.lesson else ()
        return [design.source for design in (self.design, *trained, *taught)]

    def model(self) -> Model:
        """From the current run, or else the newest."""
        if not self.runs:
            raise FileError("This network has not been trained yet. Train it, then save it.")
        return (self.snapshot or self.runs[-1].snapshot).model()

    def encoder(self) -> Encoder | None:
        """The stored preprocessing for the design's data, if a run has it."""
        key = self.design.data_key
        snapshots = [self.snapshot, *(run.snapshot for run in self.runs)]
        return next((s.encoder for s in snapshots if s and s.design.data_key == key), None)

    def with_run(
        self, snapshot: Snapshot, *, continues_current: bool = False, origin: str = ""
    ) -> "Project":
        """`origin` is added to a new run's name, to say where it started."""
        runs = list(self.runs)
        if continues_current and self.current is not None:
            runs[self.current] = replace(runs[self.current], snapshot=snapshot)
            return replace(self, runs=tuple(runs))
        runs.append(KeptRun(f"{_next_name(runs)} {origin}".strip()[:MAX_NAME], snapshot))
        return replace(self, runs=tuple(runs), current=len(runs) - 1)

    def with_design(self, design: Design) -> "Project":
        """If its data is not the current run's, the newest run on that data becomes current."""
        fitting = [
            index
            for index, run in enumerate(self.runs)
            if run.snapshot.design.data_key == design.data_key
        ]
        moves = fitting and self.current is not None and self.current not in fitting
        return replace(self, design=design, current=fitting[-1] if moves else self.current)

    def with_changed_run(self, index: int, **changes: Any) -> "Project":
        runs = list(self.runs)
        runs[index] = replace(runs[index], **changes)
        return replace(self, runs=tuple(runs))

    def without_runs(self, indexes: Collection[int]) -> "Project":
        kept = [index for index in range(len(self.runs)) if index not in indexes]
        current = kept.index(self.current) if self.current in kept else None
        return replace(self, runs=tuple(self.runs[index] for index in kept), current=current)

    def with_paths(self, paths: Mapping[str, str]) -> "Project":
        """The same project, with the tables of these checksums at other paths."""

        def moved(design: Design) -> Design:
            source = design.source
            if not isinstance(source, TableFile):
                return design
            found = source.with_files(lambda file: {"path": paths.get(file.sha256, file.path)})
            return design if found == source else design.replace(source=found)

        runs = (
            replace(run, snapshot=replace(run.snapshot, design=moved(run.snapshot.design)))
            for run in self.runs
        )
        lesson = self.lesson and self.lesson.with_designs(moved)
        return replace(self, design=moved(self.design), runs=tuple(runs), lesson=lesson)

    def table_paths(self) -> dict[str, str]:
        """By checksum. The design's own path wins over an older run's."""
        tables = (source for source in reversed(self.sources) if isinstance(source, TableFile))
        return {file.sha256: file.path for table in tables for file in reversed(table.files)}


def _next_name(runs: list[KeptRun]) -> str:
    number, taken = len(runs) + 1, {" ".join(run.name.split()[:2]) for run in runs}
    while f"Run {number}" in taken:
        number += 1
    return f"Run {number}"
