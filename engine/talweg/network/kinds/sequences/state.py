"""The node that gives a network its memory."""

from typing import Literal

from talweg.network.kinds.base import Rule
from talweg.network.kinds.sequences.base import OnSequence


class State(OnSequence):
    """Remembers what reached it one step earlier. Wire a later node back to it to make a loop.

    `runtime/loop.py` runs it, together with the other nodes of its loop.
    """

    kind: Literal["state"] = "state"

    title = "State"
    formula = "xₜ = sₜ₋₁, and 0 at the first step"
    unfed = "Nothing feeds it. Draw a wire back to it, from the node whose value it is to remember."
    is_delay = True
    keeps_width = False

    @property
    def can_be_bypassed(self) -> bool:
        return False

    @property
    def caption(self) -> str:
        return "a step ago"

    def backward_rule(self, index: int, count: int) -> Rule:
        return Rule("{gradient} at the next step")
