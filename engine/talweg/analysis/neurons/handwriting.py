"""Strokes made into an image that is sized, centered and inked like the training images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from talweg.data import Dataset, Encoder
from talweg.data.builtin.drawn import Stroke, along
from talweg.values import Array

_MEASURED = 500  # training images
_FINE = 128  # strokes are drawn about this many dots high, and then averaged into pixels
_LARGEST = 128


def can_be_drawn(encoder: Encoder) -> bool:
    """Whether the inputs are small gray pictures, which a person can draw."""
    shape = encoder.picture
    return encoder.has_pixels and shape is not None and shape[0] == 1 and max(shape) <= _LARGEST


@dataclass(frozen=True, eq=False)
class HandwritingStyle:
    """How the training images are written. Lengths are in pixels, as (down, across)."""

    shape: tuple[int, ...]
    blank: float  # the background's value, as the network sees it
    ink: float
    room: Array  # the box that a digit is scaled to fit
    center: Array
    by_mass: Array  # for each axis, whether the center is that of the ink or of its box
    thickness: float

    @classmethod
    def of(cls, dataset: Dataset) -> "HandwritingStyle":
        """Measures the ink, size and place of the training pictures."""
        shape, inputs = (dataset.encoder.picture or ())[1:], dataset.train.inputs
        images = inputs[:: 1 + len(inputs) // _MEASURED, 1:].reshape(-1, *shape).astype(float)
        blank = float(np.median(images[:, [0, -1]][..., [0, -1]]))
        ink = float(max(images.min(), images.max(), key=lambda value: abs(value - blank)))
        shades = ((images - blank) / (ink - blank or 1)).clip(0, 1)
        shades = shades[shades.max((1, 2)) > 0.5] if ink != blank else np.ones((1, *shape))
        sizes, middles, masses = _measured(shades)
        by_mass = masses.std(0) < middles.std(0)
        padded = np.pad(shades, ((0, 0), (1, 1), (1, 1)))
        rises = np.diff(padded, axis=1)[:, :, :-1], np.diff(padded, axis=2)[:, :-1]
        outline = np.hypot(*rises).sum((1, 2))
        return cls(
            shape=shape,
            blank=blank,
            ink=ink,
            room=np.quantile(sizes, 0.75, axis=0),
            center=np.where(by_mass, masses.mean(0), middles.mean(0)),
            by_mass=by_mass,
            thickness=float(np.median(2 * shades.sum((1, 2)) / outline)),
        )

    def write(self, strokes: Sequence[Stroke]) -> Array:
        """Draws strokes as an image in this style, with shades from 0 to 1.

        The strokes' y points up, and their place and size do not matter.
        """
        lines = [np.array(stroke, float)[:, ::-1] * (-1, 1) for stroke in strokes]
        corners = np.concatenate(lines)
        low, size = corners.min(0), np.ptp(corners, axis=0)
        scale = ((self.room - self.thickness).clip(1) / size.clip(1e-6)).min()
        dots = np.concatenate([along((line - low) * scale, self.thickness / 6) for line in lines])
        middle = np.where(self.by_mass, dots.mean(0), size * scale / 2)
        dots += self.center - middle
        # A digit that its center of mass would push over the edge moves back in.
        dots -= (dots.min(0) - self.thickness / 2).clip(max=0)
        dots -= (dots.max(0) + self.thickness / 2 - self.shape).clip(0)
        detail = max(1, _FINE // max(self.shape))
        down, across = ((np.arange(count * detail) + 0.5) / detail for count in self.shape)
        inked = np.zeros((len(down), len(across)), bool)
        for y, x in np.unique((dots * detail).round(), axis=0) / detail:
            inked |= (down[:, None] - y) ** 2 + (across - x) ** 2 <= (self.thickness / 2) ** 2
        shades: Array = inked.reshape(self.shape[0], detail, -1, detail).mean((1, 3))
        return shades

    def encoded(self, shades: Array) -> Array:
        """An image as an encoded row. Its shades run from 0 for background to 1 for ink."""
        return np.asarray(np.r_[1, self.blank + (self.ink - self.blank) * shades.ravel()])


def _measured(shades: Array) -> tuple[Array, Array, Array]:
    """The size and middle of the ink's bounding box, and its center of mass, each (images, 2)."""
    found = []
    for other in (2, 1):
        inked, mass = shades.max(other) > 0.25, shades.sum(other)
        first, end = inked.argmax(1), inked.shape[1] - inked[:, ::-1].argmax(1)
        center = mass @ (np.arange(mass.shape[1]) + 0.5) / mass.sum(1)
        found.append((end - first, (first + end) / 2, center))
    sizes, middles, masses = np.moveaxis(np.array(found), 0, -1)
    return sizes, middles, masses
