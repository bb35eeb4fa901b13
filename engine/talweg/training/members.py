"""What each member of a run starts with: its rows, its weights and its random numbers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from talweg.data import Dataset
from talweg.data.dataset import Part, TrainingData
from talweg.data.folds import assign_folds
from talweg.data.split import TRAIN, VALIDATION
from talweg.network import Plan
from talweg.network.initialization import carry, common_layers, initial_weights
from talweg.pretrained.fine_tuning import load_unfrozen
from talweg.runtime.examples import Examples
from talweg.runtime.program import calibrate, outputs
from talweg.training.design import Design
from talweg.training.model import Model
from talweg.training.settings import TrainingSettings
from talweg.training.stack import Member
from talweg.values import Array

# With more rows than the first, the training error is measured on a sample.
_SAMPLE_ABOVE, _SAMPLE = 10_000, 1000
_FEWEST_SAMPLED = 100  # for each member of an ensemble
_MOST_CALIBRATED = 10_000_000  # the most input values used to calibrate layers


def folds_for(design: Design, dataset: TrainingData) -> Array | None:
    """The members' folds, from `assign_folds`, or None if they share the same validation rows."""
    settings = design.training
    wanted = settings.applies("folds") and settings.folds and len(dataset.validation)
    # Earlier weights have learned from the training rows, and a forecast's windows overlap.
    if not wanted or design.data.seen or design.data.forecast:
        return None
    assert isinstance(dataset, Dataset), "Splitting into folds needs the table"
    return assign_folds(dataset, settings.count, design.data.seed)


def members_of(
    plan: Plan,
    dataset: TrainingData,
    settings: TrainingSettings,
    folds: Array | None,
    variants: Sequence[TrainingSettings] = (),
) -> list[Member]:
    """The members of a run: one for each of the `variants`, or as many as the settings ask."""

    def sample(train: Examples) -> Examples:
        if settings.count > 1 and not variants:  # the curves show their mean
            return train.sample(min(max(len(train) // 8, _FEWEST_SAMPLED), _SAMPLE))
        is_long = settings.applies("batches") and len(train) > _SAMPLE_ABOVE
        return train.sample(_SAMPLE) if is_long else train

    parts = (dataset.train, dataset.validation) if folds is None else (dataset.pool,) * 2
    train, held = (Examples.of(plan, dataset, p, balanced=settings.balance_classes) for p in parts)
    measured, members = sample(train), []
    for index, own in enumerate(variants or map(settings.of_member, range(settings.count))):
        if folds is not None:
            train = replace(train, rows=np.flatnonzero(folds[index] == TRAIN))
            held = replace(held, rows=np.flatnonzero(folds[index] == VALIDATION))
            measured = sample(train)
        members.append(Member(own, train, measured, held, np.random.default_rng([own.seed, 1])))
    return members


def fresh_weights(
    plan: Plan, dataset: TrainingData, seeds: Sequence[int], carried: Model | None = None
) -> Array:
    """The initial weights for each seed, (seeds, size).

    Layers that the `carried` model has too take its weights.
    """
    weights = np.stack([initial_weights(plan, seed) for seed in seeds])
    load_unfrozen(plan, dataset.encoder, weights)
    kept = common_layers(plan, carried.plan) if carried else []
    if carried:
        carry(plan, weights, carried.plan, carried.weights)
    if layers := [i for i, layer in plan.layers.items() if layer.op.calibrates and i not in kept]:
        inputs = dataset.train.inputs
        stride = 1 + max(len(inputs) // _SAMPLE_ABOVE, inputs.size // _MOST_CALIBRATED)
        calibrate(plan, weights, inputs[::stride], layers)
    return weights


def why_not_finite(plan: Plan, weights: Array, rows: Part) -> str:
    """Says why the error is not finite at the initial weights, and names any formula at fault."""
    nodes = [node for node in plan.nodes if node.op.has_output]
    values = outputs(plan, weights, rows.subsample(200).inputs, nodes=[node.id for node in nodes])
    is_finite = {node.id: np.isfinite(x).all() for node, x in zip(nodes, values, strict=True)}
    for node, own in zip(nodes, values, strict=True):
        if node.op.is_activation and all(is_finite[i] for i in node.inputs) and np.isnan(own).any():
            name = plan.graph.labels[node.id]
            return f"{name} has no value for some of its inputs: {node.op.formula}. Change it."
    for head in plan.heads:
        if head.loss.name == "formula" and all(is_finite.values()):
            return f"The loss has no finite value for some rows: {head.loss.formula}. Change it."
    return (
        "The error is already infinite at the initial weights. Use smaller initial weights, or "
        "scale the inputs."
    )
