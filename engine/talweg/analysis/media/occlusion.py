"""What drove one answer: how far it falls when one word, or one region of a photo, is taken away.

That asks the model itself, so it holds for any network. For a class, the fall is in its log-odds,
which go on moving where a probability is already near 1.
"""

import re
from itertools import product
from typing import NamedTuple

import numpy as np

from talweg.data import Column, Encoding, Table
from talweg.data.columns import block_column
from talweg.data.parsing.ngrams import MOST_CHARACTERS, WORD
from talweg.progress import Progress, no_progress
from talweg.training import Model
from talweg.training.predictor import Prediction
from talweg.values import Array

_MOST_PARTS = 60  # of a text. A longer one is taken away a few words at a time
_WINDOWS = 5  # along each side of a photo. Each is a third as long, and overlaps its neighbors
_WORD_WITH_ENDING = re.compile(rf"(?:{WORD.pattern})(?:['’][a-z]{{1,2}}\b)?")


class MarkedText(NamedTuple):
    """A text, and what each of its words adds to the answer."""

    column: str
    text: str
    spans: list[tuple[int, int]]  # where each word starts and stops
    effects: list[float]

    def strongest(self, count: int) -> list[tuple[str, float]]:
        """The words with the largest effects, of either sign."""
        pairs = sorted(zip(self.spans, self.effects, strict=True), key=lambda pair: -abs(pair[1]))
        return [(self.text[start:stop], effect) for (start, stop), effect in pairs[:count]]


def strengths(answer: Prediction) -> Array:
    """Each class's log-odds, or else the amount, as (rows, outputs)."""
    if answer.probabilities is None:
        return answer.values[:, None]
    chances = answer.probabilities.clip(1e-12, 1 - 1e-12)
    return np.asarray(np.log(chances / (1 - chances)))


def marked_texts(
    model: Model, table: Table, row: int, label: int, progress: Progress = no_progress
) -> list[MarkedText]:
    """Marks the words in each text of one row. `label` is the class to explain, or 0."""
    encoder, found = model.encoder, list[MarkedText]()
    if not any(code.is_text for code in encoder.inputs):
        return found
    inputs = encoder.encode(table, rows=np.array([row])).inputs[0]
    for code, column in zip(encoder.inputs, encoder.columns_in(table), strict=True):
        if code.is_text and (text := column.cell(row)[:MOST_CHARACTERS]):
            words = [match.span() for match in _WORD_WITH_ENDING.finditer(text)]
            runs = np.array_split(words, min(len(words), _MOST_PARTS)) if words else []
            spans = [(int(run[0, 0]), int(run[-1, 1])) for run in runs]
            texts = [text, *(text[:start] + text[stop:] for start, stop in spans)]
            variants = Column(code.column, "text", np.arange(len(texts), dtype=np.int32), texts)
            effects = _falls(model, inputs, code, variants, label, progress)
            found.append(MarkedText(code.column, text, spans, effects.tolist()))
    return found


def region_effects(
    model: Model, pixels: Array, label: int, progress: Progress = no_progress
) -> Array:
    """What each part of a photo adds to the answer, as a small grid. `pixels` fill the frame."""
    (code,), cells = model.encoder.inputs, _WINDOWS + 1
    down, across = (np.linspace(0, side, cells + 1).astype(int) for side in pixels.shape[:2])
    corners = list(product(range(_WINDOWS), repeat=2))
    photos = np.tile(pixels, (1 + len(corners), 1, 1, 1))
    for photo, (y, x) in zip(photos[1:], corners, strict=True):
        photo[down[y] : down[y + 2], across[x] : across[x + 2]] = pixels.mean((0, 1))
    variants = block_column(code.column, photos)
    falls = _falls(model, model.encoder.typical_row(), code, variants, label, progress)
    totals, counts = np.zeros((2, cells, cells))
    for fall, (y, x) in zip(falls, corners, strict=True):
        totals[y : y + 2, x : x + 2] += fall
        counts[y : y + 2, x : x + 2] += 1
    return np.asarray(totals / counts)


def _falls(
    model: Model, row: Array, code: Encoding, variants: Column, label: int, progress: Progress
) -> Array:
    """How far the answer falls from the first variant of one column to each of the others."""
    encoder = model.encoder
    encoded = encoder.only([code]).encode(Table("", (variants,)), progress=progress).inputs
    rows = np.tile(row, (len(encoded), 1))
    rows[:, encoder.slices[encoder.inputs.index(code)]] = encoded[:, 1:]
    found = strengths(model.answers(rows)[0])[:, label]
    return np.asarray(found[0] - found[1:])
