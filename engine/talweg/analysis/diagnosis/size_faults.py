"""Networks that cannot fit their data, however they are trained. Short trials tell."""

from talweg.analysis.diagnosis import fixes
from talweg.analysis.diagnosis.case import MARGIN, Case
from talweg.analysis.diagnosis.finding import Finding, Fix
from talweg.analysis.diagnosis.trials import sound_training
from talweg.training import Design
from talweg.wording import counted


def too_narrow(case: Case) -> Finding | None:
    """A layer of very few units, which other settings might coax into fitting, but these cannot."""
    widths = {i: case.snapshot.plan.units[i] for i in fixes.hidden_layers(case.snapshot.plan)}
    if not widths or min(widths.values()) > fixes.NARROW:
        return None
    node, subject, remedy, fix = _widening(case)
    if not case.closes_gap(error := case.tried(fix), 0.4):
        return None
    return Finding("too_small", _about_size(case, subject, remedy, error), True, node, fix)


def too_small(case: Case) -> Finding | None:
    """More units must gain more than better settings would."""
    snapshot, plan = case.snapshot, case.snapshot.plan
    if not snapshot.settings.needs_gradient:
        message = (
            f"One layer is too small for this data: its error is {case.kept.train:.3g}, and a "
            f"network with hidden layers reaches {case.yardstick.train:.3g}."
        )
        return Finding("too_small", message, True, next(iter(plan.layers)))

    if snapshot.ending == "epochs" and case.closes_gap(case.onward):
        return None  # it only needs more time

    def soundly(design: Design) -> float:
        training = sound_training(snapshot.settings, plan)
        return case.trials.of(design.replace(training=training), case.progress).after()

    tuned = min(soundly(snapshot.design), case.kept.train)
    if tuned < case.yardstick.train + MARGIN * case.blind / 2:
        return None
    for node, subject, remedy, fix in _enlargements(case):
        larger = soundly(fix.applied_to(snapshot.design))
        enough = max(min(case.kept.train, case.blind) - tuned, MARGIN * case.blind / 2)
        if tuned - larger > enough and case.closes_gap(larger, 0.3):
            message = _about_size(case, subject, remedy, larger)
            cause = "frozen_layers" if plan.layers[node].op.frozen else "too_small"
            return Finding(cause, message, True, node, fix)
    return None


def _enlargements(case: Case) -> list[tuple[int, str, str, Fix]]:
    plan, found = case.snapshot.plan, []
    frozen = {i: x.op.replace(frozen=False) for i, x in plan.layers.items() if x.op.frozen}
    if frozen:
        node, fix = next(iter(frozen)), fixes.with_ops("Unfreeze the layers", plan, frozen)
        found.append((node, f"{case.label(node)} is frozen", "that trains it", fix))
    if hidden := fixes.hidden_layers(plan):
        found.append(_widening(case))
    node = list(plan.neurons or plan.layers)[-1]
    if not plan.layers[node].op.frozen:
        subject = "the network is too " + ("shallow" if hidden else "simple")
        remedy = "with another layer" if hidden else "with a hidden layer"
        found.append((node, subject, remedy, fixes.add_hidden_layer(plan, node)))
    return found


def _widening(case: Case) -> tuple[int, str, str, Fix]:
    plan = case.snapshot.plan
    node = min(fixes.hidden_layers(plan), key=plan.units.__getitem__)
    units = counted(plan.units[node], "unit")
    return node, f"{case.label(node)} is too small with {units}", "with more", fixes.widen(plan)


def _about_size(case: Case, subject: str, remedy: str, error: float) -> str:
    before = "" if case.plateau is None else f" from {case.kept.train:.3g}"
    return (
        f"{case.opening}: {subject}; a short trial {remedy} cuts the error{before} to {error:.3g}."
    )
