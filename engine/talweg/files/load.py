"""Opening a project. Nothing in a file is trusted until it has been checked."""

import hashlib
import json
import math
import os
import zipfile
import zlib
from functools import cache, partial
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from tokenize import TokenError

import numpy as np
from numpy.typing import DTypeLike
from pydantic import ValidationError

from talweg.analysis.evaluation.metrics import SCORE_TITLES
from talweg.data.split import TEST, TRAIN, UNUSED, VALIDATION, Split
from talweg.data.table import Table
from talweg.errors import FileError, GraphError
from talweg.files import schema
from talweg.files.migrations.manifest import migrated
from talweg.files.project import KeptRun, Project
from talweg.files.stored_tables import table_of
from talweg.platforms import real_path
from talweg.training import Snapshot
from talweg.training.history import Checkpoint, History, width_of
from talweg.training.optimizers import OPTIMIZERS
from talweg.training.snapshot import ResumeState
from talweg.values import FORMAT_VERSION, Array

# What zipfile, json and NumPy raise on bytes that are not what they claim to be.
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError, GraphError


def is_project(path: Path) -> bool:
    """Whether a file is meant as a network, by its name or its content, and not as a table."""
    if path.suffix.lower() == schema.SUFFIX:
        return True
    try:
        if not path.is_file():
            return False
        with zipfile.ZipFile(path) as archive:
            return schema.MANIFEST in archive.namelist()
    except _DAMAGE:
        return False


def open_project(path: Path) -> Project:
    """Reads nothing but this file. Raises FileError if it is damaged, foreign or newer."""
    try:
        if not path.is_file():
            raise FileError(f"There is no file {path}.")
        with path.open("rb") as file:
            starts_as_zip = file.read(2) == b"PK"
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from None
    if not starts_as_zip:
        raise _foreign(path)
    try:
        with zipfile.ZipFile(path) as archive:
            project = _read(archive, path)
    except MemoryError:
        raise FileError(f"There is not enough memory to open {path.name}.") from None
    except _DAMAGE as error:
        raise FileError(
            f"{path.name} is damaged ({_detail(error)}). Open another copy of it."
        ) from None
    folder = real_path(path).parent
    return project.with_paths(
        {sha: _table_path(folder, table) for sha, table in project.table_paths().items()}
    )


def _table_path(folder: Path, stored: str) -> str:
    windows = PureWindowsPath(stored)
    if windows.drive.startswith("\\"):  # merely looking at a network share contacts its host
        stored = windows.name
    return os.path.normpath(folder / stored)


def _foreign(path: Path) -> FileError:
    return FileError(f"{path.name} is not a Talweg network.")


