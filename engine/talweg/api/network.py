"""A trained network, as Python code uses it."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from talweg.analysis.decisions.answers import cells_of, is_id
from talweg.analysis.decisions.forecasting.table import forecast_columns
from talweg.analysis.decisions.gains import gains
from talweg.analysis.decisions.importance import importance_of
from talweg.analysis.decisions.new_rows import NewRowScores, drift_words
from talweg.analysis.decisions.thresholds import cut_of
from talweg.analysis.decisions.what_if import dependence
from talweg.analysis.diagnosis.fixes import fixed_run, offered_fix
from talweg.analysis.evaluation.drift import Drift, drifts
from talweg.analysis.evaluation.forecasts import series_code
from talweg.analysis.evaluation.metrics import PARTS, Scores
from talweg.analysis.evaluation.uncertainty import Pairs
from talweg.analysis.media.key_words import key_words
from talweg.analysis.sequences.sampling import Prompt, samples
from talweg.api.table_import import Data, as_frame, to_forecast_from, to_predict_on
from talweg.data import Dataset, TableFile
from talweg.data.linking import FROM_PYTHON
from talweg.data.notes import ranked
from talweg.data.parsing.text import spell_number
from talweg.errors import DataError, FileError, SettingsError
from talweg.files import Project, open_project
from talweg.files.diagram import DiagramStyle
from talweg.files.exports import export_run, format_named_by, require_format
from talweg.files.kept_model import KeptModel
from talweg.files.merging import RunSaver
from talweg.files.outputs import check_output
from talweg.files.report import summary_html
from talweg.network import Graph
from talweg.platforms import real_path
from talweg.progress_bar import ProgressBar
from talweg.training import Model, Snapshot
from talweg.training.continuing.final import needs_final_run
from talweg.training.history import COLUMNS
from talweg.training.summary import summary
from talweg.values import Array
from talweg.wording import quoted

log = logging.getLogger("talweg")
"""Takes the notes that the command line writes to standard error."""
_FROM_A_SCRIPT = {"saved_by": "python"}  # the window writes its own view over it


def load(path: str | os.PathLike[str], run: str | None = None) -> "Network":
    """The chosen model of a .talweg file, or the run with this name. It needs no table."""
    file = real_path(Path(path).expanduser())
    project = open_project(file)
    return Network(replace(project, chosen=project.index_of(run)), file=file)


class Network:
    """A trained network with its preprocessing. `talweg.train` and `talweg.load` give one."""

    def __init__(
        self,
        project: Project,
        *,
        dataset: Dataset | None = None,
        file: Path | None = None,
        index: "pd.Index[Any] | None" = None,
    ) -> None:
        self._kept, self._file, self._index = KeptModel(project, None, dataset), file, index
        self.leaderboard: pd.DataFrame | None = None  # the trials, where a search found it

    @property
    def _model(self) -> Model:
        return self._kept.model

    @property
    def _snapshot(self) -> Snapshot:
        return self._kept.run.snapshot

    @property
    def _project(self) -> Project:
        return self._kept.project

    def _repr_html_(self) -> str:
        return summary_html(self._snapshot, self._kept.any_card())

    def __repr__(self) -> str:
        weights, targets = self._model.weights.size, ", ".join(self.targets)
        return f"<Network of {weights:,} weights for {targets}. {summary(self._snapshot)}>"

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that `predict` needs."""
        return tuple(name for code in self._model.encoder.inputs for name in code.columns_read)

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of the columns that it predicts."""
        return self._model.plan.targets

    @property
    def graph(self) -> Graph:
        """The network's graph, to train again as in `talweg.train(data, graph=network.graph)`."""
        return self._model.plan.drawn

    @property
    def history(self) -> pd.DataFrame:
        """The losses, scores and effort so far, by epoch. For an ensemble they are means."""
        history = self._snapshot.history
        columns = {name: history[name] for name in COLUMNS[1:]}
        return pd.DataFrame(columns, pd.Index(history["epoch"].astype(int), name="epoch"))

    @property
    def rows(self) -> "dict[str, pd.Index[Any]]":
        """The rows in each part of the split, by the DataFrame's index or by position from 0.

        For a long table they are the ids of its sequences.
        """
        split = self._snapshot.split or self._kept.dataset().split
        index = pd.RangeIndex(len(split.parts)) if self._index is None else self._index
        if (code := self._model.encoder.sequence) and code.layout.id:
            index = pd.Index(cells_of(self._kept.dataset().table.column(code.layout.id)))
        return {name: index[split.rows(part)] for part, name in enumerate(PARTS)}

    @property
    def threshold(self) -> float | None:
        """The probability from which the rarer of two classes is the answer, if one was set.

        Balancing the classes sets one too.
        """
        return cut.chance if (cut := cut_of(self._model)) else None

    @property
    def class_weights(self) -> dict[str, float]:
        """The first target's class weights. The greatest probability × weight is predicted."""
        code = self._model.encoder.target(self.targets[0])
        shares = np.array(self._model.priors.get(code.column, np.ones(len(code.classes))))
        if cut := self._model.threshold_for(code.column):
            shares[[cut.label, 1 - cut.label]] = cut.chance, 1 - cut.chance
        return dict(zip(code.classes, (1 / shares.clip(1e-100)).tolist(), strict=True))

    def set_threshold(
        self, threshold: float | None = None, *, costs: tuple[float, float] | None = None
    ) -> float | None:
        """Sets the threshold, directly or by the `costs` of a miss and a false alarm, or clears it.

        It is saved with the network, and used by its scores and its exports.
        """
        if costs is not None and np.shape(costs) != (2,):
            raise SettingsError("Give two costs: that of a miss, and that of a false alarm.")
        if costs is not None and threshold is not None:
            raise SettingsError("Give either a threshold or the costs, not both.")
        self._kept.set_threshold(threshold, costs)
        return self.threshold

    def predict(
        self,
        data: Data,
        *,
        keep: str | Sequence[str] = "ids",
        threshold: float | None = None,
        interval: float | None = None,
        reasons: int | None = None,
    ) -> pd.DataFrame:
        """Predicts for each row: the columns of `talweg predict`, under the data's index.

        Columns are matched by name, and an array's by position. A dict of values is one row. `keep`
        is "ids", "all" or the columns to set after the predictions, and after any `reasons`.
        """
        if not (isinstance(keep, str) and keep in ("ids", "all")):
            keep = [keep] if isinstance(keep, str) else list(keep)
        is_bare = isinstance(data, np.ndarray | list | tuple | pd.Series)
        table = to_predict_on(
            data, self._snapshot, whole=bool(reasons) or (is_bare and keep != "ids")
        )
        frame = None if self._model.encoder.sequence else as_frame(data, self._model.encoder, keep)
        with ProgressBar() as bar:
            found = self._kept.predict(
                table, keep if frame is None else (), threshold, interval, bar, reasons
            )
        _warn(*table.notes, *found.notes)
        columns: dict[str, Any] = dict(found.columns)
        for index, name in enumerate(self.targets):
            code, own = (
                self._model.encoder.target(name),
                f"prediction_{name}" if index else "prediction",
            )
            if code.classes and not code.class_type:
                columns[own] = _typed(code.classes, columns[own])
        if frame is not None:
            names = {str(name): name for name in frame.columns.tolist()}
            wanted = [n for n in names if is_id(self._model.encoder, n)] if keep == "ids" else keep
            for name in names if keep == "all" else map(str, wanted):
                if name not in names:
                    raise DataError(f"The data has no column {quoted(name)} to keep.")
                columns[f"{name} (input)" if name in columns else name] = frame[names[name]].array
        return pd.DataFrame(columns, _index_of(data, table.rows))

    def generate(
        self,
        start: str = "",
        count: int | None = None,
        length: int | None = None,
        temperature: float = 1,
        seed: int = 0,
    ) -> list[str]:
        """Samples of text that begin with `start`, from a network that learned a text.

        A `temperature` below 1 favors the likelier characters, and 0 always takes the likeliest.
        """
        with ProgressBar() as bar:
            return samples(
                self._model,
                Prompt().replace(
                    start=start, count=count, length=length, temperature=temperature, seed=seed
                ),
                bar,
            )

    def forecast(self, data: Data | None = None, *, interval: float | None = None) -> pd.DataFrame:
        """The columns of `talweg forecast`: each series' dates and their `prediction`.

        It goes on from the end of the training table. `data` brings later history, or the inputs
        that are known in advance. An `interval` such as 0.9 adds `lower` and `upper`.
        """
        code = series_code(self._model.encoder)
        table = None if data is None else to_forecast_from(data, self._snapshot)
        with ProgressBar() as bar:
            found = self._kept.forecast(table, bar)[0]
        _warn(*(table.notes if table else ()), *found.notes)
        columns = forecast_columns(found, code, self._kept.any_card(), interval)
        for name in columns.keys() & code.gathering.series:
            columns[name] = _typed(tuple(dict.fromkeys(columns[name])), columns[name])
        return pd.DataFrame(columns)

    def evaluate(self, data: Data | None = None, *, threshold: float | None = None) -> Scores:
        """The scores on new rows that hold the target, or else on the test rows; and `rows`."""
        if data is None:
            if threshold is not None:
                raise SettingsError(
                    "The threshold argument applies to new data only. To change the model's own, "
                    "use set_threshold."
                )
            part = self._kept.test_scores()
            return {"loss": part.loss, **part.network[self.targets[0]], "rows": part.rows}
        verdict = self._judge(data, threshold)
        return {**verdict.scores, "rows": len(verdict.scored.part)}

    def compare(self, other: "Network", data: Data) -> pd.DataFrame:
        """Two networks' scores on the same new rows. `attrs["verdict"]` says if they differ."""
        own, others = self._judge(data), other._judge(data)
        found = pd.DataFrame({"this": own.scores, "other": others.scores})
        gap = own.scored.gap_to(others.scored)
        found.attrs["verdict"] = gap.words("This network", "the other", "these rows") if gap else ""
        return found

    def drift(self, data: Data) -> pd.DataFrame:
        """The columns whose distribution has drifted from training's, the largest drift first."""
        encoder = self._model.encoder
        inputs = encoder.encode(to_predict_on(data, self._snapshot)).inputs
        moved = drifts(encoder, self._kept.card().spreads, inputs)
        return pd.DataFrame(moved, columns=list(Drift._fields))

    def explain(self, data: Data, rows: int | None = None, *, label: object = None) -> pd.DataFrame:
        """For each row, or the first `rows`: `base`, `output`, and each column's contribution.

        `output`, the amount or the probability of `subject`, is `base` plus the contributions.
        That is each row's predicted class. To compare rows, name one class as `label`.
        """
        if isinstance(data, pd.DataFrame) and isinstance(rows, int | np.integer) and rows > 0:
            data = data.iloc[:rows]
        table = to_predict_on(data, self._snapshot)
        with ProgressBar() as bar:
            found = self._kept.explain(table, rows, bar, None if label is None else str(label))
        own = ["subject", "base", "output"]
        names = [f"{name} (input)" if name in own else name for name in found[0].contributions]
        values = [(x.subject, x.base, x.output, *x.contributions.values()) for x in found]
        return pd.DataFrame(values, _index_of(data, len(found)), [*own, *names])

    def importance(self, target: str | None = None) -> pd.DataFrame:
        """Permutation importance: the AUC or R² lost by shuffling a column, with a 95% margin."""
        found = importance_of(self._kept.assessment(), self._target(target))
        return pd.DataFrame(
            {f"{found.measure}_lost": found.lost, "margin": found.margins}, found.names
        )

    def words(self, data: Data | None = None, *, label: object = None) -> pd.DataFrame:
        """The words that matter most overall, or with `data` the effect of each word in each row.

        An `effect` is on the amount, or on the log-odds of the class `toward`.
        """
        if not any(code.is_text for code in self._model.encoder.inputs):
            raise SettingsError("This network reads no column of text.")
        if data is None:
            known = self._kept.assessment()
            return pd.DataFrame(key_words(known.run.model(), known.dataset, self.targets[0]))
        table = to_predict_on(data, self._snapshot, whole=True)
        with ProgressBar() as bar:
            explained = self._kept.explain(table, None, bar, None if label is None else str(label))
            found = [
                (row, text.column, text.text[start:stop], each.subject, effect)
                for row, each in enumerate(explained)
                for text in self._kept.marked_texts(table, row, each.subject, bar)
                for (start, stop), effect in zip(text.spans, text.effects, strict=True)
            ]
        return pd.DataFrame(found, columns=["row", "column", "word", "toward", "effect"])

    def doubtful_labels(self, target: str | None = None) -> pd.DataFrame:
        """The rows whose class is likely to be wrong, the likeliest first. `row` counts from 1."""
        return pd.DataFrame(self._kept.assessment().doubtful_labels(self._target(target)).columns)

    def dependence(
        self, columns: str | Sequence[str] | None = None, target: str | None = None
    ) -> pd.DataFrame:
        """Partial dependence: the mean prediction along some columns, or along every input."""
        names = [columns] if isinstance(columns, str) else list(columns or self.inputs)
        if unknown := [name for name in names if name not in self.inputs]:
            raise DataError(f"The network has no input {quoted(unknown[0])}.")
        if self._model.plan.is_compound:
            raise SettingsError("This network has no single prediction to plot against a column.")
        if (code := self._model.encoder.sequence) and names == [code.column]:
            raise SettingsError(
                "A sequence has many values, so the prediction cannot be plotted against it."
            )
        known = self._kept.assessment()
        found = dependence(known.run.model(), known.dataset, self._target(target), names)
        return pd.DataFrame(found.columns())

    def gains(
        self, data: Data | None = None, *, top: int | Sequence[int] | None = None
    ) -> pd.DataFrame:
        """Cumulative gains: what acting on the `top` likeliest new or test rows would catch."""
        table = None if data is None else to_predict_on(data, self._snapshot, whole=True)
        tops = None if top is None else np.atleast_1d(top)
        return pd.DataFrame(gains(self._kept.scored(table), tops)).set_index("top")

    def conclusion(self, target: str | None = None) -> str:
        """How good the network is against the baselines, and the main caveat, in words."""
        with ProgressBar() as bar:
            return self._kept.conclusion(self._target(target), bar)

    def diagnosis(self) -> list[dict[str, str | None]]:
        """What held its training back: each finding's `cause`, `message` and `fix`."""
        with ProgressBar() as bar:
            return [finding.record for finding in self._kept.findings(bar)]

    def fixed(self) -> "Network":
        """A network that is trained with the fix that the diagnosis offers. This one stays."""
        with ProgressBar() as bar:
            judged = self._kept.judged()
            stalled, fix = judged.run, offered_fix(judged.findings(bar))
            run = fixed_run(fix, stalled.snapshot, judged.dataset())
            for epoch in run:
                bar.epoch(epoch, run.schedule.epochs)
        project = replace(self._project, design=run.design).with_run(
            run.snapshot(last=True), fork=fix.fork_from(stalled.snapshot, stalled.fork)
        )
        network = Network(project, file=self._file, index=self._index)
        network._kept.known_table = self._kept.dataset().table
        return network.on_all_rows() if needs_final_run(network._snapshot) else network

    def on_all_rows(self) -> "Network":
        """A final model: the same design, trained on the rows that were held back too.

        Its scores are this network's, and its ranges and threshold stay valid.
        """
        with ProgressBar() as bar:
            final = self._kept.final_run(bar)
        network = Network(self._project.with_final_run(final), file=self._file, index=self._index)
        network._kept.known_table = self._kept.dataset().table
        return network

    def __copy__(self) -> "Network":
        other = object.__new__(type(self))
        vars(other).update(vars(self), _kept=copy(self._kept))
        return other

    def __deepcopy__(self, memo: object) -> "Network":
        return copy(self)  # all that the two share is immutable

    def __getstate__(self) -> dict[str, Any]:
        """The state to pickle, as for a fitted estimator. It holds no rows of data."""
        self._kept.any_card()
        kept = KeptModel(replace(self._project, embedded={}))
        return {**vars(self), "_kept": kept, "_index": None}

    def report(
        self, path: str | os.PathLike[str], *, rows: bool = False, overwrite: bool = False
    ) -> None:
        """Writes the report as one HTML file. Only with `rows` does it list the worst rows."""
        with ProgressBar() as bar:
            self._kept.report(self._output(path, "report", overwrite), bar, rows=rows)

    def _judge(self, data: Data, threshold: float | None = None) -> NewRowScores:
        table = to_predict_on(data, self._snapshot, whole=True)
        verdict = self._kept.judge(table, threshold)
        _warn(
            *table.notes, *verdict.notes, *([drift_words(verdict.drifts)] if verdict.drifts else ())
        )
        return verdict

    def scores(self, target: str | None = None, *, trivial: bool = False) -> dict[str, Scores]:
        """For each part of the split that has rows: the loss, and the scores of one target.

        That is the first unless another is named. The loss covers all targets. With `trivial`,
        they are the scores of always answering the commonest class, or the mean.
        """
        if not isinstance(target, str | None):
            raise SettingsError(
                "scores takes a target's name. To score new rows, call evaluate(data)."
            )
        name = self._target(target)
        return {
            title: dict(part.trivial[name])
            if trivial
            else {"loss": part.loss, **part.network[name]}
            for title, part in self._kept.card().parts.items()
        }

    def intervals(self, target: str | None = None) -> dict[str, Pairs]:
        """Each score's 95% interval, for the parts that neither trained nor chose the weights."""
        name, parts = self._target(target), self._kept.card().parts.items()
        return {title: part.intervals[name] for title, part in parts if name in part.intervals}

    def cross_validation(self, target: str | None = None) -> Pairs:
        """Each score's mean and standard deviation over the members' folds. Empty without folds."""
        return self._kept.card().cross_validation.get(self._target(target), {})

    def save(
        self, path: str | os.PathLike[str], data: bool = False, *, overwrite: bool = False
    ) -> None:
        """Writes a .talweg file. Only with `data` does it hold rows, of the columns in use.

        It replaces what an earlier `save` left there, and joins the runs of any other project.
        """
        file = self._output(path, "project", overwrite)
        project, source = self._to_write(file), self._snapshot.design.source
        if data and isinstance(source, TableFile):
            table = self._kept.dataset().table
            project = project.with_completed_reading(source, table)
            project = replace(project, embedded={**project.embedded, table.digest: table})
        else:
            project = replace(project, embedded={})
        if self._file is None:
            project = replace(project, view=_FROM_A_SCRIPT)
        with suppress(FileError):
            there = open_project(file)
            trained = [run for run in there.runs if not (run.scores and run.scores.scored_run)]
            is_last_result = len(trained) == 1 and there.view == project.view == _FROM_A_SCRIPT
            overwrite = overwrite or (is_last_result and file != self._file)
        project, run = replace(project, current=project.chosen), project.runs[project.index_of()]
        saver = RunSaver(project, file, continues=True, brings_runs=True, overwrite=overwrite)
        saver.save(run.snapshot, run.scores, chosen=True)

    def export(
        self,
        path: str | os.PathLike[str],
        to: Literal["onnx", "numpy", "torch", "talweg", "svg"] | None = None,
        *,
        direction: Literal["across", "down"] = "across",
        colors: Literal["color", "print"] = "color",
        numbers_only: bool = False,
        overwrite: bool = False,
    ) -> None:
        """Writes the model with its preprocessing: for use without Talweg, or as a small file.

        With "svg" it writes the network's diagram, which `direction` and `colors` are for.
        """
        kind = to or format_named_by(Path(path))
        format = require_format(kind, numbers_only=numbers_only)
        file = self._output(path, kind, overwrite, *filter(None, [self._file]))
        project = self._to_write(file) if kind == "talweg" else self._project
        for note in export_run(project, None, format, file, DiagramStyle(direction, colors)):
            log.warning("%s", note)

    def _target(self, name: str | None) -> str:
        return self._model.encoder.target(name or self.targets[0]).column

    def _to_write(self, file: Path) -> Project:
        self._kept.any_card()  # the copy may never meet the table
        # Data in memory has no folder, and the script's is nobody's business.
        paths = self._project.table_paths().items()
        beside = {
            sha: str(file.parent / FROM_PYTHON) for sha, at in paths if Path(at).name == FROM_PYTHON
        }
        return self._project.with_paths(beside)

    def _output(
        self, path: str | os.PathLike[str], kind: str, overwrite: bool, *read: Path
    ) -> Path:
        file = real_path(Path(path).expanduser())
        check_output(
            file, kind, (*read, *self._project.sources), "overwrite=True", overwrite=overwrite
        )
        return file


def _warn(*notes: str) -> None:
    for note in ranked(notes):
        log.warning("%s", note)


def _index_of(data: Data, rows: int) -> "pd.Index[Any] | None":
    return data.index if isinstance(data, pd.DataFrame | pd.Series) and len(data) == rows else None


def _typed(classes: tuple[str, ...], said: Array) -> Array:
    """Predicted labels as numbers or booleans where the classes are, so they equal the target's."""
    labels = np.array(classes, object)
    numbers = np.asarray(pd.to_numeric(labels, errors="coerce"))
    if set(classes) == {"False", "True"}:
        return np.asarray(said == "True")
    if [spell_number(n) for n in numbers.tolist()] != [c.removesuffix(".0") for c in labels]:
        return said
    places = {label: place for place, label in enumerate(classes)}
    return np.asarray(numbers[np.fromiter(map(places.__getitem__, said), np.intp, len(said))])
