"""How much of the gradient reaches back to earlier steps."""

from functools import cached_property

import numpy as np

from talweg.compute.parallel import OneBlasThread
from talweg.compute.tape import Tape
from talweg.data import Dataset
from talweg.runtime.program import Program, rows_for
from talweg.training import Snapshot
from talweg.values import Array

_ROWS = 48


class ReachBack:
    """Follows the gradient of the last step's error back in time. It belongs to one thread.

    It measures at each State, or in a network without a loop at the input.
    """

    def __init__(self, snapshot: Snapshot, dataset: Dataset) -> None:
        plan, self._start = snapshot.plan, snapshot.start.vector
        examples = snapshot.examples(dataset).sample(min(_ROWS, rows_for(plan)))
        self._weights = np.zeros(plan.size)  # in doubles, where a vanished gradient still shows
        self._program = program = Program(plan, self._weights, len(examples), opens_loops=True)
        program.loader(examples)(examples.rows)
        assert program.steps
        self._steps, self._tape = program.steps, Tape(np.float64)
        self._distances = (self._steps.lengths[0] - 1 - np.arange(plan.steps)).astype(int)
        seeds = program.record_loss_gradients(self._tape, 1)
        for head, (_, seed) in zip(plan.heads, seeds, strict=True):
            if head.is_sequence:
                by_row = self._steps.by_row(seed)
                self._tape(np.multiply, by_row, (self._distances == 0) * 1.0, out=by_row)
        found = program.record_backward(self._tape, seeds, np.zeros(plan.size), everywhere=True)
        states = {node.id: node.inputs[0] for node in plan.nodes if node.op.is_delay}
        watched = states or {i: i for i in plan.inputs if i in plan.sequences}
        self._gradients = {node: found[i].output for node, i in watched.items() if i in found}

    @cached_property
    def at_start(self) -> dict[int, Array]:
        """What `at` gives for the initial weights."""
        return self.at(self._start)

    def at(self, weights: Array) -> dict[int, Array]:
        """By node, the gradient's mean length at 0, 1, 2... steps before the last."""
        self._weights[:] = weights
        is_real = self._distances >= 0
        distances = self._distances[is_real]
        with OneBlasThread(), np.errstate(all="ignore"):
            self._program.forward.play()
            self._tape.play()
            sizes = {
                node: np.linalg.norm(self._steps.by_row(gradient), axis=0)[is_real]
                for node, gradient in self._gradients.items()
            }
        return {
            node: np.bincount(distances, own) / np.bincount(distances)
            for node, own in sizes.items()
        }


def gain_through_time(sizes: Array) -> float:
    """How many times as strong the gradient is at the far steps as at the near ones."""
    near, far = sizes[: 1 + len(sizes) // 10].mean(), sizes[-1 - len(sizes) // 10 :].mean()
    return float(far / near) if near > 0 else 1
