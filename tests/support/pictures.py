"""Small made-up pictures: a bar that lies, stands or leans, somewhere on a noisy ground."""

from functools import cache

import numpy as np
from PIL import Image

from talweg.data import DataSettings, prepare, table_from

CLASSES = "flat", "leaning", "upright"


def bars(count, shape=(9, 11, 3), seed=0):
    """Bytes of (count, *shape), and their classes."""
    random = np.random.default_rng(seed)
    pictures, along = random.integers(0, 60, (count, *shape), np.uint8), np.arange(-2, 3)
    for index, picture in enumerate(pictures):
        y, x = (random.integers(2, side - 3) for side in shape[:2])
        down, across = ((0, 1), (1, 1), (1, 0))[index % 3]
        for thick in ((0, 0), (0, 1), (1, 0)):
            picture[y + down * along + thick[0], x + across * along + thick[1]] = random.integers(
                150, 256, shape[2:]
            )
    return pictures, np.resize(CLASSES, count)


@cache
def bars_dataset(count=24):
    x, y = bars(count)
    return prepare(table_from({"X": x, "y": y}), DataSettings(), ("y",))


def bars_folder(folder, count=60, shape=(12, 12, 3), seed=0):
    for index, (picture, name) in enumerate(zip(*bars(count, shape, seed), strict=True)):
        (folder / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(folder / name / f"{index:03}.png")
    return folder
