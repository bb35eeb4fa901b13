"""Every panel, and where each workspace puts it. A panel is imported when it is first shown."""

import importlib
from typing import NamedTuple

from talweg.files import KeptRun
from talweg_app.panels.panel import Panel, PanelContext

PANELS = {
    **{
        title: title.lower()
        for title in ("Network", "Neurons", "Example", "Table", "Curves", "Sweep")
    },
    "Rate": "rates",
    "Trace": "trace",
    "Map": "map",
    "Error surface": "surface",
    "Profile": "profile",
    **{title: title.lower() for title in ("Health", "Draw", "Predictions", "Answers")},
    "Runs": "runs",
    "Experiments": "experiments",
    "Search": "search",
    **{
        title: f"results.{title.lower()}"
        for title in ("Forecast", "Scores", "Threshold", "Drivers", "Predict")
    },
    "New rows": "results.rows",
}
"""Each title, and its panel's module."""

Groups = tuple[tuple[str, ...], ...]  # side by side, each with its tabs


class Arrangement(NamedTuple):
    """Two rows of panels, with side bars beside the upper one. Or one page that scrolls."""

    upper: Groups
    lower: Groups = ()
    bars: tuple[str, ...] = ()
    share: float = 0.5  # the upper row's share of the height
    tip: str = ""
    page: tuple[str, ...] = ()

    @property
    def groups(self) -> Groups:
        return self.upper + self.lower + tuple((title,) for title in self.page)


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
        (("Neurons", "Example", "Map", "Network"),),
        (("Trace", "Answers"),),
        share=0.64,
        tip="Every neuron and weight, and one example on its way through.",
    ),
    "Compare": Arrangement(
        (("Runs", "Experiments", "Search"),),
        (("Curves", "Sweep", "Rate"), ("Error surface", "Profile")),
        share=0.42,
        tip="Runs side by side: races, restarts, sweeps, experiments and the search.",
    ),
    "Results": Arrangement(
        (),
        tip="The model's scores, what drives it, and its predictions with their reasons.",
        page=("Forecast", "Scores", "Threshold", "Drivers", "New rows", "Predict"),
    ),
}


def arrangement_of(titles: list[str], bars: tuple[str, ...]) -> Arrangement:
    """An arrangement of the panels that a lesson names. The first gets most of the window."""
    first, *others = titles
    lower = (*((title,) for title in others[:2]), *([tuple(others[2:])] if len(others) > 2 else ()))
    return Arrangement(
        ((first,),), lower, bars, 0.6, "The panels that a lesson, a file or the experiments chose."
    )


def section_lines(run: KeptRun | None) -> dict[str, int]:
    """The height of each section of the Results page that has something to say about this model."""
    if run is None:
        return {"Scores": 19}
    heads, encoder = run.snapshot.plan.heads, run.snapshot.encoder
    if encoder.horizon:
        return {"Forecast": 26, "Scores": 18}
    has_photos, texts = encoder.inputs[0].takes_photos, sum(c.is_text for c in encoder.inputs)
    has_array = not (encoder.sequence or has_photos or all(c.is_one_value for c in encoder.inputs))
    inputs = encoder.width if has_array else len(encoder.inputs)
    has_curves = not (heads[0].rebuilds or any(not c.is_one_value for c in encoder.inputs))
    curved = inputs - texts
    is_held_out = run.snapshot.has_validation or bool(run.scores and run.scores.held_out)
    drivers = min(6 + round(1.5 * inputs) + 18 * texts, 24) + has_curves * (
        2 + 8 * -(-min(curved, 8) // 4)
    )
    lines = {
        "Scores": 23,
        "Threshold": 21 * (is_held_out and any(head.classes == 2 for head in heads)),
        "Drivers": drivers * (not (encoder.sequence or has_photos) or inputs > 1),
        "New rows": 24,
        "Predict": (21 + 7 * -(-min(curved - has_photos, 12) // 4))
        * (not (encoder.picture or encoder.sequence or heads[0].rebuilds)),
    }
    return {title: count for title, count in lines.items() if count}


def build_panel(module: str, surroundings: PanelContext) -> Panel:
    name = f"{module.rpartition('.')[2].title()}Panel"
    kind = getattr(importlib.import_module(f"talweg_app.panels.{module}"), name)
    panel: Panel = kind(surroundings)
    return panel
