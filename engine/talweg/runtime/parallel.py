"""Uses a second core without changing a single bit of any result.

A threaded BLAS rounds differently for each thread count, so a run would depend on how
many cores happen to be free. Its idle threads also spin, and starve a window. So BLAS stays on
one thread, and large work is cut into two fixed parts that may or may not run side by side.
"""

import os
import threading
from collections.abc import Callable
from functools import cache
from queue import SimpleQueue
from typing import Any, ClassVar

import numpy as np
from threadpoolctl import ThreadpoolController

Task = Callable[[], object]

_WORTH_SHARING = 8_000_000  # multiplications; below it, waking a core costs more than it saves
_HEAD_START = 1_200_000
VECTOR = 16  # floats; BLAS is slower on a ragged edge


@cache
def _blas_libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _set_threads(library: Any, count: int) -> None:
    # Since 3.8, threadpoolctl's public setter does nothing on any thread but the first to use it.
    getattr(library, "_real_set_num_threads", library.set_num_threads)(count)


class OneBlasThread:
    """A context in which BLAS runs on the calling thread alone. Contexts may overlap."""

    # The thread count belongs to the process, so only the last one out restores it.
    _lock = threading.Lock()
    _open = 0
    _before: ClassVar[dict[Any, int]] = {}

    def __enter__(self) -> None:
        with self._lock:
            OneBlasThread._open += 1
            for library in _blas_libraries():
                if (count := library.get_num_threads()) > 1:
                    self._before.setdefault(library, count)
                    _set_threads(library, 1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            OneBlasThread._open -= 1
            while self._before and not self._open:
                _set_threads(*self._before.popitem())


class _SecondCore:
    """One helper thread, lent to one caller at a time. Other callers do both parts themselves."""

    def __init__(self) -> None:
        self.allowed = (os.cpu_count() or 1) > 1
        self._lent = threading.Lock()
        self._thread: threading.Thread | None = None
        self._work: SimpleQueue[tuple[Task, SimpleQueue[Exception | None]]] = SimpleQueue()

    def both(self, first: Task, second: Task) -> None:
        if not (self.allowed and self._lent.acquire(blocking=False)):
            first()
            second()
            return
        try:
            if self._thread is None or not self._thread.is_alive():  # also after a fork
                self._thread = threading.Thread(target=self._serve, name="second core", daemon=True)
                self._thread.start()
            done: SimpleQueue[Exception | None] = SimpleQueue()
            self._work.put((second, done))
            try:
                first()
            finally:
                failure = done.get()
            if failure:
                raise failure
        finally:
            self._lent.release()

    def _serve(self) -> None:
        np.seterr(all="ignore")  # divergence is judged from the errors, once an epoch
        while True:
            step, done = self._work.get()
            try:
                step()
                done.put(None)
            except Exception as failure:
                done.put(failure)
            del step  # an idle helper must not keep a finished run's buffers alive


_second_core = _SecondCore()
both = _second_core.both


def first_part(count: int, work: int) -> int:
    """How many of some items the caller takes, given the multiplications in all: maybe all.

    The helper wakes late, and a caller that has to sleep for it wakes late again.
    """
    if work < _WORTH_SHARING or count < 4 * VECTOR:
        return count
    return VECTOR * round(count * (0.5 + min(0.1, _HEAD_START / work)) / VECTOR)
