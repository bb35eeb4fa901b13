"""Remedies. The design may have been edited since the run, so none touches an edited node."""

from collections.abc import Iterable, Mapping
from typing import Any

from talweg.analysis.diagnosis.finding import Fix
from talweg.network import Graph, Plan, Wire, check
from talweg.network.checks import most_members
from talweg.network.kinds import Dense, Kind
from talweg.network.kinds.activations import ReLU
from talweg.network.kinds.layers import MAX_UNITS
from talweg.network.layout import insert
from talweg.training import Design, Snapshot

NARROW = 3  # units; so few get stuck even where they could fit
_WIDE = 32
_SCALED = ("auto", "lecun", "glorot", "he")


def with_settings(title: str, snapshot: Snapshot, **changes: Any) -> Fix:
    """A fix that changes training settings."""

    def apply(design: Design) -> Design:
        # One optimizer's learning rate says nothing about another's.
        if "learning_rate" in changes and design.training.optimizer != snapshot.settings.optimizer:
            return design
        return design.replace(training=design.training.replace(**changes))

    return Fix(title, apply)


def with_rate(snapshot: Snapshot, rate: float) -> Fix:
    """A fix that restarts at a learning rate, rounded to one digit."""
    rate = min(float(f"{rate:.1g}"), 1e6)
    return with_settings(f"Restart at rate {rate:g}", snapshot, learning_rate=rate)


def restart() -> Fix:
    """A fix that changes nothing but the weights."""
    return Fix("Restart from fresh weights", lambda design: design)


def train_more(snapshot: Snapshot) -> Fix:
    """A fix that lifts whichever limit ended the run."""
    epochs = min(max(4 * snapshot.epoch, snapshot.schedule.epochs, 200), 10**9)
    if snapshot.ending == "patience":
        return with_settings("Train more", snapshot, epochs=epochs, patience=epochs)
    return with_settings("Train more", snapshot, epochs=epochs)


def scale(what: str) -> Fix:
    """The inputs, or the targets."""
    change = {f"scale_{what}": True}
    return Fix(f"Scale the {what}", lambda d: d.replace(data=d.data.replace(**change)))


def with_ops(title: str, plan: Plan, ops: Mapping[int, Kind]) -> Fix:
    """A fix that gives some nodes other operations."""

    def apply(design: Design) -> Design:
        graph = design.graph
        for node_id, op in ops.items():
            if node_id in graph and graph[node_id].op == plan.graph[node_id].op:
                graph = graph.update(node_id, op=op)
        return _unless_broken(design, graph, plan)

    return Fix(title, apply)


def automatic_weights(plan: Plan, among: Iterable[int] | None = None) -> dict[int, Kind]:
    """The trainable layers whose initial weights ignore their fan-in, set to heed it."""
    chosen = set(plan.layers if among is None else among)
    return {
        node_id: op.replace(initial="auto")
        for node_id, op in plan.neurons.items()
        if node_id in chosen and op.initial not in _SCALED and not op.frozen
    }


def untyped(plan: Plan) -> dict[int, Kind]:
    """The trainable layers whose weights were typed by hand, set to start at random."""
    return automatic_weights(plan, (i for i, op in plan.neurons.items() if op.initial == "typed"))


def hidden_layers(plan: Plan) -> list[int]:
    """The trainable layers of neurons that lead to another, but for an autoencoder's neck."""
    feeding = plan.graph.upstream(i for node in plan.neurons for i in plan.graph[node].inputs)
    hidden = [i for i, op in plan.neurons.items() if i in feeding and not op.frozen]
    if hidden and plan.rebuilds:
        hidden.remove(min(hidden, key=plan.widths.__getitem__))
    return hidden


def widen(plan: Plan) -> Fix:
    """A fix that gives the narrow hidden layers more units."""
    narrowest = min(plan.units[i] for i in hidden_layers(plan))
    units = min(max(_WIDE, 2 * narrowest), MAX_UNITS)
    narrow = [i for i in hidden_layers(plan) if plan.units[i] < units]
    ops = untyped(plan)
    ops |= {i: ops.get(i, plan.layers[i].op).replace(units=units) for i in narrow}
    return with_ops(f"Widen to {units:,} units", plan, ops)


def add_hidden_layer(plan: Plan, before: int) -> Fix:
    """A fix that puts Dense and ReLU before a node."""

    def apply(design: Design) -> Design:
        graph = design.graph
        now, then = graph.by_id.get(before), plan.graph[before]
        if now is None or (now.op, now.inputs) != (then.op, then.inputs):
            return design
        for node_id, op in untyped(plan).items():
            graph = graph.update(node_id, op=op) if node_id == before else graph
        for op in (Dense(units=_WIDE), ReLU()):
            graph = insert(graph, op, Wire(graph[before].inputs[0], before), (0, 0))
        return _unless_broken(design, graph, plan)

    return Fix("Add a hidden layer", apply)


def _unless_broken(design: Design, graph: Graph, plan: Plan) -> Design:
    before, after = (len(check(g, plan.shape).errors) for g in (design.graph, graph))
    is_too_large = design.training.count > most_members(graph, plan.shape)
    return design if after > before or is_too_large else design.replace(graph=graph)
