"""The error over a plane through weight space, with the run's path across it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from talweg.analysis.drawing import Range, level_lines, log_height, padded_range
from talweg.analysis.grid import errors_on
from talweg.analysis.planes import Plane, path_plane
from talweg.data import Dataset
from talweg.pulse import Pulse, unwatched
from talweg.training import Snapshot
from talweg.training.examples import Examples
from talweg.values import Array

MOST_ROWS = 1000
_LEVELS = 14


@dataclass(frozen=True, eq=False)
class Surface:
    plane: Plane
    window: tuple[Range, Range]
    errors: Array  # (b, a): the true error at evenly spaced points, edges included
    heights: Array  # their logarithms
    contours: Array
    rows: int
    of_rows: int
    epochs: Array
    path: Array  # (epochs, 2)
    captured: float  # the share of the path's variance that lies in the plane


def surfaces(
    snapshot: Snapshot,
    dataset: Dataset,
    sides: Sequence[int],
    before: Plane | None = None,
    pulse: Pulse = unwatched,
) -> Iterator[Surface]:
    """The same picture on ever finer grids."""
    plan, balanced = snapshot.plan, snapshot.settings.balance_classes
    examples = Examples.of(plan, dataset, dataset.train, balanced=balanced).sample(MOST_ROWS)
    plane = path_plane(snapshot.path, snapshot.last.weights, before)
    path, captured = plane.project(snapshot.path)
    reach = float(np.ptp(path, axis=0).max())
    window = padded_range(path[:, 0], 0.2, 0.1 * reach), padded_range(path[:, 1], 0.3, 0.2 * reach)
    for side in sides:
        a, b = (np.linspace(*span, side) for span in window)
        points = np.stack(np.meshgrid(a, b), axis=-1).reshape(-1, 2)
        errors = errors_on(plane, points, plan, examples, pulse).reshape(side, side)
        heights = log_height(errors)
        levels = np.linspace(heights.min(), heights.max(), _LEVELS + 2)[1:-1]
        yield Surface(
            plane=plane,
            window=window,
            errors=errors,
            heights=heights,
            contours=level_lines(a, b, heights, levels),
            rows=len(examples),
            of_rows=len(dataset.train),
            epochs=np.array([point.epoch for point in snapshot.path]),
            path=path,
            captured=captured,
        )
