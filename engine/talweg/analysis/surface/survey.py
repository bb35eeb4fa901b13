"""The error over a plane through weight space, with the paths of runs across it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from talweg.analysis.drawing import Range, level_lines, log_height, padded_range
from talweg.analysis.health.curvature import curvature_at
from talweg.analysis.surface import planes
from talweg.analysis.surface.grid import errors_on
from talweg.analysis.surface.planes import Plane
from talweg.data import Dataset
from talweg.network.plan import Weight
from talweg.progress import Progress, no_progress
from talweg.runtime.examples import Examples
from talweg.runtime.objective import error_at
from talweg.runtime.program import rows_for
from talweg.training import Snapshot
from talweg.training.comparability import share_surface
from talweg.training.history import Checkpoint
from talweg.values import Array

LEVELS = 14
PLANES = {
    "path": "The path's plane",
    "weights": "Two weights",
    "random": "Random",
    "curvature": "Curvature",
}
_SKETCH = 3e9  # the work of a sketch, in points × rows × weights: a few tenths of a second
_FINEST_WORK, _COARSEST = 1e11, 15  # for the last picture of a convolution: seconds, not minutes
_FEWEST_POINTS = 5  # along a side of a sketch
_FLAT = 0.2  # the relative change in error, at the local slope, across the whole view

Window = tuple[Range, Range]


@dataclass(frozen=True)
class Survey:
    """A request for an error surface: the run, the plane and the parts of the data to map."""

    snapshot: Snapshot
    dataset: Dataset
    kind: str = "path"
    parts: tuple[str, ...] = ("train",)  # the first gives the heights, a second only contours
    epoch: int | None = None  # whose weights the plane passes through; by default the last
    pair: tuple[Weight, ...] = ()
    others: tuple[Snapshot, ...] = ()
    held: tuple[Plane, Window] | None = None  # the user's own view
    logarithmic: bool = True

    def examples(self, part: str, rows: int | None = None) -> Examples:
        """At most this many rows of one part, or the usual number, and always the same ones."""
        examples = self.snapshot.examples(self.dataset, part)
        return examples.sample(rows or rows_for(self.snapshot.plan))


@dataclass(frozen=True, eq=False)
class Track:
    """A run's path on a plane: its epochs, (points,), and their places, (points, 2)."""

    epochs: Array
    places: Array  # (epochs, 2)

    def index_near(self, epoch: int) -> int:
        """The point of the path that is nearest an epoch."""
        return int(np.abs(self.epochs - epoch).argmin())

    def stretches(self, spans: Sequence[tuple[int, int]]) -> Array:
        """(points, 2): the parts of the path within these epochs, with a row of NaN between."""
        parts = [self.places[self.index_near(a) : self.index_near(b) + 1] for a, b in spans]
        return np.concatenate([np.empty((0, 2)), *(np.r_[x, [[np.nan] * 2]] for x in parts)])

    def index_at(self, place: tuple[float, float], reach: tuple[float, float]) -> int | None:
        """The index of the point nearest `place`, or None if it is beyond the radii `reach`."""
        distances = (((self.places - place) / reach) ** 2).sum(1)
        return int(distances.argmin()) if distances.min() <= 1 else None


@dataclass(frozen=True, eq=False)
class Surface:
    """The error over a grid on a plane, ready to draw."""

    survey: Survey
    plane: Plane
    window: Window
    errors: dict[str, Array]  # by part, (b, a): true errors at even steps, edges included
    heights: Array  # the first part's errors, or their logarithms
    overlay: Array | None  # the heights of the second part, if there is one
    contours: dict[str, Array]
    flat: Array  # (b, a), true where the first part's error hardly changes
    sampled: int | None  # the number of rows measured, if they are only a sample
    tracks: tuple[Track, ...]  # the run's, then the others'
    is_sketch: bool  # made from fewer rows or points, so as to come quickly
    captured: float  # the share of the run's variance that lies in the plane

    def columns(self) -> dict[str, Array]:
        """The numbers for export: each grid point's coordinates and errors."""
        points = _grid(self.window, len(self.heights))[1]
        errors = {f"{part}_error": values.ravel() for part, values in self.errors.items()}
        return {**dict(zip(self.plane.labels, points.T, strict=True)), **errors}


