"""A table made ready for training: split, then encoded from its training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from talweg.data.encoding.arrays import ArrayEncoding
from talweg.data.encoding.base import Fitting, fit_inputs
from talweg.data.encoding.compact_rows import Inputs
from talweg.data.encoding.encoder import Encoder
from talweg.data.encoding.numbers.encodings import NumberEncoding
from talweg.data.encoding.outliers import are_explained, cells_named, outlier_bounds, outside
from talweg.data.encoding.pixels import pixel_scaling
from talweg.data.encoding.targets import (
    Target,
    class_notes,
    read_against_rest,
    read_known_target,
    read_target,
)
from talweg.data.guards.roles import Roles, assign_roles
from talweg.data.ids import ROW_NUMBER
from talweg.data.notes import Decision
from talweg.data.settings import DataSettings, input_columns, is_sequence, one_class_of, task_of
from talweg.data.split import (
    TEST,
    TRAIN,
    VALIDATION,
    Split,
    SplitKind,
    choose_kind,
    split_notes,
    split_rows,
)
from talweg.data.table import Column, Table
from talweg.errors import DataError
from talweg.progress import Progress, no_progress, within
from talweg.values import THE_INPUT, Array
from talweg.wording import counted, listed, quoted

_FEWEST_STEPS = 4

ROWS_SAMPLED = 2000
"""The most training rows that a pretrained network sees while its encoding is learned."""

Refine = Callable[[Encoder, Sequence[Target], Array, Progress], tuple[Encoder, list[str]]]
"""Changes a new encoder, given the targets and the training rows. It also returns notes."""


@dataclass(frozen=True, eq=False)
class Part:
    """The encoded rows of one part of the split."""

    rows: Array  # (n,) positions in the table
    source: Inputs  # the encoded inputs of these rows, and perhaps of others
    targets: dict[str, Array]  # (n,) int64 class positions, or float32 scaled amounts
    positions: Array | slice | None = None  # in the source, if it holds others

    @cached_property
    def inputs(self) -> Inputs:
        """(n, 1 + width) float32, copied out when first needed. Column 0 is all ones."""
        return self.source if self.positions is None else self.source[self.positions]

    def __len__(self) -> int:
        return len(self.rows)

    def on(self, positions: Array | slice) -> "Part":
        """A new part with the rows at these positions."""
        targets = {name: values[positions] for name, values in self.targets.items()}
        return Part(self.rows[positions], self.inputs, targets, positions)

    def subsample(self, most: int) -> "Part":
        """A sample of at most `most` of the rows, evenly spaced."""
        return self if len(self) <= most else self.on(slice(None, None, -(-len(self) // most)))

    def target(self, name: str) -> Array:
        """The values of one target, or for an autoencoder the inputs, (n, width)."""
        return self.inputs[:, 1:] if name == THE_INPUT else self.targets[name]


@dataclass(frozen=True, eq=False)
class TrainingData:
    """All that training needs of a table: its training and validation rows, encoded."""

    encoder: Encoder
    train: Part
    validation: Part
    pool: Part  # the training rows and then the validation rows, sharing their inputs
    split: Split

    def class_shares(self, target: str) -> Array:
        """The share of the training rows in each class, (classes,). Empty for a numeric target."""
        if not (count := len(self.encoder.target(target).classes)):
            return np.empty(0)
        return np.bincount(self.train.targets[target], minlength=count) / len(self.train)


@dataclass(frozen=True, eq=False)
class Dataset(TrainingData):
    """A table's three parts as arrays, with all that was decided on the way."""

    test: Part
    table: Table
    roles: Roles
    outlier_rows: Array  # rows that are in no part, because their target is an outlier
    notes: tuple[str, ...]

    def part_of(self, row: int) -> str:
        """The name of the part that holds a row of the table. Empty if the row is left out."""
        return ("train", "validation", "test", "")[self.split.parts[row]]


