"""Every value and derivative for one row, from the program that trains, in float64."""

from dataclasses import dataclass, replace

import numpy as np

from talweg.compute.tape import Tape
from talweg.data import Dataset
from talweg.errors import SettingsError
from talweg.network import Wire
from talweg.runtime.examples import Examples
from talweg.runtime.program import Program
from talweg.training import Model
from talweg.values import Array
from talweg.wording import counted

_NUDGE = 1e-6
_CORNER = 0.01  # of the slopes; a smooth error's differ by far less between the two sides


@dataclass(frozen=True)
class TraceRequest:
    """Which row to trace, and what to differentiate."""

    row: int = 0  # among the training rows
    of: tuple[int, int] | None = None  # the head and unit to differentiate; None for the error
    x: tuple[float, ...] | None = None  # in place of the row's encoded inputs
    y: tuple[float, ...] | None = None  # in place of its coded targets, head after head
    balanced: bool = False
    step: int | None = None  # of a sequence, from 0; None for its last


class Trace:
    """Every value and gradient of one row's forward and backward pass, (width,) by node.

    Those of a sequence are for one of its steps.
    """

    def __init__(self, model: Model, dataset: Dataset, question: TraceRequest) -> None:
        self.plan = plan = model.plan
        self.model, self.of = model, question.of
        self.weights, self.gradient = model.vector.astype(np.float64), np.zeros(plan.size)
        # The Inputs run only once, so that their values can be nudged.
        self._program = program = Program(
            plan, self.weights, 1, given=plan.inputs, opens_loops=True
        )
        examples = Examples.of(plan, dataset, dataset.train, balanced=question.balanced)
        program.loader(examples)(np.array([question.row]))
        self.steps = int(program.steps.lengths.item()) if program.steps else 0  # in this row
        self.step = self.steps - 1 if question.step is None else min(question.step, self.steps - 1)
        if self.steps and (question.x or question.y):
            raise SettingsError("A sequence cannot be typed here. Choose one of the rows.")
        _overwrite([program.inputs[0, 1:]], question.x, "x")
        _overwrite([target[:, 0] for target in program.targets], question.y, "y")
        for node_id, op in plan.inputs.items():
            op.forward(reading := Tape(np.float64), program.ports[node_id])
            reading.play()
        self._errors = program.record_errors(program.forward)

        tape = Tape(np.float64)
        seeds = program.record_loss_gradients(tape, 1)
        fed = [(head.node if head.signal == head.source else head.source) for head in plan.heads]
        if self.of is not None:
            head, unit = plan.heads[self.of[0]], self.of[1]
            seeds, fed = [(head.source, np.zeros_like(program.values[head.source]))], [head.node]
            seeds[0][1][unit, self._column(head.source)] = 1
        found = program.record_backward(tape, seeds, self.gradient, everywhere=True)
        with np.errstate(all="ignore"):
            self.value = self._measure()
            tape.play()

        self.x = program.inputs[0, 1:].copy()
        self.targets = [
            y[:, self._column(h.source)] for h, y in zip(plan.heads, program.targets, strict=True)
        ]
        columns = [self._column(head.source) for head in plan.heads]
        self.errors = [float(error[0, at]) for error, at in zip(self._errors, columns, strict=True)]
        self.factors = [  # of each head's loss: its Output's weight times its class's
            head.weight
            * float(
                program.row_weights[index][0, columns[index]] if index in program.row_weights else 1
            )
            for index, head in enumerate(plan.heads)
        ]
        self.values = {i: values[:, self._column(i)].copy() for i, values in program.values.items()}
        self.gradients = {i: each.output[:, self._column(i)] for i, each in found.items()}
        # What comes back along each wire. Where a value forks, its gradient is their sum.
        self.shares: dict[Wire, Array] = {}
        parts = [(Wire(i, to), seed) for (i, seed), to in zip(seeds, fed, strict=True)]
        for node_id, each in found.items():
            sources = zip(plan.graph[node_id].inputs, each.inputs, strict=True)
            parts += [(Wire(i, node_id), share) for i, share in sources if share is not None]
        for wire, share in parts:
            self.shares[wire] = self.shares.get(wire, 0) + share[:, self._column(wire.source)]

    def _column(self, node_id: int) -> int:
        return self.step if node_id in self.plan.sequences else 0

    def slopes(self, node_id: int) -> Array:
        """θ′(s) at an activation."""
        node = self.plan.graph[node_id]
        letters = self.plan.parameters_of(node_id, self.weights)
        return self.plan.activations[node_id].slopes(self.values[node.inputs[0]], letters)

    def numerical(self, node_id: int, rows: int, units: int) -> Array:
        """Central differences, for the first entries of a layer's matrix or of the input."""
        return np.asarray(self.one_sided(node_id, rows, units).mean(0))

    def one_sided(self, node_id: int, rows: int, units: int) -> Array:
        """The forward and the backward differences of those entries, (2, rows, units)."""
        if node_id in self.plan.inputs:
            entries = self._program.values[node_id][:rows, self._column(node_id), None]
        else:
            entries = self.plan.layers[node_id].of(self.weights)[:rows, :units]
        found = np.empty((2, *entries.shape))
        with np.errstate(all="ignore"):
            for place in np.ndindex(entries.shape):
                original = entries[place]
                for slopes, offset in zip(found, (_NUDGE, -_NUDGE), strict=True):
                    entries[place] = original + offset
                    slopes[place] = (self._measure() - self.value) / offset
                entries[place] = original
        return found

    def updated(self, rate: float) -> tuple[Model, float]:
        """The model after one plain gradient descent step on this row, and the row's new error."""
        before, trainable = self.weights.copy(), slice(self.plan.trainable)
        with np.errstate(all="ignore"):
            self.weights[trainable] -= rate * self.gradient[trainable]
            after, error = self.weights.copy(), self._measure()
        self.weights[:] = before
        return replace(self.model, weights=after[None]), error

    def _measure(self) -> float:
        self._program.forward.play()
        if self.of is not None:
            source = self.plan.heads[self.of[0]].source
            return float(self._program.values[source][self.of[1], self._column(source)])
        pairs = zip(self.plan.heads, self._errors, strict=True)
        return sum(head.weight * float(error.sum()) for head, error in pairs)


def has_corner(one_sided: Array) -> bool:
    """Whether the slopes on the two sides of a point differ, so that it has no one derivative."""
    gap = np.abs(one_sided[0] - one_sided[1]).max(initial=0)
    return bool(gap > max(_CORNER * np.abs(one_sided).max(initial=0), _NUDGE / 100))


def _overwrite(buffers: list[Array], typed: tuple[float, ...] | None, name: str) -> None:
    if typed is None:
        return
    if len(typed) != (needed := sum(map(len, buffers))):
        raise SettingsError(f"{name} needs {counted(needed, 'number')}, not {len(typed)}.")
    for buffer in buffers:
        buffer[:], typed = typed[: len(buffer)], typed[len(buffer) :]
