"""Results go to standard output; notes and progress go to standard error."""

import errno
import io
import json
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


def plain(text: str) -> str:
    """The text with control characters blanked, so that it cannot steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def note(*lines: str) -> None:
    """Prints lines on standard error. If that fails they are dropped, and the work goes on."""
    output = GuardedStream(sys.stderr)
    for line in lines:
        print(plain(line), file=output, flush=True)


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print(plain(line.replace("\n", " ")).rstrip())


class GuardedStream(io.TextIOBase):
    """A stream whose failure is kept for later, so that the command still saves its work."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream
        self.failure: OSError | None = None

    def write(self, text: str) -> int:
        try:
            if self._stream:
                self._stream.write(text)
        except OSError as error:
            self._give_up(error)
        return len(text)

    def flush(self) -> None:
        try:
            if self._stream:
                self._stream.flush()
        except OSError as error:
            self._give_up(error)

    def close(self) -> None:
        """Does nothing, since the stream belongs to the process and stays open."""

    def _give_up(self, error: OSError) -> None:
        # A reader may stop early, as in `talweg predict ... | head`.
        if error.errno not in (errno.EPIPE, errno.EINVAL if os.name == "nt" else errno.EPIPE):
            self.failure = error
        if self._stream:  # Python would try again to write what is left as it exits, and complain
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
        self._stream = None


class Interrupted(KeyboardInterrupt):
    """A signal has asked the command to end."""

    def __init__(self, number: int) -> None:
        self.number = number


def interrupt(number: int, _: object) -> None:
    """A signal handler that ends the command as Ctrl+C does, so that it leaves no partial file."""
    raise Interrupted(number)


@contextmanager
def handling_signals(handler: Callable[[int, object], None]) -> Iterator[None]:
    """Within this context, Ctrl+C, SIGTERM and a closed terminal call `handler`."""
    before = {number: signal.signal(number, handler) for number in ending_signals()}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


class Interrupts:
    """Within this context, Ctrl+C, SIGTERM and a closed terminal only leave word in `caught`.

    One that is entered within another takes over the signal that the outer one has caught.
    """

    caught = 0  # the signal's number

    def __enter__(self) -> None:
        outer = signal.getsignal(signal.SIGTERM)
        self._handling = handling_signals(self)
        self._handling.__enter__()
        if isinstance(outer, Interrupts):
            self.caught = self.caught or outer.caught

    def __exit__(self, *_: object) -> None:
        self._handling.__exit__(None, None, None)

    def __call__(self, number: int, _: object) -> None:
        self.caught = number


def ending_signals() -> list[signal.Signals]:
    """The signals that ask a program to end. Under nohup, SIGHUP is not one of them."""
    names = "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"
    known = [getattr(signal, name) for name in names if hasattr(signal, name)]
    return [n for n in known if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
