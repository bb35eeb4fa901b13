"""A run on its own data: the network, the baselines and a trivial guess, part by part."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from talweg.analysis.evaluation.baselines import Baseline
from talweg.analysis.evaluation.forecasts import SimpleForecast
from talweg.analysis.evaluation.metrics import PARTS, judged
from talweg.analysis.evaluation.ranking import Ranking
from talweg.analysis.evaluation.scored import Scored
from talweg.analysis.evaluation.uncertainty import Gap, Pairs
from talweg.analysis.evaluation.worst_rows import WorstRows, doubtful_labels
from talweg.data import Dataset, Part
from talweg.data.encoding.compact_rows import Inputs
from talweg.data.split import VALIDATION, chances_of_testing
from talweg.errors import SettingsError
from talweg.progress import Progress, no_progress
from talweg.runtime.examples import Examples
from talweg.runtime.objective import error_of_outputs
from talweg.series.dataset import SeriesDataset
from talweg.training import Model, Snapshot
from talweg.training.predictor import Prediction, Predictor, Trivial
from talweg.training.rows import held_out_rows, model_for, was_trained_on
from talweg.values import Array

T = TypeVar("T")

_TRAINING_TOKENS = 40_000  # enough for a training score, which only shows overfitting
_MANY = 2000  # training rows, over which a mean hides the rounding of float32


class Answered(NamedTuple):
    """What a network gives for some rows, (width, rows) for each Output."""

    outputs: list[Array]
    signals: list[Array]  # none for an ensemble

    @classmethod
    def of(cls, model: Model, inputs: Inputs, progress: Progress) -> "Answered":
        """Runs a model on encoded rows."""
        heads = model.plan.heads
        nodes = [head.source for head in heads] + [h.signal for h in heads if model.count == 1]
        values = model.outputs(inputs, progress, nodes)
        return cls(values[: len(heads)], values[len(heads) :])

    def on(self, rows: Array) -> "Answered":
        """The outputs for some of the rows."""
        return Answered(*([values[:, rows] for values in each] for each in self))

    def loss(self, run: Snapshot, part: Part, shares: Mapping[str, Array]) -> float | None:
        """The loss over all targets, with classes weighted as in training. None if not finite."""
        examples = Examples.weighted(run.plan, part, shares if run.settings.balance_classes else {})
        loss = error_of_outputs(run.plan, self.outputs, examples, self.signals)
        return loss if math.isfinite(loss) else None


class Assessment:
    """Evaluates a run on its own data. It caches the outputs, so another threshold reuses them."""

    def __init__(self, run: Snapshot, dataset: Dataset) -> None:
        self.run, self.dataset = run, dataset
        self.parts = [name for name in PARTS if len(getattr(dataset, name))]
        self.shares = {name: dataset.class_shares(name) for name in run.plan.targets}
        self._known: dict[Hashable, Any] = {}

    def following(self, run: Snapshot, dataset: Dataset) -> "Assessment":
        """An assessment of another run. With the same weights and data, it shares this cache."""
        if run.kept is not self.run.kept or dataset is not self.dataset:
            return Assessment(run, dataset)
        other = copy(self)
        other.run = run
        return other

    def network(self, name: str, progress: Progress = no_progress) -> dict[str, Scored]:
        """The network's scored predictions on one part of the split, by target."""
        part, model = self._part(name), self.run.model()
        answers = model.decoded(self._answered(name, progress).outputs)
        return {each.target: self._scored(model, each, name, part) for each in answers}

    def loss(self, name: str, progress: Progress = no_progress) -> float | None:
        """The network's loss on one part of the split."""
        return self._answered(name, progress).loss(self.run, self._part(name), self.shares)

    def trivial(self, name: str, target: str) -> Scored:
        """Scores a constant prediction, which with costs is the cheaper one, or last season's."""
        guesser: Predictor = Trivial(self.dataset)
        if isinstance(self.dataset, SeriesDataset):
            guesser = SimpleForecast(self.dataset.encoder, self.dataset.code.last_season_place)
        part = self._part(name)
        guess, cut = guesser.answer(target, part.inputs), self.run.model().threshold_for(target)
        if cut and cut.costs:
            guess = guess.cut_at(cut.replace(chance=cut.costs[1] / sum(cut.costs)))
        return self._scored(guesser, replace(guess, cut=cut), name, part)

    def side_by_side(
        self,
        baselines: Sequence[Baseline],
        name: str,
        target: str,
        progress: Progress = no_progress,
    ) -> dict[str, Scored]:
        """By predictor: the network, the baselines that have this part, and the trivial one."""
        found = {"network": self.network(name, progress)[target]}
        for baseline in baselines:
            if predictor := baseline.by_part.get(name):
                answer = self._at_its_cut(baseline, name, target, progress)
                found[baseline.name] = self._scored(predictor, answer, name, self._part(name))
        return found | {"trivial": self.trivial(name, target)}

    def held_out(self, progress: Progress = no_progress) -> dict[str, Scored]:
        """The scored predictions on any rows that choose thresholds and intervals, by target."""
        part, model = held_out_rows(self.run, self.dataset)
        if not len(part) or model.plan.heads[0].is_compound:
            return {}
        outputs = self._once("held out", lambda: model.outputs(part.inputs, progress))
        return {x.target: Scored.on(x, self.dataset, part) for x in model.decoded(outputs)}

    def doubtful_labels(self, target: str, progress: Progress = no_progress) -> WorstRows:
        """The held-out and test rows whose class is likely to be wrong."""
        if not self.dataset.encoder.target(target).classes:
            raise SettingsError("Wrong labels can be looked for only in a target of classes.")
        run, dataset = self.run, self.dataset
        part, model = held_out_rows(run, dataset)
        if run.folds is not None and run.stops_early:
            # A wrong label stops the member that holds it out early, before that one grows sure.
            usual = run.checkpoint_near(float(np.median(run.best_epochs)))
            model = replace(model, weights=usual.weights)
        found = [self.network("test", progress)[target]] if len(dataset.test) else []
        if len(part):
            found.append(Scored.on(model.answer(target, part.inputs, progress), dataset, part))
        if not found:
            raise SettingsError("Looking for wrong labels needs validation or test rows.")
        return doubtful_labels(dataset, found)

    def cross_validation(self, progress: Progress = no_progress) -> dict[str, Pairs]:
        """By target: the mean and standard deviation of each member's scores on its own fold."""
        found: dict[str, dict[str, list[float]]] = {}
        for index in range(0 if self.run.folds is None else self.run.count):
            for scored in self._fold(index, progress):
                for name, value in scored.scores.items():
                    if value is not None and name != "cost":  # a total, which grows with the fold
                        found.setdefault(scored.answer.target, {}).setdefault(name, []).append(
                            value
                        )
        return {
            target: {
                n: (float(np.mean(x)), float(np.std(x, ddof=1)))
                for n, x in own.items()
                if len(x) > 1
            }
            for target, own in found.items()
        }

    def _fold(self, index: int, progress: Progress) -> list[Scored]:
        """One member on its fold, at the epoch that the other folds would choose.

        At its own best epoch the fold would flatter it, even on pure noise.
        """
        run = self.run
        assert run.folds is not None
        point, held = run.last, run.folds == VALIDATION
        others = np.flatnonzero(~(held & held[index]).any(1))
        if run.stops_early and len(others):
            curves = [run.history.of_member(other) for other in others.tolist()]
            points = [*run.checkpoints, run.last]
            errors = [sum(c.at(p.epoch, "validation_loss") for c in curves) for p in points]
            point = points[int(np.argmin(errors))]
        part = judged(self.dataset.pool.on(held[index]), run.plan)
        member = run.model(point.members[index]).quick
        outputs = self._once(("fold", index), lambda: member.outputs(part.inputs, progress))
        return [Scored.on(answer, self.dataset, part) for answer in member.decoded(outputs)]

    def _once(self, key: Hashable, work: Callable[[], T]) -> T:
        """Caches the result of `work`. Two threads may both do it, which costs only time."""
        if key not in self._known:
            self._known[key] = work()
        found: T = self._known[key]
        return found

    def _part(self, name: str) -> Part:
        part = judged(getattr(self.dataset, name), self.run.plan)
        is_costly = name == "train" and self.run.plan.is_compound and self.run.plan.steps
        return part.subsample(_TRAINING_TOKENS // self.run.plan.steps) if is_costly else part

    def _answered(self, name: str, progress: Progress) -> Answered:
        part, run = self._part(name), self.run
        is_whole = part is getattr(self.dataset, name)
        model = model_for(run, self.dataset, name) if is_whole else run.model()
        model = (
            model.quick if name == "train" and len(part) * max(1, run.plan.steps) > _MANY else model
        )
        return self._once(name, lambda: Answered.of(model, part.inputs, progress))

    def _at_its_cut(
        self, baseline: Baseline, name: str, target: str, progress: Progress
    ) -> Prediction:
        """A baseline's predictions at the network's threshold or, with costs, at its own cheapest.

        The cheapest threshold is chosen on the validation rows.
        """

        def answer_on(name: str) -> Prediction:
            predictor, inputs = baseline.by_part[name], self._part(name).inputs
            # The cache holds the predictor too, so that no other object can take its id.
            key = id(predictor), name, target
            kept = self._once(key, lambda: (predictor, predictor.answer(target, inputs, progress)))
            return kept[1]

        answer, cut = answer_on(name), self.run.model().threshold_for(target)
        if cut and cut.costs and "validation" in self.parts:
            chances = answer_on("validation").probabilities
            assert chances is not None
            is_sought = self.dataset.validation.targets[target] == cut.label
            chance = Ranking.of(chances[:, cut.label], is_sought).cheapest(*cut.costs)
            return answer.cut_at(cut.replace(chance=chance))
        is_margin = baseline.name == "svm"  # and no probability
        return answer.cut_at(cut) if cut and not is_margin else replace(answer, cut=cut)

    def _scored(self, predictor: Predictor, answer: Prediction, name: str, part: Part) -> Scored:
        dataset, scored = self.dataset, Scored.on(answer, self.dataset, part)
        if name != "test" or answer.classes or answer.is_compound or not len(dataset.outlier_rows):
            return scored
        weights = chances_of_testing(dataset.table, dataset.split, dataset.outlier_rows)
        if not len(rows := dataset.outlier_rows[weights > 0]):
            return scored
        inputs = dataset.encoder.encode(dataset.table, np.float32, rows).inputs
        said = predictor.answer(answer.target, inputs).values
        truth = dataset.table.column(answer.target).values[rows]
        return replace(scored, wild=(said, truth, weights[weights > 0]))


def gap_between(
    first: Snapshot, second: Snapshot, dataset: Dataset, progress: Progress = no_progress
) -> Gap | None:
    """The paired difference in two runs' validation error, for the first target.

    None unless both were validated on this data's rows.
    """
    runs, heads = (first, second), first.plan.heads
    if not (len(dataset.validation) and all(was_trained_on(run, dataset) for run in runs)):
        return None
    if heads[0].rebuilds or heads[0].targets != second.plan.heads[0].targets:
        return None
    own, other = (
        Assessment(run, dataset).network("validation", progress)[heads[0].targets[0]]
        for run in runs
    )
    return own.gap_to(other)
