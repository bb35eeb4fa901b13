"""Recognizing a row again: a copy within a table, or the same row in another table."""

import base64
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from talweg.compute.parallel import map_on_cores
from talweg.data.guards.drift import times_of
from talweg.data.ids import ID, ROW_NUMBER
from talweg.data.table import Column, Table
from talweg.progress import no_progress
from talweg.values import Array

_MOST_FOR_FOUR = 200_000  # rows; each set takes four bytes a row in the file
_ROWS_CACHED, _FEW_COLUMNS = 1 << 16, 6


def fingerprints(columns: Sequence[Column]) -> Array:
    """A hash of each row, (rows,) uint32, equal for equal cells in any table and any process.

    It is too short to give a cell back. Two rows that share one by chance only cost a test row.
    """
    return (_mixed(map(_cell_bits, columns)) >> np.uint64(32)).astype(np.uint32)


def keys_for(columns: Sequence[Column]) -> dict[tuple[str, ...], Array]:
    """The rows' fingerprints for several sets of columns, by the columns' names.

    Each set tells the rows apart, so that a row is still recognized after one column is edited.
    """
    rows = len(columns[0].values)
    for count in (4, 2) if rows <= _MOST_FOR_FOUR else (2,):
        sets = [columns[start::count] for start in range(min(count, len(columns)))]
        prints = map_on_cores(fingerprints, sets, no_progress)
        keys = {tuple(c.name for c in each): own for each, own in zip(sets, prints, strict=True)}
        telling = {names: own for names, own in keys.items() if _distinct(own) >= 0.99 * rows}
        if len(telling) > 1:
            return telling
    return {tuple(column.name for column in columns): fingerprints(columns), **telling}


def packed(prints: Array) -> str:
    """Some fingerprints as text, each once."""
    return base64.b64encode(np.unique(prints).astype("<u4").tobytes()).decode()


def unpack_prints(text: str) -> Array:
    """The fingerprints in a text from `packed`."""
    content = base64.b64decode(text.rstrip("=")[: len(text) // 4 * 4] + "==")
    return np.frombuffer(content, "<u4", len(content) // 4)


def originals_of(table: Table, rows: Array) -> tuple[Array, Array]:
    """Positions of the rows that repeat no earlier one, and each row's place among those.

    A copy of a training row in the test part would reward memorizing.
    """
    measured = [c for c in table.columns if c.unused_reason not in (ROW_NUMBER, ID)]
    if not any(_varies(column.values) for column in measured):
        return np.arange(len(rows)), np.arange(len(rows))
    if table.originals is not None:
        hashes = table.originals[rows]
    else:  # in most long tables, a few columns already tell all the rows apart
        hashes = _hashes(measured[:_FEW_COLUMNS], rows)
        if len(measured) > _FEW_COLUMNS and _distinct(hashes) < len(rows):
            hashes = _hashes(measured, rows)
    if _distinct(hashes) == len(rows):
        return np.arange(len(rows)), np.arange(len(rows))
    first, inverse = np.unique(hashes, return_index=True, return_inverse=True)[1:]
    # Where few different rows are possible, as in a truth table, repeats are the data.
    if len(first) < len(rows) / 10 and table.originals is None:
        return np.arange(len(rows)), np.arange(len(rows))
    originals = np.sort(first)
    return originals, np.searchsorted(originals, first[inverse])


def _distinct(hashes: Array) -> int:
    """How many different values there are. On a million, sorting beats `unique` by far."""
    return len(hashes[:1]) + int(np.count_nonzero(np.diff(np.sort(hashes))))


def _mixed(columns: Iterable[Array]) -> Array:
    hashes = np.zeros(1, np.uint64)
    for bits in columns:
        hashes = hashes ^ bits
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    return hashes


def _hashes(columns: Sequence[Column], rows: Array) -> Array:
    def of(some: Array) -> Array:
        return _mixed(_bits(column.values, some) for column in columns)

    pieces = np.split(rows, range(_ROWS_CACHED, len(rows), _ROWS_CACHED))
    return np.concatenate(map_on_cores(of, pieces, no_progress))


def _bits(values: Array, rows: Array) -> Array:
    """The values as uint64 for hashing, (rows,). Adding zero turns -0 into 0."""
    if values.ndim == 1:
        return np.asarray((values[rows] + np.float64(0)).view(np.uint64))
    return np.array([hash((values[row] + 0).tobytes()) for row in rows], np.int64).view(np.uint64)


def _varies(values: Array) -> bool:
    return values.ndim > 1 or len(np.unique(values[:: 1 + len(values) // 5000])) > 20


def _cell_bits(column: Column) -> Array:
    if column.kind == "array":
        return np.array([zlib.crc32(row.tobytes()) for row in column.values], np.uint64)
    if column.kind == "number":
        numbers = column.values
    elif column.kind == "date":
        numbers = times_of(column)
    else:
        sums = [zlib.crc32(label.casefold().encode(errors="replace")) for label in column.labels]
        numbers = np.array([*sums, np.nan])[column.values]
    # A spreadsheet may drop a fraction's last digits, but an id needs all of its own.
    with np.errstate(over="ignore"):
        rounded = np.where(numbers == np.rint(numbers), numbers, numbers.astype(np.float32))
    rounded[np.isnan(rounded)] = np.inf
    return np.asarray((rounded + 0).view(np.uint64))
