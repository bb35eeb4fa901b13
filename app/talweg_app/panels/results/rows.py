"""Predictions for the test rows or a file: with scores and drift, where those can be had."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget

from talweg.analysis.decisions.answers import Answers
from talweg.analysis.decisions.predicted_rows import PredictedRows, predicted_rows
from talweg.data import Dataset, ReadOptions, Table, TableFile
from talweg.data.notes import Ambiguous, Unreadable
from talweg.errors import TalwegError
from talweg.files import KeptRun
from talweg.files.kept_model import rows_for
from talweg.files.spreadsheet import save_table
from talweg.progress import Progress
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.panel import ModelPanel, PanelContext
from talweg_app.widgets.basics import Choice, Toggle, button, described, label, tooltip
from talweg_app.widgets.cells import CellsView
from talweg_app.widgets.layouts import STRETCH, Scrolling, column, holding, row
from talweg_app.widgets.read_options import InterpretationButtons, ReadOptionsForm
from talweg_app.workers import Query

_REASONS = 3
LEVELS = {"0.9": "90% range", "0.8": "80% range", "0.95": "95% range", "": "No range"}


@dataclass(eq=False)
class _File:
    source: TableFile
    content: bytes | None  # the pasted cells, if any
    sheets: Sequence[str] = ()
    read: list[tuple[object, Table]] = field(default_factory=list)  # by the worker, for an encoder


class RowsPanel(ModelPanel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        self._document = context.session.document
        self._file: _File | None = None
        self._sorted_by: tuple[str, Qt.SortOrder] | None = None
        self.reading = Query[PredictedRows]("predicting", self, self._clear)
        self._sorting = Query[Array]("sorting", self)
        context.watch(self.reading, "Predicting…")
        self.mode = described(Choice(), "Predict for", "The test rows, or a file of your own.")
        outlets = context.outlets
        self.open = button("A file…", "Predict for each of its rows.", outlets.choose_table)
        self.folder = button(
            "A folder…", "Predict for each picture in it.", outlets.choose_pictures
        )
        tip = "Save the predictions with the original columns, as CSV or xlsx."
        self.save = button("Save…", tip, outlets.save_predictions)
        tip = "Say how to read the file: its sheet, encoding, decimal mark and more."
        self.how_to_read = button("Reading…", tip, self._choose_view)
        self.how_to_read.setCheckable(True)
        self.level = described(Choice(LEVELS), "Range", "The share of rows that the ranges cover.")
        self.reasons = Toggle("Reasons", "Beside each prediction, the columns that moved it most.")
        self.beside = described(Choice(), "Beside", "Another run to score on the same rows.")
        self.answers, self.form = InterpretationButtons(), ReadOptionsForm()
        self.verdict, self.notes = label(wrap=True), label(style="muted", wrap=True)
        self.cells = CellsView(
            "Predictions", "Click a heading to sort, or an arrow to explain a row."
        )
        self.cells.offer_sending(True)
        self._views = QStackedWidget()
        self._views.addWidget(self.cells)
        self._views.addWidget(Scrolling(holding(column(self.answers, self.form, STRETCH))))
        ways = self.mode, self.open, self.folder, self.how_to_read, self.level, self.beside
        self.lay_out(
            [row(*ways, self.reasons, STRETCH, self.save, spacing=4)],
            self.verdict,
            self._views,
            self.notes,
        )
        self.add_options(level=self.level, reasons=self.reasons)

        self.mode.changed.connect(self.refresh)
        self.beside.changed.connect(self.refresh)
        self.answers.chosen.connect(self._answer)
        self.form.edited.connect(self._read_with)
        self.form.refused.connect(self._note)
        self.cells.refused.connect(self._note)
        self.cells.sent.connect(partial(self._send, context))
        self.cells.horizontalHeader().sortIndicatorChanged.connect(self._sort)
        self._document.runs_changed.connect(self._follow_runs)
        self._document.opened.connect(self._forget_file)

    @property
    def source(self) -> TableFile | None:
        return self._file.source if self._file else None

    @property
    def is_of_workbook(self) -> bool:
        return bool(self._found and self._found.table.sheet)

    def use_file(self, source: TableFile, content: bytes | None = None) -> None:
        self._file, self._sorted_by = _File(source, content), None
        self.how_to_read.setChecked(False)
        self.form.show_value(source.options)
        self._offer_modes()
        self.mode.show_value("file")
        self.refresh()

    def draw(self, moment: Moment) -> None:
        if (chosen := moment.chosen) is None:
            self.show_nothing("Press Train, then choose a file here to get predictions.")
            return
        if chosen.snapshot.encoder.horizon:
            self.show_nothing("For this model, see Forecast.")
            return
        self._offer_modes()
        self._offer_runs()
        self._choose_view()
        file, encoder = self._file if self.mode.value == "file" else None, chosen.snapshot.encoder
        has_ranges = bool(chosen.scores and chosen.scores.ranges)
        self.how_to_read.setVisible(file is not None and not encoder.takes_pictures)
        self.folder.setVisible(encoder.takes_pictures)
        self.level.setVisible(has_ranges)
        self.reasons.setVisible(
            has_reasons := not (
                encoder.takes_pictures or encoder.sequence or chosen.snapshot.plan.rebuilds
            )
        )
        if moment.live:
            self._show_nothing("The predictions follow when training pauses or ends.")
        elif file or self.mode.value == "test":
            level = float(self.level.value) if has_ranges and self.level.value else None
            other = next((r for r in self._others if r.name == self.beside.value), None)
            reasons = _REASONS * (has_reasons and self.reasons.value)
            asked = chosen, other, file or moment.chosen_data, level, reasons
            # A redraw would lose the sort order.
            if (question := (asked, moment.is_scored)) != self.reading.key:
                self._show_nothing(f"Reading {file.source.title}…" if file else "Predicting…")
                self.reading.ask(
                    question, partial(_predicted, *asked), self._show, self._refuse_file
                )
        else:
            self._show_nothing("Choose a file, or drop one here.")
        self.reveal()

    def columns(self) -> dict[str, Array]:
        return self._found.answers.columns if self._found else {}

    def saver(self, path: Path) -> "partial[None]":
        """A function, for a worker, that saves the rows in the order in which they are shown."""
        assert self._found
        return partial(_save, self._found.answers, self._sorting.answer, path)

    @property
    def _found(self) -> PredictedRows | None:
        return self.reading.answer

    @property
    def _others(self) -> list[KeptRun]:
        project = self._document.project
        return [run for index, run in enumerate(project.runs) if index != project.chosen]

    def _offer_modes(self) -> None:
        dataset = self.moment.chosen_data
        test = {"test": "The test rows"} if dataset and len(dataset.test) else {}
        self.mode.offer(test | ({"file": self.source.title} if self.source else {}))
        self.mode.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.mode.setVisible(self.mode.count() > 0)

    def _offer_runs(self) -> None:
        self.beside.offer({"": "Alone"} | {r.name: f"Beside {r.name[:30]}" for r in self._others})
        self.beside.setVisible(self.beside.count() > 1 and self.mode.value == "file")

    def _follow_runs(self) -> None:
        is_beside = bool(self.beside.value)
        self._offer_runs()
        if is_beside:  # that run may be gone, or have trained on
            self.refresh()

    def _choose_view(self) -> None:
        self._views.setCurrentIndex(self.how_to_read.isChecked() and self.mode.value == "file")

    def _forget_file(self) -> None:
        self._file = self._sorted_by = None
        self.refresh()

    def _answer(self, option: str, value: object) -> None:
        assert self.source
        self._read_with(self.source.options.with_option(option, value))

    def _read_with(self, options: ReadOptions) -> None:
        assert self._file
        before = self._file
        self._file = _File(before.source.replace(options=options), before.content, before.sheets)
        self.how_to_read.setChecked(False)  # a refusal opens it again
        self.form.show_value(options, before.sheets)
        self.refresh()

    def _show(self, found: PredictedRows) -> None:
        self._show_options()
        self.cells.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.cells.horizontalHeader().setSortIndicatorShown(True)
        self.cells.show_columns(found.shown, formats=found.formats)
        if self._sorted_by and self._sorted_by[0] in found.shown:
            name, way = self._sorted_by
            self.cells.horizontalHeader().setSortIndicator(list(found.shown).index(name), way)
        self.save.setEnabled(True)
        self.verdict.setText("\n".join(found.verdict))
        self.verdict.setVisible(bool(found.verdict))
        self._note(*found.notes)

    def _show_options(self) -> None:
        if self._file:
            self.form.show_value(self._file.source.options, self._file.sheets)

    def _sort(self, section: int, way: Qt.SortOrder) -> None:
        if (found := self._found) and section >= 0:
            self._sorted_by = list(found.shown)[section], way
            falling = way == Qt.SortOrder.DescendingOrder
            self._sorting.ask(
                self._sorted_by,
                lambda _: found.order_by(section, falling=falling),
                self.cells.show_order,
            )

    def _send(self, context: PanelContext, place: int) -> None:
        if self._found:
            context.send_row(self._found.table, int(self._found.rows[place]))

    def _refuse_file(self, problem: TalwegError) -> None:
        self._show_nothing(str(problem))
        if self._file and isinstance(problem, Unreadable):
            self._file.sheets = problem.sheets
        self._show_options()
        if isinstance(problem, Ambiguous):
            self.answers.offer(problem.answers)
            self.how_to_read.setChecked(True)
            self._choose_view()

    def _show_nothing(self, reason: str) -> None:
        self.reading.forget()
        self._note(reason)

    def _clear(self) -> None:
        self._sorting.forget()
        self.answers.offer(())
        self.verdict.hide()
        self.cells.show_columns({})
        self.save.setEnabled(False)

    def _note(self, *notes: str) -> None:
        more = [f"And {len(notes) - 3} more: point here to read them."] if len(notes) > 3 else []
        self.notes.setText(" ".join([*notes[:3], *more]))
        self.notes.setToolTip(tooltip("\n".join(notes[:40])))


def _predicted(
    run: KeptRun,
    other: KeptRun | None,
    data: _File | Dataset | None,
    level: float | None,
    reasons: int,
    progress: Progress,
) -> PredictedRows:
    assert data
    if isinstance(data, Dataset):
        test = data.test.rows
        return predicted_rows(run.snapshot, run.scores, data.table, level, progress, test, reasons)
    encoder = run.snapshot.encoder
    if not (data.read and data.read[0][0] == encoder):
        data.read[:] = [(encoder, rows_for(run.snapshot, data.source, progress, data.content))]
    table, data.sheets = data.read[0][1], data.read[0][1].sheets
    found = predicted_rows(run.snapshot, run.scores, table, level, progress, None, reasons)
    if other:
        rows = rows_for(other.snapshot, data.source, progress, data.content)
        return found.beside((run.name, other.name), other.snapshot, other.scores, rows, progress)
    return found


def _save(answers: Answers, order: Array | None, path: Path) -> None:
    rows = slice(None) if order is None else order
    save_table({name: values[rows] for name, values in answers.columns.items()}, path, answers.kept)
