"""The figures that a lesson can ask for. Each is measured on a finished run."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, mode
from typing import Any

import numpy as np

from talweg.analysis.diagnosis import diagnose
from talweg.analysis.evaluation.metrics import truth_of
from talweg.analysis.evaluation.sklearn_baselines import kernel_svm
from talweg.analysis.trace import Trace, TraceRequest
from talweg.data import Dataset
from talweg.progress import Progress
from talweg.runtime.objective import Differentiator, error_at, error_of_outputs
from talweg.runtime.program import outputs
from talweg.training import Snapshot
from talweg.training.predictor import Predictor
from talweg.training.rows import model_for

Found = float | str | tuple[float, ...] | None  # None where it has no meaning
_MOST_LISTED = 8
_NEGLIGIBLE = 0.005  # of the largest weight


class Finished:
    """A lesson's finished run, and what can be measured on it."""

    def __init__(self, run: Snapshot, dataset: Dataset, progress: Progress) -> None:
        self.run, self._dataset, self._progress = run, dataset, progress

    def error(self, part: str) -> float:
        """The kept weights' error on one part."""
        examples = self.run.examples(self._dataset, part)
        if self.run.count > 1:
            found = model_for(self.run, self._dataset, part).outputs(examples.inputs)
            return error_of_outputs(self.run.plan, found, examples)
        return error_at(self.run.plan, self.run.kept.vector, examples, self._progress)

    def members_error(self) -> float:
        """The mean test error of one member alone."""
        plan, examples = self.run.plan, self.run.examples(self._dataset, "test")
        return fmean(error_at(plan, each.vector, examples) for each in self.run.model().members)

    def members_wrong(self) -> float:
        """The mean share of the test rows that one member alone gets wrong."""
        return fmean(self.wrong("test", member) for member in self.run.model().members)

    def svm_wrong(self) -> float:
        """The share of the test rows that a kernel SVM gets wrong, from the same training rows."""
        svm = kernel_svm(self._dataset, self._progress)
        return self.wrong("test", svm.fit(self._progress)) if svm else math.nan

    def wrong(self, name: str, other: Predictor | None = None) -> float:
        """The share of rows in which any class, or any token, is mistaken."""
        if not len(part := getattr(self._dataset, name)):
            return math.nan
        answers = (other or model_for(self.run, self._dataset, name)).answers(
            part.inputs, self._progress
        )
        misses = [
            a.spelled != a.code.decoded(truth_of(a.code, part))
            if a.code.tokens
            else a.values != part.targets[a.target]
            for a in answers
            if a.classes or a.code.tokens
        ]
        return float(np.any(misses, axis=0).mean()) if misses else math.nan

    def answers(self) -> str:
        """The model's predictions for the first few training rows, as text."""
        answers = self.run.model().answers(self._dataset.train.inputs[:_MOST_LISTED])
        spelled = (
            a.spelled if a.code.task == "classify" else [f"{x:.3g}" for x in a.values]
            for a in answers
        )
        return " / ".join(map(" ".join, spelled))

    def zero_weights(self) -> float:
        """How many weights, apart from the biases, are as good as zero."""
        plan = self.run.plan
        sizes = np.abs(self.run.kept.vector[: plan.trainable][plan.decay_mask(biases=False) > 0])
        return int((sizes < _NEGLIGIBLE * sizes.max()).sum())

    def steps(self) -> float:
        """How many updates it made."""
        schedule, rows = self.run.schedule, self.run.train_rows
        return sum(math.ceil(rows / schedule.batch_at(epoch)) for epoch in range(self.run.epoch))

    def rises(self) -> float:
        """The share of epochs in which the training error rose."""
        changes = np.diff(self.run.history["train_loss"])
        return float((changes > 0).mean()) if len(changes) else math.nan

    def first_gradient(self) -> float:
        """The size of the gradient at the initial weights."""
        examples, weights = self.run.examples(self._dataset), self.run.member(0).start.vector
        differentiate = Differentiator(self.run.plan, weights, examples, progress=self._progress)
        with np.errstate(all="ignore"):
            differentiate(examples.rows)
            return float(np.linalg.norm(differentiate.gradient))

    def output_sums(self) -> tuple[float, float]:
        """The least and the greatest sum of a training row's outputs."""
        inputs = self._dataset.train.inputs
        sums = outputs(self.run.plan, self.run.kept.weights, inputs, self._progress)[0].sum(0)
        return float(sums.min()), float(sums.max())

    def cause(self) -> str:
        """The first fault that the diagnosis finds, in words."""
        findings = diagnose(self.run, self._dataset, self._progress)
        return next((f.cause.replace("_", " ") for f in findings if f.is_fault), "no fault")

    def trace(self, of: tuple[int, int] | None = None) -> Trace:
        """The forward and backward pass for the first row, of the loss or of one output."""
        return Trace(self.run.member(0).model(), self._dataset, TraceRequest(of=of))

    def input_gradient(self) -> tuple[float, ...]:
        """The first output's derivative by each input, at the first row."""
        found = self.trace((0, 0)).gradients
        own = {i: found[i] for i in sorted(found) if i in self.run.plan.inputs}
        is_whole = all(self.run.plan.readers[i].is_whole for i in own)
        total = np.sum([*own.values()], axis=0) if is_whole else np.concatenate([*own.values()])
        return tuple(total[:_MOST_LISTED].tolist())

    def numerical_gap(self) -> float:
        """The largest gap between backpropagation and finite differences."""
        trace, corner = self.trace(), slice(_MOST_LISTED)
        gaps = (
            trace.numerical(i, _MOST_LISTED, _MOST_LISTED)
            - layer.of(trace.gradient)[corner, corner]
            for i, layer in self.run.plan.layers.items()
        )
        return max(float(np.abs(gap).max()) for gap in gaps)


