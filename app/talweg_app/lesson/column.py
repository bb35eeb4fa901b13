"""One page of the lesson: its text, its figures, and the way to the next."""

import html
import re
from collections.abc import Callable
from functools import cached_property, partial

from pydantic import JsonValue
from PySide6.QtWidgets import QFrame, QStackedWidget, QTextBrowser, QWidget

from talweg.lessons.goals import check_goal
from talweg.lessons.runner import data_note
from talweg_app.controllers.lessons import LessonController
from talweg_app.document import Document
from talweg_app.lesson.editor import LessonEditor
from talweg_app.lesson.figures_table import FiguresTable
from talweg_app.theme import colors, theme
from talweg_app.widgets.basics import Action, Caption, button, described, label, tool_button
from talweg_app.widgets.layouts import STRETCH, column, row

_LEAD = re.compile(r"^\w{1,12}:")  # as in "Notice:"


class LessonColumn(QFrame):
    def __init__(
        self, document: Document, lessons: LessonController, view: Callable[[], JsonValue]
    ) -> None:
        super().__init__()
        self._document, self._lessons = document, lessons
        self.setObjectName("card")
        self.title, self.data = Caption(), label(style="muted", wrap=True)
        self.goal = label(wrap=True)
        self.text = described(QTextBrowser(openLinks=False), "The lesson's text", "")
        self.text.setFrameShape(QFrame.Shape.NoFrame)
        self.text.document().setDocumentMargin(2)
        self.table, self._view = FiguresTable(lessons), view
        self.editing = Action(self, "Edit", "Write this lesson.", self.refresh, icon_name="edit")
        self.editing.setCheckable(True)
        self.back = Action(
            self, "Back", "The page before.", partial(self._turn, -1), "PgUp", icon_name="back"
        )
        self.next = Action(
            self, "Next", "The page after.", partial(self._turn, 1), "PgDown", icon_name="next"
        )
        self.place = label(style="muted")
        self.running = Action(self, "&Run the Page", "Train each network here.", lessons.run, "F7")
        self.run = button("Run", "", self.running.trigger)
        self.run.setToolTip(self.running.toolTip())
        self.run.setObjectName("primary")
        self._pages = QStackedWidget()
        self._pages.addWidget(self.text)
        self.turners = tool_button(self.back), tool_button(self.next)
        turning = row(self.run, STRETCH, self.turners[0], self.place, self.turners[1], spacing=2)
        heading = row(self.title, tool_button(self.editing))
        parts = heading, self._pages, self.table, self.goal, self.data, turning
        layout = column(*parts, margin=8, spacing=4)
        layout.setStretchFactor(self._pages, 1)
        self.setLayout(layout)
        self._html = ""
        lessons.changed.connect(self.refresh)
        theme().changed.connect(self.refresh)
        document.runs_changed.connect(self._show_goal)
        document.replaced.connect(partial(self.editing.setChecked, False))

    @cached_property
    def editor(self) -> LessonEditor:
        self._pages.addWidget(editor := LessonEditor(self._document, self._lessons, self._view))
        return editor

    def refresh(self) -> None:
        lesson, page, number = (
            self._document.project.lesson,
            self._lessons.page,
            self._lessons.number,
        )
        self.setVisible(lesson is not None)
        self.back.setEnabled(number > 0)
        self.next.setEnabled(lesson is not None and number + 1 < len(lesson.pages))
        self.running.setEnabled(page is not None and bool(page.setups))
        if lesson is None or page is None:
            return
        self.setMinimumWidth(round(min(320 * theme().scale, 0.28 * self.window().width())))
        self.run.setEnabled(self.running.isEnabled())
        self.title.say((lesson.title, colors().accent))
        self.place.setText(f"{number + 1} of {len(lesson.pages)}")
        in_panels = "one" if page.new_splits else "them all"
        repeats = (
            f" Over {page.repeats} repeats; the panels show {in_panels}."
            if page.repeats > 1
            else ""
        )
        self.data.setText(f"Data: {data_note(page)}.{repeats}" if page.setups else "")
        shown: QWidget = self.editor if self.editing.isChecked() else self.text
        self._pages.setCurrentWidget(shown)
        if self.editing.isChecked():
            self.editor.refresh()
        if (text := _as_html(page.title, page.text)) != self._html:
            self._html = text
            self.text.setHtml(text)
        self.table.refresh()
        self._show_goal()

    def _show_goal(self) -> None:
        page, model = self._lessons.page, self._document.project.chosen_run
        verdict = check_goal(page, model.snapshot if model else None) if page else None
        self.goal.setVisible(bool(verdict))
        if verdict:
            self.goal.setText(("✓ " if verdict.met else "") + verdict.message)

    def _turn(self, by: int) -> None:
        self._lessons.turn_to(self._lessons.number + by)


def _as_html(title: str, text: str) -> str:
    """A page as HTML. Blank lines separate paragraphs, and a first word with a colon is bold."""
    lead = f"<b style='color: {colors().accent}'>\\g<0></b>"
    paragraphs = (html.escape(each.strip()) for each in re.split(r"\n\s*\n", text))
    body = (_LEAD.sub(lead, each).replace("\n", "<br>") for each in paragraphs)
    heading = f"<h3 style='margin: 0'>{html.escape(title)}</h3>"
    return heading + "".join(f"<p style='margin: 7px 0 0 0'>{each}</p>" for each in body)
