"""MNIST's format: two zero bytes, a type, a count of dimensions, their sizes, then the values.

The content of an image file is its own bytes followed by those of its labels, both unpacked. So one
checksum covers the pair, and embedding the table embeds both.
"""

import math
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np

from talweg.data import limits
from talweg.data.columns import block_column, number_column
from talweg.data.readers.content import first_bytes, read_bytes, unpacked
from talweg.data.table import Table
from talweg.errors import DataError
from talweg.progress import Progress
from talweg.values import Array

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_MOST_DIMENSIONS = 4
_HEADER_BYTES = 4 + 4 * _MOST_DIMENSIONS


def is_idx(content: bytes) -> bool:
    """Whether the content is an IDX file, gzipped or not."""
    head = first_bytes(content, _HEADER_BYTES)
    if len(head) < 8 or head[:2] != b"\0\0":
        return False
    return head[2] in _TYPES and 1 <= head[3] <= _MOST_DIMENSIONS and len(head) >= 4 + 4 * head[3]


def with_labels(content: bytes, path: Path, progress: Progress) -> bytes:
    """The unpacked bytes of an image file, followed by those of any label file beside it."""
    images = _checked(content, path, progress)
    labels = next((place for place in _label_places(path) if place.is_file()), None)
    return images + _checked(read_bytes(labels), labels, progress) if labels else images


def read_idx(content: bytes, path: Path, *, needs_labels: bool) -> Table:
    """The table of an IDX file of images, with the labels that lie beside it."""
    images, end = array_at(content)
    if images.ndim == 1:
        raise DataError("It holds only labels. Open the file of images that lies beside it.")
    pixels = block_column("X", images)
    if end == len(content):
        if not needs_labels:
            return Table(path.name, (pixels,))
        places = _label_places(path)
        raise DataError(
            f"Its labels are missing. Put {places[0].name} in the same folder."
            if places
            else "Its labels cannot be found. Name the pair as in train-images-idx3-ubyte and "
            "train-labels-idx1-ubyte."
        )
    labels = array_at(content, end)[0]
    if labels.shape != images.shape[:1]:
        raise DataError(
            f"It has {len(images):,} images, but the file beside it has {labels.size:,} labels."
        )
    column = number_column("label", np.where(np.isfinite(labels), labels, np.nan).astype(float))
    task = column.task if labels.dtype.kind == "f" else "classify"
    return Table(path.name, (pixels, replace(column, task=task)))


def array_at(content: bytes, start: int = 0) -> tuple[Array, int]:
    """The IDX array that begins at byte `start`, and the byte at which it ends."""
    dtype, shape, header = _header(content[start : start + _HEADER_BYTES])
    end = start + header + math.prod(shape) * dtype.itemsize
    if end > len(content):
        raise DataError("It is cut short: there are fewer values than its header promises.")
    values = np.frombuffer(content, dtype, math.prod(shape), start + header).reshape(shape)
    return values.astype(dtype.newbyteorder("="), copy=False), end


def _header(head: bytes) -> tuple[np.dtype[np.generic], tuple[int, ...], int]:
    if not is_idx(head):
        raise DataError("It is damaged: there are more values than its header promises.")
    shape = struct.unpack_from(f">{head[3]}I", head, 4)
    limits.check_block(shape)
    return np.dtype(_TYPES[head[2]]), shape, 4 + 4 * len(shape)


def _checked(content: bytes, path: Path, progress: Progress) -> bytes:
    if not is_idx(content):
        raise DataError(f"{path.name} is damaged, or is not an IDX file.")
    dtype, shape, header = _header(first_bytes(content, _HEADER_BYTES))
    content = unpacked(content, progress)
    if len(content) != header + math.prod(shape) * dtype.itemsize:
        raise DataError(f"{path.name} is damaged or cut short: its size and its header disagree.")
    return content


def _label_places(images: Path) -> list[Path]:
    if "images" not in images.name:
        return []
    name = "labels".join(images.name.rsplit("images", 1))
    name = name.replace("idx3", "idx1").replace("idx4", "idx1").replace("idx2", "idx1")
    other = name.removesuffix(".gz") if name.endswith(".gz") else f"{name}.gz"
    return [images.with_name(name), images.with_name(other)]
