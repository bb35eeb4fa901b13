"""One run of a project, put to use. The command line and the API both go through it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from pathlib import Path

import numpy as np

from talweg.analysis.decisions.answers import Answers, Keep, answers_for, with_ranges
from talweg.analysis.decisions.conclusion import all_doubts, conclusion, side_by_side
from talweg.analysis.decisions.contributions import Explainer, Explanation
from talweg.analysis.decisions.new_rows import NewRowScores, score_new_rows
from talweg.analysis.decisions.reasons import reasons_for
from talweg.analysis.decisions.thresholds import ThresholdCurve, cut_of, threshold_at
from talweg.analysis.diagnosis.diagnoser import diagnose
from talweg.analysis.diagnosis.finding import Finding
from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.forecasts import Forecast, series_code
from talweg.analysis.evaluation.scorecard import PartScores, Scorecard, card_of
from talweg.analysis.evaluation.scored import Scored
from talweg.analysis.media.occlusion import MarkedText, marked_texts
from talweg.data import Dataset, Source, Table, TableFile, load, load_for
from talweg.data.guards.roles import NO_HELP
from talweg.errors import DataError, SettingsError
from talweg.files.migrations.replay import recognized
from talweg.files.project import KeptRun, Project
from talweg.files.report import save_report
from talweg.progress import Progress, no_progress, within
from talweg.series.histories import Histories
from talweg.series.newer import histories_for
from talweg.training import Model, Run, Snapshot
from talweg.training.continuing.final import NOT_FROM_THE_START, final_design
from talweg.training.summary import summary
from talweg.wording import listed, quoted


def rows_for(
    run: Snapshot, source: Source, progress: Progress = no_progress, content: bytes | None = None
) -> Table:
    """A table for a run to predict on, with its columns read as they were in training."""
    return load_for(run.encoder, recognized(source, run, progress), progress, content)


def history_for(
    source: Source, progress: Progress = no_progress, content: bytes | None = None
) -> Table:
    """A table for a forecast to go on from. It may be a single row, but has a header."""
    if isinstance(source, TableFile) and source.options.header is None:
        source = source.replace(options=source.options.replace(header=True))
    return load(source, progress, content)


class KeptModel:
    """A saved run, ready to predict and score. It reads its table only for what is not stored."""

    def __init__(
        self, project: Project, run: str | None = None, dataset: Dataset | None = None
    ) -> None:
        self.project, self.index, self.known_data = project, project.index_of(run), dataset
        self.known_table = dataset.table if dataset else None

    @property
    def run(self) -> KeptRun:
        """The run, with its name."""
        return self.project.runs[self.index]

    @cached_property
    def model(self) -> Model:
        """The model with the run's kept weights."""
        return self.run.snapshot.model()

    def dataset(self) -> Dataset:
        """The run's data, split and encoded. Raises DataError if the table is unavailable."""
        self.known_data = self.known_data or self._dataset_of(self.run.snapshot)
        return self.known_data

    def _dataset_of(self, run: Snapshot) -> Dataset:
        self.known_table = self.known_table or self.project.table_of(run.design.source)
        return run.dataset(self.known_table)

    @cached_property
    def _assessment(self) -> Assessment:
        return Assessment(self.run.snapshot, self.dataset())

    def assessment(self) -> Assessment:
        """The run evaluated on its own data. For a final model, the run that earned its scores."""
        if (earner := self.project.scored_run(self.index)) is not self.run:
            dataset = self._dataset_of(earner.snapshot)
            return Assessment(replace(earner.snapshot, threshold=self.model.threshold), dataset)
        if self.run.scores and (name := self.run.scores.scored_run):
            raise DataError(f"This model learned from all rows, and {name} is not in its file.")
        return self._assessment.following(self.run.snapshot, self.dataset())

    def card(self) -> Scorecard:
        """The run's scorecard. Raises DataError if none is stored and the table is unavailable."""
        if not self.run.is_scored:
            try:
                card = card_of(self.assessment())
                self.project = self.project.with_changed_run(self.index, scores=card)
            except DataError:
                if self.run.scores is None:
                    raise
        assert self.run.scores
        return self.run.scores

    def any_card(self) -> Scorecard | None:
        """The run's scorecard, or None if it is unavailable."""
        with suppress(DataError):
            return self.card()
        return None

    def test_scores(self) -> PartScores:
        """The scores on the test rows. Raises DataError if there are none."""
        if "test" not in (parts := self.card().parts):
            raise DataError("This model has no test rows. Give it new rows to be scored on.")
        return parts["test"]

    def predict(
        self,
        table: Table,
        keep: Keep = "ids",
        threshold: float | None = None,
        interval: float | None = None,
        progress: Progress = no_progress,
        reasons: int | None = None,
    ) -> Answers:
        """Predicts for a table. `threshold` overrides the model's; `interval` is a coverage."""
        model = self._cut_at(threshold)
        card = None if interval is None else self.card()
        found = with_ranges(model.predict_table(table, progress), card, interval)
        why = None
        if reasons:
            rows = np.arange(table.rows)
            why = reasons_for(model, self.any_card(), table, rows, reasons, progress)
        return answers_for(model, found, table, keep, reasons=why)

    def forecast(
        self, table: Table | None = None, progress: Progress = no_progress
    ) -> tuple[Forecast, Histories | None]:
        """The forecast from the end of the training table, or of a newer one, with its series.

        The first is stored, and so comes without them.
        """
        code, card = series_code(self.model.encoder), self.any_card()
        if table is None and card and card.forecast:
            return card.forecast, None
        try:
            self.known_table = self.known_table or self.project.table_of(
                self.run.snapshot.design.source
            )
        except DataError:
            if table is None and not code.known:
                raise
        if not (table := table or self.known_table):
            raise DataError(
                f"The forecast needs the history, and {listed(c.name for c in code.known)} for the "
                "periods ahead. Give a table that has both."
            )
        histories = histories_for(code, table, self.known_table)
        found = Forecast.of(self.model, histories, progress)
        return found.replace(notes=(*histories.notes, *found.notes)), histories

    def judge(
        self, table: Table, threshold: float | None = None, progress: Progress = no_progress
    ) -> NewRowScores:
        """Its scores on new rows that have their targets."""
        return score_new_rows(
            self.run.snapshot, self._cut_at(threshold), self.any_card(), table, progress
        )

    def explain(
        self,
        table: Table,
        most: int | None,
        progress: Progress = no_progress,
        label: str | None = None,
    ) -> list[Explanation]:
        """Explains the first `most` rows, or all. `label` is a class to explain in every row."""
        if most is not None and not (isinstance(most, Integral) and most > 0):
            raise SettingsError(f"Say how many rows to explain, from 1 up, and not {most}.")
        classes = self.model.encoder.target(self.model.plan.heads[0].targets[0]).classes
        if label is not None and label not in classes:
            raise SettingsError(f"The model has no class {quoted(label)}.")
        place = None if label is None else classes.index(label)
        rows = np.arange(min(table.rows, most or table.rows))
        inputs = self.model.encoder.encode(table, rows=rows).inputs
        return list(self.explainer().explain(inputs, progress, place))

    def marked_texts(
        self, table: Table, row: int, subject: str, progress: Progress = no_progress
    ) -> list[MarkedText]:
        """What each word of a row's texts adds to an answer. `subject` is as in an explanation."""
        classes = self.model.encoder.target(self.model.plan.targets[0]).classes
        label = classes.index(subject) if classes else 0
        return marked_texts(self.model, table, row, label, progress)

    def explainer(self) -> Explainer:
        """An explainer whose baseline is the background rows that the scorecard keeps."""
        return Explainer(self.model, self.any_card())

    def scored(self, table: Table | None = None) -> Scored:
        """The first target's scored predictions on new rows, or else on the test rows."""
        if table is not None:
            return self.judge(table).scored
        self.test_scores()
        return self.assessment().network("test")[self.model.plan.targets[0]]

    def cuts(self) -> ThresholdCurve:
        """The ways to set its threshold, which do not depend on the one that is set."""
        if self.card().is_provisional and not self.card().held_out:
            self.dataset()  # says why the table, which an earlier release's file needs, is lacking
        return ThresholdCurve.of(self.model, self.card())

    def set_threshold(self, chance: float | None, costs: Sequence[float] | None = None) -> None:
        """Sets the threshold to `chance` or from `costs`, or removes it, and updates the scores."""
        cut = None if chance is None else threshold_at(self.model, self.any_card(), chance)
        cut = cut if costs is None else self.cuts().cheapest(*costs)
        self.project = self.project.with_threshold(self.index, cut)
        vars(self).pop("model", None)
        self.any_card()

    def conclusion(self, target: str, progress: Progress = no_progress) -> str:
        """The conclusion, as in the window and report. Without the table, it names no baseline."""
        card, beside, doubts = self.card(), None, None
        with suppress(DataError):
            beside = side_by_side(self.assessment(), progress)[target]
            doubts = all_doubts(self.assessment(), card)
        return conclusion(self.run.snapshot, card, target, beside, doubts)

    def findings(self, progress: Progress = no_progress) -> tuple[Finding, ...]:
        """What the diagnosis says about its run, the gravest first.

        A final model has no validation rows to judge by, so the run that it repeats is judged.
        """
        return diagnose((judged := self.judged()).run.snapshot, judged.dataset(), progress)

    def judged(self) -> "KeptModel":
        """Itself, or for a final model the run that earned its scores, if that is at hand."""
        if (earner := self.project.scored_run(self.index)) is self.run:
            return self
        index = next(i for i, run in enumerate(self.project.runs) if run is earner)
        return KeptModel(
            replace(self.project, chosen=index), None, self._dataset_of(earner.snapshot)
        )

    def final_run(self, progress: Progress = no_progress) -> KeptRun:
        """Trains its design on all the rows. The scores, ranges and threshold carry over."""
        if self.run.fork:
            raise SettingsError(NOT_FROM_THE_START)
        design, card = final_design(self.run.snapshot), self.card()
        inputs = tuple(code.column for code in self.model.encoder.inputs)
        useless = [name for name, why in self.dataset().roles.left_out.items() if why == NO_HELP]
        data = design.data.replace(ignored=(*design.data.ignored, *useless))
        key = design.data_key._replace(settings=data)
        dataset = key.prepare(self.dataset().table, within(progress, 0, 0))
        if tuple(code.column for code in dataset.encoder.inputs) != inputs:
            raise DataError(
                "With all rows, Talweg would choose other input columns. Train from fresh "
                "weights first."
            )
        for epoch in (run := Run(design, dataset, progress=within(progress, 0, 0))):
            progress(epoch / run.schedule.epochs)
        snapshot = replace(run.snapshot(last=True), threshold=cut_of(self.model))
        if not snapshot.finished:
            raise SettingsError(summary(snapshot, brief=True))
        own = card_of(Assessment(snapshot, dataset), within(progress, 1, 0))
        card = card.replace(
            scored_run=self.run.name,
            spreads=own.spreads,
            background=own.background,
            forecast=own.forecast,
        )
        return KeptRun("", snapshot, scores=card)

    def report(self, path: Path, progress: Progress = no_progress, *, rows: bool = False) -> bool:
        """Writes the report, and returns whether it had the table or only the stored scores."""
        card, assessment = self.card(), None
        try:
            assessment = self.assessment()
        except DataError:
            if rows:
                raise
        save_report(replace(self.run, scores=card), assessment, path, progress, rows=rows)
        return assessment is not None

    def _cut_at(self, chance: float | None) -> Model:
        if chance is None:
            return self.model
        return replace(self.model, threshold=threshold_at(self.model, self.any_card(), chance))
