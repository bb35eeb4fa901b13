"""Pictures that are copies of each other, even after one was resized or saved again as JPEG."""

import numpy as np

from talweg.progress import Progress
from talweg.values import Array

_SIDE, _BLOCK = 16, 512
_ALIKE = 0.08  # of a picture's own contrast
_MEANS_APART = 1.0  # levels of brightness


def first_copies(pixels: Array, progress: Progress) -> Array:
    """For each picture, the index of the first that is like it, (pictures,).

    `pixels` is (pictures, height, width[, 3]).
    """
    pieces = np.array_split(pixels, 1 + len(pixels) // _BLOCK)
    small = np.concatenate([_thumbnails(some) for some in pieces])
    means = small.mean(1)
    order = np.argsort(means, kind="stable")
    small, means, firsts = small[order] - means[order, None], means[order], np.arange(len(order))
    sizes = np.vecdot(small, small)
    for start in range(0, len(order), _BLOCK):
        progress(start / len(order))
        own = slice(start, start + _BLOCK)
        stop = min(
            np.searchsorted(means, means[own][-1] + _MEANS_APART, "right"), start + 16 * _BLOCK
        )
        gaps = sizes[own, None] + sizes[start:stop] - 2 * small[own] @ small[start:stop].T
        alike = gaps <= _ALIKE**2 * sizes[own, None]
        alike &= means[start:stop] - means[own, None] <= _MEANS_APART
        for row in np.flatnonzero(alike.sum(1) > 1):
            others = start + row + np.flatnonzero(alike[row, row:])
            if len(groups := np.unique(firsts[others])) > 1:
                near = firsts[start:stop]
                near[np.isin(near, groups)] = groups[0]
    lowest = np.full(len(order), len(order))
    np.minimum.at(lowest, firsts, order)
    return np.asarray(lowest[firsts][np.argsort(order)])


def _thumbnails(pixels: Array) -> Array:
    """Small gray thumbnails, (pictures, values), in which each pixel is the mean of a block."""
    small = pixels.reshape(*pixels.shape[:3], -1) @ np.ones(pixels[0, 0, 0].size, np.float32)
    for _ in range(2):
        side = small.shape[2]
        blocks = np.arange(side) * min(side, _SIDE) // side == np.arange(min(side, _SIDE))[:, None]
        small = (small @ (blocks / blocks.sum(1, keepdims=True)).T.astype(np.float32)).mT
    return np.asarray(small.reshape(len(pixels), -1) / pixels[0, 0, 0].size)
