"""The report's sections, in the order in which they are read."""

from collections.abc import Iterator, Mapping
from importlib.resources import files
from itertools import islice
from pathlib import Path

import numpy as np

from talweg.analysis.decisions.conclusion import (
    all_doubts,
    behind,
    conclusion,
    side_by_side,
    stored_doubts,
)
from talweg.analysis.decisions.gains import USUAL_SHARES, gains
from talweg.analysis.decisions.importance import importance_of
from talweg.analysis.decisions.thresholds import threshold_words
from talweg.analysis.decisions.what_if import dependence
from talweg.analysis.diagnosis import diagnose
from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.metrics import (
    PART_WORDS,
    SCORE_TITLES,
    Scores,
    predictor_titles,
    range_text,
    score_text,
    spread_text,
)
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.analysis.evaluation.scored import Scored
from talweg.analysis.evaluation.worst_rows import worst_rows
from talweg.analysis.media.key_words import key_words
from talweg.analysis.surface.survey import Survey, surfaces
from talweg.data import Dataset
from talweg.files.atomic import save_bytes
from talweg.files.markup import Markup, items, joined, table, tag
from talweg.files.outputs import HTML_OPENING
from talweg.files.project import KeptRun
from talweg.files.report import figures
from talweg.files.report.forecast import forecast_section
from talweg.pretrained import PretrainedEncoding
from talweg.progress import Progress, no_progress, within
from talweg.training import Snapshot
from talweg.training.optimizers import OPTIMIZERS
from talweg.training.rows import member_data
from talweg.training.summary import summary
from talweg.wording import counted, listed, quoted

_MOST_COLUMNS, _MOST_CLASSES, _WORST_ROWS, _MAIN_DRIVERS = 40, 12, 10, 6
_KEY_WORDS = 15
_FEWEST_NAMED = 5
_SPLITS = {
    "random": "at random, with the same mix of targets in each part",
    "group": "with all the rows of one {} in one part",
    "time": "by {}: the oldest are for training, and the latest for testing",
    "in_order": "in their order, with the first for training and the last for testing",
}
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def save_report(
    run: KeptRun,
    assessment: Assessment | None,
    path: Path,
    progress: Progress = no_progress,
    *,
    rows: bool = False,
) -> None:
    """Writes the HTML report. Without an assessment, it holds only what the project stores.

    With `rows`, it lists the rows with the largest errors.
    """
    snapshot, card = run.snapshot, run.scores
    assert card
    targets = list(card.parts["train"].network)
    title = f"{'Forecasting' if card.backtest else 'Predicting'} {', '.join(targets)}"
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
        [
            *head,
            *_sections(snapshot, card, assessment, targets, rows, progress),
            Markup("</html>\n"),
        ]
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
    assessment: Assessment | None,
    targets: list[str],
    rows: bool,
    progress: Progress,
) -> Iterator[Markup]:
    part, judged = card.last[0], dict[str, dict[str, Scored]]()
    doubts = all_doubts(assessment, card) if assessment else stored_doubts(run, card)
    if assessment:
        scored, dataset = assessment.run, assessment.dataset
        judged = side_by_side(assessment, within(progress, 0, 0.6))
    for target in targets:
        yield tag("p", conclusion(run, card, target, judged.get(target), doubts), kind="lead")
    if card.backtest:
        yield from forecast_section(run, card, assessment)
    if assessment:
        yield from _whom_to_act_on(judged[targets[0]]["network"], part)
        if not (run.plan.heads[0].is_sequence or card.backtest):
            yield from _drivers(assessment, targets[0], within(progress, 0.6, 0.2))
        findings = diagnose(scored, dataset, within(progress, 0.8, 0.1))
        doubts += (
            f.message for f in findings if f.fix or (f.is_fault and f.cause != "behind_linear")
        )
    else:
        doubts.append("The table was not found, so the baselines, drivers and checks are missing.")
    doubts = [*(x for name in targets for x in behind(card, name, judged.get(name, {}))), *doubts]
    yield tag("h2", "Doubts")
    yield items(dict.fromkeys(doubts)) if doubts else tag("p", "Talweg's checks found none.")
    yield tag("h2", "Scores")
    if card.scored_run:
        text = (
            f"The scores, the split{' and the training' if assessment else ''} below are those of "
        )
        text += f"{card.scored_run}. "
        text += f"The final model then trained for {counted(run.epoch, 'epoch')} on all rows."
        yield tag("p", text)
    for target in targets:
        yield from _scores(run, card, target, judged.get(target, {}))
    trained, its_data = (assessment.run, assessment.dataset) if assessment else (run, None)
    yield from _data(trained, its_data, card)
    if rows and assessment:
        found = worst_rows(dataset, judged[targets[0]]["network"], only_inputs=True)
        worst = dict(list(found.columns.items())[:10])
        cells = zip(*(values[:_WORST_ROWS].tolist() for values in worst.values()), strict=True)
        spelled = ([x if isinstance(x, str) else f"{x:.6g}" for x in row] for row in cells)
        yield tag("h2", f"The {PART_WORDS[part]} rows that it gets most wrong")
        yield table([list(worst), *spelled], "words")
    yield from _network(trained, its_data, within(progress, 0.9, 0.1))


