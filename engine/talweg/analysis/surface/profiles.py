"""The error along a line through weight space."""

from dataclasses import dataclass

import numpy as np

from talweg.analysis.surface.grid import errors_on
from talweg.analysis.surface.planes import Plane
from talweg.compute.parallel import OneBlasThread
from talweg.data import Dataset
from talweg.errors import SettingsError
from talweg.progress import Progress, no_progress
from talweg.runtime.objective import Objective
from talweg.runtime.program import rows_for
from talweg.training import Run, Snapshot
from talweg.training.history import Checkpoint
from talweg.training.optimizers.line_search import Bracket, bracket
from talweg.values import Array

_POINTS = 61


@dataclass(frozen=True, eq=False)
class Profile:
    """The error along a line through weight space, (points,) for each part."""

    along: Array  # 0 and 1 are among them: the two ends of the step, or the two runs
    errors: dict[str, Array]  # by part
    sampled: int | None  # the number of rows measured, if they are only a sample
    bracket: Bracket | None = None
    searched: bool = False  # whether the optimizer itself found the bracket

    @property
    def barrier(self) -> float:
        """How far the training error rises, between 0 and 1, above the higher of the two."""
        between = self.errors["train"][(self.along >= 0) & (self.along <= 1)]
        return float(between.max() - max(between[0], between[-1]))


def step_profile(
    snapshot: Snapshot, dataset: Dataset, point: Checkpoint, progress: Progress = no_progress
) -> Profile:
    """The error along the next step, in multiples of that step, with weight decay included.

    Only the last epoch has its optimizer's state. From any other, it is a new run's first step.
    """
    settings = snapshot.settings
    if not settings.needs_gradient or not snapshot.plan.trainable:
        raise SettingsError("This network takes no steps along a gradient.")
    if point.epoch == snapshot.epoch and not snapshot.halt:
        run = Run.resume(snapshot, dataset, progress)
    else:
        run = Run(snapshot.design, dataset, point.vector, progress)
    start = run.weights[0].astype(np.float64)
    searched = run.take_one_step()
    step = (run.weights[0] - start)[: run.plan.trainable]
    if not (step.any() and np.isfinite(step).all()):
        raise SettingsError(f"The optimizer takes no step from epoch {point.epoch:,}.")
    everything = snapshot.examples(dataset)
    examples = everything if searched else everything.sample(rows_for(snapshot.plan))
    with OneBlasThread(), np.errstate(all="ignore"):
        objective = Objective(run.plan, start, examples, progress=progress)
        decay = settings.weight_decay * len(examples) / len(everything)
        l1 = settings.l1_penalty * len(examples) / len(everything)
        objective.set_decay(decay, biases=settings.decay_biases, l1=l1)

        def error(multiple: float) -> float:
            return objective.error(objective.weights + multiple * step)

        around = searched or bracket(error, error(0), 1)
        reach = 1.25 * max(1.6, around[2].rate if around else 0)
        along = np.union1d(np.linspace(-reach / 10, reach, _POINTS), [0, 1])
        errors = np.array([error(multiple) for multiple in along])
    sampled = len(examples) if len(examples) < len(everything) else None
    return Profile(along, {"train": errors}, sampled, around, searched is not None)


def barrier_profile(
    snapshot: Snapshot, other: Snapshot, dataset: Dataset, progress: Progress = no_progress
) -> Profile:
    """The error along the line from one run's kept weights to another's, and a little beyond."""
    origin = snapshot.kept.vector.astype(np.float64)
    line = Plane(origin, np.stack([other.kept.vector - origin, 0 * origin]), ("", ""))
    along = np.arange(-10, _POINTS) / 50
    errors, sampled = {}, None
    for part in ("train", "validation"):
        if len(examples := snapshot.examples(dataset, part)):
            sampled = (
                rows_for(snapshot.plan) if len(examples) > rows_for(snapshot.plan) else sampled
            )
            points, rows = (
                np.column_stack([along, 0 * along]),
                examples.sample(rows_for(snapshot.plan)),
            )
            errors[part] = errors_on(line, points, snapshot.plan, rows, progress, np.float64)
    return Profile(along, errors, sampled)
