"""What `talweg train` prints at the end."""

from talweg.analysis.diagnosis import diagnose
from talweg.analysis.metrics import PARTS, SCORE_TITLES, Scores, part_scores
from talweg.data import Dataset
from talweg.training import Snapshot
from talweg_app.cli.terminal import note, plain, print_json, print_table


def report(snapshot: Snapshot, dataset: Dataset, *, as_json: bool) -> None:
    first = snapshot.plan.heads[0]
    by_target: dict[str, dict[str, Scores]] = {}
    parts: dict[str, Scores | None] = dict.fromkeys(PARTS)
    for name in PARTS:
        if len(part := getattr(dataset, name)):
            loss, scores = part_scores(snapshot, dataset, part)
            parts[name] = {"loss": loss, **scores[first.targets[0]]}
            for target, figures in scores.items():
                by_target.setdefault(target, {})[name] = figures
    findings = diagnose(snapshot, dataset)
    if not as_json:
        print(snapshot.summary())
        for finding in findings:
            print(plain(finding.message + (f" Fix: {finding.fix.title}." if finding.fix else "")))
        titles = SCORE_TITLES | ({"loss": "total loss"} if len(by_target) > 1 else {})
        for target, rows in by_target.items():
            table = {part: {"loss": (parts[part] or {})["loss"], **rows[part]} for part in rows}
            print()
            print_table(
                [[target, *(titles[name] for name in table["train"])]]
                + [
                    [part, *("-" if x is None else f"{x:.4g}" for x in figures.values())]
                    for part, figures in table.items()
                ]
            )
        return
    note(snapshot.summary())
    print_json(
        {
            "task": "classify" if first.classes else "regress",
            "epochs": snapshot.epoch,
            "best_epoch": snapshot.kept.epoch,
            "ending": snapshot.ending or "interrupted",
            "parameters": snapshot.plan.size,
            **parts,
            "targets": by_target,
            "diagnosis": [{"cause": f.cause, "message": f.message} for f in findings],
        }
    )
