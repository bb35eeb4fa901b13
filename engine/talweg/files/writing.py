"""Saving a project."""

import os
import zipfile
from pathlib import Path

import numpy as np

from talweg.errors import FileError
from talweg.files import schema
from talweg.files.atomic import replacing
from talweg.files.project import KeptRun, Project
from talweg.pulse import Pulse, unwatched
from talweg.training import Snapshot
from talweg.values import Array


def save_project(project: Project, path: Path, pulse: Pulse = unwatched) -> None:
    """Atomic: if it fails, any file that was there is untouched."""
    folder = path.resolve().parent
    paths = {sha: _relative(table, folder) for sha, table in project.table_paths().items()}
    project = project.with_paths(paths)
    if len(project.runs) > schema.MAX_RUNS:
        raise FileError(f"A file holds at most {schema.MAX_RUNS:,} runs. Delete some first.")
    tables = {sha: content for sha, content in project.embedded.items() if sha in paths}
    manifest = schema.Manifest(
        format="talweg",
        version=1,
        design=project.design,
        runs=tuple(map(_record, project.runs)),
        current_run=project.current,
        embedded_tables=tuple(tables),
        view=dict(project.view),
        lesson=project.lesson,
    )
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(schema.MANIFEST, manifest.model_dump_json(indent=1))
        for sha, content in tables.items():
            archive.writestr(f"tables/{sha}", content, compresslevel=1)
        for index, run in enumerate(project.runs):
            for name, array in _arrays(run.snapshot).items():
                pulse()
                member = zipfile.ZipInfo(f"runs/{index}/{name}.npy")  # stored: weights are noise
                with archive.open(member, "w", force_zip64=array.nbytes > 1 << 30) as out:
                    np.lib.format.write_array(out, array, allow_pickle=False)
        sizes = [member.file_size for member in archive.infolist()]
        if sizes[0] > schema.MAX_MANIFEST_BYTES or sum(sizes) > schema.MAX_TOTAL_BYTES:
            raise FileError("The runs are too large for one file. Delete some, and save again.")


def _relative(table: str, folder: Path) -> str:
    try:
        return Path(os.path.relpath(table, folder)).as_posix()
    except ValueError:  # on another Windows drive
        return Path(table).as_posix()


def _record(run: KeptRun) -> schema.RunRecord:
    snapshot, random = run.snapshot, run.snapshot.midstream.random
    return schema.RunRecord(
        name=run.name,
        shown=run.shown,
        swept=run.swept,
        design=snapshot.design,
        preprocessing=snapshot.encoder,
        train_rows=snapshot.train_rows,
        train_sample=snapshot.train_sample,
        epoch=snapshot.epoch,
        best_epoch=snapshot.best.epoch,
        halt=snapshot.halt,
        changes=snapshot.changes,
        checkpoint_epochs=tuple(point.epoch for point in snapshot.trail),
        checkpoint_spacing=snapshot.midstream.trail_spacing,
        optimizer_state=tuple(snapshot.midstream.optimizer),
        mid_epoch=snapshot.midstream.remaining is not None,
        random=schema.RandomState(
            state=f"{random['state']['state']:x}",
            increment=f"{random['state']['inc']:x}",
            spare=random["uinteger"] if random["has_uint32"] else None,
        ),
    )


def _arrays(snapshot: Snapshot) -> dict[str, Array]:
    midstream = snapshot.midstream
    arrays = {
        "history": snapshot.history.rows,
        "best_weights": snapshot.best.weights,
        "last_weights": snapshot.last.weights,
        "checkpoints": np.stack([point.weights for point in snapshot.trail]),
        **{f"optimizer/{name}": array for name, array in midstream.optimizer.items()},
    }
    if midstream.remaining is not None:
        arrays["working_weights"] = midstream.weights
        arrays["remaining_rows"] = midstream.remaining.astype(np.int64)
    return arrays
