"""Turns the pages of the project's lesson, and runs them."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from talweg.files import KeptRun
from talweg.lessons.measures import Found
from talweg.lessons.runner import Outcome, at_hand, designs_of, run_page
from talweg.lessons.schema import Page, Setup
from talweg.training import Design
from talweg_app.controllers.runs import RunList
from talweg_app.controllers.training import Trainer
from talweg_app.document.document import Document
from talweg_app.workers import Worker


class LessonController(QObject):
    changed = Signal()
    edits_set_aside = Signal()
    turned = Signal(object)  # the view that the page asks for

    def __init__(self, document: Document, trainer: Trainer, runs: RunList) -> None:
        super().__init__(document)
        self._document, self._trainer, self.runs = document, trainer, runs
        self.worker = Worker("lesson", self)
        self.number = self.chosen = 0  # the page, and the setup on it
        self._figures: dict[object, dict[str, Found]] = {}
        document.lesson_changed.connect(self._follow_lesson)
        document.replaced.connect(self._forget)

    @property
    def page(self) -> Page | None:
        lesson = self._document.project.lesson
        return lesson.pages[self.number] if lesson else None

    def figures_of(self, setup: Setup) -> dict[str, Found]:
        """The results of one setup. They are empty until the page has been run."""
        return self._figures.get(_key(self.page, setup), {}) if self.page else {}

    def resume_at(self, number: object, chosen: object) -> None:
        """Opens the lesson at the page and row that were saved, or else at the first page."""
        if isinstance(number, int):
            self.number, self.chosen = max(0, number), chosen if isinstance(chosen, int) else 0
            self._follow_lesson()
        else:
            self.turn_to(0)
            self._document.undo_stack.clear()

    def turn_to(self, number: int) -> None:
        self.number, self.chosen = number, 0
        self._follow_lesson()
        if page := self.page:
            self.choose(0)
            if page.view:
                self.turned.emit(page.view)

    def choose(self, index: int) -> None:
        """Puts one of the page's networks on the canvas, and its runs in the panels."""
        if not (page := self.page) or index >= len(page.setups):
            return
        self.chosen, setup = index, page.setups[index]
        lesson, before = self._document.project.lesson, self._document.design
        edited = lesson and before not in [*lesson.designs, *map(at_hand, lesson.designs)]
        with self._document.repeatable():
            self._trainer.stop()
            self._document.put(f"Show {setup.name}", at_hand(setup.design))
            self._show_runs(page)
        self.changed.emit()
        if edited:
            self.edits_set_aside.emit()

    def run(self) -> None:
        if page := self.page:
            self.choose(self.chosen)
            job = partial(run_page, page, self._document.project.table_of)
            self.worker.request(job, partial(self._keep, page), self._document.refuse)

    def _keep(self, page: Page, outcome: Outcome) -> None:
        document = self._document
        self._figures[_key(page, outcome.setup)] = outcome.figures
        known = [(run.name, run.snapshot.design) for run in document.project.runs]
        named = zip(_entries(page, outcome.setup), outcome.runs, strict=False)
        new = [KeptRun(entry[0], run) for entry, run in named if entry not in known]
        with document.repeatable():
            document.change(
                runs=(*document.project.runs, *new), chosen=document.project.chosen or 0
            )
            untouched = document.design == at_hand(page.setups[self.chosen].design)
            if untouched and not self._trainer.running:
                self._show_runs(page)
        self.changed.emit()

    def _show_runs(self, page: Page) -> None:
        """Shows the chosen network's run beside its restarts, or else beside the other setups."""
        own, runs = _entries(page, page.setups[self.chosen]), self._document.project.runs
        beside = own if len(own) > 1 else [_entries(page, setup)[0] for setup in page.setups]
        entries = [(run.name, run.snapshot.design) for run in runs]
        shown = (replace(run, shown=e in beside) for run, e in zip(runs, entries, strict=True))
        current = entries.index(own[0]) if own[0] in entries else None
        chosen = self._document.project.chosen if current is None else current
        self._document.change(runs=tuple(shown), current=current, chosen=chosen)

    def _follow_lesson(self) -> None:
        self.worker.cancel()
        lesson = self._document.project.lesson
        self.number = min(self.number, len(lesson.pages) - 1) if lesson else 0
        self.chosen = max(0, min(self.chosen, len(self.page.setups) - 1)) if self.page else 0
        self.changed.emit()

    def _forget(self) -> None:
        self.worker.cancel()
        self.number = self.chosen = 0
        self._figures.clear()


def _key(page: Page, setup: Setup) -> object:
    return at_hand(setup.design), page.figures, page.repeats, page.new_splits


def _entries(page: Page, setup: Setup) -> list[tuple[str, Design]]:
    """The names and designs by which a setup's runs are known in the project's list."""
    if page.new_splits or page.repeats == 1:
        return [(setup.name, at_hand(setup.design))]
    designs = designs_of(page, setup)
    return [(f"{setup.name} #{number}", design) for number, design in enumerate(designs, 1)]
