"""Saving a project."""

import os
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from talweg.data import TableFile
from talweg.data.linking import is_embedded
from talweg.data.table import Table
from talweg.errors import FileError
from talweg.files import schema
from talweg.files.atomic import locked, replacing
from talweg.files.project import KeptRun, Project
from talweg.files.stored_tables import in_use, record_of
from talweg.platforms import real_path
from talweg.progress import Progress, no_progress
from talweg.training import Snapshot
from talweg.values import Array

_CHECKPOINT_BYTES = 3 << 20  # of all the runs in a file


def save_project(project: Project, path: Path, progress: Progress = no_progress) -> None:
    """Saves a project atomically: if it fails, any file that was there is untouched."""
    folder = real_path(path).parent
    paths = {sha: _relative(table, folder) for sha, table in project.table_paths().items()}
    if (
        project.lesson and project.lesson.is_handout
    ):  # its reader need not know the writer's folders
        held = (
            s
            for s in project.sources
            if isinstance(s, TableFile) and is_embedded(s, project.embedded)
        )
        paths |= {file.sha256: Path(file.path).name for source in held for file in source.files}
    project = project.with_paths(paths)
    if len(project.runs) > schema.MAX_RUNS:
        raise FileError(f"A file holds at most {schema.MAX_RUNS:,} runs. Delete some first.")
    runs = [
        replace(run, snapshot=_thinned(run.snapshot, len(project.runs))) for run in project.runs
    ]
    tables, files = _carried(project)
    manifest = schema.Manifest(
        format="talweg",
        version=3,
        design=project.design,
        runs=tuple(map(_record, runs)),
        current_run=project.current,
        chosen_run=project.chosen,
        tables=tuple(record for record, _ in tables),
        embedded_tables=tuple(files),
        view=dict(project.view),
        lesson=project.lesson,
        answers=project.answers,
    )
    packed = {f"columns/{t.cells}/{i}": values for t, own in tables for i, values in own.items()}
    for split in filter(None, (run.snapshot.split for run in runs)):
        packed[f"splits/{split.digest}/parts"] = split.parts
        packed[f"splits/{split.digest}/fingerprints"] = split.fingerprints
    for index, run in enumerate(runs):
        packed |= {} if run.snapshot.folds is None else {f"runs/{index}/folds": run.snapshot.folds}
    with (
        locked(path),
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(schema.MANIFEST, manifest.model_dump_json(indent=1), compresslevel=6)
        for sha, content in files.items():
            archive.writestr(f"tables/{sha}", content)
        for name, array in packed.items():
            _write_array(archive, f"{name}.npy", array, progress)
        for index, run in enumerate(runs):
            for name, array in _arrays(run.snapshot).items():
                member = zipfile.ZipInfo(f"runs/{index}/{name}.npy")  # stored: weights are noise
                _write_array(archive, member, array, progress)
        sizes = [member.file_size for member in archive.infolist()]
        if sizes[0] > schema.MAX_MANIFEST_BYTES or sum(sizes) > schema.MAX_TOTAL_BYTES:
            raise FileError("The runs are too large for one file. Delete some, and save again.")


def _write_array(
    archive: zipfile.ZipFile, member: str | zipfile.ZipInfo, array: Array, progress: Progress
) -> None:
    progress()
    with archive.open(member, "w", force_zip64=array.nbytes > 1 << 30) as out:
        np.lib.format.write_array(out, array, allow_pickle=False)


def _carried(
    project: Project,
) -> tuple[list[tuple[schema.TableRecord, dict[str, Array]]], dict[str, bytes]]:
    """The tables that some design uses. A file's own bytes go in only if its table does not."""
    tables, files = {}, {}
    for source in project.sources:
        if not isinstance(source, TableFile):
            continue
        if isinstance(table := project.embedded.get(source.cells), Table):
            tables[source.cells] = table
            continue
        for file in source.files:
            if isinstance(content := project.embedded.get(file.sha256), bytes):
                files[file.sha256] = content
    return [record_of(in_use(table, project), cells) for cells, table in tables.items()], files


def _thinned(snapshot: Snapshot, runs: int) -> Snapshot:
    """The run with as many checkpoints as fit its share of the space, and always the first."""
    checkpoints = snapshot.checkpoints
    most = max(1, _CHECKPOINT_BYTES // (runs * checkpoints[0].weights.nbytes))
    if len(checkpoints) <= most:
        return snapshot
    places = np.linspace(0, len(checkpoints), most, endpoint=False).astype(int)
    return replace(snapshot, checkpoints=tuple(checkpoints[place] for place in places))


def _relative(table: str, folder: Path) -> str:
    try:
        return Path(os.path.relpath(table, folder)).as_posix()
    except ValueError:  # on another Windows drive
        return Path(table).as_posix()


def _record(run: KeptRun) -> schema.RunRecord:
    snapshot, split = run.snapshot, run.snapshot.split
    return schema.RunRecord(
        name=run.name,
        shown=run.shown,
        swept=run.swept,
        fork=run.fork,
        design=snapshot.design,
        preprocessing=snapshot.encoder,
        split=None
        if split is None
        else schema.SplitRecord(
            kind=split.kind, column=split.column, keyed_by=split.keyed_by, digest=split.digest
        ),
        priors=dict(snapshot.priors),
        scores=run.scores,
        threshold=snapshot.threshold,
        train_rows=snapshot.train_rows,
        train_sample=snapshot.train_sample,
        epoch=snapshot.epoch,
        best_epochs=snapshot.best_epochs,
        has_folds=snapshot.folds is not None,
        halt=snapshot.halt,
        changes=snapshot.changes,
        checkpoint_epochs=tuple(point.epoch for point in snapshot.checkpoints),
        checkpoint_spacing=snapshot.resume_state.checkpoint_spacing,
        optimizer_state=tuple(snapshot.resume_state.optimizer),
        mid_epoch=snapshot.resume_state.remaining is not None,
        randoms=tuple(
            schema.RandomState(
                state=f"{random['state']['state']:x}",
                increment=f"{random['state']['inc']:x}",
                spare=random["uinteger"] if random["has_uint32"] else None,
            )
            for random in snapshot.resume_state.randoms
        ),
    )


def _arrays(snapshot: Snapshot) -> dict[str, Array]:
    resume_state = snapshot.resume_state
    arrays = {f"optimizer/{name}": array for name, array in resume_state.optimizer.items()}
    if resume_state.remaining is None:  # between epochs, the average is the last weights
        arrays.pop("optimizer/average", None)
    stored = {point.epoch for point in snapshot.checkpoints}
    is_mixed = len(set(snapshot.best_epochs)) > 1  # so that no one epoch has the best weights
    for name, point in (("last_weights", snapshot.last), ("best_weights", snapshot.best)):
        if point.epoch not in stored or (name == "best_weights" and is_mixed):
            arrays[name] = point.weights
            stored.add(point.epoch)
    if resume_state.remaining is not None or "average" in resume_state.optimizer:
        arrays["working_weights"] = resume_state.weights
    if resume_state.remaining is not None:
        arrays["remaining_rows"] = resume_state.remaining.astype(np.int64)
    members = (
        0 if snapshot.count == 1 else slice(None)
    )  # a network alone is stored without the axis
    return {
        "history": snapshot.history.rows,
        "checkpoints": np.stack([point.weights[members] for point in snapshot.checkpoints]),
        **{name: array[members, ...] for name, array in arrays.items()},
    }
