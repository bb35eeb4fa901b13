"""Writing a file so that it is always the old one or the new one, whole."""

import errno
import hashlib
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from talweg.errors import FileError

_LOCK_SECONDS = 300
_PAUSES = 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.5  # seconds
_ADVICE = {
    errno.ENOSPC: "the disk is full. Free some space, or choose another place",
    errno.EDQUOT: "your disk quota is used up. Free some space, or choose another place",
    errno.EFBIG: "the disk has no room for a file this large. Choose another place",
    errno.EACCES: "it, or its folder, is read-only or in use. Choose another place",
    errno.EROFS: "the disk is read-only. Choose another place",
    errno.ENOENT: "its folder does not exist. Choose another place",
    errno.EISDIR: "it is a folder. Give a file's name",
}


def write_failure(error: OSError) -> str:
    """Why writing failed and what to do about it, to follow "Cannot write …: "."""
    return _ADVICE.get(error.errno or 0, error.strerror or str(error))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` if the block ends without an error."""
    with _explained(path):
        target, draft = _places(path)
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            _move(draft, target)
        finally:
            with suppress(OSError):
                draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps this user's other Talweg processes from saving to `path` meanwhile. It may nest."""
    from filelock import FileLock, Timeout  # slow to import

    with ExitStack() as held:
        for place in _lock_files(path):
            try:
                held.enter_context(FileLock(place, is_singleton=True).acquire(_LOCK_SECONDS))
                break
            except Timeout:
                raise FileError(
                    f"Cannot write {path}: another Talweg is still saving. Nothing was changed."
                ) from None
            except OSError:  # with no room for any lock, saving without one beats losing the work
                continue
        yield


def _lock_files(path: Path) -> Iterator[Path]:
    """The lock files to try. Deleting one is never safe, so projects share a few in the cache."""
    name = hashlib.sha256(os.fsencode(f"{Path.home()} {path.resolve()}")).hexdigest()
    yield user_cache_path("talweg", appauthor=False) / "locks" / f"{name[:2]}.lock"
    with suppress(OSError):  # for a home that is read-only
        yield Path(tempfile.gettempdir(), f"talweg-{name[:24]}.lock")


def save_bytes(content: bytes, path: Path) -> None:
    """Writes a file whole, or leaves what was there."""
    with replacing(path) as file:
        file.write(content)


def check_writable(path: Path) -> None:
    """Refuses now, before long work, a path that `replacing` would refuse after it."""
    with _explained(path):
        _, draft = _places(path)
        draft.touch(exist_ok=False)
        draft.unlink()


def _move(draft: Path, target: Path) -> None:
    """Renames the draft over the target, with retries: a Windows scanner may hold either file."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
    draft.replace(target)


def _places(path: Path) -> tuple[Path, Path]:
    target = path.resolve()  # a link stays a link
    if target.is_dir():
        raise OSError(errno.EISDIR, "")
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise OSError(errno.EACCES, "")
    return target, target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = write_failure(error)
        raise FileError(f"Cannot write {path}: {advice}. Nothing was changed.") from None
