"""Any graph, written as code."""

import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from talweg.errors import GraphError, SettingsError
from talweg.files.group_files import open_group
from talweg.network import Graph, Node
from talweg.network.graph import renumbered
from talweg.network.groups.library import GROUP_SUFFIX, configured, shipped_groups
from talweg.network.groups.links import tied
from talweg.network.kinds import KINDS, Input, Kind
from talweg.network.layout.tidying import tidy
from talweg.values import as_key
from talweg.wording import listed

_made = count()


class Layer:
    """A node or a group of the canvas, with all that feeds it. Its settings are the inspector's.

    x = Layer("input")
    hidden = x.then("dense", units=16).then("tanh").then("residual", times=4)
    graph = hidden.then("concatenate", x).then("dense").then("softmax").then("output")

    In place of a kind, it takes the path of a group's file. With `shares`, it uses the weights of
    an earlier layer.
    """

    def __init__(
        self,
        kind: str | os.PathLike[str],
        /,
        *inputs: "Layer",
        name: str = "",
        shares: "Layer | None" = None,
        **settings: Any,
    ) -> None:
        group = _group_named(kind)
        self._piece = configured(group, settings) if group else _op_named(str(kind), settings)
        if not all(isinstance(each, Layer) for each in inputs):
            raise GraphError(f"Only layers can feed {kind}. Name its settings, as in units=8.")
        if shares is not None and (group or not isinstance(shares, Layer)):
            raise GraphError(
                "shares takes another layer. A group's repeats share with shared=True."
            )
        if shares is not None and isinstance(shares._piece, type(self._piece)):
            theirs, own = dict(shares._piece), dict(self._piece)
            if unlike := [key for key in settings if own[key] != theirs[key]][:1]:
                raise SettingsError(
                    f"A layer that shares weights shares {unlike[0]} too. Leave it out."
                )
        self._name, self._shares = Node(id=0, op=Input()).replace(name=name).name, shares
        self._inputs = inputs
        self._order = next(_made)

    def then(self, kind: str | os.PathLike[str], /, *others: "Layer", **settings: Any) -> "Layer":
        """A new node, fed by this one and by any others."""
        return Layer(kind, self, *others, **settings)


def _group_named(kind: str | os.PathLike[str]) -> Graph | None:
    if str(kind).lower().endswith(GROUP_SUFFIX):
        return open_group(Path(kind))
    return shipped_groups().get(as_key(kind))


def _op_named(kind: str, settings: dict[str, Any]) -> Kind:
    if as_key(kind) not in KINDS:
        known = ", ".join([*KINDS, *shipped_groups()])
        raise GraphError(f"There is no kind of node “{kind}”. Choose: {known}.")
    op = KINDS[as_key(kind)].model_validate({})
    fields = [key for key, field in type(op).model_fields.items() if field.title]
    if unknown := [setting for setting in settings if setting not in fields]:
        own = listed(fields, 20) or "none"
        raise SettingsError(f"{op.title} has no setting {listed(unknown)}. It has {own}.")
    if "units" in settings:
        settings.setdefault("follow_data", False)
    if "spread" in settings or "typed" in settings:
        settings.setdefault("initial", "typed" if "typed" in settings else "normal")
    for names in ("targets", "columns"):
        if isinstance(settings.get(names), str):
            settings[names] = (settings[names],)
    return op.replace(**settings)


def graph_of(outputs: Layer | Sequence[Layer]) -> Graph:
    """The graph that leads to these layers, numbered in order of creation and laid out."""
    found: set[Layer] = set()
    waiting = [outputs] if isinstance(outputs, Layer) else list(outputs)
    while waiting:
        if (layer := waiting.pop()) not in found:
            found.add(layer)
            waiting += layer._inputs
    nodes, cards = list[Node](), dict[Layer, int]()
    for layer in sorted(found, key=lambda each: each._order):
        cards[layer] = first = len(nodes) + 1
        own = renumbered(Graph().add(layer._piece).nodes, first, first_tie=first)
        nodes += [n.copied(name=layer._name or n.name) if n.id == first else n for n in own]
    graph = Graph.of(nodes)
    inputs: dict[int, dict[str, tuple[int, ...]]] = {}
    for layer, card in cards.items():
        sources = [(graph.outlets(cards[i]) or [cards[i]])[0] for i in layer._inputs]
        inputs |= {inlet: {"inputs": own} for inlet, own in _wiring(graph, card, sources).items()}
    graph = graph.changed(inputs)
    for layer, card in cards.items():
        if layer._shares in cards:
            graph = tied(graph, [cards[layer._shares], card], cards[layer._shares])
        elif layer._shares:
            raise GraphError(
                f"{graph.labels[card]} shares the weights of a layer that is not used."
            )
    return tidy(graph)


def _wiring(graph: Graph, card: int, sources: list[int]) -> dict[int, tuple[int, ...]]:
    """What each of a card's inlets takes. Raises GraphError for a wire that cannot be."""
    inlets, found = graph.inlets(card) or [card], dict[int, tuple[int, ...]]()
    if graph[card].op.is_join:
        inlets *= len(sources)
    if len(sources) > len(inlets):
        takes = "one input" if len(inlets) == 1 else f"{len(inlets)} inputs"
        raise GraphError(
            f"{graph.labels[card]} takes {takes}. Join the branches first, with concatenate, add "
            "or multiply."
        )
    for source, inlet in zip(sources, inlets, strict=False):
        if source in found.get(inlet, ()):
            raise GraphError(f"{graph.labels[source]} already feeds {graph.labels[card]}.")
        if reason := graph.refusal(source, inlet):
            raise GraphError(reason)
        found[inlet] = (*found.get(inlet, ()), source)
    return found
