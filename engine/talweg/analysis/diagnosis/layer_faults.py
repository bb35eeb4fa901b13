"""Faults that show in the inputs or in one layer. Each rule gives a finding or None."""

import numpy as np

from talweg.analysis.diagnosis import fixes
from talweg.analysis.diagnosis.case import Case
from talweg.analysis.diagnosis.finding import Finding
from talweg.network.kinds import Dropout, HardThreshold, Linear, Sigmoid
from talweg.network.kinds.activations import LeakyReLU, Tanh
from talweg.values import Array

_LARGE_INPUT, _SMALL_INPUT = 10, 0.05
_SATURATED, _DEAD = 0.5, 0.7
_MILD_DROPOUT, _HEAVY_DROPOUT = 0.1, 0.4
_VANISHED = 100  # times weaker than at the last layer


def symmetric_weights(case: Case) -> Finding | None:
    """A layer whose units all started alike."""
    snapshot, plan = case.snapshot, case.snapshot.plan
    for node in fixes.hidden_layers(plan):
        start, now = (
            plan.layers[node].of(p.vector) for p in (snapshot.checkpoints[0], snapshot.last)
        )
        units = start.shape[1]
        if units > 1 and _alike(start) and (_alike(now) or _all_start_alike(case)):
            how = "with the same weights" if start.any() else "at zero"
            result = "they act as one" if _alike(now) else "they were slow to grow apart"
            result = result if now.any() else "no gradient reaches them"
            message = f"all {units:,} units of {case.label(node)} started {how}, so {result}"
            ops = fixes.automatic_weights(plan)
            fix = fixes.with_ops("Restart with random weights", plan, ops)
            return Finding("symmetric_weights", f"{case.opening}: {message}.", True, node, fix)
    return None


def _alike(matrix: Array) -> bool:
    return bool(np.ptp(matrix, axis=1).max() <= 1e-3 * np.abs(matrix).max())


def _all_start_alike(case: Case) -> bool:
    """Only rounding or dropout can then part the units."""
    plan, start = case.snapshot.plan, case.snapshot.start.vector
    return all(np.ptp(plan.layers[i].of(start)[1:]) == 0 for i in plan.neurons)


def unscaled_inputs(case: Case) -> Finding | None:
    """Inputs that are far too large or too small."""
    return _unscaled(case, _LARGE_INPUT, _SMALL_INPUT)


def loosely_scaled_inputs(case: Case) -> Finding | None:
    """Inputs of a somewhat wrong size, if a trial with scaling does better."""
    return _if_trial_agrees(case, _unscaled(case, 2, 0.7))


def _if_trial_agrees(case: Case, found: Finding | None) -> Finding | None:
    return found if found and found.fix and case.closes_gap(case.tried(found.fix), 0.4) else None


def _unscaled(case: Case, large: float, small: float) -> Finding | None:
    snapshot, dataset = case.snapshot, case.trials.dataset
    if snapshot.design.data.scale_inputs:
        return None
    values = dataset.train.inputs[snapshot.examples(dataset).sample(1000).rows, 1:].astype(float)
    sizes, spreads = np.sqrt((values**2).mean(0)), values.std(0)
    if sizes.max() > large:
        worst = int(sizes.argmax())
    elif 0 < spreads.max() < small:
        worst = int(spreads.argmax())
    else:
        return None
    name, column = dataset.encoder.feature_names[worst], values[:, worst]
    low, high = (float(f"{end:.3g}") for end in (column.min(), column.max()))
    message = f"the inputs are not scaled, and “{name}” runs from {low:,g} to {high:,g}"
    node = snapshot.plan.nodes[0].id
    return Finding(
        "unscaled_inputs", f"{case.opening}: {message}.", True, node, fixes.scale("inputs")
    )


