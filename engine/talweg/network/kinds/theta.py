"""The node for the classical forecast. `series/theta.py` has its arithmetic."""

from collections.abc import Collection, Sequence
from typing import Literal

from talweg.network.kinds.inputs import Place, Selection


class Theta(Selection):
    """A classical forecast: the series' smoothed level, with its trend and its season.

    It learns nothing from other windows, so it is worked out once, when the data is prepared.
    """

    kind: Literal["theta"] = "theta"

    title = "Theta"
    section = "Forecasts"
    formula = "x = (level + trend × distance) × season, normalized like the window"
    unfed = "It needs a forecast. Choose that as the task under Data, or delete it."

    @property
    def caption(self) -> str:
        return "classical"

    def applies(self, field: str) -> bool:
        return False

    def readable(self, places: Sequence[Place]) -> list[Place]:
        return [place for place in places if place.is_forecast]

    def usual(self, places: Sequence[Place], taken: Collection[Place]) -> list[Place]:
        return list(places)
