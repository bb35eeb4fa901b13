"""Dealing rows into training, validation and test."""

from collections.abc import Sequence

import numpy as np

from talweg.data.columns import ID, ROW_NUMBER
from talweg.data.settings import DataSettings
from talweg.data.table import Table
from talweg.data.targets import Target
from talweg.data.wording import counted, listed, quoted
from talweg.errors import DataError
from talweg.values import Array

TRAIN, VALIDATION, TEST = range(3)


def split_rows(
    table: Table, rows: Array, targets: Sequence[Target], settings: DataSettings
) -> tuple[list[Array], list[str]]:
    """The given rows in three parts, each in the table's order, and notes."""
    notes, published = [], None
    if settings.own_test and table.test_start is not None:
        rows, published = np.split(rows, [np.searchsorted(rows, table.test_start)])
        settings = settings.replace(test=0)
        if not len(rows):
            raise DataError(f"In {table.title}, only the test rows have a target.")
        notes += _test_row_notes(table, rows, published, targets)
    if settings.split == "in_order":
        parts = _deal(len(rows), settings)[::-1]
        _require_every_class(rows[parts == TRAIN], rows, targets)
    else:
        originals, original_of = _originals(table, rows)
        parts = _stratified(rows[originals], targets, settings)[original_of]
        if copies := len(rows) - len(originals):
            notes.append(f"Kept {counted(copies, 'repeated row')} in the part of the first copy.")
    dealt = [rows[parts == part] for part in (TRAIN, VALIDATION, TEST)]
    if published is not None:
        if spare := len(dealt[TEST]):
            notes.append(f"Left out {counted(spare, 'row')} beyond those to learn from.")
        dealt[TEST] = published
        origin = "of the test file" if table.test_sha256 else "that came with the data"
        notes.append(f"The test rows are those {origin}.")
    for name, part in (("validation", VALIDATION), ("test", TEST)):
        if getattr(settings, name) and not len(dealt[part]):
            notes.append(f"There are too few rows to set any aside for {name}.")
    return dealt, notes


def _test_row_notes(table: Table, rows: Array, test: Array, targets: Sequence[Target]) -> list[str]:
    """What would make a score on the given test rows mislead."""
    if not len(test):
        raise DataError("None of the test rows has a target, so they cannot be scored.")
    notes = []
    for target in filter(lambda target: target.classes, targets):
        strange = ~np.isin(target.values[test], target.values[rows])
        names = listed(target.classes[i] for i in np.unique(target.values[test[strange]]))
        if strange.all():
            raise DataError(
                f"In the test rows {quoted(target.name)} is {names}, which no other row has. "
                "Spell the classes alike in both."
            )
        if strange.any():
            notes.append(
                f"Only test rows have {quoted(target.name)} equal to {names}, so the network will "
                f"get {counted(int(strange.sum()), 'row')} wrong."
            )
    if table.test_sha256:
        originals, original_of = _originals(table, np.concatenate([rows, test]))
        if copies := int((originals[original_of[len(rows) :]] < len(rows)).sum()):
            notes.append(f"The test file has {counted(copies, 'row')} that the table has too.")
    return notes


def _deal(count: int, settings: DataSettings) -> Array:
    """(count,) parts: test first, then validation, then at least one for training."""
    shared = min(count, settings.learning_rows or count)
    test, validation = (
        round(shared * share) if shared * share >= 1 else 0
        for share in (settings.test, settings.validation)
    )
    if settings.learning_rows:
        test = count - shared
    parts = np.full(count, TRAIN)
    parts[:test] = TEST
    parts[test : test + validation] = VALIDATION
    parts[-1] = TRAIN
    return parts


def _stratified(rows: Array, targets: Sequence[Target], settings: DataSettings) -> Array:
    shuffle = np.random.default_rng(settings.seed).permutation(len(rows))
    rows = rows[shuffle]
    strata = _strata(rows, targets)
    sizes = np.bincount(strata)
    ranks = np.empty(len(rows))
    ranks[np.argsort(strata, kind="stable")] = np.arange(len(rows))
    # Each stratum is spread evenly from 0 to 1, so any stretch holds its fair share.
    places = (ranks - (sizes.cumsum() - sizes)[strata] + 0.5) / sizes[strata]
    for target in targets:
        if target.classes:  # the last row of every class trains
            last = np.unique(target.values[rows][::-1], return_index=True)[1]
            places[len(rows) - 1 - last] = np.inf
    dealt = np.empty(len(rows), int)
    dealt[np.argsort(places, kind="stable")] = _deal(len(rows), settings)
    dealt[np.isinf(places)] = TRAIN
    return dealt[np.argsort(shuffle)]


def _strata(rows: Array, targets: Sequence[Target]) -> Array:
    """(rows,) the first class target, else up to ten quantile bins of the first amount."""
    for target in targets:
        if target.classes:
            return np.asarray(target.values[rows])
    if not targets:
        return np.zeros(len(rows), int)
    ranks = np.argsort(np.argsort(targets[0].values[rows], kind="stable"))
    return ranks * min(10, 1 + len(rows) // 20) // len(rows)


def _originals(table: Table, rows: Array) -> tuple[Array, Array]:
    """Positions of the rows that repeat no earlier one, and each row's place among those.

    A copy of a training row in the test part would reward memorizing.
    """
    measured = [c for c in table.columns if c.unused_reason not in (ROW_NUMBER, ID)]
    hashes = np.zeros(len(rows), np.uint64)
    for column in measured:
        hashes ^= _bits(column.values, rows)
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    first, inverse = np.unique(hashes, return_index=True, return_inverse=True)[1:]
    # Where few different rows are possible, as in a truth table, repeats are the data.
    if len(first) < len(rows) / 10 or not any(_varies(column.values) for column in measured):
        return np.arange(len(rows)), np.arange(len(rows))
    originals = np.sort(first)
    return originals, np.searchsorted(originals, first[inverse])


def _bits(values: Array, rows: Array) -> Array:
    """(rows,) uint64, equal where the values are. Adding zero turns -0 into 0."""
    if values.ndim == 1:
        return np.asarray((values[rows] + np.float64(0)).view(np.uint64))
    return np.array([hash((values[row] + 0).tobytes()) for row in rows], np.int64).view(np.uint64)


def _varies(values: Array) -> bool:
    return values.ndim > 1 or len(np.unique(values[:: 1 + len(values) // 5000])) > 20


def _require_every_class(training: Array, rows: Array, targets: Sequence[Target]) -> None:
    for target in targets:
        if not target.classes:
            continue
        absent = np.setdiff1d(target.values[rows], target.values[training])
        if len(absent):
            raise DataError(
                f"Split in order, no training row has {quoted(target.name)} equal to "
                f"{listed(target.classes[position] for position in absent)}. The rows may be "
                "sorted by class: use the random split."
            )
