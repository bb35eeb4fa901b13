"""The encoding of free text: the TF-IDF of its words, pairs of words, and runs of characters."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from talweg.data.encoding.base import Batch, Encoding, Fitting, TableSlice, X
from talweg.data.parsing.ngrams import MOST_CHARACTERS, ngrams_of_word, pairs_of, tf_idf, words_of
from talweg.data.settings import DataSettings
from talweg.data.table import Column
from talweg.errors import DataError
from talweg.formulas.terms import Term
from talweg.values import Array
from talweg.wording import counted, quoted

FEWEST_TEXTS = 5
"""An n-gram that fewer different texts have is not kept, since it could point to a person."""

_MOST_NGRAMS = 8192
_DIGIT = re.compile(r"\d")
_CHARACTERS_COUNTED = 2_000_000  # which is enough to find the commonest n-grams
_WORD_WEIGHT = 1.7  # beside a run of characters, of which each word has many


class TextEncoding(Encoding):
    """One input for each common n-gram. It is 0 where a text lacks it, and larger if it is rare."""

    kind: Literal["text"] = "text"
    # Words and pairs of words start with a space. The others are runs of characters.
    ngrams: tuple[str, ...] = Field(max_length=_MOST_NGRAMS)
    weights: tuple[PositiveFloat, ...]

    column_kinds = ("text",)
    meaning = "A text."
    is_text = True
    cost = 100
    placeholder = "Type a text"
    directions = "fewer common words", "more common words"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (len(set(self.ngrams)) == len(self.ngrams) == len(self.weights) and self.width):
            raise ValueError(f"The n-grams of {self.column} do not match their weights")
        return self

    @classmethod
    def takes(cls, column: Column, settings: DataSettings) -> bool:
        return column.is_prose and cls is TextEncoding

    @classmethod
    def fit(cls, columns: Sequence[Column], fitting: Fitting) -> Iterator[Self]:
        for column in columns:
            counts, texts = Counter[str](), _some_texts(column, fitting.rows)
            for words in texts:
                counts.update({*pairs_of(words), *chain(*map(ngrams_of_word, set(words)))})
            common = sorted(counts, key=lambda ngram: (-counts[ngram], ngram))[:_MOST_NGRAMS]
            # A column must give some input, so one with no common n-gram gets one that is absent.
            ngrams = sorted(ngram for ngram in common if counts[ngram] >= FEWEST_TEXTS) or [""]
            rarity = 1 + np.log([(1 + len(texts)) / (1 + counts[ngram]) for ngram in ngrams])
            weights = rarity * [_WORD_WEIGHT if ngram.startswith(" ") else 1 for ngram in ngrams]
            yield cls(column=column.name, ngrams=tuple(ngrams), weights=weights.round(3).tolist())

    @classmethod
    def read(cls, batch: Batch[Self], cells: TableSlice) -> Iterator[Array]:
        (code,), (column,), cut = batch.codes, cells.columns, 0
        for rows in cells.pieces(code.width):
            texts = texts_at(column, rows)
            cut += sum(len(text) > MOST_CHARACTERS for text in texts)
            yield code.ngrams_in(texts)
        if cut:
            cells.notes.setdefault(code.column, []).append(
                f"Column {quoted(code.column)}: read only the first {MOST_CHARACTERS:,} characters "
                f"of {counted(cut, 'longer text')}."
            )

    def ngrams_in(self, texts: Sequence[str]) -> Array:
        """The TF-IDF of some texts, (texts, n-grams)."""
        return np.asarray(tf_idf(texts, self._places, np.array(self.weights)))

    @cached_property
    def _places(self) -> dict[str, int]:
        return {ngram: place for place, ngram in enumerate(self.ngrams)}

    @classmethod
    def term(cls, batch: Batch[Self]) -> Term:
        return X

    def reader(self) -> dict[str, object]:
        return {"ngrams": self.ngrams, "weights": self.weights}

    @property
    def words(self) -> int:
        return len(self.ngrams)

    @property
    def width(self) -> int:
        return self.words

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{self.column}: {ngram.strip()}" for ngram in self.ngrams)

    def levels_of(self, inputs: Array) -> Array:
        return np.asarray(np.count_nonzero(inputs[:, : self.words], 1))

    def blurred(self, inputs: Array, blur: Callable[[Array], Array]) -> Array:
        return np.broadcast_to(inputs.mean(0), inputs.shape)  # n-grams would spell a text out

    def typical_inputs(self) -> Array:
        return np.zeros(self.width)

    def typical_cell(self) -> str:
        return ""


def texts_at(column: Column, rows: Array) -> list[str]:
    """The cells of some rows as text, which is empty where one is missing."""
    if column.kind == "array":
        raise DataError(f"Column {quoted(column.name)} is an array, but text is needed.")
    return [column.cell(row) for row in rows.tolist()]


def _some_texts(column: Column, rows: Array) -> list[list[str]]:
    """The words of a sample of the rows' texts. Texts that differ only in numbers count once."""
    places = np.unique(column.values[rows])
    texts, room = dict[tuple[str, ...], list[str]](), _CHARACTERS_COUNTED
    for place in np.random.default_rng(0).permutation(places[places >= 0]).tolist():
        words = words_of(text := column.labels[place])
        texts[tuple(word for word in words if not _DIGIT.search(word))] = words
        if (room := room - min(len(text), MOST_CHARACTERS)) < 0:
            break
    return list(texts.values())
