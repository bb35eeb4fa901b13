"""Ready-made graphs, and the edits that keep a graph valid when its target changes."""

import math
import re
from collections.abc import Iterable, Sequence

from talweg.errors import SettingsError
from talweg.network.graph import Graph, Node, Wire
from talweg.network.heads import DataShape
from talweg.network.kinds import KINDS, Activation, Dense, Input, Kind, Neurons, Output, Softmax
from talweg.network.layout import COLUMN, docked, splice_with_room
from talweg.network.losses import LOSS_TITLES
from talweg.network.shapes import infer_shapes
from talweg.values import as_key

_MOST_TYPED = 10_000


def chain(ops: Iterable[Kind]) -> Graph:
    """A graph in which each node feeds the next. Ids count from 1."""
    return Graph().extended(
        Node(id=i + 1, op=op, inputs=(i,) if i else (), x=i * COLUMN) for i, op in enumerate(ops)
    )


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
    if classify and isinstance(last.op, Dense):
        added = graph.add(Softmax(), ((last.x + graph[output_id].x) / 2, last.y))
        return splice_with_room(added, graph.next_id, Wire(last.id, output_id))
    bounded = last.op.bounds[1] < math.inf
    if not classify and bounded and graph.consumers[last.id] == [output_id]:
        place = {} if last.id in docked(graph) else {output_id: (last.x, last.y)}
        return graph.remove([last.id]).move(place)
    return graph


def with_loss(graph: Graph, output_id: int, loss: str) -> Graph:
    """Sets an Output's loss by name or formula. Hinge loss needs signals, so a Softmax goes."""
    is_named = as_key(loss) in LOSS_TITLES or _is_word(loss)
    changes = {"loss": as_key(loss)} if is_named else {"loss": "formula", "loss_formula": loss}
    graph = graph.update(output_id, op=graph.outputs[output_id].replace(**changes))
    softmaxes = [i for i in graph[output_id].inputs if graph[i].op.mixes_units]
    return graph.remove(softmaxes) if changes["loss"] == "hinge" else graph


def typed_to_fit(graph: Graph, node_id: int, shape: DataShape | None) -> Graph:
    """Cuts a layer's typed weights to its present size, or pads them with zeros."""
    op = graph[node_id].op
    if not isinstance(op, Neurons) or op.initial != "typed":
        return graph
    rows, units = infer_shapes(graph, shape).matrix_shape(node_id)
    if not 0 < rows * units <= _MOST_TYPED:
        return graph
    padded = [*op.typed, *[()] * rows][:rows]
    typed = tuple((*row, *[0.0] * units)[:units] for row in padded)
    return graph.update(node_id, op=op.replace(typed=typed))
