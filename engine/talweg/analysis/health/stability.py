"""What the curvature says about a point: the surface's shape and the stable learning rate."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from talweg.analysis.health.curvature import curvature_at
from talweg.compute.parallel import OneBlasThread
from talweg.data import Dataset
from talweg.progress import Progress, no_progress
from talweg.runtime.objective import Objective
from talweg.training import Snapshot
from talweg.training.history import Checkpoint

_WORK = 20_000_000  # rows times weights, in one gradient
_FEWEST_ROWS, _MOST_ROWS = 64, 1000
_CURVES_DOWN = 0.01  # negative curvature below this share of the greatest counts as level
_STEEP = 0.01  # a slope is steep if the best step down it gains this share of the error
_STRIDES = (0, 1, 4, 16, 64, 256)  # in steps of 1 / the greatest curvature
_FLAT = 1e-4

Ground = Literal["slope", "saddle", "valley", "minimum", "flat"]
_SHAPES: dict[Ground, str] = {
    "slope": "On a slope",
    "saddle": "Near a saddle",
    "valley": "In a valley that still curves downward",
    "minimum": "Near a minimum",
    "flat": "On flat ground",
}


@dataclass(frozen=True)
class Stability:
    """The extreme curvatures at one checkpoint, and what follows from them."""

    epoch: int
    greatest: float
    least: float
    shape: Ground
    # The largest stable learning rate of gradient descent, with the run's momentum.
    stable_rate: float | None
    message: str


def stability_at(
    snapshot: Snapshot, dataset: Dataset, point: Checkpoint, progress: Progress = no_progress
) -> Stability | None:
    """The curvature and stable learning rate at a checkpoint, or None without a gradient.

    They are those of the training error with weight decay included.
    """
    plan, settings = snapshot.plan, snapshot.settings
    if not (plan.trainable and settings.needs_gradient):
        return None
    rows = min(
        max(_WORK // plan.work, _FEWEST_ROWS // (4 if plan.has_large_rows else 1)), _MOST_ROWS
    )
    examples = snapshot.examples(dataset).sample(rows)
    sampled = len(examples) < snapshot.train_rows
    with OneBlasThread(), np.errstate(all="ignore"):
        objective = Objective(plan, point.vector.astype(np.float64), examples, progress=progress)
        decay = settings.weight_decay * len(examples) / snapshot.train_rows
        objective.set_decay(decay, biases=settings.decay_biases)
        curvature = curvature_at(plan, point.vector, examples, progress, objective.decay)
        greatest, least = curvature.greatest, curvature.least
        safe_step = objective.full_gradient() / max(greatest, 1)  # no run takes vast steps
        here, *downhill = (objective.error(objective.weights - n * safe_step) for n in _STRIDES)

    shape: Ground = (
        "saddle" if least < -_CURVES_DOWN * greatest else "valley" if least < 0 else "minimum"
    )
    if min(downhill) < (1 - _STEEP) * here:
        shape = "slope"
    elif max(greatest, -least) < _FLAT:
        shape = "flat"
    message = f"{_SHAPES[shape]}: the curvature runs from {least:.2g} to {greatest:.3g}"
    message += f" on {len(examples):,} sample rows." if sampled else "."
    message, rate = message.replace(" -", " −"), None
    if greatest > _FLAT:
        momentum = settings.momentum if settings.applies("momentum") else 0
        rate = 2 * (1 + momentum) / greatest
        message += " " + _about_rate(snapshot, rate, momentum)
    return Stability(point.epoch, greatest, least, shape, rate, message)


def _about_rate(snapshot: Snapshot, rate: float, momentum: float) -> str:
    if snapshot.settings.optimizer != "gradient_descent":
        adam = snapshot.settings.optimizer == "adam"
        own = "Adam's limit differs" if adam else "this run finds its own"
        return f"Plain descent is stable below a rate of {rate:.2g}; {own}."
    given = f" with momentum {momentum:g}" if momentum else ""
    noisy = snapshot.schedule.batch_size < snapshot.train_rows
    caveat = ", less in mini-batches" if noisy else ""
    return f"The largest stable rate{given} is {rate:.2g}{caveat}."
