"""From a few named choices to a design. What nobody chose suits the size of the data."""

from collections.abc import Callable, Mapping
from typing import Any

from talweg.data import Dataset, DataSettings, Source
from talweg.data.table import Table
from talweg.errors import SettingsError
from talweg.network import Graph
from talweg.network.kinds import Dense, Dropout, Input, Kind, Output, Softmax
from talweg.network.layout import tidy
from talweg.network.templates import activation_named, chain
from talweg.progress import Progress, no_progress
from talweg.training.design import DataKey, Design
from talweg.training.optimizers import OPTIMIZERS, FullBatch
from talweg.training.settings import USUAL_DECAY, TrainingSettings

# He's larger weights leave noise in a wide network that a few hundred rows cannot train out.
_DENSE = Dense.model_construct(initial="glorot")
_FEW_ROWS = 2000


def default_training(dataset: Dataset) -> TrainingSettings:
    """Few rows get a little weight decay, but never so much that λ / N would flatten the fit."""
    rows = len(dataset.train)
    decay = min(0.5, round(USUAL_DECAY * rows, 2)) if rows < _FEW_ROWS else 0
    return TrainingSettings(weight_decay=decay)


def default_graph(
    dataset: Dataset,
    targets: tuple[str, ...] = (),
    hidden: tuple[int, ...] | None = None,
    activation: str | None = None,
    ending: tuple[Kind, ...] | None = None,
    dropout: float | None = None,
) -> Graph:
    """Each target of classes gets an Output of its own, and all numeric targets share one.

    `ending` stands between each last Dense and its Output, in place of Softmax for classes.
    """
    numeric = sum(code.width for code in dataset.encoder.inputs if code.kind != "category")
    if hidden is None and numeric > 200:
        hidden, dropout = (512, 256), 0.3 if dropout is None else dropout
    elif hidden is None:
        hidden = 128, 64
    theta = activation_named(activation or "relu")
    after = (theta, Dropout().replace(rate=dropout)) if dropout else (theta,)
    graph = chain([Input(), *(op for n in hidden for op in (_DENSE.replace(units=n), *after))])
    trunk = graph.nodes[-1].id
    codes = dataset.encoder.targets
    numbers = tuple(code.column for code in codes if not code.classes)
    for group in dict.fromkeys((code.column,) if code.classes else numbers for code in codes):
        source = trunk
        usual = () if group == numbers else (Softmax(),)
        for op in (
            _DENSE,
            *(usual if ending is None else ending),
            Output(targets=group if targets else ()),
        ):
            graph, source = graph.add(op).connect(source, graph.next_id), graph.next_id
    return tidy(graph)


BUILDING = ("hidden", "activation", "output_activation", "dropout")
"""The choices that only a new network can take."""


def new_design(
    source: Source,
    table: Table,
    data: DataSettings,
    targets: tuple[str, ...],
    building: Mapping[str, Any] | Graph,
    optimizer: str | None = None,
    progress: Progress = no_progress,
) -> tuple[Design, Dataset]:
    """A design for a table, with its data. `building` is a graph, or the choices in BUILDING."""
    if isinstance(building, Graph):
        dataset = Design(graph=building, source=source, data=data).data_key.prepare(table, progress)
    else:
        dataset = DataKey(source, data, targets or (None,)).prepare(table, progress)
        building = _built_graph(dataset, targets, optimizer, **building)
    training = default_training(dataset)
    return Design(graph=building, source=source, data=data, training=training), dataset


def _built_graph(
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
