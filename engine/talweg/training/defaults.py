"""From a few named choices to a design. What nobody chose suits the size of the data."""

from collections.abc import Callable, Mapping
from typing import Any

from talweg.data import Dataset, DataSettings, Source
from talweg.data.table import Table
from talweg.errors import SettingsError
from talweg.network import Graph
from talweg.network.checks import most_members
from talweg.network.kinds import Convolution, Dense, Dropout, Input, Kind, Output, Softmax
from talweg.network.kinds.tabular import Embedding, NumberEmbedding, Scale
from talweg.network.layout import tidy
from talweg.network.templates import activation_named, chain
from talweg.progress import Progress, no_progress
from talweg.training.design import DataKey, Design, shape_of
from talweg.training.optimizers import OPTIMIZERS, FullBatch
from talweg.training.picture_recipe import has_neighbors, picture_training, picture_trunk
from talweg.training.settings import USUAL_DECAY, TrainingSettings
from talweg.training.table_recipe import Recipe, is_table, recipe_for, table_training, table_trunk

# He's larger weights leave noise in a wide network that a few hundred rows cannot train out.
_DENSE = Dense.model_construct(initial="glorot")
_ZEROS = Dense.model_construct(initial="zeros")
_FEW_ROWS = 2000


def default_training(dataset: Dataset, graph: Graph) -> TrainingSettings:
    """Suits the graph too: the layers for tables, and convolutions, each have their recipe."""
    if any(isinstance(node.op, NumberEmbedding | Embedding | Scale) for node in graph.nodes):
        recipe = recipe_for(dataset)
        members = min(recipe.members, most_members(graph, shape_of(dataset.encoder)))
        return table_training(recipe._replace(members=members), len(dataset.pool))
    if any(isinstance(node.op, Convolution) for node in graph.nodes):
        return picture_training(len(dataset.train))
    return plain_training(dataset)


def plain_training(dataset: Dataset) -> TrainingSettings:
    """Few rows get a little weight decay, but never so much that λ / N would flatten the fit."""
    rows = len(dataset.train)
    decay = min(0.5, round(USUAL_DECAY * rows, 2)) if rows < _FEW_ROWS else 0
    return TrainingSettings(weight_decay=decay)


def best_graph(dataset: Dataset, targets: tuple[str, ...] = ()) -> Graph:
    """The default: for a table, embeddings before the layers, and for pictures convolutions."""
    if has_neighbors(dataset):
        return _ended(chain(picture_trunk(dataset)), dataset, targets, _DENSE)
    if not is_table(dataset):
        return plain_graph(dataset, targets)
    return recipe_graph(dataset, targets, recipe_for(dataset))


def recipe_graph(dataset: Dataset, targets: tuple[str, ...], recipe: Recipe) -> Graph:
    """A recipe's whole network."""
    return _ended(table_trunk(dataset, recipe), dataset, targets, _ZEROS)


def plain_graph(
    dataset: Dataset,
    targets: tuple[str, ...] = (),
    hidden: tuple[int, ...] | None = None,
    activation: str | None = None,
    ending: tuple[Kind, ...] | None = None,
    dropout: float | None = None,
) -> Graph:
    """A chain of Dense layers.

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
    return _ended(graph, dataset, targets, _DENSE, ending)


def _ended(
    graph: Graph,
    dataset: Dataset,
    targets: tuple[str, ...],
    last: Dense,
    ending: tuple[Kind, ...] | None = None,
) -> Graph:
    """Each target of classes gets an Output of its own, and all numeric targets share one."""
    trunk = graph.nodes[-1].id
    codes = dataset.encoder.targets
    numbers = tuple(code.column for code in codes if not code.classes)
    for group in dict.fromkeys((code.column,) if code.classes else numbers for code in codes):
        source = trunk
        usual = () if group == numbers else (Softmax(),)
        for op in (
            last,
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
    progress: Progress = no_progress,
) -> tuple[Design, Dataset]:
    """A design for a table, with its data.

    `building` is a graph, or the choices of `_chosen_graph`. Where all of those are None, the
    network is the best default for the data.
    """
    if isinstance(building, Graph):
        graph = building
        dataset = Design(graph=graph, source=source, data=data).data_key.prepare(table, progress)
    else:
        dataset = DataKey(source, data, targets or (None,)).prepare(table, progress)
        chosen = {name: value for name, value in building.items() if value is not None}
        graph = (
            _chosen_graph(dataset, targets, **chosen) if chosen else best_graph(dataset, targets)
        )
    training = default_training(dataset, graph)
    return Design(graph=graph, source=source, data=data, training=training), dataset


def _chosen_graph(
    dataset: Dataset,
    targets: tuple[str, ...],
    optimizer: str | None = None,
    hidden: tuple[int, ...] | None = None,
    activation: str | None = None,
    output_activation: str | None = None,
    dropout: float | None = None,
    **edits: object,
) -> Graph:
    """A plain network. What is not chosen suits the data. The caller makes any other `edits`."""
    last = output_activation
    if optimizer == "perceptron":
        hidden, last = hidden or (), last or "sign"
    ending = None if last is None else () if last == "none" else (activation_named(last),)
    if dropout is None and issubclass(OPTIMIZERS.get(optimizer or "", object), FullBatch):
        dropout = 0
    return plain_graph(dataset, targets, hidden, activation, ending, dropout)


def tuned(
    before: TrainingSettings,
    changes: Mapping[str, Any],
    spell: Callable[[str], str] = str,
    *,
    names_validation: bool = False,
) -> TrainingSettings:
    """A change that would have no effect is refused, under the name that `spell` gives it.

    Whoever `names_validation` rows means those, and no folds.
    """
    implied: dict[str, Any] = {"batches": "mini"} if "batch_size" in changes else {}
    is_ensemble = changes.get("members", before.members) > 1
    implied |= {"folds": False} if names_validation and is_ensemble else {}
    settings = before.replace(**{**implied, **changes})
    for name in changes:
        if not settings.applies(name):
            raise SettingsError(
                f"{spell(name)} has no effect with these settings (the optimizer is "
                f"{settings.optimizer.replace('_', '-')}). Leave it out."
            )
    return settings


def check_changes(changes: Mapping[str, Any], spell: Callable[[str], str] = str) -> None:
    """Refuses at once what `tuned` would refuse of any new design."""
    tuned(TrainingSettings(members=2), changes, spell)
