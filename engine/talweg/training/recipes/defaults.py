"""The default network and its training. What nobody chose suits the size of the data."""

from typing import NamedTuple

from talweg.data import Dataset
from talweg.errors import SettingsError
from talweg.network import Graph
from talweg.network.checks import most_members
from talweg.network.kinds import (
    Dense,
    Dropout,
    Input,
    Kind,
    Output,
    Softmax,
)
from talweg.network.kinds.pictures import Flatten
from talweg.network.layout.tidying import tidy
from talweg.network.templates import activation_named, chain
from talweg.training.design import shape_of
from talweg.training.optimizers import OPTIMIZERS, FullBatch
from talweg.training.recipes.picture_recipe import has_neighbors, picture_training, picture_trunk
from talweg.training.recipes.sequence_recipe import sequence_training, sequence_trunk
from talweg.training.recipes.table_recipe import (
    Recipe,
    is_table,
    recipe_for,
    table_training,
    table_trunk,
)
from talweg.training.settings import USUAL_DECAY, TrainingSettings
from talweg.values import as_key

# He's larger weights leave noise in a wide network that a few hundred rows cannot train out.
_DENSE = Dense.model_construct(initial="glorot")
_ZEROS = Dense.model_construct(initial="zeros")
_FEW_ROWS = 2000


class Architecture(NamedTuple):
    """Choices about a new network. Naming its `hidden` layers makes it a plain chain of them."""

    hidden: tuple[int, ...] | None = None
    activation: str | None = None
    output_activation: str | None = None
    dropout: float | None = None
    architecture: str | None = None  # for sequences


def default_training(dataset: Dataset, graph: Graph) -> TrainingSettings:
    """The default training settings for this data and graph.

    Layers for tables, for pictures and for sequences each have their own recipe.
    """
    recipes = {node.op.recipe for node in graph.nodes}
    if "sequence" in recipes and dataset.encoder.sequence:
        return sequence_training(dataset, graph)
    if "table" in recipes:
        recipe = recipe_for(dataset)
        members = min(recipe.members, most_members(graph, shape_of(dataset.encoder)))
        return table_training(recipe._replace(members=members), len(dataset.pool))
    if "picture" in recipes:
        return picture_training(len(dataset.train))
    return plain_training(dataset)


def plain_training(dataset: Dataset) -> TrainingSettings:
    """The training settings for a plain network.

    Few rows get a little weight decay, but never so much that λ / N would flatten the fit.
    """
    rows = len(dataset.train)
    decay = min(0.5, round(USUAL_DECAY * rows, 2)) if rows < _FEW_ROWS else 0
    return TrainingSettings(weight_decay=decay)


def default_graph(
    dataset: Dataset,
    targets: tuple[str, ...] = (),
    shape: Architecture = Architecture(),  # noqa: B008
    optimizer: str = "adam",
) -> Graph:
    """The default network for a table, for pictures or for sequences."""
    hidden, activation, last, dropout, architecture = shape
    if optimizer == "perceptron":  # its rule is for one layer of signs
        hidden, last = hidden or (), last or "sign"
    ending = None if last is None else () if as_key(last) == "none" else (activation_named(last),)
    # A full-batch optimizer needs an error free of dropout's noise.
    is_steady = issubclass(OPTIMIZERS[optimizer], FullBatch)
    if architecture and not dataset.encoder.sequence:
        raise SettingsError(
            "That architecture is for sequences: a text, an array of (rows, steps, values), or a "
            'long table with the reading option "sequence_id".'
        )
    needs_memory = hidden and dataset.encoder.targets[0].tokens  # plain layers see one step alone
    if dataset.encoder.sequence and (architecture or hidden is None or needs_memory):
        if activation:
            raise SettingsError("A network for sequences has activations of its own. Name none.")
        graph, end = sequence_trunk(dataset, architecture, hidden, 0 if is_steady else dropout)
        return _ended(graph, dataset, targets, _DENSE, ending, end)
    if hidden is None and is_table(dataset):
        recipe = recipe_for(dataset)
        recipe = recipe._replace(activation=activation or recipe.activation, dropout=dropout or 0)
        return _ended(table_trunk(dataset, recipe), dataset, targets, _ZEROS, ending)
    if hidden is None and has_neighbors(dataset) and not is_steady:
        graph = chain(
            [*picture_trunk(dataset), *([Dropout().replace(rate=dropout)] if dropout else [])]
        )
        if activation:
            swap = {"op": activation_named(activation)}
            graph = graph.changed({node.id: swap for node in graph.nodes if node.op.is_activation})
        return _ended(graph, dataset, targets, _DENSE, ending)
    dropout = 0 if dropout is None and is_steady else dropout
    return plain_graph(dataset, targets, hidden, activation, ending, dropout)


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
    numeric = sum(code.width for code in dataset.encoder.inputs if not code.categories)
    if hidden is None and numeric > 200:
        hidden, dropout = (512, 256), 0.3 if dropout is None else dropout
    elif hidden is None:
        hidden = 128, 64
    theta = activation_named(activation or "relu")
    after = (theta, Dropout().replace(rate=dropout)) if dropout else (theta,)
    is_folded = dataset.encoder.sequence and not dataset.encoder.targets[0].tokens
    start = (Input(), Flatten()) if is_folded else (Input(),)
    graph = chain([*start, *(op for n in hidden for op in (_DENSE.replace(units=n), *after))])
    return _ended(graph, dataset, targets, _DENSE, ending)


def _ended(
    graph: Graph,
    dataset: Dataset,
    targets: tuple[str, ...],
    last: Dense,
    ending: tuple[Kind, ...] | None = None,
    trunk: int | None = None,
) -> Graph:
    """The graph with its last layers and Outputs added.

    Each target of classes gets an Output of its own, and all numeric targets share one.
    """
    trunk = trunk or graph.ordered[-1].id
    codes = dataset.encoder.targets
    numbers = tuple(code.column for code in codes if code.task == "regress")
    for group in dict.fromkeys(
        numbers if code.column in numbers else (code.column,) for code in codes
    ):
        source = trunk
        usual = () if group == numbers else (Softmax(),)
        for op in (
            last,
            *(usual if ending is None else ending),
            Output(targets=group if targets else ()),
        ):
            graph, source = graph.add(op).connect(source, graph.next_id), graph.next_id
    return tidy(graph)
