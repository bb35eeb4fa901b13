"""Finds the columns of a table, in whatever form it is given."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from talweg.data.parsing.labels import label_positions
from talweg.data.parsing.text import cell_text, folded, tidied
from talweg.files.exports.standalone.generated import (
    INPUTS,
    MARKERS,
    TARGETS,
    USUAL_MARKERS,
)


def has_names(table: Any) -> bool:
    """Whether the columns have names. pandas numbers them from 0 when they have none."""
    numbered = type(getattr(table, "columns", None)).__name__ == "RangeIndex"
    return hasattr(table, "keys") and not numbered


def named(rows: Any) -> dict[str, Any]:
    """An array's columns, under the names of the inputs."""
    if len(INPUTS) == 1:
        return {INPUTS[0].column: rows}
    rows = np.atleast_2d(rows if isinstance(rows, np.ndarray) else np.array(rows, object))
    names = [each.column for each in INPUTS]
    if rows.shape[1:] != (len(names),):
        raise ValueError(f"Each row must hold these columns, in order: {names}.")
    return dict(zip(names, rows.T, strict=True))


def column(table: Any, name: str) -> Any:
    """Finds a column by its name, or by the only name that differs just in case or spaces."""
    if not has_names(table):
        raise ValueError(f"The table needs a column named {name!r}.")
    if name in table:
        return table[name]
    used = {each.column for each in INPUTS + TARGETS}
    near = [c for c in table if c not in used and folded(str(c)) == folded(name)]
    if len(near) != 1:
        raise ValueError(f"The table lacks the column {name!r}.")
    return table[near[0]]


def listed(cells: Any) -> NDArray[Any]:
    """A column's cells. A single value is one row."""
    cells = np.asarray(cells, None if hasattr(cells, "dtype") else object)
    if cells.size != len(np.atleast_1d(cells)):
        raise ValueError("A column must hold one value a row.")
    return np.ravel(cells)


def texts_of(cells: NDArray[Any]) -> list[str]:
    """Each cell as tidy text, which is empty if the cell is missing."""
    texts = [tidied(cell_text(cell)) for cell in cells]
    return ["" if text.casefold() in MARKERS else text for text in texts]


def positions(texts: list[str], labels: tuple[str, ...]) -> NDArray[Any]:
    """Each text's place among the labels, or MISSING, or UNSEEN."""
    return np.array(label_positions(texts, labels, USUAL_MARKERS), int)


def report(name: str, unknown: set[str]) -> None:
    """Logs a warning about cells that could not be used."""
    if unknown:
        logging.getLogger(__name__).warning("Column %r: cannot use %r.", name, sorted(unknown)[:5])
