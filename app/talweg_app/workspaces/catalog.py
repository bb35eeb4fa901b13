"""Every panel, and where each workspace puts it. A panel is imported when it is first shown."""

import importlib
from typing import NamedTuple

from talweg_app.panels.panel import Panel, Surroundings

PANELS = {
    **{
        title: title.lower()
        for title in ("Network", "Neurons", "Example", "Table", "Curves", "Sweep")
    },
    "Rate": "rates",
    "Trace": "trace",
    "Error surface": "surface",
    "Profile": "profile",
    **{title: title.lower() for title in ("Health", "Draw", "Predictions", "Answers", "Scores")},
    "Runs": "runs",
    "Search": "search",
    "Predict": "predict",
}
"""Each title, and its panel's module."""

Groups = tuple[tuple[str, ...], ...]  # side by side, each with its tabs


class Arrangement(NamedTuple):
    """Two rows of panels. The side bars stand beside the upper one."""

    upper: Groups
    lower: Groups = ()
    bars: tuple[str, ...] = ()
    share: float = 0.5  # of the height, for the upper row
    tip: str = ""

    @property
    def groups(self) -> Groups:
        return self.upper + self.lower


WORKSPACES = {
    "Data": Arrangement(
        (("Table", "Draw"),),
        bars=("Settings",),
        tip="The table, what was decided about it, and the split.",
    ),
    "Build": Arrangement(
        (("Network",),),
        (("Curves", "Rate"), ("Error surface", "Profile", "Health"), ("Predictions",)),
        ("Palette", "Settings"),
        0.53,
        "Draw the network, and watch it train.",
    ),
    "Inside": Arrangement(
        (("Neurons", "Example", "Network"),),
        (("Trace", "Answers"),),
        share=0.64,
        tip="Every neuron and weight, and one example on its way through.",
    ),
    "Compare": Arrangement(
        (("Runs", "Search"),),
        (("Curves", "Sweep", "Rate"), ("Error surface", "Profile")),
        share=0.42,
        tip="Runs side by side: races, restarts, sweeps and the search.",
    ),
    "Results": Arrangement(
        (("Scores",), ("Predict",)), tip="The model's scores, and its predictions."
    ),
}


def arrangement_of(titles: list[str], bars: tuple[str, ...]) -> Arrangement:
    """For any panels, as a lesson names them. The first gets most of the window."""
    first, *others = titles
    lower = (*((title,) for title in others[:2]), *([tuple(others[2:])] if others[2:] else ()))
    return Arrangement(((first,),), lower, bars, 0.6, "The panels that this page or file chose.")


def build_panel(module: str, surroundings: Surroundings) -> Panel:
    kind = getattr(importlib.import_module(f"talweg_app.panels.{module}"), f"{module.title()}Panel")
    panel: Panel = kind(surroundings)
    return panel
