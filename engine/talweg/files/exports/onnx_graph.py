"""Building an ONNX graph, one operator at a time."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from talweg.network.kinds.terms import Constant, Term
from talweg.values import Array

Operand = str | float | Array
"""A value's name, or a constant. A plain number becomes a double."""


class OnnxGraph:
    """The nodes and constants so far. Calling it adds an operator, and names its result."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.scope = ""  # begins the names of new values
        self._taken = set(reserved)
        self._terms: dict[Term, Operand] = {}
        self._counts = Counter[str]()

    def __call__(self, operator: str, *operands: Operand, out: str = "", **attributes: Any) -> str:
        inputs = [x if isinstance(x, str) else self._constant(x) for x in operands]
        out = out or self.unused(f"{self.scope}/{operator}")
        name = f"{self.scope}/{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [out], name, **attributes))
        return out

    def double(self, value: Operand) -> str:
        """The value, cast to float64."""
        return self("Cast", value, to=TensorProto.DOUBLE)

    def term(self, term: Term | Constant, values: Mapping[str, str]) -> Operand:
        """Adds the nodes that compute a term from the named `values`."""
        if not isinstance(term, Term):
            return np.array(term, np.int64) if isinstance(term, list) else term
        if isinstance(term.head, str):
            return values[term.head]
        if term not in self._terms:  # one that is used twice is computed once
            if callable(onnx := term.head.onnx):
                self._terms[term] = self.term(onnx(*term.operands), values)
            else:
                operands = [self.term(operand, values) for operand in term.operands]
                self._terms[term] = self(onnx, *operands, **term.head.attributes)
        return self._terms[term]

    def unused(self, stem: str) -> str:
        """All values share one space of names with the user's columns."""
        name = stem
        while name in self._taken:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name

    def _constant(self, value: float | Array) -> str:
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float64)
        self.constants.append(numpy_helper.from_array(array, self.unused(f"{self.scope}/constant")))
        return self.constants[-1].name
