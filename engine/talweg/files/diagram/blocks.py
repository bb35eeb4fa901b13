"""What a diagram says of each node, and where it stands. A group is a frame around its members.

Everything here lies along the flow from left to right. A diagram that runs down is mirrored later.
"""

from dataclasses import dataclass, field

from talweg.network import Graph, Report, Wire
from talweg.network.axes import ListShape, spelled
from talweg.network.expansion import drawn_id
from talweg.network.layout.arranging import Size, arranged
from talweg.network.layout.geometry import Box
from talweg.network.layout.routing import Route, routes
from talweg.network.node import Position
from talweg.wording import counted

TITLE_SIZE, TEXT_SIZE, LINE = 13, 11, 15
_LETTER = 0.64  # the width of a letter in a wide font, over its size
_LONGEST_TEXT = 28
_PADDING, _PORT_DISTANCE, _SYMBOL = 10, 26, 11


@dataclass
class Block:
    """A node's card or a group's frame, about its own origin."""

    lines: list[str]  # a title, and then details
    section: str
    outline: Box
    extent: Box  # with any text outside the outline
    is_symbol: bool = False
    ports: dict[int, Position] = field(default_factory=dict)  # a frame's, on its outline
    members: list[tuple[Position, "Block"]] = field(default_factory=list)
    wires: list[tuple[Route, bool]] = field(
        default_factory=list
    )  # and whether each ends in an arrow


def text_width(lines: list[str]) -> float:
    """About how wide a title and its details are drawn."""
    sizes = [TITLE_SIZE, *[TEXT_SIZE] * len(lines)]
    return max(_LETTER * size * len(line) for size, line in zip(sizes, lines, strict=False))


class Blocks:
    """Lays out the part of a graph that runs."""

    def __init__(self, graph: Graph, report: Report, *, down: bool) -> None:
        self._report, self._down, self._graph = report, down, _in_use(graph, report)
        self._copies: dict[int, list[int]] = {}
        for node in report.graph.ordered:
            self._copies.setdefault(drawn_id(node.id), []).append(node.id)

    def whole(self) -> Block:
        """The top level, as a frame with no title."""
        return self._frame(None, (1500, 900) if self._down else (1150, 620))

    def _card(self, node_id: int) -> Block:
        node = self._graph[node_id]
        if node.op.symbol:
            circle = Box(-_SYMBOL, -_SYMBOL, _SYMBOL, _SYMBOL)
            return Block([node.op.symbol], node.op.section, circle, circle, is_symbol=True)
        lines = [node.name or node.op.title, *filter(None, self._details(node_id))]
        lines = [x if len(x) <= _LONGEST_TEXT else f"{x[: _LONGEST_TEXT - 1]}…" for x in lines]
        half = round(text_width(lines) / 2 + 7), round(LINE * len(lines) / 2 + 7)
        along, across = half[::-1] if self._down else half
        box = Box(-along, -across, along, across)
        return Block(lines, node.op.section, box, box)

    def _details(self, node_id: int) -> list[str]:
        node, report = self._graph[node_id], self._report
        if head := report.heads.get(node_id):
            return [", ".join(head.targets), head.loss.title.lower()]
        shapes = [report.shapes[i] for i in self._copies.get(node_id, ()) if i in report.shapes]
        noun = "unit" if node.op.size_field == "units" else "value"
        sizes = [
            counted(shape.units, noun) if isinstance(shape, ListShape) else f"→ {spelled(shape)}"
            for shape in ([] if node.op.keeps_width else shapes[:1] + shapes[-1:])
        ]
        sizes[1:] = [f"at last {size.removeprefix('→ ')}" for size in sizes[1:] if size != sizes[0]]
        letter = self._graph.tie_letters.get(node_id)
        sharing = f"shared weights {letter}" if letter else ""
        caption = "" if node.op.caption == "from the data" else node.op.caption
        return [caption, *sizes, sharing, "frozen" * getattr(node.op, "frozen", False)]

    def _frame(self, group: int | None, room: Size) -> Block:
        graph = self._graph
        cards = [i for i in graph.card_order if graph[i].parent == group and i not in graph.ports]
        blocks = {i: self._frame(i, room) if i in graph.groups else self._card(i) for i in cards}
        sources = {i: [s for s in graph.card_sources[i] if s in blocks] for i in cards}
        extents = {i: block.extent for i, block in blocks.items()}
        places = arranged(sources, extents, room, {i: graph[i].y for i in cards})
        boxes = [extents[i].moved(*places[i]) for i in cards]
        inside = Box.around(boxes)

        def end_of(port: int, card: int, side: str) -> Position:
            block, (x, y) = blocks[card], places[card]
            own = block.ports.get(port, (getattr(block.outline, side), 0))
            return x + own[0], y + own[1]

        wires, ports = graph.wires_in(group), dict[int, Position]()
        starts = {
            w: end_of(w.source, c, "right")
            for w in wires
            if (c := graph.source_card(w.source)) in blocks
        }
        ends = {
            w: end_of(w.target, c, "left")
            for w in wires
            if (c := graph.target_card(w.target)) in blocks
        }
        edges = inside.left - _PORT_DISTANCE, inside.right + _PORT_DISTANCE
        for port in (*graph.inlets(group), *graph.outlets(group)) if group is not None else ():
            is_in = port in graph.inlets(group or 0)
            met = [at for w, at in (ends if is_in else starts).items() if port in w]
            x, y = edges[not is_in], min(met, default=(0, 0))[1]
            while (x, y) in ports.values():
                y += 12
            ports[port] = x, y
        spans = {
            w: (starts.get(w) or ports[w.source], ends.get(w) or ports[w.target]) for w in wires
        }
        found = routes(boxes, spans)
        whole = Box.around([inside, *(box for route in found.values() for box in route.pieces)])
        block = Block([], "Groups", whole, whole, ports=ports)
        block.members = [(places[i], blocks[i]) for i in cards]
        block.wires = [(route, wire.target not in graph.ports) for wire, route in found.items()]
        return block if group is None else self._titled(block, group, edges)

    def _titled(self, block: Block, group: int, edges: tuple[float, float]) -> Block:
        """A frame with its name and count beside it, and its first port level with its origin."""
        op, name = self._graph.groups[group], self._graph[group].name or "Group"
        block.lines = [name[:_LONGEST_TEXT], *filter(None, [op.caption])]
        block.outline = outline = block.outline.grown(0, _PADDING)._replace(
            left=edges[0], right=edges[1]
        )
        if self._down:
            block.extent = outline._replace(top=outline.top - text_width(block.lines) - _PADDING)
        else:
            end = max(outline.right, outline.left + text_width([" ".join(block.lines)]))
            block.extent = outline._replace(top=outline.top - LINE - 4, right=end)
        return block


def _in_use(graph: Graph, report: Report) -> Graph:
    """The drawn graph without what is muted, bypassed or leads to no Output."""
    for wire in (Wire(source, node.id) for node in graph.nodes for source in node.muted):
        graph = graph.disconnect(wire)
    running = {drawn_id(i) for i in report.graph.live or report.graph.by_id}
    lone_joins = {n.id for n in graph.nodes if n.op.is_join and len(n.inputs) == 1}
    idle = graph.by_id.keys() - running - graph.groups.keys() - graph.ports.keys() | lone_joins
    empty = {i for i in graph.groups if running.isdisjoint(graph.with_members([i]))}
    return graph.remove(idle | empty)
