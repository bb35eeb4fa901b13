"""Keeps what the frozen blocks gave for each photo or text, between runs and restarts.

It holds numbers under a checksum of the row, and never the row itself. The cache only saves time,
so if it cannot be read or written, the work goes on without it.
"""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from talweg.errors import FileError
from talweg.values import Array

MOST_BYTES = 2_000_000_000
"""Past this size, the oldest features make way."""

_KEYS_AT_ONCE = 500


def cache_path() -> Path:
    """The cache's file. It is never among the downloaded data sets, which others may share."""
    folder = os.environ.get("TALWEG_CACHE") or user_cache_path("talweg", appauthor=False)
    return Path(folder).expanduser() / "features.sqlite"


def cache_size() -> int:
    """How many bytes the cache takes."""
    with suppress(OSError):
        return cache_path().stat().st_size
    return 0


def clear_cache() -> int:
    """Deletes the cache, and returns how many bytes that freed."""
    size = cache_size()
    try:
        cache_path().unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"Cannot delete {cache_path()}: {error.strerror}.") from None
    return size


def look_up(keys: Sequence[bytes]) -> dict[bytes, Array]:
    """The values that the cache has for any of these keys."""
    found: dict[bytes, Array] = {}
    with suppress(sqlite3.Error, OSError, ValueError), _opened() as cache:
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            some = keys[start : start + _KEYS_AT_ONCE]
            query = f"SELECT key, value FROM features WHERE key IN ({','.join('?' * len(some))})"
            found |= {key: np.frombuffer(x, "<f4") for key, x in cache.execute(query, some)}
    return found


def store(values: Mapping[bytes, Array]) -> None:
    """Adds values to the cache. Any thread may call it."""
    rows = [(key, each.astype("<f4").tobytes()) for key, each in values.items()]
    with suppress(sqlite3.Error, OSError), _opened() as cache, cache:
        cache.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", rows)
        oldest = "SELECT rowid FROM features ORDER BY rowid LIMIT ?"
        while _bytes_in_use(cache) > MOST_BYTES:
            if not cache.execute(f"DELETE FROM features WHERE rowid IN ({oldest})", [4]).rowcount:
                break


@contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    cache_path().parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(cache_path())) as cache:
            cache.execute("PRAGMA page_size = 16384")  # which wastes little on rows of 3 kB
            cache.execute("CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, value BLOB)")
            yield cache
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            cache_path().unlink()  # so that the next call starts afresh
        raise


def _bytes_in_use(cache: sqlite3.Connection) -> int:
    size, pages, free = (
        cache.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_size", "page_count", "freelist_count")
    )
    return int(size * (pages - free))