def _detail(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"[:200]
    if isinstance(error, zipfile.BadZipFile) and "not a zip" in str(error):
        return "it was cut short"
    return str(error).rstrip(".")[:200] or "it ends too soon"


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def _read(archive: zipfile.ZipFile, path: Path) -> Project:
    if schema.MANIFEST not in archive.namelist():
        raise _foreign(path)
    members = archive.infolist()
    _require(sum(m.file_size for m in members) <= schema.MAX_TOTAL_BYTES, "it declares a huge size")
    plain = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED  # the others unpack without bound
    _require(all(m.compress_type in plain for m in members), "it is packed in an unknown way")
    text = json.loads(_member(archive, schema.MANIFEST, schema.MAX_MANIFEST_BYTES))
    if not isinstance(text, dict) or text.get("format") != schema.FORMAT:
        raise _foreign(path)
    if isinstance(version := text.get("version"), int) and version > FORMAT_VERSION:
        raise FileError(
            f"{path.name} was saved by a newer Talweg (format {version}; this one reads up to "
            f"{FORMAT_VERSION}). Update Talweg to open it."
        )
    manifest = schema.Manifest.model_validate(migrated(text))
    current, chosen = manifest.current_run, manifest.chosen_run
    for index in (current, chosen):
        _require(index is None or index < len(manifest.runs), "it points to a run that it lacks")
    embedded: dict[str, Table | bytes] = {}
    for table in manifest.tables:
        embedded[table.cells] = table_of(table, partial(_column, archive, table.cells))
    for sha in manifest.embedded_tables:
        embedded[sha] = content = _member(archive, f"tables/{sha}")
        _require(hashlib.sha256(content).hexdigest() == sha, "its table was altered")
    split = cache(partial(_split, archive))
    runs = tuple(
        KeptRun(
            record.name,
            _snapshot(
                archive, f"runs/{index}", record, split(record.split) if record.split else None
            ),
            record.shown,
            record.swept,
            record.scores,
            record.fork,
        )
        for index, record in enumerate(manifest.runs)
    )
    lesson, answers = manifest.lesson, manifest.answers
    return Project(manifest.design, runs, current, embedded, manifest.view, lesson, chosen, answers)


def _column(archive: zipfile.ZipFile, cells: str, name: str) -> Array:
    return _array(archive, f"columns/{cells}/{name}.npy")


def _split(archive: zipfile.ZipFile, record: schema.SplitRecord) -> Split:
    parts = _array(archive, f"splits/{record.digest}/parts.npy", (None,), np.int8)
    shape = len(record.keyed_by), len(parts)
    prints = _array(archive, f"splits/{record.digest}/fingerprints.npy", shape, np.uint32)
    split = Split(record.kind, record.column, parts, record.keyed_by, prints)
    is_sound = (
        split.digest == record.digest and np.isin(parts, (UNUSED, TRAIN, VALIDATION, TEST)).all()
    )
    _require(is_sound, "a split was altered")
    return split


def _member(archive: zipfile.ZipFile, name: str, most: int = schema.MAX_TOTAL_BYTES) -> bytes:
    _require(name in archive.NameToInfo, f"{name} is missing")
    size = archive.getinfo(name).file_size
    _require(size <= most, f"{name} declares a huge size")
    with archive.open(name) as member:
        return member.read(size + 1)  # to its end, where the checksum is compared


def _array(
    archive: zipfile.ZipFile,
    name: str,
    shape: tuple[int | None, ...] | None = None,
    dtype: DTypeLike | None = None,
) -> Array:
    """Reads an array, checking its header before allocating. None in `shape` allows any length."""
    _require(name in archive.NameToInfo, f"{name} is missing")
    with archive.open(name) as member:
        _require(np.lib.format.read_magic(member) == (1, 0), f"{name} is of an unknown version")
        try:
            found, by_column, kind = np.lib.format.read_array_header_1_0(member)
        except (SyntaxError, TokenError, TypeError):  # NumPy parses it as a Python literal
            raise ValueError(f"{name} has an unreadable header") from None
        _require(kind.kind in "biuf" and kind == (dtype or kind), f"{name} has the wrong type")
        fits = shape is None or (
            len(shape) == len(found)
            and all(n in (None, m) for n, m in zip(shape, found, strict=True))
        )
        size = math.prod(found) * kind.itemsize
        whole = size == archive.getinfo(name).file_size - member.tell()
        _require(fits and whole, f"{name} has the wrong shape")
        values = np.frombuffer(member.read(size + 1), kind)
    return values.reshape(found, order="F" if by_column else "C")


def _snapshot(
    archive: zipfile.ZipFile, folder: str, record: schema.RunRecord, split: Split | None
) -> Snapshot:
    _require(record.preprocessing.targets, "a run has no target")
    plan = record.design.plan(record.preprocessing)
    dtype = OPTIMIZERS[record.design.training.optimizer].dtype

    members = record.design.training.count
    _require(len(record.best_epochs) == len(record.randoms) == members, "a run's members differ")
    stacked, best_epoch = (members,) if members > 1 else (), max(record.best_epochs)

    def weights(name: str, *count: int) -> Array:
        array = _array(archive, f"{folder}/{name}.npy", (*count, *stacked, plan.size), dtype)
        _require(np.isfinite(array).all(), f"{name} are not all finite")
        return array.reshape(*count, members, plan.size)

    history = History(
        _array(archive, f"{folder}/history.npy", (None, width_of(members)), np.float64)
    )
    epochs, saved = history["epoch"], record.checkpoint_epochs
    _require(
        len(history)
        and (epochs[0], epochs[-1], saved[0]) == (0, record.epoch, 0)
        and (np.diff(epochs) > 0).all()
        and all(np.isfinite(history[name]).all() for name in ("train_loss", "seconds", "passes"))
        and np.isin(record.best_epochs, epochs).all()
        and all(a < b <= record.epoch for a, b in pairwise(saved)),
        "a run's history does not match its epochs",
    )
    classes = {code.column: len(code.classes) for code in record.preprocessing.targets}
    _require(
        all(classes.get(n) == len(x) for n, x in record.priors.items()), "a run's classes differ"
    )
    cut = record.threshold
    _require(cut is None or classes.get(cut.target) == 2, "its threshold fits no target")
    for part in record.scores.parts.values() if record.scores else ():
        fits = part.network.keys() == part.trivial.keys() == {*plan.targets}
        names = [each.keys() for each in (*part.network.values(), *part.trivial.values())]
        _require(
            fits and all(len(n) > 0 and n <= SCORE_TITLES.keys() for n in names),
            "its scores are unknown",
        )
    if background := record.scores and record.scores.background:
        _require(background.rows.shape[1] == 1 + plan.shape.inputs, "its scores are unknown")
    checkpoints = tuple(map(Checkpoint, saved, weights("checkpoints", len(saved))))
    at = {point.epoch: point for point in checkpoints}  # these are not stored again
    if record.epoch not in at:
        at[record.epoch] = Checkpoint(record.epoch, weights("last_weights"))
    last, best = (
        at[record.epoch],
        at.get(best_epoch) if min(record.best_epochs) == best_epoch else None,
    )
    best = best or Checkpoint(best_epoch, weights("best_weights"))
    has_own_weights = record.mid_epoch or "average" in record.optimizer_state
    working = weights("working_weights") if has_own_weights else last.weights
    folds = remaining = None
    if record.has_folds:
        pool = np.isin(split.parts, (0, 1)).sum() if split else 0
        folds = _array(archive, f"{folder}/folds.npy", (members, int(pool)), np.int8)
        sizes = [(folds == part).sum(1) for part in (0, 1)]
        _require(np.min(sizes) > 0 and sizes[0].max() == record.train_rows, "its folds differ")
    if record.mid_epoch:
        remaining = _array(archive, f"{folder}/remaining_rows.npy", (*stacked, None), np.int64)
        remaining = np.atleast_2d(remaining)
        rows = record.train_rows if folds is None else folds.shape[1]
        in_range = ((remaining >= 0) & (remaining < rows)).all()
        _require(in_range and remaining.shape[-1] <= record.train_rows, "a row is out of range")
    randoms = tuple(
        {
            "bit_generator": "PCG64",
            "state": {"state": int(random.state, 16), "inc": int(random.increment, 16)},
            "has_uint32": int(random.spare is not None),
            "uinteger": random.spare or 0,
        }
        for random in record.randoms
    )
    state = {  # a network alone is stored without the member axis
        name: last.weights
        if name == "average" and not record.mid_epoch
        else _array(archive, f"{folder}/optimizer/{name}.npy")[... if stacked else None]
        for name in record.optimizer_state
    }
    counts = (array for array in state.values() if array.dtype.kind == "i")
    _require(all((count >= 0).all() for count in counts), "an optimizer's count is negative")
    return Snapshot(
        design=record.design,
        encoder=record.preprocessing,
        split=split,
        priors=record.priors,
        plan=plan,
        train_rows=record.train_rows,
        train_sample=record.train_sample,
        history=history,
        changes=record.changes,
        checkpoints=checkpoints,
        best=best,
        last=last,
        halt=record.halt,
        resume_state=ResumeState(working, remaining, state, randoms, record.checkpoint_spacing),
        best_epochs=record.best_epochs,
        folds=folds,
        threshold=record.threshold,
    )
