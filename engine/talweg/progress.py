"""How long work stays interruptible without knowing about threads."""

import time
from collections import deque
from typing import Protocol


class Progress(Protocol):
    """The callback that long work calls often, with the fraction done (0 to 1) if it is known.

    It may wait, or raise `Canceled`.
    """

    def __call__(self, share: float = ..., /) -> None: ...


class Canceled(Exception):
    """Raised by a progress callback to abandon the work that called it."""


def no_progress(share: float = 0.0) -> None:
    """The callback of work that nobody watches."""


class TimeLeft:
    """Estimates how long some work will yet take, from its pace over the last half minute."""

    _WINDOW, _SETTLED, _WORTH_SAYING = 30, 3, 10  # seconds

    def __init__(self) -> None:
        self._marks: deque[tuple[float, float]] = deque()

    def seconds(self, share: float) -> float:
        """Takes the share that is done by now. It returns 0 while there is no telling."""
        now, marks = time.monotonic(), self._marks
        if marks and share < marks[-1][1]:  # other work has begun
            marks.clear()
        marks.append((now, share))
        while len(marks) > 2 and (marks[1][1] == 0 or now - marks[1][0] > self._WINDOW):
            marks.popleft()
        spent, done = now - marks[0][0], share - marks[0][1]
        return (1 - share) * spent / done if done > 0 and spent > self._SETTLED else 0

    def words(self, share: float) -> str:
        """The estimate as a sentence, which is empty for a short wait."""
        if (left := self.seconds(share)) < self._WORTH_SAYING:
            return ""
        amount = f"{10 * round(left / 10)} seconds" if left < 100 else f"{left / 60:.0f} minutes"
        return f"About {amount} left."


def within(progress: Progress, start: float, span: float) -> Progress:
    """A progress callback for one stage, which covers `start` to `start + span` of the whole."""
    reached = start

    def step(share: float | None = None, /) -> None:
        nonlocal reached
        reached = reached if share is None else max(reached, start + span * share)
        progress(reached)

    return step
