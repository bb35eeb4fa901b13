"""A folder of pictures, with a subfolder for each class, as a table of bytes."""

import hashlib
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from talweg.compute.parallel import map_on_cores
from talweg.data import limits
from talweg.data.encoding.arrays import ArrayEncoding
from talweg.data.encoding.encoder import Encoder
from talweg.data.encoding.outliers import outlier_bounds, outside
from talweg.data.guards.near_copies import first_copies
from talweg.data.ids import ID
from talweg.data.names import find_name
from talweg.data.readers.images.photos import PhotoFiles
from talweg.data.readers.images.picture_files import (
    DAMAGED,
    Skipped,
    depth_of,
    in_color,
    opened,
    upright_size,
)
from talweg.data.readers.images.picture_folders import Entry, entries_of, files_in, find_parts
from talweg.data.reading import FolderReading, Levels, Reading
from talweg.data.table import Column, Table
from talweg.errors import DataError
from talweg.platforms import real_path
from talweg.progress import Progress, within
from talweg.values import Array
from talweg.wording import counted, listed

PICTURE = "picture"
_USUAL_SIDE, _PICTURES_JUDGED, _AT_ONCE = 64, 200, 16


def read_pictures(
    path: Path, encoder: Encoder | None, reading: FolderReading | None, progress: Progress
) -> Table:
    """Reads pictures as a table of file, picture and class. To predict on, one picture will do."""
    with warnings.catch_warnings(action="ignore"):  # of odd tags, and of sizes past our own limit
        return (
            _to_predict_on(path, encoder, progress)
            if encoder
            else _to_learn_from(path, reading, progress)
        )


