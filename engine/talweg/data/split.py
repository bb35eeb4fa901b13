"""Splitting rows into training, validation and test."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from talweg.data.encoding.targets import Target
from talweg.data.guards.drift import drifting_column, times_of
from talweg.data.guards.fingerprints import (
    fingerprints,
    keys_for,
    originals_of,
    packed,
    unpack_prints,
)
from talweg.data.guards.roles import Roles
from talweg.data.ids import ROW_NUMBER
from talweg.data.notes import Decision
from talweg.data.settings import DataSettings, SeenRows
from talweg.data.table import Column, Table
from talweg.errors import DataError
from talweg.values import Array
from talweg.wording import counted, listed, quoted

TRAIN, VALIDATION, TEST = range(3)
UNUSED = -1
_LONG_TEXT = 25  # characters. Shorter texts, such as "fine", repeat by nature
_MARKS = "date", ROW_NUMBER
SplitKind = Literal["random", "group", "time", "in_order"]


@dataclass(frozen=True, eq=False)
class Split:
    """The part of each of a table's rows. A run keeps it, so that its rows never move."""

    kind: SplitKind
    column: str | None  # of the groups or the times
    parts: Array  # (rows,) int8: TRAIN, VALIDATION, TEST or UNUSED
    keyed_by: tuple[tuple[str, ...], ...]  # the columns behind each key; a group's is the first
    fingerprints: Array  # (keys, rows) uint32

    @cached_property
    def digest(self) -> str:
        """A checksum of the split, which names it in a project file."""
        return hashlib.sha256(self.parts.tobytes() + self.fingerprints.tobytes()).hexdigest()[:32]

    def is_like(self, other: "Split") -> bool:
        """Whether both put the same rows in the same parts, by whatever keys they know them."""
        pairs = (self.parts, other.parts), (self.fingerprints[0], other.fingerprints[0])
        return self is other or all(np.array_equal(*pair) for pair in pairs)

    def rows(self, part: int) -> Array:
        """The indexes of one part's rows, rising."""
        return np.flatnonzero(self.parts == part)

    def seen(self) -> tuple[SeenRows, ...]:
        """The fingerprints of the rows that a run on this split trains and validates on."""
        trained, validated = self.parts == TRAIN, self.parts == VALIDATION
        return tuple(
            SeenRows(
                columns=key, trained=packed(prints[trained]), validated=packed(prints[validated])
            )
            for key, prints in zip(self.keyed_by, self.fingerprints, strict=True)
        )


def split_rows(
    table: Table, rows: Array, targets: Sequence[Target], roles: Roles, settings: DataSettings
) -> Split:
    """Splits the given rows. Duplicates, a group, and rows of one time each stay in one part."""
    parts = np.full(table.rows, UNUSED, np.int8)
    has_own_test = settings.own_test and table.test_start is not None
    if has_own_test:
        rows, published = np.split(rows, [np.searchsorted(rows, table.test_start or 0)])
        settings = settings.replace(test=0)
        if not len(rows):
            raise DataError(f"In {table.title}, only the test rows have a target.")
    kind, column = choose_kind(table, rows, targets, roles, settings)
    latest, units = _latest_parts(table, settings.seen), units_of(table, rows, kind, column)
    parts[rows] = _dealt(units, kind, targets, rows, latest[rows], settings)
    if kind in ("in_order", "time"):
        _require_classes(rows[parts[rows] == TRAIN], rows, targets, kind)
    if has_own_test:
        parts[parts == TEST] = UNUSED
        unseen = latest[published] == TEST
        if (
            table.test_sha256 or table.originals is not None
        ) and settings.split == "auto":  # nor is a copy of a training row
            originals, original_of = originals_of(table, np.concatenate([rows, published]))
            unseen &= originals[original_of[len(rows) :]] >= len(rows)
        parts[published] = np.where(unseen, TEST, UNUSED)
    keys = keys_for([*roles.inputs, *(table.column(target.name) for target in targets)])
    keys = {(column.name,): fingerprints([column]), **keys} if column and kind == "group" else keys
    # With its id or date, a row that comes again is told from a new one that has the same cells.
    if marks := [c for c in table.columns if c in roles.ids or c.unused_reason in _MARKS]:
        whole = [*marks, *(table.column(name) for name in list(keys)[-1])]
        keys[tuple(each.name for each in whole)] = fingerprints(whole)
    prints = np.stack(list(keys.values()))
    return Split(kind, column.name if column else None, parts, tuple(keys), prints)


