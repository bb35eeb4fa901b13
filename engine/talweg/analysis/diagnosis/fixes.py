"""Remedies. The design may have been edited since the run, so none touches an edited node."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from talweg.analysis.diagnosis.finding import Finding, Fix
from talweg.data.dataset import Dataset
from talweg.errors import GraphError, SettingsError
from talweg.network import Graph, Plan, check
from talweg.network.checks import most_members
from talweg.network.expansion import drawn_id
from talweg.network.groups.links import with_op
from talweg.network.kinds import Dense, Kind
from talweg.network.kinds.activations import ReLU
from talweg.network.kinds.layers import MAX_UNITS
from talweg.network.kinds.normalization import BatchNorm
from talweg.network.layout.geometry import dockable
from talweg.network.layout.placing import insert
from talweg.network.layout.tidying import USUAL_ROOM, kept_tidy
from talweg.progress import Progress, no_progress
from talweg.training import Design, Snapshot
from talweg.training.run import Run

_WIDE = 32
_SCALED = ("auto", "lecun", "glorot", "he")


def with_settings(title: str, snapshot: Snapshot, **changes: Any) -> Fix:
    """A fix that changes training settings."""

    def apply(design: Design) -> Design:
        # One optimizer's learning rate says nothing about another's.
        is_other = design.training.optimizer != snapshot.settings.optimizer
        if is_other and "learning_rate" in changes and "optimizer" not in changes:
            return design
        return design.replace(training=design.training.replace(**changes))

    return Fix(title, apply)


def offered_fix(findings: Sequence[Finding]) -> Fix:
    """The fix of the gravest finding that has one. Raises SettingsError if none has."""
    for finding in findings:
        if finding.fix:
            return finding.fix
    said = f" {findings[0].message}" if findings else ""
    raise SettingsError(f"The diagnosis offers no fix for this run.{said}")


def fixed_run(fix: Fix, run: Snapshot, dataset: Dataset, progress: Progress = no_progress) -> Run:
    """A run with the fix applied, ready to train. Its `dataset` is new if the fix changes that."""
    design = fix.applied_to(run.design)
    if design.data_key != run.design.data_key:
        dataset = design.data_key.prepare(dataset.table, progress)
    if fix.start == "same run":
        return Run.following(design, dataset, run, progress)
    if fix.start == "same weights":
        return Run.branching(design, dataset, run.model(run.last), progress)
    return Run(design, dataset, progress=progress)


def train_more(snapshot: Snapshot) -> Fix:
    """A fix that lifts whichever limit ended the run."""
    epochs = min(max(4 * snapshot.epoch, snapshot.schedule.epochs, 200), 10**9)
    limits = {"epochs": epochs} | ({"patience": epochs} if snapshot.ending == "patience" else {})
    return replace(with_settings("Train more", snapshot, **limits), start="same run")


def with_limits(fix: Fix, **limits: int) -> Fix:
    """The same fix, which also sets some of the limits on a run's length."""

    def apply(design: Design) -> Design:
        design = fix.applied_to(design)
        return design.replace(training=design.training.replace(**limits))

    return replace(fix, applied_to=apply) if limits else fix


def both(first: Fix, second: Fix, title: str) -> Fix:
    """A fix that makes both changes, and starts from fresh weights."""
    return Fix(title, lambda design: second.applied_to(first.applied_to(design)))


def scale(what: str) -> Fix:
    """A fix that scales the "inputs" or the "targets"."""
    change = {f"scale_{what}": True}
    return Fix(f"Scale the {what}", lambda d: d.replace(data=d.data.replace(**change)))


def with_ops(title: str, plan: Plan, ops: Mapping[int, Kind]) -> Fix:
    """A fix that gives some nodes other operations."""

    def apply(design: Design) -> Design:
        graph = design.graph
        for node_id, op in ops.items():
            now = design.graph.by_id.get(drawn_id(node_id))
            if now and now.op == plan.graph[node_id].op:
                graph = with_op(graph, now.id, op)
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
        graph, card = design.graph, drawn_id(before)
        now, then = graph.active.by_id.get(before), plan.graph[before]
        if now is None or (now.op, now.inputs) != (then.op, then.inputs):
            return design
        if op := untyped(plan).get(before):
            graph = with_op(graph, card, op)
        return _with_inserted(design, graph, plan, {card: (Dense(units=_WIDE), ReLU())})

    return Fix("Add a hidden layer", apply)


def add_batch_norm(plan: Plan) -> Fix:
    """A fix that puts Batch norm between each hidden layer and its activation."""

    def apply(design: Design) -> Design:
        graph, hidden = design.graph, hidden_layers(plan)
        norms = {
            activation: (BatchNorm(),)
            for activation, layer in dockable(graph).items()
            if layer in hidden and graph[layer].op.kind == plan.graph[layer].op.kind
        }
        is_intact = graph.active.live >= plan.graph.live
        return _with_inserted(design, graph, plan, norms) if norms and is_intact else design

    return Fix("Add batch norm", apply)


def _with_inserted(
    design: Design, graph: Graph, plan: Plan, before: Mapping[int, Sequence[Kind]]
) -> Design:
    """The design with new nodes before some of a graph's, if that breaks nothing."""
    try:
        for card, ops in before.items():
            for op in ops:
                inserted = insert(graph, op, graph.wires_into(card)[0])
                graph = kept_tidy(graph, inserted, graph[card].parent, USUAL_ROOM)
    except GraphError:  # it would have too many nodes
        return design
    return _unless_broken(design, graph, plan)


def _unless_broken(design: Design, graph: Graph, plan: Plan) -> Design:
    before, after = (len(check(g, plan.shape).errors) for g in (design.graph, graph))
    is_too_large = design.training.count > most_members(graph, plan.shape)
    return design if after > before or is_too_large else design.replace(graph=graph)