def unscaled_targets(case: Case) -> Finding | None:
    """An amount to predict that is far too large."""
    if case.snapshot.design.data.scale_targets:
        return None
    for head in case.snapshot.plan.heads:
        for name in () if head.classes or head.rebuilds else head.targets:
            values = case.trials.dataset.train.targets[name]
            if (size := float(np.abs(values).mean())) > _LARGE_INPUT:
                message = (
                    f"{case.opening}: “{name}” is not scaled, and its size is about {size:.3g}."
                )
                return Finding("unscaled_targets", message, True, head.node, fixes.scale("targets"))
    return None


def bounded_output(case: Case) -> Finding | None:
    """An activation before the Output that cannot reach many of a number's values."""
    plan, answers = case.snapshot.plan, case.snapshot.examples(case.trials.dataset).answers
    for head, wanted in zip(plan.heads, answers, strict=True):
        low, high = plan.graph[head.source].op.bounds
        if not head.classes and (beyond := np.mean((wanted < low) | (wanted > high))) > 0.1:
            name = case.label(head.source)
            message = f"{case.opening}: {name} cannot reach {beyond:.0%} of the scaled targets."
            fix = fixes.with_ops(f"Make {name} linear", plan, {head.source: Linear()})
            return Finding("output_activation", message, True, head.source, fix)
    return None


def saturated_from_start(case: Case) -> Finding | None:
    """An activation that large initial weights drove into its flat tails."""
    shares = {i: x for i, x in case.last.saturated.items() if case.first.saturated[i] >= _SATURATED}
    plan = case.snapshot.plan
    if (node := _worst(shares, _SATURATED / 2)) is None or not fixes.automatic_weights(plan):
        return None
    message = f"{shares[node]:.0%} of {case.label(node)} is saturated, from large initial weights"
    fix = fixes.with_ops("Restart with small weights", plan, fixes.automatic_weights(plan))
    return Finding("saturation", f"{case.opening}: {message}.", True, node, fix)


def saturated_later(case: Case) -> Finding | None:
    """A hidden activation that training drove into its flat tails."""
    plan = case.snapshot.plan
    ends = {head.source for head in plan.heads}  # confident answers saturate these, and rightly
    shares = {i: share for i, share in case.last.saturated.items() if i not in ends}
    if (node := _worst(shares, 0.8)) is None:
        return None
    message = f"{case.opening}: {shares[node]:.0%} of {case.label(node)} is saturated."
    fix = fixes.with_ops("Use Leaky ReLU", plan, dict.fromkeys(shares, LeakyReLU()))
    return Finding("saturation", message, True, node, fix)


def dead_from_start(case: Case) -> Finding | None:
    """Units that were mostly off from the first epoch."""
    return _dead(case, {i: x for i, x in case.last.dead.items() if case.first.dead[i] >= _DEAD})


def dead_later(case: Case) -> Finding | None:
    """Units that are mostly off now."""
    return _dead(case, case.last.dead)


def partly_dead(case: Case) -> Finding | None:
    """Half a layer's units off, if a trial with Leaky ReLU does better."""
    wide = {i: x for i, x in case.last.dead.items() if case.snapshot.plan.units[i] > fixes.NARROW}
    return _if_trial_agrees(case, _dead(case, wide, 0.5))


def _dead(case: Case, shares: dict[int, float], least: float = _DEAD) -> Finding | None:
    if (node := _worst(shares, least)) is None:
        return None
    plan = case.snapshot.plan
    units = plan.units[node]
    count = round(shares[node] * units)
    which = f"{count:,} of the {units:,} units" if count < units else f"all {units:,} units"
    subject = f"{which} of {case.label(node)} are" if units > 1 else f"{case.label(node)} is"
    message = f"{case.opening}: {subject} dead, giving 0 for every row."
    ops = fixes.automatic_weights(plan, plan.graph.upstream(case.last.dead))
    title = "Use Leaky ReLU and fresh weights" if ops else "Use Leaky ReLU"
    fix = fixes.with_ops(title, plan, ops | dict.fromkeys(case.last.dead, LeakyReLU()))
    return Finding("dead_relus", message, True, node, fix)


