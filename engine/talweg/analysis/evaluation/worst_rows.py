"""The rows that a network gets most wrong."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from talweg.analysis.evaluation.metrics import token_totals, truth_of
from talweg.analysis.evaluation.scored import Scored
from talweg.analysis.images import pictures_at, pictures_of
from talweg.data import Column, Dataset, Part
from talweg.progress import Progress
from talweg.training.predictor import Predictor
from talweg.values import Array

_MOST_ROWS = 100
_MOST_COLUMNS = 100
_DOUBTFUL = 10  # times as likely as the label


@dataclass(frozen=True, eq=False)
class WorstRows:
    """The worst-predicted rows, by the true class's probability or the size of the residual."""

    columns: dict[str, Array]  # row (from 1), actual, predicted, how far off; then the inputs
    images: Array | None  # as from `pictures_of`


def worst_rows(dataset: Dataset, scored: Scored, *, only_inputs: bool = False) -> WorstRows:
    """The rows that some answers miss the most, with all their columns or only those in use."""
    part, answer, truth = scored.part, scored.answer, scored.truth
    if answer.features:
        miss = np.sqrt(answer.squared_errors(truth))
        chosen = np.argsort(-miss, kind="stable")[:_MOST_ROWS]
        images = pictures_of(dataset.encoder, truth[chosen]) if dataset.encoder.picture else None
        return WorstRows({"row": part.rows[chosen] + 1, "RMSE": miss[chosen]}, images)
    if answer.code.horizon:  # each window by the period that it misses most
        misses = np.nan_to_num(np.abs(truth - answer.values))
        chosen = np.argsort(-misses.max(1), kind="stable")[:_MOST_ROWS]
        ahead, columns = misses[chosen].argmax(1), dict[str, Array]()
        for name in dataset.encoder.inputs[0].columns_read:
            columns |= _cells(dataset.table.column(name), part.rows[chosen])
        time = dataset.encoder.inputs[0].column
        columns = {f"forecast at {n}" if n == time else n: cells for n, cells in columns.items()}
        found = {"actual": truth[chosen, ahead], "predicted": answer.values[chosen, ahead]}
        return WorstRows(columns | {"periods later": ahead + 1} | found, None)
    if answer.code.tokens:
        totals, counts = token_totals(answer, truth)["nats"]
        measure, miss = "nats a token", totals / counts.clip(1)
        chosen = np.argsort(-miss, kind="stable")[:_MOST_ROWS]
    elif answer.probabilities is None:
        measure, miss = "residual", truth - answer.values
        chosen = np.argsort(-np.abs(miss), kind="stable")[:_MOST_ROWS]
    else:
        measure, miss = "chance of actual", answer.probabilities[np.arange(len(truth)), truth]
        chosen = np.argsort(miss, kind="stable")[:_MOST_ROWS]
    columns = _listed(dataset, scored, chosen, {measure: miss[chosen]}, only_inputs=only_inputs)
    has_pictures = dataset.encoder.takes_pictures
    return WorstRows(columns, pictures_at(dataset, part, chosen) if has_pictures else None)


def doubtful_labels(dataset: Dataset, held_out: Sequence[Scored]) -> WorstRows:
    """The rows whose class is likely to be wrong, judged by models that did not learn from them.

    A row is listed if another class is far likelier than its own, also allowing for their shares.
    """
    found, parts = [], []
    for scored in held_out:
        truth, chances = scored.truth, scored.answer.probabilities
        assert chances is not None
        own, shares = chances[np.arange(len(truth)), truth], scored.shares.clip(1e-9)
        allowance = np.maximum(1, shares[chances.argmax(1)] / shares[truth])
        chosen = np.flatnonzero(chances.max(1) > _DOUBTFUL * allowance * own)
        found.append(_listed(dataset, scored, chosen, {"chance of actual": own[chosen]}))
        parts.append(scored.part.on(chosen))
    columns = {name: np.concatenate([x[name] for x in found]) for name in found[0]}
    order = np.argsort(columns["chance of actual"], kind="stable")[:_MOST_ROWS]
    columns = {name: values[order] for name, values in columns.items()}
    if not dataset.encoder.takes_pictures:
        return WorstRows(columns, None)
    both = Part(np.concatenate([x.rows for x in parts]), np.vstack([x.inputs for x in parts]), {})
    return WorstRows(columns, pictures_at(dataset, both, order))


def _listed(
    dataset: Dataset,
    scored: Scored,
    chosen: Array,
    measures: dict[str, Array],
    *,
    only_inputs: bool = False,
) -> dict[str, Array]:
    part, answer, truth = scored.part, scored.answer, scored.truth
    rows = part.rows[chosen]
    columns = {
        "row": rows + 1,
        "actual": answer.code.decoded(truth[chosen]),
        "predicted": answer.on(chosen).spelled,
        **measures,
    }
    if dataset.encoder.takes_pictures:
        files = (c for c in dataset.table.columns if c.name == "file" and not only_inputs)
        return columns | next((_cells(column, rows) for column in files), {})
    for column in (dataset.roles.inputs if only_inputs else dataset.table.columns)[:_MOST_COLUMNS]:
        if column.name != answer.target:
            for name, cells in _cells(column, rows).items():
                columns[f"{name} (input)" if name in columns else name] = cells
    return columns


def first_rows(dataset: Dataset, model: Predictor, progress: Progress) -> dict[str, Array]:
    """The first training rows as a table: the inputs, then each target beside its answer."""
    part, columns = dataset.train, dict[str, Array]()
    for name in [n for code in dataset.encoder.inputs for n in code.columns_read][:_MOST_COLUMNS]:
        columns |= _cells(dataset.table.column(name), part.rows[:_MOST_ROWS])
    for answer in model.answers(part.inputs[:_MOST_ROWS], progress):
        if answer.code.horizon:
            scored = Scored.on(answer, dataset, part.on(slice(_MOST_ROWS)))
            columns[f"next {answer.target}:\nwanted"] = scored.truth[:, 0]
            columns[f"next {answer.target}:\nanswer"] = scored.answer.values[:, 0]
            continue
        if answer.features:
            truth = truth_of(answer.code, part.on(slice(_MOST_ROWS)))
            columns["rebuilt:\nRMSE"] = np.sqrt(answer.squared_errors(truth))
            continue
        columns[f"{answer.target}:\nwanted"] = answer.code.decoded(
            truth_of(answer.code, part)[:_MOST_ROWS]
        )
        columns[f"{answer.target}:\nanswer"] = answer.spelled
    return columns


def _cells(column: Column, rows: Array) -> dict[str, Array]:
    values = column.values[rows]
    if column.sequence or column.photos:
        return {column.name: np.array([column.cell(row) for row in rows], object)}
    if column.kind == "array":
        return {f"{column.name}[{i}]": cells for i, cells in enumerate(values.T[:_MOST_COLUMNS])}
    if column.kind == "number":
        return {column.name: values}
    return {column.name: np.array([column.labels[i] if i >= 0 else "" for i in values], object)}
