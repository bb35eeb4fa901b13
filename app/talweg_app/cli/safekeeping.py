"""Training in a terminal so that no interruption, kill or lack of memory loses the run."""

import time

from talweg.errors import OutOfMemory, TalwegError
from talweg.files.merging import RunSaver
from talweg.progress import Canceled
from talweg.progress_bar import ProgressBar
from talweg.training import Run, Snapshot
from talweg_app.cli.terminal import Interrupts

SAVE_EVERY = 20.0  # seconds


class Safekeeper:
    """Saves a run as it trains. Give `progress` to the run, and then call `train`."""

    def __init__(self, saver: RunSaver) -> None:
        self.interrupts = Interrupts()
        self._saver = saver
        self._run: Run | None = None
        self._due, self._saved_at = 0.0, (0, 0)

    def progress(self, share: float = 0) -> None:
        # A step that was canceled starts again, so a long one is left to end between two saves.
        is_due = (
            self._run and time.perf_counter() > self._due and self._run.position != self._saved_at
        )
        if self.interrupts.caught or is_due:
            raise Canceled

    def train(self, run: Run) -> Snapshot:
        """Trains until the run ends or is interrupted, and saves it then and along the way."""
        self._run = run
        with self.interrupts, ProgressBar() as bar:
            try:
                while not self._train_a_while(run, bar):
                    self._saver.save(run.snapshot())
            except MemoryError:
                self._saver.save(run.snapshot(last=True))
                raise TalwegError(
                    f"{OutOfMemory()} The run so far is in {self._saver.path}."
                ) from None
            self._saver.save(snapshot := run.snapshot(last=True))
        return snapshot

    def _train_a_while(self, run: Run, bar: ProgressBar) -> bool:
        """Trains until the next save is due, and returns whether training is over."""
        self._due, self._saved_at = time.perf_counter() + SAVE_EVERY, run.position
        try:
            for epoch in run:
                bar.epoch(epoch, run.schedule.epochs)
        except Canceled:
            return bool(self.interrupts.caught)
        return True
