"""The canvas, as one of the panels."""

from talweg_app.document import Moment
from talweg_app.panels.panel import Panel, Surroundings
from talweg_app.widgets.layouts import row


class NetworkPanel(Panel):
    def __init__(self, around: Surroundings) -> None:
        super().__init__()
        self.canvas = canvas = around.canvas
        self.body.setLayout(row(canvas))
        self.reveal()

    def draw(self, moment: Moment) -> None:
        """The canvas follows the document by itself."""
