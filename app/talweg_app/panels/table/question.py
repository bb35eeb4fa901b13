"""The page shown for a table that was refused: why, how the file begins, and how to go on."""

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from talweg.data import ReadOptions
from talweg_app.controllers.importing import Importer
from talweg_app.widgets.basics import button, described, label
from talweg_app.widgets.layouts import STRETCH, Scrolling, column, holding, row
from talweg_app.widgets.read_options import InterpretationButtons, ReadOptionsForm


class Question(QWidget):
    def __init__(self, importer: Importer) -> None:
        super().__init__()
        self._importer, document = importer, importer.document
        self.message = label(style="heading", wrap=True)
        self.beginning = described(
            QPlainTextEdit(readOnly=True), "The file's first lines", "As they stand in the file."
        )
        self.beginning.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.beginning.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.beginning.setMinimumHeight(1)
        self.answers = InterpretationButtons()
        self.answers.chosen.connect(self._answer)
        self.again = button("Try again", "If you have corrected the file.", self._again)
        self.cancel = button("Cancel", "Keep the data that is in use.", importer.drop_refusal)
        self.form = ReadOptionsForm()
        self.form.edited.connect(self._retry)
        self.form.refused.connect(document.refused)
        left = column(self.message, self.beginning, STRETCH)
        left.setStretchFactor(self.beginning, 1000)
        left.addLayout(row(self.answers, STRETCH, self.again, self.cancel))
        options = holding(column(label("Reading options", "heading"), self.form, STRETCH))
        layout = row(left, Scrolling(options, least_ems=20), margin=10, spacing=14)
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def refresh(self) -> None:
        refusal = self._importer.refusal
        assert refusal
        problem = refusal.problem
        self.message.setText(str(problem))
        if self.beginning.toPlainText() != problem.beginning:
            self.beginning.setPlainText(problem.beginning)
        self.beginning.setVisible(bool(problem.beginning.strip()))
        self.form.show_value(refusal.file.options, problem.sheets)
        self.answers.offer(problem.answers)

    def _answer(self, option: str, value: object) -> None:
        if refusal := self._importer.refusal:
            refusal.retry(refusal.file.options.with_option(option, value))

    def _again(self) -> None:
        if refusal := self._importer.refusal:
            refusal.retry(refusal.file.options)

    def _retry(self, options: ReadOptions) -> None:
        if refusal := self._importer.refusal:
            refusal.retry(options)
