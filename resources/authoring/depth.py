"""Lessons on what lets a deep network train."""

from typing import Any

from authoring.parts import PLAIN, network, page, setup
from talweg.api.layers import Layer, graph_of
from talweg.data import Generated
from talweg.lessons.schema import Lesson
from talweg.network import Graph

_CIRCLES = Generated(name="circles", rows=300)
_MINI: dict[str, Any] = PLAIN | {"batches": "mini"}
_VIEW: dict[str, Any] = {"Health": {"measure": "gradient"}, "Curves": {}, "Predictions": {}}


def normalization() -> Lesson:
    def deep(*norm: str) -> Graph:
        layer: tuple[int | str, ...] = 16, *norm, "sigmoid"
        return network(*layer * 6, 1, "sigmoid")

    how: dict[str, Any] = _MINI | {"learning_rate": 0.2, "epochs": 40, "schedule": "cosine"}
    centering = page(
        "Batch normalization",
        r"""Scaling the inputs helps the first layer. Batch norm does the same before each
        activation, with the mean $\mu$ and the spread $\sigma$ over the batch:

        $$x = \gamma \, (s - \mu) / \sigma + \beta$$

        Press: Run, and click each row.

        Notice: without it, six layers of sigmoids learn nothing. Under Health, the gradient fades
        toward the first layers, at the top. With it, every layer gets a gradient.

        Try: with batch norm, set the batch size to 2. Two rows give a poor mean and spread.""",
        [
            setup("Batch norm", deep("batch_norm"), _CIRCLES, **how),
            setup("None", deep(), _CIRCLES, **how),
        ],
        "train_error train_wrong",
        _VIEW,
    )
    how |= {"batch_size": 2, "learning_rate": 0.02, "epochs": 20}
    alone = page(
        "Layer normalization",
        """Layer norm takes its mean and spread over the units of one row, so it needs no batch.
        That is why transformers use it. These networks learn from two rows at a time.

        Press: Run, and click each row.

        Notice: batch norm turns any two values into −1 and +1, and so loses most of what the rows
        say. Layer norm finds the ring.

        Try: raise the batch size of the second row until it learns too.""",
        [
            setup(name, network(*(16, kind, "tanh") * 2, 1, "sigmoid"), _CIRCLES, **how)
            for name, kind in (("Layer norm", "layer_norm"), ("Batch norm", "batch_norm"))
        ],
        "train_error train_wrong",
        {"Predictions": {}, "Curves": {}, "Network": {}},
    )
    return Lesson(title="Normalization", pages=(centering, alone))


def residual() -> Lesson:
    body = Layer("input").then("dense", units=16).then("residual", times=10)
    skipping = graph_of(body.then("dense", units=1).then("sigmoid").then("output"))
    spirals = Generated(name="spirals", rows=300, noise=0.1)
    how: dict[str, Any] = {"learning_rate": 0.003, "epochs": 60, "schedule": "cosine"}
    rows = [
        setup(name, graph, spirals, **how)
        for name, graph in (
            ("With skips", skipping),
            ("Skips muted", skipping.mute(skipping.skips)),
        )
    ]
    adding = page(
        "A way around each block",
        """A residual block adds its input to its output, so it only has to learn a correction:

        $$y = x + f(x)$$

        The gradient comes back along the same skip, however little passes through $f$. Here are
        ten blocks, with their skips and without.

        Press: Run, and click each row.

        Notice: with the skips it learns the spirals. Without them the same layers stay on a
        plateau.

        Try: double-click the block under Network, and click the dot on its skip to mute it.""",
        rows,
        "train_error train_wrong",
        {"Network": {}, "Curves": {}, "Predictions": {}},
        bars="",
    )
    return Lesson(title="Residual connections", pages=(adding,))
