"""What the user can do to the list of runs."""

from collections.abc import Collection

from PySide6.QtCore import QObject, Signal

from talweg.files import KeptRun
from talweg.files.kept_model import KeptModel
from talweg.files.schema import MAX_NAME
from talweg.training.continuing.final import needs_final_run
from talweg.training.predictor import Threshold
from talweg_app.controllers.training import Trainer
from talweg_app.document.document import Document
from talweg_app.workers import Worker

MODEL_TIP = "The model is the one run that predicts, is scored and is exported."


class RunList(QObject):
    deleted = Signal(object)  # the runs, so that they can be brought back

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__(document)
        self._document, self._trainer = document, trainer
        self._was_chosen: KeptRun | None = None  # before the last deletion
        self.finalizing = Worker("the final model", self)
        document.replaced.connect(self.finalizing.cancel)
        trainer.started.connect(self.finalizing.cancel)
        trainer.finished.connect(self._finalize_forecast)

    def look_at(self, index: int) -> None:
        """Puts a run of the present data in the panels, unless another is training there."""
        project = self._document.project
        if not self._document.has_data_of(project.runs[index].snapshot):
            name = project.runs[index].name
            self._document.refused.emit(f"{name} was trained on other data. Restore it, to see it.")
        elif not self._trainer.running and index != project.current:
            self._trainer.rewind(None)
            self._document.change(current=index)

    def restore(self, index: int) -> None:
        """Makes a run the current one, and brings back its design as an undoable edit."""
        self._trainer.stop()
        run = self._document.project.runs[index]
        self._document.change(current=index)
        self._document.put(f"Restore {run.name}", run.snapshot.design)

    def choose(self, index: int) -> None:
        """Makes a run the project's model."""
        self._document.change(chosen=index)

    def set_threshold(self, threshold: Threshold | None) -> None:
        """Sets the decision threshold of the project's model."""
        project = self._document.project
        if (
            project.chosen is not None
            and project.runs[project.chosen].snapshot.threshold != threshold
        ):
            self._document.change(runs=project.with_threshold(project.chosen, threshold).runs)

    def train_on_all_rows(self) -> None:
        """Repeats the model's design on all the rows, and makes that the model."""
        document = self._document
        if (run := document.project.chosen_run) is None:
            return
        dataset = document.data.dataset if document.has_data_of(run.snapshot) else None

        def keep(final: KeptRun) -> None:
            project = document.project.with_final_run(final)
            document.change(runs=project.runs, chosen=project.chosen)

        kept = KeptModel(document.to_save(), None, dataset)
        self.finalizing.request(kept.final_run, keep, document.refuse)

    def _finalize_forecast(self) -> None:
        run = self._document.project.chosen_run
        if run and run.snapshot is self._document.snapshot and needs_final_run(run.snapshot):
            self.train_on_all_rows()

    def rename(self, index: int, name: str) -> None:
        self._change(index, name=name.strip()[:MAX_NAME] or self._document.project.runs[index].name)

    def show(self, index: int, shown: bool) -> None:
        self._change(index, shown=shown)

    def delete(self, indexes: Collection[int]) -> None:
        if self._document.project.current in indexes:
            self._trainer.stop()
        project = self._document.project
        left, self._was_chosen = project.without_runs(indexes), project.chosen_run
        self._document.change(runs=left.runs, current=left.current, chosen=left.chosen)
        self.deleted.emit(tuple(project.runs[index] for index in sorted(indexes)))

    def add(self, runs: tuple[KeptRun, ...]) -> None:
        project = self._document.project
        back = [i for i, run in enumerate(runs, len(project.runs)) if run is self._was_chosen]
        chosen = next(iter(back), project.chosen or 0)
        self._document.change(runs=(*project.runs, *runs), chosen=chosen)

    def _change(self, index: int, **changes: object) -> None:
        self._document.change(runs=self._document.project.with_changed_run(index, **changes).runs)
