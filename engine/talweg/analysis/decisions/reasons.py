"""The largest contributions to each answer, in words such as `contract = Monthly (+0.18)`."""

from numbers import Integral
from textwrap import shorten

import numpy as np

from talweg.analysis.decisions.answers import amount_format
from talweg.analysis.decisions.contributions import Explainer
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.data import Table
from talweg.data.notes import Routine
from talweg.errors import SettingsError
from talweg.progress import Progress
from talweg.training import Model
from talweg.values import Array
from talweg.wording import quoted

_MOST_CHARACTERS = 60  # of a text


def positive_label(model: Model, card: Scorecard | None) -> int | None:
    """Of two classes, the one to explain in every row, so that a sign always means the same."""
    code = model.encoder.target(model.plan.targets[0])
    return (
        code.classes.index(card.sought[code.column])
        if card and code.column in card.sought
        else None
    )


def reasons_for(
    model: Model, card: Scorecard | None, table: Table, rows: Array, count: int, progress: Progress
) -> tuple[dict[str, Array], str]:
    """The columns reason_1, reason_2 and so on for some rows, and a note on how to read them."""
    if not (isinstance(count, Integral) and count > 0):
        raise SettingsError(f"Say how many reasons to give, from 1 up, and not {count}.")
    encoder, explainer, label = model.encoder, Explainer(model, card), positive_label(model, card)
    pairs = zip(encoder.inputs, encoder.columns_in(table), strict=True)
    columns = {code.column: column for code, column in pairs if code.is_one_value}
    inputs, names, sizes = encoder.encode(table, rows=rows).inputs, [], []
    for each in explainer.explain(inputs, progress, label):
        largest = each.by_size()[:count]
        names.append([name for name, _ in largest])
        sizes.append([size for _, size in largest])
    classes = encoder.target(model.plan.targets[0]).classes
    form = "+z.2f" if classes else "+" + amount_format(np.array(sizes)[:, 0], digits=2)

    def words(name: str, row: int, size: float) -> str:
        if (column := columns.get(name)) is None:
            return f"{name} ({size:{form}})"
        cell = column.cell(row) or "missing"
        if column.kind == "number" and "." in cell:
            cell = f"{float(cell):.7g}"
        elif column.kind == "text":
            cell = shorten(cell, _MOST_CHARACTERS, placeholder="…")
        return f"{name} = {cell} ({size:{form}})"

    found = {
        f"reason_{place + 1}": np.array(
            [words(n[place], row, x[place]) for n, x, row in zip(names, sizes, rows, strict=True)],
            object,
        )
        for place in range(len(names[0]))
    }
    what = "the predicted class's probability" if classes else "the prediction"
    what = what if label is None else f"the probability of {quoted(classes[label])}"
    note = f"A reason's figure is how far it moves {what} from what it is {explainer.base_words}."
    return found, Routine(note, "reasons are in terms of " + what)
