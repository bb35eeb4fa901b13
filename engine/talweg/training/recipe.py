"""From a few named choices to a graph and settings, alike for the command line and for Python."""

from collections.abc import Callable, Mapping
from typing import Any

from talweg.data import Dataset
from talweg.errors import SettingsError
from talweg.network import Graph
from talweg.network.templates import activation_named
from talweg.training.defaults import default_graph
from talweg.training.optimizers import OPTIMIZERS, FullBatch
from talweg.training.settings import TrainingSettings

BUILDING = ("hidden", "activation", "output_activation", "dropout")
"""The choices that only a new network can take."""


def built_graph(
    dataset: Dataset,
    targets: tuple[str, ...],
    optimizer: str | None,
    hidden: tuple[int, ...] | None = None,
    activation: str | None = None,
    output_activation: str | None = None,
    dropout: float | None = None,
) -> Graph:
    """What is not chosen suits the data and the optimizer."""
    last = output_activation
    if optimizer == "perceptron":
        hidden, last = hidden or (), last or "sign"
    ending = None if last is None else () if last == "none" else (activation_named(last),)
    if dropout is None and issubclass(OPTIMIZERS.get(optimizer or "", object), FullBatch):
        dropout = 0
    return default_graph(dataset, targets, hidden, activation, ending, dropout)


def tuned(
    before: TrainingSettings, changes: Mapping[str, Any], spell: Callable[[str], str] = str
) -> TrainingSettings:
    """A change that would have no effect is refused, under the name that `spell` gives it."""
    implied = {"batches": "mini"} if "batch_size" in changes else {}
    settings = before.replace(**{**implied, **changes})
    for name in changes:
        if not settings.applies(name):
            raise SettingsError(
                f"{spell(name)} has no effect with these settings (the optimizer is "
                f"{settings.optimizer.replace('_', '-')}). Leave it out."
            )
    return settings
