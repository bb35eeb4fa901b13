"""Where Windows, macOS and Linux need different calls for the same thing."""

import os
import time
from pathlib import Path

work_clock = time.perf_counter if os.name == "nt" else time.thread_time
"""Seconds of work on this thread; on Windows, which counts those by 15.6 ms, seconds of time."""


def real_path(path: str | os.PathLike[str]) -> Path:
    """Absolute, with links followed. A mapped drive keeps its letter, and is no network path."""
    real = Path(os.path.realpath(path))
    return Path(os.path.abspath(path)) if str(real).startswith("\\\\") else real  # noqa: PTH100
