"""What every export needs to know of a model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from talweg.data import Encoder, TargetEncoding
from talweg.data.parsing.missing import missing_labels
from talweg.formulas import sequences
from talweg.formulas.terms import Term, flatten, reshaped
from talweg.network import Node, Plan
from talweg.network.axes import ListShape, Shape, at_one_step, flat
from talweg.network.heads import Head
from talweg.training import Model
from talweg.training.predictor import Threshold


class Exported(NamedTuple):
    """An export's bytes, and notes for the user."""

    content: bytes
    notes: tuple[str, ...] = ()


class ExportedTarget(NamedTuple):
    """One target, and where its values lie among the outputs."""

    code: TargetEncoding
    head: Head
    unit: int  # which of its Output's values holds it, if it is a number
    suffix: str  # of its results' names, as in `Predictions.columns`
    priors: Sequence[float] | None
    threshold: Threshold | None


def targets_of(model: Model) -> list[ExportedTarget]:
    """The model's targets, in the order of its predictions."""
    places = ((head, *place) for head in model.plan.heads for place in enumerate(head.targets))
    return [
        ExportedTarget(
            model.encoder.target(name),
            head,
            unit,
            f"_{name}" if index else "",
            model.priors.get(name),
            model.threshold_for(name),
        )
        for index, (head, unit, name) in enumerate(places)
    ]


def value_names(plan: Plan) -> dict[int, str]:
    """An identifier for each node, from its kind. None comes from the user's text."""
    seen = Counter[str]()
    names = {}
    for node in plan.graph.ordered:
        if node.id in plan.graph.live:
            kind = node.op.kind
            seen[kind] += 1
            is_whole = node.id in plan.readers and plan.readers[node.id].is_whole
            names[node.id] = "x" if is_whole else f"{kind}_{seen[kind]}"
    return names


def holder_of(plan: Plan, node_id: int) -> int:
    """The layer under whose name a node's arrays are written. Shared ones are written once."""
    has_statistics = any(not each.trains for each in plan.layers[node_id].parameters)
    return node_id if has_statistics else plan.owners.get(node_id, node_id)


def inner_nodes(plan: Plan, names: dict[int, str]) -> Iterator[tuple[Node, list[Term], Term]]:
    """The nodes that compute something, in order: each with its inputs and its term.

    A picture is held flat until some kind needs its shape. A State's term is what it remembers.
    """
    held = _held(plan)
    for node in plan.nodes:
        if node.op.has_output and names[node.id] != "x":
            given = [Term(names[i], shape=held[i]) for i in node.inputs] or [Term("x")]
            if node.op.is_delay:
                yield node, given, given[0]
                continue
            for place, i in enumerate(node.inputs):
                if i in plan.sequences:
                    is_whole = node.op.on_sequences == "whole"
                    given[place] = Term(names[i], shape=plan.shapes[i] if is_whole else held[i])
                    continue
                wanted = {
                    "shaped": plan.shapes[i],
                    "any": held[node.id],
                    "flat": flat(plan.shapes[i]),
                }
                given[place] = reshaped(given[place], wanted[node.op.layout])
            yield node, given, node.op.export(*given)


def flat_value(plan: Plan, names: dict[int, str], node_id: int) -> Term:
    """A node's value as (rows, width). The padding of a sequence is 0."""
    if shape := plan.sequences.get(node_id):
        return flatten(sequences.unpadded(Term(names[node_id], shape=shape)))
    return reshaped(Term(names[node_id], shape=_held(plan)[node_id]), flat(plan.shapes[node_id]))


def mask_of(plan: Plan) -> Term | None:
    """The term for `sequences.MASK`, if the network reads sequences."""
    if not (plan.steps and (place := plan.shape.sequence)):
        return None
    lengths = sequences.between(place.span.stop - 1, place.span.stop)(Term("x"))
    return sequences.counting(plan.steps)(lengths)


def edges_of(plan: Plan, loop: Sequence[Node]) -> tuple[list[int], list[int]]:
    """The nodes outside that feed a loop, and those of its own that are needed outside."""
    inside = [node.id for node in loop]
    entries = dict.fromkeys(i for node in loop for i in node.inputs if i not in inside)
    outside, signals = plan.graph.live - set(inside), {head.signal for head in plan.heads}
    exits = (i for i in inside if i in signals or outside.intersection(plan.graph.consumers[i]))
    return list(entries), list(exits)


def _held(plan: Plan) -> dict[int, Shape]:
    held: dict[int, Shape] = {}
    for node in plan.nodes:
        has_picture = node.op.layout == "any" and any(
            not isinstance(held[i], ListShape) for i in node.sources
        )
        is_shaped = has_picture or node.op.layout == "shaped"
        held[node.id] = plan.shapes[node.id] if is_shaped else flat(plan.shapes[node.id])
        held[node.id] = at_one_step(plan.sequences.get(node.id, held[node.id]))
    return held


def usual_markers(encoder: Encoder) -> frozenset[str]:
    """The default texts for a missing category. Empty if the user's own markers replace them."""
    return missing_labels(None) if encoder.missing_markers is None else frozenset()
