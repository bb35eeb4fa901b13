"""A stretch of training, from pressing Train until the run pauses or ends."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from talweg.progress import Canceled, Progress
from talweg.training import Run, Snapshot, TrainingSettings

PUBLISH_EVERY = 0.024  # seconds: somewhat less than a frame


class TrainingJob:
    """Trains a run in the background.

    `train` is a worker's job. The GUI thread sets `pace` and `settings`, and reads `latest`.
    """

    def __init__(self, begin: Callable[[Progress], Run], pace: float | None, *, once: bool) -> None:
        self.pace = pace  # epochs a second; None for full speed
        self.settings: TrainingSettings | None = None
        self.latest: Snapshot | None = None
        self._begin, self._once = begin, once
        self._pausing = False
        self._woken = threading.Event()

    def pause(self) -> None:
        self._pausing = True
        self._woken.set()

    def train(self, worker_progress: Progress) -> Snapshot | None:
        """Trains on a worker thread, and returns the last snapshot.

        It returns None if it was paused before the run could begin.
        """
        applied: TrainingSettings | None = None
        run: Run | None = None

        def progress(share: float = 0) -> None:
            worker_progress()
            if self._pausing:
                raise Canceled

        with suppress(Canceled):
            run = self._begin(progress)
            self.latest = run.snapshot()
            published = due = time.perf_counter()
            while True:
                if (settings := self.settings) and settings is not applied:
                    run.retune(applied := settings)
                if next(run, None) is None or self._once or run.ending:
                    break
                now, pace = time.perf_counter(), self.pace
                if now - published > PUBLISH_EVERY / (4 if pace else 1):
                    self.latest, published = run.snapshot(), now
                if pace:
                    due = max(due + 1 / pace, now - 0.1)  # catch up, but not after a long delay
                    self._woken.wait(due - now)
        return run.snapshot(last=True) if run else None
