"""Reads the weights, which an export holds as text."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np


def layer(dtype: Any, text: str, **shapes: tuple[int, ...]) -> SimpleNamespace:
    """A layer's arrays by name, from their numbers in turn."""
    ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
    parts = np.split(np.array(text.split(), dtype).astype(float), ends)
    return SimpleNamespace(
        **{name: x.reshape(shapes[name]) for name, x in zip(shapes, parts, strict=False)}
    )
