"""Every run of the project, what sets it apart, and how it did."""

import math
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QPushButton, QTreeWidget, QTreeWidgetItem

from talweg.analysis.evaluation.assessment import gap_between
from talweg.analysis.evaluation.differences import differences, unlike
from talweg.analysis.evaluation.metrics import PARTS, SCORE_TITLES, score_text
from talweg.analysis.evaluation.uncertainty import Gap
from talweg.files import KeptRun, Project
from talweg.values import Array
from talweg_app.controllers.runs import MODEL_TIP
from talweg_app.document import Moment
from talweg_app.panels.panel import Panel, PanelContext
from talweg_app.theme import colors
from talweg_app.widgets.basics import Caption, button, described, tooltip
from talweg_app.widgets.keys import keeps_keys
from talweg_app.widgets.layouts import STRETCH, wrapping_row
from talweg_app.workers import Query

_HEADINGS = (
    "Run",
    "What differs",
    "Training error",
    "Validation error",
    "Test error",
    "Validation score",
)
_TIP = (
    "Click a run to see it in the panels. Tick it to draw it beside the others, and double-click "
    "its name to rename it. The errors are those of the kept weights; they are in brackets if "
    "they were measured on other rows or with another loss than the model's."
)
_CHOSEN = "★ model"
_Flag = Qt.ItemFlag


class RunsPanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        document, runs, scores, compare = (
            context.session.document,
            context.session.runs,
            context.session.scores,
            context.compare_menu,
        )
        self._document, self._runs, self._scores = document, runs, scores
        self._rows: list[tuple[str, str, list[float], str]] = []
        self._followed: int | None = None
        self.list = described(QTreeWidget(), "Runs", _TIP)
        self.list.setRootIsDecorated(False)
        self.list.setUniformRowHeights(True)
        self.list.setHeaderLabels(_HEADINGS)
        self.list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.list.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        header = self.list.header()
        header.setStretchLastSection(False)
        for place in range(2, len(_HEADINGS)):
            header.setSectionResizeMode(place, QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        keeps_keys(self.list, {"Del": self._delete, "Backspace": self._delete, "F2": self._edit})
        self.compare = described(QPushButton("Compare"), "Compare", "Train many runs at once.")
        self.compare.setMenu(compare)
        self.restore = button("Restore", "Bring back this run's graph and settings.", self._restore)
        self.choose = button("★ Model", f"Make this run the model. {MODEL_TIP}", self._choose)
        self.delete = button("Delete", "Delete the selected runs.", self._delete)
        self.verdict = Caption()
        self._gap = Query[Gap | None]("comparing runs", self, self.verdict.say)
        self.lay_out(
            [
                wrapping_row(
                    self.compare, STRETCH, self.choose, self.restore, self.delete, spacing=3
                )
            ],
            self.list,
            self.verdict,
        )
        self.list.itemChanged.connect(self._item_edited)
        self.list.itemDoubleClicked.connect(self._edit)
        self.list.itemSelectionChanged.connect(self._selection_changed)
        document.runs_changed.connect(self.refresh)
        scores.changed.connect(self.refresh)

    def draw(self, moment: Moment) -> None:
        project, c = self._document.project, colors()
        if not project.runs:
            self.say("Each run that you train is kept here, to compare and to go back to.")
            return
        self._scores.want_baselines(linear_only=True)
        self._ask_for_gap(moment)
        runs = [*project.runs, *filter(None, [self._scores.baseline])]
        words = [*differences([run.snapshot for run in project.runs]), "the baseline"]
        marks = [_mark(run, project) for run in runs]
        self._rows = [
            (run.name, f"{mark}; {said}" if mark else said, _errors(run), _score(run))
            for run, said, mark in zip(runs, words, marks, strict=False)
        ]
        self.list.blockSignals(True)
        while self.list.topLevelItemCount() > len(self._rows):
            self.list.takeTopLevelItem(self.list.topLevelItemCount() - 1)
        for index, (name, said, errors, score) in enumerate(self._rows):
            item = self.list.topLevelItem(index) or QTreeWidgetItem(self.list)
            form = "{:.3g}" if marks[index] in ("", _CHOSEN) else "({:.3g})"
            figures = ("–" if math.isnan(error) else form.format(error) for error in errors)
            for place, text in enumerate([name, said, *figures, score]):
                if item.text(place) != text:
                    item.setText(place, text)
                    item.setToolTip(place, tooltip(text))
            self._dress(item, index)
        self.list.blockSignals(False)
        self.list.setColumnWidth(0, min(self.list.sizeHintForColumn(0) + 12, self.width() // 3))
        for place, part in enumerate(PARTS, 2):
            self.list.headerItem().setForeground(place, QColor(c.of(part)))
        self._enable_buttons()
        self.reveal()
        if project.current is not None and project.current != self._followed:
            self.list.scrollTo(self.list.model().index(project.current, 0))
        self._followed = project.current

    def columns(self) -> dict[str, Array]:
        rows = ([name, words, *errors, score] for name, words, errors, score in self._rows)
        cells = zip(*rows, strict=True)
        return dict(zip(_HEADINGS, map(np.array, cells), strict=True))

    def _ask_for_gap(self, moment: Moment) -> None:
        """Compares two selected runs, or else the current run and the best other on show."""
        runs, dataset = self._document.project.runs, moment.all_data
        pair = [runs[index] for index in self._selected()]
        if len(pair) != 2:
            own = [run for run in runs if run.snapshot is moment.run and not moment.live]
            alike = (
                r
                for r in runs
                if own and r is not own[0] and not unlike(r.snapshot, own[0].snapshot)
            )
            pair = [*own, *sorted(alike, key=lambda r: (not r.shown, r.snapshot.kept_error))[:1]]
        question = dataset, [(run.name, run.snapshot) for run in pair]
        self._gap.turn_to(question)
        if dataset and len(pair) == 2:
            job = partial(gap_between, pair[0].snapshot, pair[1].snapshot, dataset)
            show = partial(self._show_gap, pair[0].name, pair[1].name)
            self._gap.ask(question, job, show)

    def _show_gap(self, first: str, second: str, gap: Gap | None) -> None:
        self.verdict.say((gap.words(first, second), colors().text) if gap else "")

    def _dress(self, item: QTreeWidgetItem, index: int) -> None:
        project, c, font = self._document.project, colors(), self.list.font()
        is_run, is_current = index < len(project.runs), index == project.current
        is_current &= self.moment.snapshot is not None
        shown = is_run and project.runs[index].shown
        editable = _Flag.ItemIsSelectable | _Flag.ItemIsEditable | _Flag.ItemIsUserCheckable
        item.setFlags(_Flag.ItemIsEnabled | (editable if is_run else _Flag.NoItemFlags))
        state = Qt.CheckState.Checked if shown else Qt.CheckState.Unchecked
        item.setData(0, Qt.ItemDataRole.CheckStateRole, state.value if is_run else None)
        font.setBold(is_current)
        font.setItalic(not is_run)
        item.setFont(0, font)
        item.setForeground(0, QColor(c.of_run(index) if shown and not is_current else c.text))

    def _selected(self) -> list[int]:
        indexes = map(self.list.indexOfTopLevelItem, self.list.selectedItems())
        return [index for index in indexes if index < len(self._document.project.runs)]

    def _enable_buttons(self) -> None:
        self.restore.setEnabled(len(self._selected()) == 1)
        self.choose.setEnabled(len(self._selected()) == 1)
        self.delete.setEnabled(bool(self._selected()))

    def _selection_changed(self) -> None:
        self._enable_buttons()
        self._ask_for_gap(self.moment)
        if len(selected := self._selected()) == 1:
            self._runs.look_at(selected[0])

    def _item_edited(self, item: QTreeWidgetItem) -> None:
        index, name, state = self.list.indexOfTopLevelItem(item), item.text(0), item.checkState(0)
        self._runs.show(index, state == Qt.CheckState.Checked)
        self._runs.rename(index, name)

    def _edit(self) -> None:
        if self._selected():
            self.list.editItem(self.list.selectedItems()[0], 0)

    def _choose(self) -> None:
        self._runs.choose(self._selected()[0])

    def _restore(self) -> None:
        self._runs.restore(self._selected()[0])

    def _delete(self) -> None:
        if selected := self._selected():
            self.list.clearSelection()
            self._runs.delete(selected)


def _mark(run: KeptRun, project: Project) -> str:
    if project.chosen is None or run is project.chosen_run:
        return "" if project.chosen is None else _CHOSEN
    # A final model shows the scores of the run that it repeats.
    is_final = run.scores and run.scores.scored_run
    run = project.scored_run([*map(id, project.runs)].index(id(run))) if is_final else run
    return unlike(run.snapshot, project.scored_run(project.chosen).snapshot)


def _score(run: KeptRun) -> str:
    """The first target's validation score, by the measure that Scores puts first."""
    part = run.scores and run.scores.parts.get("validation")
    name, value = next(iter(next(iter(part.network.values())).items())) if part else ("", None)
    if value is None:
        return "–"
    return f"{SCORE_TITLES[name]} {score_text(name, value)}"


def _errors(run: KeptRun) -> list[float]:
    """A run's loss on each part. Until its scores are computed, the history stands in."""
    if run.scores:
        losses = {name: part.loss for name, part in run.scores.parts.items()}
        return [math.nan if (loss := losses.get(part)) is None else loss for part in PARTS]
    return [*map(run.snapshot.error_when_kept, PARTS[:2]), math.nan]
