"""Drawing a data set: strokes add points or rub them out."""

from collections.abc import Sequence

import numpy as np

from talweg.data.columns import label_column, number_column
from talweg.data.sources import DRAWN_CLASSES, MOST_DRAWN, Drawn
from talweg.data.table import Table
from talweg.errors import DataError
from talweg.values import Array

Stroke = Sequence[tuple[float, float]]

EXAMPLE_DRAWING = Drawn.model_construct(points=((-0.5, -0.5, 0), (0.5, 0.5, 1)))
"""A minimal drawing, with the columns that every drawing has."""

ERASER_REACH = 0.12
_SPACING, _SCATTER = 0.035, 0.05


def sprayed(drawing: Drawn, stroke: Stroke, label: int) -> Drawn:
    """The drawing with a stroke's points added: one for a click, an even scatter along a drag.

    A longer stroke begins with the same points, so they hold still while it is drawn.
    """
    places = along(stroke, _SPACING)
    random = np.random.default_rng(len(drawing.points))
    places[1:] += random.normal(0, _SCATTER, places[1:].shape)
    added = [(x, y, label) for x, y in places.round(3).tolist() if max(abs(x), abs(y)) <= 1]
    return Drawn(points=(*drawing.points, *added)[:MOST_DRAWN])


def erased(drawing: Drawn, stroke: Stroke) -> Drawn:
    """The drawing without the points that a stroke passes over."""
    places = np.array(drawing.points).reshape(-1, 3)[:, :2]
    stays = np.ones(len(places), bool)
    for spot in along(stroke, ERASER_REACH / 3):
        stays &= np.hypot(*(places - spot).T) > ERASER_REACH
    return Drawn(points=tuple(p for p, kept in zip(drawing.points, stays, strict=True) if kept))


def drawn_table(drawing: Drawn) -> Table:
    """The drawn points as a table. They must be of two classes or more."""
    x, y, labels = np.array(drawing.points, float).reshape(-1, 3).T.copy()
    used, codes = np.unique(labels.astype(int), return_inverse=True)
    if len(used) < 2:
        raise DataError("Draw points of at least two classes, in the Draw panel.")
    classes = label_column("class", codes, [DRAWN_CLASSES[index] for index in used])
    return Table(drawing.title, (number_column("x1", x), number_column("x2", y), classes))


def along(stroke: Stroke | Array, spacing: float) -> Array:
    """Evenly spaced points along a stroke, from its start, (count, 2)."""
    corners = np.array(stroke, float)
    traveled = np.r_[0, np.hypot(*np.diff(corners, axis=0).T).cumsum()]
    stops = np.arange(0, traveled[-1] + 1e-9, spacing)
    return np.column_stack([np.interp(stops, traveled, axis) for axis in corners.T])
