"""How long work stays interruptible without knowing about threads."""

from collections.abc import Callable

Pulse = Callable[[], None]
"""Called between short pieces of work. It may wait, or raise `Cancelled`."""

Progress = Callable[[float], None]
"""A pulse that is also told the share of the work that is done, from 0 to 1."""


class Cancelled(Exception):
    """Raised by a pulse to abandon the work that called it."""


def unwatched(share: float = 0.0) -> None:
    """The pulse, or progress, of work that nobody watches."""
