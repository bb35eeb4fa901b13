"""A network's outputs as one column after another takes other values.

Up to the first Dense layer, columns usually stay apart. Its signals are then a sum over the
columns, so a swap changes one term, and only the layers after it need to run again.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from talweg.compute.parallel import OneBlasThread, map_on_cores
from talweg.network import Plan
from talweg.network.kinds import Dense
from talweg.progress import Progress
from talweg.runtime.program import Program, chunk_rows, outputs
from talweg.values import Array

_ROWS_AT_ONCE = 512
_MOST_SUMMED = 200  # columns; past it, their terms cost more than the layers would


def substituted_outputs(
    plan: Plan,
    weights: Array,
    inputs: Array,
    donors: Array,
    spans: Sequence[Array | slice],
    progress: Progress,
) -> list[Array]:
    """One network's outputs with each span of the inputs replaced by the `donors`' values.

    For each head they are (spans, width, rows).
    """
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


def mixed_outputs(
    plan: Plan,
    weights: Array,
    rows: Array,
    others: Array,
    owners: Array,
    paths: tuple[Array, Array],
    progress: Progress,
) -> Array:
    """One network's first outputs, (width, rows, steps), along paths from `others` to each row.

    `owners` give each value of a row its column. A path starts at one of the `others`, and takes
    over the row's columns in turn: (paths,) and (paths, columns). Its two ends are no steps.
    """
    (first, sources), head, turns = _first_sum(plan), plan.heads[0], paths[1]
    path, turn = np.divmod(np.arange(turns.size - len(turns)), turns.shape[1] - 1)
    result, origins = np.empty((head.width, len(rows), len(path)), weights.dtype), paths[0][path]
    if first is None or turns.shape[1] > _MOST_SUMMED:
        step = max(1, _ROWS_AT_ONCE * 4096 // rows.shape[1])
        for index, start in product(range(len(rows)), range(0, len(path), step)):
            some = slice(start, start + step)
            taken = (turns[path[some]] <= turn[some, None])[:, owners]
            inputs = np.where(taken, rows[index], others[origins[some]])
            result[:, index, some] = outputs(plan, weights, inputs, progress)[0]
        return result
    taken = turns[path] <= turn[:, None]
    whole = Program(plan, weights, len(rows) + len(others))
    fed, signals = _signals(whole, first, np.vstack([rows, others]))
    matrix, columns = whole.ports[first].parameters["weights"], owners[1 + sources]
    # (rows, units, columns): each column's term in the first layer's signals.
    terms = np.stack(
        [fed[columns == c].T @ matrix[columns == c] for c in range(taken.shape[1])], -1
    )
    own, shares = terms[: len(rows)], np.ascontiguousarray(taken.T, weights.dtype)
    rest = signals[:, len(rows) + origins]
    left = terms[len(rows) + paths[0]] @ shares.reshape(len(shares), len(turns), -1).swapaxes(0, 1)
    rest -= left.swapaxes(0, 1).reshape(rest.shape)
    given = {first, *plan.graph.upstream(plan.graph[first].inputs)}
    program = Program(plan, weights, len(taken), given=given)
    for index, each in enumerate(own):
        progress()
        np.add(each @ shares, rest, program.values[first])
        program.forward.play()
        result[:, index] = program.values[head.source]
    return result


def _signals(program: Program, node: int, rows: Array) -> tuple[Array, Array]:
    """Copies of what a node takes and gives for some rows."""
    program.inputs[:] = rows
    program.forward.play()
    return program.ports[node].inputs[0].copy(), program.values[node].copy()


def _first_sum(plan: Plan) -> tuple[int | None, Array]:
    """The one Dense layer in which the columns first mix, if any, and each input's origin."""
    found: dict[int, Array] = {}
    mixing = []
    for node in plan.nodes:
        known = [found[i] for i in node.inputs if i in found]
        if len(known) == len(node.inputs) and (own := node.op.origins(known)) is not None:
            found[node.id] = own
        elif known or not node.inputs:
            mixing.append(node)
    if len(mixing) == 1 and isinstance(mixing[0].op, Dense) and not plan.has_large_rows:
        return mixing[0].id, found[mixing[0].inputs[0]]
    return None, np.empty(0, np.intp)
