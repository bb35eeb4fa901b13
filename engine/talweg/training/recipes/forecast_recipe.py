"""The default network for a forecast, and how it is trained.

The network learns a correction to the Theta forecast. Dropout before the two are added makes it
answer with only a part of that correction, which does far better on the future than all of it.
"""

import math

import numpy as np

from talweg.data import Dataset
from talweg.network import Graph
from talweg.network.kinds import Dense, Dropout, Input, Kind, Output
from talweg.network.kinds.joins import Add, Concatenate
from talweg.network.kinds.pictures import Flatten
from talweg.network.kinds.theta import Theta
from talweg.network.layout.tidying import tidy
from talweg.network.templates import activation_named, chain
from talweg.series.dataset import ACTUAL, SeriesDataset
from talweg.training.recipes.sequence_recipe import sequence_trunk
from talweg.training.schedule import clip
from talweg.training.settings import TrainingSettings

MOST_EPOCHS = 16
_HIDDEN = 64, 64
_LONG = 100  # horizons. A series as long as that has shown its patterns often enough to be trusted
_MANY, _MOST_VISITS = 1000, 800_000  # windows, and windows times epochs
_INTERMITTENT = 0.3  # the share of zeros from which the median would be a useless forecast


def forecast_graph(
    dataset: Dataset,
    targets: tuple[str, ...],
    architecture: str | None,
    hidden: tuple[int, ...] | None,
    activation: str | None,
    dropout: float | None,
) -> Graph:
    """The whole network. With an `architecture`, `hidden` are the widths of its loops or blocks."""
    assert isinstance(dataset, SeriesDataset)
    graph, end = chain([Input(), Flatten()]), 2
    if architecture:
        (graph, end), hidden = sequence_trunk(dataset, architecture, hidden, 0), _HIDDEN[:1]

    def add(op: Kind, *inputs: int) -> int:
        nonlocal graph
        graph = graph.add(op).update(new := graph.next_id, inputs=inputs)
        return new

    theta = add(Theta())
    known = [add(Input(takes="numbers"))] if dataset.code.known else []
    end = add(Concatenate(), end, theta, *known)
    for units in _HIDDEN if hidden is None else hidden:
        end = add(activation_named(activation or "tanh"), add(Dense().replace(units=units), end))
    end = add(Dense(initial="zeros"), end)
    if rate := (0.25 if _is_long(dataset) else 0.5) if dropout is None else dropout:
        end = add(Dropout().replace(rate=rate), end)
    loss = "squared" if is_intermittent(dataset) else "absolute"
    add(Output(targets=targets).replace(loss=loss), add(Add(), end, theta))
    return tidy(graph)


def is_intermittent(dataset: Dataset) -> bool:
    """Whether many of the training periods are zero, as the sales of spare parts are."""
    actual = dataset.train.targets[ACTUAL][:, 0]
    return bool((actual == 0).sum() > _INTERMITTENT * (~np.isnan(actual)).sum())


def _is_long(dataset: SeriesDataset) -> bool:
    return bool(np.median(dataset.histories.lengths) >= _LONG * dataset.code.horizon)


def forecast_training(dataset: Dataset, graph: Graph) -> TrainingSettings:
    """The training settings for a forecast.

    The validation periods are few and all alike, so the epoch that they would choose is mostly
    chance. A short run of a fixed length does better.
    """
    assert isinstance(dataset, SeriesDataset)
    rows, has_steps = len(dataset.train), any(n.op.recipe == "sequence" for n in graph.nodes)
    epochs = MOST_EPOCHS if _is_long(dataset) else MOST_EPOCHS // 2
    return TrainingSettings(
        learning_rate=0.008 if rows >= _MANY else 0.003,
        batch_size=clip(2 ** round(math.log2(rows / 32)), 32, 256),
        schedule="one_cycle",
        decoupled_decay=0.5,
        clip_norm=1 if has_steps else 0,
        members=1 if has_steps else 3,
        folds=False,
        epochs=clip(_MOST_VISITS / rows, 4, epochs),
        early_stopping=False,
    )
