"""Where Windows, macOS and Linux need different calls for the same thing."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

work_clock = time.perf_counter if os.name == "nt" else time.thread_time
"""A clock of this thread's CPU seconds.

On Windows, which counts those in steps of 15.6 ms, it is wall-clock time.
"""


@contextmanager
def hangups_blocked() -> Iterator[None]:
    """Blocks SIGHUP, so that processes started meanwhile survive a closed terminal."""
    if sys.platform == "win32":
        yield
    else:
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def real_path(path: str | os.PathLike[str]) -> Path:
    """The absolute path, with links followed.

    A mapped drive keeps its letter, and does not become a network path.
    """
    real = Path(os.path.realpath(path))
    return Path(os.path.abspath(path)) if str(real).startswith("\\\\") else real  # noqa: PTH100
