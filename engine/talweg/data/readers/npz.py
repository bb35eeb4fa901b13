"""NumPy archives: X and y, or those with the endings _train and _test. Nothing is unpickled."""

import io
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from talweg.data import limits
from talweg.data.columns import block_column
from talweg.data.names import find_name
from talweg.data.options import ReadOptions
from talweg.data.readers.memory import read_memory
from talweg.data.reading import Reading
from talweg.data.table import Column, Table
from talweg.errors import DataError
from talweg.progress import Progress
from talweg.values import Array
from talweg.wording import listed, quoted

_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, tokenize.TokenError)


def is_npz(content: bytes) -> bool:
    """Whether the content is a NumPy archive: a ZIP file whose first member is an array."""
    name = content[30 : 30 + int.from_bytes(content[26:28], "little")]
    return content.startswith(b"PK\x03\x04") and name.endswith(b".npy")


def read_npz(
    content: bytes, title: str, reading: Reading, progress: Progress, *, needs_labels: bool
) -> Table:
    """The table of a NumPy archive of inputs and labels."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            inputs, labels = _arrays(archive, progress, needs_labels)
    except (*_FAULTS, ValueError, SyntaxError) as error:
        raise DataError(f"The archive is damaged or cut short ({error}).") from None
    if any(block.dtype.kind not in "biuf" for block in inputs):
        raise DataError('The array "X" must hold numbers.')
    for block, answers in zip(inputs, labels, strict=False):
        if len(block) != len(answers):
            raise DataError(f'"X" has {len(block):,} rows, but "y" has {len(answers):,}.')
    columns = [
        block_column("X", _joined(inputs)),
        *(target_columns(_joined(labels), reading=reading) if labels else ()),
    ]
    return Table(title, tuple(columns), test_start=len(inputs[0]) if len(inputs) > 1 else None)


def _arrays(
    archive: zipfile.ZipFile, progress: Progress, needs_labels: bool
) -> tuple[list[Array], list[Array]]:
    """The parts of X, and those of y if it is there."""
    members = archive.infolist()
    names = [member.filename.removesuffix(".npy") for member in members]

    def parts(stem: str) -> list[zipfile.ZipInfo]:
        main = stem if find_name(stem, names) is not None else f"{stem}_train"
        first, test = (find_name(name, names) for name in (main, f"{stem}_test"))
        return [] if first is None else [members[i] for i in (first, test) if i is not None]

    inputs, labels = parts("X"), parts("y")
    if not inputs or (needs_labels and not labels):
        wanted = '"X" and "y"' if needs_labels else '"X"'
        raise DataError(
            f"It needs {wanted}, but holds {listed(names)}. Save it with "
            "numpy.savez(path, X=inputs, y=targets)."
        )
    inputs = inputs[: len(labels) or None]  # test rows without answers cannot be scored
    labels = labels[: len(inputs)]
    cells = sum(_checked_size(archive, member) for member in (*inputs, *labels))
    limits.check_limit(cells, limits.CELLS, "cells")
    limits.check_limit(
        sum(m.file_size for m in (*inputs, *labels)), limits.FILE_BYTES, "bytes once unpacked"
    )
    arrays: list[Array] = []
    for member in (*inputs, *labels):
        progress(len(arrays) / len(inputs + labels))
        with archive.open(member) as stream:
            arrays.append(np.lib.format.read_array(stream, allow_pickle=False))
    return arrays[: len(inputs)], arrays[len(inputs) :]


def _checked_size(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    """An array's number of values, checked from its header before NumPy allocates the memory."""
    name, npy = quoted(member.filename.removesuffix(".npy")), np.lib.format
    with archive.open(member) as stream:
        is_old = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0)(
            stream
        )
    if dtype.kind not in "biufUS":
        raise DataError(
            f"The array {name} holds {dtype.name} values, which Talweg does not load. Save it as "
            "plain numbers or strings, with astype(float) or astype(str)."
        )
    limits.check_block(shape)
    if math.prod(shape) * dtype.itemsize > member.file_size:
        raise DataError(f"The array {name} is cut short.")
    return math.prod(shape)


def _joined(parts: list[Array]) -> Array:
    if len({(part.shape[1:], part.dtype.kind in "US") for part in parts}) > 1:
        raise DataError("Its training and test arrays differ in shape or in kind.")
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


def target_columns(
    y: Array, options: ReadOptions | None = None, reading: Reading | None = None
) -> Iterator[Column]:
    """The target columns for an array of (rows, ...): one column y, or else y1, y2 and so on."""
    y, read = (
        y.reshape(len(y), -1),
        partial(read_memory, encoder=None, options=options, reading=reading),
    )
    if y.dtype.kind == "S":
        y = np.strings.decode(y, errors="replace")
    one_hot = y.shape[1] > 1 and y.dtype.kind in "biuf" and np.isin(y, (0, 1)).all()
    if one_hot and (y.sum(1) == 1).all():
        yield replace(read({"y": y.argmax(1)}).columns[0], task="classify")
    elif y.shape[1] == 1:
        yield from read({"y": y[:, 0]}).columns
    else:
        first, *others = read({f"y{j + 1}": v for j, v in enumerate(y.T)}).columns
        yield first
        # As inputs they would give the answer away.
        yield from (replace(column, unused_reason="another target") for column in others)