def _whom_to_act_on(scored: Scored, part: str) -> Iterator[Markup]:
    if len(scored.shares) != 2 or not scored.rankings:
        return
    name = scored.answer.classes[scored.label]
    found = gains(scored, np.unique(np.ceil(np.multiply(USUAL_SHARES, len(scored.part)))))
    titles = {"top": "The top", "caught": "Caught", "by_chance": "By chance", "cost": "Cost"}
    shown = {title: found[key].tolist() for key, title in titles.items() if key in found}
    lines = ([f"{x:,.0f}" for x in line] for line in zip(*shown.values(), strict=True))
    yield tag("h2", "Whom to act on")
    text = f"The {len(scored.part):,} {PART_WORDS[part]} rows, by their probability of "
    text += f"{quoted(name)}."
    words = tag("div", tag("p", text), table([list(shown), *lines]))
    yield tag("div", figures.gains_figure(gains(scored), name), words, kind="pair")


def _drivers(assessment: Assessment, target: str, progress: Progress) -> Iterator[Markup]:
    if assessment.run.encoder.inputs[0].takes_photos:
        return
    found = importance_of(assessment, target, within(progress, 0, 0.8))
    yield tag("h2", "What drives the answers")
    yield figures.drivers_figure(found)
    text = (
        f"The {SCORE_TITLES[found.measure]} that is lost when one column is shuffled, on "
        f"{found.rows:,} {PART_WORDS[assessment.parts[-1]]} rows, with its 95% interval. It shows "
        "what the model relies on, and not what causes what."
    )
    if (count := len(found.names)) > figures.MOST_BARS:
        text += f" These are the first {figures.MOST_BARS} of {count:,}."
    yield tag("p", text, kind="aside")
    if assessment.run.plan.rebuilds:
        return
    if any(code.is_text for code in assessment.run.encoder.inputs):
        words = key_words(assessment.run.model(), assessment.dataset, target)
        lines = ([*names, f"{effect:+.3g}"] for *names, effect in zip(*words.values(), strict=True))
        yield tag("h2", "The words that matter most")
        yield table([["Column", "Word", "Toward", "Effect"], *islice(lines, _KEY_WORDS)])
        text = (
            "A word's effect is what it adds to the predicted number, or to the log-odds of a "
            "class."
        )
        yield tag("p", text, kind="aside")
    model, names = assessment.run.model(), found.names[:_MAIN_DRIVERS].tolist()
    curves = dependence(model, assessment.dataset, target, names, within(progress, 0.8, 0.2))
    if curves.slices:
        yield tag("h2", "Which way")
        yield tag(
            "div", *(figures.dependence_figure(curves, x) for x in curves.slices), kind="pair"
        )
        text = f"The predicted {curves.subject}, on average, if every row had that value."
        yield tag("p", text, kind="aside")


def _scores_table(card: Scorecard, target: str, others: Mapping[str, Scores]) -> Markup:
    part, own = card.last
    stored = {"theta": card.backtest.theta} if card.backtest else {}
    others = others or stored | {"trivial": own.trivial[target]}
    folds, pairs = card.cross_validation.get(target, {}), own.intervals.get(target, {})
    beside = predictor_titles(others.keys() - {"network"})
    head = [f"{target}: {PART_WORDS[part]} rows", "Network", *(["95% interval"] if pairs else ())]
    lines = [[*head, *beside.values(), *(["Cross-validated"] if folds else ())]]
    for name, value in own.network[target].items():
        line = [SCORE_TITLES[name], score_text(name, value)]
        line += [range_text(name, pairs.get(name))] if pairs else ()
        line += (score_text(name, others[who].get(name)) for who in beside)
        lines.append([*line, *([spread_text(name, folds.get(name))] if folds else ())])
    return table(lines)


