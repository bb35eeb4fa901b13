"""Offers a pad where the data is pictures that can be drawn, and points otherwise."""

from PySide6.QtWidgets import QStackedWidget

from talweg.analysis.neurons.handwriting import can_be_drawn
from talweg_app.document import Moment
from talweg_app.panels.draw.points import PointsPage
from talweg_app.panels.example import ExamplePanel
from talweg_app.panels.panel import Panel, PanelContext


class DrawPanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        document = context.session.document
        self._document = document
        self.points, self.digit = PointsPage(document), ExamplePanel(context)
        self._views = QStackedWidget()
        self._views.addWidget(self.points)
        self._views.addWidget(self.digit)
        self.lay_out([], self._views)
        document.design_changed.connect(self.refresh)

    def draw(self, moment: Moment) -> None:
        if moment.dataset and can_be_drawn(moment.dataset.encoder):
            self._views.setCurrentWidget(self.digit)
            self.digit.show_moment(moment)
        elif self._document.data.preparing.busy and self._views.currentWidget() is self.digit:
            self.say("Preparing the data…")
            return
        else:
            self._views.setCurrentWidget(self.points)
            self.points.refresh()
        self.reveal()
