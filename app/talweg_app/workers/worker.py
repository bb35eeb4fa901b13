"""Background jobs whose answers arrive on the GUI thread."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from talweg.errors import OutOfMemory, TalwegError
from talweg.platforms import work_clock
from talweg.progress import Canceled, Progress
from talweg_app.workers.gui_priority import gui_priority, yield_to_gui

T = TypeVar("T")
Failed = Callable[[TalwegError], object]

_FINISHED = object()
_PATIENCE = 0.1  # seconds that closing waits for workers
_DRAWING = 0.005  # seconds that the GUI thread spends on an answer, which also earn a rest
# Two threads that both make many short calls slow each other several times over, as they fight for
# the interpreter lock. So a job that can wait lets the others go first, for at most these seconds.
_GIVING_WAY, _LOOK_AGAIN = 4, 0.02
_at_work: set[object] = set()  # the workers that it waits for


class GivenUp(TalwegError):
    """The user canceled the work."""


@dataclass
class _Request:
    id: int
    job: Callable[[Progress], Any]
    rest: float
    canceled: threading.Event = field(default_factory=threading.Event)


class Worker(QObject):
    """One thread that runs one job at a time. Only the newest waiting job is kept.

    A job runs on the worker's thread and must hold no Qt object. It is given a callback to call
    often. If it is a generator, each value that it yields is delivered. Every method here is
    for the GUI thread, and the window closes every worker beneath it.
    """

    busy_changed = Signal()
    _answered = Signal(int, object)

    def __init__(self, name: str, parent: QObject, *, writes: bool = False) -> None:
        super().__init__(parent)
        self._writes = writes  # whether it writes files, in which case closing always waits for it
        self.gives_way = False  # whether its jobs let the other workers' go first, for a while
        self.progress = 0.0
        self.setObjectName(name)
        self._last_id = 0
        self._listeners: dict[int, tuple[Callable[[Any], object], Failed | None]] = {}
        self._changed = threading.Condition()
        self._waiting: _Request | None = None
        self._running: _Request | None = None
        self._thread: threading.Thread | None = None
        self._closed = False
        self._answered.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._listeners)

    def request(
        self,
        job: Callable[[Progress], Iterator[T]] | Callable[[Progress], T],
        done: Callable[[T], object],
        failed: Failed | None = None,
        *,
        rest: float | None = None,
    ) -> None:
        """Queues a job, and cancels the one that is running unless `rest` is given.

        With `rest`, that job may finish, and this one waits for `rest` times as long as it took.
        That suits live pictures, which must neither starve nor crowd out the training.
        """
        if self._closed:
            return
        was_busy = self.busy
        self._drop(running_too=rest is None)
        self._last_id += 1
        self._listeners[self._last_id] = done, failed
        with self._changed:
            self._waiting = _Request(self._last_id, job, rest or 0)
            self._changed.notify()
        if self._thread is None:
            self._thread = threading.Thread(target=self._serve, name=self.objectName(), daemon=True)
            self._thread.start()
        if rest is None or not was_busy:
            self.progress = 0
        if not was_busy:
            self.busy_changed.emit()

    def cancel(self) -> None:
        """Cancels all jobs. Nothing more is delivered from any earlier request."""
        if self.busy:
            self._drop(running_too=True)
            self.busy_changed.emit()

    def give_up(self) -> None:
        """Cancels on the user's behalf, which counts as a failure."""
        listeners = list(self._listeners.values())
        self.cancel()
        for _, failed in listeners:
            if failed:
                failed(GivenUp("Canceled."))

    @staticmethod
    def shut_down_all(owner: QObject) -> None:
        """Stops every worker beneath `owner`.

        All are told before any is waited for, so that they wind down side by side. One that is deep
        in a large matrix product is left to finish unheard.
        """
        workers = owner.findChildren(Worker)
        for worker in workers:
            worker._drop(running_too=True)
            with worker._changed:
                worker._closed = True
                worker._changed.notify()
        gui_priority().release()
        deadline = time.perf_counter() + _PATIENCE
        for worker in workers:
            if worker._thread:
                worker._thread.join(
                    None if worker._writes else max(0, deadline - time.perf_counter())
                )

    @staticmethod
    def any_alive(owner: QObject) -> bool:
        return any(each._thread and each._thread.is_alive() for each in owner.findChildren(Worker))

    def _answer(self, request: _Request, answer: object) -> None:
        """Sends an answer from the worker's thread, unless the worker is closed.

        By then its Qt object may be gone.
        """
        with self._changed:
            if not self._closed:
                self._answered.emit(request.id, answer)

    def _drop(self, *, running_too: bool) -> None:
        with self._changed:
            if self._waiting:
                del self._listeners[self._waiting.id]
                self._waiting = None
            if running_too:
                self._listeners.clear()
                if self._running:
                    self._running.canceled.set()

    def _deliver(self, request_id: int, answer: object) -> None:
        if request_id not in self._listeners:
            return
        gui_priority().hold()
        done, failed = self._listeners[request_id]
        if not isinstance(answer, _Last):
            done(answer)
            return
        del self._listeners[request_id]
        try:
            if isinstance(answer.value, TalwegError) and failed:
                failed(answer.value)
            elif isinstance(answer.value, Exception):
                raise answer.value
            elif answer.value is not _FINISHED:
                done(answer.value)
        finally:
            self.busy_changed.emit()

    def _serve(self) -> None:
        """The loop of the worker's thread, which waits for jobs and runs them."""
        took, ended = 0.0, 0.0
        while True:
            with self._changed:
                self._running = None
                while not self._closed:
                    if self._waiting is None:
                        self._changed.wait()
                    elif (rest := ended + self._waiting.rest * took - time.perf_counter()) > 0:
                        self._changed.wait(rest)
                    else:
                        break
                if self._closed:
                    return
                self._running, self._waiting = self._waiting, None
            assert self._running
            started = work_clock()
            self._answer(self._running, _Last(self._run(self._running)))
            took, ended = work_clock() - started + _DRAWING, time.perf_counter()

    def _run(self, request: _Request) -> object:
        is_canceled = request.canceled.is_set
        patient_until = time.perf_counter() + _GIVING_WAY if self.gives_way else 0

        def progress(share: float | None = None) -> None:
            yield_to_gui()
            while patient_until and _at_work and time.perf_counter() < patient_until:
                if request.canceled.wait(_LOOK_AGAIN):
                    break
            if is_canceled():
                raise Canceled
            if share is not None:
                self.progress = max(self.progress, share)

        if not self.gives_way:
            _at_work.add(self)
        try:
            result = request.job(progress)
            if not isinstance(result, Generator):
                return result
            for part in result:
                self._answer(request, part)
        except Canceled:
            pass
        except MemoryError:
            return OutOfMemory()
        except Exception as error:
            return error
        finally:
            _at_work.discard(self)
        return _FINISHED


@dataclass
class _Last:
    """A job's final word: its result or its error."""

    value: object
