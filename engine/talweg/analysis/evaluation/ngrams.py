"""The baseline for tokens: counts of what followed the same few tokens in training."""

from typing import NamedTuple

import numpy as np

from talweg.data import Dataset
from talweg.data.encoding.compact_rows import Inputs
from talweg.progress import Progress, no_progress
from talweg.training.predictor import Prediction, Predictor
from talweg.values import Array

_LONGEST = 7  # tokens of context
_DISCOUNT = 0.9
_MOST_COUNTED, _MOST_TRIED = 2_000_000, 2_000_000  # tokens, and probabilities
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class _Counts(NamedTuple):
    """What followed each context of one length, as the rows of a sparse matrix."""

    contexts: Array  # their hashes, sorted
    starts: Array  # (contexts + 1,) of each one's entries
    tokens: Array  # of each entry, from 0
    counts: Array


class NGrams(Predictor):
    """An n-gram model with interpolated absolute discounting (Ney, Essen and Kneser, 1994).

    The validation rows choose how long a context it uses.
    """

    def __init__(self, dataset: Dataset, progress: Progress = no_progress) -> None:
        self.encoder, self._code = dataset.encoder, dataset.encoder.targets[0]
        steps = dataset.train.targets[self._code.column].shape[1]
        train = dataset.train.subsample(_MOST_COUNTED // steps)
        following = train.targets[self._code.column]
        self._tables: list[_Counts] = []
        for hashes in self._contexts(train.inputs, _LONGEST):
            progress()
            self._tables.append(self._counted(hashes[following > 0], following[following > 0] - 1))
        held = dataset.validation.subsample(max(1, _MOST_TRIED // steps // len(self._code.tokens)))
        errors, everything = [], self._tables
        for length in range(1 + _LONGEST) if len(held) else ():
            progress()
            self._tables = everything[: length + 1]
            errors.append(
                -np.log(
                    self.answers(held.inputs)[0].chances_of(held.targets[self._code.column])
                ).sum()
            )
        self._tables = everything[: 1 + (int(np.argmin(errors)) if errors else 2)]

    def answers(self, inputs: Inputs, progress: Progress = no_progress) -> list[Prediction]:
        size, hashes = len(self._code.tokens), self._contexts(inputs, len(self._tables) - 1)
        shares = np.full((hashes[0].size, size), 1 / size)
        for table, own in zip(self._tables, map(np.ravel, hashes), strict=True):
            progress()
            places = np.searchsorted(table.contexts, own).clip(max=len(table.contexts) - 1)
            rows = np.flatnonzero(table.contexts[places] == own)
            starts, kinds = table.starts[places[rows]], np.diff(table.starts)[places[rows]]
            totals = np.add.reduceat(table.counts, table.starts[:-1])[places[rows]]
            shares[rows] *= (_DISCOUNT * kinds / totals)[:, None]  # what is left for unseen tokens
            entries = np.repeat(starts - kinds.cumsum() + kinds, kinds) + np.arange(kinds.sum())
            seen = (table.counts[entries] - _DISCOUNT) / np.repeat(totals, kinds)
            shares[np.repeat(rows, kinds), table.tokens[entries]] += seen
        return [Prediction.of_tokens(self._code, shares.reshape(*hashes[0].shape, size))]

    def _contexts(self, inputs: Inputs, longest: int) -> list[Array]:
        """For each length from 0, a hash of that many tokens up to each step, (rows, steps)."""
        place = self.encoder.slices[self.encoder.inputs.index(self.encoder.sequence)]
        tokens = np.asarray(inputs[:, place])[:, :-1].astype(np.uint64)
        found = [np.zeros_like(tokens)]
        for back in range(longest):
            earlier = np.pad(tokens, [(0, 0), (back, 0)])[:, : tokens.shape[1]]
            found.append((found[-1] + earlier + np.uint64(1)) * _MIXER)
        return found

    def _counted(self, hashes: Array, following: Array) -> _Counts:
        contexts, places = np.unique(hashes, return_inverse=True)
        pairs, counts = np.unique(places * len(self._code.tokens) + following, return_counts=True)
        owners, tokens = np.divmod(pairs, len(self._code.tokens))
        return _Counts(
            contexts, np.searchsorted(owners, np.arange(len(contexts) + 1)), tokens, counts
        )
