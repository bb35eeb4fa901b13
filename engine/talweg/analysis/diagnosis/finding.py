"""A cause, its evidence and its remedy."""

from collections.abc import Callable
from dataclasses import dataclass, field

from talweg.training import Design


@dataclass(frozen=True)
class Fix:
    """A change to a design, with the words for its button."""

    title: str  # for a button
    applied_to: Callable[[Design], Design] = field(compare=False)


@dataclass(frozen=True)
class Finding:
    """What a diagnosis says: a cause, the evidence in words, and maybe a node and a fix."""

    cause: str
    message: str  # one sentence, with the evidence
    is_fault: bool = True
    node: int | None = None
    fix: Fix | None = None
