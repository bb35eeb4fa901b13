"""A run's scores on every part of the split, as they are reported and saved."""

import math

import numpy as np
from pydantic import Field

from talweg.analysis.evaluation.drift import Spread, spreads_of
from talweg.analysis.evaluation.metrics import (
    PARTS,
    Scores,
    scores,
    sought_classes,
    truth_of,
)
from talweg.analysis.evaluation.ranges import Ranges
from talweg.analysis.evaluation.remembered import part_answers
from talweg.analysis.evaluation.uncertainty import Pairs, cross_validation, intervals
from talweg.data import Dataset
from talweg.progress import Progress, no_progress
from talweg.runtime.examples import Examples
from talweg.runtime.objective import error_of_outputs
from talweg.training import Snapshot
from talweg.training.predictor import Trivial
from talweg.values import Value


class PartScores(Value):
    """The scores on all rows of one part, by target."""

    rows: int
    loss: float | None  # over all targets
    network: dict[str, Scores]
    trivial: dict[str, Scores]
    intervals: dict[str, Pairs] = Field(default_factory=dict)  # of 95%, unless it is trained on


class Scorecard(Value):
    """The kept weights' scores, for each part that has rows."""

    parts: dict[str, PartScores]
    sought: dict[str, str]  # for a target of two classes, the one that recall is of
    # By target: the mean and the standard deviation over the members' folds.
    cross_validation: dict[str, Pairs] = Field(default_factory=dict)
    # These let a model give ranges, and notice drift, without its table.
    ranges: dict[str, Ranges] = Field(default_factory=dict)  # by target
    spreads: dict[str, Spread] = Field(default_factory=dict)  # by input
    shares: dict[str, tuple[float, ...]] = Field(default_factory=dict)  # of each target's classes
    is_in_time: bool = False  # whether the split is, so that later rows may differ


def scorecard(snapshot: Snapshot, dataset: Dataset, progress: Progress = no_progress) -> Scorecard:
    """Works out a run's scores on its own data."""
    model, parts = snapshot.model(), {}
    shares = {name: dataset.class_shares(name) for name in model.plan.targets}
    for name in PARTS:
        if not len(getattr(dataset, name)):
            continue
        network, trivial, ranges = {}, {}, {}
        part, answers, outputs, signals = part_answers(snapshot, dataset, name, progress)
        for answer in answers:
            target, truth = answer.target, truth_of(answer.code, part)
            guess = Trivial(dataset).guess(answer.code, len(part))
            network[target] = _finite(scores(answer, truth, shares[target]))
            trivial[target] = _finite(scores(guess, truth, shares[target]))
            if name != "train" and not answer.features and np.isfinite(answer.values).all():
                ranges[target] = intervals(answer, dataset, part)
        examples = Examples.of(
            model.plan, dataset, part, balanced=snapshot.settings.balance_classes
        )
        loss = error_of_outputs(model.plan, outputs, examples, signals)
        parts[name] = PartScores(
            rows=len(part),
            network=network,
            trivial=trivial,
            intervals=ranges,
            **_finite({"loss": loss}),
        )
    sought = {
        code.column: code.classes[sought_classes(shares[code.column])[0]]
        for code in model.encoder.targets
        if len(code.classes) == 2 and code.column in shares
    }
    return Scorecard(
        parts=parts,
        sought=sought,
        cross_validation=cross_validation(snapshot, dataset, progress),
        ranges=_ranges(snapshot, dataset, progress),
        spreads=spreads_of(dataset),
        shares={name: tuple(each.tolist()) for name, each in shares.items()},
        is_in_time=dataset.split.kind in ("time", "in_order"),
    )


def _ranges(snapshot: Snapshot, dataset: Dataset, progress: Progress) -> dict[str, Ranges]:
    if all(head.classes or head.rebuilds for head in snapshot.plan.heads):
        return {}
    part, model = snapshot.held_out(dataset)
    return {
        answer.target: Ranges.of(answer.values, truth_of(answer.code, part))
        for answer in (model.answers(part.inputs, progress) if len(part) else ())
        if not (answer.classes or answer.features) and (np.abs(answer.values) < 1e150).all()
    }


def _finite(found: Scores) -> Scores:
    return {name: x if x is not None and math.isfinite(x) else None for name, x in found.items()}