def prepare(
    table: Table,
    settings: DataSettings,
    targets: tuple[str, ...],
    progress: Progress = no_progress,
    encoder: Encoder | None = None,
    split: Split | None = None,
    refine: Refine | None = None,
) -> Dataset:
    """Splits and encodes a table. A run's own `encoder` and `split` are used as they are."""
    progress(0.0)
    columns = list(dict.fromkeys(map(table.column, targets)))
    if encoder is None:
        wanted = [chosen_target(table, settings, column) for column in columns]
    else:
        wanted = [read_known_target(column, encoder.target(column.name)) for column in columns]
    _require_in_test_file(table, settings, targets)
    rows, notes = _rows_with_targets(table, wanted, settings)
    given = {code.column for code in encoder.inputs} if encoder else None
    roles = assign_roles(table, settings, wanted, rows, progress, given)
    if split is None:
        split = split_rows(table, rows, wanted, roles, settings)
    elif len(split.parts) != table.rows or not all(
        t.present[split.parts >= 0].all() for t in wanted
    ):
        raise DataError("This is not the data that the run was trained on.")
    dealt = [split.rows(part) for part in (TRAIN, VALIDATION, TEST)]
    # A pretrained network takes long for each row, and learning its encoding needs few of them.
    is_slow = any(column.is_prose or column.photos for column in roles.inputs)
    fitting = min(len(dealt[0]), ROWS_SAMPLED) / len(rows) if is_slow else 0.5
    if encoder is None:
        step = within(progress, 0, 0 if is_slow else fitting)
        encoder = _fit(table, settings, wanted, roles, dealt[0], step)
        if refine:
            encoder, more = refine(encoder, wanted, dealt[0], within(progress, 0, fitting))
            roles, notes = roles.limited_to(encoder.used_columns), notes + more
    else:
        fitting = 0
    # One pass for all three parts, which are then stretches of one array.
    inputs, encoding_notes = encoder.encode(
        table, np.float32, np.concatenate(dealt), within(progress, fitting, 1 - fitting)
    )
    first, second = len(dealt[0]), len(dealt[0]) + len(dealt[1])
    blocks = inputs[:first], inputs[first:second], inputs[second:], inputs[:second]
    steps = encoder.sequence.layout.steps if encoder.sequence else 0
    train, validation, test, pool = (
        Part(part, block, {t.name: t.encode(encoder.target(t.name), part, steps) for t in wanted})
        for part, block in zip([*dealt, np.concatenate(dealt[:2])], blocks, strict=True)
    )
    if targets[0] == table.default_target != table.names[-1] not in targets:
        last = table.columns[-1]
        reason = last.unused_reason or "it has only one value"
        text = f"The last column, {quoted(last.name)}, cannot be the target: {reason}."
        notes.append(f"{text} The default target is {quoted(targets[0])}.")
    notes += [note for pair in zip(columns, wanted, strict=True) for note in class_notes(*pair)]
    notes += [
        *roles.notes,
        *split_notes(table, rows, wanted, roles, split, settings),
        *encoding_notes,
    ]
    notes += _scaling_notes(table, encoder, settings) + _long_table_notes(table, split, wanted[0])
    progress(1.0)
    wild = np.setdiff1d(np.flatnonzero(_have_targets(table, wanted)), rows, assume_unique=True)
    return Dataset(encoder, train, validation, pool, split, test, table, roles, wild, tuple(notes))


def decisions_for(
    table: Table, settings: DataSettings, targets: tuple[str, ...]
) -> tuple[Roles, SplitKind, Column | None]:
    """The column roles and the kind of split that `prepare` would choose, without encoding."""
    wanted = [chosen_target(table, settings, table.column(name)) for name in targets]
    rows = _rows_with_targets(table, wanted, settings)[0]
    roles = assign_roles(table, settings, wanted, rows, no_progress)
    return roles, *choose_kind(table, rows, wanted, roles, settings)


def chosen_target(table: Table, settings: DataSettings, column: Column) -> Target:
    """A column read as a target, with the task or the single class that the settings name."""
    label = one_class_of(table, settings, column.name)
    if label is not None:
        return read_against_rest(column, label)
    return read_target(column, task_of(table, settings, column.name))


def _require_in_test_file(table: Table, settings: DataSettings, targets: tuple[str, ...]) -> None:
    if not table.test_lacks:
        return
    if absent := [name for name in targets if table.column(name).name in table.test_lacks]:
        raise DataError(
            f"The test file lacks the target {listed(absent)}, so its rows cannot be scored. Train "
            "without it, and then predict on it."
        )
    inputs = input_columns(table, settings, targets)
    if absent := [column.name for column in inputs if column.name in table.test_lacks]:
        raise DataError(
            f"The test file lacks {listed(absent, 20)}. Leave that out, or choose another file."
        )


def _have_targets(table: Table, targets: Sequence[Target]) -> Array:
    return np.asarray(np.all([np.ones(table.rows, bool), *(t.present for t in targets)], 0))


