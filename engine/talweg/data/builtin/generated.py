"""Small patterns to watch a network learn: points within about -1 to 1, and sequences."""

import string
from collections.abc import Callable

import numpy as np

from talweg.data import limits
from talweg.data.columns import label_column, number_column, sequence_column, token_column
from talweg.data.reading import SequenceLayout
from talweg.data.sources import SEQUENCE_TASKS, Generated
from talweg.data.table import Column, Table
from talweg.values import Array

# A pattern places (rows,) classes in the plane, as complex numbers.
Pattern = Callable[[Array, np.random.Generator], Array]


def _xor(classes: Array, random: np.random.Generator) -> Array:
    across, up = random.uniform(0.1, 1, (2, len(classes)))
    side = 1 - 2 * (np.arange(len(classes)) // 2 % 2)
    return np.asarray(side * (across + 1j * up * (1 - 2 * classes)))


def _circles(classes: Array, random: np.random.Generator) -> Array:
    return np.asarray((0.4 + 0.5 * classes) * np.exp(2j * np.pi * random.random(len(classes))))


def _moons(classes: Array, random: np.random.Generator) -> Array:
    arc = np.exp(1j * np.pi * random.random(len(classes))) - (0.5 + 0.25j)
    return np.asarray(arc * (1 - 2 * classes) / 1.5)


def _spirals(classes: Array, random: np.random.Generator) -> Array:
    radius = np.sqrt(random.uniform(0.01, 1, len(classes)))  # evenly along the arm
    return np.asarray(radius * np.exp(1j * np.pi * (3 * radius + classes)))


def _blobs(classes: Array, random: np.random.Generator) -> Array:
    disk = np.sqrt(random.random(len(classes))) * np.exp(2j * np.pi * random.random(len(classes)))
    return np.asarray(0.65j * np.exp(2j * np.pi * classes / 3) + 0.3 * disk)


# The pattern, its classes, and its scatter at noise 1. That is about the distance between its
# classes, so that one amount of noise blurs every pattern alike.
_PATTERNS: dict[str, tuple[Pattern, str, float]] = {
    "xor": (_xor, "AB", 0.6),
    "circles": (_circles, "AB", 0.5),
    "moons": (_moons, "AB", 0.5),
    "spirals": (_spirals, "AB", 0.3),
    "blobs": (_blobs, "ABC", 0.9),
}


def _sequences(source: Generated, random: np.random.Generator) -> tuple[Column, Column]:
    rows, steps = source.rows, source.length
    if source.name == "adding":  # Hochreiter and Schmidhuber, 1997: one mark lies in each half
        values, marks = random.random((rows, steps)), np.zeros((rows, steps))
        for start, stop in ((0, steps // 2), (steps // 2, steps)):
            marks[np.arange(rows), random.integers(start, stop, rows)] = 1
        layout = SequenceLayout(steps=steps, channels=("value", "mark"))
        given = sequence_column("sequence", np.dstack([values, marks]), layout)
        return given, number_column("sum", (values * marks).sum(1))
    digits = random.integers(10, size=(rows, steps))
    given = token_column("digits", digits, string.digits)
    if source.name == "recall":
        seen, classes = np.unique(digits[:, 0], return_inverse=True)
        return given, label_column("first", classes, list(map(str, seen)), "category")
    if source.name == "reverse":
        return given, token_column("reversed", digits[:, ::-1], string.digits)
    return given, token_column("sorted", np.sort(digits), string.digits)


def generate(source: Generated) -> Table:
    """The table of a generated data set, the same for the same seed."""
    random = np.random.default_rng(source.seed)
    if source.name in SEQUENCE_TASKS:
        limits.check_limit(source.rows * source.length, limits.CELLS // 10, "steps in all")
        return Table(source.title, _sequences(source, random))
    if source.name == "sine":
        x = random.uniform(-1, 1, source.rows)
        y = np.sin(2 * np.pi * x) + random.normal(0, source.noise, source.rows)
        return Table(source.title, (number_column("x", x), number_column("y", y)))
    pattern, labels, scatter = _PATTERNS[source.name]
    classes = np.arange(source.rows) % len(labels)
    points = pattern(classes, random)
    stray = random.normal(0, source.noise * scatter, (2, source.rows))
    columns = (
        number_column("x1", points.real + stray[0]),
        number_column("x2", points.imag + stray[1]),
        label_column("class", classes, labels),
    )
    return Table(source.title, columns)
