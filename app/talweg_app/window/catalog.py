"""Every panel: its title, its place, and its wiring. Each is imported when it is first built."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from talweg.network.plan import Weight
from talweg_app.panels.panel import Panel

if TYPE_CHECKING:
    from talweg_app.window.main_window import MainWindow


def _network(window: "MainWindow") -> Panel:
    from talweg_app.panels.network import NetworkPanel

    return NetworkPanel(window.canvas)


def _neurons(window: "MainWindow") -> Panel:
    from talweg_app.panels.neurons import NeuronsPanel

    panel = NeuronsPanel(window.trainer)
    panel.span_wanted.connect(partial(_span_surface, window))
    return panel


def _table(window: "MainWindow") -> Panel:
    from talweg_app.panels.table import TablePanel

    return TablePanel(window.document)


def _curves(window: "MainWindow") -> Panel:
    from talweg_app.panels.curves import CurvesPanel

    panel = CurvesPanel()
    panel.scrubbed.connect(window.trainer.rewind)
    return panel


def _sweep(window: "MainWindow") -> Panel:
    from talweg_app.panels.sweep import SweepPanel

    return SweepPanel(window.document, window.run_list)


def _rates(window: "MainWindow") -> Panel:
    from talweg_app.panels.rates import RatesPanel

    return RatesPanel(window.experiments)


def _trace(window: "MainWindow") -> Panel:
    from talweg_app.panels.trace import TracePanel

    panel = TracePanel(window.document, window.trainer)
    panel.turned.connect(window.canvas.show_trace)
    return panel


def _surface(window: "MainWindow") -> Panel:
    from talweg_app.panels.surface import SurfacePanel

    panel = SurfacePanel()
    panel.start_wanted.connect(window.trainer.start_from)
    return panel


def _profile(window: "MainWindow") -> Panel:
    from talweg_app.panels.profile import ProfilePanel

    return ProfilePanel(window.document)


def _health(window: "MainWindow") -> Panel:
    from talweg_app.panels.health import HealthPanel

    return HealthPanel(window.doctor)


def _draw(window: "MainWindow") -> Panel:
    from talweg_app.panels.draw import DrawPanel

    return DrawPanel(window.document)


def _predictions(window: "MainWindow") -> Panel:
    from talweg_app.panels.predictions import PredictionsPanel

    return PredictionsPanel()


def _scores(window: "MainWindow") -> Panel:
    from talweg_app.panels.scores import ScoresPanel

    return ScoresPanel(window.scoreboard)


def _runs(window: "MainWindow") -> Panel:
    from talweg_app.panels.runs import RunsPanel

    return RunsPanel(window.document, window.run_list, window.scoreboard, window.compare_menu)


def _predict(window: "MainWindow") -> Panel:
    from talweg_app.panels.predict import PredictPanel

    panel = PredictPanel()
    panel.file_wanted.connect(window.exports.choose_table)
    panel.save_wanted.connect(window.exports.save_predictions)
    window.banner.watch(panel.reading, "Predicting…")
    return panel


def _span_surface(window: "MainWindow", *pair: Weight) -> None:
    surface: Any = window.workspace.show_panel("Error surface")
    surface.span(*pair)


GROUPS: tuple[dict[str, Callable[["MainWindow"], Panel]], ...] = (
    {"Network": _network, "Neurons": _neurons, "Table": _table},
    {"Curves": _curves, "Sweep": _sweep, "Rate": _rates, "Trace": _trace},
    {"Error surface": _surface, "Profile": _profile, "Health": _health, "Draw": _draw},
    {"Predictions": _predictions, "Scores": _scores, "Runs": _runs, "Predict": _predict},
)
"""The upper group, then the lower ones from left to right."""
