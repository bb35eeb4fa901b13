"""Tells free text, which is worth learning from, from names, addresses and codes."""

import re
from collections.abc import Sequence
from functools import cache
from importlib import resources
from statistics import median

from talweg.data.parsing.ngrams import words_of

NAMES, ADDRESSES, CODES = "names", "addresses", "short texts that seldom repeat"
"""Reasons to leave a column of different texts out."""

_FEWEST_WORDS, _WORDS_OF_A_SENTENCE, _MOST_SIGNS_OF_A_NAME = 3, 8, 4
_ADDRESS_NAME = re.compile(
    r"(?i)add?ress|street|stra(ss|ß)e|anschrift|direcci[oó]n|indirizzo|endere[cç]o|адрес|住所|地址"
)
_NAME_OF_NAMES = re.compile(
    r"(?i)name|nombre|(?<![a-z])nome?(?![a-z])|naam|имя|фио|名前|氏名|姓名|contact|owner|author"
    r"|reviewer"
)
# A heading's last word says what it holds: a "comment author" is no comment.
_NAME_OF_THINGS = re.compile(
    r"(?i)(title|titel|titre|t[ií]tulo|headline|subject|descr\w*|summary|comment|review|text|note"
    r"|remark|message|feedback|query|question|(product|item|article|job|position)([\W_]*name)?)"
    r"s?[\W\d_]*$"
)
_STREET = re.compile(
    r"(?i)^\W*(\w+ )?#?\d+\w?,? .*\b(st|street|rd|road|ave?|avenue|blvd|boulevard|dr|drive|ln|lane"
    r"|way|ct|court|pl|place|hwy|suite|apt|rue|via|calle)\b|\w(stra(ss|ß)e|str\.|weg|straat) \d"
    r"|\b(?-i:[A-Z]{2}),? \d{5}\b|\b\d{4,5} (?-i:[A-ZÄÖÜ])[^\d,]+$|\bp\.? ?o\.? box\b"
)
_PARTICLES = frozenset("van von de der den del della di da dos du la le bin al el y and".split())  # noqa: SIM905


def reason_against(name: str, sample: Sequence[str]) -> str:
    """Why a column of mostly different texts is no free text, or "" if it is."""
    words = [[w for w in words_of(text) if w[0].isalpha()] for text in sample]
    usual = median(map(len, words))
    is_about_things = bool(_NAME_OF_THINGS.search(name))

    def mostly(found: Sequence[object]) -> bool:
        return 2 * sum(map(bool, found)) > len(found)

    is_short = usual < _WORDS_OF_A_SENTENCE
    if usual < 3 * _WORDS_OF_A_SENTENCE:
        has_address_name = _ADDRESS_NAME.search(name) and not is_about_things
        if has_address_name or mostly([_STREET.search(text) for text in sample]):
            return ADDRESSES
    if is_short and not is_about_things:
        are_capitalized = mostly([_is_capitalized(text) for text in sample])
        start_with_names = usual < 5 and mostly([x and x[0] in _first_names() for x in words])
        have_e_mail = mostly(["@" in text for text in sample])
        if _NAME_OF_NAMES.search(name) or are_capitalized or start_with_names or have_e_mail:
            return NAMES
    # Where no spaces part the words, each sign has counted as one.
    has_signs = usual > _MOST_SIGNS_OF_A_NAME and mostly([not text.isascii() for text in sample])
    has_words = usual >= _FEWEST_WORDS - is_about_things and mostly([" " in x for x in sample])
    return "" if has_signs or has_words else CODES


def are_sentences(sample: Sequence[str]) -> bool:
    """Whether some texts are mostly as long as a sentence, and so too long for categories."""
    return median(len(text.split()) for text in sample) >= _WORDS_OF_A_SENTENCE


@cache
def _first_names() -> frozenset[str]:
    listing = resources.files("talweg_resources") / "datasets" / "names.txt"
    return frozenset(listing.read_text("utf-8").casefold().split())


def _is_capitalized(text: str) -> bool:
    """Whether a text has two or more words, and all start with a capital, as a name's do."""
    words = [word for word in re.findall(r"[^\W\d_][\w'’-]*", text) if word not in _PARTICLES]
    return " " in text and len(words) > 1 and all(word[0].isupper() for word in words)
