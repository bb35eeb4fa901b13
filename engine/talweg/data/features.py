"""The bundled digits as two numbers each, to stand in for the USPS features."""

import numpy as np

from talweg.data.columns import number_column
from talweg.data.table import Table


def digit_features(digits: Table, title: str) -> Table:
    """At 8 × 8 pixels a 1 is no more symmetric than other digits, so symmetry would not do.

    Crossings count how often ink begins or ends, down an average column.
    """
    pixels, labels = digits.columns
    images = pixels.values.reshape(-1, 8, 8) / 16
    intensity = number_column("intensity", images.mean((1, 2)))
    crossings = number_column("crossings", np.abs(np.diff(images, axis=1)).sum(1).mean(1))
    return Table(title, (intensity, crossings, labels))
