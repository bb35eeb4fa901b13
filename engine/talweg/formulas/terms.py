"""The formula of a node or an encoding as a tree, which each export spells in its own language.

Values are (rows, width) or (rows, channels, height, width) here, as other libraries hold them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from talweg.formulas import helpers
from talweg.values import Array

Constant = float | list[int] | tuple[float, ...] | Array
Value: TypeAlias = "Term | float"
Operand: TypeAlias = "Term | float | Array"


class Function(NamedTuple):
    """An operation as NumPy, PyTorch and ONNX write it. {0}, {1} and {all} stand for operands."""

    numpy: str
    torch: str
    onnx: str | Callable[..., "Term"]  # an operator that ONNX Runtime has for doubles, or a term
    attributes: Mapping[str, Any] = {}  # of that operator
    # An elementwise function can also be trained, and shown to users.
    ufunc: np.ufunc | None = None
    text: str = ""
    apply: Callable[..., Array] | None = None  # computes one that is no ufunc, for an encoding

    def of_numbers(self, *numbers: float) -> float:
        """Its value for plain numbers, which is NaN or infinite where it has none."""
        assert self.ufunc
        with np.errstate(all="ignore"):
            return float(self.ufunc(*numbers))

    def __call__(self, *operands: "Term | Constant") -> "Term":
        return Term(self, operands)


@dataclass(frozen=True, eq=False)
class Term:
    """A function of other terms and numbers, or a named value."""

    head: Function | str  # a string names a value
    operands: tuple["Term | Constant", ...] = ()
    shape: tuple[int, ...] = ()  # of one row, where it is a node's input

    @property
    def values(self) -> list[Value]:
        """The operands of an elementwise function."""
        return [operand for operand in self.operands if isinstance(operand, Term | float | int)]

    @property
    def names(self) -> set[str]:
        """The names of the values that the term depends on."""
        if isinstance(self.head, str):
            return {self.head}
        return {name for each in self.operands if isinstance(each, Term) for name in each.names}

    def with_value(self, name: str, value: "Term") -> "Term":
        """The same term, with another in the place of a named value."""
        if isinstance(self.head, str):
            return value if self.head == name else self
        operands = (x.with_value(name, value) if isinstance(x, Term) else x for x in self.operands)
        return Term(self.head, tuple(operands))

    def at(self, x: Array) -> Array:
        """Computes a term of one named value, such as an encoding's, with NumPy."""
        known: dict[Term, Array] = {}

        def value_of(part: "Term | Constant") -> Any:
            if not isinstance(part, Term):
                return part
            if isinstance(part.head, str):
                return x
            if part not in known:
                function = part.head.apply or part.head.ufunc
                assert function
                known[part] = function(*map(value_of, part.operands))
            return known[part]

        try:
            return np.asarray(value_of(self))
        finally:
            known.clear()  # which the recursive closure would keep until the next collection

    def __add__(self, other: Operand) -> "Term":
        return add(self, other)

    def __radd__(self, other: float) -> "Term":
        return add(other, self)

    def __sub__(self, other: Operand) -> "Term":
        return subtract(self, other)

    def __rsub__(self, other: float) -> "Term":
        return subtract(other, self)

    def __mul__(self, other: Operand) -> "Term":
        return multiply(self, other)

    def __rmul__(self, other: float) -> "Term":
        return multiply(other, self)

    def __truediv__(self, other: Operand) -> "Term":
        return divide(self, other)

    def __rtruediv__(self, other: float) -> "Term":
        return divide(other, self)

    def __matmul__(self, other: "Term") -> "Term":
        return _operator("@", "MatMul", None)(self, other)

    def __neg__(self) -> "Term":
        return negative(self)


def _operator(symbol: str, onnx: str, ufunc: np.ufunc | None) -> Function:
    code = f"{{0}} {symbol} {{1}}"
    return Function(code, code, onnx, {}, ufunc, code)


def _usual(name: str) -> Function:
    call = f"{name}({{0}})"
    return Function(f"np.{call}", f"torch.{call}", name.capitalize(), {}, getattr(np, name), call)


def _extreme(name: str, ufunc: np.ufunc, bound: str) -> Function:
    codes = f"np.{ufunc.__name__}({{0}}, {{1}})", f"torch.clamp({{0}}, {bound}={{1}})"
    return Function(*codes, name.capitalize(), {}, ufunc, f"{name}({{0}}, {{1}})")


