"""The table as it was read, and what each column does."""

from talweg_app.document import Document, Moment
from talweg_app.panels.panel import Panel


class TablePanel(Panel):
    title = "Table"

    def __init__(self, document: Document) -> None:
        super().__init__()

    def draw(self, moment: Moment) -> None:
        self.say("The table's columns appear here.")
