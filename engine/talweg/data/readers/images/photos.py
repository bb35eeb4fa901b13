"""Pictures in full detail, which are decoded one at a time when they are needed."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from talweg.data.readers.images.picture_files import framed, image_from, opened
from talweg.data.reading import Levels
from talweg.data.table import Column, Photos
from talweg.errors import DataError
from talweg.values import Array
from talweg.wording import quoted


@dataclass(frozen=True, eq=False)
class PhotoFiles(Photos):
    """The pictures of a folder."""

    sizes: Array
    folder: Path
    names: Sequence[str]
    checksums: Sequence[bytes]  # of the files, when the folder was read
    levels: Levels

    def key(self, row: int) -> bytes:
        return self.checksums[row] + self.levels.model_dump_json().encode()

    def pixels(self, row: int, frame: tuple[int, int]) -> Array:
        with suppress(Exception):  # decoders raise all sorts of errors on damaged bytes
            picture, checksum = opened(self.folder / self.names[row])
            if checksum == self.checksums[row]:
                return np.asarray(framed(picture, frame, dict(self.levels)))
        raise DataError(
            f"The picture {quoted(self.names[row])} has changed or gone since {self.folder} was "
            "read. Open the folder again."
        )


class PhotoArray(Photos):
    """Pictures in an array of (rows, height, width), or with 1 or 3 colors on a last axis."""

    def __init__(self, pictures: Array, span: tuple[float, float] = (0, 255)) -> None:
        """`span` has the values for black and for white."""
        self.pictures, self._span = pictures, span
        self.sizes = np.broadcast_to(pictures.shape[2:0:-1], (len(pictures), 2))

    def key(self, row: int) -> bytes:
        form = self.pictures.shape[1:], self.pictures.dtype.str, self._span
        return hashlib.sha256(self.pictures[row].tobytes() + repr(form).encode()).digest()

    def pixels(self, row: int, frame: tuple[int, int]) -> Array:
        return np.asarray(framed(image_from(self.pictures[row], self._span), frame, {}))


def photos_of(column: Column, span: tuple[float, float] = (0, 255)) -> Photos | None:
    """A column's pictures, if its cells are gray or color pictures."""
    if column.photos or not (shape := column.image_shape) or column.sequence:
        return column.photos
    pictures = column.values.reshape(-1, *shape)
    if len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3)):
        return PhotoArray(pictures, span)
    is_planar = len(shape) == 3 and shape[0] in (1, 3)
    return PhotoArray(np.moveaxis(pictures, 1, 3), span) if is_planar else None
