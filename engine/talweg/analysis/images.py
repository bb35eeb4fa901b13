"""Rows of inputs as pictures, where the inputs are pixels."""

import math

import numpy as np

from talweg.data import ArrayEncoding, Encoder
from talweg.values import Array


def image_shape_of(encoder: Encoder) -> tuple[int, ...] | None:
    """None unless the inputs are one image. Pixels in plain columns are taken to be a square."""
    first, side = encoder.inputs[0], math.isqrt(encoder.width)
    if len(encoder.inputs) == 1 and isinstance(first, ArrayEncoding) and first.image_shape:
        return first.image_shape
    return (side, side) if encoder.has_pixels and side * side == encoder.width else None


def as_images(rows: Array, shape: tuple[int, ...]) -> Array:
    """(count, height, width) from (count, inputs). Color channels are averaged."""
    channels = sorted(np.argsort(shape, kind="stable")[:-2] + 1)
    images: Array = rows.reshape(len(rows), *shape).mean(tuple(channels))
    return images


def shades(values: Array) -> Array:
    """From 0 for the least value among them all to 1 for the greatest."""
    scaled: Array = (values - values.min()) / (np.ptp(values) or 1)
    return scaled
