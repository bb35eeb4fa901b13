"""What goes wrong in a loop: a gradient that vanishes or explodes on its way back through time."""

from collections.abc import Iterator
from contextlib import suppress

from talweg.analysis.diagnosis.case import Case
from talweg.analysis.diagnosis.finding import Finding, Fix
from talweg.analysis.health.through_time import gain_through_time
from talweg.errors import TalwegError
from talweg.network import Plan
from talweg.network.expansion import drawn_id
from talweg.network.groups.editing import swapped
from talweg.network.groups.library import configured, shipped_groups
from talweg.network.kinds.joins import Multiply
from talweg.training import Design
from talweg.wording import roughly

_VANISHED, _EXPLODED = 30, 30  # times


def gains(case: Case) -> Iterator[tuple[int, float, str]]:
    """For the State that passes most back, now and at the start: its gain, and that in words."""
    run, back = case.snapshot, case.monitor.reach_back
    for point, verb in ((run.last, "is"), (run.start, "began")) if back and run.plan.loops else ():
        assert back
        found = {node: gain_through_time(sizes) for node, sizes in back.at(point.vector).items()}
        node = max(found, key=found.__getitem__)
        gain = min(max(found[node], 1e-300), 1e300)
        times = f"{roughly(max(gain, 1 / gain))} times {'stronger' if gain > 1 else 'weaker'}"
        yield node, gain, f"{verb} {times} at the first steps than at the last"


def exploding(case: Case) -> tuple[str, int] | None:
    """Words on a gradient that explodes through time, and the State where it does."""
    found = ((words, node) for node, gain, words in gains(case) if not gain < _EXPLODED)
    return next(((f"the gradient explodes through time, and {w}", node) for w, node in found), None)


def vanishing(case: Case) -> tuple[str, int] | None:
    """Words on a gradient that vanishes through time, and the State where it does."""
    found = ((words, node) for node, gain, words in gains(case) if gain < 1 / _VANISHED)
    return next(((f"the gradient vanishes through time, and {w}", node) for w, node in found), None)


def needs_gates(case: Case) -> Finding | None:
    """Finds a loop without gates that has stalled, where the standard network, a GRU, has not."""
    plan = case.snapshot.plan
    has_gates = any(isinstance(node.op, Multiply) for loop in plan.loops for node in loop)
    if has_gates or case.has_blown_up or plan.heads[0].is_sequence or exploding(case):
        return None
    if not (found := vanishing(case)) or case.yardstick.train > case.kept.train / 2:
        return None
    message = (
        f"{case.opening}: {found[0]}. With a GRU, the error falls to {case.yardstick.train:.2g}."
    )
    return Finding("vanishing_gradients", message, True, found[1], _use_gru(plan, found[1]))


def _use_gru(plan: Plan, state: int) -> Fix | None:
    if (group := plan.drawn[drawn_id(state)].parent) is None:
        return None
    gru = configured(shipped_groups()["gru"], {"units": plan.units[state]})

    def apply(design: Design) -> Design:
        with suppress(TalwegError):
            if group in design.graph.groups:
                return design.replace(graph=swapped(design.graph, group, gru))
        return design

    return Fix("Use a GRU", apply)
