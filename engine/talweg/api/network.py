"""A trained network, as Python code uses it."""

import logging
import os
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from talweg.analysis.metrics import PARTS, Scores, part_scores
from talweg.api.intake import Data, to_predict_on
from talweg.data import Dataset
from talweg.data.table import spell_number
from talweg.errors import FileError
from talweg.files import Project, open_project, save_project
from talweg.files.exports import export_model
from talweg.files.tables import linked_table
from talweg.network import Graph
from talweg.training.model import Answer
from talweg.values import Array

log = logging.getLogger("talweg")
"""Takes the notes that the command line writes to standard error."""


def load(path: str | os.PathLike[str]) -> "Network":
    """The current run of a .talweg file. Its table is needed only for `scores`."""
    file = Path(path).expanduser().resolve()
    return Network(open_project(file), file=file)


class Network:
    """A trained network with its preprocessing. `talweg.train` and `talweg.load` give one."""

    def __init__(
        self, project: Project, *, dataset: Dataset | None = None, file: Path | None = None
    ) -> None:
        self._model = project.model()
        self._snapshot = project.snapshot or project.runs[-1].snapshot
        self._project, self._dataset, self._file = project, dataset, file

    def __repr__(self) -> str:
        weights, targets = self._model.plan.size, ", ".join(self.targets)
        return f"<Network of {weights:,} weights for {targets}. {self._snapshot.summary()}>"

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that `predict` needs."""
        return tuple(code.column for code in self._model.encoder.inputs)

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(name for head in self._model.plan.heads for name in head.targets)

    @property
    def graph(self) -> Graph:
        """To train again, as in `talweg.train(data, graph=network.graph)`."""
        return self._model.plan.graph

    def predict(self, data: Data) -> pd.DataFrame:
        """The columns of `talweg predict`, with a row for each of the data's, under its index.

        Columns are matched by name, and an array's by position. A dict of values is one row.
        """
        prediction = self._model.predict_table(table := to_predict_on(data, self._model.encoder))
        for note in (*table.notes, *prediction.notes):
            log.warning("%s", note)
        columns = prediction.columns()
        for index, answer in enumerate(prediction.answers):
            if answer.classes:
                columns["prediction" + f"_{answer.target}" * (index > 0)] = _classes(answer)
        if isinstance(data, pd.DataFrame | pd.Series) and len(data) == table.rows:
            return pd.DataFrame(columns, index=data.index)
        return pd.DataFrame(columns)

    def scores(self, target: str | None = None) -> dict[str, Scores]:
        """For each part of the split that has rows: the loss, and accuracy or RMSE, MAE and R².

        They are those of the first target unless another is named. The loss covers all targets.
        """
        snapshot = self._snapshot
        name = snapshot.encoder.target(target or self.targets[0]).column
        if self._dataset is None:
            table = linked_table(snapshot.design.source, self._project.embedded)
            self._dataset = snapshot.design.data_key.prepare(table, encoder=snapshot.encoder)
        scores = {}
        for title in PARTS:
            if len(part := getattr(self._dataset, title)):
                loss, by_target = part_scores(snapshot, self._dataset, part)
                scores[title] = {"loss": loss, **by_target[name]}
        return scores

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a .talweg file. Data that was given in memory is saved inside it."""
        file, project = self._writable(path), self._project
        if self._file is None:  # such data has no folder, and the script's is nobody's business
            names = {sha: Path(project.table_paths()[sha]).name for sha in project.embedded}
            project = project.with_paths({s: str(file.parent / n) for s, n in names.items()})
        save_project(project, file)

    def export(self, path: str | os.PathLike[str], to: Literal["onnx", "numpy", "torch"]) -> None:
        """Writes the network, with its preprocessing, in a form that needs no Talweg."""
        for note in export_model(self._model, to, self._writable(path, self._file)):
            log.warning("%s", note)

    def _writable(self, path: str | os.PathLike[str], *kept: Path | None) -> Path:
        file = Path(path).expanduser().resolve()
        for other in (*kept, *map(Path, self._project.table_paths().values())):
            if other and other.exists() and file.exists() and file.samefile(other):
                raise FileError(f"This network was read from {other}. Name another file.")
        return file


def _classes(answer: Answer) -> Array:
    """Numbers and truth values come back as such, so that they compare equal to the target."""
    labels = np.array(answer.classes, object)
    numbers = np.asarray(pd.to_numeric(labels, errors="coerce"))
    if set(answer.classes) == {"False", "True"}:
        labels = labels == "True"
    elif [spell_number(n) for n in numbers.tolist()] == [c.removesuffix(".0") for c in labels]:
        labels = numbers
    return np.asarray(labels[answer.values])
