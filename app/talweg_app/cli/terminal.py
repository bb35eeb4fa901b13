"""Results go to standard output; notes and progress go to standard error."""

import json
import re
import signal
import sys
from collections.abc import Sequence

INTERRUPTED = 130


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


class Interrupts:
    """Within this context, Ctrl+C, SIGTERM and a closed terminal only leave word in `caught`."""

    caught = 0  # the signal's number

    def __enter__(self) -> None:
        self._before = {number: signal.signal(number, self._catch) for number in ending_signals()}

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _catch(self, number: int, _: object) -> None:
        self.caught = number


def ending_signals() -> list[signal.Signals]:
    """Those that ask a program to end. Under nohup, a closed terminal does not."""
    names = "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"
    known = [getattr(signal, name) for name in names if hasattr(signal, name)]
    return [n for n in known if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
