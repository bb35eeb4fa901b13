"""The gradient against the distance back in time."""

import numpy as np

from talweg.analysis.drawing import log_height, padded_range
from talweg.analysis.health.layer_statistics import Health
from talweg.values import Array
from talweg_app.theme import colors, faded
from talweg_app.widgets.plot import LinePool, Plot

_LEAST_SPAN = 3  # powers of ten, so that a gradient that lasts looks level


class ReachPlot(Plot):
    def __init__(self) -> None:
        super().__init__("The gradient through time")
        self.columns: dict[str, Array] = {}
        self.lines = LinePool(self)
        self.name_axes("steps back from the last", "")
        self.set_log(y=True)
        self.hide()

    def show_health(self, health: Health) -> list[str | tuple[str, str]]:
        """Draws a line for each state, now and before training. Returns the words of its key."""
        assert health.reach
        c, labels, (before, now) = colors(), health.snapshot.plan.graph.labels, health.reach
        distances = np.arange(max(map(len, now.values()), default=0))
        lines, key = iter(self.lines.take(2 * len(now))), list[str | tuple[str, str]]()
        self.columns = {"steps back": distances}
        for index, (node, sizes) in enumerate(now.items()):
            color = c.of_run(index)
            next(lines).draw(distances, log_height(before[node]), faded(color, 0.6), dashed=True)
            next(lines).draw(distances, log_height(sizes), color, 2)
            self.columns[f"{labels[node]} ({node})"] = sizes
            key.append((f"━ {labels[node]}  ", color))
        heights = log_height(np.concatenate([*before.values(), *now.values()]))
        low, high = padded_range(heights, 0.05)
        self.frame((0, max(1, len(distances) - 1)), (min(low, high - _LEAST_SPAN), high))
        return [*key, "┅ untrained"]
