"""How each layer is doing."""

from talweg_app.document import Moment
from talweg_app.document.doctor import Doctor
from talweg_app.panels.panel import Panel


class HealthPanel(Panel):
    title = "Health"

    def __init__(self, doctor: Doctor) -> None:
        super().__init__()

    def draw(self, moment: Moment) -> None:
        self.say("Press Train to see how each layer is doing.")
