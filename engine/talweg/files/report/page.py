"""The report's sections, in the order in which they are read."""

from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path

from talweg.analysis.decisions.answers import DRIFT_WARNING
from talweg.analysis.decisions.importance import importance
from talweg.analysis.decisions.thresholds import threshold_words
from talweg.analysis.diagnosis import diagnose
from talweg.analysis.evaluation.baselines import baselines
from talweg.analysis.evaluation.comparison import Evaluation, evaluate
from talweg.analysis.evaluation.metrics import (
    PREDICTOR_TITLES,
    SCORE_TITLES,
    Scores,
    range_text,
    score_text,
    spread_text,
)
from talweg.analysis.evaluation.scorecard import Scorecard, scorecard
from talweg.analysis.surface.survey import Survey, surfaces
from talweg.data import Dataset
from talweg.data.notes import Decision, ranked
from talweg.data.wording import counted, listed, quoted
from talweg.files.atomic import save_bytes
from talweg.files.outputs import HTML_OPENING
from talweg.files.project import KeptRun
from talweg.files.report import figures
from talweg.files.report.markup import Markup, items, joined, table, tag
from talweg.progress import Progress, no_progress, within
from talweg.training import Snapshot
from talweg.training.optimizers import OPTIMIZERS
from talweg.training.summary import summary

