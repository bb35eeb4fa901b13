"""Rows of inputs as pictures. Shades run from 0 to 1."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from talweg.data import ArrayEncoding, Dataset, Encoder, Part
from talweg.pretrained import PhotoEncoding
from talweg.progress import Progress, no_progress
from talweg.values import Array

_MOST_CLASSES, _OF_A_CLASS, _MOST_PHOTOS = 100, 60, 300
_FEW_PHOTOS = 8  # more are shown small, and so are decoded at half their size


def as_images(rows: Array, picture: Sequence[int]) -> Array:
    """Rows of (count, values) as gray images, (count, height, width): the channels' mean."""
    images: Array = rows.reshape(len(rows), *picture).mean(1)
    return images


def shades(values: Array) -> Array:
    """The values rescaled so that the least is 0 and the greatest is 1."""
    scaled: Array = (values - values.min()) / (np.ptp(values) or 1)
    return scaled


def signed_shades(values: Array) -> Array:
    """Signed values rescaled to run from 0 to 1, with zero at ½.

    Among many values the few largest are clipped, or the rest would fade.
    """
    sizes = np.abs(values := np.nan_to_num(values))
    reach = np.quantile(sizes, 0.995) if values.size > 500 else sizes.max()
    found: Array = (0.5 + values / (2 * (reach or sizes.max() or 1))).clip(0, 1)
    return found


def pictures_of(encoder: Encoder, values: Array) -> Array:
    """Encoded rows, (count, width), as shades: (count, height, width), and 3 more for color.

    Rows that are no pictures become strips, one value high.
    """
    code, picture = encoder.inputs[0], encoder.picture or (1, 1, encoder.width)
    if not encoder.picture:
        found = 0.5 + values / 6  # three standard deviations each way
    elif isinstance(code, ArrayEncoding) and code.span:
        low, high = code.span
        found = (values * np.asarray(code.scale) + np.asarray(code.center) - low) / (
            high - low or 1
        )
    else:
        found = shades(values)
    found = np.nan_to_num(found).clip(0, 1)
    return (
        np.moveaxis(found.reshape(-1, *picture), 1, 3)
        if picture[0] == 3
        else as_images(found, picture)
    )


def pictures_at(dataset: Dataset, part: Part, positions: Array) -> Array:
    """Some rows of a part as pictures, in the way that the network gets them."""
    code = dataset.encoder.inputs[0]
    if not isinstance(code, PhotoEncoding):
        return pictures_of(dataset.encoder, part.inputs[positions, 1:])
    photos = code.photos_in(dataset.table.column(code.column))
    frame = (
        code.frame if len(positions) <= _FEW_PHOTOS else (code.frame[0] // 2, code.frame[1] // 2)
    )
    found = [photos.pixels(row, frame) for row in part.rows[positions].tolist()]
    return np.array(found, np.float16).reshape(-1, frame[1], frame[0], 3) / np.float16(255)


class ClassPictures(NamedTuple):
    """The first training pictures of one class."""

    title: str
    size: int  # the number of rows of this class, in all parts
    rows: Array  # the pictures' rows in the table
    pictures: Array


def pictures_by_class(dataset: Dataset, progress: Progress = no_progress) -> list[ClassPictures]:
    """Sample pictures for each class of the first target, or one group if it is numeric."""
    code, train, found = dataset.encoder.targets[0], dataset.train, []
    titles, most = code.classes[:_MOST_CLASSES] or (code.column,), _OF_A_CLASS
    if dataset.encoder.inputs[0].takes_photos:  # each of which is decoded anew
        most = min(most, _MOST_PHOTOS // len(titles))
    for index, title in enumerate(titles):
        progress(index / len(titles))
        own, *others = (
            np.flatnonzero(part.targets[code.column] == index)
            if code.classes
            else np.arange(len(part))
            for part in (train, dataset.validation, dataset.test)
        )
        if len(some := own[:most]):
            pictures = pictures_at(dataset, train, some)
            size = len(own) + sum(map(len, others))
            found.append(ClassPictures(title, size, train.rows[some], pictures.astype(np.float16)))
    return found