@dataclass(frozen=True)
class Figure:
    """A number that a lesson can show: how it is measured, spelled and averaged."""

    title: str
    meaning: str
    measure: Callable[[Finished], Found]
    style: str = ".3g"
    over_repeats: Callable[[Sequence[Any]], Found] = fmean

    @property
    def explained(self) -> str:
        """Its title and meaning, as one line."""
        return f"{' '.join(self.title.split())}: {self.meaning}"

    def combined(self, values: Sequence[Found]) -> Found:
        """One value for all the repeats, or None where it is not finite."""
        whole = self.over_repeats(values)
        return None if isinstance(whole, float) and not math.isfinite(whole) else whole

    def spelled(self, value: Found) -> str:
        """A value as the lesson's table shows it."""
        if value is None or isinstance(value, str):
            return value or "–"
        numbers = value if isinstance(value, tuple) else (value,)
        return ", ".join(format(x + 0, self.style) for x in numbers).replace("-", "−")


def _train_error(finished: Finished) -> float:
    return finished.error("train")


FIGURES = {
    "weights": Figure(
        "Weights",
        "How many weights and biases the network has.",
        lambda f: f.run.last.weights.size,
        ",.0f",
    ),
    "start_error": Figure(
        "Error\nat first",
        "The training error before any step.",
        lambda f: f.run.history.at(0, "train_loss"),
    ),
    "train_error": Figure("Training\nerror", "The error on the training rows.", _train_error),
    "least_error": Figure(
        "Least\nerror", "The least training error of all repeats.", _train_error, ".3g", min
    ),
    "greatest_error": Figure(
        "Greatest\nerror", "The greatest training error of all.", _train_error, ".3g", max
    ),
    "test_error": Figure(
        "Test\nerror", "The error on the test rows.", lambda f: f.error("test"), "#.3g"
    ),
    "members_error": Figure(
        "Test error,\none alone",
        "The test error of one member, on average.",
        Finished.members_error,
    ),
    "train_wrong": Figure(
        "Wrong,\ntraining",
        "The share of training rows misclassified.",
        lambda f: f.wrong("train"),
        ".1%",
    ),
    "test_wrong": Figure(
        "Wrong,\ntest", "The share of test rows misclassified.", lambda f: f.wrong("test"), ".1%"
    ),
    "least_validation_wrong": Figure(
        "Winner,\nvalidation",
        "The share of validation rows misclassified by the repeat that does best on them.",
        lambda f: f.wrong("validation"),
        ".1%",
        min,
    ),
    "winners_test_wrong": Figure(
        "Winner,\ntest",
        "The share of test rows misclassified by the repeat that does best on the validation rows.",
        lambda f: (f.wrong("validation"), f.wrong("test")),
        ".1%",
        lambda pairs: min(pairs, key=lambda pair: pair[0])[1],
    ),
    "members_wrong": Figure(
        "Wrong,\none alone",
        "The share of test rows that one member misclassifies, on average.",
        Finished.members_wrong,
        ".1%",
    ),
    "svm_wrong": Figure(
        "Wrong,\nkernel SVM",
        "The share of test rows that a kernel SVM misclassifies, from the same training rows.",
        Finished.svm_wrong,
        ".1%",
    ),
    "zero_weights": Figure(
        "Weights\nat zero", "How many weights are practically zero.", Finished.zero_weights, ",.0f"
    ),
    "steps": Figure("Steps", "How many times the weights were updated.", Finished.steps, ",.0f"),
    "passes": Figure(
        "Passes",
        "How many passes over the training rows were made.",
        lambda f: f.run.history["passes"][-1],
        ",.0f",
    ),
    "rises": Figure(
        "Epochs\nuphill",
        "The share of epochs that raised the training error.",
        Finished.rises,
        ".0%",
    ),
    "gradient": Figure(
        "Gradient\nat first", "The length of the gradient before any step.", Finished.first_gradient
    ),
    "diagnosis": Figure("Diagnosis", "Why the run stalled.", Finished.cause, "", mode),
    "answers": Figure(
        "Answers", "The network's outputs for the table's first rows.", Finished.answers, "", mode
    ),
    "output_sums": Figure(
        "Sums of\noutputs",
        "The least and greatest sum of a row's outputs.",
        Finished.output_sums,
        ".2f",
        mode,
    ),
    "row_output": Figure(
        "h", "The output for the first row.", lambda f: f.trace((0, 0)).value, ".6g"
    ),
    "row_error": Figure("e", "The first row's error.", lambda f: f.trace().value, ".6g"),
    "input_gradient": Figure(
        "∂h/∂x", "The gradient for the first row.", Finished.input_gradient, ".4g", mode
    ),
    "numerical_gap": Figure(
        "Gap to\nnumerical",
        "How far the first row's gradient is from a numerical one.",
        Finished.numerical_gap,
        ".1g",
        max,
    ),
}
