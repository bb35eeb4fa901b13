"""The inside of a Pretrained node, drawn as groups that can be opened but not edited."""

from talweg.network.axes import SequenceShape
from talweg.network.backbone import Backbone
from talweg.network.graph import Graph
from talweg.network.groups.editing import grouped
from talweg.network.groups.level import Level
from talweg.network.heads import DataShape
from talweg.network.kinds import Input, Output, Weighted
from talweg.network.kinds.inputs import Place
from talweg.network.kinds.joins import Concatenate
from talweg.network.kinds.normalization import LayerNorm
from talweg.network.kinds.sequences import MeanOverSteps, Positions
from talweg.network.layout.tidying import tidy
from talweg.network.pretrained import Drawing
from talweg.network.shapes import Report, infer_shapes

_FIRST_ID = 1 << 30  # so that nothing takes one of these nodes for one of the network's own
_ABOUT_BLOCK = "Each step gathers from the others by attention, and two layers work on the result."


def opened_pretrained(
    title: str, backbone: Backbone, steps: int, unfrozen: int
) -> tuple[Level, Report]:
    """The level that shows a pretrained network, and its nodes' shapes for so many steps."""
    draw, blocks = Drawing(lambda number: _FIRST_ID + number), backbone.blocks
    last = draw(Input(), "Patches" if backbone.takes_pictures else "Tokens")
    last, ends = draw(Positions(), "", last), list[int]()
    if not backbone.takes_pictures:
        last = draw(LayerNorm(), "", last)
    early = 0 if backbone.takes_pictures else blocks // 2
    counts = {"Early block": early, "Block": blocks - early - unfrozen, "Tuned block": unfrozen}
    members: dict[str, list[int]] = {}
    for name in filter(counts.__getitem__, counts):
        start, last = len(draw.nodes), draw.block(backbone, last)
        members[name] = [node.id for node in draw.nodes[start:]]
        ends += [draw(MeanOverSteps(), "Early mean", last)] if name == "Early block" else []
    last = draw(Concatenate(), "Features", *ends, *draw.summaries(backbone, last).values())
    output, tuned = draw(Output(), "", last), members.get("Tuned block", ())
    graph = Graph.of(
        node.copied(op=node.op.replace(frozen=True))
        if isinstance(node.op, Weighted) and node.id not in tuned
        else node
        for node in draw.nodes
    )
    for name, ids in members.items():
        group, graph = graph.next_id, grouped(graph, ids, name)
        graph = graph.update(
            group, op=graph[group].op.replace(times=counts[name], about=_ABOUT_BLOCK)
        )
    whole, graph = graph.next_id, grouped(graph, set(graph.children(None)) - {output}, title[:60])
    place = Place("x", 0, steps * backbone.units + 1, sequence=SequenceShape(steps, backbone.units))
    report = infer_shapes(graph.active, DataShape(place.width, {"y": 0}, "y", (place,)))
    report.problems.clear()  # it ends in features, and in no answer
    return Level(tidy(graph), (whole,), (0,), is_picture=True), report
