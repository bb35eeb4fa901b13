"""Building an ONNX graph, one operator at a time."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from talweg.formulas.terms import Constant, Function, Term
from talweg.values import Array

Operand = str | float | Array
"""A value's name, or a constant. A plain number takes the type that the graph computes in."""


class OnnxGraph:
    """The nodes and constants so far. Calling it adds an operator, and names its result."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.scope = ""  # begins the names of new values
        self.dtype: type[np.floating] = np.float64  # that it computes in, from here on
        self._taken = set(reserved)
        self._terms: dict[Term, Operand] = {}
        self._counts = Counter[str]()

    def __call__(self, operator: str, *operands: Operand, out: str = "", **attributes: Any) -> str:
        inputs = [x if isinstance(x, str) else self._constant(x) for x in operands]
        out = out or self.unused(f"{self.scope}/{operator}")
        name = f"{self.scope}/{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [out], name, **attributes))
        return out

    def real(self, value: Operand) -> str:
        """The value, cast to the type that the graph computes in."""
        return self("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype)))

    def term(self, term: Term | Constant, values: Mapping[str, Operand]) -> Operand:
        """Adds the nodes that compute a term from the named `values`."""
        if isinstance(term, list | tuple):
            return np.array(term, np.int64 if isinstance(term, list) else np.float32)
        if not isinstance(term, Term):
            return term
        if isinstance(term.head, str):
            return term.head and values[term.head]  # no name stands for an operand that is left out
        if term not in self._terms:  # one that is used twice is computed once
            self._terms[term] = self._computed(term.head, term.operands, values)
        return self._terms[term]

    def term_of(self, term: Term, x: str) -> str:
        """Adds the nodes that compute an encoding's term from the value `x`."""
        return self.term_anew(term, {"x": x})

    def term_anew(self, term: Term, values: Mapping[str, Operand]) -> str:
        """Like `term`, where its names stand for other values than before."""
        self._terms.clear()
        return str(self.term(term, values))

    def _computed(
        self, function: Function, given: Sequence[Term | Constant], values: Mapping[str, Operand]
    ) -> Operand:
        if callable(function.onnx):
            return self.term(function.onnx(*given), values)
        operands = [self.term(operand, values) for operand in given]
        if function.onnx == "Cast" and not function.attributes:
            return self.real(operands[0])
        if function.onnx == "Transpose" and isinstance(operands[0], np.ndarray):
            return operands[0].transpose(function.attributes["perm"])  # some runtimes need it done
        return self(function.onnx, *operands, **function.attributes)

    def used_for(self, outputs: Iterable[str]) -> tuple[list[NodeProto], list[TensorProto]]:
        """The nodes and constants that these values need."""
        wanted = set(outputs)
        for node in reversed(self.nodes):
            wanted.update(node.input if node.output[0] in wanted else ())
        nodes = [node for node in self.nodes if node.output[0] in wanted]
        return nodes, [constant for constant in self.constants if constant.name in wanted]

    def unused(self, stem: str) -> str:
        """A unique name from `stem`. All values share one namespace with the user's columns."""
        name = stem
        while name in self._taken:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name

    def _constant(self, value: float | Array) -> str:
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float64)
        array = array.astype(self.dtype) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, self.unused(f"{self.scope}/constant")))
        return self.constants[-1].name
