"""What two runs must have in common before their numbers can be compared."""

import numpy as np

from talweg.training.snapshot import Snapshot


def share_rows(first: Snapshot, second: Snapshot) -> bool:
    """Whether two runs were trained, validated and tested on the same rows."""
    own, other = first.design.data_key, second.design.data_key
    if not (first.split and second.split):
        return own == other
    return (
        own.source == other.source
        and _targets(first) == _targets(second)
        and np.array_equal(first.split.parts, second.split.parts)
    )


def share_measure(first: Snapshot, second: Snapshot) -> bool:
    """Whether two runs' errors are comparable: the same losses, codings and class weights."""
    return _measure(first) == _measure(second)


def share_surface(first: Snapshot, second: Snapshot) -> bool:
    """Whether both runs move over the same error surface."""
    same_data = first.design.data_key == second.design.data_key
    return same_data and first.plan.layout == second.plan.layout


def _targets(run: Snapshot) -> object:
    return [(code.column, code.classes) for code in run.encoder.targets]


def _measure(run: Snapshot) -> object:
    heads = run.plan.heads
    losses = [(h.targets, h.loss.name, h.weight, h.loss.coding(h.width, h.low)) for h in heads]
    balanced = run.settings.balance_classes and any(head.classes for head in heads)
    return losses, balanced, [code.scale for code in run.encoder.targets]
