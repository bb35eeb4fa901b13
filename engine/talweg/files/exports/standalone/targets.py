"""Turns the network's outputs into answers, and the targets into what it should give."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from talweg.data.parsing.labels import UNSEEN
from talweg.data.parsing.numbers import parse_numbers
from talweg.files.exports.standalone.cells import (
    listed,
    positions,
    texts_of,
)
from talweg.files.exports.standalone.generated import (
    MISSING_NUMBERS,
    TARGETS,
)
from talweg.files.exports.standalone.inputs import features


def decode(outputs: list[NDArray[Any]]) -> dict[str, Any]:
    """The predictions by name. After the first target, each name includes its target's name."""
    results: dict[str, Any] = {}
    for target in TARGETS:
        results |= target.decode(outputs[target.output], f"_{target.column}" if results else "")
    return results


@dataclass
class Classes:
    """A class target. A unit aims at 1 for its class and `low` for others. Two may share a unit."""

    column: str
    output: int
    labels: tuple[str, ...]
    units: int
    low: float
    against_rest: bool = False
    priors: tuple[float, ...] = ()  # the classes' real shares, if training balanced them
    threshold: tuple[int, float] | None = None  # a class, and the probability that chooses it

    def decode(self, h: NDArray[Any], suffix: str) -> dict[str, Any]:
        shares = np.clip((h - self.low) / (1 - self.low), 0, 1)
        if self.units == 1:
            chosen = (h[:, 0] > (1 + self.low) / 2).astype(int)
            shares = np.hstack([1 - shares, shares])
        else:
            chosen = h.argmax(axis=1)
            shares[~shares.any(axis=1)] = 1
            shares /= shares.sum(axis=1, keepdims=True)
        if self.priors:
            shares = shares * self.priors / (shares @ self.priors)[:, None]
        if self.threshold:
            label, chance = self.threshold
            chosen = np.where(shares[:, label] >= chance, label, 1 - label)
        results = {f"prediction{suffix}": np.array(self.labels, object)[chosen]}
        return results | {
            f"probability{suffix}_{c}": p for c, p in zip(self.labels, shares.T, strict=True)
        }

    def encode(self, cells: Any) -> Any:
        found = positions(texts_of(listed(cells)), self.labels)
        if self.against_rest:
            found[found == UNSEEN] = 0
        if (found < 0).any():
            raise ValueError(f"Every cell of {self.column!r} must be one of {self.labels}.")
        return np.where(found[:, None] == np.arange(len(self.labels))[-self.units :], 1, self.low)


@dataclass
class Amount:
    """A numeric target, which the network predicts in scaled form."""

    column: str
    output: int
    unit: int
    center: float
    scale: float
    floor: float = -np.inf
    ceiling: float = np.inf

    def decode(self, h: NDArray[Any], suffix: str) -> dict[str, Any]:
        amounts = h[:, self.unit] * self.scale + self.center
        return {f"prediction{suffix}": amounts.clip(self.floor, self.ceiling)}

    def encode(self, cells: Any) -> Any:
        values = parse_numbers(texts_of(listed(cells)))
        if not np.isfinite(values).all() or np.isin(values, MISSING_NUMBERS).any():
            raise ValueError(f"Every cell of {self.column!r} must hold a number.")
        return (values[:, None] - self.center) / self.scale


@dataclass
class TokenAnswers:
    """A token for each step. For a text, each is the character that comes next."""

    column: str
    output: int
    steps: int
    tokens: tuple[str, ...]

    def decode(self, h: NDArray[Any], suffix: str) -> dict[str, Any]:
        shares = h.reshape(len(h), self.steps, -1)  # all 0 past a sequence's end
        letters = np.array(["", *self.tokens], object)[(1 + shares.argmax(2)) * shares.any(2)]
        said = np.array(["".join(row) for row in letters], object)
        return {f"prediction{suffix}": said, f"probabilities{suffix}": shares}

    def encode(self, cells: Any) -> Any:
        texts = listed(cells)
        wanted = np.zeros((len(texts), self.steps, len(self.tokens)))
        for row, text in zip(wanted, texts, strict=True):
            row[np.arange(len(text)), [self.tokens.index(letter) for letter in text]] = 1
        return wanted.reshape(len(wanted), -1)


@dataclass
class Rebuilt:
    """An autoencoder's answer: its inputs again, scaled as `features` gives them."""

    column: str
    output: int

    def decode(self, h: NDArray[Any], suffix: str) -> dict[str, Any]:
        return {"reconstruction": h}

    def encode(self, table: Any) -> Any:
        return features(table)


@dataclass
class Horizon:
    """A forecast's periods ahead, normalized like its window. To train, give them as "future"."""

    column: str
    output: int

    def decode(self, h: NDArray[Any], suffix: str) -> dict[str, Any]:
        return {"prediction": h}

    def encode(self, table: Any) -> Any:
        center, scale, _ = features(table)[:, -3:].T[..., None]
        return (np.asarray(table["future"], float) - center) / np.where(scale > 0, scale, 1)
