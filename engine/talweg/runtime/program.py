"""A plan compiled for a fixed number of rows: its buffers, and the tapes that fill them."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import accumulate

import numpy as np

from talweg.compute.parallel import OneBlasThread, run_all, usable_cores
from talweg.compute.tape import Tape, aligned, interleaved
from talweg.data.encoding.compact_rows import Inputs
from talweg.network import Node, Plan
from talweg.network.axes import ListShape
from talweg.network.heads import Batch
from talweg.network.kinds import Gradients, Ports
from talweg.network.kinds.base import Mode
from talweg.network.kinds.joins import Concatenate
from talweg.network.steps import Steps
from talweg.progress import Progress, no_progress
from talweg.runtime.examples import Examples
from talweg.runtime.loop import Loop
from talweg.runtime.through_time import ThroughTime
from talweg.values import Array

_CHUNK_VALUES = 1 << 21
_CHUNK_PRODUCTS = 1 << 28
_BATCH_VALUES = 1 << 25
_FEW_INPUTS = 4  # a stack stores this few inputs by column, which halves its first product
_EDGE = 8  # rows at each end of a block that stay unused, since BLAS rounds those differently
_WORTH_TURNS, _ROWS_A_TURN = 4_000_000, 248


def chunk_rows(plan: Plan) -> int:
    """The most rows to run at once: this bounds memory, and the wait for a progress call."""
    if plan.steps:
        return max(2, min(512, 2 * _CHUNK_VALUES // plan.values))
    rows = max(16, min(2048, _CHUNK_VALUES // plan.values, _CHUNK_PRODUCTS // plan.work))
    return rows - rows % 16 if plan.is_spatial else rows


def batch_rows(plan: Plan) -> int:
    """The most rows to run at once in a training step. A usual batch of large rows stays whole."""
    most = min(256, 2 * _BATCH_VALUES // plan.values) if plan.steps else 0
    return max(chunk_rows(plan), most, min(128, _BATCH_VALUES // plan.values) * plan.is_spatial)


def rows_for(plan: Plan) -> int:
    """How many rows to sample for a plot of the error: fewer where each row is costly."""
    if plan.steps:
        return max(8, min(200, chunk_rows(plan) // 2))
    return min(1000, 2 * chunk_rows(plan)) if plan.is_spatial else 1000


class Program:
    """The forward pass. It reads `weights` in place, so it follows every change to them.

    Weights of shape (..., size) run a stack of networks at once. In training, each has rows and
    one of the `randoms` to itself. The caller fills the values of any `given` nodes, and
    `omitted` ones have none.
    Nodes within a loop have values, ports and gradients only if it `opens_loops`.
    A program belongs to one thread.
    """

    def __init__(
        self,
        plan: Plan,
        weights: Array,
        rows: int,
        mode: Mode = "predicting",
        randoms: Sequence[np.random.Generator] = (),
        given: Collection[int] = (),
        *,
        omitted: Collection[int] = (),
        opens_loops: bool = False,
    ) -> None:
        self.plan = plan
        self.dtype = weights.dtype
        own = (*weights.shape[:-1], rows) if mode == "training" else (rows,)
        self.inputs = np.ones((*own, 1 + plan.shape.inputs), self.dtype)
        self._by_column = weights.ndim > 1 and plan.shape.inputs <= _FEW_INPUTS
        if self._by_column:
            self.inputs = np.moveaxis(np.moveaxis(self.inputs, -1, 0).copy(), 0, -1)
        self.forward = Tape(self.dtype)
        self.ports: dict[int, Ports] = {}
        biased: dict[int, Array] = {}
        is_flat = all(
            isinstance(plan.shapes[i], ListShape) for i in plan.graph.live - plan.readers.keys()
        )
        new = interleaved if weights.ndim > 1 and is_flat and not given else aligned
        self.steps = self._steps_of_batch()
        self._opens_loops, self._loops = opens_loops, dict[int, Loop]()
        hidden = {*omitted, *(() if opens_loops else _only_in_loops(plan))}
        shown = [node for node in plan.nodes if node.op.has_output and node.id not in hidden]
        for node in shown:
            is_sequence = node.id in plan.sequences
            sides = (
                (plan.units[node.id], rows * plan.steps)
                if is_sequence
                else (plan.widths[node.id], rows)
            )
            shape = (*weights.shape[:-1], 1 + sides[0], sides[1])
            is_whole = node.id in plan.readers and plan.readers[node.id].is_whole
            biased[node.id] = self.inputs.mT if is_whole else new(shape, self.dtype, 1)
        # A branch that only a Concatenate reads is computed in its place there, and NumPy skips a
        # copy onto itself. Such a branch has no row of ones, which only a layer would read.
        for join in () if given or hidden or plan.steps else reversed(shown):
            for source, start in _sole_branches(plan, join):
                stop = start + 1 + plan.widths[source]
                biased[source] = biased[join.id][..., start:stop, :]
        self.values = {node_id: values[..., 1:, :] for node_id, values in biased.items()}

        def ports_of(node: Node) -> Ports:
            layer = plan.layers.get(node.id)
            fed = [biased[i] for i in node.inputs if i in biased] or [self.inputs.mT]
            has_steps = any(i in plan.sequences for i in (node.id, *node.inputs))
            return Ports(
                inputs=[each[..., 1:, :] for each in fed],
                biased_inputs=fed,
                shapes=[plan.shapes[i] for i in node.inputs],
                output=self.values.get(node.id, weights[:0]),
                shape=plan.shapes[node.id],
                weights=layer.of(weights) if layer else weights[:0],
                parameters=layer.named(weights) if layer else {},
                mode=mode,
                randoms=randoms,
                steps=self.steps if has_steps else None,
            )

        for stage in plan.stages:
            if stage[0].op.is_delay and stage[0].id not in given:
                loop = self._loops[stage[0].id] = Loop(plan, stage, weights, ports_of(stage[0]))
                loop.forward(self.forward, self.values)
            # Once the States are known, a loop's other nodes can run again on all steps at once.
            for node in stage if opens_loops or not stage[0].op.is_delay else ():
                if node.op.has_output and node.id not in omitted:
                    self.ports[node.id] = ports_of(node)
                    if node.id not in given:
                        node.op.forward(self.forward, self.ports[node.id])
        self._gathered = [
            np.zeros((head.width, *own[:-1], self.values[head.source].shape[-1]), self.dtype)
            for head in plan.heads
        ]
        self.targets = [np.moveaxis(each, 0, -2) for each in self._gathered]
        self.row_weights: dict[int, Array] = {}  # by head, where classes are weighted

    def _steps_of_batch(self) -> Steps | None:
        if not (self.plan.steps and (place := self.plan.shape.sequence)):
            return None
        lengths = self.inputs[..., place.span.stop]
        return Steps(self.forward, lengths, self.plan.steps, steps_first=bool(self.plan.loops))

    def flat(self, node_id: int) -> Array:
        """A node's values as (..., width, rows). A sequence's are a copy, with 0 for padding."""
        values = self.values[node_id]
        if not (self.steps and node_id in self.plan.sequences):
            return values
        return self.steps.as_list(values * self.steps.mask).reshape(
            *values.shape[:-2], -1, self.steps.rows
        )

    def loader(self, examples: Examples) -> Callable[[Array], None]:
        """A function that fills the inputs and targets from some row indexes.

        Make it before recording errors or gradients, which need to know of class weights.
        """
        gathers: list[tuple[Callable[..., object], int, Array]] = []
        finish = Tape(self.dtype)

        def gather(source: Inputs, axis: int, out: Array) -> None:
            staged = out if source.dtype == out.dtype else np.empty(out.shape, source.dtype)
            gathers.append((source.take, axis, staged))
            if staged is not out:
                finish.copy(staged, out=out)

        if self._by_column:
            gather(examples.columns, 1, np.moveaxis(self.inputs, -1, 0)[1:])
        else:
            gather(examples.inputs, 0, self.inputs)
        for index, head in enumerate(self.plan.heads):
            answers, balanced = examples.answers[index], examples.class_weights[index]
            batch = Batch(partial(gather, answers, -1), self.inputs, self.steps, examples.smoothing)
            labels = head.record_targets(finish, batch, self._gathered[index])
            weights = head.label_weights(answers, examples.rows, balanced)
            if labels is not None and weights is not None:
                found = np.empty(labels.shape, self.dtype)
                finish.steps.append(partial(weights.astype(self.dtype).take, labels, 0, found))
                self.row_weights[index] = found[..., None, :]
        steps = finish.steps

        def load(indexes: Array) -> None:
            for take, axis, out in gathers:
                take(indexes, axis, out, "clip")  # the default mode would buffer the output
            for step in steps:
                step()

        return load

    def record_errors(self, tape: Tape) -> list[Array]:
        """Records each head's e for every row, (..., 1, rows), without the head's own weight."""
        errors = []
        for index, head in enumerate(self.plan.heads):
            h, s = self.values[head.source], self.values[head.signal]
            y = head.record_known(tape, h, self.targets[index])
            errors.append(head.loss.errors(tape, h, s, y))
            if index in self.row_weights:
                tape(np.multiply, errors[-1], self.row_weights[index], out=errors[-1])
        return errors

    def record_loss_gradients(self, tape: Tape, divisor: int) -> list[tuple[int, Array]]:
        """Records where backpropagation starts: de/dx, over `divisor`, at each head's signal."""
        seeds = []
        for index, head in enumerate(self.plan.heads):
            seed = tape.buffer(h := self.values[head.source])
            y = head.record_known(tape, h, self.targets[index])
            factor = head.loss.gradient(tape, h, y, seed)
            tape(np.multiply, seed, factor * head.weight / divisor, out=seed)
            if index in self.row_weights:
                tape(np.multiply, seed, self.row_weights[index], out=seed)
            seeds.append((head.signal, seed))
        return seeds

    def record_backward(
        self,
        tape: Tape,
        seeds: list[tuple[int, Array]],
        gradient: Array,
        *,
        everywhere: bool = False,
        share: float = 1,
    ) -> dict[int, Gradients]:
        """Records backpropagation into the flat `gradient`, and returns each node's buffers.

        It goes back only as far as there are trainable weights, unless `everywhere`. `share` is
        the part of the batch that this program's rows are.
        """
        plan = self.plan
        trained = {i for i, layer in plan.layers.items() if everywhere or not layer.op.frozen}
        wanted: set[int] = set()
        for stage in plan.stages:
            if everywhere or any(n.id in trained or wanted.intersection(n.inputs) for n in stage):
                wanted.update(node.id for node in stage)
        shares: defaultdict[int, list[Array]] = defaultdict(list)
        for node_id, seed in seeds:
            shares[node_id].append(seed)
        found, places = {}, _WeightGradients(plan, tape, gradient)
        for stage in reversed(plan.stages):
            arriving = {node.id: shares[node.id] for node in stage if shares[node.id]}
            if stage[0].id not in wanted or not arriving:
                continue
            if loop := self._loops.get(stage[0].id):
                whole = ((), ()) if self._opens_loops else (wanted, trained)
                back = ThroughTime(loop, tape, arriving, *whole)
                for source, part in back.inputs.items():
                    shares[source].append(part)
                for node_id, matrix in back.weights.items():
                    with places.of(node_id) as (own_matrix, _):
                        tape.copy(matrix, out=own_matrix)
                if not self._opens_loops:
                    continue
                handed = {state.id: back.handed_back(state.id) for state in loop.states}
                for state in loop.states:
                    shares[state.inputs[0]].append(handed[state.id])
            for node in reversed(stage):
                total = _sum_of(tape, shares[node.id] or [tape.buffer(self.values[node.id])])
                if node.op.is_delay:
                    found[node.id] = Gradients(total, [handed[node.id]], None, {}, share)
                    continue
                inputs = [tape.buffer(self.values[i]) if i in wanted else None for i in node.inputs]
                own = found[node.id] = Gradients(total, inputs, None, {}, share)
                with ExitStack() as after:
                    if node.id in trained:
                        own.weights, own.parameters = after.enter_context(places.of(node.id))
                    node.op.backward(tape, self.ports[node.id], own)
                for source, delta in zip(node.inputs, inputs, strict=True):
                    if delta is not None:
                        shares[source].append(delta)
        return found


