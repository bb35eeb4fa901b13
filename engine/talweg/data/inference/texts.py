"""Many different texts, left where the parser put them. Most are never looked at one by one."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from talweg.values import Array

MANY = 20_000


class Texts(Sequence[str]):
    """An Arrow array of strings, which become Python's only when they are asked for."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, index: Any) -> Any:
        return (
            self.array[index].to_pylist() if isinstance(index, slice) else self.array[index].as_py()
        )

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), MANY):
            yield from self.array[start : start + MANY].to_numpy(zero_copy_only=False).tolist()

    def __contains__(self, text: object) -> bool:
        return bool(compute.index(self.array, text).as_py() >= 0)

    def index(self, value: Any, start: int = 0, stop: int = 0) -> int:
        if (position := int(compute.index(self.array, value).as_py())) < 0:
            raise ValueError(value)
        return position

    def are_plain(self) -> bool:
        """Whether all are printable ASCII without stray spaces."""
        ends = np.frombuffer(self.array.buffers()[1], np.int32)[: len(self) + 1]
        codes = np.frombuffer(self.array.buffers()[2], np.uint8)[: ends[-1]]
        if codes.min() < 32 or codes.max() > 126:
            return False
        spaces = codes == 32
        outer = spaces[ends[:-1].clip(max=len(codes) - 1)].any() or spaces[ends[1:] - 1].any()
        return not (outer or (spaces[1:] & spaces[:-1]).any())


def lengths(texts: Sequence[str]) -> Array:
    """The length of each text, (texts,)."""
    if isinstance(texts, Texts):
        return np.asarray(compute.binary_length(texts.array))
    return np.fromiter(map(len, texts), np.intp, len(texts))


def picked(texts: Sequence[str], positions: Array) -> Sequence[str]:
    """The texts at some positions."""
    if isinstance(texts, Texts) and len(positions) > MANY:
        return Texts(texts.array.take(pa.array(positions)))
    return [texts[position] for position in positions.tolist()]
