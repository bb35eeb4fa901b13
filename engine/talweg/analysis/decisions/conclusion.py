"""How good a model is, against what, and the chief doubt: what a manager would ask first."""

from collections.abc import Mapping, Sequence

import numpy as np

from talweg.analysis.decisions.answers import range_doubts
from talweg.analysis.decisions.forecasting.verdict import (
    backtest_doubts,
    forecast_conclusion,
    how_well_it_forecast,
)
from talweg.analysis.diagnosis import doubts_about
from talweg.analysis.diagnosis.finding import Finding
from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.baselines import baselines
from talweg.analysis.evaluation.metrics import (
    PART_WORDS,
    SCORE_TITLES,
    Scores,
    has_rare_class,
    range_text,
    score_text,
)
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.analysis.evaluation.scored import Scored
from talweg.progress import Progress, within
from talweg.training import Snapshot
from talweg.wording import counted, quoted

_FEW_ROWS = 100
_TOOLS = {
    "trees": "boosted trees",
    "svm": "a kernel SVM",
    "linear": "a linear model",
    "ngrams": "counts of n-grams",
}
_LOWER_IS_BETTER = "cost", "mae", "rmse", "nats"


def conclusion(
    run: Snapshot,
    card: Scorecard,
    target: str,
    beside: Mapping[str, Scored] | None = None,
    doubts: list[str] | None = None,
) -> str:
    """A model's quality in two or three sentences. `beside` has the baselines' scores, if known."""
    doubts = stored_doubts(run, card) if doubts is None else doubts
    if card.backtest:
        return f"{forecast_conclusion(card, target)} {_chief(doubts)}".strip()
    doubts = doubts if run.has_typed_loss else [*behind(card, target, beside or {}), *doubts]
    tools = _against_tools(card, target, beside or {})
    if tools and run.encoder.inputs[0].takes_photos:
        tools = f"{tools[:-1]} from the same pretrained features."
    sentences = how_good(run, card, target), tools
    return " ".join(filter(None, [*sentences, _chief(doubts) or _margin(card, target)]))


def side_by_side(assessment: Assessment, progress: Progress) -> dict[str, dict[str, Scored]]:
    """By target, every predictor on the last part. It trains the baselines, which takes a while."""
    run, dataset, stage = assessment.run, assessment.dataset, within(progress, 0, 0.7)
    has_costs, is_pooled = bool(run.threshold and run.threshold.costs), run.folds is not None
    others = list(baselines(run.design, dataset, is_pooled, stage, last_only=not has_costs))
    part, stage = assessment.parts[-1], within(progress, 0.7, 0.3)
    return {name: assessment.side_by_side(others, part, name, stage) for name in run.plan.targets}


def stored_doubts(run: Snapshot, card: Scorecard) -> list[str]:
    """The caveats about a run that need no table, the most serious first."""
    (part, last), found = card.last, []
    if run.ending == "diverged":
        found.append("Training diverged, so these are the best weights from before that.")
    elif not run.ending and run.epoch:
        found.append("Training was paused before its end.")
    if run.has_typed_loss:
        found.append(
            "It was trained on your own loss, so it does not aim for the best of these scores."
        )
    if card.backtest:
        return found + backtest_doubts(part, card.backtest)
    if part != "test":
        found.append(
            f"No rows were kept for a test, and scores on {PART_WORDS[part]} rows are too "
            "optimistic."
        )
    elif last.rows < _FEW_ROWS:
        found.append(f"With only {counted(last.rows, 'test row')}, the figures are rough.")
    found += range_doubts(card)
    if card.is_in_time:
        found.append("Later rows may drift further from the training rows than these did.")
    return found


def all_doubts(
    assessment: Assessment, card: Scorecard, findings: Sequence[Finding] | None = None
) -> list[str]:
    """All caveats about a run, with those that need the table. `findings` is a known diagnosis."""
    run, dataset = assessment.run, assessment.dataset
    causes = {"near_chance", "drift"}
    if not (run.threshold and run.threshold.costs):  # costs overrule a comparison by squared error
        causes.add("behind_linear")
    findings = doubts_about(run, dataset) if findings is None else findings
    found = (finding.message for finding in findings if finding.cause in causes)
    return [*(leak.note for leak in dataset.roles.leaks), *found, *stored_doubts(run, card)]


def _chief(doubts: list[str]) -> str:
    if not doubts:
        return ""
    first = doubts[0]
    return (
        f"The chief doubt: {first if first.startswith('Theta') else first[0].lower() + first[1:]}"
    )


def _measure(card: Scorecard, target: str) -> str:
    """The score that the conclusion goes by."""
    own = card.last[1].network[target]
    first = "auc" if card.is_provisional and not card.held_out and "auc" in own else next(iter(own))
    return "mae" if first == "rmse" else first


