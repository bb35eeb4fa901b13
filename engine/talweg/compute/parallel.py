"""Uses every core without changing a single bit of any result.

A threaded BLAS rounds differently for each thread count, so a run would depend on how
many cores happen to be free. Its idle threads also spin, and starve a window. So BLAS stays on
one thread, and large work is cut into parts by its size alone. They run side by side on as
many cores as are free, and their results are summed in a fixed order.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache, partial
from itertools import pairwise
from queue import SimpleQueue
from typing import Any, ClassVar, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from talweg.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")
Task = Callable[[], object]

_WORTH_SHARING = 8_000_000  # multiplications; below it, waking a core costs more than it saves
_MOST_PARTS = 32
_HEAD_START = 1_200_000
_WATCH_SECONDS = 0.2  # between a worker process's looks at its parent
VECTOR = 16  # floats; BLAS is slower on a ragged edge


@cache
def _blas_libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@cache
def has_small_kernels() -> bool:
    """Whether BLAS multiplies small matrices in place, as OpenBLAS does with AVX-512."""
    kernels = {getattr(library, "architecture", "") for library in _blas_libraries()}
    return bool(kernels & {"SkylakeX", "Cooperlake", "SapphireRapids"})


def _set_threads(library: Any, count: int) -> None:
    if library.internal_api == "openblas":  # which obeys only the first thread that set it
        library.clear_controlling_thread(force=True)
    library.set_num_threads(count)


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


def usable_cores() -> int:
    """The number of cores that the process may run on, or as many as TALWEG_THREADS says."""
    if (asked := os.environ.get("TALWEG_THREADS", "")).isdecimal():
        return max(1, int(asked))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def end_with_parent() -> None:
    """Makes this worker process end when its parent does, even if that one is killed outright."""
    from multiprocessing import parent_process

    if (parent := parent_process()) is None:
        return

    def watch() -> None:
        if os.name == "nt":
            parent.join()
        else:  # joblib gives nothing to wait on here, but an orphan gets another parent
            while os.getppid() == parent.pid:
                time.sleep(_WATCH_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl+C means
    threading.Thread(target=watch, name="parent watch", daemon=True).start()


class _Helper:
    """A thread that runs the tasks it is handed. It starts with the first."""

    def __init__(self) -> None:
        self._thread: threading.Thread | None = None

    def begin(self, tasks: Sequence[Task], done: SimpleQueue[Exception | None]) -> None:
        if self._thread is None or not self._thread.is_alive():  # also after a fork
            self._work: SimpleQueue[Any] = SimpleQueue()
            self._thread = threading.Thread(target=self._serve, name="core", daemon=True)
            self._thread.start()
        self._work.put((tasks, done))

    def _serve(self) -> None:
        np.seterr(all="ignore")  # divergence is judged from the errors, once an epoch
        while True:
            tasks, done = self._work.get()
            done.put(_attempt(tasks))
            del tasks, done  # an idle helper must not keep a finished run's buffers alive


def _attempt(tasks: Sequence[Task]) -> Exception | None:
    try:
        for task in tasks:
            task()
    except Exception as failure:
        return failure
    return None


_idle = [_Helper() for _ in range(usable_cores() - 1)]  # `pop` and `extend` need no lock


def run_all(tasks: Sequence[Task]) -> None:
    """Runs tasks on this thread and any idle helpers. A task may call it in turn."""
    helpers: list[_Helper] = []
    with suppress(IndexError):
        while len(helpers) < len(tasks) - 1:
            helpers.append(_idle.pop())
    # Neighbors stay together, so that a core finds its share in its cache the next time.
    ends = [-(-len(tasks) * n // (len(helpers) + 1)) for n in range(1, len(helpers) + 2)]
    done: SimpleQueue[Exception | None] = SimpleQueue()
    try:
        for helper, (start, stop) in zip(helpers, pairwise(ends), strict=True):
            helper.begin(tasks[start:stop], done)
        try:
            for task in tasks[: ends[0]]:
                task()
        finally:
            failures = [done.get() for _ in helpers]
    finally:
        _idle.extend(reversed(helpers))
    for failure in filter(None, failures):
        raise failure


@contextmanager
def using_cores(count: int) -> Iterator[None]:
    """Runs on this many cores for a while, as in a process that shares them with others."""
    usual, _idle[:] = _idle[:], [_Helper() for _ in range(count - 1)]
    try:
        yield
    finally:
        _idle[:] = usual


@lru_cache(maxsize=256)
def cut(count: int, work: int, least: int) -> tuple[slice, ...]:
    """Slices `count` items into parts for the cores, given the `work` in multiplications.

    The number of parts is a power of two, which spreads evenly over most processors. If there are
    more than two, each has `least` items or more.
    """
    if work < _WORTH_SHARING or count < 4 * VECTOR:
        return (slice(0, count),)
    parts = 2
    while parts < _MOST_PARTS and count >= 2 * parts * least and work >= parts * _WORTH_SHARING:
        parts *= 2
    # A helper wakes late, and a caller that has to sleep for it wakes late again.
    lead = min(0.1, _HEAD_START / work) if parts == 2 else 0
    edges = [VECTOR * round(count * (n / parts + lead) / VECTOR) for n in range(1, parts)]
    return tuple(slice(*ends) for ends in pairwise([0, *edges, count]))


def map_on_cores(
    work: Callable[[Item], Result], items: Sequence[Item], progress: Progress
) -> list[Result]:
    """Like `map`, with a few items for each core at a time, and progress between those."""
    results: dict[int, Result] = {}

    def do(position: int) -> None:
        results[position] = work(items[position])

    for first in range(0, len(items), step := 3 * usable_cores()):
        progress(first / len(items))
        run_all([partial(do, at) for at in range(first, min(first + step, len(items)))])
    return [results.pop(position) for position in range(len(items))]
