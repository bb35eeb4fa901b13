"""What every kind of node defines."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from talweg.network.kinds.terms import Term
from talweg.runtime.tape import Tape
from talweg.values import Array, Value

KINDS: dict[str, type["Kind"]] = {}
"""Every kind by its name in files, in the palette's order. Defining a kind registers it."""


@dataclass
class Ports:
    """One node's buffers. Values are (..., width, rows): each row of data is a column vector."""

    inputs: list[Array]
    biased_inputs: list[Array]  # the same values under a leading row of ones
    output: Array
    weights: Array  # (..., 1 + fan-in, units), the bias first; empty for most kinds
    random: np.random.Generator | None  # None when evaluating, which turns dropout off
    kept: list[Array] = field(default_factory=list)  # from the forward pass for the backward one


@dataclass
class Gradients:
    """The error's derivatives at one node. None stands where nobody needs one."""

    output: Array
    inputs: list[Array | None]
    weights: Array | None


class Kind(Value):
    """A node's operation and its settings."""

    kind: str

    title: ClassVar[str]
    group: ClassVar[str]
    summary: ClassVar[str]
    formula: ClassVar[str]
    min_inputs: ClassVar[int] = 1
    max_inputs: ClassVar[int | None] = 1
    has_output: ClassVar[bool] = True
    keeps_width: ClassVar[bool] = True

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        name = cls.model_fields["kind"].default
        if isinstance(name, str):
            KINDS[name] = cls

    @property
    def has_both_ports(self) -> bool:
        return self.has_output and self.max_inputs != 0

    def width(self, inputs: Sequence[int]) -> int:
        """The output's width. Raises GraphError, in plain words, if the inputs do not fit."""
        return inputs[0]

    def forward(self, tape: Tape, ports: Ports) -> None:
        """Records how the output follows from the inputs."""

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        """Records how the wanted gradients follow from the output's, overwriting them."""

    def export(self, *inputs: Term) -> Term:
        """The output when predicting, for every export."""
        raise NotImplementedError(f"{self.title} does not say how it is exported")

    def torch_module(self, fan_in: int, width: int) -> str:
        """PyTorch's own module for it, if there is one, to stand in place of `export`."""
        return ""
