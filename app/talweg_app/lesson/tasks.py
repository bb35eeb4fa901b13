"""A page's goals and questions, as a student meets them."""

from functools import partial

from PySide6.QtWidgets import QButtonGroup, QLineEdit, QPlainTextEdit, QRadioButton, QWidget

from talweg.lessons.questions import LONGEST_ANSWER, Question, numbers_in
from talweg_app.controllers.lessons import LessonController
from talweg_app.document import Document
from talweg_app.theme import colors
from talweg_app.widgets.basics import described, label
from talweg_app.widgets.layouts import column, holding, row


class QuestionField(QWidget):
    """One question, with the place for its answer. Each keystroke is kept in the project."""

    def __init__(self, document: Document, question: Question, number: int) -> None:
        super().__init__()
        self._document, self.question = document, question
        given = document.project.answers.given.get(question.id, "")
        self.remark = label(style="muted", wrap=True)
        self.buttons = QButtonGroup(self)
        self.field: QWidget
        if question.kind == "choice":
            self.field = holding(
                column(*map(partial(self._option, given), question.choices), spacing=2)
            )
        elif question.kind == "number":
            self.field = line = QLineEdit(given, placeholderText="A number", maxLength=60)
            line.textEdited.connect(self._answer)
        else:
            self.field = text = QPlainTextEdit(given, placeholderText="A few sentences")
            text.setTabChangesFocus(True)
            text.setFixedHeight(5 * self.fontMetrics().height())
            text.textChanged.connect(lambda: self._answer(text.toPlainText()))
        described(self.field, question.prompt, "")
        prompt = label(f"{number}. {question.prompt}", "heading", wrap=True)
        self.setLayout(column(prompt, self.field, self.remark, spacing=3))
        self._remark_on(given)

    def _option(self, given: str, choice: str) -> QWidget:
        button, words = QRadioButton(), label(choice, wrap=True)  # a button's text cannot wrap
        described(button, choice, "").setChecked(choice == given)
        button.clicked.connect(lambda: self._answer(choice))
        self.buttons.addButton(button)
        words.mouseReleaseEvent = lambda event: button.click()  # type: ignore[method-assign]
        layout = row(button, words, spacing=4)
        layout.setStretch(1, 1)
        return holding(layout)

    def _answer(self, text: str) -> None:
        self._document.answer(self._document.project.answers.with_answer(self.question, text))
        self._remark_on(text)

    def _remark_on(self, text: str) -> None:
        question, remark = self.question, ""
        if len(text) > LONGEST_ANSWER:
            remark = f"Only the first {LONGEST_ANSWER:,} characters are kept."
        elif text.strip() and question.kind == "number" and not numbers_in(text):
            remark = "Give the number alone, such as 0.25."
        elif question.is_marked and question.accepts(text):  # never in a copy that is handed out
            remark = "✓ That is right."
        self.remark.setText(remark)
        self.remark.setVisible(bool(remark))


class Tasks(QWidget):
    def __init__(self, document: Document, lessons: LessonController) -> None:
        super().__init__()
        self._document, self._lessons = document, lessons
        self.verdict, self.goals = label(style="heading", wrap=True), label(wrap=True)
        self.fields: list[QuestionField] = []
        self._layout, self._built = column(self.verdict, self.goals, margin=2), object()
        self.setLayout(self._layout)
        document.opened.connect(self._forget)

    def refresh(self) -> None:
        page, verdict = self._lessons.page, self._lessons.verdict
        for widget in (self.verdict, self.goals):
            widget.setVisible(verdict is not None)
        if verdict:
            tint = f"color: {colors().test if verdict.met else colors().text}"
            if tint != self.verdict.styleSheet():
                self.verdict.setStyleSheet(tint)
            self.verdict.setText(verdict.headline)
            lines = (f"{'✓' if is_met else '○'} {words}" for is_met, words in verdict.lines)
            self.goals.setText("\n".join(lines))
        questions = page.questions if page else ()
        if (wanted := (questions, self.fontMetrics().height())) != self._built:
            self._built = wanted
            for field in self.fields:
                field.hide()
                field.deleteLater()
            self.fields = [QuestionField(self._document, q, n) for n, q in enumerate(questions, 1)]
            for field in self.fields:
                self._layout.addWidget(field)

    def _forget(self) -> None:
        self._built = object()
        self.refresh()
