"""The goals that a page can set on a network's score, its graph and its settings.

The goal is a score and not an error, since an error could be lowered by choosing another loss.
"""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, Literal, NamedTuple, Self, get_args

from pydantic import model_validator

from talweg.data import DataSettings
from talweg.network.kinds import KINDS
from talweg.training import Snapshot, TrainingSettings
from talweg.values import Value

Bound = Literal["at_least", "at_most", "exactly"]
Found = float | str | None  # None where a run has no such thing
_YES_OR_NO = {"yes": "on", "no": "off"}
_ROUNDING = 1e-6
_UNSTEADY = "branched, or changed this while training"  # so its last settings prove nothing


class Attempt(NamedTuple):
    """A run, with what was measured on it anew."""

    name: str
    run: Snapshot
    fork: int  # the epoch at which it branched from another run, or 0
    score: float | None  # on the validation rows
    test_score: float | None


class Subject(NamedTuple):
    """Something that a goal can be about."""

    title: str
    measure: Callable[[Attempt], Found]
    choices: Mapping[str, str] = {}  # its possible values and their titles, unless it is a number


def _nodes(kind: str, attempt: Attempt) -> int:
    return sum(node.op.kind == kind for node in attempt.run.plan.nodes)


def _setting(part: str, name: str, attempt: Attempt) -> Found:
    settings = getattr(attempt.run.design, part)
    if part == "training" and (attempt.fork or name in {c.setting for c in attempt.run.changes}):
        return _UNSTEADY
    value = getattr(settings, name)
    if value is None:  # automatic
        value = getattr(attempt.run.schedule, name, None)
    if not settings.applies(name):
        return None
    return ("yes" if value else "no") if isinstance(value, bool) else value


def _settings(part: str, kind: type[Value], names: list[str]) -> dict[str, Subject]:
    found = {}
    for name in names:
        field = kind.model_fields[name]
        extra: Any = field.json_schema_extra or {}
        words = {x: x for x in get_args(field.annotation) if isinstance(x, str)}
        choices = _YES_OR_NO if field.annotation is bool else extra.get("labels", words)
        title = str(field.title)
        title = title if title.startswith(("L1", "Adam")) else title.lower()
        found[f"{part}.{name}"] = Subject(title, partial(_setting, part, name), choices)
    return found


@cache
def subjects() -> dict[str, Subject]:
    """Everything that a goal can be about, by its key in a file."""
    of_the_run = {
        "score": Subject("validation score", lambda each: each.score),
        "weights": Subject("weights", lambda each: each.run.last.weights.size),
        "layers": Subject("layers of neurons", lambda each: len(each.run.plan.neurons)),
        "skips": Subject("skip connections", lambda each: len(each.run.plan.graph.skips)),
        "epochs": Subject("epochs trained", lambda each: each.fork + each.run.epoch),
    }
    of_nodes = {
        f"nodes.{name}": Subject(f"{kind.title} nodes", partial(_nodes, name))
        for name, kind in KINDS.items()
        if hasattr(kind, "section")
    }
    training = [name for name in TrainingSettings.model_fields if name != "epochs"]
    of_training = _settings("training", TrainingSettings, training)
    return of_the_run | of_training | _settings("data", DataSettings, ["scale_inputs"]) | of_nodes


class Goal(Value):
    """One thing that a network must have, such as a validation score of at least 0.9."""

    subject: str = "score"
    bound: Bound = "at_least"
    value: float | str = 0.9

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.subject not in subjects():
            raise ValueError(f"there is no goal called {self.subject!r}")
        title, _, choices = subjects()[self.subject]
        if choices and (self.bound != "exactly" or self.value not in choices):
            raise ValueError(f"The {title} must be one of: {', '.join(choices)}")
        if not choices and isinstance(self.value, str):
            raise ValueError(f"A goal on the {title} needs a number")
        if self.subject == "score" and float(self.value) > 1:
            raise ValueError("A score is a share, such as 0.9 for 90%")
        return self

    @classmethod
    def on(cls, subject: str) -> Self:
        """A first goal on some subject, for a lecturer to adjust."""
        if choices := subjects()[subject].choices:
            return cls(subject=subject, bound="exactly", value=next(iter(choices)))
        if subject in ("weights", "epochs"):
            return cls(subject=subject, bound="at_most", value=100)
        return cls(subject=subject, value=0.9 if subject == "score" else 1)

    @property
    def words(self) -> str:
        """The goal as a phrase, such as "weights: at most 40"."""
        title, _, choices = subjects()[self.subject]
        bound = "" if choices else f"{self.bound.replace('_', ' ')} "
        return f"{title}: {bound}{self.spelled(self.value)}"

    def spelled(self, value: Found) -> str:
        """A value of its subject, in words."""
        if value is None or isinstance(value, str):
            return subjects()[self.subject].choices.get(value or "", value or "none")
        return f"{value:,.0f}" if float(value).is_integer() else f"{value:.4g}"

    def found_in(self, attempt: Attempt) -> Found:
        """What a run has of its subject."""
        return subjects()[self.subject].measure(attempt)

    def is_met_by(self, attempt: Attempt) -> bool:
        """Whether a run meets it."""
        found = self.found_in(attempt)
        if found is None or isinstance(found, str) or isinstance(self.value, str):
            return found == self.value
        slack = _ROUNDING * min(1, abs(self.value))
        is_enough = self.bound == "at_most" or found >= self.value - slack
        return bool(is_enough and (self.bound == "at_least" or found <= self.value + slack))
