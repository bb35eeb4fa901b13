"""The baselines that a network has to beat."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from talweg.analysis.evaluation.forecasts import SimpleForecast
from talweg.analysis.evaluation.metrics import PARTS
from talweg.analysis.evaluation.ngrams import NGrams
from talweg.analysis.evaluation.sklearn_baselines import boosted_trees, kernel_svm
from talweg.data import Dataset
from talweg.network import Graph, Plan
from talweg.network.kinds import Dense, Input, Sigmoid
from talweg.network.kinds.joins import Concatenate
from talweg.network.kinds.layers import MAX_UNITS
from talweg.network.kinds.pictures import Flatten
from talweg.network.kinds.pretrained import Pretrained
from talweg.network.templates import chain
from talweg.progress import Progress, no_progress
from talweg.series.dataset import SeriesDataset
from talweg.training import Design, Run, Snapshot, TrainingSettings
from talweg.training.predictor import Predictor
from talweg.training.recipes.feature_recipe import feature_training, has_only_features

_CHECK_EVERY, _SETTLED = 5, 1e-5  # epochs, and the share by which the error then still moves
_MOST_FOR_LBFGS = 5_000_000  # input values; past it, passes over all rows are too slow


def flat_inputs(plan: Plan) -> tuple[Graph, int]:
    """The start of a plain network, and its last node. A sequence is laid out as one list."""
    if all(place.backbone for place in plan.shape.places):  # photos have no other inputs
        return Graph().add(Pretrained()), 1
    if not (place := plan.shape.sequence) or place.backbone or plan.heads[0].is_sequence:
        return Graph().add(Input()), 1
    graph, others = (
        chain([Input(), Flatten()]),
        [p.column for p in plan.shape.places if not p.sequence],
    )
    if not others:
        return graph, 2
    return graph.add(Input(columns=tuple(others))).add(Concatenate()).update(4, inputs=(2, 3)), 4


def linear_design(design: Design, dataset: Dataset) -> Design:
    """A linear model's design: one Dense layer before each Output, with the network's own loss."""
    plan = design.plan(dataset.encoder)
    graph, first = flat_inputs(plan)
    for head in plan.heads:
        last, output, source = plan.graph[head.source].op, plan.graph[head.node].op, first
        ending = [last] if (head.classes or head.is_sequence) and last.cross_entropy else []
        if head.classes and not ending and not head.low:
            # Without it the targets would be ±1, where those of Step or ReLU are 0 and 1.
            ending, output = [Sigmoid()], output.replace(loss=head.loss.name)
        dense = Dense(units=min(head.width, MAX_UNITS), follow_data=False, initial="zeros")
        for op in (dense, *ending, output):
            graph, source = graph.add(op).connect(source, graph.next_id), graph.next_id
    # The slight decay keeps the weights finite where a line parts the classes.
    training = TrainingSettings(weight_decay=0.5, balance_classes=design.training.balance_classes)
    places = [place for place in plan.shape.places if not place.backbone]
    if has_only_features(dataset.encoder):
        usual = feature_training(dataset, graph)
        training = usual.replace(members=1, balance_classes=training.balance_classes)
    elif len(dataset.train) * sum(max(p.width, p.categories) for p in places) <= _MOST_FOR_LBFGS:
        training = training.replace(optimizer="lbfgs", epochs=200, early_stopping=False)
    else:
        training = training.replace(epochs=20, patience=3, schedule="cosine")
    return design.replace(graph=graph, training=training)


def linear_baseline(design: Design, dataset: Dataset, progress: Progress = no_progress) -> Snapshot:
    """The run of `linear_design`, until its error has settled."""
    run, before = Run(linear_design(design, dataset), dataset, progress=progress), math.inf
    while list(islice(run, _CHECK_EVERY)):
        if abs(before - (error := run.snapshot().history["train_loss"][-1])) < _SETTLED * error:
            break
        before = error
    return run.snapshot()


class Baseline(NamedTuple):
    """Another kind of model, to set beside the network."""

    name: str  # linear, trees, svm, ngrams or theta
    by_part: dict[str, Predictor]  # for the parts on which it is scored
    rows: int | None = None  # that it learned from, where it could not afford them all
    run: Snapshot | None = None  # of the linear model


def baselines(
    design: Design,
    dataset: Dataset,
    pooled: bool,
    progress: Progress = no_progress,
    *,
    last_only: bool = False,
) -> Iterator[Baseline]:
    """Trains the baselines, the fastest first.

    If the network learned from the `pooled` training and validation rows, so do the baselines for
    the test part. With `last_only`, they serve only the last part of the split, and cannot choose a
    threshold.
    """
    if design.plan(dataset.encoder).rebuilds:
        return  # the inputs themselves would be a perfect answer
    if isinstance(dataset, SeriesDataset):
        theta = SimpleForecast(dataset.encoder, dataset.code.theta_place)
        yield Baseline("theta", dict.fromkeys(PARTS, theta))
        return
    if dataset.encoder.targets[0].tokens:
        yield Baseline("ngrams", dict.fromkeys(("validation", "test"), NGrams(dataset, progress)))
        return
    both = replace(dataset, train=dataset.pool) if pooled and len(dataset.test) else None
    # Held-out rows stop a linear model of features, and the pool has them among its training rows.
    pool = None if has_only_features(dataset.encoder) else both
    tested = linear_baseline(design, pool or dataset, progress)
    line = linear_baseline(design, dataset, progress) if pool and not last_only else tested
    models = {"train": line.model(), "validation": line.model(), "test": tested.model()}
    yield Baseline("linear", dict(models), run=line)
    if all(code.is_text for code in dataset.encoder.inputs):
        return  # the others are not used on n-grams
    for name, kind in (("trees", boosted_trees), ("svm", kernel_svm)):
        if baseline := kind(dataset, progress):
            is_cut = baseline.rows < len(dataset.train)
            last = ((kind(both, progress) if both and not is_cut else None) or baseline).fit(
                progress
            )
            baseline = last if last_only or last is baseline else baseline.fit(progress)
            yield Baseline(
                name, {"validation": baseline, "test": last}, baseline.rows if is_cut else None
            )