def too_much_dropout(case: Case) -> Finding | None:
    """Heavy dropout, if a trial with less does better."""
    plan = case.snapshot.plan
    rates = {node.id: node.op.rate for node in plan.nodes if isinstance(node.op, Dropout)}
    if (node := _worst(rates, _HEAVY_DROPOUT)) is None:
        return None
    ops = {i: Dropout(rate=min(rate, _MILD_DROPOUT)) for i, rate in rates.items()}
    fix = fixes.with_ops(f"Restart with dropout {_MILD_DROPOUT:g}", plan, ops)
    if not case.closes_gap(error := case.tried(fix), 0.4):
        return None
    message = (
        f"{case.opening}: {case.label(node)} drops {rates[node]:.0%} of its values, and a short "
        f"trial with {_MILD_DROPOUT:.0%} reaches {error:.3g}."
    )
    return Finding("dropout", message, True, node, fix)


def _worst(shares: dict[int, float], least: float) -> int | None:
    return max((i for i in shares if shares[i] >= least), key=shares.__getitem__, default=None)


def blocked_gradient(case: Case) -> Finding | None:
    """A hard threshold that cuts layers off from the gradient."""
    plan = case.snapshot.plan
    cut_off = {i for i, size in case.last.sensitivity.items() if not size}
    blocks = [
        node.id
        for node in plan.nodes
        if isinstance(node.op, HardThreshold) and cut_off & plan.graph.upstream([node.id])
    ]
    if not blocks or not case.snapshot.settings.needs_gradient:
        return None
    message = f"{case.label(blocks[-1])} is flat on both sides, so no gradient gets through it"
    fix = fixes.with_ops("Use tanh", plan, dict.fromkeys(blocks, Tanh()))
    return Finding("vanishing_gradients", f"{case.opening}: {message}.", True, blocks[-1], fix)


def vanishing_gradients(case: Case) -> Finding | None:
    """A gradient that is far weaker at an early layer than at a later one."""
    plan, start = case.snapshot.plan, case.first.sensitivity
    if len(start) < 2:
        return None
    node, top = min(start, key=start.__getitem__), max(start, key=start.__getitem__)
    if not 0 < _VANISHED * start[node] < start[top] or node not in plan.graph.upstream([top]):
        return None
    ends = {head.source for head in plan.heads}
    sigmoids = [n.id for n in plan.nodes if isinstance(n.op, Sigmoid) and n.id not in ends]
    ops = fixes.automatic_weights(plan) | dict.fromkeys(sigmoids, Tanh())
    title = "Use tanh for Sigmoid" if sigmoids else "Restart with larger weights"
    fix = fixes.with_ops(title, plan, ops) if ops else None
    now = case.last.sensitivity
    lasts = 0 < _VANISHED * now[node] < now[top]
    # A later plateau is not explained by how the run began.
    has_learned = case.plateau or case.kept.train < case.blind / 2
    if not lasts and (has_learned or not (fix and case.closes_gap(case.tried(fix)))):
        return None
    ratio = float(f"{now[top] / now[node] if lasts else start[top] / start[node]:.2g}")
    message = (
        f"{case.opening}: the gradient vanishes on its way back, and "
        f"{'is' if lasts else 'began'} {ratio:,g} times weaker at {case.label(node)} "
        f"than at {case.label(top)}."
    )
    return Finding("vanishing_gradients", message, True, node, fix)


def large_weights(case: Case) -> Finding | None:
    """Without an activation that saturates, they blow the outputs up instead."""
    plan, start = case.snapshot.plan, case.snapshot.start.vector
    ops, error = fixes.automatic_weights(plan), case.snapshot.history.at(0, "train_loss")
    gains = {i: float(np.linalg.norm(plan.layers[i].of(start), axis=0).mean()) for i in ops}
    if error < 10 * case.blind or (node := _worst(gains, 3)) is None:
        return None
    message = (
        f"{case.opening}: the initial weights of {case.label(node)} are so large that the error "
        f"began at {error:.3g}, where guessing gives {case.blind:.2g}."
    )
    fix = fixes.with_ops("Restart with small weights", plan, ops)
    return Finding("large_weights", message, True, node, fix)
