"""Families of runs that differ in one thing."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Literal, NamedTuple

from talweg.data import Dataset
from talweg.errors import GraphError, SettingsError
from talweg.network import DataShape, Graph, check
from talweg.network.checks import most_members
from talweg.network.expansion import drawn_id
from talweg.network.groups.links import Setting, with_settings
from talweg.network.kinds import Neurons
from talweg.network.shapes import output_followers
from talweg.progress import Progress, no_progress, within
from talweg.training import Design, Run, Snapshot, TrainingSettings
from talweg.training.design import shape_of
from talweg.training.optimizers import OPTIMIZERS
from talweg.training.run import refusal
from talweg.training.schedule import Schedule
from talweg.training.stack import stack_size

Swept = Literal["hidden_units", "repeats", "weight_decay", "learning_rate"]
SWEEPS: dict[Swept, tuple[float, ...]] = {
    "hidden_units": (1, 2, 4, 8, 16, 32, 64, 128),
    "repeats": (1, 2, 4, 8, 16, 32),
    "weight_decay": (0.001, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100),
    "learning_rate": (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1),
}
_RACE_EPOCHS = 300
_MOST_STACKED = 100


class Variant(NamedTuple):
    """A named design among several to compare."""

    name: str
    design: Design
    swept: tuple[Swept, float] | None = None


def race(design: Design, dataset: Dataset) -> list[Variant]:
    """Comparisons that compare each optimizer that suits the network.

    All start from the same weights, and use all rows in every step.
    """
    given, plan = design.training, design.plan(dataset.encoder)
    shared = ("seed", "weight_decay", "l1_penalty", "decay_biases", "balance_classes")
    common = TrainingSettings(
        **{name: getattr(given, name) for name in shared},
        epochs=given.epochs or _RACE_EPOCHS,
        early_stopping=False,
        batches="all",
    )
    variants = {kind.title: common.replace(optimizer=name) for name, kind in OPTIMIZERS.items()}
    with_momentum = variants["Gradient descent"]
    variants |= {
        "Gradient descent": with_momentum.replace(momentum=0),
        "Momentum": with_momentum,
    }
    return [
        Variant(name, design.replace(training=settings))
        for name, settings in variants.items()
        if not refusal(plan, settings)
    ]


def restarts(design: Design, count: int) -> list[Variant]:
    """Comparisons that repeat one design from consecutive seeds."""
    seeds = ((design.training.seed + step) % 2**31 for step in range(count))
    return [
        Variant(f"Seed {seed}", design.replace(training=design.training.replace(seed=seed)))
        for seed in seeds
    ]


def skips(design: Design, _: Dataset) -> list[Variant]:
    """The network with all its skips, and with all of them muted. Both start from one seed."""
    if not (wires := sorted(design.graph.skips)):
        raise SettingsError(
            "This network has no skip. Add a Residual block, or wire one to an Add."
        )
    return [
        Variant(name, design.replace(graph=design.graph.mute(wires, muted=muted)))
        for name, muted in (("With skips", False), ("Without skips", True))
    ]


def sweep(design: Design, dataset: Dataset, setting: Swept) -> list[Variant]:
    """Comparisons that vary one setting.

    Hidden units are those of every layer whose width is not automatic. Repeats are those of every
    group that is repeated, or if none is, of every group that could be.
    """
    words, shape = setting.replace("_", " "), shape_of(dataset.encoder)
    in_graph = {"hidden_units": _hidden_units, "repeats": _repeats}.get(setting)
    places = in_graph(design.graph, shape) if in_graph else []
    if not (in_graph or design.training.applies(setting)):
        raise SettingsError(f"{OPTIMIZERS[design.training.optimizer].title} has no {words}.")

    def at(value: float) -> Design:
        if not in_graph:
            return design.replace(training=design.training.replace(**{setting: value}))
        graph = design.graph
        for node, field in places:
            graph = with_settings(graph, node, {field: value})
        return design.replace(graph=graph)

    variants = []
    for value in SWEEPS[setting]:
        with suppress(GraphError):  # it would have too many nodes
            own = at(value)
            is_sound = not check(own.graph, shape).errors
            if is_sound and own.training.count <= most_members(own.graph, shape):
                variants.append(Variant(f"{words.capitalize()} {value:g}", own, (setting, value)))
    if len(variants) < 2:
        raise SettingsError(f"This network's shapes, typed weights or size allow no other {words}.")
    return variants


def _hidden_units(graph: Graph, shape: DataShape) -> list[Setting]:
    layers = (i for i in sorted(graph.live) if isinstance(graph[i].op, Neurons))
    report = check(graph, shape)
    automatic = (i for i in report.followers if getattr(report.graph[i].op, "follow_data", False))
    last = {drawn_id(i) for i in (*automatic, *output_followers(report.graph, shape))}
    if not (hidden := [Setting(i, "units") for i in layers if i not in last]):
        raise SettingsError("This network has no hidden layer. Add a Dense and an activation.")
    return hidden


def _repeats(graph: Graph, _: DataShape) -> list[Setting]:
    possible = [i for i in graph.groups if graph.inlets(i) and graph.outlets(i)[0] in graph.live]
    if not possible:
        raise SettingsError(
            "This network has no group to repeat. Select some nodes and repeat them."
        )
    return [
        Setting(i, "times") for i in [i for i in possible if graph.groups[i].times > 1] or possible
    ]


def run_all(
    variants: Sequence[Variant], dataset: Dataset, progress: Progress = no_progress
) -> Iterator[tuple[Variant, Snapshot]]:
    """Gives each run in turn as it ends. Small networks of one shape train as one stack."""
    done = 0
    for _, alike in groupby(variants, lambda each: _shared_part(each.design)):
        waiting = list(alike)
        design = waiting[0].design
        plan = design.plan(dataset.encoder)
        batch = Schedule(design.training, len(dataset.train), plan.weight_count).batch_size
        can_stack = design.training.applies("members") and design.training.members == 1
        size = min(_MOST_STACKED, stack_size(plan, batch)) if can_stack else 1
        for first in range(0, len(waiting), size):
            some = waiting[first : first + size]
            share = within(progress, done / len(variants), len(some) / len(variants))
            yield from zip(some, _together([e.design for e in some], dataset, share), strict=True)
            done += len(some)


def _shared_part(design: Design) -> Design:
    """A design without the settings in which the members of a stack may differ."""
    return design.replace(training=design.training.replace(seed=0, learning_rate=1, weight_decay=0))


def _together(designs: Sequence[Design], dataset: Dataset, progress: Progress) -> list[Snapshot]:
    """Trains several designs as one stack, and returns each run as it would have ended alone."""
    own = [design.training for design in designs]
    if len(own) <= 1:
        run = Run(designs[0], dataset, progress=progress)
        for epoch in run:
            progress(epoch / run.schedule.epochs)
        return [run.snapshot()]
    stacked = designs[0].replace(training=own[0].replace(members=len(own), folds=False))
    run, ended = Run(stacked, dataset, progress=progress, variants=own), dict[int, Snapshot]()
    stops_early = own[0].early_stopping and len(dataset.validation) > 0
    for epoch in run:
        progress(epoch / run.schedule.epochs)
        waited = (
            i
            for i, best in enumerate(run.best_epochs)
            if epoch == run.schedule.early_stop_epoch(best)
        )
        if stops_early and (due := [index for index in waited if index not in ended]):
            snapshot = run.snapshot()
            ended |= {index: snapshot.member(index, own[index]) for index in due}
        if len(ended) == len(own):
            break
    snapshot = run.snapshot()
    for index in run.diverged or range(len(own)):
        ended.setdefault(index, snapshot.member(index, own[index]))
    # Runs that were halted because another diverged.
    if rest := [index for index in range(len(own)) if index not in ended]:
        ended |= zip(rest, _together([designs[i] for i in rest], dataset, progress), strict=True)
    return [ended[index] for index in range(len(own))]