def choose_kind(
    table: Table, rows: Array, targets: Sequence[Target], roles: Roles, settings: DataSettings
) -> tuple[SplitKind, Column | None]:
    """How to split, and by which column."""
    if settings.split != "auto":
        return settings.split, None
    if table.text == "running":  # a window's neighbors would give its words away
        return "in_order", None
    if settings.group is not None:
        group = table.column(settings.group)
        if any(target.name == group.name and target.classes for target in targets):
            raise DataError(
                f"The rows cannot be split by the target, {quoted(group.name)}: the test rows "
                "would have only classes that training never saw."
            )
        return "group", group
    if settings.time is not None:
        return "time", table.column(settings.time)
    if roles.period:
        return "time", roles.period
    if roles.groups:
        return "group", roles.groups[0]
    if column := drifting_column(roles.times, targets[0], roles.inputs, rows):
        return "time", column
    return "random", None


def units_of(table: Table, rows: Array, kind: SplitKind, column: Column | None) -> Array:
    """Each row's unit, (rows,): rows of one unit stay together. By time, the latest is unit 0."""
    if kind == "in_order":
        return np.arange(len(rows))[::-1]
    if column is None:
        return _with_same_texts(table, rows, originals_of(table, rows)[1])
    if kind == "time":  # a row without a date can only train
        keys = -np.nan_to_num(times_of(column)[rows], nan=-np.inf)
    elif column.kind == "array":
        raise DataError(f"Column {quoted(column.name)} is an array, so it cannot group rows.")
    else:
        keys = column.categories()[0][rows]
        keys = np.where(keys < 0, -1 - np.arange(len(rows)), keys)
    units = np.unique(keys, return_inverse=True)[1]
    if units.max() < 2:
        raise DataError(f"Column {quoted(column.name)} has too few different values to split by.")
    return units


def _with_same_texts(table: Table, rows: Array, units: Array) -> Array:
    """Joins the units that have the same long text, which a network could learn by heart."""
    if (column := next((c for c in table.columns if c.is_prose), None)) is None:
        return units
    is_long = np.array([len(text) >= _LONG_TEXT for text in column.labels] + [False])
    keys = np.where(is_long[column.values[rows]], column.values[rows], -1 - units)
    firsts, joined = np.unique(keys, return_index=True, return_inverse=True)[1:]
    return np.argsort(np.argsort(firsts))[joined]


def chances_of_testing(table: Table, split: Split, rows: Array) -> Array:
    """For rows that were set aside before the split: the chance that each would have tested."""
    test, start = split.rows(TEST), table.test_start
    if split.kind == "in_order" or (start is not None and test[0] >= start):
        return np.asarray(rows >= (test[0] if start is None else min(start, test[0])), float)
    if split.kind == "time" and split.column:
        times = times_of(table.column(split.column))
        return np.asarray(times[rows] >= times[test].min(), float)
    return np.full(len(rows), len(test) / np.count_nonzero(split.parts >= 0))


