"""Every panel: its title and its place. Each is imported when it is first shown."""

import importlib

from talweg_app.panels.panel import Panel, Surroundings

GROUPS = (
    {"Network": "network", "Neurons": "neurons", "Table": "table"},
    {"Curves": "curves", "Sweep": "sweep", "Rate": "rates", "Trace": "trace"},
    {"Error surface": "surface", "Profile": "profile", "Health": "health", "Draw": "draw"},
    {"Predictions": "predictions", "Scores": "scores", "Runs": "runs", "Predict": "predict"},
)
"""The upper group, then the lower ones from left to right: each title, and its panel's module."""


def build_panel(module: str, surroundings: Surroundings) -> Panel:
    kind = getattr(importlib.import_module(f"talweg_app.panels.{module}"), f"{module.title()}Panel")
    panel: Panel = kind(surroundings)
    return panel
