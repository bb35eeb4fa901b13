"""talweg evaluate"""

from argparse import Namespace

from talweg.analysis.decisions.gains import gains, top_words
from talweg.analysis.decisions.new_rows import drift_words
from talweg.analysis.evaluation.metrics import SCORE_TITLES, Scores, range_text, score_text
from talweg.analysis.evaluation.scored import Scored
from talweg.analysis.evaluation.uncertainty import Pairs
from talweg.data.notes import ranked
from talweg.files import open_project
from talweg.files.kept_model import KeptModel, rows_for
from talweg.progress_bar import ProgressBar
from talweg.wording import counted
from talweg_app.cli import options
from talweg_app.cli.terminal import note, plain, print_json, print_table
from talweg_app.shipped import network_path


def run(arguments: Namespace) -> int:
    kept = KeptModel(open_project(arguments.network), arguments.run)
    if arguments.source is None:
        options.refuse_given(arguments, ("beside", "threshold", *options.READING), "needs DATA.")
        part, target = kept.test_scores(), kept.model.plan.heads[0].targets[0]
        found, ranges = {"loss": part.loss, **part.network[target]}, part.intervals.get(target, {})
        earner, top = kept.card().scored_run, None if arguments.top is None else kept.scored()
        if arguments.json:
            more = _top(top, arguments.top) | ({"scored_run": earner} if earner else {})
            print_json({**found, "rows": part.rows, "intervals": ranges, **more})
            return 0
        with ProgressBar() as bar:
            words = kept.conclusion(target, bar)
        print(plain(words))
        _print(f"{part.rows:,} test rows", {earner or kept.run.name: (found, ranges)})
        if top:
            print(plain(top_words(top, arguments.top)))
        return 0
    models, verdicts, source = {kept.run.name: kept}, {}, options.source_from(arguments)
    if path := arguments.beside and network_path(arguments.beside):
        models[arguments.beside] = KeptModel(open_project(path))
    elif arguments.beside:
        other = KeptModel(kept.project, arguments.beside)
        models[other.run.name] = other
    for name, each in models.items():
        with ProgressBar() as bar:
            table = rows_for(each.run.snapshot, source, bar)
            verdicts[name] = each.judge(table, arguments.threshold, bar)
        note(*ranked((*(table.notes if each is kept else ()), *verdicts[name].notes)))
    own, *others = verdicts.values()
    gap = own.scored.gap_to(others[0].scored) if others else None
    if arguments.json:
        drift = [each._asdict() for each in own.drifts]
        more = {"beside": others[0].scores, "differs": bool(gap and gap.is_clear)} if others else {}
        print_json(
            {
                **own.scores,
                "rows": len(own.scored.part),
                "intervals": own.scored.intervals,
                **_top(own.scored, arguments.top),
                "drift": drift,
                **more,
            }
        )
        return 0
    columns = {name: (each.scores, each.scored.intervals) for name, each in verdicts.items()}
    _print(counted(len(own.scored.part), "row"), columns)
    if arguments.top is not None:
        print(plain(top_words(own.scored, arguments.top)))
    if gap:
        print(plain(gap.words(kept.run.name, list(models)[-1], "these rows")))
    if kept.run.scores:
        print(plain(drift_words(own.drifts)))
    return 0


def _top(scored: Scored | None, count: int | None) -> dict[str, object]:
    if scored is None or count is None:
        return {}
    return {"top": {name: values.item() for name, values in gains(scored, [count]).items()}}


def _print(title: str, found: dict[str, tuple[Scores, Pairs]]) -> None:
    rows = [[title, *(cell for name in found for cell in (name, "95% interval"))]]
    for score in next(iter(found.values()))[0]:
        cells = (
            (score_text(score, scores.get(score)), range_text(score, ranges.get(score)))
            for scores, ranges in found.values()
        )
        rows.append([SCORE_TITLES[score], *(cell for pair in cells for cell in pair)])
    print_table(rows)