def _dealt(
    units: Array,
    kind: SplitKind,
    targets: Sequence[Target],
    rows: Array,
    latest: Array,
    settings: DataSettings,
) -> Array:
    """Each row's part, (rows,). The units are put in order, and fill test and validation first."""
    firsts, sizes = np.unique(units, return_index=True, return_counts=True)[1:]
    ceilings = np.full(len(sizes), TEST)
    np.minimum.at(ceilings, units[latest < TEST], latest[latest < TEST])
    line = np.arange(len(sizes))
    if kind in ("random", "group"):
        line, must_train = stratified(rows[firsts], targets, settings.seed)
        ceilings[must_train] = TRAIN
    if settings.seen:
        line = line[np.argsort(-ceilings[line], kind="stable")]
    sizes = np.ones_like(sizes) if kind == "random" else sizes[line]  # copies count once
    parts = np.empty(len(line), int)
    parts[line] = _deal(int(sizes.sum()), settings)[sizes.cumsum() - (sizes + 1) // 2]
    parts[line[-1]] = TRAIN
    return np.asarray(np.minimum(parts, ceilings)[units])


def _latest_parts(table: Table, seen: Sequence[SeenRows]) -> Array:
    """The last part that each row may join, (rows,), given what the starting weights have seen.

    That is TRAIN for a row that they trained on, VALIDATION if they validated on it, else TEST.
    """
    latest = np.full(table.rows, TEST)
    at_hand = [rows for rows in seen if set(rows.columns) <= set(table.names)]
    if seen and not at_hand:
        raise DataError(
            f"{table.title} lacks the columns that are needed to recognize the rows that these "
            "weights were trained on. Train from fresh weights."
        )
    for rows in at_hand:
        prints = fingerprints([table.column(name) for name in rows.columns])
        for part, known in ((VALIDATION, rows.validated), (TRAIN, rows.trained)):
            latest = np.minimum(latest, np.where(np.isin(prints, unpack_prints(known)), part, TEST))
    return latest


def split_notes(
    table: Table,
    rows: Array,
    targets: Sequence[Target],
    roles: Roles,
    split: Split,
    settings: DataSettings,
) -> list[str]:
    """Notes on how the given rows were split, and on what would make a score on them mislead."""
    notes: list[str] = []
    if split.column is not None:
        name = quoted(split.column)
        text = f"Split by {name}: the scores are for rows from a {name} that training never saw."
        if split.kind == "time":
            text = (
                f"Split by {name}: the oldest rows are used for training, and the latest for "
                "testing."
            )
            why = (
                "Each place or item has a row for each date" if roles.period else "The data drifts"
            )
            text += (
                ""
                if settings.time
                else (f" {why}, so a random split would give scores that are too optimistic.")
            )
        notes.append(Decision(text, "Split at random", split="random"))
    if settings.seen:
        text = "Rows that the starting weights were trained on are kept out of the test rows."
        notes.append(text)
    is_own = settings.own_test and table.test_start is not None
    dealt = rows[rows < table.test_start] if is_own else rows
    if split.kind == "random" and (copies := len(dealt) - len(originals_of(table, dealt)[0])):
        notes.append(
            f"Found {counted(copies, 'repeated row')}. Each is kept with its original, so that "
            "none is both trained on and tested."
        )
    if is_own:
        notes += _test_row_notes(dealt, rows[len(dealt) :], targets)
        if spare := int((split.parts[dealt] == UNUSED).sum()):
            notes.append(
                f"Left out {counted(spare, 'row')}, since the number of rows to learn from is "
                "limited."
            )
        if copies := int((split.parts[rows[len(dealt) :]] == UNUSED).sum()):
            notes.append(
                f"Left out {counted(copies, 'test row')} with a duplicate among the training rows."
            )
        origin = "of the test file" if table.test_sha256 else "that came with the data"
        notes.append(f"The test rows are those {origin}.")
    for target in targets if split.kind == "time" else ():
        if absent := _absent_classes(target, split.rows(TRAIN), rows):
            notes.append(f"Only later rows have {quoted(target.name)} equal to {listed(absent)}.")
    for name, part in (("validation", VALIDATION), ("test", TEST)):
        if getattr(settings, name) and part not in split.parts:
            which = "unseen rows" if settings.seen else "rows"
            notes.append(f"There are too few {which} to set any aside for {name}.")
    return notes


def _test_row_notes(rows: Array, test: Array, targets: Sequence[Target]) -> list[str]:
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
    return notes


def _deal(count: int, settings: DataSettings) -> Array:
    """The part for each of `count` rows: test, then validation, then at least one to train."""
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


def stratified(rows: Array, targets: Sequence[Target], seed: int) -> tuple[Array, Array]:
    """A stratified shuffle of the positions in `rows`, and the positions that must train."""
    shuffle = np.random.default_rng(seed).permutation(len(rows))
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
    return shuffle[np.argsort(places, kind="stable")], shuffle[np.isinf(places)]


def _strata(rows: Array, targets: Sequence[Target]) -> Array:
    """Each row's stratum, (rows,): its class, or else one of up to ten target quantile bins."""
    for target in targets:
        if target.classes:
            return np.asarray(target.values[rows])
    if not targets or targets[0].values.ndim > 1:  # such as a token for each step
        return np.zeros(len(rows), int)
    ranks = np.argsort(np.argsort(targets[0].values[rows], kind="stable"))
    return ranks * min(10, 1 + len(rows) // 20) // len(rows)


def _absent_classes(target: Target, training: Array, rows: Array) -> list[str]:
    absent = np.setdiff1d(target.values[rows], target.values[training]) if target.classes else ()
    return [target.classes[position] for position in absent]


def _require_classes(
    training: Array, rows: Array, targets: Sequence[Target], kind: SplitKind
) -> None:
    """Raises DataError if training lacks a class. A split by time needs only two of the classes."""
    for target in targets:
        absent = _absent_classes(target, training, rows)
        if absent and (kind == "in_order" or len(target.classes) - len(absent) < 2):
            way = "in order" if kind == "in_order" else "by time"
            raise DataError(
                f"Split {way}, no training row has {quoted(target.name)} equal to "
                f"{listed(absent)}. The rows may be sorted by class: use the random split."
            )
