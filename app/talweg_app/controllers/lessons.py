"""Turns the pages of the project's lesson, runs them, and judges their goals.

A row holds whatever its reader has made of it. Only `start_over` puts the lesson's network back.
"""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from talweg.files import KeptRun, Project
from talweg.lessons.measures import Found
from talweg.lessons.runner import Outcome, designs_of
from talweg.lessons.schema import Page, Place, Setup, at_hand, trains_alike
from talweg.lessons.verdicts import Judge, Verdict
from talweg.progress import Progress
from talweg.training import Design
from talweg_app.controllers.runs import RunList
from talweg_app.controllers.training import Trainer
from talweg_app.document.document import Document
from talweg_app.workers import Query, Worker
from talweg_app.workers.page_job import PageJob, Underway

_FRAME_MS = 40


class LessonController(QObject):
    changed = Signal()
    view_wanted = Signal(object)  # the panels that a page asks for

    def __init__(self, document: Document, trainer: Trainer, runs: RunList) -> None:
        super().__init__(document)
        self._document, self._trainer, self.runs = document, trainer, runs
        self.worker = Worker("lesson", self)
        self._judging = Query[Verdict | None]("the page's goals", self)
        self._judge = Judge()
        self._figures: dict[object, dict[str, Found]] = {}
        self._job: PageJob | None = None
        self._seen: Underway | None = None
        self._home: int | None = None  # the row to go back to, while the window follows Run
        self._is_turning = False  # whether the next turn is its own
        self._frames = QTimer(self, interval=_FRAME_MS)
        self._frames.timeout.connect(self._follow_job)
        self.worker.busy_changed.connect(self._end_job)
        document.turned.connect(self._turned)
        document.lesson_changed.connect(self.worker.cancel)
        document.replaced.connect(self._forget)
        for signal in (document.undo_stack.indexChanged, trainer.started):
            signal.connect(self._stop_following)
        for signal in (document.design_changed, document.lesson_changed, document.opened):
            signal.connect(self._follow_page)
        for signal in (document.runs_changed, trainer.changed):
            signal.connect(self._follow_runs)

    @property
    def page(self) -> Page | None:
        return self._document.page

    @property
    def setup(self) -> Setup | None:
        """The row that is on the canvas."""
        page = self.page
        return page.setups[self._document.place.row] if page and page.setups else None

    @property
    def verdict(self) -> Verdict | None:
        """How the project's runs stand to the page's goals."""
        page = self.page
        return self._judging.answer or (Verdict(page.goals, None) if page and page.goals else None)

    def figures_of(self, setup: Setup) -> dict[str, Found]:
        """The results of one setup. They are empty until the page has been run."""
        return self._figures.get(_key(self.page, setup.worked), {}) if self.page else {}

    def turn_to(self, number: int) -> None:
        self._document.turn_to(Place(number))

    def choose(self, row: int) -> None:
        """Puts one of the page's networks on the canvas, and its runs in the panels."""
        self._stop_following()
        if row != self._document.place.row:
            self._document.turn_to(self._document.place._replace(row=row))
        elif not self._trainer.running:
            self._show_runs()

    def start_over(self) -> None:
        """Puts the lesson's own network back in this row, as an edit that can be undone."""
        if setup := self.setup:
            self._trainer.stop()
            self._document.put("Start over", at_hand(setup.design))
            self._show_runs()

    def run(self) -> None:
        """Trains every row as its reader has left it, and shows each while it trains."""
        if not ((page := self.page) and page.setups):
            return
        self.worker.cancel()
        self._trainer.stop()
        self._job = PageJob(page.as_worked(), self._document.to_save().table_of)
        self._job.is_paced, self._home = self._trainer.is_paced, self._document.place.row
        self.worker.request(self._job.run, partial(self._keep, page), self._document.refuse)
        self._frames.start()

    def _follow_job(self) -> None:
        job, page = self._job, self.page
        if not (job and page and job.latest) or job.latest is self._seen or self._home is None:
            return
        self._seen, job.is_paced = job.latest, self._trainer.is_paced
        row, runs = self._seen
        self._turn_by_itself(row)
        names = (name for name, _ in _entries(page, page.setups[row]))
        if all(run.ending for run in runs) and self.figures_of(page.setups[row]):
            self._trainer.show_guests(())  # they are in the project by now
        else:
            self._trainer.show_guests(tuple(map(partial(KeptRun, shown=True), names, runs)))

    def _turn_by_itself(self, row: int) -> None:
        self._is_turning = True
        self._document.turn_to(self._document.place._replace(row=row))
        self._is_turning = False

    def _stop_following(self) -> None:
        """The user has taken over. Run goes on, but no longer changes what is on show."""
        self._home = None
        if self._job:
            self._job.is_paced = False
        self._trainer.show_guests(())

    def _end_job(self) -> None:
        if self.worker.busy:
            return
        home, self._job, self._seen = self._home, None, None
        self._frames.stop()
        self._stop_following()
        if home is not None:
            self._turn_by_itself(home)
            self._show_runs()

    def _keep(self, page: Page, result: tuple[int, Outcome]) -> None:
        (row, outcome), document = result, self._document
        self._figures[_key(page, outcome.setup.design)] = outcome.figures
        named = zip(_entries(page, page.setups[row]), outcome.runs, strict=False)
        new = [KeptRun(e[0], run) for e, run in named if self._index_of(e[1], run.epoch) is None]
        is_work = bool(page.goals) or page.setups[row].is_changed  # which is handed in, or kept
        with nullcontext() if is_work else document.repeatable():
            runs = *document.project.runs, *new
            document.change(runs=runs, chosen=document.project.chosen or 0)
        if row == document.place.row and not self._trainer.running:
            self._trainer.show_guests(())
            self._show_runs()
        self.changed.emit()

    def _index_of(self, design: Design, epoch: int | None = None) -> int | None:
        """The newest run of a design from its own start, and if asked of this many epochs."""
        found = (
            index
            for index, run in enumerate(self._document.project.runs)
            if not run.fork and epoch in (None, run.snapshot.epoch)
            if trains_alike(run.snapshot.design, design)
        )
        return max(found, default=None)

    def _show_runs(self) -> None:
        """Shows the row's run beside its restarts, or else beside the other rows' runs."""
        page, setup, project = self.page, self.setup, self._document.project
        if not (page and setup and project.runs):
            return
        own = _entries(page, setup)
        beside = own if len(own) > 1 else [_entries(page, each)[0] for each in page.setups]
        shown = {self._index_of(design) for _, design in beside}
        current = self._index_of(own[0][1])
        with self._document.repeatable():
            self._document.change(
                runs=tuple(replace(run, shown=i in shown) for i, run in enumerate(project.runs)),
                current=current,
                chosen=project.chosen if current is None else current,
            )

    def _turned(self, before: Place) -> None:
        if not self._is_turning:
            self._stop_following()
        self._trainer.stop()
        if (page := self.page) and before.page != self._document.place.page:
            self.worker.cancel()
            if page.view:
                self.view_wanted.emit(page.view)
        self._show_runs()
        self._follow_page()

    def _follow_page(self) -> None:
        self._follow_runs()
        self.changed.emit()

    def _follow_runs(self) -> None:
        page, document = self.page, self._document
        task = (page.goals, page.setups[0].design) if page and page.goals and page.setups else None
        self._judging.turn_to(task)
        key = [(run.name, run.snapshot) for run in document.project.runs]
        if page and task and not self._trainer.running and key != self._judging.key:
            job = partial(self._verdict, document.to_save(), page)
            self._judging.ask(key, job, lambda _: self.changed.emit(), document.refuse)

    def _verdict(self, project: Project, page: Page, progress: Progress) -> Verdict | None:
        """Runs on the worker's thread, which alone uses the judge."""
        return self._judge.verdict(project.table_of, page, project.runs, progress)

    def _forget(self) -> None:
        self._judge = Judge()
        self._stop_following()
        self.worker.cancel()
        self._judging.forget()
        self._figures.clear()


def _key(page: Page, design: Design) -> object:
    what = design.graph.structure_key, design.data_key, design.training
    return what, page.figures, page.repeats, page.new_splits


def _entries(page: Page, setup: Setup) -> list[tuple[str, Design]]:
    """The names and designs of a setup's runs in the project's list."""
    name = setup.name + ", yours" * setup.is_changed
    if page.new_splits or page.repeats == 1:
        return [(name, setup.worked)]
    designs = designs_of(page, setup.replace(design=setup.worked))
    return [(f"{name} #{number}", design) for number, design in enumerate(designs, 1)]
