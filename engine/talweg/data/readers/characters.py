"""A text as a table: each row has some characters, and the character that follows each."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from talweg.data import limits
from talweg.data.columns import token_column
from talweg.data.notes import Routine
from talweg.data.reading import TextKind
from talweg.data.table import Column, Table
from talweg.errors import DataError
from talweg.values import Array

USUAL_CONTEXT = 64
_LONGEST_ITEM, _WORDS_AN_ITEM = 100, 3.5
_SEPARATORS = "\t", ",", ";", "|"


def looks_like_text(head: str) -> bool:
    """Whether a file's beginning is words, and no table: few digits, and no regular separator."""
    lines = [line for line in head.splitlines()[:-1] if line.strip()] or [head]
    if sum(map(str.isdigit, head)) > 0.02 * len(head) or not head.strip():
        return False
    counts = [[line.count(each) for line in lines] for each in _SEPARATORS]
    if len(lines) > 1:
        counts.append([len(line.split()) - 1 for line in lines])
    usual = (Counter(each).most_common(1)[0] for each in counts)
    return not any(count and times > max(1, 0.8 * len(lines)) for count, times in usual)


def kind_of_text(text: str) -> TextKind:
    """Whether a text is a list of short items, such as names, or runs on from line to line."""
    lines = text[:1_000_000].strip().splitlines()
    filled = [line for line in lines if line.strip()]
    is_short = max(map(len, filled), default=0) <= _LONGEST_ITEM
    has_few_words = sum(len(line.split()) for line in filled) <= _WORDS_AN_ITEM * len(filled)
    return "lines" if is_short and has_few_words and len(filled) > 1 else "running"


def text_table(title: str, text: str, kind: TextKind, context: int | None = None) -> Table:
    """A table of the columns "text" and "next". No character lies in two of its rows."""
    limits.check_limit(len(text), limits.CHARACTERS, "characters")
    text = re.sub("\r\n?", "\n", text)
    if kind == "lines":  # a line break stands for both the start and the end of an item
        pieces = [f"\n{item}\n" for line in text.split("\n") if (item := line.strip())]
        note = f"Read {len(pieces):,} items, one from each line."
    else:
        size = 1 + (context or USUAL_CONTEXT)
        pieces = [text[start : start + size] for start in range(0, len(text) - 1, size)]
        note = f"Read running text, in pieces of {size - 1} characters."
    if not pieces or not text.strip():
        raise DataError("It holds no text.")
    limits.check_steps(max(map(len, pieces)) - 1)
    tokens, labels = tokens_of(pieces)
    given = np.where(tokens[:, 1:] < 0, -1, tokens[:, :-1])
    columns = (
        token_column("text", given, labels, kind),
        token_column("next", tokens[:, 1:], labels, kind),
    )
    return Table(title, columns, notes=(Routine(f"{note} The target is the next character."),))


def typed_column(name: str, texts: Sequence[str], kind: TextKind | None) -> Column:
    """Some strings as a column of tokens. An item of a list begins with a line break."""
    pieces = [f"\n{text}" if kind == "lines" else text for text in texts]
    if not all(pieces):
        raise DataError("Each sequence needs at least one character.")
    limits.check_steps(max(map(len, pieces)))
    return token_column(name, *tokens_of(pieces), kind)


def tokens_of(pieces: Sequence[str]) -> tuple[Array, list[str]]:
    """Each character's position among all that occur, (pieces, steps) with -1 past the end."""
    points = np.frombuffer("".join(pieces).encode("utf-32-le", "replace"), "<u4")
    occurs = np.zeros(points.max() + 1, bool)
    occurs[points] = True
    limits.check_limit(int(occurs.sum()), limits.TOKENS, "different characters")
    lengths = np.fromiter(map(len, pieces), np.intp, len(pieces))
    limits.check_limit(len(pieces) * int(lengths.max()), limits.CELLS, "cells")
    tokens = np.full((len(pieces), lengths.max()), -1, np.int16)
    tokens[np.arange(lengths.max()) < lengths[:, None]] = (occurs.cumsum() - 1).astype(np.int16)[
        points
    ]
    return tokens, list(map(chr, np.flatnonzero(occurs)))
