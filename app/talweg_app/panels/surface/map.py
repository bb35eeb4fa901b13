"""The surface from above: colors, contours and paths."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt

from talweg.analysis.health.plateaus import plateaus
from talweg.analysis.surface.survey import Surface
from talweg_app.document import Moment
from talweg_app.panels.surface.markers import OUTLINE, markers, track_colors
from talweg_app.theme import DARK, faded, theme
from talweg_app.widgets.color_bar import HEIGHT_COLORS
from talweg_app.widgets.keys import ARROW_STEPS, keeps_keys
from talweg_app.widgets.plot import LinePool, Plot, SmoothImage, pen

FLAT = "#ff7ad9"
_FLAT_COLORS = np.array([[*faded(FLAT, 1).toTuple()[:3], alpha] for alpha in (0, 130)], np.uint8)  # type: ignore[index]


_ZOOMS = {"+": 0.8, "Shift++": 0.8, "=": 0.8, "-": 1.25}


class ContourMap(Plot):
    def __init__(self) -> None:
        super().__init__("Error surface", movable=True)
        self.image, self.flat = self.add(SmoothImage(), -10), self.add(SmoothImage(), -9)
        self.image.setLookupTable(HEIGHT_COLORS)
        self.flat.setLookupTable(_FLAT_COLORS)
        self.contours, self.paths, self.points = LinePool(self), LinePool(self, 2), self.dots(3)
        self.plateaus = self.line(1)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setStyleSheet(":focus { border: 1px solid palette(highlight) }")
        pans = {key: partial(self._pan, *by) for key, by in ARROW_STEPS.items()}
        zooms = {key: partial(self._zoom, by) for key, by in _ZOOMS.items()}
        keeps_keys(self, {**pans, **zooms, "Return": self._click_middle})

    def show_surface(self, surface: Surface, moment: Moment, *, flat: bool) -> None:
        levels = surface.heights.min(), surface.heights.max()
        self.image.show_grid(surface.heights, *surface.window, levels)
        self.flat.hide()
        if flat:
            self.flat.show_grid(surface.flat.astype(np.uint8), *surface.window, (0, 1))
        *_, (part, contours) = surface.contours.items()  # the second part's, if there are two
        overlaid = len(surface.contours) > 1
        color = DARK.of(part) if overlaid else faded("#ffffff", 0.3)
        self.contours.take(1)[0].join(contours, color, 1.3 if overlaid else 1)
        paths = self.paths.take(len(surface.tracks))[::-1]  # the current run's on top
        for line, track, tint in zip(
            paths, surface.tracks, track_colors(surface, moment), strict=True
        ):
            line.join(track.places, tint, 2)
        flats = surface.tracks[0].stretches(plateaus(surface.survey.snapshot.history))
        self.plateaus.join(flats, DARK.plateau, 8)
        self.name_axes(*surface.plane.labels)
        shown = markers(surface, moment)
        self.points.setData(
            pos=np.array([surface.tracks[marker.track].places[marker.point] for marker in shown]),
            symbol=[marker.symbol for marker in shown],
            size=[marker.size * theme().scale for marker in shown],
            brush=[marker.color for marker in shown],
            pen=pen(OUTLINE),
        )

    def _pan(self, across: float, up: float) -> None:
        seen = self.box.viewRect()
        self.box.translateBy(x=across * seen.width(), y=up * seen.height())
        self._was_moved()

    def _zoom(self, factor: float) -> None:
        self.box.scaleBy((factor, factor))
        self._was_moved()

    def _click_middle(self) -> None:
        self.clicked.emit(self.box.viewRect().center())
