"""A network's outputs as one column after another takes other values.

Up to the first Dense layer, columns usually stay apart. Its signals are then a sum over the
columns, so a swap changes one term, and only the layers after it need to run again.
"""

from collections.abc import Sequence

import numpy as np

from talweg.network import Plan
from talweg.network.kinds import Dense
from talweg.progress import Progress
from talweg.runtime.parallel import OneBlasThread, map_on_cores
from talweg.runtime.program import Program, chunk_rows
from talweg.values import Array

_ROWS_AT_ONCE = 512


def swapped_outputs(
    plan: Plan,
    weights: Array,
    inputs: Array,
    donors: Array,
    spans: Sequence[Array | slice],
    progress: Progress,
) -> list[Array]:
    """Of one network, for each head: (spans, width, rows), with that span of the `donors`' rows."""
    results = [np.empty((len(spans), h.width, len(inputs)), weights.dtype) for h in plan.heads]
    size, (first, origins) = min(len(inputs), chunk_rows(plan), _ROWS_AT_ONCE), _first_sum(plan)
    owners = np.full(inputs.shape[1], -1)
    for index, span in enumerate(spans):
        owners[span] = index
    terms = [np.flatnonzero(owners[1 + origins] == index) for index in range(len(spans))]

    def run(start: int) -> None:
        own, others = inputs[start : start + size], donors[start : start + size]
        whole = program = Program(plan, weights, len(own))
        if first is not None:
            before = plan.graph.upstream(plan.graph[first].inputs)
            program = Program(plan, weights, len(own), given={first, *before})
            change = _signals(whole, first, others)[0]
            fed, signals = _signals(whole, first, own)
            change, matrix = change - fed, whole.ports[first].parameters["weights"]
        for index, (span, units) in enumerate(zip(spans, terms, strict=True)):
            if first is None:
                program.inputs[:], program.inputs[:, span] = own, others[:, span]
            else:
                np.add(signals, matrix[units].T @ change[units], program.values[first])
            progress()
            program.forward.play()
            for head, result in zip(plan.heads, results, strict=True):
                result[index, :, start : start + size] = program.values[head.source]

    with OneBlasThread(), np.errstate(all="ignore"):
        map_on_cores(run, range(0, len(inputs), size), lambda *_: progress())
    return results


def _signals(program: Program, node: int, rows: Array) -> tuple[Array, Array]:
    """Copies of what a node takes and gives for some rows."""
    program.inputs[:] = rows
    program.forward.play()
    return program.ports[node].inputs[0].copy(), program.values[node].copy()


def _first_sum(plan: Plan) -> tuple[int | None, Array]:
    """The Dense layer through which alone the columns meet, if any, and its inputs' origins."""
    found: dict[int, Array] = {}
    mixing = []
    for node in plan.nodes:
        known = [found[i] for i in node.inputs if i in found]
        if len(known) == len(node.inputs) and (own := node.op.origins(known)) is not None:
            found[node.id] = own
        elif known or not node.inputs:
            mixing.append(node)
    if len(mixing) == 1 and isinstance(mixing[0].op, Dense) and not plan.is_spatial:
        return mixing[0].id, found[mixing[0].inputs[0]]
    return None, np.empty(0, np.intp)
