"""A pretrained transformer, drawn with Talweg's own nodes.

The same drawing of a block serves the frozen pass, fine-tuning, the exports and the canvas. A
layer's name says which of the model's weights it takes.
"""

from collections.abc import Callable
from functools import partial

from talweg.network.backbone import Backbone
from talweg.network.expansion import inner_id
from talweg.network.graph import Graph
from talweg.network.heads import DataShape
from talweg.network.kinds import Dense, Kind
from talweg.network.kinds.gelu import GELU
from talweg.network.kinds.joins import Add, Concatenate
from talweg.network.kinds.normalization import BatchNorm, LayerNorm
from talweg.network.kinds.pretrained import Pretrained
from talweg.network.kinds.sequences import Attention, LastStep, MeanOverSteps
from talweg.network.kinds.tabular import Scale
from talweg.network.node import Node

FINE_TUNING_PACE = 0.02
"""The factor on the learning rate of pretrained weights, which large steps would ruin."""

FINAL_NORM = "Final norm"


def name_in_block(name: str, block: int) -> str:
    """The name of a fine-tuned node, in the block with this index."""
    return f"{name} of block {block + 1}"


def name_of_scaling(summary: int) -> str:
    """The name of the node that centers and scales a summary, as the frozen features are."""
    return f"Scaling {summary + 1}"


class Drawing:
    """Collects nodes. Calling it adds one, and returns its id."""

    def __init__(self, id_of: Callable[[int], int] = int) -> None:
        self.nodes, self._id_of = list[Node](), id_of

    def __call__(self, op: Kind, name: str, *inputs: int) -> int:
        new = self._id_of(len(self.nodes) + 1)
        self.nodes.append(Node(id=0, op=op, name=name).copied(id=new, inputs=inputs))
        return new

    def block(self, backbone: Backbone, source: int, named: Callable[[str], str] = str) -> int:
        """Adds one transformer block after a node, and returns its last node."""
        norm = LayerNorm(epsilon=backbone.epsilon)
        halves: list[dict[str, Kind]] = [
            {"Attention": Attention(heads=backbone.heads, causal=False)},
            {
                "Widen": Dense(units=backbone.hidden, follow_data=False),
                "GELU": GELU(),
                "Narrow": Dense(units=backbone.units, follow_data=False),
            },
        ]
        for number, ops in enumerate(halves, 1):
            if backbone.takes_pictures:  # DINOv2 normalizes first, and BERT last
                ops = {f"Norm {number}": norm, **ops, f"Scale {number}": Scale()}
            last = source
            for name, op in ops.items():
                last = self(op, named(name), last)
            source = self(Add(), named(f"Add {number}"), source, last)
            if not backbone.takes_pictures:
                source = self(norm, named(f"Norm {number}"), source)
        return source

    def summaries(self, backbone: Backbone, last_block: int) -> dict[int, int]:
        """Adds the summaries of the last block. Returns their nodes, by their places of the two."""
        if not backbone.takes_pictures:
            return {1: self(MeanOverSteps(), "Late mean", last_block)}
        # The class token is the last step here, since attention knows nothing of order.
        last = self(LayerNorm(epsilon=backbone.epsilon), FINAL_NORM, last_block)
        return {0: self(LastStep(), "Class token", last), 1: self(MeanOverSteps(), "Mean", last)}


def with_unfrozen_blocks(graph: Graph, data: DataShape | None) -> Graph:
    """A running graph in which each fine-tuned Pretrained node is written out as ordinary nodes.

    The last of them keeps the node's id, and at first gives what the frozen node would.
    """
    states = data and data.sequence
    tuned = [n for n in graph.nodes if isinstance(n.op, Pretrained) and n.op.unfrozen]
    if not (tuned and states and states.backbone):
        return graph
    nodes = [node for node in graph.nodes if node not in tuned]
    for node in tuned:
        nodes += _unfolded(node, graph.labels[node.id], states.backbone)
    return Graph.model_construct(nodes=tuple(nodes))


def _unfolded(node: Node, label: str, backbone: Backbone) -> list[Node]:
    op, draw = node.op, Drawing(partial(inner_id, node.id))
    assert isinstance(op, Pretrained)
    last = draw(op.replace(reads="states", unfrozen=0), "Frozen blocks")
    for block in range(max(0, backbone.blocks - op.unfrozen), backbone.blocks):
        last = draw.block(backbone, last, partial(name_in_block, block=block))
    ends = [
        draw(BatchNorm(frozen=True), name_of_scaling(place), summary)
        for place, summary in draw.summaries(backbone, last).items()
    ]
    if len(ends) < 2:
        ends.insert(0, draw(op.replace(reads="first summary", unfrozen=0), "Early mean"))
    return [*draw.nodes, node.copied(op=Concatenate(), name=label, inputs=tuple(ends))]
