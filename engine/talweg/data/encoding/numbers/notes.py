"""Notes on the cells of a column of numbers or dates that could not be used as they are."""

from collections.abc import Mapping

from talweg.data.encoding.base import missing_note
from talweg.data.encoding.outliers import cells_named
from talweg.data.notes import Decision
from talweg.data.parsing.dates import date_order
from talweg.data.reading import Notation
from talweg.data.table import Column
from talweg.values import Array
from talweg.wording import counted, listed, quoted

_TREATMENT = "filled with the training median"


def gap_notes(name: str, unit: str, strays: Mapping[int, str], gaps: Array) -> list[str]:
    """Notes on a column's missing cells. `strays` has the words that stood in some, by row."""
    words = [strays[row] for row in gaps.tolist() if row in strays] if strays else []
    notes = missing_note(name, len(gaps) - len(words), _TREATMENT)
    if words:
        wanted = f"a number in {quoted(unit)}" if unit else "a number"
        notes.append(
            f"Column {quoted(name)}: {counted(len(words), 'cell')} that "
            f"{'are' if len(words) > 1 else 'is'} not {wanted} ({listed(dict.fromkeys(words))}), "
            f"{_TREATMENT}."
        )
    return notes


def outlier_note(name: str, values: Array, rows: Array) -> list[str]:
    """Names the values that lie far from all others, if there are any."""
    text = f"Column {quoted(name)}: {cells_named(values, rows)}, far from all other values"
    return (
        [Decision(f"{text}, {_TREATMENT}.", "Keep such values", keep_outliers=True)]
        if len(rows)
        else []
    )


def order_note(name: str, notation: Notation, column: Column) -> list[str]:
    """Names a date whose day and month are in another order than in training, if any is."""
    labels = column.labels if notation and not column.notation else ()
    if (other := next((t for t in labels if date_order([t]) not in ("", notation)), None)) is None:
        return []
    return [
        f"Column {quoted(name)}: dates are read {notation}, as in training, but "
        f'{quoted(other)} is not. If all are like it, say so with the reading option "day_first".'
    ]
