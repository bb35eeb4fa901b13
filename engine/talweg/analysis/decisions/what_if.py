"""The answer along each input, while the others stay as they are: in one row, or on average."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from talweg.analysis.drawing import Range, padded_range, tick_text
from talweg.analysis.evaluation.background import outputs_of
from talweg.data import CategoryEncoding, Dataset, Encoder, NumberEncoding, Table, table_from
from talweg.progress import Progress, no_progress
from talweg.training import Model
from talweg.training.predictor import positive_classes
from talweg.values import Array

_POINTS, _MOST_LABELS = 25, 12
_ROWS_AVERAGED, _ROWS_COUNTED = 400, 20_000
_FEWEST_SHOWN = 10  # training rows, of a category or beyond either end of a number
Code = NumberEncoding | CategoryEncoding


@dataclass(frozen=True, eq=False)
class Slice:
    """One input's curve. Places run from 0 to 1 across it."""

    code: Code
    levels: Array  # at even places
    values: Array  # the amounts or probabilities
    place: float | None  # of the row's own value

    @cached_property
    def names(self) -> list[str]:
        """The name of each level if the input is a category, else an empty list."""
        labels = self.code.choices
        return [labels[int(level)] for level in self.levels] if labels else []

    @property
    def title(self) -> str:
        """The column's name, and whether categories are left out."""
        count = len(self.code.choices)
        some = f" ({len(self.levels)} of {count:,})" if len(self.levels) < count else ""
        return self.code.column + some

    def mark_at(self, place: float) -> str:
        """The input's value at a place from 0 to 1, as a label short enough for an axis."""
        cell = self.cell_at(place)
        if self.code.kind != "number":
            return cell
        return tick_text(x if abs(x := float(cell)) < 1e4 else float(f"{x:.3g}"))

    def cell_at(self, place: float) -> str:
        """The input's value at a place from 0 to 1, as text rounded to about 1% of its range."""
        code, place = self.code, min(max(place, 0), 1)
        if isinstance(code, CategoryEncoding):
            return self.names[round(place * (len(self.names) - 1))]
        step = np.ptp(self.levels) / 100
        value, near = code.from_input(self.levels[0] + step * (100 * place + np.arange(2)))
        return code.rounded_text(value, near - value)


@dataclass(frozen=True, eq=False)
class Profiles:
    """Several inputs' curves, on one scale."""

    slices: list[Slice]
    scale: Range  # of the amounts or probabilities
    value: float  # the row's own answer, or the mean answer
    subject: str

    def columns(self) -> dict[str, Array]:
        """The curves as a table, with a row for each point of each curve."""
        points = [
            (each.code.column, each.cell_at(place / (len(each.values) - 1)), value)
            for each in self.slices
            for place, value in enumerate(each.values.tolist())
        ]
        columns = (
            np.array([point[i] for point in points], float if i > 1 else object) for i in range(3)
        )
        return dict(zip(("column", "value", "prediction"), columns, strict=True))


def typed_table(encoder: Encoder, cells: Mapping[str, str | Array]) -> Table:
    """A table of one typed row. A plain number has a decimal point, whatever training had."""

    def value(name: str, cell: str | Array) -> object:
        if not isinstance(cell, str):
            return cell[None]
        is_plain = name in encoder.number_names and cell.lstrip("-").replace(".", "", 1).isdecimal()
        return [float(cell) if is_plain else cell]

    return table_from({name: value(name, cell) for name, cell in cells.items()}, encoder)


def profiles(
    model: Model, row: Array, names: Sequence[str], label: int, progress: Progress = no_progress
) -> Profiles:
    """What-if curves for one row: the predicted amount or probability along each named input."""

    def levels_for(code: Code, place: slice) -> Array:
        own = float(code.levels_of(row[None, place])[0])
        if isinstance(code, CategoryEncoding):
            some = np.r_[np.arange(min(len(code.labels), _MOST_LABELS)), code.commonest, own]
            return np.unique(some[(some >= 0) & (some < len(code.labels))])
        low, high = code.to_input(np.array(code.span)) if code.span else (-2, 2)
        return np.unique(np.linspace(min(low, own), max(high, own), _POINTS))

    return _swept(model, row[None], names, label, levels_for, progress)


def dependence(
    model: Model,
    dataset: Dataset,
    target: str,
    names: Sequence[str],
    progress: Progress = no_progress,
) -> Profiles:
    """Partial dependence: the training rows' mean answer, if they all had each value in turn.

    It leaves out rare categories and far values, where it would be a guess or point to one row.
    """
    inputs = dataset.train.subsample(min(_ROWS_COUNTED, 10**8 // dataset.encoder.width)).inputs

    def levels_for(code: Code, place: slice) -> Array:
        levels = np.sort(code.levels_of(inputs[:, place]).astype(float))
        if isinstance(code, CategoryEncoding):
            places, counts = np.unique(levels, return_counts=True)
            is_shown = (counts >= _FEWEST_SHOWN) & (places >= 0) & (places < len(code.labels))
            return np.sort(places[is_shown][np.argsort(-counts[is_shown])[:_MOST_LABELS]])
        outer = min(max(_FEWEST_SHOWN, len(levels) // 50), len(levels) // 4)
        inner = np.unique(levels[outer : len(levels) - outer])
        even = np.linspace(inner[0], inner[-1], min(len(inner), _POINTS))
        is_count = len(even) == len(inner) and np.allclose(even, inner, atol=1e-4)
        return even if is_count else np.linspace(inner[0], inner[-1], _POINTS)

    shares = dataset.class_shares(target)
    label = positive_classes(shares)[0] if len(shares) == 2 else int(np.argmax([*shares, 0]))
    count = max(20, min(_ROWS_AVERAGED, _ROWS_AVERAGED * 200 // dataset.encoder.width))
    rows = np.asarray(inputs[np.random.default_rng(0).permutation(len(inputs))[:count]])
    return _swept(model, rows, names, label, levels_for, progress, target)


def _swept(
    model: Model,
    rows: Array,
    names: Sequence[str],
    label: int,
    levels_for: Callable[[Code, slice], Array],
    progress: Progress,
    target: str | None = None,
) -> Profiles:
    pairs = zip(model.encoder.inputs, model.encoder.slices, strict=True)
    places = {code.column: (code, place) for code, place in pairs}
    blocks, swept = [rows[None]], []
    for code, place in (places[name] for name in names if name in places):
        if isinstance(code, Code) and len(levels := levels_for(code, place)) > 1:
            blocks.append(np.tile(rows, (len(levels), 1, 1)))
            blocks[-1][..., place] = code.at_levels(levels)[:, None]
            own = np.interp(code.levels_of(rows[:1, place])[0], levels, range(len(levels)))
            swept.append((code, levels, None if target else float(own) / (len(levels) - 1)))
    inputs = np.vstack(blocks).reshape(-1, rows.shape[1])
    answer = model.quick.answer(target or model.plan.targets[0], inputs, progress)
    values = np.nan_to_num(outputs_of(answer)[:, label]).reshape(-1, len(rows)).mean(1)
    edges = pairwise(np.cumsum([len(block) for block in blocks]))
    slices = [
        Slice(code, levels, values[slice(*ends)], place)
        for (code, levels, place), ends in zip(swept, edges, strict=True)
    ]
    scale = (0, 1) if answer.classes and not target else padded_range(values, 0.08)
    scale = (max(scale[0], 0), scale[1]) if values.min() >= 0 else scale
    subject = f"probability of {answer.classes[label]}" if answer.classes else answer.target
    return Profiles(slices, scale, float(values[0]), subject)
