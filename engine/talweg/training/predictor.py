"""The interface shared by all that predicts: a network, a baseline, or an ensemble."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

import numpy as np
from numpy.typing import DTypeLike
from pydantic import Field, PositiveFloat

from talweg.data import Dataset, Encoder, Table, TargetEncoding
from talweg.data.encoding.compact_rows import Inputs
from talweg.progress import Progress, no_progress
from talweg.values import THE_INPUT, Array, Value
from talweg.wording import counted

_MOST_AVERAGED = 1000  # rows, for the mean of all the inputs


def positive_classes(shares: Array) -> list[int]:
    """The positive classes, for AUC, precision and recall.

    Of two classes it is the rarer, or the second if they are about equal. Of more, it is all of
    them.
    """
    return list(range(len(shares))) if len(shares) != 2 else [int(shares[0] >= 0.4)]


class Threshold(Value):
    """The decision threshold between two classes: `label` is predicted from this probability up."""

    target: str
    label: Literal[0, 1]
    chance: float = Field(ge=0, le=1, title="The threshold")
    # The costs of a false negative and of a false positive.
    costs: tuple[PositiveFloat, PositiveFloat] | None = None

    @property
    def prices(self) -> Array:
        """The cost of a row, by (true class, predicted class). Without costs, a mistake costs 1."""
        miss, alarm = self.costs or (1, 1)
        prices = np.array([[0, alarm], [miss, 0]], float)
        return prices if self.label else prices[::-1, ::-1]


@dataclass(frozen=True)
class Prediction:
    """What a predictor says about one target, for each row."""

    code: TargetEncoding
    values: Array  # class indexes, or numbers in the target's units
    probabilities: Array | None  # (rows, classes)
    features: tuple[str, ...] = ()  # of an autoencoder, whose values are (rows, features), scaled
    bounds: tuple[Array, Array] | None = None  # of amounts, where a range was asked for
    cut: Threshold | None = None  # the threshold that chose the classes, if one did

    @property
    def target(self) -> str:
        """The name of the column that was predicted."""
        return self.code.column

    @property
    def is_compound(self) -> bool:
        """Whether each row's answer has many parts: its input rebuilt, or a token for each step.

        Tokens are (rows, steps) with 0 for padding, and their probabilities (rows, steps, tokens).
        """
        return self.values.ndim > 1

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes' names; none for an amount."""
        return self.code.classes

    @property
    def spelled(self) -> Array:
        """The answers as users see them: class names or amounts, (rows,)."""
        return self.code.decoded(self.values)

    @property
    def costs(self) -> tuple[float, float] | None:
        """The costs of a false negative and of a false positive, if they are set."""
        return self.cut.costs if self.cut else None

    def cut_at(self, cut: Threshold) -> "Prediction":
        """The prediction with each row's class chosen by a threshold."""
        assert self.probabilities is not None
        is_it = self.probabilities[:, cut.label] >= cut.chance
        return replace(self, values=np.where(is_it, cut.label, 1 - cut.label), cut=cut)

    def costs_of(self, truth: Array) -> Array:
        """The cost of each row's prediction, (rows,)."""
        assert self.cut
        return np.asarray(self.cut.prices[truth, self.values])

    def on(self, rows: Array | slice) -> "Prediction":
        """The answers for some of its rows."""
        shares = None if self.probabilities is None else self.probabilities[rows]
        return replace(self, values=self.values[rows], probabilities=shares)

    def chances_of(self, tokens: Array) -> Array:
        """The probability of each of some tokens, (rows, steps). That of padding is 1."""
        assert self.probabilities is not None
        found = np.take_along_axis(self.probabilities, tokens[..., None] - 1, 2)[..., 0]
        return np.where(tokens > 0, found, 1)

    @classmethod
    def of_tokens(cls, code: TargetEncoding, probabilities: Array) -> "Prediction":
        """The likeliest token at each step. Padding is where all the probabilities are 0."""
        return cls(code, (1 + probabilities.argmax(2)) * probabilities.any(2), probabilities)

    def squared_errors(self, truth: Array) -> Array:
        """The squared error of each row, (rows,). For classes, its part of the Brier score."""
        if self.code.tokens:
            return np.asarray(((1 - self.chances_of(truth)) ** 2).mean(1))
        if (chances := self.probabilities) is None:
            return np.asarray(((self.values - truth) ** 2).reshape(len(truth), -1).mean(1))
        return np.asarray((chances**2).sum(1) - 2 * chances[np.arange(len(truth)), truth] + 1)


