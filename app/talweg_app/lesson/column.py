"""One page of the lesson: its text, its tasks, its figures, and the way to the next."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

from pydantic import JsonValue
from PySide6.QtWidgets import QFrame, QLineEdit, QStackedWidget, QWidget

from talweg.lessons.runner import data_note
from talweg.lessons.schema import Lesson, Page, Place
from talweg_app.controllers.lessons import LessonController
from talweg_app.document import Document
from talweg_app.lesson.editor import LessonEditor
from talweg_app.lesson.figures_table import FiguresTable
from talweg_app.lesson.progress import note_progress
from talweg_app.lesson.tasks import Tasks
from talweg_app.lesson.text import PageText
from talweg_app.theme import colors, theme
from talweg_app.widgets.basics import Action, Caption, button, described, label, tool_button
from talweg_app.widgets.keys import commit_typing
from talweg_app.widgets.layouts import STRETCH, Scrolling, column, holding, row


class LessonColumn(QFrame):
    def __init__(
        self,
        document: Document,
        lessons: LessonController,
        view: Callable[[], JsonValue],
        choose_picture: Callable[[Callable[[Path], object]], None],
    ) -> None:
        super().__init__()
        self._document, self._lessons = document, lessons
        self._new_editor = partial(LessonEditor, document, lessons, view, choose_picture)
        self.setObjectName("card")
        self.title, self.data = Caption(), label(style="muted", wrap=True)
        self.student = QLineEdit(placeholderText="Your name", maxLength=200)
        described(self.student, "Your name", "It is saved in the file that you hand in.")
        self.text, self.tasks = PageText(), Tasks(document, lessons)
        self.table = FiguresTable(document, lessons)
        self.editing = Action(self, "Edit", "Write this lesson.", self.refresh, icon_name="edit")
        self.editing.setCheckable(True)
        self.back = Action(
            self, "Back", "The page before.", partial(self._turn, -1), "PgUp", icon_name="back"
        )
        self.next = Action(
            self, "Next", "The page after.", partial(self._turn, 1), "PgDown", icon_name="next"
        )
        self.place = label(style="muted")
        tip = "Train each network here, with any changes that you have made to it."
        self.running = Action(self, "&Run the Page", tip, self._run, "F7")
        self.run = button("Run", "", self.running.trigger)
        self.run.setToolTip(self.running.toolTip())
        self.run.setObjectName("primary")
        tip = "Put the lesson's own network back in this row. Your runs stay, and Undo works."
        self.start_over = button("Start over", tip, lessons.start_over)
        self._reading = Scrolling(holding(column(self.text, self.tasks, STRETCH, spacing=2)))
        self._pages = QStackedWidget()
        self._pages.addWidget(self._reading)
        self.turners = tool_button(self.back), tool_button(self.next)
        self._pencil, (back, forth) = tool_button(self.editing), self.turners
        turning = row(self.run, self.start_over, STRETCH, back, self.place, forth, spacing=2)
        parts = row(self.title, self._pencil), self.student, self._pages, self.table, self.data
        self.setLayout(layout := column(*parts, turning, margin=8, spacing=4))
        layout.setStretchFactor(self._pages, 1)
        self.student.textEdited.connect(self._name_student)
        lessons.changed.connect(self.refresh)
        for signal in (lessons.changed, document.answers_changed):
            signal.connect(partial(note_progress, document, lessons))
        theme().changed.connect(self.refresh)
        document.replaced.connect(partial(self.editing.setChecked, False))
        document.turned.connect(self._start_at_the_top)

    @cached_property
    def editor(self) -> LessonEditor:
        self._writing = Scrolling(editor := self._new_editor())
        self._pages.addWidget(self._writing)
        return editor

    def write(self) -> None:
        """Opens the editor, on a new lesson if the project has none."""
        document = self._document
        self.editing.setChecked(True)
        if document.project.lesson is None:
            document.edit_lesson("Start a lesson", Lesson(pages=(Page(own=document.design),)))
        self.refresh()
        self.editor.lesson_title.setFocus()

    def refresh(self) -> None:
        document = self._document
        lesson, page, number = document.project.lesson, document.page, document.place.page
        self.setVisible(lesson is not None)
        self.back.setEnabled(number > 0)
        self.next.setEnabled(lesson is not None and number + 1 < len(lesson.pages))
        self.running.setEnabled(page is not None and bool(page.setups))
        document.is_writing = self.editing.isChecked()
        if lesson is None or page is None:
            return
        self.setMinimumWidth(round(min(320 * theme().scale, 0.28 * self.window().width())))
        self.run.setEnabled(self.running.isEnabled())
        self.start_over.setVisible(bool((setup := self._lessons.setup) and setup.is_changed))
        self._pencil.setVisible(not lesson.is_handout)
        self.student.setVisible(lesson.has_tasks and not document.is_writing)
        if self.student.text() != document.project.answers.student:
            self.student.setText(document.project.answers.student)
        self.title.say((lesson.title, colors().accent))
        self.place.setText(f"{number + 1} of {len(lesson.pages)}")
        in_panels = "one" if page.new_splits else "them all"
        repeats = f" Over {page.repeats} repeats; the panels show {in_panels}." * (page.repeats > 1)
        self.data.setText(f"Data: {data_note(page)}.{repeats}" if page.setups else "")
        shown: QWidget = self._reading
        if document.is_writing:
            self.editor.refresh()
            shown = self._writing
        else:
            self.text.show_page(page.title, page.text, lesson.pictures)
            self.tasks.refresh()
        self._pages.setCurrentWidget(shown)
        self.table.refresh()

    def _run(self) -> None:
        commit_typing()
        self._lessons.run()

    def _name_student(self, name: str) -> None:
        self._document.answer(self._document.project.answers.replace(student=name))

    def _start_at_the_top(self, before: Place) -> None:
        if before.page != self._document.place.page:
            self._reading.verticalScrollBar().setValue(0)

    def _turn(self, by: int) -> None:
        commit_typing()
        self._lessons.turn_to(self._document.place.page + by)
