"""Taking the trained model out, and predicting on a file."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu, QWidget

from talweg.data import TableFile
from talweg.files.exports import FORMATS, VARIANTS, export_run
from talweg.files.kept_model import KeptModel
from talweg_app.document import Document
from talweg_app.widgets.basics import Action
from talweg_app.window.files import dialogs
from talweg_app.window.files.project_files import PICTURES, TABLES
from talweg_app.window.files.writer import Writer
from talweg_app.workers import Worker
from talweg_app.workspaces.workspace import Workspace

_FORMATS = FORMATS | VARIANTS


class Exports(QObject):
    def __init__(
        self, window: QWidget, document: Document, workspace: Workspace, writer: Writer
    ) -> None:
        super().__init__(window)
        self._window, self._document, self._writer = window, document, writer
        self._workspace = workspace
        self.menu = QMenu("Export the &Model", window, toolTipsVisible=True)
        tip = "The model's weights, with the preprocessing and class names."
        for name, form in _FORMATS.items():
            self.menu.addAction(Action(window, f"{form.title}…", tip, partial(self._export, name)))
        tip = "Apply the network to each row of a table."
        self.predict = Action(window, "Pre&dict for a File…", tip, self.choose_table)
        tip = "Save the model's results as one HTML file, to hand on or to print."
        self.report = Action(window, "Save a Rep&ort…", tip, self.save_report)
        self.reporting = Worker("writing a report", self)

    def _refuse_untrained(self) -> None:
        self._writer.refused.emit("There is no trained network yet. Press Train first.")

    def _export(self, name: str) -> None:
        project, form = self._document.to_save(), _FORMATS[name]
        if (model := project.chosen_run) is None:
            self._refuse_untrained()
            return

        def write(path: Path) -> None:
            if path == self._document.path:
                self._writer.refused.emit("That is this project's own file. Name another.")
            else:
                self._writer.write(partial(export_run, project, None, name, path), path)

        title = f"Export {model.name}, at epoch {model.snapshot.kept.epoch:,}"
        filters = f"{form.title} (*{form.suffix})"
        dialogs.choose_file(self._window, title, filters, write, f"model{form.suffix}")

    def choose_table(self) -> None:
        if (model := self._document.project.chosen_run) is None:
            self._refuse_untrained()
        else:
            filters = f"{PICTURES};;{TABLES}" if model.snapshot.encoder.takes_pictures else TABLES
            dialogs.choose_file(self._window, "Predict for a file", filters, self._use_table)

    def choose_pictures(self) -> None:
        dialogs.choose_folder(self._window, "Predict for a folder", self._use_table)

    @property
    def _predicting(self) -> str:
        """The title of the panel that takes new rows for the model."""
        model = self._document.project.chosen_run
        return "Forecast" if model and model.snapshot.encoder.horizon else "New rows"

    def predict_for(self, source: TableFile, content: bytes | None = None) -> None:
        panel: Any = self._workspace.show_panel(self._predicting)
        panel.use_file(source, content)

    def _use_table(self, path: Path) -> None:
        self.predict_for(TableFile(path=str(path)))

    def save_predictions(self) -> None:
        panel: Any = self._workspace.tabs[self._predicting].panel

        def write(path: Path) -> None:
            files = [*filter(None, [panel.source]), *self._document.to_save().sources]
            if any(isinstance(each, TableFile) and Path(each.path) == path for each in files):
                self._writer.refused.emit(f"{path.name} is being read. Name another file.")
            elif panel.columns():
                self._writer.write(panel.saver(path), path)

        filters, name = ["CSV table (*.csv)", "Excel workbook (*.xlsx)"], "predictions.csv"
        if panel.is_of_workbook:
            filters, name = filters[::-1], "predictions.xlsx"
        name = "forecast.csv" if self._predicting == "Forecast" else name
        dialogs.choose_file(self._window, "Save predictions", ";;".join(filters), write, name)

    def save_report(self) -> None:
        project, dataset = self._document.to_save(), self._document.data.dataset
        if (run := self._document.project.chosen_run) is None:
            self._refuse_untrained()
            return
        has_data = self._document.has_data_of(run.snapshot)
        kept = KeptModel(project, None, dataset if has_data else None)

        def write(path: Path) -> None:
            self.reporting.request(
                partial(kept.report, path),
                lambda _: self._writer.saved.emit(f"Saved {path.name}."),
                self._document.refuse,
            )

        dialogs.choose_file(
            self._window, "Save a report", "Web page (*.html)", write, "report.html"
        )
