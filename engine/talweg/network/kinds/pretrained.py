"""The node that stands for a pretrained network. `network/pretrained.py` has what is inside it."""

from collections.abc import Collection, Sequence
from typing import Literal

from pydantic import Field

from talweg.network.axes import Shape
from talweg.network.backbone import MOST_UNFROZEN
from talweg.network.kinds.inputs import Place, Selection
from talweg.wording import counted


class Pretrained(Selection):
    """A transformer that has already learned from millions of photos or texts. Double-click it.

    Its frozen blocks run once for each row, when the data is prepared. Their outputs are then part
    of the encoded rows, from which this node reads them.
    """

    kind: Literal["pretrained"] = "pretrained"
    model: str = Field(
        default="auto",
        min_length=1,
        max_length=1000,
        title="Model",
        description="A model's name on the Hugging Face Hub, or a folder that holds one. With "
        '"auto", Talweg chooses one that suits the data.',
    )
    unfrozen: int = Field(
        default=0,
        ge=0,
        le=MOST_UNFROZEN,
        title="Unfrozen blocks",
        description="How many of its last blocks are fine-tuned on your data. That is much slower, "
        "and gains most where there are many rows.",
    )
    # For fine-tuning, a plan splits it into readers of the states and of the first summary.
    reads: Literal["features", "first summary", "states"] = Field(default="features", exclude=True)

    title = "Pretrained"
    section = "Layers"
    formula = "x = the pretrained network's features, centered and scaled"
    unfed = (
        "It has no photos or text to read. The notes under Data say why. Download its weights, "
        "name a model in its settings, or delete it."
    )

    @property
    def caption(self) -> str:
        return f"{counted(self.unfrozen, 'block')} unfrozen" if self.unfrozen else "frozen"

    def facts(self, shape: Shape, weights: int) -> tuple[str, ...]:
        return counted(shape.units, "feature"), self.caption

    def readable(self, places: Sequence[Place]) -> list[Place]:
        wants_states = self.reads == "states"
        own = [p for p in places if p.backbone and bool(p.sequence) == wants_states]
        if self.reads == "first summary":
            return [place._replace(width=place.width // 2) for place in own]
        return own

    def usual(self, places: Sequence[Place], taken: Collection[Place]) -> list[Place]:
        return list(places)
