"""The inputs that stand for one thing in the user's data: a column, or a patch of a picture."""

import numpy as np

from talweg.data import ArrayEncoding, Encoder
from talweg.data.encoding.sequences import SequenceEncoding
from talweg.values import Array

_PATCHES = 8  # along each side of a picture


def groups_of(encoder: Encoder) -> tuple[dict[str, Array | slice], tuple[int, ...]]:
    """The inputs that move together, by name. For a picture also the shape of its patches' grid."""
    spans: dict[str, Array | slice] = {}
    if picture := encoder.picture:
        places = 1 + np.arange(encoder.width).reshape(picture)
        down, across = (np.array_split(np.arange(n), min(n, _PATCHES)) for n in picture[1:])
        for y in down:
            spans |= {f"y {y[0]}, x {x[0]}": places[:, y[:, None], x].ravel() for x in across}
        return spans, (len(down), len(across))
    for code, place in zip(encoder.inputs, encoder.slices, strict=True):
        if isinstance(code, SequenceEncoding) and not code.has_unequal_lengths:
            steps = np.arange(place.start, place.stop - 1).reshape(-1, code.units)
            spans |= dict(zip(code.layout.channels, steps.T, strict=True))  # with all its steps
        elif isinstance(code, ArrayEncoding):
            spans |= {n: slice(i, i + 1) for i, n in enumerate(code.feature_names, place.start)}
        else:  # which keeps a sequence's values together with its length
            spans[code.column] = place
    return spans, ()
