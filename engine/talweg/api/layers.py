"""Any graph, written as code."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from talweg.errors import GraphError, SettingsError
from talweg.network import Graph, Node
from talweg.network.kinds import KINDS
from talweg.network.layout import tidy
from talweg.values import as_key
from talweg.wording import listed

_made = count()


class Layer:
    """A node of the canvas, with all that feeds it. Its settings are those in the inspector.

    x = Layer("input")
    hidden = x.then("dense", units=16).then("tanh")
    graph = hidden.then("concatenate", x).then("dense").then("softmax").then("output")
    """

    def __init__(self, kind: str, /, *inputs: "Layer", name: str = "", **settings: Any) -> None:
        key = as_key(kind)
        if key not in KINDS:
            raise GraphError(f"There is no kind of node “{kind}”. Choose: {', '.join(KINDS)}.")
        op = KINDS[key].model_validate({})
        known = [key for key, field in type(op).model_fields.items() if field.title]
        if unknown := [setting for setting in settings if setting not in known]:
            own = listed(known, 20) or "none"
            raise SettingsError(f"{op.title} has no setting {listed(unknown)}. It has {own}.")
        if not all(isinstance(each, Layer) for each in inputs):
            raise GraphError(f"Only layers can feed {op.title}. Name its settings, as in units=8.")
        if "units" in settings:
            settings.setdefault("follow_data", False)
        if "spread" in settings or "typed" in settings:
            settings.setdefault("initial", "typed" if "typed" in settings else "normal")
        for names in ("targets", "columns"):
            if isinstance(settings.get(names), str):
                settings[names] = (settings[names],)
        self._node = Node(id=0, op=op.replace(**settings)).replace(name=name)
        self._inputs = inputs
        self._order = next(_made)

    def then(self, kind: str, /, *others: "Layer", name: str = "", **settings: Any) -> "Layer":
        """A new node, fed by this one and by any others."""
        return Layer(kind, self, *others, name=name, **settings)


def graph_of(outputs: Layer | Sequence[Layer]) -> Graph:
    """The graph that leads to these layers, numbered in order of creation and laid out."""
    found: set[Layer] = set()
    waiting = [outputs] if isinstance(outputs, Layer) else list(outputs)
    while waiting:
        if (layer := waiting.pop()) not in found:
            found.add(layer)
            waiting += layer._inputs
    ids = {layer: i for i, layer in enumerate(sorted(found, key=lambda each: each._order), 1)}
    graph = Graph().extended(layer._node.replace(id=i) for layer, i in ids.items())
    for layer, node_id in ids.items():
        if layer._node.op.max_inputs == 1 and len(layer._inputs) > 1:
            raise GraphError(
                f"{graph.labels[node_id]} takes one input. Join the branches first, with "
                "concatenate, add or multiply."
            )
        for source in layer._inputs:
            graph = graph.connect(ids[source], node_id)
    return tidy(graph)