def _only_in_loops(plan: Plan) -> set[int]:
    """The nodes of loops whose values nothing outside their loop needs."""
    hidden = set()
    for loop in plan.loops:
        inside = {node.id for node in loop}
        outside = plan.graph.live - inside
        hidden |= {i for i in inside if outside.isdisjoint(plan.graph.consumers[i])}
    return hidden - {head.signal for head in plan.heads}


def _sole_branches(plan: Plan, join: Node) -> Iterator[tuple[int, int]]:
    """If it is a Concatenate, each computed input that nothing else reads, and its first unit."""
    sources = join.inputs if isinstance(join.op, Concatenate) else ()
    starts = accumulate((plan.widths[i] for i in sources), initial=0)
    for source, start in zip(sources, starts, strict=False):
        is_data = source in plan.readers and plan.readers[source].is_whole
        if not is_data and len(plan.graph.consumers[source]) == sources.count(source) == 1:
            yield source, start


def _sum_of(tape: Tape, shares: list[Array]) -> Array:
    """A value's gradient, which at a fork is the sum over all that the value feeds."""
    first, *others = shares
    total = tape.buffer(first) if others else first
    for position, other in enumerate(others):
        tape(np.add, total if position else first, other, out=total)
    return total


class _WeightGradients:
    """Says where each layer writes its weights' gradient. Those of shared weights are added up."""

    def __init__(self, plan: Plan, tape: Tape, gradient: Array) -> None:
        self._plan, self._tape, self._gradient = plan, tape, gradient
        self._spare = np.zeros(gradient.shape if plan.owners else 0, gradient.dtype)
        self._begun: set[int] = set()  # by owner

    @contextmanager
    def of(self, node_id: int) -> Iterator[tuple[Array, dict[str, Array]]]:
        """The gradient's buffer as a matrix and by parameter, for what is recorded meanwhile."""
        layer, owner = self._plan.layers[node_id], self._plan.owners.get(node_id, node_id)
        place = self._spare if owner in self._begun else self._gradient
        yield layer.of(place), layer.named(place) | layer.statistics_of(self._gradient)
        if owner in self._begun:
            self._tape(np.add, whole := layer.of(self._gradient), layer.of(place), out=whole)
        self._begun.add(owner)


