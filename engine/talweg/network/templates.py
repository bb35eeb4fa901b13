"""Ready-made graphs, and the edits that keep a graph valid when its target changes."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from talweg.errors import SettingsError
from talweg.network.graph import Graph, Piece, renumbered
from talweg.network.groups.links import with_settings
from talweg.network.heads import DataShape
from talweg.network.kinds import KINDS, Activation, Dense, Input, Kind, Neurons, Output, Softmax
from talweg.network.layout.geometry import COLUMN, docked
from talweg.network.layout.placing import insert
from talweg.network.losses import LOSS_TITLES
from talweg.network.node import Node, Wire
from talweg.network.shapes import infer_shapes, output_followers, running_graph
from talweg.network.topology import MAX_NODES
from talweg.values import as_key

_MOST_TYPED = 10_000


def chain(pieces: Iterable[Piece]) -> Graph:
    """A graph in which each card feeds the next. Ids count from 1."""
    nodes, last = list[Node](), tuple[int, ...]()
    for column, piece in enumerate(islice(pieces, MAX_NODES + 1)):
        first = len(nodes) + 1
        if isinstance(piece, Kind):
            nodes.append(Node(id=first, op=piece, inputs=last, x=column * COLUMN))
            last = (first,)
            continue
        group = Graph.of(renumbered(piece.nodes, first, first_tie=first))
        fed = {port: {"inputs": last} for port in group.inlets(first)[:1]}
        changes: dict[int, Mapping[str, Any]] = {first: {"x": column * COLUMN, "y": 0}, **fed}
        nodes += [node.copied(**changes.get(node.id, {})) for node in group.nodes]
        last = (group.outlets(first)[0],)
    return Graph.of(nodes)


def activation_named(name: str) -> Activation:
    """The activation of this name, in any letter case. Anything but a word is a formula."""
    activations = {key: kind for key, kind in KINDS.items() if issubclass(kind, Activation)}
    key = as_key(name)
    if key not in activations and not _is_word(name):
        return activations["formula"].model_validate({}).replace(text=name)
    if key not in activations:
        raise SettingsError(f"There is no activation “{name}”. Choose: {', '.join(activations)}.")
    return activations[key].model_validate({})


def _is_word(text: str) -> bool:
    return bool(re.fullmatch(r"[^\W\d]{2,}([ -][^\W\d]{2,})*", str(text).strip()))


def multilayer(
    hidden: Sequence[int], activation: str, *, classify: bool, targets: tuple[str, ...] = ()
) -> Graph:
    """A multilayer perceptron with these hidden widths, and a last layer sized by the data."""
    theta = activation_named(activation)
    body = [op for units in hidden for op in (Dense().replace(units=units), theta)]
    ending = [Dense(), Softmax()] if classify else [Dense()]
    return chain([Input(), *body, *ending, Output(targets=targets)])


def switch_task(graph: Graph, output_id: int, *, classify: bool) -> Graph:
    """Fits the end of a network to a target that changed between classes and a number."""
    output = graph.outputs[output_id]
    if output.loss != "auto":
        graph = graph.update(output_id, op=output.replace(loss="auto"))
    if not graph[output_id].inputs:
        return graph
    last = graph[graph[output_id].inputs[0]]
    wire = Wire(last.id, output_id)
    while last.id in graph.ports and last.inputs:
        last = graph[last.inputs[0]]
    if classify and isinstance(last.op, Dense):
        return insert(graph, Softmax(), wire)
    bounded = last.op.bounds[1] < math.inf
    if not classify and bounded and len(graph.consumers[last.id]) == 1 == graph.copies(last.id):
        stays = last.id in docked(graph) or last.parent is not None
        place = {} if stays else {output_id: (last.x, last.y)}
        return graph.remove([last.id]).move(place)
    return graph


def with_loss(graph: Graph, output_id: int, loss: str) -> Graph:
    """Sets an Output's loss by name or formula. Hinge loss needs signals, so a Softmax goes."""
    is_named = as_key(loss) in LOSS_TITLES or _is_word(loss)
    changes = {"loss": as_key(loss)} if is_named else {"loss": "formula", "loss_formula": loss}
    graph = graph.update(output_id, op=graph.outputs[output_id].replace(**changes))
    softmaxes = [
        i for i in graph.active[output_id].inputs if i in graph and graph[i].op.mixes_units
    ]
    return graph.remove(softmaxes) if changes["loss"] == "hinge" else graph


def with_changes(
    graph: Graph, node_id: int, changes: Mapping[str, Any], shape: DataShape | None
) -> Graph:
    """Changes a node's settings as a user means it, along with all that are linked to them."""
    report, own = infer_shapes(running_graph(graph, shape), shape), dict(changes)
    if "units" in own and node_id in report.followers:
        own["follow_data"] = False  # typing a number means that number
    elif own.get("follow_data") is False and node_id in report.shapes:
        own["units"] = report.units(node_id)
    changed = with_settings(graph, node_id, own)
    for node in changed.nodes:
        if node.op != graph[node.id].op:
            changed = _typed_to_fit(changed, node.id, shape)
    return changed


def with_widths_kept(before: Graph, after: Graph, shape: DataShape | None) -> Graph:
    """An edited graph, in which a layer that no longer follows a skip keeps that skip's width."""
    if not before.skips or before.structure_key == after.structure_key:
        return after
    old, new = (infer_shapes(running_graph(each, shape), shape) for each in (before, after))
    freed = old.followers.keys() - new.followers.keys() - output_followers(old.graph, shape).keys()
    return after.changed(
        {
            i: {"op": op.replace(units=old.followers[i])}
            for i in freed
            if i in after and isinstance(op := after[i].op, Neurons) and op.follow_data
        }
    )


def _typed_to_fit(graph: Graph, node_id: int, shape: DataShape | None) -> Graph:
    """Cuts a layer's typed weights to its present size, or pads them with zeros."""
    op = graph[node_id].op
    if not isinstance(op, Neurons) or op.initial != "typed":
        return graph
    rows, units = infer_shapes(running_graph(graph, shape), shape).matrix_shape(node_id)
    if not 0 < rows * units <= _MOST_TYPED:
        return graph
    padded = [*op.typed, *[()] * rows][:rows]
    typed = tuple((*row, *[0.0] * units)[:units] for row in padded)
    return graph.update(node_id, op=op.replace(typed=typed))
