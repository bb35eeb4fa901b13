"""How good a model is, against what, and the chief doubt: what a manager would ask first."""

from collections.abc import Mapping

import numpy as np

from talweg.analysis.decisions.answers import DRIFT_WARNING
from talweg.analysis.diagnosis import doubts_about
from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.metrics import (
    PART_WORDS,
    SCORE_TITLES,
    has_rare_class,
    range_text,
    score_text,
)
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.analysis.evaluation.scored import Scored
from talweg.data.wording import counted, quoted
from talweg.training import Snapshot

_FEW_ROWS = 100
_TOOLS = {"trees": "boosted trees", "svm": "a kernel SVM", "linear": "a linear model"}
_LOWER_IS_BETTER = "cost", "mae", "rmse"


def conclusion(
    run: Snapshot,
    card: Scorecard,
    target: str,
    beside: Mapping[str, Scored] | None = None,
    doubts: list[str] | None = None,
) -> str:
    """Two or three sentences. `beside` are the predictors on the last part, if they are known."""
    doubts = stored_doubts(run, card) if doubts is None else doubts
    doubts = [*_behind(card, target, beside or {}), *doubts]
    sentences = how_good(run, card, target), _against_tools(card, target, beside or {})
    return " ".join(filter(None, [*sentences, _chief(doubts) or _margin(card, target)]))


def stored_doubts(run: Snapshot, card: Scorecard) -> list[str]:
    """Those that need no table, the gravest first."""
    (part, last), found = card.last, []
    if run.ending == "diverged":
        found.append("Training diverged, so these are the best weights from before that.")
    elif not run.ending and run.epoch:
        found.append("Training was paused before its end.")
    if part != "test":
        found.append(
            f"No rows were kept for a test, and scores on {PART_WORDS[part]} rows flatter."
        )
    elif last.rows < _FEW_ROWS:
        found.append(f"With only {counted(last.rows, 'test row')}, the figures are rough.")
    if card.is_in_time:
        found.append(DRIFT_WARNING if card.ranges else "Later rows may drift from these.")
    return found


def all_doubts(assessment: Assessment, card: Scorecard) -> list[str]:
    """With those that the table shows. Costs overrule a comparison by squared error."""
    run, dataset = assessment.run, assessment.dataset
    has_costs = run.threshold and run.threshold.costs
    findings = [
        f for f in doubts_about(run, dataset) if not (has_costs and f.cause == "behind_linear")
    ]
    leaks = (leak.note for leak in dataset.roles.leaks)
    return [*leaks, *(finding.message for finding in findings), *stored_doubts(run, card)]


def _chief(doubts: list[str]) -> str:
    return f"The chief doubt: {doubts[0][0].lower()}{doubts[0][1:]}" if doubts else ""


def _measure(card: Scorecard, target: str) -> str:
    """The score that the conclusion goes by."""
    first = next(iter(card.last[1].network[target]))
    return "mae" if first == "rmse" else first


def how_good(run: Snapshot, card: Scorecard, target: str) -> str:
    """In the target's own units or in costs, against doing without a model."""
    (name, part), code = card.last, run.encoder.target(target)
    own, trivial = part.network[target], part.trivial[target]
    start = f"On {counted(part.rows, f'{PART_WORDS[name]} row')}, the model"
    if card.scored_run:
        start = "This model learned from all rows, so these are the earlier scores of "
        start += (
            f"{card.scored_run}. On its {counted(part.rows, f'{PART_WORDS[name]} row')}, that run"
        )
    if not code.classes:
        wild = own.get("mae_with_wild")
        more = (
            f" ({score_text('mae', wild)} with the wild rows that were set aside)" if wild else ""
        )
        return (
            f"{start} misses {quoted(target)} by {score_text('mae', own['mae'])} on average{more}, "
            f"against {score_text('mae', trivial['mae'])} for always guessing the mean."
        )
    shares, cut = np.array(card.shares.get(target, ())), run.model().cut_for(target)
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
    commonest = quoted(code.classes[shares.argmax()]) if len(shares) else "the commonest class"
    return (
        f"{start} gets {quoted(target)} right {score_text('accuracy', own.get('accuracy'))} of the "
        f"time, against {score_text('accuracy', trivial.get('accuracy'))} for always answering "
        f"{commonest}."
    )


def _best(name: str, beside: Mapping[str, Scored], among: Mapping[str, str]) -> tuple[str, float]:
    sign = 1 if name in _LOWER_IS_BETTER else -1
    found = ((who, beside[who].scores.get(name)) for who in among if who in beside)
    known = [(among[who], score) for who, score in found if score is not None]
    return min(known, key=lambda pair: sign * pair[1], default=("", 0))


def _against_tools(card: Scorecard, target: str, beside: Mapping[str, Scored]) -> str:
    name = _measure(card, target)
    (tool, score), own = _best(name, beside, _TOOLS), card.last[1].network[target][name]
    if not tool:
        return ""
    verb = {"cost": "costs", "mae": "misses by", "accuracy": "gets"}.get(name, "")
    said = f"{verb} {score_text(name, score)}"
    if not verb:
        said = f"ranks the rows with an AUC of {score_text(name, score)}, against the model's "
        said += score_text(name, own)
    return f"The best of the usual tools, {tool}, {said}."


def _behind(card: Scorecard, target: str, beside: Mapping[str, Scored]) -> list[str]:
    """If another predictor is better than the whole of the network's interval."""
    name = _measure(card, target)
    who, score = _best(name, beside, _TOOLS | {"trivial": "ignoring the inputs"})
    if not (who and (pair := card.last[1].intervals.get(target, {}).get(name))):
        return []
    is_better = score < pair[0] if name in _LOWER_IS_BETTER else score > pair[1]
    return [f"It does clearly worse than {who}."] if is_better else []


def _margin(card: Scorecard, target: str) -> str:
    name = _measure(card, target)
    if (pair := card.last[1].intervals.get(target, {}).get(name)) is None:
        return ""
    what = "average miss" if name == "mae" else SCORE_TITLES[name]
    return f"On other rows like these, its {what} could be anywhere from {range_text(name, pair)}."
