"""How long work stays interruptible without knowing about threads."""

from typing import Protocol


class Progress(Protocol):
    """The callback that long work calls often, if it can with the share that is done, 0 to 1.

    It may wait, or raise `Canceled`.
    """

    def __call__(self, share: float = ..., /) -> None: ...


class Canceled(Exception):
    """Raised by a progress callback to abandon the work that called it."""


def no_progress(share: float = 0.0) -> None:
    """The callback of work that nobody watches."""


def within(progress: Progress, start: float, span: float) -> Progress:
    """The progress of one stage, which takes the whole from `start` to `start + span`."""
    reached = start

    def step(share: float | None = None, /) -> None:
        nonlocal reached
        reached = reached if share is None else start + span * share
        progress(reached)

    return step
