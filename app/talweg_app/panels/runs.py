"""Every run of the project, so that no trained weights are ever lost to an edit."""

from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from talweg_app.document import Document, Moment, Trainer
from talweg_app.panels.panel import Panel
from talweg_app.widgets.basics import STRETCH, button, column, described, row


class RunsPanel(Panel):
    title = "Runs"

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__()
        self._document, self._trainer = document, trainer
        self.list = described(QTreeWidget(), "Runs", "Every run so far.")
        self.list.setRootIsDecorated(False)
        self.list.setHeaderLabels(["Run", "Data", "Epochs", "Validation error"])
        self.restore = button(
            "Restore", "Bring back this run's graph, settings and weights.", self._restore
        )
        self.body.setLayout(column(self.list, row(self.restore, STRETCH), margin=6))
        document.runs_changed.connect(self.refresh)

    def draw(self, moment: Moment) -> None:
        runs = self._document.project.runs
        if not runs:
            self.say("Each run that you train is kept here.")
            return
        while self.list.topLevelItemCount() > len(runs):
            self.list.takeTopLevelItem(0)
        for index, run in enumerate(runs):
            item, snapshot = (
                self.list.topLevelItem(index) or QTreeWidgetItem(self.list),
                run.snapshot,
            )
            error = snapshot.history.at(snapshot.kept.epoch, "validation_loss")
            for place, text in enumerate(
                [run.name, snapshot.design.source.title, f"{snapshot.epoch:,}", f"{error:.4g}"]
            ):
                item.setText(place, text)
        self.reveal()

    def _restore(self) -> None:
        if (index := self.list.currentIndex().row()) >= 0:
            self._trainer.restore(index)