def surfaces(
    survey: Survey,
    sides: Sequence[int],
    before: Surface | None = None,
    live: bool = False,
    progress: Progress = no_progress,
) -> Iterator[Surface]:
    """Yields the error surface on ever finer grids.

    For a large network, all but the last are sketches. A `live` picture is a sketch throughout. It
    keeps the directions of curvature of the one `before`, since those swing about from epoch to
    epoch.
    """
    snapshot = survey.snapshot
    parts = [part for part in survey.parts if len(getattr(survey.dataset, part))] or ["train"]
    if before and not (
        before.survey.kind == survey.kind and share_surface(before.survey.snapshot, snapshot)
    ):
        before = None
    earlier = before.plane if before else None
    plane = survey.held[0] if survey.held else _plane(survey, earlier, live, progress)
    projections = [plane.project(_path(run, plane.origin)) for run in (snapshot, *survey.others)]
    tracks = tuple(
        Track(np.array([point.epoch for point in run.path]), places)
        for run, (places, _) in zip((snapshot, *survey.others), projections, strict=True)
    )
    window = survey.held[1] if survey.held else _window(survey.kind, tracks)
    most = max(len(getattr(survey.dataset, part)) for part in parts)
    dtype = snapshot.last.weights.dtype.type
    if snapshot.plan.has_large_rows:  # each point runs nearly the whole network
        work = len(parts) * snapshot.plan.work * min(most, rows_for(snapshot.plan))
        finest = max(_COARSEST, round((_FINEST_WORK / work) ** 0.5))
        sides = [min(side, finest) for side in sides]
    for count, wanted in enumerate(sides, 1):
        side, rows = wanted, (usual := rows_for(snapshot.plan))
        if live or count < len(sides):
            side, rows = _sketch(wanted, len(parts) * snapshot.plan.work, usual)
        ticks, points = _grid(window, side)
        errors = {
            part: errors_on(
                plane, points, snapshot.plan, survey.examples(part, rows), progress, dtype
            ).reshape(side, side)
            for part in parts
        }
        logs = {part: log_height(values) for part, values in errors.items()}
        heights = logs if survey.logarithmic else {part: 10**z for part, z in logs.items()}
        slopes = np.hypot(*np.gradient(logs[parts[0]] * np.log(10), 1 / (side - 1)))
        yield Surface(
            survey=survey,
            plane=plane,
            window=window,
            errors=errors,
            heights=heights[parts[0]],
            overlay=heights[parts[1]] if len(parts) > 1 else None,
            contours={part: level_lines(*ticks, z, _levels(z)) for part, z in heights.items()},
            flat=slopes < _FLAT,
            sampled=rows if rows < most else None,
            is_sketch=side < wanted or rows < min(most, usual),
            tracks=tracks,
            captured=projections[0][1],
        )


def _sketch(side: int, weights: int, most: int) -> tuple[int, int]:
    """The grid size and number of rows that a quick sketch can afford. Rows are cut first."""
    rows = int(np.clip(_SKETCH / (side**2 * weights), max(16, most // 20), most))
    affordable = round((_SKETCH / (rows * weights)) ** 0.5)
    return min(side, max(affordable, _FEWEST_POINTS)), rows


def probe(
    surface: Surface, index: int, progress: Progress = no_progress
) -> tuple[int, float, float]:
    """The epoch of a point on the path, its true error, and the error at its projection."""
    snapshot = surface.survey.snapshot
    examples = surface.survey.examples(next(iter(surface.errors)))
    point, shadow = snapshot.path[index], surface.plane.weights_at(*surface.tracks[0].places[index])
    true, drawn = (
        error_at(snapshot.plan, w, examples, progress, "steady") for w in (point.vector, shadow)
    )
    return point.epoch, true, drawn


def _plane(survey: Survey, before: Plane | None, keep_axes: bool, progress: Progress) -> Plane:
    snapshot, plan = survey.snapshot, survey.snapshot.plan
    through = snapshot.checkpoint_near(snapshot.epoch if survey.epoch is None else survey.epoch)
    if survey.kind == "weights":
        return planes.weights_plane(plan, through.vector, planes.valid_pair(plan, survey.pair))
    if survey.kind == "random" or (survey.kind == "curvature" and plan.trainable < 2):
        return planes.random_plane(plan, through.vector)
    if survey.kind == "curvature" and before and keep_axes:
        labels = "most curved, earlier", "least curved, earlier"
        return replace(before, origin=through.vector.astype(np.float64), labels=labels)
    if survey.kind == "curvature":
        curvature = curvature_at(plan, through.vector, survey.examples("train"), progress)
        return planes.curvature_plane(through.vector, curvature, before)
    path = [p for run in (snapshot, *survey.others) for p in _path(run, through.vector)]
    return planes.path_plane(path, through.vector)


def _path(run: Snapshot, through: Array) -> Sequence[Checkpoint]:
    """A run's checkpoints, all with the running statistics of `through`.

    Each point of a surface computes its own statistics.
    """
    if (tail := run.plan.statistics).start == run.plan.size:
        return run.path
    return [
        Checkpoint(p.epoch, np.r_[p.vector[: tail.start], through[tail]][None]) for p in run.path
    ]


def _window(kind: str, tracks: Sequence[Track]) -> Window:
    a, b = np.concatenate([track.places for track in tracks]).T
    reach = float(max(np.ptp(a), np.ptp(b)))
    if kind == "path":
        return padded_range(a, 0.2, 0.1 * reach), padded_range(b, 0.3, 0.2 * reach)
    least = {"weights": 2.0, "random": 1.0, "curvature": 0.5}[kind]
    return padded_range(a, 0.2, least), padded_range(b, 0.2, least)


def _grid(window: Window, side: int) -> tuple[tuple[Array, Array], Array]:
    a, b = (np.linspace(*span, side) for span in window)
    return (a, b), np.stack(np.meshgrid(a, b), axis=-1).reshape(-1, 2)


def _levels(heights: Array) -> Array:
    return np.linspace(heights.min(), heights.max(), LEVELS + 2)[1:-1]