def _scores(
    run: Snapshot, card: Scorecard, target: str, judged: Mapping[str, Scored]
) -> Iterator[Markup]:
    yield _scores_table(card, target, {who: each.scores for who, each in judged.items()})
    sought = (
        f"Precision and recall are of {quoted(card.sought[target])}. "
        if target in card.sought
        else ""
    )
    sought += "The trivial forecast is the same as last season. " * bool(card.backtest)
    tools = "The boosted trees and the kernel SVM are scikit-learn's, untuned. "
    if run.threshold and run.threshold.costs:
        tools += "Each baseline uses the threshold that gives it the lowest cost. "
    yield tag(
        "p", sought, tools if "trees" in judged else "", threshold_words(run.model()), kind="aside"
    )
    if not judged or judged["network"].answer.code.tokens or card.backtest:
        return
    own, classes = judged["network"], judged["network"].answer.classes
    label = own.label if len(classes) == 2 else int(np.argmax([*own.shares, 0]))
    yield tag(
        "div", *figures.fit_figures(own, label, classes[label] if classes else target), kind="pair"
    )
    # A class of a few rows may be a person's name.
    are_common = classes and (own.shares * card.parts["train"].rows).min() >= _FEWEST_NAMED
    if own.counts is not None and are_common and len(classes) <= _MOST_CLASSES:
        lines = (
            [name, *(f"{n:,}" for n in row)] for name, row in zip(classes, own.counts, strict=True)
        )
        yield table([["True, and predicted as", *classes], *lines])


def _data(run: Snapshot, dataset: Dataset | None, card: Scorecard) -> Iterator[Markup]:
    """The section on the data. It does not reuse the table's notes, since those quote cells."""
    yield tag("h2", "The data")
    inputs = run.encoder.inputs
    names = [name for code in inputs for name in code.columns_read]
    sizes = ", ".join(f"{own.rows:,} for {PART_WORDS[name]}" for name, own in card.parts.items())
    split = dataset.split if dataset else run.split
    way = (
        f" The rows were split {_SPLITS[split.kind].format(quoted(split.column or ''))}."
        if split
        else ""
    )
    folds = (
        " The training and validation rows were pooled, and each member was validated on its own "
        "fold."
        if run.folds is not None
        else ""
    )
    yield tag("p", f"{run.encoder.example.title()}s: {sizes}.{way}{folds}")
    yield tag("p", f"{counted(len(names), 'input')}: {listed(names, _MOST_COLUMNS)}.")
    for code in inputs:
        if isinstance(code, PretrainedEncoding):
            tuned = f"{counted(code.unfrozen, 'block')} fine-tuned" if code.unfrozen else "frozen"
            yield tag(
                "p", f"The pretrained {code.model.title} reads {quoted(code.column)}, {tuned}."
            )
    if dataset:
        reasons: dict[str, list[str]] = {}
        for name, reason in dataset.roles.left_out.items():
            reasons.setdefault(reason, []).append(name)
        facts = [f"Left out {listed(own, _MOST_COLUMNS)}: {x}." for x, own in reasons.items()]
        if wild := len(dataset.outlier_rows):
            facts.append(f"Set aside {counted(wild, 'row')} with a target far from all others.")
        if unused := int((dataset.split.parts < 0).sum()) - wild:
            facts.append(
                f"Left out {counted(unused, 'row')} without a target, or in no part of the split."
            )
        if logged := [code.column for code in inputs if getattr(code, "log", None)]:
            facts.append(f"Put {listed(logged, _MOST_COLUMNS)} on a log scale.")
        yield items(facts)


def _network(run: Snapshot, dataset: Dataset | None, progress: Progress) -> Iterator[Markup]:
    settings, schedule = run.settings, run.schedule
    each = f"{run.count} members, each with " if run.count > 1 else ""
    rate = f" at a rate of {schedule.learning_rate:g}" if settings.applies("learning_rate") else ""
    yield tag("h2", "Appendix: the network and its training")
    yield figures.graph_figure(run.plan)
    how = f"{OPTIMIZERS[settings.optimizer].title}{rate}, in batches of {schedule.batch_size:,}"
    yield tag("p", f"It has {each}{run.plan.size:,} weights, trained by {how}. {summary(run)}")
    pictures = [figures.curves_figure(run)] if run.epoch else []
    if dataset and run.epoch and run.plan.trainable:
        *_, surface = surfaces(
            Survey(run.member(0), member_data(run, dataset, 0)), [25], progress=progress
        )
        pictures.append(figures.surface_figure(surface))
    yield tag("div", *pictures, kind="pair")