add = _operator("+", "Add", np.add)
subtract = _operator("-", "Sub", np.subtract)
multiply = _operator("*", "Mul", np.multiply)
divide = _operator("/", "Div", np.divide)
power = _operator("**", "Pow", np.power)
negative = Function("-{0}", "-{0}", "Neg", {}, np.negative, "-{0}")
greater = _operator(">", "Greater", np.greater)
less = _operator("<", "Less", np.less)
equal = _operator("==", "Equal", np.equal)
either = _operator("|", "Or", np.logical_or)
absolute = _usual("abs")
exp = _usual("exp")
log = _usual("log")
sign = _usual("sign")
sin = _usual("sin")
cos = _usual("cos")._replace(onnx=lambda x: sin(x + np.pi / 2))
sqrt = _usual("sqrt")
tanh = _usual("tanh")
maximum = _extreme("max", np.maximum, "min")
minimum = _extreme("min", np.minimum, "max")
softmax = Function("softmax({0})", "torch.softmax({0}, dim=1)", "Softmax", {"axis": 1})
concatenate = Function(
    "np.hstack([{all}])",
    "torch.hstack([{all}])",
    "Concat",
    {"axis": 1},
    apply=lambda *x: np.hstack(x),
)
mean = Function("np.mean({0}, 1, keepdims=True)", "{0}.mean(1, True)", "ReduceMean", {"axes": [1]})
flatten = Function("flatten({0})", "{0}.flatten(1)", "Flatten")
columns = Function("{0}[:, {1}]", "{0}[:, {1}]", "Gather", {"axis": 1})
"""Selects the columns at a list of positions."""
unsqueeze = Function("np.expand_dims({0}, {1})", "{0}.unsqueeze(*{1})", "Unsqueeze")
rows = Function("{0}[{1}]", "{0}[{1}]", "Gather")
"""Selects a parameter's rows, at a list of positions or at `whole` numbers."""
whole = Function("{0}.astype(int)", "{0}.long()", "Cast", {"to": 7})
real = Function("1.0 * {0}", "", "Cast", apply=np.asarray)
"""Turns whole numbers, or true and false, into the type that the export computes in."""
one_hot = Function(
    "1.0 * ({0} == np.arange(1, {1} + 1))",
    "({0} == torch.arange(1, {1} + 1, device={0}.device)).to({0}.dtype)",
    lambda x, count: real(equal(x, real(list(range(1, count + 1))))),
    apply=lambda x, count: (np.arange(1, count + 1)[:, None] == x.T).T,  # long rows are faster
)
"""One-hot encodes a column of numbers that count from 1, given how many there can be."""

where = Function("np.where({all})", "", "Where", apply=np.where)
_not = Function("", "", "Not")
is_gap = Function(
    "~np.isfinite({0})",
    "",
    lambda x: _not(less(absolute(x), np.inf)),
    apply=lambda x: ~np.isfinite(x),
)
fill_gaps = Function(
    "fill_gaps({all})",
    "",
    lambda x, fill: where(less(absolute(x), np.inf), x, fill),
    apply=helpers.fill_gaps,
)
signed_log = Function(
    "signed_log({0})", "", lambda x: sign(x) * log(absolute(x) + 1), apply=helpers.signed_log
)
reshape = Function("{0}.reshape({1})", "{0}.reshape({1})", "Reshape")
_swap_axes = Function("", "", "Transpose", {"perm": [0, 2, 1]})
filters_first = Function("{0}.transpose(3, 2, 0, 1)", "", "Transpose", {"perm": [3, 2, 0, 1]})
map_means = Function(
    "{0}.mean((2, 3), keepdims=True)", "{0}.mean((2, 3), True)", "GlobalAveragePool"
)
normalize_maps = Function("normalize({all})", "", "BatchNormalization")
"""Batch normalization of feature maps, given their weights, biases, means and variances."""


def reshaped(x: Term, shape: tuple[int, ...]) -> Term:
    """A node's input under another shape."""
    if shape == x.shape:
        return x
    return Term(reshape, (x, [-1, *shape]), shape) if len(shape) > 1 else Term(flatten, (x,), shape)


def colors_first(pixels: int) -> Function:
    """Reorders flat pictures of so many pixels, given how many colors each pixel has."""
    return Function(
        "colors_first({all})",
        "",
        lambda x, colors: flatten(_swap_axes(reshape(x, [-1, pixels, colors]))),
        apply=helpers.colors_first,
    )


def convolution(kernel: int, stride: int, padding: int) -> Function:
    """The convolution of a picture with filters of (count, channels, kernel, kernel) and biases."""
    attributes = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": [padding] * 4}
    return Function(f"convolve({{all}}, {stride}, {padding})", "", "Conv", attributes)


def pooling(way: str, size: int) -> Function:
    """Pooling, which takes the "max" or the "mean" of each square."""
    attributes = {"kernel_shape": [size] * 2, "strides": [size] * 2}
    onnx = "MaxPool" if way == "max" else "AveragePool"
    return Function(f"squares({{0}}, {size}).{way}((3, 5))", "", onnx, attributes)


def upsampling(size: int) -> Function:
    """Nearest-neighbor upsampling by a factor of `size`."""
    ways = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    resize = Function("", "", "Resize", {"mode": "nearest", **ways})
    code = f"{{0}}.repeat({size}, 2).repeat({size}, 3)"
    return Function(code, "", lambda x: resize(x, Term(""), (1, 1, size, size)))
