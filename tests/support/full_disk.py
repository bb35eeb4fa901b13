"""A disk that the system really refuses to write to."""

import sys
from contextlib import contextmanager

import pytest

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses resource limits and /dev/full")


@contextmanager
def room_for(size):
    """Meanwhile, no file that this process or a new child writes can grow past so many bytes."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:
        # An import would otherwise cache bytecode that is cut short.
        patch.setattr(sys, "dont_write_bytecode", True)
        patch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
