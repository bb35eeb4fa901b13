"""Finding a learning rate by short trials, from large to small."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

import numpy as np

from talweg.compute.parallel import OneBlasThread
from talweg.data import Dataset
from talweg.errors import SettingsError
from talweg.network import Plan
from talweg.progress import Progress, no_progress
from talweg.runtime.examples import Examples
from talweg.runtime.objective import Objective, error_at
from talweg.training import Design, TrainingSettings
from talweg.training.members import fresh_weights
from talweg.training.optimizers import OPTIMIZERS
from talweg.training.run import require_trainable
from talweg.training.schedule import Schedule
from talweg.values import Array

RATES = tuple(float(f"{digit}e{power}") for power in range(1, -7, -1) for digit in (3, 1))[1:]
STEPS = 150
NO_RATE_HELPS = "No learning rate lowered the error. Look for a problem in the network."
_MOST_ROWS = 4096
_AS_GOOD = 0.03  # a trial within this share of the best trial's gain is as good


@dataclass(frozen=True, eq=False)
class RateTrials:
    """The training error after a short trial at each learning rate so far."""

    start: float  # the training error before any step
    rates: Array  # falling
    errors: Array  # after each trial; infinite where it diverged
    suggestion: float | None  # once all the trials are in, if any lowered the error


def try_rates(
    design: Design, dataset: Dataset, progress: Progress = no_progress
) -> Iterator[RateTrials]:
    """Tries each learning rate briefly, and yields the trials so far after each.

    All start from the same weights and see the same rows.
    """
    plan, settings = design.plan(dataset.encoder), design.training
    require_trainable(plan, settings)
    if not settings.applies("learning_rate"):
        title = OPTIMIZERS[settings.optimizer].title
        raise SettingsError(f"{title} has no learning rate: it sizes its own steps.")
    examples = Examples.of(plan, dataset, dataset.train, balanced=settings.balance_classes)
    start = error_at(
        plan, first := fresh_weights(plan, dataset, [settings.seed])[0], examples.sample(_MOST_ROWS)
    )
    errors: list[float] = []
    for rate in RATES:
        progress(len(errors) / len(RATES))
        errors.append(_error_after_trial(plan, first, settings, examples, rate, progress))
        rates, found = np.array(RATES[: len(errors)]), np.array(errors)
        last = len(errors) == len(RATES)
        yield RateTrials(start, rates, found, _suggestion(start, found) if last else None)


def _error_after_trial(
    plan: Plan,
    start: Array,
    settings: TrainingSettings,
    examples: Examples,
    rate: float,
    progress: Progress,
) -> float:
    kind, sample = OPTIMIZERS[settings.optimizer], examples.sample(_MOST_ROWS)
    size = min(Schedule(settings, len(examples), plan.weight_count).batch_size, len(sample))
    weights = start.astype(kind.dtype)
    random = np.random.default_rng(settings.seed)
    orders = (random.permutation(sample.rows) for _ in count())
    batches = (rows[i : i + size] for rows in orders for i in range(0, len(rows) - size + 1, size))
    with OneBlasThread(), np.errstate(all="ignore"):
        objective = Objective(plan, weights, sample, "training", [random], progress)
        share = len(sample) / len(examples)  # for the same λ / N
        decay, l1 = share * settings.weight_decay, share * settings.l1_penalty
        objective.set_decay(decay, biases=settings.decay_biases, l1=l1)
        optimizer = kind(objective, settings.model_dump() | {"batch_size": size})
        for batch in islice(batches, STEPS):
            progress()
            optimizer.step(batch, rate)
    error = error_at(plan, optimizer.result, sample, progress)
    return error if np.isfinite(error) else np.inf


def _suggestion(start: float, errors: Array) -> float | None:
    """The smallest rate that is as good as the best, and at least one notch below that.

    A short trial flatters a large rate: where classes separate, wild steps can reach an error of 0.
    """
    best = int(errors.argmin())
    if not errors[best] < start:
        return None
    as_good = np.flatnonzero(errors <= errors[best] + _AS_GOOD * (start - errors[best]))
    return RATES[min(max(best + 1, int(as_good[-1])), len(RATES) - 1)]
