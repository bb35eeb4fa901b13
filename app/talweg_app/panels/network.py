"""The canvas, as one of the panels. It brings the run's state to the nodes and wires."""

from functools import partial

from talweg.analysis.neurons.previews import GraphPreview, Previewer
from talweg_app.document import Moment
from talweg_app.panels.panel import Panel, PanelContext
from talweg_app.theme import colors
from talweg_app.widgets.basics import Caption, tool_button
from talweg_app.widgets.layouts import column, row
from talweg_app.workers import Query


class NetworkPanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        self.canvas = canvas = context.canvas
        clear = partial(canvas.graph_scene.show_previews, None)
        self._query, self._previewer = Query[GraphPreview]("previews", self, clear), Previewer()
        self.hint = Caption()
        tools = row(self.hint, *map(tool_button, context.canvas_actions), spacing=0)
        tools.setContentsMargins(6, 0, 2, 0)
        self.body.setLayout(column(canvas, tools, spacing=0))
        self.reveal()

    def draw(self, moment: Moment) -> None:
        snapshot, dataset, point = moment.snapshot, moment.dataset, moment.checkpoint
        scene = self.canvas.graph_scene
        run = snapshot if dataset and moment.shows_run else None
        self._query.turn_to(run and run.start)
        key = ("━ ", colors().accent), "Thick wires carry large gradients."
        self.hint.say(*key if run else ["Type or double-click to add a node."])
        if run and snapshot and dataset and point:
            job = partial(self._previewer.of, snapshot, dataset, point)
            self._query.ask(moment, job, scene.show_previews, rest=moment.rest)
