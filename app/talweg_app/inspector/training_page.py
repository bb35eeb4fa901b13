"""The training settings: a few at first, the rest one click away."""

from collections.abc import Hashable

from PySide6.QtWidgets import QWidget

from talweg.training import TrainingSettings
from talweg.training.schedule import Schedule
from talweg_app.controllers.comparisons import Comparisons
from talweg_app.document import Document
from talweg_app.widgets.basics import button
from talweg_app.widgets.form import Form
from talweg_app.widgets.layouts import STRETCH, Disclosure, column

_FIRST = (
    *("optimizer", "learning_rate", "momentum", "rate_growth", "rate_shrink"),
    *("weight_decay", "epochs", "early_stopping", "patience", "members"),
)


class TrainingPage(QWidget):
    def __init__(self, document: Document, comparisons: Comparisons) -> None:
        super().__init__()
        self._document = document
        rest = [name for name in TrainingSettings.model_fields if name not in _FIRST]
        self.forms = Form(TrainingSettings, _FIRST), Form(TrainingSettings, rest)
        self.more = Disclosure("More settings", self.forms[1])
        self.find_rate = button(
            "Find a learning rate",
            "Try rates from large to small for a few steps each, and suggest one.",
            comparisons.find_rate,
        )
        self.setLayout(column(self.forms[0], self.find_rate, self.more, STRETCH, margin=8))
        for form in self.forms:
            form.edited.connect(self._edit)
            form.refused.connect(document.refused)
        document.design_changed.connect(self._refresh)
        self._refresh()

    def _edit(self, text: str, settings: TrainingSettings, streak: Hashable) -> None:
        self._document.edit(text, self._document.design.replace(training=settings), streak)

    def _refresh(self) -> None:
        settings, dataset = self._document.design.training, self._document.data.dataset
        weights = self._document.report.total_weights(self._document.graph)
        automatic = Schedule.automatic(settings, len(dataset.train), weights) if dataset else {}
        self.find_rate.setVisible(settings.applies("learning_rate"))
        for form in self.forms:
            form.show_value(settings, automatic)
