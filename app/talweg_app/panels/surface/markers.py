"""The points marked along the paths, which the map and the 3D view draw alike."""

from typing import NamedTuple

from talweg.analysis.surface.survey import Surface
from talweg_app.document import Moment
from talweg_app.theme import DARK

# The land has the same colors in both schemes, so what lies on it does too.
PATH, OUTLINE = "#ffffff", DARK.window


class Marker(NamedTuple):
    track: int
    point: int
    symbol: str
    size: int
    color: str


def track_colors(surface: Surface, moment: Moment) -> list[str]:
    places = {run.snapshot: index for index, run in moment.companions}
    return [PATH, *(DARK.of_run(places.get(run, 0)) for run in surface.survey.others)]


def markers(surface: Surface, moment: Moment) -> list[Marker]:
    """The markers to draw: the other runs' ends, then this run's start, best and current point."""
    snapshot, track = surface.survey.snapshot, surface.tracks[0]
    ends = [Marker(i, -1, "o", 8, color) for i, color in enumerate(track_colors(surface, moment))]
    now = track.index_near(point.epoch) if (point := moment.checkpoint) else -1
    best = Marker(0, track.index_near(snapshot.best.epoch), "star", 27, DARK.validation)
    start, current = Marker(0, 0, "s", 9, PATH), Marker(0, now, "o", 8, PATH)
    return [*ends[1:], start, *([best] if snapshot.has_validation else []), current]
