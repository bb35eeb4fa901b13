"""What a diagnosis gives: its findings, and the experiments that they rest on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from talweg.training import Design, Snapshot
from talweg.values import Array

Start = Literal["same run", "same weights", "fresh weights"]


@dataclass(frozen=True)
class Fix:
    """A change to a design, with the words for its button, and the weights that it starts from."""

    title: str
    applied_to: Callable[[Design], Design] = field(compare=False)
    start: Start = "fresh weights"

    def fork_from(self, run: Snapshot, fork: int) -> int:
        """The epochs of other runs that lead up to the fixed run. `fork` is the stalled run's."""
        return {"same run": fork, "same weights": fork + run.epoch}.get(self.start, 0)


@dataclass(frozen=True)
class Finding:
    """What a diagnosis says: a cause, the evidence in words, and maybe a node and a fix."""

    cause: str
    message: str  # one sentence, with the evidence
    is_fault: bool = True
    node: int | None = None
    fix: Fix | None = None

    @property
    def record(self) -> dict[str, str | None]:
        """The finding as plain values, for JSON."""
        return {
            "cause": self.cause,
            "message": self.message,
            "fix": self.fix.title if self.fix else None,
        }


class Experiment(NamedTuple):
    """One change to try on a stalled run, and what it would mean if the change helped."""

    fix: Fix
    kind: str  # one of `experiments.KINDS`, which orders them by how drastic they are
    phrase: str  # names the change within a sentence, as in "a rate of 0.02"
    cause: str
    why: str
    node: int | None = None
    is_abnormal: bool = False  # whether what it undoes is so unusual that it explains all else


@dataclass(frozen=True, eq=False)
class ExperimentResult:
    """What has come of an experiment so far."""

    experiment: Experiment
    fix: Fix  # the experiment's, with limits that are wide enough to get as far
    epochs: Array  # since its start, in passes over all the training rows
    errors: Array  # on training rows
    error: float  # that it reached before it overfitted; infinite if it diverged
    validation_error: float  # at the same epoch; NaN without validation rows
    run: Snapshot | None  # only if it kept the weights, for its way over the error surface
    # Or "clearly helps", "helps a little", "no help", "makes it worse" or "diverges".
    effect: str = "running"

    @property
    def helps(self) -> bool:
        """Whether it has turned out to help, clearly or a little."""
        return "helps" in self.effect

    @property
    def curve(self) -> tuple[Array, Array]:
        """The epochs and errors. If it helps, they end at `error`, before any overfitting."""
        end = int((self.errors <= self.error).argmax()) + 1 if self.helps else None
        return self.epochs[:end], self.errors[:end]


class Diagnosis(NamedTuple):
    """The findings about a run, the gravest first, and the results of any experiments."""

    findings: tuple[Finding, ...] = ()
    results: tuple[ExperimentResult, ...] = ()
    stalled: Snapshot | None = None  # the moment from which the experiments set out
    sample: int | None = None  # the number of rows that they used, if those were not all
    is_final: bool = True
