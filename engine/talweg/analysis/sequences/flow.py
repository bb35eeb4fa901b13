"""One sequence on its way through a network: its states, its gates and its attention."""

from dataclasses import dataclass

import numpy as np

from talweg.analysis.drawing import components
from talweg.analysis.images import signed_shades
from talweg.compute.parallel import OneBlasThread
from talweg.data.encoding.sequences import SequenceEncoding
from talweg.network import Node, Plan
from talweg.network.kinds.sequences import Attention, TokenEmbedding
from talweg.runtime.program import Program
from talweg.training import Model
from talweg.training.predictor import Prediction
from talweg.values import Array

_MOST_UNITS, _MOST_MAPS, _MOST_ATTENDING = 128, 16, 6


@dataclass(frozen=True, eq=False)
class StepMap:
    """A node's values over the steps, (units, steps). Shades run from 0 to 1, with zero at ½."""

    node: int
    title: str
    values: Array
    shades: Array
    names: tuple[str, ...] = ()  # of the units, where they have any


@dataclass(frozen=True, eq=False)
class HeadMap:
    """What one head of attention makes of a sequence."""

    node: int
    title: str
    weights: Array  # (queries, keys); each row adds up to 1
    queries: Array  # (steps, size), already divided by √size
    keys: Array

    @property
    def shades(self) -> Array:
        """The weights as shades from ½ to 1. The root keeps the small ones in sight."""
        return np.asarray(0.5 + np.sqrt(np.nan_to_num(self.weights)) / 2)

    def match(self, query: int, key: int) -> tuple[Array, float]:
        """Shades for a query, a key and their products, (3, size), and the score that they give."""
        q, k = self.queries[query], self.keys[key]
        return np.stack([signed_shades(each) for each in (q, k, q * k)]), float(q @ k)


@dataclass(frozen=True, eq=False)
class SequenceFlow:
    """All that is shown of one sequence."""

    steps: tuple[str, ...]  # each one's token, or else its number
    has_tokens: bool
    maps: tuple[StepMap, ...]
    heads: tuple[HeadMap, ...]
    answer: Prediction


def visible(text: str) -> str:
    """A text with signs for its line breaks, tabs and spaces."""
    return text.translate(str.maketrans("\n\t ", "↵⇥␣"))


def sequence_flow(model: Model, row: Array) -> SequenceFlow:
    """Runs one encoded row, (1 + width,), through a model that has a single member."""
    plan, encoder = model.plan, model.encoder
    program = Program(plan, model.vector, 1, opens_loops=True)
    program.inputs[0] = row
    with OneBlasThread(), np.errstate(all="ignore"):
        program.forward.play()
        answer = model.answers(row[None])[0]
    assert program.steps and encoder.sequence and plan.shape.sequence
    length, start = int(program.steps.lengths.item()), 1 + plan.shape.sequence.start
    steps = tuple(str(step + 1) for step in range(length))
    if encoder.tokens:
        letters = "?", *encoder.tokens.tokens
        steps = tuple(visible(letters[int(number)]) for number in row[start : start + length])
    maps, heads = list[StepMap](), list[HeadMap]()
    for node in plan.nodes:
        if title := _title_of(plan, node, has_tokens=bool(encoder.tokens)):
            shown = node.inputs[0] if node.op.is_delay else node.id  # a state, once it is updated
            values = program.values[shown][:_MOST_UNITS, :length].copy()
            is_share = plan.graph[shown].op.bounds == (0, 1)
            shades = np.nan_to_num(0.5 + values / 2) if is_share else signed_shades(values)
            if node.id in plan.inputs and isinstance(code := encoder.sequence, SequenceEncoding):
                values = (values.T * code.scale[:_MOST_UNITS] + code.center[:_MOST_UNITS]).T
            maps.append(StepMap(node.id, title, values, shades, _names(model, node)))
        if isinstance(node.op, Attention) and len({x.node for x in heads}) < _MOST_ATTENDING:
            heads += head_maps(program, node, length)
    return SequenceFlow(
        steps,
        bool(encoder.tokens),
        (*maps[:-1][: _MOST_MAPS - 1], *maps[-1:]),
        tuple(heads),
        answer,
    )


def head_maps(program: Program, node: Node, length: int) -> tuple[HeadMap, ...]:
    """Each head of an Attention node over the first steps, after a program has run one row."""
    queries, keys, _, weights, _ = program.ports[node.id].kept[0]
    return tuple(
        HeadMap(
            node.id,
            f"{program.plan.graph.labels[node.id]}, head {head + 1}",
            weights[head, 0, :length, :length].T,
            *(each[head, 0, :, :length].T for each in (queries, keys)),
        )
        for head in range(len(weights))
    )


def _title_of(plan: Plan, node: Node, *, has_tokens: bool) -> str:
    """The title of a node's map, or "" if it is not worth one. A gate bears its layer's name."""
    labels = plan.graph.labels
    if node.id not in plan.sequences or not node.op.has_output:
        return ""
    if node.id in plan.inputs:
        return "" if has_tokens else labels[node.id]
    if any(node in loop for loop in plan.loops):
        is_gate = node.op.is_activation and node.op.bounds == (0, 1)
        return labels[node.inputs[0]] if is_gate else labels[node.id] if node.op.is_delay else ""
    if any(head.source == node.id for head in plan.heads):
        return "Probabilities"
    has_layer = node.op.section == "Sequences" and node.id in plan.layers
    is_last = any(i not in plan.sequences for i in plan.graph.consumers[node.id])
    return labels[node.id] if has_layer or is_last else ""


def _names(model: Model, node: Node) -> tuple[str, ...]:
    if node.id in model.plan.inputs and model.encoder.sequence:
        return model.encoder.sequence.layout.channels
    heads = (head for head in model.plan.heads if head.source == node.id)
    return tuple(
        visible(token) for h in heads for token in model.encoder.target(h.targets[0]).tokens
    )


def embedding_map(model: Model) -> dict[str, tuple[float, float]]:
    """Each token's place on the plane of its embeddings' first two principal components.

    It is empty for a network that embeds no tokens.
    """
    plan, code = model.plan, model.encoder.tokens
    layers = (
        n for n in plan.nodes if isinstance(n.op, TokenEmbedding) and n.inputs[0] in plan.inputs
    )
    if code is None or (node := next(layers, None)) is None:
        return {}
    table = np.nan_to_num(plan.layers[node.id].of(model.vector).astype(float))
    places = components(table, 2)
    return {
        visible(token): (x, y) for token, (x, y) in zip(code.tokens, places.tolist(), strict=True)
    }
