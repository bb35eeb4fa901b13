"""The one rule for what a panel works out in the background, and for when that is stale."""

from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from PySide6.QtCore import QObject

from talweg.errors import TalwegError
from talweg.progress import Progress
from talweg_app.workers.worker import Failed, Worker

Answer = TypeVar("Answer")

_NOTHING = object()


class Query(Worker, Generic[Answer]):
    """A question that is asked at every redraw, and worked out only when it has changed."""

    def __init__(
        self, name: str, parent: QObject, clear: Callable[[], object] | None = None
    ) -> None:
        """Makes a query. `clear` takes an answer that no longer holds off the screen."""
        super().__init__(name, parent)
        self.answer: Answer | None = None
        self.key: object = _NOTHING
        self._subject: object = None
        self._clear = clear
        self._answered_key: object = _NOTHING
        self._show: Callable[[Answer], object] | None = None  # the way that suits the answer

    def ask(
        self,
        key: object,
        job: Callable[[Progress], Iterator[Answer]] | Callable[[Progress], Answer],
        show: Callable[[Answer], object],
        failed: Failed | None = None,
        *,
        rest: float | None = None,
    ) -> None:
        """Runs the job if the `key` is new, and otherwise shows the answer that it has again.

        The old answer stays in sight until the new one comes. `rest` is as in `request`.
        """

        def keep(answer: Answer) -> None:
            self.answer, self._answered_key, self._show = answer, key, show
            show(answer)

        def fail(problem: TalwegError) -> None:
            self.answer = None
            if failed is None:
                raise problem
            failed(problem)

        if key != self.key:
            self.key = key
            self.request(job, keep, fail, rest=rest)
        elif self.answer is not None and self._show:
            (show if key == self._answered_key else self._show)(self.answer)

    def turn_to(self, subject: object) -> None:
        """Names what the questions are about. An answer about anything else is forgotten."""
        if subject != self._subject:
            self.forget()
        self._subject = subject

    def forget(self) -> None:
        """Cancels the job and clears the answer, so that the next question is new."""
        self.cancel()
        self.answer, self.key = None, _NOTHING
        if self._clear:
            self._clear()
