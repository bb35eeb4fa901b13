"""What `talweg train` prints at the end."""

from talweg.analysis.decisions.conclusion import all_doubts, conclusion
from talweg.analysis.diagnosis import diagnose
from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.backtest import Backtest
from talweg.analysis.evaluation.metrics import (
    PARTS,
    SCORE_TITLES,
    range_text,
    score_text,
    spread_text,
)
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.data import Dataset
from talweg.training import Snapshot
from talweg.training.summary import summary
from talweg.wording import quoted
from talweg_app.cli.terminal import note, plain, print_json, print_table


def report(
    snapshot: Snapshot,
    dataset: Dataset | None,
    card: Scorecard,
    more: dict[str, object],
    *,
    as_json: bool,
) -> None:
    """Prints the outcome of training. A final model has no `dataset` to be diagnosed on."""
    findings, first = diagnose(snapshot, dataset) if dataset else (), snapshot.plan.heads[0]
    split = dataset.split if dataset else snapshot.split
    code = snapshot.encoder.target(first.targets[0])
    targets = list(card.parts["train"].network)
    if not as_json:
        if snapshot.epoch and not first.rebuilds:
            doubts = all_doubts(Assessment(snapshot, dataset), card, findings) if dataset else None
            for target in targets:
                print(plain(conclusion(snapshot, card, target, None, doubts)))
        print(summary(snapshot))
        for finding in findings:
            print(plain(finding.message + (f" Fix: {finding.fix.title}." if finding.fix else "")))
        for target in targets:
            print()
            _print_scores(card, target, "total loss" if len(targets) > 1 else "loss")
        return
    note(summary(snapshot))
    parts = card.parts.items()
    print_json(
        {
            "task": "forecast" if code.horizon else "generate" if code.is_next else code.task,
            "epochs": snapshot.epoch,
            "best_epoch": snapshot.kept.epoch,
            "ending": snapshot.ending or "interrupted",
            "parameters": snapshot.last.weights.size,
            "members": snapshot.count,
            "split": split and {"kind": split.kind, "column": split.column},
            "inputs": [name for code in snapshot.encoder.inputs for name in code.columns_read],
            **dict.fromkeys(PARTS),
            **{name: {"loss": part.loss, **part.network[targets[0]]} for name, part in parts},
            "intervals": {
                n: p.intervals[targets[0]] for n, p in parts if targets[0] in p.intervals
            },
            "cross_validation": {
                name: {"mean": mean, "spread": spread}
                for name, (mean, spread) in card.cross_validation.get(targets[0], {}).items()
            },
            "trivial": {name: part.trivial[targets[0]] for name, part in parts},
            "targets": {t: {name: part.network[t] for name, part in parts} for t in targets},
            "diagnosis": [finding.record for finding in findings],
            **(_backtest(card.backtest, code.horizon) if card.backtest else {}),
            **({"scored_run": card.scored_run} if card.scored_run else {}),
            **more,
        }
    )


def _backtest(past: Backtest, horizon: int) -> dict[str, object]:
    return {"horizon": horizon, "backtest": past.model_dump(exclude={"ranges"})}


def _print_scores(card: Scorecard, target: str, loss_title: str) -> None:
    last_name, last = card.last
    names = list(last.network[target])
    rows = [[target, *(SCORE_TITLES[name] for name in names), loss_title]]
    for title, part in card.parts.items():
        figures = (score_text(name, part.network[target].get(name)) for name in names)
        rows.append([title, *figures, score_text("loss", part.loss)])
        if title == "validation" and (spreads := card.cross_validation.get(target)):
            rows.append(["cross-validated", *(spread_text(n, spreads.get(n)) for n in names), ""])
    if ranges := last.intervals.get(target):
        rows.append(
            [f"{last_name}, 95% interval", *(range_text(n, ranges.get(n)) for n in names), ""]
        )
    others = {"trivial model": last.trivial[target]}
    if card.backtest:
        others = {"Theta": card.backtest.theta, "as last season": last.trivial[target]}
    for who, scores in others.items():
        rows.append([f"{last_name}, {who}", *(score_text(n, scores[n]) for n in names), ""])
    print_table(rows)
    if target in card.sought:
        print(plain(f"Precision and recall are of the class {quoted(card.sought[target])}."))