def _to_learn_from(folder: Path, reading: FolderReading | None, progress: Progress) -> Table:
    if not folder.is_dir():
        raise DataError(
            "It is one picture. To learn from pictures, open a folder that has a subfolder for "
            "each class. To get a prediction for this one, give it to a trained network."
        )
    names = files_in(folder, progress, hidden=bool(reading and reading.reads_hidden))
    reading = reading or FolderReading(parts=find_parts(names))
    entries = entries_of(names, reading)
    notes = _structure_notes(reading, [entry.name for entry in entries if not entry.label])
    entries = [entry for entry in entries if entry.label]
    if len({entry.label for entry in entries}) < 2:
        raise DataError(
            "To learn from pictures, a folder needs a subfolder for each class, and at least "
            "two. To learn from a table, name the table itself."
        )
    size = reading.size or _usual_size(folder, entries)
    levels = reading.levels or _levels(folder, entries, within(progress, 0, 0))
    pixels, photos, entries, files = _decoded(
        folder, entries, size, levels, within(progress, 0, 0.9)
    )
    if (is_gray := reading.is_gray) is None:
        pieces = np.array_split(pixels, 1 + len(pixels) // 64)
        is_gray = all(np.ptp(some, 3).max() <= 2 for some in pieces)
    pixels = pixels[..., 1].copy() if is_gray else pixels
    count = counted(len(entries), "gray picture" if is_gray else "color picture")
    tests = sum(entry.is_test for entry in entries)
    pictures = replace(_picture_column(PICTURE, pixels), levels=levels, photos=photos)
    return replace(
        files,
        columns=(*files.columns, pictures, _classes("class", [entry.label for entry in entries])),
        notes=(*notes, *files.notes, f"Read {count}."),
        test_start=len(entries) - tests if 0 < tests < len(entries) else None,
        originals=first_copies(pixels, within(progress, 0.9, 0.1)),
        readings=(Reading(folder=reading.replace(size=size, is_gray=is_gray, levels=levels)),),
    )


def _structure_notes(reading: FolderReading, loose: list[str]) -> list[str]:
    """Which folders were taken for what. `loose` are the files that are of no class."""
    notes, parts = [], [part for part, _ in reading.parts]
    if tests := [part for part, is_test in reading.parts if is_test]:
        others = listed(part for part in parts if part not in tests)
        notes.append(f"Took {others} for learning and {listed(tests)} for testing.")
    places = dict.fromkeys(name.rpartition("/")[0] or name for name in loose)
    if places:
        notes.append(f"Skipped {listed(places, 20)}: not inside a class folder, so without labels.")
    return notes


def _to_predict_on(path: Path, encoder: Encoder, progress: Progress) -> Table:
    if not encoder.takes_pictures:
        raise DataError("This network was trained on a table, and takes no pictures.")
    folder, names = (
        (path, files_in(path, progress)) if path.is_dir() else (path.parent, [path.name])
    )
    entries = entries_of(names, FolderReading(parts=find_parts(names)))
    levels = getattr(encoder.inputs[0], "levels", None) or Levels()
    size = (encoder.picture[2], encoder.picture[1]) if encoder.picture else (_USUAL_SIDE,) * 2
    pixels, photos, entries, files = _decoded(folder, entries, size, levels, progress)
    if encoder.picture:
        columns, notes = _as_trained(pixels, encoder)
    else:
        column = _picture_column(encoder.inputs[0].column, pixels)
        columns, notes = [replace(column, photos=photos)], []
    for code in encoder.targets[:1]:
        labels = [_known_class(entry, code.classes) for entry in entries]
        columns += [_classes(code.column, labels)] if any(labels) else []
    return replace(
        files, title=path.name, columns=(*files.columns, *columns), notes=(*files.notes, *notes)
    )


def _known_class(entry: Entry, classes: Sequence[str]) -> str:
    """A picture's class: a folder at any depth that is named for one of the network's classes."""
    folders = entry.label, *entry.name.split("/")[:-1]
    return next((name for name in folders if find_name(name, classes) is not None), entry.label)


def _some_pictures(folder: Path, entries: Sequence[Entry]) -> Iterator[Image.Image]:
    for entry in entries[:: 1 + len(entries) // _PICTURES_JUDGED]:
        with suppress(Skipped):
            yield opened(folder / entry.name)[0]


def _usual_size(folder: Path, entries: Sequence[Entry]) -> tuple[int, int]:
    """The (width, height) of most pictures, or else a square, shrunk to at most `_USUAL_SIDE`."""
    if not (sizes := Counter(map(upright_size, _some_pictures(folder, entries)))):
        return 1, 1
    size, count = sizes.most_common(1)[0]
    if 2 * count <= sizes.total():
        size = (side := int(np.median([max(each) for each in sizes.elements()])), side)
    shrink = min(1, _USUAL_SIDE / max(size))
    return max(1, round(size[0] * shrink)), max(1, round(size[1] * shrink))


def _levels(folder: Path, entries: Sequence[Entry], progress: Progress) -> Levels:
    """The black and white levels that pictures of over 8 bits share, so brighter ones stay so."""
    depths = Counter(map(depth_of, _some_pictures(folder, entries)))
    if not depths or not (depth := depths.most_common(1)[0][0]):
        return Levels()

    def ends(entry: Entry) -> list[float]:
        with suppress(Exception):  # decoding the pictures reports it
            if depth_of(picture := opened(folder / entry.name)[0]) == depth:
                values = (values := np.asarray(picture, float))[np.isfinite(values)]
                values = values[
                    ~outside(values, outlier_bounds(values))
                ]  # such as -9999 for no data
                return [float(values.min()), float(values.max())]
        return []

    found = {end for pair in map_on_cores(ends, entries, progress) for end in pair}
    return Levels().replace(**{depth: (min(found), max(found))}) if len(found) > 1 else Levels()


def _decoded(
    folder: Path,
    entries: Sequence[Entry],
    size: tuple[int, int],
    levels: Levels,
    progress: Progress,
) -> tuple[Array, PhotoFiles, list[Entry], Table]:
    """(pictures, height, width, 3) bytes, their files and entries, and a table of their names."""
    shape = len(entries), size[1], size[0], 3
    limits.check_limit(int(np.prod(shape)), limits.FILE_BYTES, "bytes of pixels")
    pixels, sizes = np.empty(shape, np.uint8), np.zeros((len(entries), 2), int)
    outcomes: list[bytes | str] = [""] * len(entries)  # a checksum, or why it is skipped

    def read(first: int) -> None:
        for row, entry in enumerate(entries[first : first + _AT_ONCE], first):
            try:
                picture, outcomes[row] = opened(folder / entry.name)
                sizes[row] = upright_size(picture)
                pixels[row] = np.asarray(in_color(picture, size, dict(levels)))
            except Skipped as skip:
                outcomes[row] = skip.args[0]
            except Exception:  # decoders raise all sorts of errors on damaged bytes
                outcomes[row] = DAMAGED

    map_on_cores(read, range(0, len(entries), _AT_ONCE), progress)
    kept, skipped, digest = list[Entry](), dict[str, list[str]](), hashlib.sha256()
    for row, (entry, outcome) in enumerate(zip(entries, outcomes, strict=True)):
        if isinstance(outcome, str):
            skipped.setdefault(outcome, []).append(entry.name)
        else:
            pixels[len(kept)], sizes[len(kept)] = pixels[row], sizes[row]
            kept.append(entry)
            digest.update(entry.name.encode(errors="replace") + outcome)
    notes = [f"Skipped {listed(names, 20)}: {reason}" for reason, names in skipped.items()]
    if not kept:
        raise DataError(" ".join(["It has no picture that can be read.", *notes]))
    names = [entry.name for entry in kept]
    files = Column("file", "text", np.arange(len(names), dtype=np.int32), names, unused_reason=ID)
    checksums = [each for each in outcomes if isinstance(each, bytes)]
    photos = PhotoFiles(sizes[: len(kept)], real_path(folder), names, checksums, levels)
    table = Table(folder.name, (files,), tuple(notes), digest.hexdigest())
    return pixels[: len(kept)], photos, kept, table


def _classes(name: str, cells: Sequence[str]) -> Column:
    labels = sorted(set(cells) - {""})
    places = {label: place for place, label in enumerate(labels)}
    codes = np.array([places.get(cell, -1) for cell in cells], np.int32)
    return Column(name, "category", codes, tuple(labels), int((codes < 0).sum()))


def _picture_column(name: str, pixels: Array) -> Column:
    return Column(name, "array", pixels.reshape(len(pixels), -1), image_shape=pixels.shape[1:])


def _as_trained(pixels: Array, encoder: Encoder) -> tuple[list[Column], list[str]]:
    """Converts pictures to the channels, range and order of values that training used."""
    code, (channels, *_) = encoder.inputs[0], encoder.picture or (0,)
    if channels not in (1, 3):
        raise DataError(
            f"This network takes pictures of {channels} channels, and files have 1 or 3."
        )
    if channels == 1:
        strip = Image.fromarray(pixels.reshape(-1, *pixels.shape[2:]))
        pixels = np.array(strip.convert("L")).reshape(pixels.shape[:3])
    if not isinstance(code, ArrayEncoding):
        pairs = zip(encoder.inputs, pixels.reshape(len(pixels), -1).T.astype(float), strict=True)
        return [Column(each.column, "number", values) for each, values in pairs], []
    low, high = (code.span if code.column != PICTURE else None) or (0, 255)
    notes = (
        []
        if code.background is None
        else _background_note(pixels, code.background > (low + high) / 2)
    )
    if low < 0 or not 128 <= high <= 255:
        pixels = low + pixels * ((high - low) / 255)
    is_planar = channels == 3 and not code.colors_last
    return [_picture_column(code.column, np.moveaxis(pixels, 3, 1) if is_planar else pixels)], notes


def _background_note(pixels: Array, trained_on_light: bool) -> list[str]:
    is_light = np.median(pixels[:, [0, -1]][..., [0, -1]], (1, 2)) > 127
    if not (count := np.count_nonzero(is_light != trained_on_light)):
        return []
    usual, other = ("light", "dark") if trained_on_light else ("dark", "light")
    return [
        f"Most training pictures have a {usual} background, but it is {other} in "
        f"{counted(int(count), 'picture')} here. Pictures are used as they are."
    ]
