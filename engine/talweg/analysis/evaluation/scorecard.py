"""What a project stores about a run's scores. With it, a model needs no table."""

from typing import TypeVar

import numpy as np
from pydantic import Field

from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.background import Background, background_of, outputs_of
from talweg.analysis.evaluation.backtest import Backtest, own_forecast
from talweg.analysis.evaluation.drift import Spread, spreads_of
from talweg.analysis.evaluation.forecasts import Forecast
from talweg.analysis.evaluation.metrics import BY_CUT, Scores, count_scores, in_order
from talweg.analysis.evaluation.ranges import ConformalIntervals
from talweg.analysis.evaluation.ranking import Tally
from talweg.analysis.evaluation.scored import Scored
from talweg.analysis.evaluation.uncertainty import Pairs, count_intervals
from talweg.data import Dataset
from talweg.progress import Progress, no_progress
from talweg.training import Model, Snapshot
from talweg.training.predictor import Threshold, positive_classes
from talweg.values import Value

T = TypeVar("T")


class PartScores(Value):
    """The scores on all rows of one part, by target."""

    rows: int
    loss: float | None  # over all targets
    network: dict[str, Scores]
    trivial: dict[str, Scores]
    # The 95% confidence intervals, only for rows that neither trained nor chose the weights.
    intervals: dict[str, Pairs] = Field(default_factory=dict)
    tally: Tally | None = None  # of the target that a threshold decides


class Scorecard(Value):
    """The kept weights' scores, for each part that has rows."""

    parts: dict[str, PartScores] = Field(min_length=1)
    sought: dict[str, str]  # for a target of two classes, the one that recall is of
    # By target: the mean and the standard deviation over the members' folds.
    cross_validation: dict[str, Pairs] = Field(default_factory=dict)
    ranges: dict[str, ConformalIntervals] = Field(default_factory=dict)  # by target
    spreads: dict[str, Spread] = Field(default_factory=dict)  # by input
    shares: dict[str, tuple[float, ...]] = Field(default_factory=dict)  # of each target's classes
    held_out: Tally | None = None  # of the rows on which a threshold is chosen
    background: Background | None = None
    is_in_time: bool = False  # whether the split is by time or in order, so later rows may differ
    is_grouped: bool = False
    is_provisional: bool = False  # whether the table would give a fuller one
    scored_run: str = ""  # for a final model: the run that held rows back, and earned the scores
    backtest: Backtest | None = None
    forecast: Forecast | None = None  # from the end of the table

    @property
    def last(self) -> tuple[str, PartScores]:
        """The name and scores of the test part, or else of the validation or training part."""
        return list(self.parts.items())[-1]

    def at_cut_of(self, model: Model) -> "Scorecard":
        """The scorecard at the model's threshold, for the same weights, from the tallies alone."""
        if (code := model.two_classes) is None:
            return self
        target, cut = code.column, model.threshold_for(code.column)
        folds = _uncut(self.cross_validation.get(target, {}))
        return self.replace(
            parts={name: self._recut(part, target, cut) for name, part in self.parts.items()},
            cross_validation=self.cross_validation | ({target: folds} if folds else {}),
            is_provisional=not self.scored_run,
        )

    def _recut(self, part: PartScores, target: str, cut: Threshold | None) -> PartScores:
        shares = np.array(self.shares.get(target, ()))
        network, trivial = _uncut(part.network[target]), _uncut(part.trivial[target])
        pairs = _uncut(part.intervals.get(target, {}))
        if part.tally:
            label = positive_classes(shares)[0]
            counts = part.tally.ranking().counts(cut.chance if cut else 0.5, label)
            guess = -shares @ cut.prices if cut else shares
            network |= count_scores(counts, shares, cut)
            always = np.outer(counts.sum(1), np.arange(2) == guess.argmax())
            trivial |= count_scores(always, shares, cut)
            pairs |= {} if self.is_grouped else count_intervals(counts, shares, cut)
        return part.replace(
            network=part.network | {target: in_order(network, shares, cut)},
            trivial=part.trivial | {target: in_order(trivial, shares, cut)},
            intervals=part.intervals | ({target: pairs} if target in part.intervals else {}),
        )


def _uncut(found: dict[str, T]) -> dict[str, T]:
    return {name: value for name, value in found.items() if name not in BY_CUT}


def scorecard(snapshot: Snapshot, dataset: Dataset, progress: Progress = no_progress) -> Scorecard:
    """Works out a run's scores on its own data."""
    return card_of(Assessment(snapshot, dataset), progress)


def card_of(assessment: Assessment, progress: Progress = no_progress) -> Scorecard:
    """Works out a scorecard from an assessment, reusing the outputs that it has cached."""
    run, dataset, parts = assessment.run, assessment.dataset, {}
    model, background = run.model(), None
    for name in assessment.parts:
        found = assessment.network(name, progress)
        is_unseen = name == "test" or (name == "validation" and not run.stops_early)
        parts[name] = PartScores(
            rows=len(getattr(dataset, name)),
            loss=assessment.loss(name, progress),
            network={target: each.scores for target, each in found.items()},
            trivial={target: assessment.trivial(name, target).scores for target in found},
            intervals={t: x.intervals for t, x in found.items() if is_unseen and x.intervals},
            tally=_tally(model, found),
        )
        first = next(iter(found.values())).answer
        if (
            name == "train"
            and not (first.features or model.plan.steps)
            and (np.abs(outputs_of(first)) < 1e150).all()
        ):
            background = background_of(model, dataset, outputs_of(first).mean(0), progress)
    progress()
    held = assessment.held_out(progress)
    ranges = {
        name: ConformalIntervals.of(x.answer.values, x.truth)
        for name, x in held.items()
        if not (x.answer.classes or x.answer.is_compound) and (abs(x.answer.values) < 1e150).all()
    }
    for name in ranges if "test" in parts else ():
        ranges[name] = ranges[name].tested(found[name].answer, found[name].truth)
    return Scorecard(
        parts=parts,
        sought={
            name: model.encoder.target(name).classes[positive_classes(shares)[0]]
            for name, shares in assessment.shares.items()
            if len(shares) == 2
        },
        cross_validation=assessment.cross_validation(progress),
        ranges=ranges,
        spreads={} if model.encoder.horizon else spreads_of(dataset),
        backtest=Backtest.of(assessment, progress) if model.encoder.horizon else None,
        forecast=own_forecast(assessment, progress) if model.encoder.horizon else None,
        shares={name: tuple(each.tolist()) for name, each in assessment.shares.items()},
        held_out=_tally(model, held),
        background=background,
        is_in_time=dataset.split.kind in ("time", "in_order"),
        is_grouped=dataset.split.kind == "group",
    )


def _tally(model: Model, found: dict[str, Scored]) -> Tally | None:
    if (code := model.two_classes) is None or (scored := found.get(code.column)) is None:
        return None
    cuts = [
        *model.priors.get(code.column, ()),
        *([model.threshold.chance] if model.threshold else ()),
    ]
    return Tally.of(scored.ranking(scored.label), cuts)
