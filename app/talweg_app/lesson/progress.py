"""Remembers, on this computer, which pages of the course have been done."""

from typing import cast

from PySide6.QtCore import QSettings

from talweg.lessons.schema import Lesson, Page
from talweg_app.controllers.lessons import LessonController
from talweg_app.document import Document

_KEY = "pages done"


def _done() -> list[str]:
    return cast(list[str], QSettings().value(_KEY, [], list))


def _name(lesson: Lesson, page: Page) -> str:
    return f"{lesson.title}: {page.title}"


def pages_done(lesson: Lesson) -> int:
    """How many of a lesson's pages have been done."""
    done = _done()
    return sum(_name(lesson, page) in done for page in lesson.pages)


def forget_progress() -> None:
    QSettings().remove(_KEY)


def note_progress(document: Document, lessons: LessonController) -> None:
    """Marks the open page as done, once it has been run.

    A page of a homework is done once its goals are met and its questions are answered.
    """
    lesson, page, given = document.project.lesson, document.page, document.project.answers.given
    if lesson is None or page is None:
        return
    is_done = all(map(lessons.figures_of, page.setups))
    if lesson.is_handout and (page.goals or page.questions):
        is_met = (verdict := lessons.verdict) is None or verdict.met
        is_done = is_met and all(question.id in given for question in page.questions)
    if is_done and (name := _name(lesson, page)) not in (done := _done()):
        QSettings().setValue(_KEY, [*done, name])