def _chunk_and_turns(plan: Plan, members: int, rows: int) -> tuple[int, int]:
    """How many rows to run at once, and in how many turns the members run."""
    most = chunk_rows(plan)
    # Large members stay in the cache only if they take turns. Small ones gain from one call.
    turns = members if plan.work * rows > _WORTH_TURNS and plan.work > 10_000 else 1
    if members > 1:
        most = min(most, _ROWS_A_TURN) if turns > 1 else max(min(16, most), most // (3 * members))
    size = max(1, min(rows, most))
    if size < rows < 4 * size and not plan.is_spatial:  # a last, short chunk costs as much
        size = math.ceil(rows / math.ceil(rows / size))
    return size, turns


def outputs(
    plan: Plan,
    weights: Array,
    inputs: Inputs,
    progress: Progress = no_progress,
    nodes: Sequence[int] = (),
    block: int = 0,
) -> list[Array]:
    """The values of each head, or of some `nodes`: (width, rows), for inputs of (rows, 1 + width).

    For the members of an ensemble, (members, size), they are the members' mean. They are worked out
    in the weights' own precision. With a `block`, each product has exactly that many rows.
    """
    nodes = nodes or [head.source for head in plan.heads]
    results = [np.zeros((plan.widths[node], len(inputs))) for node in nodes]
    members = weights.size // plan.size
    weights = weights.reshape(-1) if members == 1 else weights  # faster than a stack of one
    edge = _EDGE if block else 0
    if block:  # with members side by side, the cores wait less for the interpreter
        is_small = members * block * plan.values <= 4 * _CHUNK_VALUES
        size, turns = block - 2 * edge, 1 if is_small else members
    else:
        size, turns = _chunk_and_turns(plan, members, len(inputs))

    def run(starts: range) -> None:
        held = aligned(weights.shape[1:], weights.dtype) if turns > 1 else weights
        program = Program(
            plan, held, block or size, opens_loops=bool(_only_in_loops(plan) & {*nodes})
        )
        for turn in range(turns):
            if turns > 1:
                held[:] = weights[turn]
            for start in starts:
                progress()
                chunk = inputs[start : start + size]
                program.inputs[own := slice(edge, edge + len(chunk))] = chunk
                program.forward.play()
                for node, result in zip(nodes, results, strict=True):
                    h = program.flat(node)[..., own]
                    result[:, start : start + size] += h.mean(0) if h.ndim > 2 else h

    starts = range(0, len(inputs), size)
    cores = min(usable_cores(), len(starts) // 4) if len(starts) > 7 else 1
    with OneBlasThread(), np.errstate(all="ignore"):
        run_all([partial(run, starts[first::cores]) for first in range(cores)])
    return [result / turns for result in results] if turns > 1 else results


def calibrate(plan: Plan, weights: Array, inputs: Inputs, layers: Collection[int]) -> None:
    """Lets each of some layers set its statistics, in turn, from encoded rows.

    `weights` are (members, size). The first member's earlier layers stand for all.
    """
    for node_id, layer in plan.layers.items():
        if node_id in layers:
            before = plan.graph.upstream(plan.graph[node_id].inputs)
            later = plan.graph.live - before
            program = Program(
                plan, weights[0], size := min(len(inputs), chunk_rows(plan)), given=later
            )
            seen = []
            for start in range(0, len(inputs), size):
                program.inputs[: len(inputs) - start] = inputs[start : start + size]
                program.forward.play()
                seen.append(program.ports[node_id].inputs[0][:, : len(inputs) - start].copy())
            layer.op.calibrate(layer.named(weights), np.hstack(seen))
