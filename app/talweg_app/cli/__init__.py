"""The command line. It imports Qt only to open the window."""

import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout

from talweg.errors import OutOfMemory, TalwegError
from talweg_app.cli.terminal import GuardedStream, Interrupted, handling_signals, interrupt, note


def main(argv: Sequence[str] | None = None, complain: Callable[[str], None] = note) -> int:
    """Runs a command, and returns its exit status. `complain` shows an error message."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a locale's code page cannot spell every class
        sys.stdout.reconfigure(encoding="utf-8")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # or it reads every package's metadata
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")  # Apple's BLAS ignores threadpoolctl
    with redirect_stdout(output := GuardedStream(sys.stdout)):
        status = _status_of(sys.argv[1:] if argv is None else argv, complain)
        output.flush()
    if output.failure and not status:
        from talweg.files.atomic import write_failure

        complain(f"talweg: Cannot write to standard output: {write_failure(output.failure)}.")
        return 1
    return status


def _status_of(argv: Sequence[str], complain: Callable[[str], None]) -> int:
    try:
        with handling_signals(interrupt):
            return _run(argv)
    except TalwegError as refusal:
        complain(f"talweg: {refusal}")
        return 1
    except MemoryError:
        complain(f"talweg: {OutOfMemory()}")
        return 1
    except KeyboardInterrupt as stop:
        note("talweg: interrupted.")
        return 128 + (stop.number if isinstance(stop, Interrupted) else signal.SIGINT)


def _run(argv: Sequence[str]) -> int:
    gc.disable()  # importing makes no garbage, only work for the collector
    try:
        from talweg_app.cli.arguments import parse

        arguments = parse(argv)
    except SystemExit as stop:  # after --help, whose output has yet to be checked, or a mistake
        return int(stop.code or 0)
    finally:
        gc.freeze()
        gc.enable()
    command = importlib.import_module(f"talweg_app.cli.commands.{arguments.command}")
    status: int = command.run(arguments)
    return status
