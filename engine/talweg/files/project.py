"""All that a .talweg file holds, in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pydantic import JsonValue

from talweg.data import Encoder, Source, TableFile
from talweg.errors import FileError
from talweg.training import Design, Model, Snapshot


@dataclass(frozen=True)
class KeptRun:
    name: str
    snapshot: Snapshot
    shown: bool = False  # whether its curves are drawn beside the current run's


@dataclass(frozen=True)
class Project:
    design: Design
    runs: tuple[KeptRun, ...] = ()
    current: int | None = None  # an index into `runs`
    embedded: Mapping[str, bytes] = field(default_factory=dict)  # tables, by their SHA-256
    view: Mapping[str, JsonValue] = field(default_factory=dict)  # the window's own state

    @property
    def snapshot(self) -> Snapshot | None:
        return None if self.current is None else self.runs[self.current].snapshot

    @property
    def sources(self) -> list[Source]:
        return [self.design.source, *(run.snapshot.design.source for run in self.runs)]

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

    def with_run(self, snapshot: Snapshot, *, continues_current: bool = False) -> "Project":
        runs = list(self.runs)
        if continues_current and self.current is not None:
            runs[self.current] = replace(runs[self.current], snapshot=snapshot)
            return replace(self, runs=tuple(runs))
        runs.append(KeptRun(next_run_name([run.name for run in runs]), snapshot))
        return replace(self, runs=tuple(runs), current=len(runs) - 1)

    def with_paths(self, paths: Mapping[str, str]) -> "Project":
        """The same project, with the tables of these checksums at other paths."""

        def moved(design: Design) -> Design:
            source = design.source
            if isinstance(source, TableFile) and source.sha256 in paths:
                return design.replace(source=source.replace(path=paths[source.sha256]))
            return design

        runs = (
            replace(run, snapshot=replace(run.snapshot, design=moved(run.snapshot.design)))
            for run in self.runs
        )
        return replace(self, design=moved(self.design), runs=tuple(runs))

    def table_paths(self) -> dict[str, str]:
        """By checksum. The design's own path wins over an older run's."""
        return {s.sha256: s.path for s in reversed(self.sources) if isinstance(s, TableFile)}


def next_run_name(taken: list[str]) -> str:
    number = len(taken) + 1
    while f"Run {number}" in taken:
        number += 1
    return f"Run {number}"
