"""The default network for a table, and how it is trained. Its rules go by the data's size alone."""

import math
from typing import NamedTuple

from talweg.data import Dataset, Encoding
from talweg.data.encoding.numbers.encodings import NumberEncoding
from talweg.network import Graph
from talweg.network.checks import MAX_WEIGHTS
from talweg.network.groups.editing import grouped
from talweg.network.kinds import Dense, Dropout, Input, Kind
from talweg.network.kinds.joins import Concatenate
from talweg.network.kinds.tabular import Embedding, NumberEmbedding, Scale
from talweg.network.templates import activation_named
from talweg.training.recipes.feature_recipe import has_only_features
from talweg.training.schedule import clip
from talweg.training.settings import TrainingSettings

# The most values that number embeddings may give; past it, numbers go in as they are.
_MOST_SPELLED_OUT = 4000
_MOST_IN_A_LAYER = MAX_WEIGHTS // 4  # weights, so that a huge table's default is still allowed
_EMBEDDED = 8  # numbers for each category
_ABOUT_INPUTS = (
    "Turns the table's numbers and categories into values that a layer learns from well."
)


class Recipe(NamedTuple):
    """The hyperparameters of a table's network, which the rules choose and a search varies."""

    depth: int
    width: int
    activation: str
    bins: int
    waves: int  # with neither these nor bins, the numbers go in as they are
    dropout: float
    rate: float
    decay: float
    batch: int
    epochs: int
    patience_share: float
    members: int


def is_table(dataset: Dataset) -> bool:
    """Whether its inputs are columns with meanings of their own, and no picture's pixels."""
    return not (dataset.encoder.has_pixels or has_only_features(dataset.encoder))


def _plain(dataset: Dataset) -> list[Encoding]:
    return [code for code in dataset.encoder.inputs if not code.is_text]


def recipe_for(dataset: Dataset) -> Recipe:
    """The default recipe for this data.

    Classes are noisier than amounts: they need more decay, and stop sooner.
    """
    rows, classes = len(dataset.pool), max(len(code.classes) for code in dataset.encoder.targets)
    classify, is_noisy = classes > 0, classes > 0 and rows < 5000  # which calls for more members
    width = (40 if rows < 2000 else 48) if is_noisy else 64
    width = 128 if rows >= (2000 if classes >= 10 else 30_000) else width
    numbers = max(1, sum(code.width for code in _plain(dataset) if not code.categories))
    root, is_wide = math.sqrt(rows), 7 * numbers > _MOST_SPELLED_OUT
    bins = clip(min((300 if classify else 200) / numbers, root / 1.7), 4, 64)
    return Recipe(
        depth=2,
        width=clip(_MOST_IN_A_LAYER // dataset.encoder.width, 1, width),
        activation="silu" if classify else "relu",
        bins=0 if is_wide else bins,
        waves=0 if is_wide else clip(40 / numbers, 2, 3 if classify else 6),
        dropout=0,
        rate=0.01 if classify else 0.0075,
        decay=0.06 if classify else 0.005,
        batch=clip(2 ** round(math.log2(1.4 * root)), 32, 256),
        epochs=clip(5000 / root, 5, 250),
        patience_share=0.2 if classify else 1 if rows < 1000 else 0.4,
        members=10 if is_noisy else 5,
    )


def table_trunk(dataset: Dataset, recipe: Recipe) -> Graph:
    """A recipe's network without any text, and without its last layer and Output."""
    codes, graph, ends = _plain(dataset), Graph(), list[int]()

    def extend(ops: list[Kind], *inputs: int) -> int:
        nonlocal graph
        for op in ops:
            new = graph.next_id
            graph, inputs = graph.add(op).update(new, inputs=inputs), (new,)
        return inputs[0]

    has_numbers = any(not code.categories for code in codes)
    has_one_hot = any(code.categories and not code.is_indexed for code in codes)
    has_text = len(codes) < len(dataset.encoder.inputs)
    has_flags = any(isinstance(code, NumberEncoding) and code.flags_missing for code in codes)
    if has_numbers:
        is_alone = not (has_one_hot or has_text or has_flags)
        ends.append(extend([Input(takes="all" if is_alone else "numbers")]))
    if has_numbers and (recipe.bins or recipe.waves):
        spelled = NumberEmbedding(bins=recipe.bins, waves=max(1, recipe.waves))
        ends.append(extend([spelled], ends.pop()))
        if has_flags:
            ends.append(extend([Input(takes="flags")]))  # bins and waves add nothing to 0 or 1
    if has_one_hot:
        ends.append(extend([Input(takes="categories" if has_numbers or has_text else "all")]))
    if categories := sum(code.categories for code in codes if code.is_indexed):
        ends.append(extend([Embedding(size=clip(_MOST_IN_A_LAYER // categories, 1, _EMBEDDED))]))
    layer = [Dense(units=recipe.width, initial="lecun"), activation_named(recipe.activation)]
    layer += [Dropout().replace(rate=recipe.dropout)] if recipe.dropout else []
    scaled = extend([*([Concatenate()] if len(ends) > 1 else ()), Scale()], *ends)
    extend(layer * recipe.depth, scaled)
    group, graph = graph.next_id, grouped(graph, graph.upstream([scaled]), "Table inputs")
    return graph.update(group, op=graph[group].op.replace(about=_ABOUT_INPUTS))


def table_training(recipe: Recipe, rows: int) -> TrainingSettings:
    """The settings that go with `table_trunk`, for so many rows to learn from."""
    return TrainingSettings().replace(
        learning_rate=recipe.rate,
        warm_up=20,
        decoupled_decay=recipe.decay,
        averaging=0.998,
        members=recipe.members,
        batch_size=recipe.batch,
        epochs=recipe.epochs,
        patience=clip(40 * recipe.batch / rows, 4, 20),  # at least some 30 steps
        patience_share=recipe.patience_share,
    )
