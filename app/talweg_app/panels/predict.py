"""Predictions for a typed row or for a file. It needs the network alone, not its table."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QLineEdit,
    QStackedWidget,
    QWidget,
)

from talweg.data import (
    ArrayEncoding,
    CategoryEncoding,
    Encoder,
    ReadOptions,
    TableFile,
    load_for,
    table_from,
)
from talweg.data.notes import Ambiguous, Unreadable, ranked
from talweg.data.wording import counted
from talweg.errors import DataError, TalwegError
from talweg.progress import Progress
from talweg.training import Model
from talweg.training.predictor import Predictions
from talweg.values import Array
from talweg_app.controllers.runs import MODEL_TIP
from talweg_app.document import Moment
from talweg_app.panels.panel import Panel, Surroundings
from talweg_app.widgets.bars import Bars, probability_bars
from talweg_app.widgets.basics import Choice, button, described, label, tooltip
from talweg_app.widgets.cells import CellsView, figure
from talweg_app.widgets.layouts import STRETCH, Scrolling, column, holding, row
from talweg_app.widgets.read_options import InterpretationButtons, ReadOptionsForm
from talweg_app.workers import Worker

_MOST_TYPED = 200  # columns


class _Result(NamedTuple):
    columns: dict[str, Array]
    notes: tuple[str, ...]
    sheets: Sequence[str]
    problem: TalwegError | None = None  # with a table that was read, but does not suit the network


class TypedRow(QWidget):
    """A field for each input column."""

    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.fields: dict[str, QLineEdit] = {}
        self._encoder: Encoder | None = None
        self._rows = QFormLayout(self, verticalSpacing=3)
        self._rows.setContentsMargins(0, 0, 4, 0)

    def cells(self) -> dict[str, list[str]]:
        return {name: [field.text()] for name, field in self.fields.items()}

    def ask_for(self, encoder: Encoder) -> None:
        """What was typed stays, in the columns that are still there."""
        if encoder == self._encoder:
            return
        self._encoder, typed, self.fields = encoder, self.cells(), {}
        while self._rows.rowCount():
            self._rows.removeRow(0)
        for code in encoder.inputs if len(encoder.inputs) <= _MOST_TYPED else ():
            if isinstance(code, ArrayEncoding):
                continue
            editor: QWidget
            if isinstance(code, CategoryEncoding):
                editor = box = Choice({name: name for name in code.labels}).shrinkable()
                box.setEditable(True)
                box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
                field = box.lineEdit() or QLineEdit()
            else:
                editor = field = QLineEdit("" if code.kind == "date" else f"{code.fill:.12g}")
            field.setPlaceholderText("yyyy-mm-dd" if code.kind == "date" else "missing")
            field.setText(typed.get(code.column, [field.text()])[0])
            field.textChanged.connect(self.edited)
            self.fields[code.column] = field
            name = label(code.column if len(code.column) <= 18 else f"{code.column[:17]}…")
            name.setToolTip(tooltip(code.column))
            tip = f"{code.column}\nLeave it empty for a missing value."
            self._rows.addRow(name, described(editor, code.column, tip))


class PredictPanel(Panel):
    def __init__(self, around: Surroundings) -> None:
        super().__init__()
        self.source: TableFile | None = None
        self._content: bytes | None = None
        self._drawn: dict[str, Array] = {}
        self._sheets: Sequence[str] = ()
        self._typing, self.reading = Worker("predicting a row", self), Worker("predicting", self)
        around.watch(self.reading, "Predicting…")
        self.mode = described(Choice().shrinkable(), "Predict for", "A typed row, or a file.")
        self.open = button(
            "A file…", "Predict for each row of a table.", around.choose_rows_to_predict
        )
        self.save = button("Save…", "Save the predictions as CSV.", around.save_predictions)
        tip = "Say how to read the file: its sheet, encoding, decimal mark and more."
        self.how_to_read = button("Reading…", tip, self._choose_view)
        self.how_to_read.setCheckable(True)
        self.answers, self.form = InterpretationButtons(), ReadOptionsForm()
        self.typed, self.bars = TypedRow(), Bars("Probabilities")
        self.answer, self.notes = label(style="heading", wrap=True), label(style="muted", wrap=True)
        self.cells = CellsView("Predictions", "One line for each row of the file, in its order.")
        asking = row(Scrolling(self.typed), column(self.answer, self.bars), spacing=8)
        asking.setStretch(0, 1)
        asking.setStretch(1, 1)
        self._views = QStackedWidget()
        self._views.addWidget(holding(asking))
        self._views.addWidget(self.cells)
        self._views.addWidget(Scrolling(holding(column(self.answers, self.form, STRETCH))))
        controls = row(self.mode, STRETCH, self.open, self.how_to_read, self.save, spacing=4)
        controls.setStretch(0, 3)
        self.whose = described(label(style="muted"), "The model", MODEL_TIP)
        self.lay_out([controls], self.whose, self._views, self.notes)
        self.mode.changed.connect(self.refresh)
        self.typed.edited.connect(self.refresh)
        self.answers.chosen.connect(self._answer)
        self.form.edited.connect(self._read_with)
        self.form.refused.connect(self._note)
        self.cells.refused.connect(self._note)

    def use_file(self, source: TableFile, content: bytes | None = None) -> None:
        """Pasted cells come with their `content`."""
        self.source, self._content, self._sheets = source, content, ()
        self.how_to_read.setChecked(False)
        self.form.show_value(source.options)
        self._offer_modes()
        self.mode.show_value("file")
        self.refresh()

    def show_moment(self, moment: Moment) -> None:
        """Only the model counts here, whichever run and epoch the other panels show."""
        live = moment.chosen_is_live
        super().show_moment(moment if live else Moment(chosen=moment.chosen))

    def draw(self, moment: Moment) -> None:
        chosen, live = moment.chosen, moment.chosen_is_live
        if not (live and self.mode.value == "typed"):
            self._typing.cancel()
        self.reading.cancel()
        if chosen is None:
            self.say("Press Train, then type a row here, or choose a file, to get predictions.")
            return
        model = chosen.snapshot.model()
        self.whose.setText(f"★ The model: {chosen.name}")
        self.typed.ask_for(model.encoder)
        self._offer_modes()
        for_file = self.mode.value == "file"
        self._choose_view()
        self.how_to_read.setVisible(for_file)
        self.save.setVisible(for_file)
        if self.source and for_file and live:
            self._show_nothing("The file's predictions follow when training pauses or ends.")
        elif self.source and for_file:
            self._show_nothing(f"Reading {self.source.title}…")
            job = partial(_predict_file, model, self.source, self._content)
            self.reading.request(job, self._show_file, self._refuse_file)
        elif len(self.typed.fields) == len(model.encoder.inputs):
            typed = partial(_predict_row, model, self.typed.cells())
            self._typing.request(
                typed, self._show_row, self._refuse, rest=moment.live_rest if live else None
            )
        else:
            self._show_nothing("There are too many inputs to type. Choose a file.")
        self.reveal()

    def columns(self) -> dict[str, Array]:
        return self._drawn

    def _offer_modes(self) -> None:
        file = {"file": self.source.title} if self.source else {}
        self.mode.offer({"typed": "A typed row", **file})

    def _choose_view(self) -> None:
        self._views.setCurrentIndex(
            1 + self.how_to_read.isChecked() if self.mode.value == "file" else 0
        )

    def _answer(self, option: str, value: object) -> None:
        assert self.source
        self._read_with(self.source.options.with_option(option, value))

    def _read_with(self, options: ReadOptions) -> None:
        assert self.source
        self.source = self.source.replace(options=options)
        self.how_to_read.setChecked(False)  # a refusal opens it again
        self._show_options(self._sheets)
        self.refresh()

    def _show_options(self, sheets: Sequence[str]) -> None:
        assert self.source
        self._sheets = sheets
        self.form.show_value(self.source.options, sheets)

    def _show_row(self, prediction: Predictions) -> None:
        answers, self._drawn = prediction.answers, prediction.columns()
        self.answer.setText("\n".join(f"{a.target}: {figure(a.spelled[0])}" for a in answers))
        bars = [
            probability_bars(answer.classes, answer.probabilities[0].tolist())
            for answer in answers
            if answer.probabilities is not None
        ]
        self.bars.show_bars(bars[0] if bars else [])
        self._note(*ranked(prediction.notes))

    def _show_file(self, result: _Result) -> None:
        self._show_options(result.sheets)
        if result.problem:
            self._refuse_file(result.problem)
            return
        self._drawn, notes = result.columns, result.notes
        rows = len(self._drawn["prediction"])
        self.cells.show_columns({"row": range(1, rows + 1), **self._drawn})
        self.save.setEnabled(True)
        self._note(f"Predicted {counted(rows, 'row')}.", *notes)

    def _refuse(self, problem: TalwegError) -> None:
        self._show_nothing(str(problem))

    def _refuse_file(self, problem: TalwegError) -> None:
        self._refuse(problem)
        if isinstance(problem, Unreadable):
            self._show_options(problem.sheets)
        if isinstance(problem, Ambiguous):
            self.answers.offer(problem.answers)
            self.how_to_read.setChecked(True)
            self._choose_view()

    def _show_nothing(self, reason: str) -> None:
        self.answers.offer(())
        self._drawn = {}
        self.answer.clear()
        self.bars.show_bars([])
        self.cells.show_columns({})
        self.save.setEnabled(False)
        self._note(reason)

    def _note(self, *notes: str) -> None:
        more = [f"And {len(notes) - 3} more: point here to read them."] if len(notes) > 3 else []
        self.notes.setText(" ".join([*notes[:3], *more]))
        self.notes.setToolTip(tooltip("\n".join(notes[:40])))
        self.notes.setVisible(bool(notes))


def _predict_row(model: Model, cells: dict[str, list[str]], progress: Progress) -> Predictions:
    return model.predict_table(table_from(cells, model.encoder), progress)


def _predict_file(
    model: Model, source: TableFile, content: bytes | None, progress: Progress
) -> _Result:
    table = load_for(model.encoder, source, progress, content)
    try:
        prediction = model.predict_table(table, progress)
    except DataError as problem:  # another of its sheets may be the one meant
        return _Result({}, (), table.sheets, problem)
    return _Result(
        prediction.columns(), tuple(ranked((*prediction.notes, *table.notes))), table.sheets
    )
