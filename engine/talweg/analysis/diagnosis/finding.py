"""A cause, its evidence and its remedy."""

from collections.abc import Callable
from dataclasses import dataclass, field

from talweg.training import Design


@dataclass(frozen=True)
class Fix:
    title: str  # for a button
    applied_to: Callable[[Design], Design] = field(compare=False)


@dataclass(frozen=True)
class Finding:
    cause: str
    message: str  # one sentence, with the evidence
    is_fault: bool = True
    node: int | None = None
    fix: Fix | None = None
