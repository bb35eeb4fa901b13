"""What each card of a level shows, apart from its preview."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from PySide6.QtCore import QRectF

from talweg.network import Graph, Problem, Report
from talweg.network.axes import ListShape, spelled
from talweg.network.expansion import drawn_id
from talweg.network.graph import Piece
from talweg.network.groups.level import Level
from talweg.network.kinds import Kind
from talweg.network.layout.geometry import CARD, PORT_CARD, Box, Sheet
from talweg.wording import counted

_GRAVITY = "error", "warning", "hint"


def rect_of(box: Box) -> QRectF:
    return QRectF(box.left, box.top, box.width, box.height)


@dataclass(frozen=True)
class Look:
    op: Kind
    title: str
    summary: str
    ports: tuple[int, int]  # how many on its left, and on its right
    extent: Box = CARD
    lines: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()  # the gravest first
    live: bool = True
    is_group: bool = False
    is_loop: bool = False  # a group that holds a State
    is_docked: bool = False  # against the layer before it
    has_docked: bool = False
    tie: str = ""  # the letter of the weights that it shares

    @property
    def body(self) -> QRectF:
        return rect_of(self.extent)

    @property
    def is_port(self) -> bool:
        return self.extent == PORT_CARD


def look_alone(piece: Piece) -> Look:
    """How a piece looks before it is part of a graph."""
    if isinstance(piece, Graph):
        return _plain_look(piece, piece.children(None)[0])
    if piece.section == "Groups":
        is_in = piece.kind == "in"
        return Look(piece, piece.title, piece.summary, (int(not is_in), int(is_in)), PORT_CARD)
    return _plain_look(Graph().add(piece), 1)


def _plain_look(graph: Graph, card: int) -> Look:
    op, group = graph[card].op, graph.groups.get(card)
    return Look(
        op,
        graph.labels[card],
        (group and group.about) or op.summary,
        (len(graph.inlets(card)), len(graph.outlets(card))),
        is_group=group is not None,
        is_loop=card in graph.loop_groups,
        tie=graph.tie_letters.get(card, ""),
    )


def problems_by_card(
    level: Level, report: Report, problems: Iterable[Problem]
) -> dict[int, list[Problem]]:
    """Each card's problems. Those of a group's members say which member they are of."""
    found: dict[int, list[Problem]] = {}
    for problem in sorted(problems, key=lambda each: _GRAVITY.index(each.severity)):
        if (card := level.card_of(problem.node)) is None or problem.node is None:
            continue
        drawn, label = drawn_id(problem.node), report.graph.labels.get(problem.node)
        is_named = level.graph.labels[drawn] in problem.message
        if label and drawn != card and drawn not in level.graph.ports and not is_named:
            problem = replace(problem, message=f"{label}: {problem.message}")
        found.setdefault(card, []).append(problem)
    return found


def looks_of(
    level: Level,
    sheet: Sheet,
    members: Mapping[int, Sequence[int]],
    report: Report,
    findings: Iterable[Problem],
) -> dict[int, Look]:
    """The look of each card. `members` are the running nodes that each stands for."""
    graph, layers = level.graph, set(sheet.docks.values())
    problems = problems_by_card(level, report, (*report.problems, *findings))
    return {
        card: replace(
            _plain_look(graph, card),
            extent=extent,
            lines=_lines(level, card, members[card], report),
            problems=tuple(problems.get(card, ())),
            live=card in graph.ports
            or level.is_picture
            or not graph.active.live.isdisjoint(members[card]),
            is_docked=card in sheet.docks,
            has_docked=card in layers,
        )
        for card, extent in sheet.extents.items()
    }


def _lines(level: Level, card: int, members: Sequence[int], report: Report) -> tuple[str, ...]:
    graph, running = level.graph, level.running(card)
    op, shape = graph[card].op, report.shapes.get(running)
    if level.is_picture and not report.shapes and (card in graph.groups or op.is_delay):
        return ("the first state",) if op.is_delay else ("the same", "weights")
    if graph[card].bypassed:
        return ("bypassed",)
    if output := graph.outputs.get(card):
        head = report.heads.get(card)
        return (", ".join(head.targets), head.loss.title.lower()) if head else output.targets[:1]
    if card in graph.groups:
        given = report.shapes.get(level.origin(graph.outlets(card)[0]) or -1)
        size = (
            counted(given.units, "value") if isinstance(given, ListShape) else spelled(given or ())
        )
        weights = sum(report.weight_count(i) for i in members if i not in report.graph.owners)
        return size, counted(weights, "parameter") if weights else ""
    if shape:
        return op.facts(shape, report.weight_count(running))
    if running in report.followers:
        return "follows", "the data"
    return (op.caption,) if op.caption else ()