@dataclass(frozen=True)
class Predictions:
    """The answers for a table: one for each target, with notes on its cells."""

    answers: list[Prediction]
    notes: tuple[str, ...]  # missing cells and unseen categories, counted
    flags: Mapping[str, Array] = field(default_factory=dict)  # such as which rows are unfamiliar

    def columns(self) -> dict[str, Array]:
        """The predictions as table columns. Those of any target but the first carry its name."""
        columns: dict[str, Array] = {}
        for index, answer in enumerate(self.answers):
            suffix = f"_{answer.target}" if index else ""
            if answer.features:
                names = (f"prediction_{name}" for name in answer.features)
                columns |= zip(names, answer.values.T, strict=True)
                continue
            columns[f"prediction{suffix}"] = answer.spelled
            if answer.bounds:
                columns[f"lower{suffix}"], columns[f"upper{suffix}"] = answer.bounds
            if answer.classes and answer.probabilities is not None:
                for name, shares in zip(answer.classes, answer.probabilities.T, strict=True):
                    columns[f"probability{suffix}_{name}"] = shares
        return columns | dict(self.flags)


class Predictor(Protocol):
    """Anything that predicts from encoded rows. A subclass need only define `answers`."""

    encoder: Encoder

    @property
    def cost(self) -> int:
        """About how many multiplications a row takes."""
        return 1

    @property
    def precision(self) -> DTypeLike:
        """The type of number that its inputs need."""
        return np.float64

    def answers(self, inputs: Inputs, progress: Progress = no_progress) -> list[Prediction]:
        """A prediction for each target, from encoded inputs of (rows, 1 + width)."""

    def predict_table(self, table: Table, progress: Progress = no_progress) -> Predictions:
        """The answers for a table, which is first encoded as the training rows were."""
        inputs, notes = self.encoder.encode(table, self.precision, progress=progress)
        return self.predictions(self.answers(inputs, progress), inputs, notes)

    def predictions(
        self, answers: list[Prediction], inputs: Inputs, notes: tuple[str, ...]
    ) -> Predictions:
        """Some rows' answers, with a flag and a note for any photo that is unfamiliar."""
        flags = self.encoder.flags_of(inputs)
        if count := int(np.sum(flags.get("unfamiliar", 0))):
            notes += (
                f"Marked {counted(count, 'photo')} as unfamiliar. Such a photo is unlike any in "
                "training, so do not trust its answer.",
            )
        return Predictions(answers, notes, flags)

    def answer(self, target: str, inputs: Inputs, progress: Progress = no_progress) -> Prediction:
        """The answers for one target."""
        return next(each for each in self.answers(inputs, progress) if each.target == target)


class Trivial(Predictor):
    """A baseline that always predicts the training rows' most common class, or their mean."""

    def __init__(self, dataset: Dataset) -> None:
        self.encoder, self._dataset = dataset.encoder, dataset

    def answers(self, inputs: Inputs, progress: Progress = no_progress) -> list[Prediction]:
        return [self.guess(code, len(inputs)) for code in self.encoder.targets]

    def answer(self, target: str, inputs: Inputs, progress: Progress = no_progress) -> Prediction:
        return self.guess(self.encoder.target(target), len(inputs))

    def guess(self, code: TargetEncoding, rows: int) -> Prediction:
        """The same answer about one target, for this many rows."""
        if code.tokens:
            known = self._dataset.train.targets[code.column]
            counts = np.bincount(known.ravel(), minlength=1 + len(code.tokens))[1:] + 0.5
            shares, shape = counts / counts.sum(), (rows, known.shape[1])
            likeliest = np.full(shape, 1 + shares.argmax())
            return Prediction(code, likeliest, np.broadcast_to(shares, (*shape, len(shares))))
        if not code.classes:
            train = self._dataset.train
            train = train.subsample(_MOST_AVERAGED) if code.column == THE_INPUT else train
            mean = code.amounts(train.target(code.column)).mean(0)
            return Prediction(code, np.broadcast_to(mean, (rows, *mean.shape)), None)
        shares = self._dataset.class_shares(code.column)
        for_all = np.broadcast_to(shares, (rows, len(shares)))
        return Prediction(code, np.full(rows, shares.argmax()), for_all)
