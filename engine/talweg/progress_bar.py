"""Progress on standard error, where a person is watching it."""

import sys
import time
from contextlib import suppress
from typing import Any, Self

_QUIET = 0.5  # seconds; work that is over by then shows nothing


class ProgressBar:
    """A `Progress` that draws in a terminal or a notebook, and nowhere else."""

    def __init__(self) -> None:
        is_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._on, self._next = is_terminal or "ipykernel" in sys.modules, time.monotonic() + _QUIET
        self._bar: Any = None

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
        if not self.due:
            return
        self._next = time.monotonic() + 0.1
        with suppress(OSError):  # the terminal has closed, and the run is yet to be saved
            if self._bar is None:
                from tqdm import tqdm

                self._bar = tqdm(
                    total=1, leave=False, bar_format="{percentage:3.0f}% |{bar:24}| {desc}"
                )
            self._bar.n = min(1, max(share, self._bar.n))
            self._bar.set_description_str(text or self._bar.desc)

    def epoch(self, done: int, limit: int) -> None:
        """Shows how far a run has come."""
        if self.due:
            self(done / limit, f"epoch {done:,} of at most {limit:,}")
