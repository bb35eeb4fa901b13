"""The shape of one row's values at a node, with a name for each axis.

Each is a tuple, so NumPy takes it as it is. `units` counts what has weights of its own.
"""

import math
from typing import NamedTuple


class ListShape(NamedTuple):
    """A plain list of values, as a Dense layer gives."""

    units: int

    @property
    def description(self) -> str:
        """The shape in words, for a message."""
        return f"a list of {self.units:,} values"


class PictureShape(NamedTuple):
    """A picture, or a stack of feature maps."""

    channels: int
    height: int
    width: int

    @property
    def units(self) -> int:
        """The number of channels, since a whole feature map counts as one unit."""
        return self.channels

    @property
    def sides(self) -> tuple[int, int]:
        """The height and the width of each map."""
        return self.height, self.width

    @property
    def description(self) -> str:
        """The shape in words, for a message."""
        return f"a picture of {spelled(self)}"


class SequenceShape(NamedTuple):
    """The same units at each of several steps."""

    steps: int
    units: int

    @property
    def description(self) -> str:
        """The shape in words, for a message."""
        return f"a sequence of {self.steps:,} steps"


Shape = ListShape | PictureShape | SequenceShape


def flat(shape: Shape) -> ListShape:
    """The shape of the same values as one flat list."""
    return ListShape(math.prod(shape))


def at_one_step(shape: Shape) -> Shape:
    """A sequence's shape at any one of its steps. Other shapes stay as they are."""
    return ListShape(shape.units) if isinstance(shape, SequenceShape) else shape


def spelled(sizes: tuple[int, ...]) -> str:
    """The sizes as users see them, such as "20 × 12 × 12"."""
    return " × ".join(map(str, sizes))
