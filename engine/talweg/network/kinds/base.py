"""What every kind of node defines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from talweg.compute.tape import Tape
from talweg.formulas.terms import Term
from talweg.network.axes import ListShape, PictureShape, Shape, spelled
from talweg.network.losses import Loss
from talweg.network.steps import Steps
from talweg.values import Array, Value
from talweg.wording import counted

KINDS: dict[str, type["Kind"]] = {}
"""Every kind by its name in files. Defining a kind registers it."""

Slope = Array | float
Span = tuple[int, int]
"""The first and the last pixel along one side of a picture."""
Layout = Literal["flat", "any", "shaped"]
"""How an export hands a kind a picture: as a list, as it comes, or as (channels, height, width)."""
OnSequences = Literal["each step", "whole", "never"]
"""Whether a kind treats each step of a sequence as a list, sees the whole of it, or refuses it."""
Mode = Literal["training", "steady", "predicting"]
"""The kind of forward pass.

A steady pass uses batch statistics, as training does, but draws nothing at random.
"""


class Parameter(NamedTuple):
    """An array that a node owns. Those that train end in the same axis, the node's units."""

    name: str
    shape: tuple[int, ...]
    start: float = 0
    decays: bool = False
    trains: bool = True  # otherwise it is a statistic of the rows
    pace: float = 1  # a factor on the learning rate, for the optimizers that step after each batch


class Rule(NamedTuple):
    """The right side of one equation in the trace, which fills in the names in braces.

    {0}, {1} and so on are the node's inputs, {output} is its value, and {gradient} is the error's
    derivative by that value. `analysis/trace/working.py` lists the others.
    """

    text: str
    with_numbers: bool = False  # whether it is written a second time, with the row's numbers


def each_input(count: int) -> list[str]:
    """The names of a node's inputs in a `Rule`."""
    return [f"{{{index}}}" for index in range(count)]


@dataclass
class Ports:
    """One node's buffers. Values are flat, (..., width, rows): a row of data is a column here."""

    inputs: list[Array]
    biased_inputs: list[Array]  # the same values under a leading row of ones
    shapes: list[Shape]  # of the inputs
    output: Array
    shape: Shape  # of the output
    weights: Array  # the parameters that train, one above the other: (..., rows, units)
    parameters: dict[str, Array]  # all of them by name, (..., *shape)
    mode: Mode
    randoms: Sequence[np.random.Generator]  # one for each member of a stack
    steps: Steps | None = None  # where it takes or gives a sequence
    # Values that the forward pass saves for the backward pass.
    kept: list[Any] = field(default_factory=list)

    @property
    def sequence(self) -> Steps:
        """The `steps`, for a kind that always has them."""
        assert self.steps
        return self.steps


@dataclass
class Gradients:
    """The error's derivatives at one node. None stands where nobody needs one.

    For a running statistic, `parameters` takes the change that these rows ask for, times `share`.
    """

    output: Array
    inputs: list[Array | None]
    weights: Array | None
    parameters: dict[str, Array]  # empty where `weights` is None
    share: float  # the fraction of the batch that these rows are


