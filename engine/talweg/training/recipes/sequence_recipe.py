"""The default networks for sequences, and how they are trained."""

import math

from talweg.data import Dataset
from talweg.errors import SettingsError
from talweg.network import Graph
from talweg.network.graph import Piece
from talweg.network.groups.library import configured, shipped_groups
from talweg.network.kinds import Dropout, Input
from talweg.network.kinds.joins import Concatenate
from talweg.network.kinds.normalization import LayerNorm
from talweg.network.kinds.sequences import (
    Attention,
    LastStep,
    MeanOverSteps,
    Positions,
    TimeConvolution,
    TokenEmbedding,
)
from talweg.network.templates import chain
from talweg.training.schedule import clip
from talweg.training.settings import TrainingSettings
from talweg.values import as_key

ARCHITECTURES = "rnn", "gru", "lstm", "transformer"
_TOKENS_IN_ALL = 2_600_000  # that a text's network sees, over all its epochs
_TOKENS_A_BATCH = 900


def sequence_trunk(
    dataset: Dataset, name: str | None, hidden: tuple[int, ...] | None, dropout: float | None
) -> tuple[Graph, int]:
    """A network for sequences without its last layer and Output, and the node that ends it.

    `hidden` are the widths of its loops or blocks.
    """
    encoder = dataset.encoder
    assert encoder.sequence
    is_text, at_each_step = bool(encoder.sequence.layout.text), bool(encoder.targets[0].tokens)
    # A loop cannot see ahead, which reordering a sequence takes.
    name = as_key(name or ("transformer" if at_each_step and not is_text else "gru"))
    if name not in ARCHITECTURES:
        raise SettingsError(
            f"There is no architecture “{name}”. Choose: {', '.join(ARCHITECTURES)}."
        )
    if hidden == () or (name == "transformer" and len(set(hidden or ())) > 1):
        raise SettingsError("Give a width for each layer. A transformer's must all be the same.")
    dropout = 0.15 * is_text * (name != "transformer") if dropout is None else dropout
    pieces = (
        _transformer(dataset, hidden or ((64,) * 3 if is_text else (32,) * 2))
        if name == "transformer"
        else _loops(dataset, name, hidden or (_text_width(dataset) if is_text else 32,))
    )
    if not at_each_step:
        pieces.append(MeanOverSteps() if name == "transformer" else LastStep())
    graph = chain([Input(), *pieces, *([Dropout().replace(rate=dropout)] if dropout else [])])
    end = graph.outlets(graph.children(None)[-1])[0]
    others = tuple(code.column for code in encoder.inputs if code is not encoder.sequence)
    if at_each_step or not others:
        return graph, end
    beside, join = graph.next_id, graph.next_id + 1
    graph = graph.add(Input(columns=others)).add(Concatenate())
    return graph.update(join, inputs=(end, beside)), join


def _loops(dataset: Dataset, name: str, widths: tuple[int, ...]) -> list[Piece]:
    cells = [configured(shipped_groups()[name], {"units": units}) for units in widths]
    return [TokenEmbedding(size=min(32, widths[0])), *cells] if dataset.encoder.tokens else [*cells]


def _transformer(dataset: Dataset, widths: tuple[int, ...]) -> list[Piece]:
    width, heads = widths[0], max(n for n in (4, 2, 1) if widths[0] % n == 0)
    first = (
        TokenEmbedding().replace(size=width)
        if dataset.encoder.tokens
        else TimeConvolution().replace(units=width)
    )
    settings = {"times": len(widths), "heads": heads, "hidden_units": 4 * width}
    return [first, Positions(), configured(shipped_groups()["transformer"], settings), LayerNorm()]


def _tokens(dataset: Dataset) -> int:
    return int(dataset.train.inputs[:, -1].sum())


def _text_width(dataset: Dataset) -> int:
    return 96 if (tokens := _tokens(dataset)) < 60_000 else 160 if tokens < 500_000 else 256


def sequence_training(dataset: Dataset, graph: Graph) -> TrainingSettings:
    """The training settings for a network on sequences."""
    assert dataset.encoder.sequence
    rows, attends = len(dataset.train), any(isinstance(n.op, Attention) for n in graph.nodes)
    if not dataset.encoder.sequence.layout.text:
        epochs = clip(100_000 / rows, 10, 150)
        rate = 0.003 if attends else 0.01
        return TrainingSettings(
            learning_rate=rate,
            batch_size=32,
            clip_norm=1,
            epochs=epochs,
            patience=clip(epochs / 3, 5, 50),
        )
    tokens = _tokens(dataset)
    epochs = clip(_TOKENS_IN_ALL / tokens, 3, 20)
    return TrainingSettings(
        learning_rate=0.006,
        batch_size=clip(2 ** round(math.log2(_TOKENS_A_BATCH * rows / tokens)), 16, 128),
        decoupled_decay=0.1,
        schedule="one_cycle",
        clip_norm=1,
        epochs=epochs,
        patience=epochs,
    )
