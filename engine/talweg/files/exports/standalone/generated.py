"""The names that each export defines for its own model. Only their types are declared here."""

from collections.abc import Callable
from typing import Any

INPUTS: list[Any]
TARGETS: list[Any]
MARKERS: tuple[str, ...]
USUAL_MARKERS: tuple[str, ...]
MISSING_NUMBERS: tuple[float, ...]
MEMBERS: list[dict[str, Any]]

member: Callable[..., list[Any]]  # one member's forward pass, in NumPy
Member: Callable[..., Any]  # the PyTorch module for one member
Network: Callable[..., Any]
summed_error: Callable[..., Any]
