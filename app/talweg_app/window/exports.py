"""Taking the trained model out, and predicting on a file."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu, QWidget

from talweg.data import TableFile
from talweg.files.exports import FORMATS, export_model
from talweg.files.spreadsheet import save_csv
from talweg_app.document import Trainer
from talweg_app.widgets.basics import Action
from talweg_app.window import dialogs
from talweg_app.window.files import TABLES
from talweg_app.window.workspace import Workspace
from talweg_app.window.writer import Writer


class Exports(QObject):
    def __init__(
        self, window: QWidget, trainer: Trainer, workspace: Workspace, writer: Writer
    ) -> None:
        super().__init__(window)
        self._window, self._trainer, self._writer = window, trainer, writer
        self._workspace = workspace
        self.menu = QMenu("Export the &Model", window, toolTipsVisible=True)
        tip = "The run's kept weights, with the preprocessing and class names."
        for name, form in FORMATS.items():
            self.menu.addAction(Action(window, f"{form.title}…", tip, partial(self._export, name)))
        tip = "Apply the network to each row of a table."
        self.predict = Action(window, "Pre&dict for a File…", tip, self.choose_table)

    def _refuse_untrained(self) -> None:
        self._writer.refused.emit("There is no trained network yet. Press Train first.")

    def _export(self, name: str) -> None:
        moment, form = self._trainer.moment, FORMATS[name]
        if moment.snapshot is None:
            self._refuse_untrained()
            return
        model = moment.snapshot.model()

        def write(path: Path) -> None:
            self._writer.write(partial(export_model, model, name, path), path)

        title = f"Export {moment.name}, at epoch {moment.snapshot.kept.epoch:,}"
        filters = f"{form.title} (*{form.suffix})"
        dialogs.choose_file(self._window, title, filters, write, f"model{form.suffix}")

    def choose_table(self) -> None:
        if self._trainer.moment.snapshot is None:
            self._refuse_untrained()
        else:
            dialogs.choose_file(self._window, "Predict for a table", TABLES, self._use_table)

    def predict_for(self, source: TableFile, content: bytes | None = None) -> None:
        panel: Any = self._workspace.show_panel("Predict")
        panel.use_file(source, content)

    def _use_table(self, path: Path) -> None:
        self.predict_for(TableFile(path=str(path)))

    def save_predictions(self) -> None:
        columns = self._workspace.tabs["Predict"].panel.columns()

        def write(path: Path) -> None:
            self._writer.write(partial(save_csv, columns, path), path)

        filters = "CSV table (*.csv)"
        dialogs.choose_file(self._window, "Save predictions", filters, write, "predictions.csv")
