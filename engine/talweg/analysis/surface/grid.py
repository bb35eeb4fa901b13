"""The true error at many points of a plane, quickly.

A layer that is fed only by the data, and linear in its weights, has a signal that is linear in the
plane's coordinates, so three matrix products serve every point. The rest of the network runs for
several points at once.
"""

from functools import partial

import numpy as np

from talweg.analysis.surface.planes import Plane
from talweg.compute.parallel import OneBlasThread, run_all, usable_cores
from talweg.compute.tape import Tape
from talweg.network import Plan
from talweg.progress import Progress, no_progress
from talweg.runtime.examples import Examples
from talweg.runtime.program import Program
from talweg.values import Array

_CACHED_VALUES = 3 << 18  # the most values, over all nodes, for the points that run at once
_WORTH_SHARING = 5  # the fewest batches of points that are worth another core


def errors_on(
    plane: Plane,
    points: Array,
    plan: Plan,
    examples: Examples,
    progress: Progress = no_progress,
    dtype: type[np.floating] = np.float32,
) -> Array:
    """The error at each (a, b) of `points`, (count, 2). The examples run as one chunk."""
    basis = np.vstack([plane.origin, plane.axes]).astype(dtype)
    after_weights: set[int] = set()
    for node in plan.nodes:
        if node.op.is_delay or any(i in plan.layers or i in after_weights for i in node.inputs):
            after_weights.add(node.id)
    first_layers = {i for i, x in plan.layers.items() if x.op.is_linear_in_weights} - after_weights
    # What feeds only the first layers, such as a join of the inputs, need not run for each point.
    omitted = plan.graph.live - plan.graph.upstream(plan.graph.outputs, stop_at=first_layers)
    repeated = {node.id for node in plan.nodes if node.inputs or node.id in plan.layers} - omitted
    width = sum(plan.widths[node_id] for node_id in repeated)
    at_once = max(1, min(len(points), _CACHED_VALUES // (width * len(examples))))

    errors = np.zeros(len(points))

    def survey(places: range) -> None:
        weights, mix = np.empty((at_once, plan.size), dtype), np.ones((at_once, 3), dtype)
        program = Program(
            plan, weights, len(examples), "steady", given=first_layers, omitted=omitted
        )
        program.loader(examples)(examples.rows)
        weights[:, plan.statistics] = basis[0, plan.statistics]
        tape = Tape(dtype)
        for node_id, layer in plan.layers.items():
            if node_id in first_layers:
                three = signals.values[node_id].reshape(3, -1)
                tape(np.matmul, mix, three, out=program.values[node_id].reshape(at_once, -1))
            else:
                span = slice(layer.start, layer.stop)
                tape(np.matmul, mix, basis[:, span], out=weights[:, span])
        tape.steps += program.forward.steps
        row_errors = program.record_errors(tape)
        for start in places:
            progress()
            some = points[start : start + at_once]
            mix[: len(some), 1:] = some
            tape.play()
            for head, error in zip(plan.heads, row_errors, strict=True):
                errors[start : start + at_once] += head.weight * error[: len(some), 0].sum(1)

    with OneBlasThread(), np.errstate(all="ignore"):
        signals = Program(plan, basis, len(examples), "steady", given=after_weights)
        signals.loader(examples)(examples.rows)
        signals.forward.play()
        starts = range(0, len(points), at_once)
        cores = max(1, min(usable_cores(), len(starts) // _WORTH_SHARING))
        run_all([partial(survey, starts[first::cores]) for first in range(cores)])
    return errors / len(examples)
