"""Members that step together, as one set of stacked arrays. A network alone is a stack of one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from talweg.compute.parallel import map_on_cores
from talweg.compute.tape import aligned
from talweg.network import Plan
from talweg.progress import Progress, no_progress
from talweg.runtime.examples import Examples
from talweg.runtime.objective import Evaluator, Objective
from talweg.training.optimizers import OPTIMIZERS
from talweg.training.schedule import Schedule
from talweg.training.settings import TrainingSettings
from talweg.values import Array

_CACHED_VALUES = 1 << 17  # of a step; a larger stack is no faster for each member, only slower

Measures = tuple[float, float, float, float]
"""One member's losses and scores, in the order of `history.MEASURES`."""


class Member(NamedTuple):
    """One member's own settings, rows and random generator."""

    settings: TrainingSettings
    train: Examples
    measured: Examples  # those of its training rows that give its training error
    validation: Examples
    random: np.random.Generator


def stack_size(plan: Plan, batch: int) -> int:
    """The most members that gain by stepping together."""
    return max(1, _CACHED_VALUES // (2 * plan.size + plan.values * batch))


class Stack:
    """Members that train together in stacked arrays.

    They differ in their seeds and rows, and may differ in learning rate and weight decay.
    """

    def __init__(
        self,
        plan: Plan,
        members: Sequence[Member],
        start: Array,
        schedule: Schedule,
        progress: Progress,
        *,
        is_alone: bool,
    ) -> None:
        """Starts from weights of (members, size).

        A stack that `is_alone` spreads its own work over cores.
        """
        self.members, first = members, members[0]
        settings, kind = first.settings, OPTIMIZERS[first.settings.optimizer]
        start = start if len(members) > 1 else start[0]
        self.weights = aligned(start.shape, kind.dtype, start)
        smoothing = settings.label_smoothing if settings.applies("label_smoothing") else 0
        examples, randoms = replace(first.train, smoothing=smoothing), [m.random for m in members]
        self.objective = Objective(plan, self.weights, examples, "training", randoms, progress)
        self.set_decay([member.settings for member in members])
        rates = self._each([m.settings.learning_rate or schedule.learning_rate for m in members])
        self._paces = None if np.ndim(rates) == 0 else rates / schedule.learning_rate
        definite = {"learning_rate": rates, "batch_size": schedule.batch_size}
        self.optimizer = kind(self.objective, settings.model_dump() | definite)
        result = self.optimizer.result
        self._is_alone = is_alone
        self._measures: list[Measures] | None = None
        self._together = all(member.validation is first.validation for member in members)
        self._evaluators = [
            [
                Evaluator(plan, own, rows, progress, on_cores=is_alone)
                for rows in (member.measured, member.validation)
            ]
            for member, own in zip(members, [result] if self._together else result, strict=False)
        ]

    def set_decay(self, settings: Sequence[TrainingSettings]) -> None:
        """Sets each member's weight decay from its settings. All share the first's L1 penalty."""
        decays = [each.weight_decay if each.applies("weight_decay") else 0 for each in settings]
        l1 = settings[0].l1_penalty if settings[0].applies("l1_penalty") else 0
        self.objective.set_decay(self._each(decays), biases=settings[0].decay_biases, l1=l1)

    def visit(self, rows: Array, size: int, rates: Sequence[float]) -> None:
        """Takes a step at each rate, through rows of (members, count)."""
        rows, self._measures = rows if len(self.members) > 1 else rows[0], None
        for start, rate in zip(range(0, rows.shape[-1], size), rates, strict=False):
            own = rate if self._paces is None else rate * self._paces
            self.optimizer.step(rows[..., start : start + size], own)

    def by_member(self, array: Array) -> Array:
        """One of the stack's arrays, with the members on the first axis.

        A scalar, which all members share, is repeated.
        """
        count = len(self.members)
        return array[None] if count == 1 else array if array.ndim else array.repeat(count)

    def restore(self, weights: Array, state: Mapping[str, Array]) -> None:
        """Takes over saved weights and the optimizer's state, as `by_member` gave them."""
        self.weights[...], self._measures = weights, None
        for name, array in state.items():
            own = self.optimizer.state[name]
            own[...] = array if own.ndim == array.ndim else array[0]

    def measure(self) -> list[Measures]:
        """Each member's errors and scores. A stack that rests beside others keeps its last."""
        if self._is_alone or self._measures is None:
            self._measures = self._measured()
        return self._measures

    def _measured(self) -> list[Measures]:
        found: list[Measures] = []
        for train, validation in self._evaluators:
            (loss, score), (held_loss, held_score) = train.measure(), validation.measure()
            if self._together and len(self.members) > 1:
                together = np.broadcast_arrays(loss, held_loss, score, held_score)
                return list(map(tuple, np.transpose(together).tolist()))
            found.append((float(loss), float(held_loss), float(score), float(held_score)))
        return found

    @staticmethod
    def _each(values: Sequence[float]) -> Any:
        """The members' values as one number if all agree, and otherwise as (members, 1)."""
        return values[0] if len(set(values)) == 1 else np.array(values)[:, None]


class Stacks:
    """All the members of a run, cut into stacks by size alone.

    Every array that it gives or takes has the members on its first axis.
    """

    def __init__(
        self,
        plan: Plan,
        members: Sequence[Member],
        start: Array,
        schedule: Schedule,
        progress: Progress,
    ) -> None:
        """Splits the members into stacks. `start` holds their weights, (members, size)."""
        self._count, self._progress = len(members), progress
        stacks = math.ceil(self._count / stack_size(plan, schedule.batch_size))
        edges = [self._count * index // stacks for index in range(stacks + 1)]
        self.spans = [slice(*ends) for ends in pairwise(edges)]
        # One stack that is canceled must not fall behind the others.
        own = progress if stacks == 1 else no_progress
        self.each = [
            Stack(plan, members[span], start[span], schedule, own, is_alone=stacks == 1)
            for span in self.spans
        ]
        self.first = self.each[0]

    def weights(self, *, copy: bool) -> Array:
        """The current weights, which the optimizer updates, (members, size)."""
        return self._joined([stack.weights for stack in self.each], copy=copy)

    def results(self) -> Array:
        """A copy of the weights that are validated and kept."""
        return self._joined([stack.optimizer.result for stack in self.each], copy=True)

    def state(self, *, copy: bool) -> dict[str, Array]:
        """The optimizer's state arrays, by name."""
        states = [stack.optimizer.state for stack in self.each]
        return {name: self._joined([own[name] for own in states], copy=copy) for name in states[0]}

    def restore(self, weights: Array, state: Mapping[str, Array]) -> None:
        """Takes back what `weights` and `state` gave. State that is not given stays as it is."""
        for stack, span in zip(self.each, self.spans, strict=True):
            stack.restore(weights[span], {name: array[span] for name, array in state.items()})

    def measure(self) -> list[Measures]:
        """Each member's errors and scores."""
        if len(self.each) <= 1:
            return self.first.measure()
        found = map_on_cores(Stack.measure, self.each, lambda *_: self._progress())
        return [each for measures in found for each in measures]

    def _joined(self, arrays: Sequence[Array], *, copy: bool) -> Array:
        parts = list(map(Stack.by_member, self.each, arrays))
        if len(parts) > 1:
            return np.concatenate(parts)
        return parts[0].copy() if copy else parts[0]
