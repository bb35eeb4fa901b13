"""The diagram, beside the controls that change one weight or span the surface with two."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QSlider, QWidget

from talweg.analysis.neurons.diagram import NeuronColumn, NeuronDiagram, neuron_diagram
from talweg.analysis.surface.planes import valid_pair
from talweg.network.plan import Weight
from talweg.progress import Progress
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.neurons.diagram import Diagram
from talweg_app.panels.neurons.geometry import Spot
from talweg_app.panels.neurons.painting import paint_response
from talweg_app.panels.panel import NO_NETWORK, Panel, PanelContext
from talweg_app.panels.surface.weight_picker import WeightPicker
from talweg_app.theme import colors
from talweg_app.widgets.basics import Caption, button, described
from talweg_app.widgets.cells import figure
from talweg_app.widgets.fields import NumberBox
from talweg_app.widgets.images import image_of, signed_palette
from talweg_app.widgets.layouts import column, holding, row
from talweg_app.workers import Query

_SLIDER_STEPS = 100  # each way from zero
_LEAST_REACH = 5.0
_LARGEST = 1e6


class Closeup(QWidget):
    """One neuron's map or picture, enlarged."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[NeuronColumn, int] | None = None

    def show_unit(self, stack: NeuronColumn, unit: int) -> None:
        self._shown = stack, unit
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._shown is None:
            return
        (stack, unit), side = self._shown, min(self.width(), self.height())
        box = QRectF((self.width() - side) / 2, 0, side, side)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if stack.pictures is not None and unit < len(stack.pictures):
                painter.drawImage(box, image_of(stack.pictures[unit], signed_palette(colors())))
            elif stack.responses is not None:
                paint_response(painter, stack.responses[unit], box)


class NeuronsPanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        self._show_panel, self._canvas = context.show_panel, context.canvas
        self._trainer, self._query = context.session.trainer, Query[NeuronDiagram]("neurons", self)
        self._layout: object = None  # the plan layout of the network that is drawn
        self._pair: tuple[Weight, ...] = ()  # the chosen weight, and the one chosen before it
        self._hovered: Spot | None = None
        self._reach = _LEAST_REACH
        self.diagram, self.closeup, self.caption = Diagram(), Closeup(), Caption()
        self.picker = WeightPicker("Weight")
        described(self.picker, "Weight", "Click a line or a neuron, or choose a weight here.")
        tip = "Changing it starts a run from these weights. The run that you had stays under Runs."
        bounds = -_LARGEST, _LARGEST
        self.value = NumberBox(whole=False, optional=False, step=0.1, bounds=bounds)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(-_SLIDER_STEPS, _SLIDER_STEPS)
        described(self.value, "Value", tip)
        described(self.slider, "Slide the value", tip)
        tip = "Draw the error surface over the two weights that you chose last."
        self.span = button("Span the surface", tip, self._span)
        self.side = holding(column(self.picker, self.value, self.slider, self.span, spacing=4))
        self.side.layout().addWidget(self.closeup)  # type: ignore[union-attr]
        self.side.layout().setStretchFactor(self.closeup, 1)  # type: ignore[union-attr]
        self.figure = holding(column(self.diagram, self.caption, spacing=0))
        self.body.setLayout(row(self.figure, self.side, margin=6))
        self.diagram.hovered.connect(self._hover)
        self.diagram.picked.connect(self._pick)
        self.picker.picked.connect(self._picked_by_name)
        self.value.edited.connect(self._set_value)
        self.value.refused.connect(self._refuse)
        self.slider.valueChanged.connect(self._slide)

    def draw(self, moment: Moment) -> None:
        if not moment.has_network:
            self.show_nothing(NO_NETWORK)
            return
        self.side.setFixedWidth(self.fontMetrics().horizontalAdvance("Dense 10: w100,100") + 40)
        rest = 0 if self.slider.isSliderDown() else moment.rest
        self._query.ask(moment, partial(_examine, moment), self._show, rest=rest)

    @property
    def neuron_diagram(self) -> NeuronDiagram | None:
        return self._query.answer

    def columns(self) -> dict[str, Array]:
        stacks = self.neuron_diagram.stacks if self.neuron_diagram else ()
        layers = [(s.title, s.matrix) for s in stacks if s.matrix is not None]
        places = np.hstack([np.indices(matrix.shape).reshape(2, -1) for _, matrix in layers])
        names = np.array([title for title, _ in layers], object)
        return {
            "layer": names.repeat([matrix.size for _, matrix in layers]),
            "input (0 is the bias)": places[0],
            "unit": places[1] + 1,
            "weight": np.concatenate([matrix.ravel() for _, matrix in layers]),
        }

    def _show(self, found: NeuronDiagram) -> None:
        if self._layout != found.model.plan.layout:
            self._layout, self._hovered = found.model.plan.layout, None
            self._pair = tuple(w for w in self._pair if found.model.plan.index_of(w) is not None)
        self.diagram.show_stacks(found.stacks)
        self._show_choice()
        self.reveal()

    @property
    def _chosen(self) -> Weight:
        assert self.neuron_diagram
        return valid_pair(self.neuron_diagram.model.plan, self._pair)[0]

    def _show_choice(self) -> None:
        if self.neuron_diagram is None:
            return
        c, model, chosen = colors(), self.neuron_diagram.model, self._chosen
        value = model.weight(chosen)
        self.picker.show_weight(model.plan, chosen)
        self.value.show_value(round(value, 6) + 0)
        if not self.slider.isSliderDown():
            self._reach = _LEAST_REACH * (1 + abs(value) // _LEAST_REACH)
            self.slider.blockSignals(True)
            self.slider.setValue(round(_SLIDER_STEPS * value / self._reach))
            self.slider.blockSignals(False)
        self.diagram.mark([*zip(self._pair, (c.text, c.muted), strict=False)])
        stacks = self.neuron_diagram.stacks
        own = next(i for i, stack in enumerate(stacks) if chosen.node in stack.nodes)
        spot = self._hovered or Spot(own, chosen.unit, None)
        self.closeup.show_unit(stacks[spot.stack], spot.unit)
        self.caption.say(
            *self._errors(self.neuron_diagram), (self._about(self.neuron_diagram), c.text)
        )

    def _errors(self, found: NeuronDiagram) -> list[str | tuple[str, str]]:
        c = colors()
        sample = f" (sample of {found.sampled:,})" if found.sampled else ""
        whose = "Training error" if self.moment.shows_run else "Not trained yet: error"
        legend = [] if self._hovered else [("━ negative  ", c.negative), ("━ positive", c.positive)]
        return [(f"{whose} {found.error:.4g}, {found.score}{sample}     ", c.train), *legend]

    def _about(self, found: NeuronDiagram) -> str:
        if (spot := self._hovered) is None:
            return ""
        stack, weight = found.stacks[spot.stack], spot.weight
        unit = stack.names[spot.unit] if stack.names else f"unit {spot.unit + 1}"
        if weight is None:
            return f"{stack.title}: {unit}"
        names = found.stacks[stack.sources[0]].names
        source = f", from {names[weight.row - 1]}" if names and weight.row else ""
        value = figure(found.model.weight(weight), 4)
        return f"{found.model.plan.name_of(weight)} = {value}{source}"

    def _hover(self, spot: Spot | None) -> None:
        if spot != self._hovered:
            self._hovered = spot
            self._show_choice()

    def _pick(self, spot: Spot) -> None:
        if self.neuron_diagram:
            self._canvas.reveal(self.neuron_diagram.stacks[spot.stack].nodes[0])
        if spot.weight:
            self._choose(spot.weight)

    def _picked_by_name(self) -> None:
        self._choose(self.picker.weight)

    def _choose(self, weight: Weight) -> None:
        self._pair = tuple(dict.fromkeys([weight, *self._pair]))[:2]
        self._show_choice()

    def _slide(self, step: int) -> None:
        self._set_value(self._reach * step / _SLIDER_STEPS)

    def _set_value(self, value: float) -> None:
        if abs(value) > _LARGEST:
            self._refuse(f"A weight must lie within ±{_LARGEST:,.0f}.")
        elif self.neuron_diagram:
            self._trainer.set_by_hand(self.neuron_diagram.model, {self._chosen: value})

    def _refuse(self, reason: str) -> None:
        self._show_choice()
        self.caption.say((reason, colors().error))

    def _span(self) -> None:
        if self.neuron_diagram:
            if not self.moment.shows_run:  # a surface needs a run, if only one of no epochs
                self._trainer.set_by_hand(self.neuron_diagram.model)
            self._show_panel("Error surface").span(
                *reversed(valid_pair(self.neuron_diagram.model.plan, self._pair))
            )


def _examine(moment: Moment, progress: Progress) -> NeuronDiagram:
    assert moment.dataset
    return neuron_diagram(
        moment.model(), moment.dataset, balanced=moment.balanced, progress=progress
    )
