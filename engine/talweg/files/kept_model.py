"""One run of a project, put to use. The command line and the API both go through it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from pathlib import Path

import numpy as np

from talweg.analysis.decisions.answers import Answers, Keep, answers_for, with_ranges
from talweg.analysis.decisions.contributions import Explainer, Explanation
from talweg.analysis.decisions.new_rows import Verdict, verdict_on
from talweg.analysis.decisions.thresholds import Cuts, threshold_at
from talweg.analysis.evaluation.scorecard import PartScores, Scorecard, scorecard
from talweg.data import Dataset, Source, Table, load_for
from talweg.data.wording import quoted
from talweg.errors import DataError, SettingsError
from talweg.files.migrations.replay import recognized
from talweg.files.project import KeptRun, Project
from talweg.files.report import save_report
from talweg.progress import Progress, no_progress
from talweg.training import Model, Snapshot


def rows_for(
    run: Snapshot, source: Source, progress: Progress = no_progress, content: bytes | None = None
) -> Table:
    """A table for a run to predict on, with its columns read as they were in training."""
    return load_for(run.encoder, recognized(source, run, progress), progress, content)


class KeptModel:
    """It reads the run's table only for what the project has not stored."""

    def __init__(
        self, project: Project, run: str | None = None, dataset: Dataset | None = None
    ) -> None:
        self.project, self.index, self.known_data = project, project.index_of(run), dataset

    @property
    def run(self) -> KeptRun:
        """The run, with its name."""
        return self.project.runs[self.index]

    @cached_property
    def model(self) -> Model:
        """Its kept weights."""
        return self.run.snapshot.model()

    def dataset(self) -> Dataset:
        """Raises DataError if the table cannot be had."""
        self.known_data = self.known_data or self.project.dataset_of(self.index)
        return self.known_data

    def card(self) -> Scorecard:
        """Its scores. Raises DataError if they are not stored, and the table cannot be had."""
        if (card := self.run.scores) is None:
            card = scorecard(self.run.snapshot, self.dataset())
            self.project = self.project.with_changed_run(self.index, scores=card)
        return card

    def any_card(self) -> Scorecard | None:
        """Its scores, if they can be had."""
        with suppress(DataError):
            return self.card()
        return None

    def test_scores(self) -> PartScores:
        """Raises DataError if it has no test rows."""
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
    ) -> Answers:
        """With `threshold` in place of the model's own, and a range of that level for amounts."""
        model = self._cut_at(threshold)
        card = None if interval is None else self.card()
        found = with_ranges(model.predict_table(table, progress), card, interval)
        return answers_for(model, found, table, keep)

    def judge(
        self, table: Table, threshold: float | None = None, progress: Progress = no_progress
    ) -> Verdict:
        """Its scores on new rows that have their targets."""
        return verdict_on(
            self.run.snapshot, self._cut_at(threshold), self.any_card(), table, progress
        )

    def explain(
        self,
        table: Table,
        most: int | None,
        progress: Progress = no_progress,
        label: str | None = None,
    ) -> list[Explanation]:
        """For the first rows of a table, or all. `label` is a class to explain in every row."""
        if most is not None and not (isinstance(most, Integral) and most > 0):
            raise SettingsError(f"Say how many rows to explain, from 1 up, and not {most}.")
        classes = self.model.encoder.target(self.model.plan.heads[0].targets[0]).classes
        if label is not None and label not in classes:
            raise SettingsError(f"The model has no class {quoted(label)}.")
        place = None if label is None else classes.index(label)
        explainer, rows = Explainer(self.model), np.arange(min(table.rows, most or table.rows))
        inputs, found = self.model.encoder.encode(table, rows=rows).inputs, []
        for row in rows:
            progress(row / len(rows))
            found.append(explainer.explain(inputs[row], label=place))
        return found

    @cached_property
    def cuts(self) -> Cuts:
        """The ways to set its threshold, which do not depend on the one that is set."""
        return Cuts.of(self.run.snapshot, self.dataset())

    def set_threshold(self, chance: float | None, costs: Sequence[float] | None = None) -> None:
        """With neither it is taken away. The scores are worked out again, so it needs the table."""
        cut = None if chance is None else threshold_at(self.model, self.card(), chance)
        cut = cut if costs is None else self.cuts.cheapest(*costs)
        self.dataset()
        self.project = self.project.with_threshold(self.index, cut)
        vars(self).pop("model", None)
        self.card()

    def report(self, path: Path, progress: Progress = no_progress, *, rows: bool = False) -> None:
        """Without its table, it holds what the project has stored."""
        try:
            self.dataset()
        except DataError:
            if rows or self.run.scores is None:
                raise
        save_report(self.run, self.known_data, path, progress, rows=rows)

    def _cut_at(self, chance: float | None) -> Model:
        if chance is None:
            return self.model
        return replace(self.model, threshold=threshold_at(self.model, self.any_card(), chance))