def how_good(run: Snapshot, card: Scorecard, target: str) -> str:
    """A sentence on the model's score, in the target's units or in costs, against no model."""
    if card.backtest:
        return how_well_it_forecast(card, target)
    (name, part), code = card.last, run.encoder.target(target)
    own, trivial = part.network[target], part.trivial[target]
    start = f"On {counted(part.rows, f'{PART_WORDS[name]} row')}, the model"
    if card.scored_run:
        start = "This model learned from all rows, so these are the earlier scores of "
        start += (
            f"{card.scored_run}. On its {counted(part.rows, f'{PART_WORDS[name]} row')}, that run"
        )
    if code.tokens:
        nats, right, blind = (
            score_text(n, x[n]) for x, n in ((own, "nats"), (own, "accuracy"), (trivial, "nats"))
        )
        return (
            f"{start} has a loss of {nats} nats a token and gets {right} of them right. Knowing "
            f"only how common each token is gives {blind}."
        )
    if not code.classes:
        misses = [
            score_text("mae", x.get(n)) for n in ("mae", "mae_with_wild") for x in (own, trivial)
        ]
        wild = f" ({misses[2]} against {misses[3]} with the outliers that were set aside)"
        return (
            f"{start} misses {quoted(target)} by {misses[0]} on average, against {misses[1]} for "
            f"always guessing the mean{wild if 'mae_with_wild' in own else ''}."
        )
    shares, cut = np.array(card.shares.get(target, ())), run.model().threshold_for(target)
    tally = part.tally if code == run.model().two_classes else None
    if tally and (cut or has_rare_class(shares)) and (ranking := tally.ranking()).is_mixed:
        label, (sought, others) = quoted(card.sought[target]), ranking.totals
        if cut and cut.costs:
            nothing, everyone = (score_text("cost", x) for x in ranking.totals * cut.costs)
            return (
                f"{start} makes mistakes that cost {score_text('cost', own['cost'])}, against "
                f"{nothing} for doing nothing and {everyone} for acting on every row."
            )
        hits, alarms = ranking.passing(cut.chance if cut else 0.5)
        return (
            f"{start} flags {hits + alarms:,} as {label} and so finds {hits:,} of the {sought:,} "
            f"real ones, where flagging as many at random would find "
            f"{(hits + alarms) * sought / (sought + others):,.0f}."
        )
    if (cut and cut.costs) or "accuracy" not in own:  # from an earlier release, without its table
        return (
            f"{start} ranks the rows with an AUC of {score_text('auc', own.get('auc'))}, against "
            "0.5 for guessing. Its scores at this threshold need the table."
        )
    commonest = quoted(code.classes[shares.argmax()]) if len(shares) else "the commonest class"
    return (
        f"{start} gets {quoted(target)} right {score_text('accuracy', own.get('accuracy'))} of the "
        f"time, against {score_text('accuracy', trivial.get('accuracy'))} for always answering "
        f"{commonest}."
    )


def _best(name: str, found: Mapping[str, Scores]) -> tuple[str, float]:
    sign = 1 if name in _LOWER_IS_BETTER else -1
    known = [(who, score) for who, each in found.items() if (score := each.get(name)) is not None]
    return min(known, key=lambda pair: sign * pair[1], default=("", 0))


def _tools(beside: Mapping[str, Scored]) -> dict[str, Scores]:
    return {title: beside[who].scores for who, title in _TOOLS.items() if who in beside}


def _against_tools(card: Scorecard, target: str, beside: Mapping[str, Scored]) -> str:
    name = _measure(card, target)
    (tool, score), own = _best(name, _tools(beside)), card.last[1].network[target][name]
    if not tool:
        return ""
    verb = {"cost": "costs", "mae": "misses by", "accuracy": "gets", "nats": "gives"}.get(name, "")
    said = f"{verb} {score_text(name, score)}"
    if not verb:
        said = f"ranks the rows with an AUC of {score_text(name, score)}, against the model's "
        said += score_text(name, own)
    return f"The best of the usual tools that were tried, {tool}, {said}."


def behind(card: Scorecard, target: str, beside: Mapping[str, Scored]) -> list[str]:
    """A warning, if a baseline's score is better than the network's whole confidence interval."""
    name = _measure(card, target)
    who, score = _best(name, _tools(beside) | {"ignoring the inputs": card.last[1].trivial[target]})
    if not (who and (pair := card.last[1].intervals.get(target, {}).get(name))):
        return []
    is_better = score < pair[0] if name in _LOWER_IS_BETTER else score > pair[1]
    return [f"The model does clearly worse than {who}."] if is_better else []


def _margin(card: Scorecard, target: str) -> str:
    name = _measure(card, target)
    if (pair := card.last[1].intervals.get(target, {}).get(name)) is None:
        return ""
    what = {"mae": "mean absolute error", "nats": "loss"}.get(name, SCORE_TITLES[name])
    ends = range_text(name, pair)
    return f"On other rows like these, the model's {what} could be anywhere from {ends}."
