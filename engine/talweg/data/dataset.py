"""A table made ready for training: split, then encoded from its training rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from talweg.data.encoder import Encoder
from talweg.data.fitting import fit_input
from talweg.data.giveaways import Giveaway, find_giveaways
from talweg.data.pixels import pixel_scaling
from talweg.data.settings import DataSettings, input_columns, one_class_of, task_of
from talweg.data.split import split_rows
from talweg.data.table import Column, Table
from talweg.data.targets import (
    Target,
    amount_notes,
    read_against_rest,
    read_known_target,
    read_target,
)
from talweg.data.wording import counted, listed, quoted
from talweg.errors import DataError
from talweg.pulse import Progress, unwatched, within
from talweg.values import Array


@dataclass(frozen=True, eq=False)
class Part:
    rows: Array  # (n,) positions in the table, ascending
    inputs: Array  # (n, 1 + width) float32, C-contiguous; column 0 is all ones, for the bias
    targets: dict[str, Array]  # (n,) int64 class positions, or float32 scaled amounts

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    encoder: Encoder
    notes: tuple[str, ...]
    train: Part
    validation: Part
    test: Part
    giveaways: tuple[Giveaway, ...] = ()

    def part_of(self, row: int) -> str:
        """The name of the part that holds a row of the table. Empty if the row is left out."""
        for name in ("train", "validation", "test"):
            rows = getattr(self, name).rows
            if row in rows[np.searchsorted(rows, row) :][:1]:
                return name
        return ""


def prepare(
    table: Table,
    settings: DataSettings,
    targets: tuple[str, ...],
    progress: Progress = unwatched,
    encoder: Encoder | None = None,
) -> Dataset:
    """Split and encode the table. A given encoder is used as it is, and none is fitted."""
    progress(0.0)
    columns = list(dict.fromkeys(map(table.column, targets)))
    if encoder is None:
        wanted = [chosen_target(table, settings, column) for column in columns]
    else:
        wanted = [read_known_target(column, encoder.target(column.name)) for column in columns]
    _require_in_test_file(table, settings, targets)
    rows, notes = _rows_with_targets(table, wanted)
    dealt, split_notes = split_rows(table, rows, wanted, settings)
    if encoder is None:
        encoder = _fit(table, settings, wanted, dealt[0], progress)

    # One pass for all three parts, which are then stretches of one array.
    inputs, encoding_notes = encoder.encode(
        table, np.float32, np.concatenate(dealt), within(progress, 0.5, 0.5)
    )
    blocks = np.split(inputs, np.cumsum([len(part) for part in dealt[:2]]))
    parts = [
        Part(part, block, {t.name: t.encode(encoder.target(t.name), part) for t in wanted})
        for part, block in zip(dealt, blocks, strict=True)
    ]
    notes += [note for pair in zip(columns, wanted, strict=True) for note in amount_notes(*pair)]
    notes += [*_left_out(table, encoder), *split_notes, *encoding_notes]
    if (
        encoder.has_pixels
        and settings.scale_inputs
        and not any(c.image_shape for c in table.columns)
    ):
        notes.append("The numbers look like pixels, so they share one scale.")
    used = {code.column for code in encoder.inputs}
    seen = [column for column in table.columns if column.name in used]
    giveaways = [
        giveaway
        for target in wanted
        for giveaway in find_giveaways(seen, target, dealt[0], lambda: progress(1.0))
    ]
    notes += [giveaway.note for giveaway in giveaways]
    progress(1.0)
    return Dataset(table, encoder, tuple(notes), parts[0], parts[1], parts[2], tuple(giveaways))


def chosen_target(table: Table, settings: DataSettings, column: Column) -> Target:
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


def _rows_with_targets(table: Table, targets: Sequence[Target]) -> tuple[Array, list[str]]:
    present = np.ones(table.rows, bool)
    for target in targets:
        present &= target.present
    rows = np.flatnonzero(present)
    names = " or ".join(quoted(target.name) for target in targets)
    if len(rows) < 2:
        raise DataError(
            f"{table.title} has {counted(len(rows), 'row')} to learn from, and needs at least 2. "
            "A row counts when every target has a value."
        )
    skipped = table.rows - len(rows)
    return rows, [f"Left out {counted(skipped, 'row')} with no value for {names}."] * (skipped > 0)


def _fit(
    table: Table, settings: DataSettings, targets: Sequence[Target], rows: Array, progress: Progress
) -> Encoder:
    names = tuple(target.name for target in targets)
    columns = input_columns(table, settings, names)
    if not columns:
        unused = [c for c in table.columns if c.unused_reason and c.name not in names]
        reasons = "".join(f" {quoted(c.name)} is left out: {c.unused_reason}." for c in unused[:5])
        raise DataError(
            f"{table.title} has no input columns beside the target.{reasons} Include a column, "
            'or check the reading option "separator" if columns have run together.'
        )
    codes, shared = [], pixel_scaling(columns, rows, settings)
    for done, column in enumerate(columns):
        progress(0.1 + 0.4 * done / len(columns))
        codes.append(fit_input(column, rows, settings.scale_inputs, shared.get(column)))
    return Encoder(
        inputs=tuple(codes),
        has_pixels=bool(shared),
        targets=tuple(target.fit(rows, settings.scale_targets) for target in targets),
        columns=table.names,
        missing_markers=table.missing_markers,
    )


def _left_out(table: Table, encoder: Encoder) -> list[str]:
    used = {code.column for code in encoder.inputs} | {code.column for code in encoder.targets}
    names: dict[str, list[str]] = {}
    for column in table.columns:
        if column.unused_reason and column.name not in used:
            names.setdefault(column.unused_reason, []).append(column.name)
    return [f"Left out {listed(group)}: {reason}." for reason, group in names.items()]
