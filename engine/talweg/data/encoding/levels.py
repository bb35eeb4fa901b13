"""One number that says what a column holds in an encoded row, and the way back to such a row.

A number's level is its scaled value. A category's is its place among the labels, or -1 if new.
"""

import numpy as np

from talweg.data.encoding.encoder import Encoder
from talweg.data.encoding.encodings import CategoryEncoding, InputEncoding, NumberEncoding
from talweg.values import Array


def levels_of(code: InputEncoding, inputs: Array) -> Array:
    """(rows,) from the column's own inputs, (rows, width). An array's is its mean."""
    if not isinstance(code, CategoryEncoding):
        return np.asarray(inputs[:, 0] if isinstance(code, NumberEncoding) else inputs.mean(1))
    return np.asarray((inputs[:, 0] if code.indexed else inputs @ np.arange(1, code.width + 1)) - 1)


def at_levels(code: NumberEncoding | CategoryEncoding, levels: Array) -> Array:
    """(levels, width): the column's own inputs."""
    column = levels[:, None].astype(float)
    if isinstance(code, CategoryEncoding):
        return np.asarray(column + 1 if code.indexed else column == np.arange(code.width), float)
    frequencies, phases = code.waves if code.cycles else (np.empty(0), np.empty(0))
    flags = np.zeros((len(levels), int(code.flags_missing)))
    return np.hstack([column, flags, np.sin(column * frequencies + phases)])


def typical_row(encoder: Encoder) -> Array:
    """(1 + width,): each number at its median in training, and each category at its commonest."""
    row = np.ones(1 + encoder.width)
    for code, place in zip(encoder.inputs, encoder.slices, strict=True):
        if isinstance(code, CategoryEncoding):
            row[place] = at_levels(code, np.array([code.commonest]))
        elif isinstance(code, NumberEncoding):
            row[place] = at_levels(code, code.to_input(np.array([code.fill])))
        else:
            row[place] = np.subtract(code.fill, code.center) / code.scale
    return row
