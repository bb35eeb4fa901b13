"""The sizes of cards, and the places of their ports."""

from collections.abc import Iterable, Mapping
from copy import copy
from typing import NamedTuple

from talweg.network.graph import Graph
from talweg.network.node import Position, Wire

GAP_ACROSS, GAP_DOWN = 32.0, 20.0  # between cards that were laid out
COLUMN = 100 + GAP_ACROSS
DOCK = 82.0  # the distance from a layer to an activation that is docked against it
_PORT_PITCH = 22


class Box(NamedTuple):
    """A rectangle. The y axis points down."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> "Box":
        """The smallest box that holds some others."""
        lefts, tops, rights, bottoms = zip(*(list(boxes) or [cls(0, 0, 0, 0)]), strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> float:
        """Its size across."""
        return self.right - self.left

    @property
    def height(self) -> float:
        """Its size down."""
        return self.bottom - self.top

    def moved(self, x: float, y: float) -> "Box":
        """The box at an offset."""
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def grown(self, x: float, y: float) -> "Box":
        """The box with a margin on each side."""
        return Box(self.left - x, self.top - y, self.right + x, self.bottom + y)

    def overlaps(self, other: "Box") -> bool:
        """Whether two boxes share more than an edge."""
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


CARD = Box(-50, -42, 50, 42)
DOCKED_CARD = Box(-32, -42, 32, 42)
PORT_CARD = Box(-30, -16, 30, 16)


def dockable(graph: Graph) -> dict[int, int]:
    """Maps each activation to the layer that feeds it, if that layer feeds nothing else."""
    activations = (n for n in graph.nodes if n.op.is_activation and n.inputs)
    pairs = ((node.id, graph[node.inputs[0]]) for node in activations)
    return {i: n.id for i, n in pairs if n.op.is_layer and graph.consumers[n.id] == [i]}


def docked(graph: Graph) -> dict[int, int]:
    """Maps each activation that sits against its layer, as one block, to that layer."""
    return {
        i: layer
        for i, layer in dockable(graph).items()
        if abs(graph[i].x - graph[layer].x - DOCK) + abs(graph[i].y - graph[layer].y) < 1
    }


def port_heights(count: int) -> list[float]:
    """How far below the middle of a card each of so many ports on one side lies."""
    pitch = min(_PORT_PITCH, 64 / max(1, count - 1))
    return [pitch * (rank - (count - 1) / 2) for rank in range(count)]


class Sheet:
    """The cards of one level, where they stand."""

    def __init__(self, graph: Graph, group: int | None = None) -> None:
        self.graph, cards = graph, graph.children(group)
        self.docks = {i: layer for i, layer in docked(graph).items() if graph[i].parent == group}
        self.extents = {
            i: DOCKED_CARD if i in self.docks else PORT_CARD if i in graph.ports else CARD
            for i in cards
        }
        self.boxes = {i: self.extents[i].moved(graph[i].x, graph[i].y) for i in cards}
        self.wires = [wire for wire in graph.wires_in(group) if wire.target not in self.docks]

    def with_positions(self, positions: Mapping[int, Position]) -> "Sheet":
        """A copy with some cards elsewhere, ahead of the graph, as during a drag."""
        moved = copy(self)
        moved.boxes = self.boxes | {i: self.extents[i].moved(*at) for i, at in positions.items()}
        return moved

    def outlet(self, source: int) -> Position:
        """Where the wires from a node start."""
        card = self.graph.source_card(source)
        return self.boxes[card].right, self._height(card, self.graph.outlets(card), source)

    def inlet(self, target: int) -> Position:
        """Where the wires into a node end."""
        card = self.graph.target_card(target)
        return self.boxes[card].left, self._height(card, self.graph.inlets(card), target)

    def ends(self, wire: Wire) -> tuple[Position, Position]:
        """Where a wire starts and ends."""
        return self.outlet(wire.source), self.inlet(wire.target)

    def blocks(self) -> dict[int, list[int]]:
        """The cards that move as one: each with any activation that is docked against it."""
        found = {card: [card] for card in self.boxes if card not in self.docks}
        for activation, layer in self.docks.items():
            found[layer].append(activation)
        return found

    def _height(self, card: int, ports: list[int], port: int) -> float:
        box = self.boxes[card]
        return (box.top + box.bottom) / 2 + port_heights(len(ports))[ports.index(port)]
