"""What the kinds for sequences have in common."""

from typing import Self

from pydantic import Field

from talweg.errors import GraphError
from talweg.network.axes import SequenceShape, Shape
from talweg.network.kinds.base import Kind


class OnSequence(Kind):
    """A kind that needs to know which step each value belongs to."""

    section = "Sequences"
    recipe = "sequence"
    on_sequences = "whole"

    def sequence(self, given: Shape) -> SequenceShape:
        """The input's shape. Raises GraphError unless it is a sequence's."""
        if not isinstance(given, SequenceShape):
            raise GraphError(
                f"{self.title} needs a sequence, and gets {given.description}. Move it before "
                "Last step or Step mean, or choose data that has sequences."
            )
        return given


class AcrossSteps(OnSequence):
    """A kind whose output at one step draws on other steps."""

    causal: bool | None = Field(
        default=None,
        title="Causal",
        description="Whether a step sees only itself and earlier steps. Left automatic, it does "
        "when the task is to predict the next character.",
    )

    def for_task(self, *, predicts_next: bool) -> Self:
        return self.model_copy(update={"causal": predicts_next}) if self.causal is None else self

    @property
    def sees_later_steps(self) -> bool:
        return not self.causal
