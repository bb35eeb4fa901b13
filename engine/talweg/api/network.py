"""A trained network, as Python code uses it."""

import logging
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from talweg.analysis.evaluation.metrics import Scores
from talweg.analysis.evaluation.scorecard import Scorecard, scorecard
from talweg.analysis.evaluation.uncertainty import Pairs
from talweg.api.table_import import Data, to_predict_on
from talweg.data import Dataset, TableFile
from talweg.data.linking import FROM_PYTHON, linked_table
from talweg.data.notes import ranked
from talweg.data.parsing.text import spell_number
from talweg.errors import FileError
from talweg.files import Project, open_project
from talweg.files.exports import export_run, require_format
from talweg.files.merging import RunSaver
from talweg.files.outputs import check_output
from talweg.network import Graph
from talweg.training.predictor import Prediction
from talweg.training.summary import summary
from talweg.values import Array

log = logging.getLogger("talweg")
"""Takes the notes that the command line writes to standard error."""
_FROM_A_SCRIPT = {"saved_by": "python"}  # the window writes its own view over it


def load(path: str | os.PathLike[str], run: str | None = None) -> "Network":
    """The chosen model of a .talweg file, or the run with this name. It needs no table."""
    file = Path(path).expanduser().resolve()
    project = open_project(file)
    return Network(replace(project, chosen=project.index_of(run)), file=file)


class Network:
    """A trained network with its preprocessing. `talweg.train` and `talweg.load` give one."""

    def __init__(
        self, project: Project, *, dataset: Dataset | None = None, file: Path | None = None
    ) -> None:
        self._model = project.model()
        self._snapshot = project.runs[project.index_of()].snapshot
        self._project, self._dataset, self._file = project, dataset, file
        self.leaderboard: pd.DataFrame | None = None  # the trials, where a search found it

    def __repr__(self) -> str:
        weights, targets = self._model.weights.size, ", ".join(self.targets)
        return f"<Network of {weights:,} weights for {targets}. {summary(self._snapshot)}>"

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that `predict` needs."""
        return tuple(code.column for code in self._model.encoder.inputs)

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of the columns that it predicts."""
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
        for note in ranked((*table.notes, *prediction.notes)):
            log.warning("%s", note)
        columns = prediction.columns()
        for index, answer in enumerate(prediction.answers):
            if answer.classes and not self._model.encoder.target(answer.target).class_type:
                columns[f"prediction_{answer.target}" if index else "prediction"] = _classes(answer)
        if isinstance(data, pd.DataFrame | pd.Series) and len(data) == table.rows:
            return pd.DataFrame(columns, index=data.index)
        return pd.DataFrame(columns)

    def scores(self, target: str | None = None, *, trivial: bool = False) -> dict[str, Scores]:
        """For each part of the split that has rows: the loss, and the scores of one target.

        That is the first unless another is named. The loss covers all targets. With `trivial`,
        they are the scores of always answering the commonest class, or the mean.
        """
        name = self._target(target)
        return {
            title: dict(part.trivial[name])
            if trivial
            else {"loss": part.loss, **part.network[name]}
            for title, part in self._scorecard().parts.items()
        }

    def intervals(self, target: str | None = None) -> dict[str, Pairs]:
        """For the validation and test rows: each score's 95% interval."""
        name, parts = self._target(target), self._scorecard().parts.items()
        return {title: part.intervals[name] for title, part in parts if name in part.intervals}

    def cross_validation(self, target: str | None = None) -> Pairs:
        """Each score's mean and standard deviation over the members' folds. Empty without folds."""
        return self._scorecard().cross_validation.get(self._target(target), {})

    def save(
        self, path: str | os.PathLike[str], data: bool = False, *, overwrite: bool = False
    ) -> None:
        """Writes a .talweg file. Only with `data` does it hold rows, of the columns in use.

        It replaces what an earlier `save` left there, and joins the runs of any other project.
        """
        file = self._output(path, "project", overwrite)
        project, source = self._to_write(file), self._snapshot.design.source
        if data and isinstance(source, TableFile):
            table = self._data().table
            project = project.knowing(source, table)
            project = replace(project, embedded={**project.embedded, table.digest: table})
        else:
            project = replace(project, embedded={})
        if self._file is None:
            project = replace(project, view=_FROM_A_SCRIPT)
        with suppress(FileError):
            there = open_project(file)
            is_last_result = len(there.runs) == 1 and there.view == project.view == _FROM_A_SCRIPT
            overwrite = overwrite or (is_last_result and file != self._file)
        project, run = replace(project, current=project.chosen), project.runs[project.index_of()]
        saver = RunSaver(project, file, continues=True, brings_runs=True, overwrite=overwrite)
        saver.save(run.snapshot, run.scores, chosen=True)

    def export(
        self,
        path: str | os.PathLike[str],
        to: Literal["onnx", "numpy", "torch", "talweg"],
        *,
        numbers_only: bool = False,
        overwrite: bool = False,
    ) -> None:
        """Writes the model with its preprocessing: for use without Talweg, or as a small file."""
        format = require_format(to, numbers_only=numbers_only)
        file = self._output(path, to, overwrite, *filter(None, [self._file]))
        project = self._to_write(file) if to == "talweg" else self._project
        for note in export_run(project, None, format, file):
            log.warning("%s", note)

    def _target(self, name: str | None) -> str:
        return self._model.encoder.target(name or self.targets[0]).column

    def _data(self) -> Dataset:
        if self._dataset is None:
            table = linked_table(self._snapshot.design.source, self._project.embedded)
            self._dataset = self._snapshot.dataset(table)
        return self._dataset

    def _scorecard(self) -> Scorecard:
        index = self._project.index_of()
        if (card := self._project.runs[index].scores) is None:
            card = scorecard(self._snapshot, self._data())
            self._project = self._project.with_changed_run(index, scores=card)
        return card

    def _to_write(self, file: Path) -> Project:
        if self._dataset:
            self._scorecard()
        # Data in memory has no folder, and the script's is nobody's business.
        paths = self._project.table_paths().items()
        beside = {
            sha: str(file.parent / FROM_PYTHON) for sha, at in paths if Path(at).name == FROM_PYTHON
        }
        return self._project.with_paths(beside)

    def _output(
        self, path: str | os.PathLike[str], kind: str, overwrite: bool, *read: Path
    ) -> Path:
        file = Path(path).expanduser().resolve()
        check_output(
            file, kind, (*read, *self._project.sources), "overwrite=True", overwrite=overwrite
        )
        return file


def _classes(answer: Prediction) -> Array:
    """Numbers and truth values come back as such, so that they compare equal to the target."""
    labels = np.array(answer.classes, object)
    numbers = np.asarray(pd.to_numeric(labels, errors="coerce"))
    if set(answer.classes) == {"False", "True"}:
        labels = labels == "True"
    elif [spell_number(n) for n in numbers.tolist()] == [c.removesuffix(".0") for c in labels]:
        labels = numbers
    return np.asarray(labels[answer.values])
