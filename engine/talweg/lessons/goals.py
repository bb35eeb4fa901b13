"""Whether a run meets the goal that a lesson's page sets.

The goal is a score and not an error, since an error could be lowered by choosing another loss.
"""

from typing import NamedTuple

from talweg.lessons.runner import at_hand
from talweg.lessons.schema import Page
from talweg.training import Snapshot


class Verdict(NamedTuple):
    """Whether a goal is met, and the goal and the reason in words."""

    met: bool
    message: str


def check_goal(page: Page, run: Snapshot | None) -> Verdict | None:
    """Judges the kept weights. None for a page without a goal."""
    if page.goal_score is None or not page.setups:
        return None
    within = f", with at most {page.goal_weights:,} weights" if page.goal_weights else ""
    goal = f"a validation score of {page.goal_score:g}{within}"
    if run is None or run.design.data_key != at_hand(page.setups[0].design).data_key:
        return Verdict(False, f"Goal: {goal}. Train a network on this page's data and split.")
    if not run.has_validation:
        return Verdict(False, f"Goal: {goal}. This page's data has no validation rows.")
    score, size = run.history.at(run.kept.epoch, "validation_score"), run.last.weights.size
    met = bool(score >= page.goal_score - 1e-6) and size <= (page.goal_weights or size)
    found = f"The model scores {score:.4g} with {size:,} weights."
    return Verdict(met, f"Goal {'met' if met else 'not met'}: {goal}. {found}")
