"""The error over a plane through weight space, with the run's path."""

from functools import partial

from talweg.analysis.surface import Surface, surfaces
from talweg_app.document import Moment
from talweg_app.panels.panel import LIVE_REST, NO_DATA, Panel
from talweg_app.theme import DARK, faded, theme
from talweg_app.widgets.basics import Caption, column, row
from talweg_app.widgets.color_bar import HEIGHT_COLORS, ColorBar
from talweg_app.widgets.plot import Plot, SmoothImage, pen
from talweg_app.workers import Lane


class SurfacePanel(Panel):
    title = "Error surface"

    def __init__(self) -> None:
        super().__init__()
        self.surface: Surface | None = None
        self._lane = Lane("error surface", self)
        self.plot, self.bar, self.caption = Plot("Error surface"), ColorBar(), Caption()
        self.image = self.plot.add(SmoothImage(), -10)
        self.image.setLookupTable(HEIGHT_COLORS)
        self.contours, self.path, self.points = (
            self.plot.line(),
            self.plot.line(1),
            self.plot.dots(2),
        )
        self.body.setLayout(
            column(row(self.plot, self.bar, spacing=0), self.caption, margin=6, spacing=2)
        )

    def draw(self, moment: Moment) -> None:
        if moment.snapshot is None or not moment.snapshot.epoch or moment.dataset is None:
            self._lane.cancel()
            self.surface = None
            waiting = "Press Train to watch the weights find their way down the error surface."
            self.say(NO_DATA if moment.snapshot and not moment.dataset else waiting)
            return
        sides = [25] if moment.live else [25, 61]
        before = self.surface.plane if self.surface else None
        job = partial(surfaces, moment.snapshot, moment.dataset, sides, before)
        self._lane.request(job, self._show, rest=LIVE_REST if moment.live else None)

    def _show(self, surface: Surface) -> None:
        self.surface, snapshot = surface, self.moment.snapshot
        assert snapshot
        levels = surface.heights.min(), surface.heights.max()
        self.image.show_grid(surface.heights, *surface.window, levels)
        self.bar.show_levels(levels, logarithmic=True)
        self.contours.setData(*surface.contours.T, pen=pen(faded("#ffffff", 0.3)))
        self.path.setData(*surface.path.T, pen=pen("#ffffff", 2))
        best = int(surface.epochs.searchsorted(snapshot.best.epoch).clip(0, len(surface.path) - 1))
        self.points.setData(
            pos=surface.path[[0, -1, best]],
            symbol=["s", "o", "star"],
            size=[size * theme().scale for size in (9, 10, 18)],
            brush=["#ffffff", "#ffffff", DARK.validation],
            pen=pen(DARK.window),
        )
        self.plot.name_axes(*surface.plane.labels)
        self.plot.frame(*surface.window)
        sample = f" on {surface.rows:,} sampled rows" if surface.rows < surface.of_rows else ""
        self.caption.say(
            f"Training error{sample}. The plane holds {surface.captured:.0%} of the path."
        )
        self.reveal()
