"""The default network and its training. What nobody chose suits the size of the data."""

from collections.abc import Sequence
from typing import NamedTuple

from talweg.data import Dataset
from talweg.errors import SettingsError
from talweg.network import Graph, Node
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
from talweg.network.kinds.pretrained import Pretrained
from talweg.network.layout.tidying import tidy
from talweg.network.templates import activation_named, chain
from talweg.pretrained.models import full_name
from talweg.training.design import pretrained_in, shape_of
from talweg.training.optimizers import OPTIMIZERS, FullBatch
from talweg.training.recipes.feature_recipe import (
    feature_training,
    feature_trunk,
    fine_tuning,
    has_only_features,
    joined,
    pretrained_readers,
)
from talweg.training.recipes.forecast_recipe import forecast_graph, forecast_training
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
_AUTOMATIC = Pretrained.model_construct()
_FEW_ROWS = 2000


class Architecture(NamedTuple):
    """Choices about a new network. Naming its `hidden` layers makes it a plain chain of them."""

    hidden: tuple[int, ...] | None = None
    activation: str | None = None
    output_activation: str | None = None
    dropout: float | None = None
    architecture: str | None = None  # for sequences
    pretrained: str | None = None  # for photos and text: "auto", "none", a model's name or a folder
    unfrozen: int | None = None  # how many of that model's last blocks are fine-tuned

    @property
    def pretrained_node(self) -> Pretrained:
        """The Pretrained node that it asks for, unless it asks for none."""
        model = full_name(str(self.pretrained or "auto"))
        return Pretrained().replace(model=model, unfrozen=self.unfrozen or 0)


def default_training(dataset: Dataset, graph: Graph) -> TrainingSettings:
    """The default training settings for this data and graph.

    Layers for tables, for pictures and for sequences each have their own recipe.
    """
    recipes = {node.op.recipe for node in graph.nodes}
    if dataset.encoder.horizon:
        return forecast_training(dataset, graph)
    if "sequence" in recipes and dataset.encoder.sequence:
        return sequence_training(dataset, graph)
    if any(node.unfrozen for node in pretrained_in(graph)):
        return fine_tuning(len(dataset.train))
    if "table" in recipes:
        recipe = recipe_for(dataset)
        members = min(recipe.members, most_members(graph, shape_of(dataset.encoder)))
        return table_training(recipe._replace(members=members), len(dataset.pool))
    if "picture" in recipes:
        return picture_training(len(dataset.train))
    is_shallow = sum(isinstance(node.op, Dense) for node in graph.nodes) == len(graph.outputs)
    if is_shallow and has_only_features(dataset.encoder):
        return feature_training(dataset, graph)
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
    hidden, activation, last, dropout, architecture, *_ = shape
    if optimizer == "perceptron":  # its rule is for one layer of signs
        hidden, last = hidden or (), last or "sign"
    ending = None if last is None else () if as_key(last) == "none" else (activation_named(last),)
    # A full-batch optimizer needs an error free of dropout's noise.
    is_steady = issubclass(OPTIMIZERS[optimizer], FullBatch)
    if dataset.encoder.horizon:
        if ending:
            raise SettingsError("A forecast ends in no activation. Name none for the output.")
        dropout = 0 if dropout is None and is_steady else dropout
        return forecast_graph(dataset, targets, architecture, hidden, activation, dropout)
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
        return recipe_graph(dataset, targets, recipe, shape.pretrained_node, ending)
    if hidden is None and has_only_features(dataset.encoder) and not activation:
        graph, end = feature_trunk(Graph(), dataset.encoder, shape.pretrained_node, dropout or 0)
        return _ended(graph, dataset, targets, _ZEROS, ending, end)
    if hidden is None and has_neighbors(dataset) and not is_steady:
        graph = chain(
            [*picture_trunk(dataset), *([Dropout().replace(rate=dropout)] if dropout else [])]
        )
        if activation:
            swap = {"op": activation_named(activation)}
            graph = graph.changed({node.id: swap for node in graph.nodes if node.op.is_activation})
        return _ended(graph, dataset, targets, _DENSE, ending)
    dropout = 0 if dropout is None and is_steady else dropout
    return plain_graph(dataset, targets, hidden, activation, ending, dropout, shape.pretrained_node)


def recipe_graph(
    dataset: Dataset,
    targets: tuple[str, ...],
    recipe: Recipe,
    pretrained: Pretrained = _AUTOMATIC,
    ending: tuple[Kind, ...] | None = None,
) -> Graph:
    """A recipe's whole network. Any text goes straight to its last layer."""
    graph, end = feature_trunk(table_trunk(dataset, recipe), dataset.encoder, pretrained)
    return _ended(graph, dataset, targets, _ZEROS, ending, end)


def plain_graph(
    dataset: Dataset,
    targets: tuple[str, ...] = (),
    hidden: tuple[int, ...] | None = None,
    activation: str | None = None,
    ending: tuple[Kind, ...] | None = None,
    dropout: float | None = None,
    pretrained: Pretrained = _AUTOMATIC,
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
    layers = [op for n in hidden for op in (_DENSE.replace(units=n), *after)]
    is_folded = bool(dataset.encoder.sequence and not dataset.encoder.targets[0].tokens)
    graph, end = plain_trunk(dataset, [Flatten()] * is_folded + layers, pretrained)
    return _ended(graph, dataset, targets, _DENSE, ending, end)


def plain_trunk(
    dataset: Dataset, layers: Sequence[Kind], pretrained: Pretrained = _AUTOMATIC
) -> tuple[Graph, int]:
    """All the inputs, and then a chain of layers. It also returns the last node."""
    readers = pretrained_readers(dataset.encoder, pretrained)
    plain: list[Kind] = [] if dataset.encoder.inputs[0].takes_photos else [Input()]
    graph, end = joined(Graph(), [], plain + readers)
    tail = (Node(id=new, op=op, inputs=(new - 1,)) for new, op in enumerate(layers, graph.next_id))
    return graph.extended(tail), end + len(layers)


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
