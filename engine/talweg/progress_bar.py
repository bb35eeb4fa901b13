"""Progress on standard error, where a person is watching it."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from talweg.progress import TimeLeft

_QUIET = 0.5  # seconds; work that is over by then shows nothing
_FIRST_SAID, _SAID_EVERY = 15, 300  # seconds


class ProgressBar:
    """A `Progress` that draws in a terminal or a notebook, and nowhere else."""

    def __init__(self, say: Callable[[str], object] | None = None) -> None:
        """Where it cannot draw, it gives `say` the time that is left, every few minutes."""
        is_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._on, self._next = is_terminal or "ipykernel" in sys.modules, time.monotonic() + _QUIET
        self._bar: Any = None
        self._say, self._left, self._next_said = say, TimeLeft(), time.monotonic() + _FIRST_SAID

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            with suppress(OSError):
                self._bar.close()

    @property
    def due(self) -> bool:
        """Whether a call would draw."""
        return self._on and time.monotonic() > self._next

    def __call__(self, share: float = 0, text: str = "") -> None:
        if (now := time.monotonic()) < self._next or not (self._on or self._say):
            return
        self._next, estimate = now + 0.1, "" if text else self._left.words(share)
        if not self._on:
            if self._say and estimate and now > self._next_said:
                self._next_said = now + _SAID_EVERY
                self._say(estimate)
            return
        with suppress(OSError):  # the terminal has closed, and the run is yet to be saved
            if self._bar is None:
                from tqdm import tqdm

                self._bar = tqdm(
                    total=1, leave=False, bar_format="{percentage:3.0f}% |{bar:24}| {desc}"
                )
            self._bar.n = min(1, max(share, self._bar.n))
            self._bar.set_description_str(text or estimate)

    def epoch(self, done: int, limit: int) -> None:
        """Shows how far a run has come."""
        if self.due:
            self(done / limit, f"epoch {done:,} of at most {limit:,}")
