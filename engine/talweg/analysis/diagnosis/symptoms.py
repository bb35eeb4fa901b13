"""What can be measured in the data and the layers of a stalled run. It says why a change helps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from talweg.analysis.diagnosis import fixes, memory
from talweg.analysis.diagnosis.case import Case
from talweg.analysis.health.stability import stability_at
from talweg.network.kinds.activations import Activation
from talweg.network.plan import Plan
from talweg.runtime.program import outputs
from talweg.values import Array
from talweg.wording import roughly

_LARGE_INPUT, _SMALL_INPUT = 10, 0.05
_SATURATED, _DEAD = 0.5, 0.7  # shares of an activation's values, and of its units
_VANISHED = 100  # times weaker than at a later layer
_LINEAR = 0.97  # the share of the outputs' variance that a linear function of the inputs explains


class Symptom(NamedTuple):
    """Something measured that is wrong, in words, with the node where it shows."""

    cause: str
    words: str
    node: int | None = None


def inborn_symptoms(case: Case) -> list[Symptom]:
    """What was wrong before the first step. Any cause comes before its consequences."""
    measures = (
        _blocked,
        _symmetric,
        unscaled_inputs,
        unscaled_targets,
        bounded_output,
        exploding,
        _bad_start,
        _vanishing,
        cut_rate,
    )
    return [symptom for measure in measures for symptom in measure(case)]


def later_symptoms(case: Case) -> Iterator[Symptom]:
    """What shows in the layers now, whatever brought it about."""
    plan, last = case.snapshot.plan, case.last
    if found := memory.vanishing(case) if case.error > case.blind / 2 else None:
        yield Symptom("vanishing_gradients", *found)
    if (node := _worst(last.dead, 0.5)) is not None:
        yield _dead(case, node)
    ends = {head.source for head in plan.heads}  # confident answers saturate these, and rightly
    if (
        node := _worst({i: x for i, x in last.saturated.items() if i not in ends}, 0.8)
    ) is not None:
        yield Symptom(
            "saturation", f"{last.saturated[node]:.0%} of {case.label(node)} is saturated", node
        )
    if fixes.hidden_layers(plan) and (hidden := hidden_activations(plan)) and _is_linear(case):
        words = "the activations are still nearly straight, so the network is in effect linear"
        yield Symptom("nearly_linear", words, next(iter(hidden)))


def is_near_saddle(case: Case) -> bool:
    """Whether the error bends down in some direction, though it has hardly any slope."""
    run = case.snapshot
    found = stability_at(run, case.trials.dataset, run.last, case.progress)
    return found is not None and found.shape == "saddle"


def hidden_activations(plan: Plan) -> dict[int, Activation]:
    """The activations that lead to a layer of neurons."""
    feeding = plan.graph.upstream(i for node in plan.neurons for i in plan.graph[node].inputs)
    return {i: op for i, op in plan.activations.items() if i in feeding}


def _worst(shares: dict[int, float], least: float) -> int | None:
    return max((i for i in shares if shares[i] >= least), key=shares.__getitem__, default=None)


def _is_linear(case: Case) -> bool:
    plan, rows = case.snapshot.plan, case.trials.dataset.train.subsample(500)
    if plan.steps or len(rows) < 4 * plan.shape.inputs:  # so few rows would fit anything
        return False
    x, nodes = np.asarray(rows.inputs, np.float64), [plan.heads[0].signal]
    signals = outputs(plan, case.snapshot.last.weights, x, nodes=nodes)[0].T
    if not np.isfinite(signals).all() or not signals.var(0).any():
        return False
    residuals = signals - x @ np.linalg.lstsq(x, signals)[0]
    return bool(residuals.var(0).sum() < (1 - _LINEAR) * signals.var(0).sum())


def exploding(case: Case) -> Iterator[Symptom]:
    """Finds a loop whose gradient grows on its way back through time."""
    if found := memory.exploding(case):
        yield Symptom("exploding_gradients", *found)


def _blocked(case: Case) -> Iterator[Symptom]:
    plan, cut_off = case.snapshot.plan, {i for i, size in case.last.sensitivity.items() if not size}
    for node in reversed(plan.nodes):
        if not node.op.passes_gradient and cut_off & plan.graph.upstream([node.id]):
            words = f"{case.label(node.id)} is flat on both sides, so no gradient gets through it"
            yield Symptom("vanishing_gradients", words, node.id)
            return


def _symmetric(case: Case) -> Iterator[Symptom]:
    def are_alike(matrix: Array) -> bool:
        return bool(np.ptp(matrix, axis=1).max() <= 1e-3 * np.abs(matrix).max())

    run, plan = case.snapshot, case.snapshot.plan
    # If every layer starts so, only rounding or dropout can part the units.
    are_all_constant = all(
        np.ptp(plan.layers[i].of(run.start.vector)[1:]) == 0 for i in plan.neurons
    )
    for node in fixes.hidden_layers(plan):
        start, now = (plan.layers[node].of(point.vector) for point in (run.start, run.last))
        if (
            (units := start.shape[1]) > 1
            and are_alike(start)
            and (are_alike(now) or are_all_constant)
        ):
            how = "with the same weights" if start.any() else "at zero"
            result = "they act as one" if are_alike(now) else "they took long to become different"
            result = result if now.any() else "no gradient reaches them"
            words = f"all {units:,} units of {case.label(node)} started {how}, so {result}"
            yield Symptom("symmetric_weights", words, node)
            return


def unscaled_inputs(
    case: Case, large: float = _LARGE_INPUT, small: float = _SMALL_INPUT
) -> Iterator[Symptom]:
    """Finds an input whose size is above `large`, or that all vary by less than `small`."""
    run, dataset = case.snapshot, case.trials.dataset
    if run.design.data.scale_inputs:
        return
    values = dataset.train.subsample(1000).inputs[:, 1:].astype(float)
    sizes, spreads = np.sqrt((values**2).mean(0)), values.std(0)
    if sizes.max() > large or 0 < spreads.max() < small:
        worst = int((sizes if sizes.max() > large else spreads).argmax())
        name, column = dataset.encoder.feature_names[worst], values[:, worst]
        low, high = (float(f"{end:.3g}") for end in (column.min(), column.max()))
        words = f"the inputs are not scaled, and “{name}” runs from {low:,g} to {high:,g}"
        yield Symptom("unscaled_inputs", words, run.plan.nodes[0].id)


def unscaled_targets(case: Case) -> Iterator[Symptom]:
    """Finds an amount to predict that is far too large."""
    for head in () if case.snapshot.design.data.scale_targets else case.snapshot.plan.heads:
        for name in () if head.classes or head.is_sequence else head.columns:
            if (
                size := float(np.abs(case.trials.dataset.train.targets[name]).mean())
            ) > _LARGE_INPUT:
                yield Symptom(
                    "unscaled_targets",
                    f"“{name}” is not scaled, and its size is about {size:.3g}",
                    head.node,
                )
                return


def bounded_output(case: Case) -> Iterator[Symptom]:
    """Finds an activation before an Output that cannot reach many of an amount's values."""
    plan, answers = case.snapshot.plan, case.snapshot.examples(case.trials.dataset).answers
    for head, wanted in zip(plan.heads, answers, strict=True):
        low, high = plan.graph[head.source].op.bounds
        if (
            not (head.classes or head.is_sequence)
            and (beyond := np.mean((wanted < low) | (wanted > high))) > 0.1
        ):
            words = f"{case.label(head.source)} cannot reach {beyond:.0%} of the scaled targets"
            yield Symptom("output_activation", words, head.source)


