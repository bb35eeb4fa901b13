"""What every optimizer defines."""

from typing import Any, ClassVar

import numpy as np

from talweg.network import Plan
from talweg.runtime.objective import Objective
from talweg.training.optimizers.line_search import Bracket
from talweg.values import Array

OPTIMIZERS: dict[str, type["Optimizer"]] = {}
"""Every optimizer by its name in files. Defining one registers it."""


class Optimizer:
    """The base of all optimizers: some state and an update rule.

    All that must outlive a pause is in `state`, and is changed in place. All that must outlive a
    pause is in `state`, changed in place. A step changes nothing until it can no longer be
    canceled, so that one that was canceled can simply be taken again.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    uses: ClassVar[frozenset[str]] = frozenset()  # which of the optional settings apply
    default_rate: ClassVar[float] = 0.1
    dtype: ClassVar[type[np.floating]] = np.float64
    # The last line search's bracket, in multiples of the rate it chose.
    searched: Bracket | None = None

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            OPTIMIZERS[cls.name] = cls

    def __init__(self, objective: Objective, options: dict[str, float]) -> None:
        self.objective = objective
        self.options = options
        self.result = objective.all_weights  # the weights that are validated and kept
        self.restart()

    def restart(self) -> None:
        """Forgets all that earlier steps have left in its state."""
        self.state: dict[str, Array] = {**self.start(), "converged": np.zeros((), np.int64)}

    @property
    def converged(self) -> bool:
        """Whether no further step can lower the error."""
        return bool(self.state["converged"])

    @converged.setter
    def converged(self, value: bool) -> None:
        self.state["converged"][()] = value

    @classmethod
    def refusal(cls, plan: Plan) -> str:
        """Why this optimizer cannot train this network, or ""."""
        return ""

    @classmethod
    def rate_for(cls, weights: int) -> float:
        """The automatic learning rate for a network with so many weights."""
        return cls.default_rate

    @classmethod
    def fixed_batch(cls, rows: int) -> int:
        """The batch size, for an optimizer that does not let the user choose it."""
        return rows

    def start(self) -> dict[str, Array]:
        """Its state before the first step, by name."""
        return {}

    def step(self, batch: Array, rate: Any) -> None:
        """Updates the weights in place, from a batch of row indexes.

        A stack's batch is (members, rows), and its rate may be (members, 1).
        """
        raise NotImplementedError

    def objective_changed(self) -> None:
        """Forgets whatever was learned about the error under another weight decay."""
