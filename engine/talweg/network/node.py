"""A node of a graph, and a wire between two."""

from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, SerializeAsAny, field_validator

from talweg.network.kinds import KINDS, Kind
from talweg.network.kinds.structure import STRUCTURE
from talweg.values import Value

ID_BITS = 31
_FAR = 1e7  # the edge of the canvas

Position = tuple[float, float]
_Title = Annotated[str, Field(min_length=1, max_length=40)]


class Wire(NamedTuple):
    """A connection from one node's output to another's input, by their ids."""

    source: int
    target: int


class Node(Value):
    """An operation, the nodes that feed it, and its place on the canvas."""

    id: int = Field(ge=0, lt=2**ID_BITS)
    op: SerializeAsAny[Kind]
    inputs: tuple[int, ...] = ()
    name: str = Field(
        default="", max_length=60, title="Name", description="Your own name for this node."
    )
    bypassed: bool = False  # it stays on the canvas, and its input goes past it
    x: float = Field(default=0, ge=-_FAR, le=_FAR)  # the x of its center
    y: float = Field(default=0, ge=-_FAR, le=_FAR)
    parent: int | None = None  # the group that it is in
    muted: tuple[int, ...] = ()  # those of a join's inputs that take no part
    tie: int | None = None  # nodes with the same tie share their weights
    # The number in its label, once that no longer follows from its place in the flow.
    number: int | None = Field(default=None, ge=1, lt=2**ID_BITS)
    # Pairs of one of its settings and the title under which its group shows that.
    exposed: tuple[tuple[_Title, _Title], ...] = ()

    @field_validator("op", mode="before")
    @classmethod
    def _by_kind(cls, op: Any) -> Any:
        if not isinstance(op, dict):
            return op
        if not (kind := (KINDS | STRUCTURE).get(str(op.get("kind")))):
            raise ValueError(f"there is no kind of node called {op.get('kind')!r}")
        return kind.model_validate(op)

    @property
    def sources(self) -> tuple[int, ...]:
        """The inputs that must be computed before it. That leaves out a wire that feeds back."""
        return () if self.op.is_delay else self.inputs

    def copied(self, **changes: Any) -> Self:
        """A copy with some fields changed, without the cost of validating them."""
        return self.model_copy(update=changes)

    def rerouted(self, sources: dict[int, int]) -> Self:
        """A copy in which some inputs come from other nodes. A muted wire stays muted."""
        if sources.keys().isdisjoint((*self.inputs, *self.muted)):
            return self
        inputs = tuple(dict.fromkeys(sources.get(i, i) for i in self.inputs))
        heard = {sources.get(i, i) for i in self.inputs if i not in self.muted}
        muted = dict.fromkeys(sources.get(i, i) for i in self.muted)
        return self.copied(inputs=inputs, muted=tuple(i for i in muted if i not in heard))
