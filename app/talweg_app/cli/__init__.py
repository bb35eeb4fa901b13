"""The command line. It imports Qt only to open the window."""

import errno
import gc
import importlib
import io
import os
import sys
from collections.abc import Callable, Sequence

from talweg.errors import OutOfMemory, TalwegError
from talweg_app.cli.terminal import INTERRUPTED, note


def main(argv: Sequence[str] | None = None, complain: Callable[[str], None] = note) -> int:
    """`complain` shows a refusal."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a locale's code page cannot spell every class
        sys.stdout.reconfigure(encoding="utf-8")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # or it reads every package's metadata
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")  # Apple's BLAS ignores threadpoolctl
    gc.disable()  # importing makes no garbage, only work for the collector
    try:
        from talweg_app.cli.arguments import parse

        arguments = parse(sys.argv[1:] if argv is None else argv)
    finally:
        gc.freeze()
        gc.enable()
    try:
        command = importlib.import_module(f"talweg_app.cli.commands.{arguments.command}")
        status: int = command.run(arguments)
        sys.stdout.flush()
    except TalwegError as refusal:
        complain(f"talweg: {refusal}")
        return 1
    except MemoryError:
        complain(f"talweg: {OutOfMemory()}")
        return 1
    except KeyboardInterrupt:
        note("talweg: interrupted.")
        return INTERRUPTED
    except OSError as error:  # as in `talweg predict ... | head`
        closed = errno.EINVAL if os.name == "nt" else errno.EPIPE
        if error.errno not in (errno.EPIPE, closed) or error.filename:
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status
