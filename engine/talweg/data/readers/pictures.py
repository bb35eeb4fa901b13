"""A folder of pictures, with a subfolder for each class, as a table of bytes."""

import hashlib
import io
import os
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from talweg.data import limits
from talweg.data.encoding.encoder import Encoder
from talweg.data.encoding.encodings import ArrayEncoding
from talweg.data.guards.near_copies import first_copies
from talweg.data.ids import ID
from talweg.data.table import Column, Table
from talweg.data.wording import counted, listed
from talweg.errors import DataError
from talweg.progress import Progress, within
from talweg.runtime.parallel import map_on_cores
from talweg.values import Array

PICTURE = "picture"
SIGNATURE = re.compile(rb"(?s)\x89PNG|\xff\xd8\xff|II[*+]\0|MM\0[*+]|RIFF....WEBP|BM....\0{4}")
_FORMATS = "PNG", "JPEG", "WEBP", "BMP", "TIFF"
_USUAL_SIDE, _SIZES_JUDGED, _AT_ONCE = 64, 200, 16
_PARTS = {"train": 0, "training": 0, "val": 0, "valid": 0, "validation": 0, "test": 1, "testing": 1}
_NO_PICTURE, _DAMAGED = "no PNG, JPEG, WebP, BMP or TIFF picture", "damaged"
_TOO_LARGE = f"larger than the limit of {limits.PIXELS:,} pixels"
_LOOSE = "in no subfolder, and so of no class"


class _Entry(NamedTuple):
    is_test: int
    name: str  # from the folder, with slashes
    label: str


class _Skipped(Exception):
    """Its one argument says what the file is."""


