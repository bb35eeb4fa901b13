"""What if: the answer along each input, while the others stay as they are in one row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from talweg.analysis.decisions.answers import date_text
from talweg.analysis.decisions.contributions import output_of
from talweg.analysis.drawing import Range, padded_range
from talweg.data import CategoryEncoding, Encoder, NumberEncoding, Table, table_from
from talweg.data.encoding.levels import at_levels, levels_of
from talweg.progress import Progress, no_progress
from talweg.training import Model
from talweg.values import Array

_POINTS, _MOST_LABELS = 25, 12


@dataclass(frozen=True, eq=False)
class Slice:
    """One input's curve. Places run from 0 to 1 across it."""

    code: NumberEncoding | CategoryEncoding
    levels: Array  # at even places
    heights: Array  # from 0 to 1, on a scale that all the curves share
    place: float  # of the row's own value

    @cached_property
    def names(self) -> list[str]:
        """Of the levels, if they are categories."""
        labels = self.code.labels if isinstance(self.code, CategoryEncoding) else ()
        return [labels[int(level)] for level in self.levels] if labels else []

    def cell_at(self, place: float) -> str:
        """What to type for a place. A number is rounded to what a hand can aim at."""
        code, place = self.code, min(max(place, 0), 1)
        if isinstance(code, CategoryEncoding):
            return self.names[round(place * (len(self.names) - 1))]
        step = np.ptp(self.levels) / 100
        value, near = code.from_input(self.levels[0] + step * (100 * place + np.arange(2)))
        if code.kind == "date":
            return date_text(round(value) if near - value > 0.2 else round(value * 1440) / 1440)
        digits = -int(np.floor(np.log10(abs(near - value) or 1)))
        is_whole = code.span and all(float(x).is_integer() for x in (*code.span, code.fill))
        return f"{round(value, min(digits, 0) if is_whole else digits) + 0:.12g}"


@dataclass(frozen=True, eq=False)
class Profiles:
    """The curves around one row."""

    slices: list[Slice]
    scale: Range  # of the amounts or probabilities
    height: float  # of the row's own answer
    subject: str


def typed_table(encoder: Encoder, cells: Mapping[str, str | Array]) -> Table:
    """One row. A plain number means itself, whichever decimal mark the training file had."""

    def value(name: str, cell: str | Array) -> object:
        if not isinstance(cell, str):
            return cell[None]
        is_plain = name in encoder.number_names and cell.lstrip("-").replace(".", "", 1).isdecimal()
        return [float(cell) if is_plain else cell]

    return table_from({name: value(name, cell) for name, cell in cells.items()}, encoder)


def profiles(
    model: Model, row: Array, names: Sequence[str], label: int, progress: Progress = no_progress
) -> Profiles:
    """Of the first target's amount or one class's probability, along the named inputs."""
    pairs = zip(model.encoder.inputs, model.encoder.slices, strict=True)
    places = {code.column: (code, place) for code, place in pairs}
    blocks, swept = [row[None]], []
    for code, place in (places[name] for name in names if name in places):
        if isinstance(code, NumberEncoding | CategoryEncoding):
            own = float(levels_of(code, row[None, place])[0])
            if len(levels := _levels(code, own)) > 1:
                blocks.append(np.tile(row, (len(levels), 1)))
                blocks[-1][:, place] = at_levels(code, levels)
                swept.append((code, levels, own))
    answer = model.quick.answers(np.vstack(blocks), progress)[0]
    values = np.nan_to_num(output_of(answer, label))
    low, high = (-0.04, 1.04) if answer.classes else padded_range(values, 0.08)
    heights, edges = (values - low) / (high - low), np.cumsum([len(block) for block in blocks])
    slices = [
        Slice(
            code,
            levels,
            heights[slice(*ends)],
            float(np.interp(own, levels, np.linspace(0, 1, len(levels)))),
        )
        for (code, levels, own), ends in zip(swept, pairwise(edges), strict=True)
    ]
    subject = f"probability of {answer.classes[label]}" if answer.classes else answer.target
    return Profiles(slices, (0, 1) if answer.classes else (low, high), float(heights[0]), subject)


def _levels(code: NumberEncoding | CategoryEncoding, own: float) -> Array:
    if isinstance(code, CategoryEncoding):
        some = np.r_[np.arange(min(len(code.labels), _MOST_LABELS)), code.commonest, own]
        return np.unique(some[(some >= 0) & (some < len(code.labels))])
    low, high = code.to_input(np.array(code.span)) if code.span else (-2, 2)
    return np.unique(np.linspace(min(low, own), max(high, own), _POINTS))
