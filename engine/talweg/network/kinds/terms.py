"""A node's formula as a tree, which each export spells in its own language.

Values are (rows, width) or (rows, channels, height, width) here, as other libraries hold them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

Constant = float | list[int] | tuple[float, ...]


class Function(NamedTuple):
    """In Python, {0} and {1} stand for operands, and {all} for all of them."""

    numpy: str
    torch: str
    onnx: str | Callable[..., "Term"]  # an operator that ONNX Runtime has for doubles, or a term
    attributes: Mapping[str, Any] = {}  # of that operator

    def __call__(self, *operands: "Term | Constant") -> "Term":
        return Term(self, operands)


@dataclass(frozen=True, eq=False)
class Term:
    """A function of other terms and numbers, or a named value."""

    head: Function | str  # a string names a value
    operands: tuple["Term | Constant", ...] = ()
    shape: tuple[int, ...] = ()  # of one row, where it is a node's input

    def __add__(self, other: "Term | float") -> "Term":
        return _operator("+", "Add")(self, other)

    def __radd__(self, other: float) -> "Term":
        return _operator("+", "Add")(other, self)

    def __sub__(self, other: "Term | float") -> "Term":
        return _operator("-", "Sub")(self, other)

    def __rsub__(self, other: float) -> "Term":
        return _operator("-", "Sub")(other, self)

    def __mul__(self, other: "Term | float") -> "Term":
        return _operator("*", "Mul")(self, other)

    def __rmul__(self, other: float) -> "Term":
        return _operator("*", "Mul")(other, self)

    def __truediv__(self, other: "Term | float") -> "Term":
        return _operator("/", "Div")(self, other)

    def __rtruediv__(self, other: float) -> "Term":
        return _operator("/", "Div")(other, self)

    def __matmul__(self, other: "Term") -> "Term":
        return _operator("@", "MatMul")(self, other)

    def __neg__(self) -> "Term":
        return Function("-{0}", "-{0}", "Neg")(self)


def _operator(symbol: str, onnx: str) -> Function:
    return Function(f"{{0}} {symbol} {{1}}", f"{{0}} {symbol} {{1}}", onnx)


def _usual(name: str) -> Function:
    return Function(f"np.{name}({{0}})", f"torch.{name}({{0}})", name.capitalize())


absolute = _usual("abs")
exp = _usual("exp")
log = _usual("log")
sign = _usual("sign")
sin = _usual("sin")
sqrt = _usual("sqrt")
tanh = _usual("tanh")
maximum = Function("np.maximum({0}, {1})", "torch.clamp({0}, min={1})", "Max")
minimum = Function("np.minimum({0}, {1})", "torch.clamp({0}, max={1})", "Min")
softmax = Function("softmax({0})", "torch.softmax({0}, dim=1)", "Softmax", {"axis": 1})
concatenate = Function("np.hstack([{all}])", "torch.hstack([{all}])", "Concat", {"axis": 1})
mean = Function("np.mean({0}, 1, keepdims=True)", "{0}.mean(1, True)", "ReduceMean", {"axes": [1]})
flatten = Function("flatten({0})", "{0}.flatten(1)", "Flatten")
columns = Function("{0}[:, {1}]", "{0}[:, {1}]", "Gather", {"axis": 1})
"""Those at a list of positions."""
unsqueeze = Function("np.expand_dims({0}, {1})", "{0}.unsqueeze(*{1})", "Unsqueeze")
rows = Function("{0}[{1}]", "{0}[{1}]", "Gather")
"""Those of a parameter, at a list of positions or at `whole` numbers."""
whole = Function("{0}.astype(int)", "{0}.long()", "Cast", {"to": 7})
_real = Function("", "", "Cast")  # to the type that the export computes in
_equal = Function("", "", "Equal")
one_hot = Function(
    "1.0 * ({0} == np.arange(1, {1} + 1))",
    "({0} == torch.arange(1, {1} + 1, device={0}.device)).to({0}.dtype)",
    lambda x, count: _real(_equal(x, _real(list(range(1, count + 1))))),
)
"""From one column of numbers that count from 1, and how many there can be."""

filters_first = Function("{0}.transpose(3, 2, 0, 1)", "", "Transpose", {"perm": [3, 2, 0, 1]})
map_means = Function(
    "{0}.mean((2, 3), keepdims=True)", "{0}.mean((2, 3), True)", "GlobalAveragePool"
)
normalize_maps = Function("normalize({all})", "", "BatchNormalization")
"""From the maps, and then their weights, biases, means and variances."""


def reshaped(x: Term, shape: tuple[int, ...]) -> Term:
    """A node's input under another shape."""
    if shape == x.shape:
        return x
    turn = Function("{0}.reshape({1})", "{0}.reshape({1})", "Reshape")
    return Term(turn, (x, [-1, *shape]), shape) if shape[1:] else Term(flatten, (x,), shape)


def convolution(kernel: int, stride: int, padding: int) -> Function:
    """Of a picture, filters of (count, channels, kernel, kernel), and biases."""
    attributes = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": [padding] * 4}
    return Function(f"convolve({{all}}, {stride}, {padding})", "", "Conv", attributes)


def pooling(way: str, size: int) -> Function:
    """The "max" or the "mean" of each square."""
    attributes = {"kernel_shape": [size] * 2, "strides": [size] * 2}
    onnx = "MaxPool" if way == "max" else "AveragePool"
    return Function(f"squares({{0}}, {size}).{way}((3, 5))", "", onnx, attributes)


def upsampling(size: int) -> Function:
    """By the nearest value."""
    ways = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    resize = Function("", "", "Resize", {"mode": "nearest", **ways})
    code = f"{{0}}.repeat({size}, 2).repeat({size}, 3)"
    return Function(code, "", lambda x: resize(x, Term(""), (1, 1, size, size)))
