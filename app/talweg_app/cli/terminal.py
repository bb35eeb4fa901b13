"""Results go to standard output; notes and progress go to standard error."""

import json
import re
import signal
import sys
import time
from collections.abc import Sequence

from talweg.pulse import Canceled

INTERRUPTED = 130
_BAR = 24


def plain(text: str) -> str:
    """Users' text may not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def note(*lines: str) -> None:
    for line in lines:
        print(plain(line), file=sys.stderr)


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print(plain(line.replace("\n", " ")).rstrip())


class Bar:
    """A progress bar, drawn only on a terminal."""

    def __init__(self) -> None:
        self._on = sys.stderr.isatty()
        self._drawn = time.monotonic()

    def __enter__(self) -> "Bar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._on:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    @property
    def due(self) -> bool:
        return self._on and time.monotonic() - self._drawn > 0.1

    def __call__(self, share: float = 0, text: str = "") -> None:
        if self.due:
            self._drawn = time.monotonic()
            bar = ("#" * round(share * _BAR)).ljust(_BAR, ".")
            print(f"\r[{bar}] {text}\x1b[K", end="", file=sys.stderr, flush=True)


class CtrlC:
    """Within this context, Ctrl+C takes effect at the next pulse, never in the middle of a step."""

    _pressed = False

    def __enter__(self) -> None:
        self._before = signal.signal(signal.SIGINT, self._press)

    def __exit__(self, *_: object) -> None:
        signal.signal(signal.SIGINT, self._before)

    def pulse(self) -> None:
        if self._pressed:
            raise Canceled

    def _press(self, *_: object) -> None:
        self._pressed = True
