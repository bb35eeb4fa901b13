"""A page's goals and questions, as a lecturer sets them."""

from collections.abc import Callable
from functools import partial
from typing import Any, get_args

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from talweg.errors import TalwegError
from talweg.lessons.goals import Bound, Goal, subjects
from talweg.lessons.questions import Question, numbers_in
from talweg.lessons.schema import Page
from talweg_app.widgets.basics import Action, Choice, button, described, label, tool_button
from talweg_app.widgets.fields import TextBox
from talweg_app.widgets.form import Form
from talweg_app.widgets.layouts import STRETCH, column, row


class _Entry(QWidget):
    """A goal or a question. It proposes another in its place, or none."""

    proposed = Signal(object)
    refused = Signal(str)

    def remover(self, name: str) -> QWidget:
        remove = partial(self.proposed.emit, None)
        self.remove = tool_button(Action(self, name, f"{name}.", remove, icon_name="close"))
        return self.remove

    def show_value(self, value: Any) -> None:
        raise NotImplementedError


class GoalEntry(_Entry):
    def __init__(self) -> None:
        super().__init__()
        self._goal = Goal()
        titles = {key: each.title for key, each in subjects().items()}
        tip = "The score is the accuracy or R² on the validation rows of the page's first network."
        self.subject = described(Choice(titles).shrinkable(), "Goal on", tip)
        self.subject.setMaxVisibleItems(20)
        self.subject.setStyleSheet("combobox-popup: 0")  # a list that scrolls
        self.bound = described(
            Choice({x: x.replace("_", " ") for x in get_args(Bound)}), "Bound", ""
        )
        self.number, self.choice = (
            described(TextBox(), "Value", ""),
            described(Choice(), "Value", ""),
        )
        self.number.setMaximumWidth(4 * self.fontMetrics().height())
        parts = self.subject, self.bound, self.number, self.choice
        self.setLayout(layout := row(*parts, self.remover("Remove this goal"), spacing=2))
        layout.setStretch(0, 1)
        self.subject.changed.connect(lambda: self.proposed.emit(Goal.on(self.subject.value)))
        self.bound.changed.connect(lambda: self._propose(bound=self.bound.value))
        self.choice.changed.connect(lambda: self._propose(value=self.choice.value))
        self.number.edited.connect(lambda text: self._propose(value=(*numbers_in(text), text)[0]))

    def show_value(self, value: Goal) -> None:
        self._goal, choices = value, subjects()[value.subject].choices
        self.subject.show_value(value.subject)
        self.bound.show_value(value.bound)
        self.choice.offer(choices)
        self.choice.show_value(value.value)
        self.number.show_value("" if choices else f"{value.value:.12g}")
        for widget in (self.bound, self.number, self.choice):
            widget.setVisible(bool(choices) == (widget is self.choice))

    def _propose(self, **changes: object) -> None:
        try:
            self.proposed.emit(self._goal.replace(**changes))
        except TalwegError as problem:
            self.show_value(self._goal)
            self.refused.emit(str(problem))


class QuestionEntry(_Entry):
    def __init__(self) -> None:
        super().__init__()
        self.form, self.fault = Form(Question), label(style="muted", wrap=True)
        self.setLayout(column(top := row(self.form, spacing=2), self.fault, spacing=2))
        top.addWidget(self.remover("Remove this question"), 0, Qt.AlignmentFlag.AlignTop)
        self.setContentsMargins(0, 6, 0, 0)
        self.form.edited.connect(lambda _, question, __: self.proposed.emit(question))
        self.form.refused.connect(self.refused)

    def show_value(self, value: Question) -> None:
        self.form.show_value(value)
        self.fault.setText(value.fault)
        self.fault.setVisible(bool(value.fault))


class TaskEditor(QWidget):
    """`change` makes an edit, from its name and the page's fields that change."""

    refused = Signal(str)

    def __init__(self, change: Callable[..., None]) -> None:
        super().__init__()
        self._change, self._page = change, Page()
        self.entries: dict[str, list[_Entry]] = {"goals": [], "questions": []}
        self._columns = {name: column(spacing=2) for name in self.entries}
        tip = "One of the student's runs must meet all the page's goals."
        self.add_goal = button("Add a goal", tip, partial(self._add, "goals", Goal))
        tip = "Ask for a number, a choice or a few sentences."
        self.add_question = button("Add a question", tip, partial(self._add, "questions", Question))
        adding = row(self.add_goal, self.add_question, STRETCH, spacing=3)
        self.setLayout(column(*self._columns.values(), adding, spacing=4))

    def show_page(self, page: Page) -> None:
        self._page = page
        for name, entries in self.entries.items():
            values = getattr(page, name)
            while len(entries) < len(values):
                entry: _Entry = GoalEntry() if name == "goals" else QuestionEntry()
                entries.append(entry)
                entry.proposed.connect(partial(self._put, name, len(entries) - 1))
                entry.refused.connect(self.refused)
                self._columns[name].addWidget(entry)
            for index, entry in enumerate(entries):
                entry.setVisible(index < len(values))
                if index < len(values):
                    entry.show_value(values[index])

    def _add(self, name: str, kind: Callable[[], object]) -> None:
        self._put(name, len(getattr(self._page, name)), kind())

    def _put(self, name: str, index: int, value: object) -> None:
        values = list(getattr(self._page, name))
        values[index : index + 1] = [] if value is None else [value]
        self._change(f"Change the {name}", **{name: values})
