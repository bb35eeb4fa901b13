"""Writing a lesson. Every change is an undoable edit of the project."""

import hashlib
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import JsonValue
from PySide6.QtWidgets import QMenu, QPlainTextEdit, QPushButton, QWidget

from talweg.errors import TalwegError
from talweg.lessons.measures import FIGURES
from talweg.lessons.schema import Lesson, Page, Place, Setup
from talweg_app.controllers.lessons import LessonController
from talweg_app.document import Document
from talweg_app.lesson.task_editor import TaskEditor
from talweg_app.lesson.text import stored_picture
from talweg_app.widgets.basics import Action, button, described
from talweg_app.widgets.fields import TextBox
from talweg_app.widgets.form import Form
from talweg_app.widgets.layouts import column, row
from talweg_app.workers import Worker

_PROMPT = "Explain the idea.\n\nPress: …\n\nNotice: …\n\nTry: …"


class LessonEditor(QWidget):
    def __init__(
        self,
        document: Document,
        lessons: LessonController,
        view: Callable[[], JsonValue],
        choose_picture: Callable[[Callable[[Path], object]], None],
    ) -> None:
        super().__init__()
        self._document, self._lessons, self._view = document, lessons, view
        self.lesson_title = _box("The lesson's title", "It stands above every page.")
        self.page_title = _box("The page's title", "It heads this page.")
        self.setup_name = _box("The chosen network's name", "It labels its row and its run.")
        tip = "Markdown, with LaTeX between dollar signs. A first word with a colon is set in bold."
        self.text = described(QPlainTextEdit(placeholderText=_PROMPT), "The page's text", tip)
        self.text.setTabChangesFocus(True)
        self.text.setMinimumHeight(9 * self.fontMetrics().height())
        self.repeats = Form(Page, ("repeats", "new_splits", "advises"))
        self.tasks, self._storing = TaskEditor(self._change), Worker("storing a picture", self)
        tip = "Add the network on the canvas, with its data and settings, as a row of this page."
        self.add = button("Add network", tip, self._add_setup)
        self.figures = described(
            QPushButton("Figures"), "Figures", "The figures that Run measures for each network."
        )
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
            ("Add a &Picture…", "It is stored in the file.", partial(choose_picture, self._store)),
            ("&Add a Page", "After this one.", self._add_page),
            ("&Delete This Page", "Deleting the last page removes the lesson.", self._delete_page),
        ):
            menu.addAction(Action(self, title, tip, command))
        buttons = row(self.add, self.figures, self.more, spacing=3)
        parts = self.lesson_title, self.page_title, self.text, self.setup_name, self.repeats
        self.setLayout(layout := column(buttons, *parts, self.tasks, spacing=4))
        layout.setStretchFactor(self.text, 1)
        self.lesson_title.edited.connect(self._name_lesson)
        self.page_title.edited.connect(lambda title: self._change("Name the page", title=title))
        self.setup_name.edited.connect(lambda name: self._change_setup("Rename", name=name))
        self.text.textChanged.connect(self._write)
        self.repeats.edited.connect(self._put_page)
        self.repeats.refused.connect(document.refused)
        self.tasks.refused.connect(document.refused)

    @property
    def _lesson(self) -> Lesson:
        assert self._document.project.lesson
        return self._document.project.lesson

    @property
    def _page(self) -> Page:
        return self._lesson.pages[self._document.place.page]

    def refresh(self) -> None:
        page = self._page
        self.lesson_title.show_value(self._lesson.title)
        self.page_title.show_value(page.title)
        self.setup_name.setVisible(bool(page.setups))
        self.setup_name.show_value(setup.name if (setup := self._lessons.setup) else "")
        self.tasks.show_page(page)
        self.repeats.show_value(page)
        if self.text.toPlainText() != page.text:
            self.text.blockSignals(True)
            self.text.setPlainText(page.text)
            self.text.blockSignals(False)
        for name, action in self._figures.items():
            action.setChecked(name in page.figures)

    def _edit(
        self,
        text: str,
        change: Callable[[], Lesson | None],
        streak: Hashable = None,
        place: Place | None = None,
    ) -> None:
        if self._document.project.lesson is None:  # a field lost the focus as the lesson went
            return
        try:
            self._document.edit_lesson(text, change(), streak, place)
        except TalwegError as refusal:
            self._document.refuse(refusal)

    def _with_page(self, page: Page) -> Lesson:
        at = self._document.place.page
        return self._lesson.with_pages(at, at + 1, page)

    def _put_page(self, text: str, page: Page, streak: Hashable = None) -> None:
        self._change(text, streak, **dict(page))

    def _change(self, words: str, streak: Hashable = None, /, **changes: Any) -> None:
        streak = streak and ("page", self._document.place.page, streak)
        self._edit(words, lambda: self._with_page(self._page.replace(**changes)), streak)

    def _change_setup(self, text: str, **changes: Any) -> None:
        if setup := self._lessons.setup:
            page = self._page.with_setup(self._document.place.row, setup.replace(**changes))
            self._put_page(text, page)

    def _name_lesson(self, title: str) -> None:
        self._edit("Name the lesson", lambda: self._lesson.replace(title=title))

    def _write(self) -> None:
        self._change("Write", "text", text=self.text.toPlainText())

    def _store(self, path: Path) -> None:
        self._storing.request(lambda _: stored_picture(str(path)), partial(self._add_picture, path))

    def _add_picture(self, path: Path, content: str) -> None:
        if not content:
            self._document.refused.emit(f"{path.name} is not a picture that Talweg can read.")
            return
        name = f"picture-{hashlib.sha256(content.encode()).hexdigest()[:8]}"
        self._edit(
            "Add a picture",
            lambda: self._lesson.replace(pictures=self._lesson.pictures | {name: content}),
        )
        self.text.insertPlainText(f"\n\n![A picture]({name})\n\n")

    def _toggle_figure(self, name: str) -> None:
        figures = self._page.figures
        toggled = [n for n in figures if n != name] if name in figures else [*figures, name]
        self._change("Change the figures", figures=toggled)

    def _add_setup(self) -> None:
        """The edits on the canvas move from the row that they were made in to a new one."""
        page, place = self._page, self._document.place
        new = Setup(name=f"Network {len(page.setups) + 1}", design=self._document.design)
        if setup := self._lessons.setup:
            page = page.with_setup(place.row, setup.replace(own=None))
        changes = {"setups": (*page.setups, new), "own": None, "view": page.view or self._view()}
        last = place._replace(row=len(page.setups))
        self._edit("Add the network", lambda: self._with_page(page.replace(**changes)), None, last)
        self.setup_name.setFocus()
        self.setup_name.selectAll()

    def _update_setup(self) -> None:
        self._change_setup("Update the network", design=self._document.design, own=None)

    def _remove_setup(self) -> None:
        self._put_page("Remove the network", self._page.with_setup(self._document.place.row))

    def _keep_view(self) -> None:
        self._change("Keep the panels", view=self._view())

    def _add_page(self) -> None:
        after = self._document.place.page + 1
        added = partial(self._lesson.with_pages, after, after, Page())
        self._edit("Add a page", added, None, Place(after))

    def _delete_page(self) -> None:
        at, lesson = self._document.place.page, self._lesson
        self._edit(
            "Delete the page",
            lambda: lesson.with_pages(at, at + 1) if len(lesson.pages) > 1 else None,
        )


def _box(name: str, tip: str) -> TextBox:
    box = described(TextBox(), name, tip)
    box.setPlaceholderText(name)
    box.setMaxLength(60)
    return box
