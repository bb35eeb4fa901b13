"""Decides which plane to survey, and hands the result to the map or the 3D view."""

from dataclasses import replace
from functools import partial

from pydantic import JsonValue
from PySide6.QtCore import QPointF, QTimer
from PySide6.QtWidgets import QGraphicsOpacityEffect, QStackedWidget

from talweg.analysis.health.plateaus import plateaus
from talweg.analysis.surface.planes import Plane, valid_pair
from talweg.analysis.surface.survey import PLANES, Surface, Survey, Window, probe, surfaces
from talweg.network.plan import Weight
from talweg.training import Snapshot
from talweg.training.comparability import share_surface
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.panel import NO_DATA, PART_NAMES, Panel, PanelContext
from talweg_app.panels.surface.map import ContourMap
from talweg_app.panels.surface.terrain import Terrain
from talweg_app.panels.surface.weight_picker import WeightPicker
from talweg_app.theme import colors
from talweg_app.widgets.basics import Action, Caption, Choice, Toggle, described, tool_button
from talweg_app.widgets.color_bar import ColorBar
from talweg_app.widgets.layouts import holding, row, wrapping_row
from talweg_app.workers import Query, Worker

_ERRORS = {
    "train": "Training",
    "validation": "Validation",
    "train validation": "Both: validation lines",
    "validation train": "Both: training lines",
}
_COARSE, _LIVE, _FINE = 11, 25, 61  # points along a side
_HOVER_PIXELS = 12
_OVERDUE_MS = 1500  # a picture that has waited so long for the next is shown as stale


class SurfacePanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        self._trainer = context.session.trainer
        self._held: tuple[Plane, Window] | None = None
        self._pair: tuple[Weight, ...] = ()
        self._drawn: Surface | None = None
        self._overdue = QTimer(self, singleShot=True, interval=_OVERDUE_MS)
        self._overdue.timeout.connect(self._mark_stale)
        self.legend = Caption()
        self._query = Query[Surface]("error surface", self)
        self._probing = Worker("probing the path", self)
        tip = "The plane through the weights: nearest the path, along two weights, along random "
        tip += "directions sized for each neuron, or where the error curves most and least."
        self.kind = described(Choice(PLANES).shrinkable(), "Plane", tip)
        tip = (
            "Which rows to measure the error on. With both, one gives the colors and the other "
            "the contours."
        )
        self.errors = described(Choice(_ERRORS).shrinkable(), "Error", tip)
        self.log = Toggle("Log", "A logarithmic scale spreads out the small errors.", on=True)
        self.flat = Toggle("Flat", "Tint the regions where the error hardly changes.")
        self.solid = Toggle("3D", "Show the surface as land that you can turn.")
        self.kind.changed.connect(self._let_go)
        self.add_options(
            kind=self.kind, errors=self.errors, log=self.log, flat=self.flat, solid=self.solid
        )
        self.fit = Action(
            self, "Fit", "Fit the plane to the path again.", self._refit, icon_name="fit"
        )
        self.pickers = WeightPicker("First weight"), WeightPicker("Second weight")
        self._picking = holding(row(*self.pickers))
        self.map, self.terrain, self.bar, self.caption = (
            ContourMap(),
            Terrain(),
            ColorBar(),
            Caption(),
        )
        self._views = QStackedWidget()
        self._fading = QGraphicsOpacityEffect(self, opacity=0.4)  # while it is stale
        self._fading.setEnabled(False)
        self._views.setGraphicsEffect(self._fading)
        self._views.addWidget(self.map)
        self._views.addWidget(self.terrain)
        toggles = self.log, self.flat, self.solid, tool_button(self.fit)
        controls = wrapping_row(self.kind, self.errors, *toggles, spacing=4)
        controls.setStretch(0, 5)
        controls.setStretch(1, 4)
        picture = row(self._views, self.bar, spacing=0)
        self.lay_out([controls, self._picking], picture, self.legend, self.caption)
        self.map.moved.connect(self._hold)
        self.map.hovered.connect(self._hover)
        self.map.clicked.connect(self._start_at)
        for picker in self.pickers:
            picker.picked.connect(self._picked)

    def span(self, *pair: Weight) -> None:
        """Turns to the plane of two weights."""
        self._pair = pair
        self.kind.show_value("weights")
        self._refit()

    def draw(self, moment: Moment) -> None:
        snapshot, point, kind = moment.snapshot, moment.checkpoint, self.kind.value
        if snapshot is None or point is None or moment.dataset is None:
            self._held = None
            waiting = "Press Train to watch the weights find their way down the error surface."
            self.show_nothing(NO_DATA if snapshot else waiting)
            return
        if self.surface and not share_surface(self.surface.survey.snapshot, snapshot):
            self._held = None
        self._query.turn_to(snapshot.start)
        if self.surface is None:
            self.say("Surveying the error surface…")
        self._picking.setVisible(kind == "weights")
        if kind == "weights":
            for picker, weight in zip(
                self.pickers, valid_pair(snapshot.plan, self._pair), strict=True
            ):
                picker.show_weight(snapshot.plan, weight)
        self.fit.setEnabled(self._held is not None)
        self.flat.setEnabled(not self.solid.value)
        survey = Survey(
            snapshot,
            moment.dataset,
            kind,
            parts=tuple(self.errors.value.split()),
            epoch=None if kind == "path" or self._held else point.epoch,
            pair=self._pair,
            others=tuple(run.snapshot for _, run in moment.companions),
            held=self._held,
            logarithmic=self.log.value,
        )
        self._ask(survey, moment.live)

    @property
    def surface(self) -> Surface | None:
        return self._query.answer

    def columns(self) -> dict[str, Array]:
        return self.surface.columns() if self.surface else {}

    def view_state(self) -> dict[str, JsonValue]:
        return {
            **super().view_state(),
            "pair": [list(weight) for weight in self._pair],
        }

    def restore_view(self, state: JsonValue) -> None:
        self._held, self._pair = None, ()
        match state:
            case {"pair": [[int(a), int(b), int(c)], [int(d), int(e), int(f)]]}:
                self._pair = Weight(a, b, c), Weight(d, e, f)
        super().restore_view(state)

    def _ask(self, survey: Survey, live: bool) -> None:
        """Requests a surface.

        Mere progress of the run waits its turn, but any other change is answered at once.
        """
        progressed = False
        match self._query.key:
            case Survey() as before, True:
                progressed = replace(before, snapshot=survey.snapshot, epoch=survey.epoch) == survey
        sides = ([] if progressed else [_COARSE]) + [_LIVE] + ([] if live else [_FINE])
        job = partial(surfaces, survey, sides, self.surface, live)
        rest = self.moment.live_rest if progressed and live else None
        self._query.ask((survey, live), job, self._show, rest=rest)
        if self._query.busy and not self._overdue.isActive():
            self._overdue.start()

    def _mark_stale(self) -> None:
        if self.surface and self._query.busy:
            self._fading.setEnabled(True)
            self.caption.say(f"As of epoch {self.surface.survey.snapshot.epoch:,}. Updating…")

    def _show(self, surface: Surface) -> None:
        if surface is not self._drawn:  # a mere redraw leaves it marked as stale
            self._drawn = surface
            self._overdue.stop()
            self._fading.setEnabled(False)
        levels = surface.heights.min(), surface.heights.max()
        self.bar.show_levels(levels, logarithmic=surface.survey.logarithmic)
        if self.solid.value:
            self.terrain.show_surface(surface, self.moment)
        else:
            self.map.show_surface(surface, self.moment, flat=self.flat.value)
            if self._held is None:
                self.map.frame(*surface.window)
        self._views.setCurrentWidget(self.terrain if self.solid.value else self.map)
        self._describe()
        self._name_markers(surface.survey.snapshot)
        self.reveal()

    def _name_markers(self, snapshot: Snapshot) -> None:
        c, flats = colors(), () if self.solid.value else plateaus(snapshot.history)
        ways, others = self.moment.ways, self.moment.companions
        spans = ", ".join(f"{start:,}–{end:,}" for start, end in flats)
        self.legend.say(
            "□ start   ",
            ("★ best   " if snapshot.has_validation else "", c.validation),
            "○ now   ",
            (f"━ plateau, epochs {spans}   " if flats and not ways else "", c.plateau),
            *(
                (f"━ {run.name}   ", c.of_run(i))
                for i, run in (ways if len(others) > 4 else others)
            ),
        )

    def _describe(self) -> None:
        if surface := self.surface:
            first, *second = surface.errors
            held = "under 1%" if surface.captured < 0.01 else f"{surface.captured:.0%}"
            tints = self.flat.value and not self.solid.value
            words = [
                (f"{PART_NAMES[first].capitalize()} error", colors().of(first)),
                *((f", {PART_NAMES[part]} lines", colors().of(part)) for part in second),
            ]
            if surface.sampled:
                words.append((f" (sample of {surface.sampled:,})", colors().muted))
            last, color = words.pop()  # a line may break between any two parts
            self.caption.say(
                "A first sketch. " if surface.is_sketch else "",
                *words,
                (f"{last}.", color),
                f" Plane holds {held} of the path.",
                " Nothing in view is flat." if tints and not surface.flat.any() else "",
            )

    def _hover(self, point: QPointF | None) -> None:
        self._probing.cancel()
        if point is None or (surface := self.surface) is None:
            self._describe()
            return
        reach_x, reach_y = (_HOVER_PIXELS * size for size in self.map.box.viewPixelSize())
        index = surface.tracks[0].index_at((point.x(), point.y()), (reach_x, reach_y))
        if index is None:
            self.caption.say("Click to start a run here. Drag to pan; scroll to zoom.")
        else:
            self._probing.request(partial(probe, surface, index), self._show_probe)

    def _show_probe(self, found: tuple[int, float, float]) -> None:
        epoch, true, drawn = found
        self.caption.say(
            (f"Epoch {epoch:,}: true error {true:.4g}", colors().text),
            f", on the plane {drawn:.4g}",
        )

    def _start_at(self, point: QPointF) -> None:
        if surface := self.surface:
            weights = surface.plane.weights_at(point.x(), point.y())
            self._held = surface.plane, self.map.ranges  # the new path crosses the same land
            model = replace(surface.survey.snapshot.model(), weights=weights[None])
            self._trainer.start_from(model, "from the surface")

    def _hold(self) -> None:
        if self.surface:
            self._held = self.surface.plane, self.map.ranges
            self.refresh()

    def _picked(self) -> None:
        self.span(*(picker.weight for picker in self.pickers))

    def _let_go(self) -> None:
        self._held = None

    def _refit(self) -> None:
        self._let_go()
        self.refresh()
