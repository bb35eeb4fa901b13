"""Running a lesson's page, so that a class can watch each network train."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from talweg.data import Source, Table
from talweg.lessons.runner import Outcome, run_page
from talweg.lessons.schema import Page
from talweg.progress import Progress
from talweg.training import Run, Snapshot
from talweg_app.workers.training_job import PUBLISH_EVERY

_SECONDS_A_RUN, _SECONDS_A_PAGE = 1.5, 4  # the least that they take, if the pace is limited
_LONGEST_EPOCH = 0.1  # seconds, to which an epoch is drawn out


class Underway(NamedTuple):
    """The row that is training, and its runs so far."""

    row: int
    runs: tuple[Snapshot, ...]


class PageJob:
    """Trains a page's networks in the background.

    `run` is a worker's job. The GUI thread reads `latest`, and sets `is_paced`.
    """

    def __init__(self, page: Page, read: Callable[[Source, Progress], Table]) -> None:
        self.latest: Underway | None = None
        self.is_paced = False
        self._page, self._read = page, read
        shown = len(page.setups) * (1 if page.new_splits else page.repeats)
        self._seconds = min(_SECONDS_A_RUN, _SECONDS_A_PAGE / shown)
        self._began = self._published = 0.0

    def run(self, progress: Progress) -> Iterator[tuple[int, Outcome]]:
        yield from enumerate(run_page(self._page, self._read, progress, watch=self._watch))

    def _watch(self, row: int, repeat: int, run: Run) -> None:
        if repeat and self._page.new_splits:  # the panels hold the first split alone
            return
        now, before = time.perf_counter(), self.latest.runs if self.latest else ()
        self._began = now if run.epoch == 1 else self._began
        if run.ending or run.epoch == 1 or now - self._published > PUBLISH_EVERY:
            self.latest, self._published = Underway(row, (*before[:repeat], run.snapshot())), now
        if self.is_paced:
            each = min(_LONGEST_EPOCH, self._seconds / run.schedule.epochs)
            time.sleep(max(0, self._began + run.epoch * each - now))
