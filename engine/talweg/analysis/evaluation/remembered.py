"""Answers on the parts of the split, worked out once for all the scores that rest on them."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary, ref

from talweg.analysis.evaluation.metrics import judged
from talweg.data import Dataset, Part
from talweg.progress import Progress
from talweg.training import Snapshot
from talweg.training.predictor import Prediction
from talweg.values import Array

T = TypeVar("T")

_MOST_OWNERS = 12  # a few runs, and the baselines beside one
_MANY = 2000  # training rows, over which a mean hides the rounding of float32


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    value: Any = None


_entries: WeakKeyDictionary[object, dict[Hashable, _Entry]] = WeakKeyDictionary()
_lock = threading.Lock()


def remembered(
    owner: object, dataset: Dataset, key: Hashable, work: Callable[[], T], progress: Progress
) -> T:
    """Kept while the owner lives. A second thread waits for the first one's answer."""
    with _lock:
        _entries[owner] = own = _entries.pop(owner, {})
        for oldest in list(_entries)[:-_MOST_OWNERS]:
            del _entries[oldest]
        entry = own.setdefault((ref(dataset), key), _Entry())
    while not entry.lock.acquire(timeout=0.02):
        progress()
    try:
        value: T = work() if entry.value is None else entry.value
        entry.value = value
        return value
    finally:
        entry.lock.release()


class PartAnswers(NamedTuple):
    """A run's, on the rows of one part that are judged."""

    part: Part
    answers: list[Prediction]
    outputs: list[Array]
    signals: list[Array]  # none for an ensemble


def part_answers(run: Snapshot, dataset: Dataset, name: str, progress: Progress) -> PartAnswers:
    """Another threshold finds the outputs ready."""
    part, heads = judged(whole := getattr(dataset, name), run.plan), run.plan.heads
    model = run.model_for(dataset, name) if part is whole else run.model()
    model = model.quick if name == "train" and len(part) > _MANY else model
    nodes = [head.source for head in heads] + [head.signal for head in heads if run.count == 1]
    values = remembered(
        run.kept, dataset, name, lambda: model.outputs(part.inputs, progress, nodes), progress
    )
    outputs, signals = values[: len(heads)], values[len(heads) :]
    return PartAnswers(part, model.decoded(outputs), outputs, signals)
