"""How long work stays interruptible without knowing about threads."""

from collections.abc import Callable
from typing import Protocol

Pulse = Callable[[], None]
"""Called between short pieces of work. It may wait, or raise `Canceled`."""


class Progress(Protocol):
    """A pulse that may also be told the share of the work that is done, from 0 to 1."""

    def __call__(self, share: float = ..., /) -> None: ...


class Canceled(Exception):
    """Raised by a pulse to abandon the work that called it."""


def unwatched(share: float = 0.0) -> None:
    """The pulse, or progress, of work that nobody watches."""


def within(progress: Progress, start: float, span: float) -> Progress:
    """The progress of one stage, which takes the whole from `start` to `start + span`."""
    reached = start

    def step(share: float | None = None, /) -> None:
        nonlocal reached
        reached = reached if share is None else start + span * share
        progress(reached)

    return step