def cut_rate(case: Case) -> Iterator[Symptom]:
    """Finds a step schedule that has left almost nothing of the learning rate."""
    run = case.snapshot
    if (
        run.settings.applies("step_every")
        and (now := run.schedule.rate_at(run.epoch)) < case.rate / 100
    ):
        yield Symptom("rate_too_small", f"the schedule has cut the learning rate to {now:.1g}")


def _bad_start(case: Case) -> Iterator[Symptom]:
    """Initial weights that ignore the fan-in may saturate units, kill them, or blow up."""
    run, first, last = case.snapshot, case.first, case.last
    if not (chosen := fixes.automatic_weights(run.plan)):
        return
    shares = {i: x for i, x in last.saturated.items() if first.saturated[i] >= _SATURATED}
    if (node := _worst(shares, _SATURATED / 2)) is not None:
        words = f"{shares[node]:.0%} of {case.label(node)} is saturated, from large initial weights"
        yield Symptom("saturation", words, node)
    if (
        node := _worst({i: x for i, x in last.dead.items() if first.dead[i] >= _DEAD}, _DEAD)
    ) is not None:
        yield _dead(case, node)
    layers, error = run.plan.layers, run.history.at(0, "train_loss")
    gains = {
        i: float(np.linalg.norm(layers[i].of(run.start.vector), axis=0).mean()) for i in chosen
    }
    if error > 10 * case.blind and (node := _worst(gains, 3)) is not None:
        words = f"{case.label(node)} began with such large weights that the error was {error:.3g}"
        yield Symptom("large_weights", words, node)


def _dead(case: Case, node: int) -> Symptom:
    units = case.snapshot.plan.units[node]
    count = round(case.last.dead[node] * units)
    which = f"{count:,} of the {units:,} units" if count < units else f"all {units:,} units"
    subject = f"{which} of {case.label(node)} are" if units > 1 else f"{case.label(node)} is"
    run = case.snapshot  # the canvas shows the kept weights, which may be earlier
    when = f" by epoch {run.epoch:,}" if run.ending and run.kept.epoch < run.epoch else ""
    return Symptom("dead_relus", f"{subject} dead{when}, giving 0 for every row", node)


def _vanishing(case: Case) -> Iterator[Symptom]:
    if case.snapshot.plan.loops:  # whose gates differ in their gradients by design
        return
    start, now = case.first.sensitivity, case.last.sensitivity
    node, top = min(start, key=start.__getitem__), max(start, key=start.__getitem__)
    is_before = node in case.snapshot.plan.graph.upstream([top])
    if not (is_before and 0 < _VANISHED * start[node] < start[top]):
        return
    lasts = 0 < _VANISHED * now[node] < now[top]
    is_chosen = fixes.automatic_weights(case.snapshot.plan)
    # A later plateau is not explained by how the run began, unless the user chose that start.
    if lasts or is_chosen or not (case.plateau or case.kept.train < case.blind / 2):
        ratio = roughly(now[top] / now[node] if lasts else start[top] / start[node])
        words = (
            f"the gradient vanishes on its way back, and {'is' if lasts else 'began'} "
            f"{ratio} times weaker at {case.label(node)} than at {case.label(top)}"
        )
        yield Symptom("vanishing_gradients", words, node)
