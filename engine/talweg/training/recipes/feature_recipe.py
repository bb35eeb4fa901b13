"""The default network for photos and text, and how it is trained.

Pretrained features and n-grams are rich enough that one Dense layer after them does best.
"""

import math

from talweg.data import Dataset, Encoder
from talweg.network import Graph
from talweg.network.kinds import Dropout, Input, Kind
from talweg.network.kinds.joins import Concatenate
from talweg.network.kinds.pretrained import Pretrained
from talweg.pretrained import PretrainedEncoding
from talweg.training.design import pretrained_in
from talweg.training.schedule import clip
from talweg.training.settings import TrainingSettings

_LARGEST_RATE, _RATE_FOR_AMOUNTS = 20, 0.2
_MANY_ROWS = 10_000


def has_only_features(encoder: Encoder) -> bool:
    """Whether all the inputs are texts, or photos for a pretrained network."""
    return all(code.is_text or code.takes_photos for code in encoder.inputs)


def pretrained_readers(encoder: Encoder, node: Pretrained) -> list[Kind]:
    """The Pretrained node, if the data has anything for it to read."""
    return [node] if any(isinstance(code, PretrainedEncoding) for code in encoder.inputs) else []


def joined(graph: Graph, ends: list[int], readers: list[Kind]) -> tuple[Graph, int]:
    """Adds readers, and joins them with the graph's `ends`. It also returns the last node."""
    for op in readers:
        ends, graph = [*ends, graph.next_id], graph.add(op)
    if len(ends) == 1:
        return graph, ends[0]
    return graph.add(Concatenate()).update(graph.next_id, inputs=tuple(ends)), graph.next_id


def feature_trunk(
    graph: Graph, encoder: Encoder, node: Pretrained, dropout: float = 0
) -> tuple[Graph, int]:
    """Sets n-grams and pretrained features beside a graph's last node. The graph may be empty."""
    ends = [each.id for each in graph.ordered[-1:]]
    words: list[Kind] = [Input(takes="words")] * any(code.is_text for code in encoder.inputs)
    graph, end = joined(graph, ends, [*words, *pretrained_readers(encoder, node)])
    if not dropout:
        return graph, end
    return graph.add(Dropout().replace(rate=dropout)).connect(end, graph.next_id), graph.next_id


def feature_training(dataset: Dataset, graph: Graph) -> TrainingSettings:
    """The settings that go with `feature_trunk`.

    Adam would give a rare n-gram steps as large as a common one's, and so overfit. Gradient descent
    needs longer steps for more classes, since each then has a smaller share of the gradient.
    """
    encoder, rows = dataset.encoder, len(dataset.pool)
    squared_length = sum(code.is_text for code in encoder.inputs)  # of a row, roughly
    if pretrained_in(graph):
        squared_length += 2 * sum(isinstance(code, PretrainedEncoding) for code in encoder.inputs)
    classes = min(len(code.classes) for code in encoder.targets)
    rate = min(classes / 2, _LARGEST_RATE) if classes else _RATE_FOR_AMOUNTS
    return TrainingSettings(
        optimizer="gradient_descent",
        learning_rate=float(f"{rate / max(1, squared_length):.1g}"),
        warm_up=10,
        averaging=0.99,
        members=clip(rows // 4, 2, 10) if rows < _MANY_ROWS else 3,  # a fold needs four rows
        batch_size=64,
        epochs=clip(1500 / math.sqrt(rows), 5, 150),
        patience=clip(6000 / rows, 2, 30),
    )


def fine_tuning(rows: int) -> TrainingSettings:
    """The settings for a network with unfrozen blocks, and so many rows to learn from."""
    epochs = clip(6000 / rows, 3, 10)
    return TrainingSettings(
        learning_rate=0.01, schedule="one_cycle", batch_size=16, epochs=epochs, patience=epochs
    )
