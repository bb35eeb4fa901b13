"""One training step: the gradient on a batch, then the weight update, each across the cores."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from talweg.compute.parallel import VECTOR, Task, cut, run_all
from talweg.compute.tape import Tape, aligned
from talweg.runtime.objective import Objective
from talweg.values import Array

_PIECE = 1 << 16  # weights updated at a time, so that all their arrays stay in the cache
_WORK_A_WEIGHT = 130  # updating one weight takes as long as this many multiplications

Update = Callable[[Tape, Array, slice], None]
"""Records how the gradient of one piece of the weights becomes, in place, the step against it."""


class Stepper:
    """Takes training steps, with the update recorded for the objective's current weight decay."""

    def __init__(self, objective: Objective, update: Update, clip_norm: float = 0) -> None:
        """A gradient that is longer than `clip_norm` is shortened to it, unless that is 0."""
        self._objective, self._update, self._clip_norm = objective, update, clip_norm
        self._steps: dict[int, list[Task]] = {}  # by the number of parts in the gradient

    def __call__(self, batch: Array) -> None:
        parts = self._objective.differentiate.in_parts(batch)
        for step in self._steps.get(parts) or self._compile(parts):
            step()

    def _compile(self, parts: int) -> list[Task]:
        objective, size = self._objective, self._objective.plan.trainable
        gradients = [share.gradient for share in objective.differentiate.shares[:parts]]
        spans = cut(size, size * _WORK_A_WEIGHT, _PIECE // 2)
        clipping, others = Tape(objective.weights.dtype), gradients[1:]
        if self._clip_norm:
            self._record_clipping(clipping, others)
        tapes = [self._recorded(span, [] if self._clip_norm else others) for span in spans]
        tail = objective.plan.statistics
        if (statistics := objective.all_weights[..., tail]).size:
            for gradient in gradients:
                tapes[0](np.add, statistics, gradient[..., tail], out=statistics)
        shared: Task = partial(run_all, [tape.play for tape in tapes])
        updating = [shared] if len(tapes) > 1 else tapes[0].steps
        return self._steps.setdefault(parts, [*clipping.steps, *updating])

    def _record_clipping(self, tape: Tape, other_parts: list[Array]) -> None:
        g = self._objective.gradient
        for part in other_parts:
            tape(np.add, g, part[..., : g.shape[-1]], out=g)
        tape(np.vecdot, g, g, out=(factor := np.empty(g.shape[:-1], tape.dtype)))
        tape(np.sqrt, factor, out=factor)
        tape.steps.append(partial(np.maximum, factor, self._clip_norm, out=factor))
        tape(np.divide, self._clip_norm, factor, out=factor)
        tape(np.multiply, g, factor[..., None], out=g)

    def _recorded(self, span: slice, other_parts: list[Array]) -> Tape:
        objective, count = self._objective, span.stop - span.start
        size = VECTOR * math.ceil(count / math.ceil(count / _PIECE) / VECTOR)
        tape = Tape(objective.weights.dtype)
        spare = aligned((*objective.weights.shape[:-1], min(size, count)), tape.dtype)
        for first in range(span.start, span.stop, size):
            piece = slice(first, min(first + size, span.stop))
            w, g = objective.weights[..., piece], objective.gradient[..., piece]
            for part in other_parts:  # added here, while the piece is in the cache
                tape(np.add, g, part[..., piece], out=g)
            penalty = spare[..., : w.shape[-1]]
            if objective.decay is not None:
                tape(np.multiply, w, objective.decay[..., piece], out=penalty)
                tape(np.add, g, penalty, out=g)
            if objective.l1 is not None:
                tape(np.sign, w, out=penalty)
                tape(np.multiply, penalty, objective.l1[piece], out=penalty)
                tape(np.add, g, penalty, out=g)
            self._update(tape, g, piece)
            for parameter, own in objective.plan.spans:
                start, stop = max(own.start, first), min(own.stop, piece.stop)
                if parameter.pace != 1 and start < stop:
                    paced = objective.gradient[..., start:stop]
                    tape(np.multiply, paced, parameter.pace, out=paced)
            tape(np.subtract, w, g, out=w)
        return tape
