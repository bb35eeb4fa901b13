"""Where the published sets are kept, and how they get there. Only `_download` uses the network."""

import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from talweg.data.builtin.published import (
    MOST_BYTES,
    Publication,
    PublishedFile,
    publication_of,
    published_table,
)
from talweg.data.sources import Published, Source
from talweg.data.table import Table
from talweg.errors import DataError, FileError
from talweg.progress import Progress, no_progress, within
from talweg.values import Array
from talweg.wording import megabytes

_PATIENCE_SECONDS = 10  # the network timeout; also the longest that a canceled download lingers


class NotDownloaded(DataError):
    """A published set is not on this computer, or its copy is damaged."""

    def __init__(self, fault: str, publication: Publication) -> None:
        *names, last = (file.name for file in publication.files)
        super().__init__(
            f"{fault} Put {', '.join(names)} and {last} from {publication.mirrors[0]} in "
            f"{data_folder() / publication.folder}"
        )
        self.fault = fault  # without the advice, for where buttons offer more


def data_folder() -> Path:
    """Where downloads are kept: TALWEG_DATA, or the user's cache."""
    chosen = os.environ.get("TALWEG_DATA")
    return Path(chosen).expanduser() if chosen else user_cache_path("talweg", appauthor=False)


def is_available(source: Source) -> bool:
    """Whether a source needs no download. This looks for its files, but does not verify them."""
    if not isinstance(source, Published):
        return True
    publication = publication_of(source)
    return all(any(_copies(data_folder(), publication, file)) for file in publication.files)


def download_size(source: Published) -> str:
    """The size of a data set's download as text, such as "12 MB"."""
    return megabytes(publication_of(source).size)


def read_published(source: Published, progress: Progress, *, download: bool) -> Table:
    """Reads a published data set. With `download`, it fetches any missing or damaged file."""
    publication, arrays, done = publication_of(source), [], 0
    for file in publication.files:
        step = within(progress, done / publication.size, file.size / publication.size)
        step(0.0)
        if found := _sound_copy(data_folder(), publication, file, step):
            arrays.append(found[1])
        elif download:
            arrays.append(_download(publication, file, step))
        else:
            damaged = any(_copies(data_folder(), publication, file))
            state = f"has a damaged file, {file.name}" if damaged else "is not on this computer"
            raise NotDownloaded(f"{publication.title} {state}.", publication)
        done += file.size
    return published_table(source, arrays)


def copy_from(folder: Path, source: Published, progress: Progress = no_progress) -> None:
    """Verifies the set in a folder of the user's, and keeps a copy as if it were downloaded."""
    publication = publication_of(source)
    contents: dict[PublishedFile, bytes] = {}
    for file in publication.files:
        progress(len(contents) / len(publication.files))
        if not (found := _sound_copy(folder, publication, file, progress)):
            names = ", ".join(file.name for file in publication.files)
            raise DataError(
                f"{file.name} in {folder} is damaged, or is not {publication.title}'s."
                if any(_copies(folder, publication, file))
                else f"{folder} has no {file.name}. {publication.title} needs {names}."
            )
        contents[file] = found[0]
    for file, content in contents.items():
        if not _sound_copy(data_folder(), publication, file, progress):
            _keep(publication, file, content)


def _copies(folder: Path, publication: Publication, file: PublishedFile) -> Iterator[Path]:
    """The copies of a file in a folder, including unpacked ones and torchvision's in MNIST/raw."""
    plain = file.name.removesuffix(".gz")
    for place in (
        folder / publication.folder,
        folder,
        folder / publication.title.replace("-", "") / "raw",
    ):
        for name in dict.fromkeys(
            (file.name, plain, plain.replace("-idx", ".idx"), f"{publication.folder}.txt")
        ):
            if os.path.isfile(place / name):  # noqa: PTH113 - Path raises in a forbidden folder
                yield place / name


def _sound_copy(
    folder: Path, publication: Publication, file: PublishedFile, progress: Progress
) -> tuple[bytes, Array] | None:
    for path in _copies(folder, publication, file):
        try:
            with path.open("rb") as stream:
                content = stream.read(MOST_BYTES)
        except OSError as error:
            raise DataError(f"Cannot read {path}: {error.strerror}.") from None
        if (values := publication.verified(file, content, progress)) is not None:
            return content, values
    return None


def _download(publication: Publication, file: PublishedFile, progress: Progress) -> Array:
    import ssl
    from http.client import HTTPException
    from urllib.request import urlopen

    import truststore

    # The system's own certificates, since python.org's builds for macOS come with none.
    secure = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    own = os.environ.get("TALWEG_MIRROR")
    for mirror in (own,) if own else publication.mirrors:
        content = bytearray()
        try:
            with urlopen(
                f"{mirror.rstrip('/')}/{file.name}", timeout=_PATIENCE_SECONDS, context=secure
            ) as answer:
                while len(content) < MOST_BYTES and (piece := answer.read1(1 << 16)):
                    content += piece
                    progress(min(1.0, len(content) / file.size))
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            reason = getattr(cause, "strerror", None) or str(cause)
            continue
        if (values := publication.verified(file, bytes(content), progress)) is not None:
            _keep(publication, file, bytes(content))
            return values
        reason = f"what arrived was not {file.name}"
    raise NotDownloaded(f"Cannot download {publication.title} ({reason}).", publication)


def _keep(publication: Publication, file: PublishedFile, content: bytes) -> None:
    """Saves a downloaded file atomically. A file in its way may be the user's, so it is renamed."""
    path = data_folder() / publication.folder / file.name
    draft = path.with_name(f".{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        if path.exists():
            path.replace(path.with_name(f"{path.name}.{secrets.token_hex(4)}.old"))
        draft.replace(path)
    except OSError as error:
        raise FileError(
            f"Cannot keep {publication.title} in {path.parent}: {error.strerror}. Name another "
            "folder in the environment variable TALWEG_DATA."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink(missing_ok=True)
