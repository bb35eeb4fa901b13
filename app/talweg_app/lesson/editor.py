"""Writing a lesson. Every change is an undoable edit of the project."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from pydantic import JsonValue
from PySide6.QtWidgets import QMenu, QPlainTextEdit, QPushButton, QWidget

from talweg.errors import TalwegError
from talweg.lessons.measures import FIGURES
from talweg.lessons.schema import Lesson, Page, Setup
from talweg_app.controllers.lessons import LessonController
from talweg_app.document import Document
from talweg_app.widgets.basics import Action, button, described
from talweg_app.widgets.fields import TextBox
from talweg_app.widgets.form import Form
from talweg_app.widgets.layouts import column, row

_PROMPT = "Explain the idea.\n\nPress: …\n\nNotice: …\n\nTry: …"


class LessonEditor(QWidget):
    def __init__(
        self, document: Document, lessons: LessonController, view: Callable[[], JsonValue]
    ) -> None:
        super().__init__()
        self._document, self._lessons, self._view = document, lessons, view
        self.lesson_title = _box("The lesson's title", "It stands above every page.")
        self.page_title = _box("The page's title", "It heads this page.")
        self.setup_name = _box("The chosen network's name", "It labels its row and its run.")
        tip = "Blank lines part paragraphs. A first word with a colon is set in bold."
        self.text = described(QPlainTextEdit(placeholderText=_PROMPT), "The page's text", tip)
        self.text.setTabChangesFocus(True)
        self.repeats = Form(Page, ("repeats", "new_splits", "goal_score", "goal_weights"))
        tip = "Add the network on the canvas, with its data and settings, as a row of this page."
        self.add = button("Add network", tip, self._add_setup)
        self.figures = described(QPushButton("Figures"), "Figures", "What Run works out.")
        self.figures.setMenu(menu := QMenu(self, toolTipsVisible=True))
        self._figures = {
            name: Action(self, f.explained, "", partial(self._toggle_figure, name))
            for name, f in FIGURES.items()
        }
        for action in self._figures.values():
            action.setCheckable(True)
            menu.addAction(action)
        self.more = described(QPushButton("More"), "More", "Pages, panels and rows.")
        self.more.setMenu(menu := QMenu(self, toolTipsVisible=True))
        for title, tip, command in (
            ("Update the &Chosen Network", "From the canvas.", self._update_setup),
            ("&Remove the Chosen Network", "From this page.", self._remove_setup),
            ("&Keep These Panels", "The page opens with them as they are.", self._keep_view),
            ("Delete All R&uns", "So that the file to hand out is small.", self._delete_runs),
            ("&Add a Page", "After this one.", self._add_page),
            ("&Delete This Page", "With its last page, the lesson goes.", self._delete_page),
        ):
            menu.addAction(Action(self, title, tip, command))
        buttons = row(self.add, self.figures, self.more, spacing=3)
        parts = self.lesson_title, self.page_title, self.text, self.repeats
        self.setLayout(column(buttons, *parts, self.setup_name, spacing=4))
        self.lesson_title.edited.connect(self._name_lesson)
        self.page_title.edited.connect(lambda title: self._change("Name the page", title=title))
        self.setup_name.edited.connect(lambda name: self._change_setup("Rename", name=name))
        self.text.textChanged.connect(self._write)
        self.repeats.edited.connect(self._put_page)
        self.repeats.refused.connect(document.refused)

    @property
    def _lesson(self) -> Lesson:
        assert self._document.project.lesson
        return self._document.project.lesson

    @property
    def _page(self) -> Page:
        return self._lesson.pages[self._lessons.number]

    def refresh(self) -> None:
        page = self._page
        self.lesson_title.show_value(self._lesson.title)
        self.page_title.show_value(page.title)
        self.setup_name.setVisible(bool(page.setups))
        self.setup_name.show_value(page.setups[self._lessons.chosen].name if page.setups else "")
        self.repeats.show_value(page)
        if self.text.toPlainText() != page.text:
            self.text.blockSignals(True)
            self.text.setPlainText(page.text)
            self.text.blockSignals(False)
        for name, action in self._figures.items():
            action.setChecked(name in page.figures)

    def _edit(
        self, text: str, change: Callable[[], Lesson | None], streak: Hashable = None
    ) -> None:
        if self._document.project.lesson is None:  # a field lost the focus as the lesson went
            return
        try:
            self._document.edit_lesson(text, change(), streak)
        except TalwegError as refusal:
            self._document.refuse(refusal)

    def _put_page(self, text: str, page: Page, streak: Hashable = None) -> None:
        self._change(text, streak, **dict(page))

    def _change(self, words: str, streak: Hashable = None, /, **changes: Any) -> None:
        at = self._lessons.number

        def changed() -> Lesson:
            return self._lesson.with_pages(at, at + 1, self._page.replace(**changes))

        self._edit(words, changed, streak and ("page", at, streak))

    def _change_setup(self, text: str, **changes: Any) -> None:
        if setups := list(self._lessons.page.setups if self._lessons.page else ()):
            setups[self._lessons.chosen] = setups[self._lessons.chosen].replace(**changes)
            self._change(text, setups=setups)

    def _name_lesson(self, title: str) -> None:
        self._edit("Name the lesson", lambda: self._lesson.replace(title=title))

    def _write(self) -> None:
        self._change("Write", "text", text=self.text.toPlainText())

    def _toggle_figure(self, name: str) -> None:
        figures = self._page.figures
        toggled = [n for n in figures if n != name] if name in figures else [*figures, name]
        self._change("Change the figures", figures=toggled)

    def _add_setup(self) -> None:
        page = self._page
        setup = Setup(name=f"Network {len(page.setups) + 1}", design=self._document.design)
        self._change(
            "Add the network", setups=(*page.setups, setup), view=page.view or self._view()
        )
        self._lessons.choose(len(page.setups))
        self.setup_name.setFocus()
        self.setup_name.selectAll()

    def _update_setup(self) -> None:
        self._change_setup("Update the network", design=self._document.design)

    def _remove_setup(self) -> None:
        others = [s for index, s in enumerate(self._page.setups) if index != self._lessons.chosen]
        self._change("Remove the network", setups=others)

    def _keep_view(self) -> None:
        self._change("Keep the panels", view=self._view())

    def _delete_runs(self) -> None:
        if runs := self._document.project.runs:
            self._lessons.runs.delete(range(len(runs)))

    def _add_page(self) -> None:
        after = self._lessons.number + 1
        self._edit("Add a page", lambda: self._lesson.with_pages(after, after, Page()))
        self._lessons.turn_to(after)

    def _delete_page(self) -> None:
        at, lesson = self._lessons.number, self._lesson
        self._edit(
            "Delete the page",
            lambda: lesson.with_pages(at, at + 1) if len(lesson.pages) > 1 else None,
        )


def _box(name: str, tip: str) -> TextBox:
    box = described(TextBox(), name, tip)
    box.setPlaceholderText(name)
    box.setMaxLength(60)
    return box
