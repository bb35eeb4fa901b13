"""The architecture of a pretrained transformer, without its weights."""

from typing import Literal, Self

from pydantic import Field, model_validator

from talweg.values import Value

MOST_UNFROZEN = 12


class Backbone(Value):
    """The sizes of a transformer for pictures (DINOv2) or for text (BERT).

    Its features are two summaries of `units` values each. For a picture they are the class token
    and the mean of all the steps. For a text they are the means after the middle and last blocks.
    """

    family: Literal["dinov2", "bert"]
    blocks: int = Field(ge=2, le=2 * MOST_UNFROZEN)
    units: int = Field(ge=2, le=1024)
    heads: int = Field(ge=1, le=64)
    hidden: int = Field(ge=1, le=4096)
    epsilon: float = Field(gt=0, le=1)

    @model_validator(mode="after")
    def _heads_share_units(self) -> Self:
        if self.units % self.heads:
            raise ValueError("The heads cannot share the units equally")
        return self

    @property
    def takes_pictures(self) -> bool:
        """Whether it is for pictures, and not for text."""
        return self.family == "dinov2"

    @property
    def features(self) -> int:
        """How many values it gives for one picture or text."""
        return 2 * self.units

    @property
    def most_unfrozen(self) -> int:
        """How many of its last blocks can be fine-tuned."""
        return self.blocks // 2