def _rows_with_targets(
    table: Table, targets: Sequence[Target], settings: DataSettings
) -> tuple[Array, list[str]]:
    rows = np.flatnonzero(_have_targets(table, targets))
    names = " or ".join(quoted(target.name) for target in targets)
    if len(rows) < 2:
        raise DataError(
            f"{table.title} has {counted(len(rows), 'row')} to learn from, and needs at least 2. "
            "A row counts when every target has a value."
        )
    notes = []
    if skipped := table.rows - len(rows):
        notes.append(f"Left out {counted(skipped, 'row')} with no value for {names}.")
    for target in () if settings.keep_outliers else targets:
        if target.classes or target.tokens:
            continue
        wild = np.flatnonzero(outside(target.values, outlier_bounds(target.values)))
        inputs = input_columns(table, settings, tuple(target.name for target in targets))
        if len(wild) and not are_explained(wild, inputs):
            rows = np.setdiff1d(rows, wild, assume_unique=True)
            text = (
                f"Set aside {counted(len(wild), 'row')} where {quoted(target.name)} is far from "
                f"all other values: {cells_named(target.values[wild], wild)}."
            )
            notes.append(Decision(text, "Keep such values", keep_outliers=True))
    return rows, notes


def _fit(
    table: Table,
    settings: DataSettings,
    targets: Sequence[Target],
    roles: Roles,
    rows: Array,
    progress: Progress,
) -> Encoder:
    if not (columns := roles.inputs):
        unused = list(roles.left_out.items())[:5]
        reasons = "".join(f" {quoted(name)} is left out: {reason}." for name, reason in unused)
        advice = f"{'Include one of them, or add' if unused else 'Add'} a column to learn from."
        if len(table.columns) == 1:
            advice = f"Its only column is {quoted(table.names[0])}. Add a column to learn from."
            if set(table.names[0]) & set(",;|\t"):
                advice = 'Its columns have run together, so check the reading option "separator".'
        raise DataError(f"{table.title} has no input columns beside the target.{reasons} {advice}")
    if sum(is_sequence(column, settings) for column in columns) > 1:
        raise DataError("Only one input can be a sequence. Leave the others out.")
    shared = pixel_scaling(columns, rows, settings)
    amounts = None if targets[0].classes else targets[0].values[rows]
    return Encoder(
        inputs=fit_inputs(columns, Fitting(rows, settings, shared, amounts), progress),
        has_pixels=bool(shared),
        targets=tuple(target.fit(rows, settings) for target in targets),
        columns=table.names,
        ids=tuple(c.name for c in table.columns if c in roles.ids or c.unused_reason == ROW_NUMBER),
        missing_markers=table.missing_markers,
    )


def _long_table_notes(table: Table, split: Split, target: Target) -> list[str]:
    """Offers to gather sequences, where each group has many rows and only one answer."""
    if split.kind != "group" or not split.column or any(c.kind == "array" for c in table.columns):
        return []
    groups, labels = table.column(split.column).categories()
    if table.rows < _FEWEST_STEPS * len(labels) or table.column(split.column).missing:
        return []
    pairs = np.unique(np.column_stack([groups, target.values])[target.present], axis=0)
    text = (
        f"Each row is treated as one example. But {quoted(target.name)} is the same for all rows "
        f"of one {quoted(split.column)}, so they may be the steps of a sequence."
    )
    offer = Decision(text, "Gather them into sequences", sequence_id=split.column)
    return [offer] if len(pairs) <= len(labels) else []


def _may_be_steps(shape: tuple[int, ...] | None) -> bool:
    """Whether an array is too far from square to be a usual picture."""
    return shape is not None and len(shape) == 2 and shape[0] > 2 * shape[1]


def _scaling_notes(table: Table, encoder: Encoder, settings: DataSettings) -> list[str]:
    notes: list[str] = []
    if (
        encoder.has_pixels
        and settings.scale_inputs
        and not any(c.image_shape for c in table.columns)
    ):
        notes.append("The numbers look like pixels, so they share one scale.")
    if encoder.picture and any(column.photos for column in table.columns):
        notes.append(
            f"The network sees the pictures at {encoder.picture[2]} × {encoder.picture[1]} pixels."
        )
    if any(isinstance(c, ArrayEncoding) and _may_be_steps(c.image_shape) for c in encoder.inputs):
        text = "Each row's array is treated as a picture. It may be a sequence of steps instead."
        notes.append(Decision(text, "Take them as sequences", sequences=True))
    if logged := [c.column for c in encoder.inputs if isinstance(c, NumberEncoding) and c.log]:
        text = f"Put {listed(logged)} on a log scale, since a few large values dwarf the rest."
        notes.append(Decision(text, "Use a plain scale", log_scale=False))
    for code in encoder.targets:
        side, edge = ("above", code.ceiling) if code.floor is None else ("below", code.floor)
        if edge is not None and abs(code.center) < 3 * code.scale:  # else it is out of reach
            kept = "below" if side == "above" else "above"
            text = (
                f"Predictions of {quoted(code.column)} are kept at {edge:.6g} or {kept}, since no "
                f"training row goes {side} that."
            )
            notes.append(Decision(text, "Lift the limit", any_sign=True))
    return notes