class Kind(Value):
    """A node's operation and its settings."""

    kind: str

    registry: ClassVar[dict[str, type["Kind"]]] = KINDS
    title: ClassVar[str]
    section: ClassVar[str]  # of the palette
    summary: ClassVar[str]  # the first line of its docstring, which users see
    formula: ClassVar[str]
    derivative: ClassVar[str] = ""  # for the trace
    weights_rule: ClassVar[Rule | None] = None  # the gradient of its weights, for the trace
    symbol: ClassVar[str] = ""  # stands for it in a diagram
    unfed: ClassVar[str] = "Nothing feeds it. Draw a wire to its left side."
    size_field: ClassVar[str] = ""  # the setting that a number after its name means
    min_inputs: ClassVar[int] = 1
    max_inputs: ClassVar[int | None] = 1
    has_output: ClassVar[bool] = True
    keeps_width: ClassVar[bool] = True
    is_linear: ClassVar[bool] = False  # in its input, when predicting
    layout: ClassVar[Layout] = "flat"
    on_sequences: ClassVar[OnSequences] = "each step"
    is_delay: ClassVar[bool] = False  # whether it gives what its input was one step earlier
    mixes_rows: ClassVar[bool] = False  # whether a row's value depends on the others in training
    bounds: ClassVar[tuple[float, float]] = (-math.inf, math.inf)  # the range of its output
    passes_gradient: ClassVar[bool] = True
    is_activation: ClassVar[bool] = False
    mixes_units: ClassVar[bool] = False  # whether an activation's units depend on each other
    blanks_values: ClassVar[bool] = False  # whether it zeroes values at random while training
    is_basic: ClassVar[bool] = False  # whether every network has one, so that it goes unnamed
    needs_every_input: ClassVar[bool] = True  # else a branch without columns can be left out
    cross_entropy: ClassVar[type[Loss] | None] = None  # the loss for its probabilities, if any
    suited_initial: ClassVar[str] = ""  # the rule for the weights of the layer before it
    recipe: ClassVar[str] = ""  # the default training that it calls for: "table", "picture"...
    # The settings that, with its weights, decide its output.
    fixed_settings: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        name = cls.model_fields["kind"].default
        if isinstance(name, str):
            cls.registry[name], cls.summary = cls, (cls.__doc__ or "").partition("\n")[0]

    @property
    def has_both_ports(self) -> bool:
        """Whether it can be dropped onto a wire."""
        return self.has_output and self.max_inputs != 0

    @property
    def size_title(self) -> str:
        """The title of its `size_field`."""
        return type(self).model_fields[self.size_field].title or self.size_field

    @property
    def is_join(self) -> bool:
        """Whether it takes any number of wires."""
        return self.max_inputs is None

    @property
    def can_be_bypassed(self) -> bool:
        """Whether its one input can stand in for its output."""
        return self.has_output and self.max_inputs == 1

    @property
    def is_layer(self) -> bool:
        """Whether an activation can sit against it, so that the two make one block."""
        return False

    @property
    def caption(self) -> str:
        """A few words for the canvas."""
        return ""

    @property
    def keeps_units(self) -> bool:
        """Whether each unit or map comes from the same one of a single input."""
        return self.keeps_width and self.max_inputs == 1

    def facts(self, shape: Shape, weights: int) -> tuple[str, ...]:
        """The lines of text on the node's card, given its output shape and number of weights."""
        size = f"{shape.units:,} wide" if isinstance(shape, ListShape) else spelled(shape)
        return (self.caption, size) if self.caption else (size,)

    @property
    def unsteadiness(self) -> str:
        """Words on how this node makes the error in training differ from that measured, or ""."""
        return ""

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        """The output's shape. Raises GraphError, in plain words, if the inputs do not fit."""
        return inputs[0]

    def for_task(self, *, predicts_next: bool) -> Self:
        """The kind with any automatic setting decided, by whether the target is the next token."""
        return self

    @property
    def sees_later_steps(self) -> bool:
        """Whether its output at one step depends on its input at later ones."""
        return False

    def extra_values(self, shape: Shape) -> int:
        """How many values it holds for each row, besides its output of this shape."""
        return 0

    def reach(self, span: Span) -> Span | None:
        """The span of input pixels that a span of output pixels sees. None stands for all."""
        return span

    def origins(self, inputs: Sequence[Array]) -> Array | None:
        """The place in the encoded row that each output comes from, given those of the inputs.

        It is None if the node mixes columns.
        """
        return None

    def forward(self, tape: Tape, ports: Ports) -> None:
        """Records how the output follows from the inputs."""

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        """Records how the wanted gradients follow from the output's, overwriting them."""

    def local_slopes(
        self, tape: Tape, inputs: Sequence[Array], output: Array
    ) -> list[Slope] | None:
        """Records the output's derivative by each input, if it acts on each value alone.

        A loop works these out for many steps at once. With None, it calls `backward` at each step.
        """
        return None

    def forward_rule(self, count: int) -> Rule | None:
        """How the trace writes its output, for `count` inputs. With None, `formula` is shown."""
        return None

    def backward_rule(self, index: int, count: int) -> Rule:
        """How the trace writes the gradient that goes back to one of `count` inputs."""
        return Rule("({jacobian})ᵀ {gradient}")

    def export(self, *inputs: Term) -> Term:
        """The node's output when predicting, as a term for exports. `Term(name)` is a parameter."""
        raise NotImplementedError(f"{self.title} does not say how it is exported")

    def torch_module(self, given: Shape, shape: Shape) -> str:
        """PyTorch's own module for it, if there is one, in place of `export`."""
        return ""


class Weighted(Kind):
    """A kind that owns parameters."""

    frozen: bool = Field(
        default=False, title="Frozen", description="Training leaves these weights as they start."
    )

    section = "Layers"
    is_linear_in_weights: ClassVar[bool] = False
    calibrates: ClassVar[bool] = False  # whether its start depends on the training rows

    @property
    def is_layer(self) -> bool:
        return not self.is_activation

    def facts(self, shape: Shape, weights: int) -> tuple[str, ...]:
        if self.caption:
            return super().facts(shape, weights)
        units = counted(shape.units, "map" if isinstance(shape, PictureShape) else "unit")
        return units + ", frozen" * self.frozen, counted(weights, "parameter") if weights else ""

    def parameters(self, given: Shape) -> tuple[Parameter, ...]:
        """The node's parameters for this input shape: biases first, running statistics last."""
        raise NotImplementedError

    def initialize(self, matrix: Array, random: np.random.Generator, suited: str) -> None:
        """Overwrites the default initial weights. `suited` is the next activation's rule."""

    def calibrate(self, parameters: dict[str, Array], values: Array) -> None:
        """Sets its statistics before training, from some rows of its input, (width, rows).

        The parameters are those of all the members, (members, *shape).
        """