def read_pictures(path: Path, encoder: Encoder | None, progress: Progress) -> Table:
    """The columns file, picture and class. To predict on, one picture will do."""
    if not (encoder or path.is_dir()):
        raise DataError(
            "It is one picture. To learn from pictures, open a folder that has a subfolder for "
            "each class. To have this one read, give it to Predict."
        )
    if encoder and not encoder.picture:
        raise DataError("This network was trained on a table, and takes no pictures.")
    folder, skipped = path if path.is_dir() else path.parent, dict[str, list[str]]()
    entries = _listed(path, progress) if path.is_dir() else [_Entry(0, path.name, "")]
    if not encoder:
        skipped[_LOOSE] = [entry.name for entry in entries if not entry.label]
        entries = [entry for entry in entries if entry.label]
        if len({entry.label for entry in entries}) < 2:
            raise DataError(
                "To learn from pictures, a folder needs a subfolder for each class, and at least "
                "two. To learn from a table, name the table itself."
            )
    with warnings.catch_warnings(action="ignore"):  # of odd tags, and of sizes past our own limit
        wanted = encoder.picture if encoder else None
        size = (wanted[2], wanted[1]) if wanted else _usual_size(folder, entries)
        pixels, sums = _decoded(folder, entries, size, skipped, within(progress, 0, 0.9))
    notes = [
        f"Skipped {listed(names, 20)}: {reason}." for reason, names in skipped.items() if names
    ]
    if not (entries := [entry for entry in entries if entry.name in sums]):
        raise DataError(" ".join(["It has no picture that can be read.", *notes]))
    names = [entry.name for entry in entries]
    files = Column("file", "text", np.arange(len(names), dtype=np.int32), names, unused_reason=ID)
    digest = hashlib.sha256(b"".join(name.encode(errors="replace") + sums[name] for name in names))
    if encoder:
        known = [_classes(encoder.targets[0].column, entries)] if entries[-1].label else []
        own = *_as_trained(pixels, encoder, notes), *known
        return Table(path.name, (files, *own), tuple(notes), digest.hexdigest())
    if all(np.ptp(some, 3).max() <= 2 for some in np.array_split(pixels, 1 + len(pixels) // 64)):
        pixels = pixels[..., 1].copy()
    sort = "color" if pixels.ndim == 4 else "gray"
    notes.append(f"Read {counted(len(names), f'{sort} picture')} at {size[0]} × {size[1]} pixels.")
    tests = sum(entry.is_test for entry in entries)
    return Table(
        path.name,
        (files, _picture_column(PICTURE, pixels), _classes("class", entries)),
        tuple(notes),
        digest.hexdigest(),
        test_start=len(names) - tests if 0 < tests < len(names) else None,
        originals=first_copies(pixels, within(progress, 0.9, 0.1)),
    )


def _listed(folder: Path, progress: Progress) -> list[_Entry]:
    """In the order of their names, with any test pictures last."""

    def inner(parent: Path) -> list[Path]:
        return [p for p in parent.iterdir() if p.is_dir() and not p.name.startswith((".", "__"))]

    try:
        tops, entries = inner(folder), list[_Entry]()
        has_parts = all(top.name.lower() in _PARTS for top in tops) and any(map(inner, tops))
        for parent in (folder, *tops) if has_parts else (folder,):
            is_test = _PARTS[parent.name.lower()] if parent is not folder else 0
            found = [(each, "") for each in parent.iterdir() if each.is_file()]
            for own in () if has_parts and parent is folder else inner(parent):
                for at, _, names in os.walk(own):
                    progress()
                    found += [(Path(at, name), own.name) for name in names]
                    limits.check_limit(len(entries) + len(found), limits.PICTURES, "files")
            start = len(str(folder / "x")) - 1
            entries += [_Entry(is_test, str(p)[start:].replace(os.sep, "/"), c) for p, c in found]
    except OSError as error:
        raise DataError(f"{error.strerror}: {error.filename}") from None
    return sorted(entries)


def _opened(path: Path) -> tuple[Image.Image, bytes]:
    """A picture of which only the header has been decoded, and the checksum of its file."""
    try:
        if not path.is_file():
            raise _Skipped(_NO_PICTURE)
        with path.open("rb") as file:
            if not SIGNATURE.match(head := file.read(16)):
                raise _Skipped(_NO_PICTURE)
            if path.stat().st_size > 8 * limits.PIXELS:
                raise _Skipped(_TOO_LARGE)
            content = head + file.read()
        picture = Image.open(io.BytesIO(content), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise _Skipped(_TOO_LARGE) from None
    except (OSError, ValueError, SyntaxError):
        raise _Skipped(_DAMAGED) from None
    if picture.width * picture.height > limits.PIXELS:
        raise _Skipped(_TOO_LARGE)
    return picture, hashlib.sha256(content).digest()


def _usual_size(folder: Path, entries: Sequence[_Entry]) -> tuple[int, int]:
    """(width, height): that of most pictures, or else a square, and at most `_USUAL_SIDE`."""
    sizes = Counter[tuple[int, int]]()
    for entry in entries[:: 1 + len(entries) // _SIZES_JUDGED]:
        try:
            picture = _opened(folder / entry.name)[0]
            is_turned = (
                picture.getexif().get(0x0112, 1) in (5, 6, 7, 8) and picture.format != "TIFF"
            )
            sizes[picture.size[::-1] if is_turned else picture.size] += 1
        except (_Skipped, OSError, ValueError, SyntaxError):
            continue
    if not sizes:
        return 1, 1
    size, count = sizes.most_common(1)[0]
    if 2 * count <= sizes.total():
        size = (side := int(np.median([max(each) for each in sizes.elements()])), side)
    shrink = min(1, _USUAL_SIDE / max(size))
    return max(1, round(size[0] * shrink)), max(1, round(size[1] * shrink))


def _decoded(
    folder: Path,
    entries: Sequence[_Entry],
    size: tuple[int, int],
    skipped: dict[str, list[str]],
    progress: Progress,
) -> tuple[Array, dict[str, bytes]]:
    """(pictures, height, width, 3) bytes, and by name the checksum of each that could be read."""
    shape = len(entries), size[1], size[0], 3
    limits.check_limit(int(np.prod(shape)), limits.FILE_BYTES, "bytes of pixels")
    pixels = np.empty(shape, np.uint8)
    outcomes: list[bytes | str] = [""] * len(entries)

    def read(first: int) -> None:
        for row, entry in enumerate(entries[first : first + _AT_ONCE], first):
            try:
                picture, outcomes[row] = _opened(folder / entry.name)
                pixels[row] = np.asarray(_in_color(picture, size))
            except _Skipped as skip:
                outcomes[row] = skip.args[0]
            except Exception:  # decoders raise all sorts of errors on damaged bytes
                outcomes[row] = _DAMAGED

    map_on_cores(read, range(0, len(entries), _AT_ONCE), progress)
    sums: dict[str, bytes] = {}
    for row, (entry, outcome) in enumerate(zip(entries, outcomes, strict=True)):
        if isinstance(outcome, str):
            skipped.setdefault(outcome, []).append(entry.name)
        else:
            pixels[len(sums)], sums[entry.name] = pixels[row], outcome
    return pixels[: len(sums)], sums


def _in_color(picture: Image.Image, size: tuple[int, int]) -> Image.Image:
    """Upright, opaque, of 8 bits, and stretched to a size."""
    picture.draft(None, (2 * max(size),) * 2)  # a large JPEG is then decoded at a small scale
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith(("I", "F")):
        values = np.asarray(picture)
        top = 65535 if picture.mode != "F" else 1 if values.max() <= 1 else 255
        picture = Image.fromarray(np.rint(values.clip(0, top) * (255 / top)).astype(np.uint8))
    if not picture.has_transparency_data:
        return picture.convert("RGB").resize(size, Image.Resampling.BILINEAR, reducing_gap=3)
    picture = picture.convert("RGBA").resize(size, Image.Resampling.BILINEAR, reducing_gap=3)
    values = np.asarray(picture)
    is_white = values[values[..., 3] > 127, :3].min(initial=255) > 230  # it would vanish on white
    ground = Image.new("RGBA", size, "black" if is_white else "white")
    return Image.alpha_composite(ground, picture).convert("RGB")


def _classes(name: str, entries: Sequence[_Entry]) -> Column:
    labels = sorted({entry.label for entry in entries} - {""})
    places = {label: place for place, label in enumerate(labels)}
    codes = np.array([places.get(entry.label, -1) for entry in entries], np.int32)
    return Column(name, "category", codes, tuple(labels), int((codes < 0).sum()))


def _picture_column(name: str, pixels: Array) -> Column:
    return Column(name, "array", pixels.reshape(len(pixels), -1), image_shape=pixels.shape[1:])


def _as_trained(pixels: Array, encoder: Encoder, notes: list[str]) -> list[Column]:
    """In the colors, the range and the order of values that the network was trained on."""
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
        return [Column(each.column, "number", values) for each, values in pairs]
    low, high = (code.span if code.column != PICTURE else None) or (0, 255)
    if code.paper is not None and channels == 1:
        is_light = np.median(pixels[:, [0, -1]][..., [0, -1]], (1, 2)) > 127
        if (turned := is_light != (code.paper > (low + high) / 2)).any():
            pixels[turned] = 255 - pixels[turned]
            count = counted(int(turned.sum()), "picture")
            notes.append(f"Swapped dark and light in {count}, to match the training pictures.")
    if low < 0 or not 128 <= high <= 255:
        pixels = low + pixels * ((high - low) / 255)
    is_planar = channels == 3 and not code.colors_last
    return [_picture_column(code.column, np.moveaxis(pixels, 3, 1) if is_planar else pixels)]
