"""How long work stays interruptible without knowing about threads."""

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


def within(progress: Progress, start: float, span: float) -> Progress:
    """A progress callback for one stage, which covers `start` to `start + span` of the whole."""
    reached = start

    def step(share: float | None = None, /) -> None:
        nonlocal reached
        reached = reached if share is None else start + span * share
        progress(reached)

    return step
