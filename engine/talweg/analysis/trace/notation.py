"""The pieces of a formula, and the books' symbol for each value in a network."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from talweg.analysis.images import signed_shades
from talweg.network import Plan
from talweg.values import Array

MOST_ROWS, MOST_COLUMNS = 5, 4  # the most of a matrix that is shown
MOST_PICTURES = 8


@dataclass(frozen=True)
class Symbol:
    """Letters with a superscript and a subscript."""

    letters: str
    above: str = ""
    below: str = ""

    @property
    def transposed(self) -> "Symbol":
        """The same symbol with a raised T."""
        return replace(self, above=self.above + "T")


@dataclass(frozen=True)
class Fraction:
    """One formula over another."""

    top: tuple["Piece", ...]
    bottom: tuple["Piece", ...]


@dataclass(frozen=True, eq=False)
class Matrix:
    """Numbers in a formula, cut to what fits a page."""

    corner: Array  # its first rows and columns
    shape: tuple[int, int]  # of the whole

    @classmethod
    def of(cls, values: Array | float) -> "Matrix":
        """A matrix of these values, cut to fit a page. A vector becomes a column."""
        whole = np.atleast_1d(values)
        whole = whole.reshape(len(whole), -1)
        return cls(whole[:MOST_ROWS, :MOST_COLUMNS].copy(), (len(whole), whole.shape[1]))


@dataclass(frozen=True, eq=False)
class Pictures:
    """The first few feature maps or kernels, in a formula."""

    shades: Array  # (some, height, width), from 0 to 1 with zero at ½
    count: int  # of them all

    @classmethod
    def of(cls, maps: Array) -> "Pictures":
        """From values of (maps, height, width)."""
        return cls(signed_shades(maps)[:MOST_PICTURES], len(maps))


Piece = str | Symbol | Fraction | Matrix | Pictures  # a line may break before " = " and " + "
Formula = tuple[Piece, ...]


def partial(top: Symbol, bottom: Symbol) -> Fraction:
    """The fraction ∂top / ∂bottom."""
    return Fraction(("∂", top), ("∂", bottom))


class Symbols:
    """The textbook symbol for each value in a network.

    Layer l has the weights W(l), the signal s(l) and, after its activation, the output x(l). Any
    other value is a u. As in the books, an x that feeds only layers begins with the bias's 1.
    """

    def __init__(self, plan: Plan) -> None:
        self.layers = {node_id: f"({number})" for number, node_id in enumerate(plan.neurons, 1)}
        self.values: dict[int, Symbol] = {}
        self.biased: set[int] = set()
        graph, others = plan.graph, (Symbol("u", below=str(number)) for number in count(1))
        for node in plan.nodes:
            before = self.values[node.inputs[0]] if node.sources else Symbol("")
            output = Symbol("x", before.above if node.inputs else "(0)")
            if node.id in plan.readers and not plan.readers[node.id].is_whole:
                output = replace(output, below=str(list(plan.readers).index(node.id) + 1))
            follows = node.op.is_activation and before.letters == "s"
            if node.id in self.layers:
                self.values[node.id] = Symbol("s", self.layers[node.id])
            elif node.id in plan.inputs or (follows and output not in self.values.values()):
                self.values[node.id] = output
                fed = graph.live.intersection(graph.consumers[node.id])
                if all(graph[i].op.weights_rule for i in fed):
                    self.biased.add(node.id)
            elif node.op.blanks_values or not node.op.has_output:
                self.values[node.id] = before
            else:
                self.values[node.id] = next(others)

    def with_bias(self, node_id: int) -> Formula:
        """A node's value as a layer sees it, under a leading 1."""
        symbol = self.values[node_id]
        return (symbol,) if node_id in self.biased else ("[1; ", symbol, "]")

    def gradient(self, top: Symbol, node_id: int) -> Symbol | Fraction:
        """The derivative of `top` by a node's value: δ, where that is a signal."""
        symbol = self.values[node_id]
        return Symbol("δ", symbol.above) if symbol.letters == "s" else partial(top, symbol)
