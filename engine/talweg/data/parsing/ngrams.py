"""A text as words and n-grams, in any language."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

MOST_CHARACTERS = 5000  # of one text. The rest is cut off

# Chinese and Japanese put no spaces between words, so each of their signs counts as one.
_SIGNS = r"!-/:-@\[-`{-\xa9\xab-\xb4\xb6-\xbf\u2000-\u2bff\u3000-\u9fff\uff00-\uff0f\uff1a-\uff20"
WORD = re.compile(rf"[^\s{_SIGNS}\U0001f000-\U0001faff]+|\S")
# E-mail addresses, web addresses, and numbers as long as those of phones and accounts.
_PRIVATE = re.compile(r"(?<!\S)\S*\w@\w\S*|(?:https?://|www\.)\S+|\d(?:[ ()./-]{0,2}\d){5,}")


def words_of(text: str) -> list[str]:
    """A text's words and signs, in one letter case, with "#" for whatever looks private."""
    return WORD.findall(_PRIVATE.sub(" # ", text[:MOST_CHARACTERS]).casefold())


def ngrams_of_word(word: str) -> list[str]:
    """The word itself, and its runs of 3 and 4 characters. "<" and ">" mark its two ends."""
    marked = f"<{word}>"
    runs = (marked[i : i + n] for n in (3, 4) for i in range(len(marked) - n + 1))
    return [f" {word}", *runs]


def pairs_of(words: Sequence[str]) -> list[str]:
    """Each two neighboring words, where "<" stands before the first."""
    return [f" {first} {second}" for first, second in pairwise(["<", *words])]


def tf_idf(texts: Sequence[str], places: Mapping[str, int], weights: NDArray[Any]) -> Any:
    """For each text, the weights of the known n-grams that it has, scaled to a length of 1."""
    values, known = np.zeros((len(texts), len(weights))), dict[str, list[int]]()
    for row, words in zip(values, map(words_of, texts), strict=True):
        for word in set(words).difference(known):
            known[word] = [places[x] for x in ngrams_of_word(word) if x in places]
        pairs = (places[x] for x in pairs_of(words) if x in places)
        found = np.fromiter({*pairs, *chain.from_iterable(map(known.__getitem__, words))}, int)
        row[found] = weights[found] / np.linalg.norm(weights[found])
    return values
