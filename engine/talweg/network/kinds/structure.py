"""A group and its ports. They give a graph its structure, and are gone before it runs."""

from typing import Literal

from pydantic import Field

from talweg.network.kinds.base import Kind

MAX_REPEATS = 1000

STRUCTURE: dict[str, type[Kind]] = {}
"""These kinds by their names in files. They are kept apart from `KINDS`, which all compute."""


class Group(Kind):
    """Several nodes that act as one. Double-click it to look inside.

    Its node has no wires. They end at its In and Out ports, which are among its members.
    """

    kind: Literal["group"] = "group"
    times: int = Field(
        default=1,
        ge=1,
        le=MAX_REPEATS,
        title="Repeats",
        description="How many copies of the group run one after another. Each Out feeds the next "
        "repeat's In.",
    )
    shared: bool = Field(
        default=False,
        title="Repeats share weights",
        description="Every repeat uses the same weights, and their gradients add up.",
    )
    about: str = Field(
        default="", max_length=300, title="About", description="What it does, for its tooltip."
    )

    registry = STRUCTURE
    title = "Group"
    section = "Groups"
    formula = ""
    size_field = "times"
    min_inputs = 0
    max_inputs = 0
    has_output = False

    @property
    def caption(self) -> str:
        return f"× {self.times:,}" + ", shared" * self.shared if self.times > 1 else ""

    def applies(self, field: str) -> bool:
        return field != "shared" or self.times > 1


class Port(Kind):
    """The place where a wire passes into or out of a group."""

    registry = STRUCTURE
    section = "Groups"
    formula = ""

    @property
    def can_be_bypassed(self) -> bool:
        return False


class In(Port):
    """What is wired into the group from outside."""

    kind: Literal["in"] = "in"

    title = "In"
    unfed = "Nothing feeds the group. Draw a wire to its left side, from outside it."


class Out(Port):
    """What the group hands on."""

    kind: Literal["out"] = "out"

    title = "Out"
    unfed = "Nothing reaches the group's Out. Inside the group, draw a wire to it."