_ROWS = {"train": "training", "validation": "validation", "test": "test"}
_MOST_COLUMNS, _MOST_NOTES, _MOST_CLASSES, _WORST_ROWS, _FEW_ROWS = 40, 30, 12, 10, 100
_SPLITS = {
    "random": "at random, with the same mix of targets in each part",
    "group": "with all the rows of one {} in one part",
    "time": "by {}: the oldest train, and the latest test",
    "in_order": "in their order: the first train, and the last test",
}
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def save_report(
    run: KeptRun,
    dataset: Dataset | None,
    path: Path,
    progress: Progress = no_progress,
    *,
    rows: bool = False,
) -> None:
    """Without the data it holds what the project stores. With `rows` it lists the worst."""
    snapshot, card = run.snapshot, run.scores
    if card is None:
        assert dataset
        card = scorecard(snapshot, dataset, within(progress, 0, 0.1))
    targets = list(card.parts["train"].network)
    title = f"Predicting {', '.join(targets)}"
    style = Markup((files(__package__) / "style.css").read_text("utf-8"))
    head = [
        Markup(HTML_OPENING),
        Markup(f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'),
        Markup('<meta name="viewport" content="width=device-width">'),
        *(tag("title", title), tag("style", style), tag("h1", title)),
        tag(
            "p",
            f"{run.name}, trained on {snapshot.design.source.title}. Made with Talweg.",
            kind="aside",
        ),
    ]
    page = joined(
        [*head, *_sections(snapshot, card, dataset, targets, rows, progress), Markup("</html>\n")]
    )
    save_bytes(page.encode(errors="replace"), path)


def summary_html(run: Snapshot, card: Scorecard | None) -> str:
    """The graph and the scores alone, for a notebook."""
    tables = (
        [_scores_table(card, target, {}) for target in card.parts["train"].network] if card else []
    )
    graph = tag("div", figures.graph_figure(run.plan), style="background: #fff; padding: 6px")
    return str(tag("div", graph, tag("p", summary(run)), *tables))


def _sections(
    run: Snapshot,
    card: Scorecard,
    dataset: Dataset | None,
    targets: list[str],
    rows: bool,
    progress: Progress,
) -> Iterator[Markup]:
    part, judged = list(card.parts)[-1], dict[str, Evaluation]()
    if dataset:
        rivals = list(
            baselines(
                run.design,
                dataset,
                run.folds is not None,
                within(progress, 0.1, 0.3),
                last_only=True,
            )
        )
        for target in targets:
            judged[target] = evaluate(
                run, rivals, dataset, target, within(progress, 0.4, 0.2), [part]
            )[part]
    yield from (tag("p", _verdict(card, target, part), kind="lead") for target in targets)
    yield tag("h2", "Doubts")
    doubts = _doubts(run, card, dataset, judged, within(progress, 0.6, 0.1))
    yield items(doubts) if doubts else tag("p", "Talweg's checks found none.")
    yield tag("h2", "Scores")
    for target in targets:
        yield from _scores(run, card, target, judged.get(target))
    if dataset:
        model = run.model_for(dataset, part)
        found = importance(model, dataset, part, targets[0], within(progress, 0.7, 0.2))
        yield tag("h2", "What drives the answers")
        yield figures.drivers_figure(found)
        text = f"The {SCORE_TITLES[found.measure]} that is lost when one column is shuffled, on "
        text += (
            f"{found.rows:,} {_ROWS[part]} rows, with its 95% interval. It shows what the model "
        )
        text += "relies on, and not what causes what."
        if (count := len(found.names)) > figures.MOST_BARS:
            text += f" These are the first {figures.MOST_BARS} of {count:,}."
        yield tag("p", text, kind="aside")
    yield from _data(run, card, dataset)
    yield from _network(run, dataset, within(progress, 0.9, 0.1))
    if rows and dataset:
        worst = dict(list(judged[targets[0]].worst.columns.items())[:10])
        cells = zip(*(values[:_WORST_ROWS].tolist() for values in worst.values()), strict=True)
        spelled = ([x if isinstance(x, str) else f"{x:.6g}" for x in row] for row in cells)
        yield tag("h2", f"The {_ROWS[part]} rows that it gets most wrong")
        yield table([list(worst), *spelled], "words")


def _verdict(card: Scorecard, target: str, part: str) -> str:
    own = card.parts[part]
    name, value = next(iter(own.network[target].items()))
    pair = own.intervals.get(target, {}).get(name)
    return (
        f"On {counted(own.rows, f'{_ROWS[part]} row')}, the {SCORE_TITLES[name]} for "
        f"{quoted(target)} is "
        f"{score_text(name, value)}{f' (95% interval: {range_text(name, pair)})' if pair else ''}. "
        f"Guessing without the inputs gives {score_text(name, own.trivial[target].get(name))}."
    )


def _doubts(
    run: Snapshot,
    card: Scorecard,
    dataset: Dataset | None,
    judged: Mapping[str, Evaluation],
    progress: Progress,
) -> list[str]:
    part, last = list(card.parts.items())[-1]
    found = []
    if part != "test":
        found.append(f"No rows were set aside as a test, and scores on {_ROWS[part]} rows flatter.")
    elif last.rows < _FEW_ROWS:
        found.append(f"With only {counted(last.rows, 'test row')}, go by the intervals.")
    if not run.ending and run.epoch:
        found.append("Training was paused before its end.")
    found += [DRIFT_WARNING] if card.is_in_time and card.ranges else []
    if dataset is None:
        return [
            *found,
            "The table could not be had, so the baselines, drivers and checks are missing.",
        ]
    found += (leak.note for leak in dataset.roles.leaks)
    found += (f.message for f in diagnose(run, dataset, progress) if f.is_fault or f.fix)
    for target, evaluation in judged.items():
        name = next(iter(last.network[target]))
        low, high = last.intervals.get(target, {}).get(name, (0, float("inf")))
        for who, scored in evaluation.predictors.items():
            if (x := scored.scores[name]) is not None and (x < low if name == "rmse" else x > high):
                found.append(
                    f"{PREDICTOR_TITLES[who]} scores clearly better: {score_text(name, x)}."
                )
    return list(dict.fromkeys(found))


def _scores_table(card: Scorecard, target: str, others: Mapping[str, Scores]) -> Markup:
    part, own = list(card.parts.items())[-1]
    others = others or {"trivial": own.trivial[target]}
    folds, pairs = card.cross_validation.get(target, {}), own.intervals.get(target, {})
    beside = [who for who in PREDICTOR_TITLES if who in others and who != "network"]
    head = [f"{target}: {_ROWS[part]} rows", "Network", "95% interval"]
    lines = [
        [*head, *(PREDICTOR_TITLES[who] for who in beside), *(["Cross-validated"] if folds else ())]
    ]
    for name, value in own.network[target].items():
        line = [SCORE_TITLES[name], score_text(name, value), range_text(name, pairs.get(name))]
        line += (score_text(name, others[who].get(name)) for who in beside)
        lines.append([*line, *([spread_text(name, folds.get(name))] if folds else ())])
    return table(lines)


def _scores(
    run: Snapshot, card: Scorecard, target: str, judged: Evaluation | None
) -> Iterator[Markup]:
    yield _scores_table(
        card, target, {w: p.scores for w, p in judged.predictors.items()} if judged else {}
    )
    sought = (
        f"Precision and recall are of {quoted(card.sought[target])}. "
        if target in card.sought
        else ""
    )
    tools = "The boosted trees and the kernel SVM are scikit-learn's, untuned. "
    yield tag("p", sought, tools if judged else "", threshold_words(run.model()), kind="aside")
    if judged is None:
        return
    own, classes = judged.predictors["network"], judged.classes
    label = classes.index(judged.sought) if judged.sought else 0
    yield tag(
        "div", *figures.fit_figures(own, label, classes[label] if classes else target), kind="pair"
    )
    if own.counts is not None and len(classes) <= _MOST_CLASSES:
        lines = (
            [name, *(f"{n:,}" for n in row)] for name, row in zip(classes, own.counts, strict=True)
        )
        yield table([["True, and predicted as", *classes], *lines])


def _data(run: Snapshot, card: Scorecard, dataset: Dataset | None) -> Iterator[Markup]:
    yield tag("h2", "The data")
    inputs = run.encoder.inputs
    sizes = ", ".join(f"{own.rows:,} for {_ROWS[name]}" for name, own in card.parts.items())
    split = dataset.split if dataset else run.split
    way = (
        f" The rows were split {_SPLITS[split.kind].format(quoted(split.column or ''))}."
        if split
        else ""
    )
    folds = (
        " Each member validated on its own fold of the first two." if run.folds is not None else ""
    )
    yield tag("p", f"Rows: {sizes}.{way}{folds}")
    yield tag(
        "p",
        f"{counted(len(inputs), 'input')}: {listed((c.column for c in inputs), _MOST_COLUMNS)}.",
    )
    if dataset:
        # Other notes on the reading may quote a line of the file.
        decided = (note for note in dataset.table.notes if isinstance(note, Decision))
        yield items(ranked((*decided, *dataset.notes))[:_MOST_NOTES])


def _network(run: Snapshot, dataset: Dataset | None, progress: Progress) -> Iterator[Markup]:
    settings, schedule = run.settings, run.schedule
    each = f"{run.count} members, each with " if run.count > 1 else ""
    rate = f" at a rate of {schedule.learning_rate:g}" if settings.applies("learning_rate") else ""
    yield tag("h2", "The network")
    yield figures.graph_figure(run.plan)
    how = f"{OPTIMIZERS[settings.optimizer].title}{rate}, in batches of {schedule.batch_size:,}"
    yield tag("p", f"It has {each}{run.plan.size:,} weights, trained by {how}. {summary(run)}")
    pictures = [figures.curves_figure(run)] if run.epoch else []
    if dataset and run.epoch and run.plan.trainable:
        *_, surface = surfaces(
            Survey(run.member(0), run.member_data(dataset, 0)), [25], progress=progress
        )
        pictures.append(figures.surface_figure(surface))
    yield tag("div", *pictures, kind="pair")
