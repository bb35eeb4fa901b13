"""Cumulative gains: what is caught by acting on the likeliest rows first."""

from collections.abc import Sequence

import numpy as np

from talweg.analysis.evaluation.metrics import score_text
from talweg.analysis.evaluation.scored import Scored
from talweg.errors import SettingsError
from talweg.values import Array
from talweg.wording import counted, quoted

USUAL_SHARES = 0.05, 0.1, 0.2, 0.3, 0.5
_CURVE_POINTS = 200


def gains(scored: Scored, tops: Sequence[int] | Array | None = None) -> dict[str, Array]:
    """For each number of rows from the top: how many of the sought class they hold.

    With costs, `cost` is that of acting on just those rows. Without `tops`, it is the whole curve.
    """
    ranking = scored.rankings.get(scored.label) if len(scored.shares) == 2 else None
    if ranking is None:
        raise SettingsError("Gains are for a target of two classes, and need rows of both.")
    sought, rows = ranking.totals[0], ranking.totals.sum()
    top = np.unique(np.linspace(0, rows, _CURVE_POINTS + 1).round()) if tops is None else tops
    if np.asarray(top).dtype.kind not in "iuf" or not np.all(
        (np.floor(top) == top) & (np.abs(top) == top)
    ):
        raise SettingsError("Give the number of rows to act on as a whole number, from 0 up.")
    top = np.minimum(top, rows).astype(int)
    caught = ranking.caught(top)
    found = {
        "top": top,
        "caught": caught,
        "share": caught / sought,
        "by_chance": top * sought / rows,
    }
    if costs := scored.answer.costs:
        found["cost"] = costs[0] * (sought - caught) + costs[1] * (top - caught)
    return found


def top_words(scored: Scored, top: int) -> str:
    """A few sentences on what acting on the `top` likeliest rows catches and costs."""
    found = {name: values[0] for name, values in gains(scored, [top]).items()}
    cost = (
        f" The misses and false alarms then cost {score_text('cost', found['cost'])}."
        if "cost" in found
        else ""
    )
    return (
        f"The top {found['top']:,} of {counted(len(scored.part), 'row')} catch "
        f"{found['caught']:,.0f} with {quoted(scored.answer.classes[scored.label])}, "
        f"{found['share']:.0%} of them all. "
        f"As many at random catch {found['by_chance']:,.0f}.{cost}"
    )
