"""Where Windows, macOS and Linux need different calls for the same thing."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

work_clock = time.perf_counter if os.name == "nt" else time.thread_time
"""Seconds of work on this thread; on Windows, which counts those by 15.6 ms, seconds of time."""


@contextmanager
def hangups_blocked() -> Iterator[None]:
    """Processes that this thread starts meanwhile are not ended by a closed terminal."""
    if sys.platform == "win32":
        yield
    else:
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def real_path(path: str | os.PathLike[str]) -> Path:
    """Absolute, with links followed. A mapped drive keeps its letter, and is no network path."""
    real = Path(os.path.realpath(path))
    return Path(os.path.abspath(path)) if str(real).startswith("\\\\") else real  # noqa: PTH100
