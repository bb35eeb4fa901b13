"""A trained network with its preprocessing, exported from Talweg. It needs only NumPy.

    predict(table)["prediction"]

A table is a DataFrame, a dict of columns, a dict for one row, or an array with its columns in
order. INPUTS and TARGETS, below, list the columns. The weights are at the end.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from talweg.files.exports.standalone.generated import (
    MEMBERS,
    member,
)
from talweg.files.exports.standalone.inputs import features, finished
from talweg.files.exports.standalone.targets import decode


def predict(table: Any) -> dict[str, Any]:
    """Predicts for a table: a dict of arrays, "prediction" and any "probability_<class>"."""
    x = features(table)
    with np.errstate(over="ignore"):
        pieces = [network(rows) for rows in np.array_split(x, 1 + len(x) // 256)]
        outputs = [np.concatenate(values) for values in zip(*pieces, strict=True)]
        return finished(decode(outputs), x)


def network(x: NDArray[Any]) -> list[Any]:
    """From inputs of (rows, width), the values that reach each Output: the members' mean."""
    outputs = [member(x, layers) for layers in MEMBERS]
    return [np.mean(each, 0) for each in zip(*outputs, strict=True)]
