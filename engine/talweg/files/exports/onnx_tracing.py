"""Writes NumPy code into an ONNX graph, by running it on stand-ins for its arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from talweg.files.exports.onnx_graph import OnnxGraph, Operand
from talweg.values import Array

_OPERATORS: dict[object, str] = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.matmul: "MatMul",
    np.maximum: "Max",
    np.minimum: "Min",
    np.absolute: "Abs",
    np.exp: "Exp",
    np.log: "Log",
    np.less: "Less",
    np.greater: "Greater",
    np.where: "Where",
}


class Traced(NDArrayOperatorsMixin):
    """A value of the graph with two axes. A `sample` of it goes along, and tells its shape."""

    def __init__(self, graph: OnnxGraph, name: str, sample: Array) -> None:
        self.graph, self.name, self.sample = graph, name, sample

    def __len__(self) -> int:
        return len(self.sample)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> "Traced":
        return self._applied(ufunc, operands)

    def __array_function__(
        self, function: Callable[..., Any], types: object, operands: Any, named: object
    ) -> "Traced":
        if function is not np.vstack:
            return self._applied(function, operands)
        name = self.graph("Concat", *map(_operand, operands[0]), axis=0)
        return Traced(self.graph, name, np.vstack([each.sample for each in operands[0]]))

    def _applied(self, function: Callable[..., Any], operands: Sequence[Any]) -> "Traced":
        with np.errstate(all="ignore"):
            sample = function(*(x.sample if isinstance(x, Traced) else x for x in operands))
        name = self.graph(_OPERATORS[function], *map(_operand, operands))
        return Traced(self.graph, name, sample)

    def __getitem__(self, rows: slice | Array) -> "Traced":
        name = self.graph("Gather", self.name, np.arange(len(self), dtype=np.int64)[rows], axis=0)
        return Traced(self.graph, name, self.sample[rows])

    @property
    def T(self) -> "Traced":
        """Its transpose."""
        return Traced(self.graph, self.graph("Transpose", self.name), self.sample.T)

    def min(self, axis: int, *, keepdims: bool) -> "Traced":
        """Its least values along an axis."""
        name = self.graph("ReduceMin", self.name, axes=[axis], keepdims=int(keepdims))
        return Traced(self.graph, name, self.sample.min(axis, keepdims=keepdims))


def _operand(value: Any) -> Operand:
    return value.name if isinstance(value, Traced) else np.asarray(value, float)
