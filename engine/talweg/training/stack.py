"""Members that step together, as one set of stacked arrays. A network alone is a stack of one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from talweg.network import Plan
from talweg.progress import Progress
from talweg.runtime.examples import Examples
from talweg.runtime.objective import Evaluator, Objective
from talweg.runtime.tape import aligned
from talweg.training.optimizers import OPTIMIZERS
from talweg.training.schedule import Schedule
from talweg.training.settings import TrainingSettings
from talweg.values import Array

_CACHED_VALUES = 1 << 17  # of a step; a larger stack is no faster for each member, only slower

Measures = tuple[float, float, float, float]
"""As in `history.MEASURES`."""


class Member(NamedTuple):
    """What one member has to itself."""

    settings: TrainingSettings
    train: Examples
    measured: Examples  # those of its training rows that give its training error
    validation: Examples
    random: np.random.Generator


def stack_size(plan: Plan, batch: int) -> int:
    """The most members that gain by stepping together."""
    return max(1, _CACHED_VALUES // (2 * plan.size + plan.values * batch))


class Stack:
    """Its members differ in their seeds and rows, and may in learning rate and weight decay."""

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
        """`start` is (members, size). A stack that `is_alone` spreads its own work over cores."""
        self.members, first = members, members[0]
        settings, kind = first.settings, OPTIMIZERS[first.settings.optimizer]
        start = start if members[1:] else start[0]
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
        """From each member's settings."""
        decays = [each.weight_decay if each.applies("weight_decay") else 0 for each in settings]
        self.objective.set_decay(self._each(decays), biases=settings[0].decay_biases)

    def visit(self, rows: Array, size: int, rates: Sequence[float]) -> None:
        """Takes a step at each rate, through rows of (members, count)."""
        rows, self._measures = rows if self.members[1:] else rows[0], None
        for start, rate in zip(range(0, rows.shape[-1], size), rates, strict=False):
            own = rate if self._paces is None else rate * self._paces
            self.optimizer.step(rows[..., start : start + size], own)

    def measure(self) -> list[Measures]:
        """Each member's. Unless it is alone, it measures again only after a `visit`."""
        if self._is_alone or self._measures is None:
            self._measures = self._measured()
        return self._measures

    def _measured(self) -> list[Measures]:
        found: list[Measures] = []
        for train, validation in self._evaluators:
            (loss, score), (held_loss, held_score) = train.measure(), validation.measure()
            if self._together and self.members[1:]:
                together = np.broadcast_arrays(loss, held_loss, score, held_score)
                return list(map(tuple, np.transpose(together).tolist()))
            found.append((float(loss), float(held_loss), float(score), float(held_score)))
        return found

    @staticmethod
    def _each(values: Sequence[float]) -> Any:
        """One number where all agree, and else (members, 1)."""
        return values[0] if len(set(values)) == 1 else np.array(values)[:, None]
