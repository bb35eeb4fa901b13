"""Columns that say whose a row is. As inputs they reward memorizing, and put people in files."""

import re
from collections.abc import Sequence

import numpy as np

from talweg.data.table import Column
from talweg.values import Array

ROW_NUMBER, ID, REPEATING_ID, IDENTIFIER = "row number", "id", "repeating id", "identifier"
"""Reasons to leave a column out."""

FEWEST_GROUPS = 10
_MANY_GROUPS = 30  # for a column that nothing shows to be about people
_MANY_UNNAMED = 50  # for one whose name says nothing at all
_ROWS_JUDGED, _COLUMNS_JUDGED = 20_000, 8

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)($|[\W_])|^unnamed|^(index|idx|key|no|nr|#|row|serial)\.?$"
    r"|^(customer|user|patient|row|record|order|sample|case|serial|account|invoice)"
    r"[\W_]?(id|no|nr|number|code)\.?$)|[a-z]I[dD]$"
)
_NUMBERED = r"[\W_]?(id|no|nr|num|number|code|key|name|#)?\.?"
_PERSON_NAME = re.compile(
    r"(?i)(cust(omer)?|client|user|patient|subject|participant|respondent|person|member|student"
    r"|employee|account|acct|household|player|speaker|author|donor|driver|borrower|subscriber"
    rf"|visitor|session|device|animal|mouse|rat|specimen){_NUMBERED}"
)
_PRIVATE_NAME = re.compile(
    r"(?i)(e-?mail([\W_]?address)?|(tele|mobile[\W_]?)?phone|mobile|ssn|social[\W_]?security"
    r"|passport|iban|(credit[\W_]?)?card|identity|national[\W_]?insurance|tax[\W_]?(id|no|number)"
    rf"|(first|last|full|sur)[\W_]?name|ip[\W_]?address){_NUMBERED}"
)
# New rows will have the same places and sorts of thing, so these are worth learning.
_SHARED_NAME = re.compile(
    r"(?i)city|town|village|state|province|countr?y|region|district|borough|neighbou?rhood|zone"
    r"|area|zip|post|locat|locality|site|station|airport|store|shop|branch|depart|school|team"
    r"|categ|type|kind|class|label|group|species|variety|product|item|sku|brand|make|model|job"
    r"|occupation|status|channel|language|year|month|week|day|hour"
    r"|municip|commun|gemeinde|stadt|^ort|ville|ciudad|cidade|citt"
)
_ID_CELL = re.compile(r"(?i)\w@[\w-]+\.[a-z]|^[0-9a-f]{8}-?([0-9a-f]{4}-?){3}[0-9a-f]{12,}")
_SERIAL_CELL = re.compile(r"([^\W\d]+[-_ #]?)\d+")


def is_id_name(name: str) -> bool:
    """Whether the name alone says that the column numbers something."""
    return bool(_ID_NAME.search(name))


def id_reason(name: str, distinct: int, rows: int, sample: Sequence[str]) -> str:
    """Why whole numbers or labels only identify, going by their name and a sample of them."""
    if is_id_name(name) and distinct > rows / 2:
        return ID

    def mostly(pattern: str | re.Pattern[str], share: float = 0.5) -> bool:
        return sum(bool(re.search(pattern, text)) for text in sample) > share * len(sample)

    if mostly(_ID_CELL, 0.1):
        is_id = True
    elif _PRIVATE_NAME.fullmatch(name):  # but not a count of phones, or a few makes of them
        is_id = mostly(r"\d\D?\d\D?\d\D?\d\D?\d") or (distinct >= _MANY_GROUPS and mostly(r"\D"))
    elif _PERSON_NAME.fullmatch(name):  # but not a dozen school subjects
        is_id = distinct >= (FEWEST_GROUPS if mostly(r"\d") else _MANY_GROUPS)
    else:
        is_id = is_id_name(name) and distinct >= _MANY_GROUPS and not _SHARED_NAME.search(name)
    return "" if not is_id else REPEATING_ID if distinct < rows else IDENTIFIER


def hidden_ids(columns: Sequence[Column], target: Array, rows: Array) -> list[Column]:
    """The columns that behave as ids, whatever they are called.

    They run like C0042, or the rows of one value are near copies or share their target.
    """
    rows = rows[:_ROWS_JUDGED]  # a stretch, since the rows of a group often stand together
    numbers = [c for c in columns if c.kind == "number" and not c.unused_reason and not c.missing]
    found = []
    for column in columns:
        values = column.values[rows]
        is_words = column.kind in ("category", "text")
        is_whole = column.kind == "number" and bool((values == np.rint(values)).all())
        if not (is_words or is_whole) or column.missing > len(column.values) / 5:
            continue
        groups = np.unique(values, return_inverse=True)[1]
        count = int(groups.max()) + 1
        if count > 0.8 * len(rows) or count < _MANY_UNNAMED or _SHARED_NAME.search(column.name):
            continue
        others = [c for c in numbers[: _COLUMNS_JUDGED + 1] if c is not column]
        fixed = sum(_is_fixed_by(groups, c.values[rows], ordered=is_whole) for c in others)
        stems = {
            m and m[1] for m in map(_SERIAL_CELL.fullmatch, column.labels[:: 1 + count // 100])
        }
        is_serial = len(stems) == 1 and None not in stems
        shares_target = is_words and _is_fixed_by(groups, target[rows])
        if is_serial or shares_target or fixed >= max(2, len(others) / 2):
            found.append(column)
    return found


def _is_fixed_by(groups: Array, values: Array, *, ordered: bool = False) -> bool:
    """Whether values differ between groups and hardly within, and not by the groups' order."""
    values = values / (np.abs(values).max() or 1)
    means = np.bincount(groups, values) / np.bincount(groups)
    within = ((values - means[groups]) ** 2).sum() / (len(values) - len(means))
    spread = float(np.median(np.abs(means - np.median(means)))) or float(means.std())
    is_smooth = ordered and np.median(np.abs(np.diff(means))) < spread / 2
    return bool(within < 0.05 * min(values.var(), 10 * spread**2) and not is_smooth)


def grouping_column(ids: Sequence[Column], rows: Array) -> Column | None:
    """The id whose rows must stay together: one of people before any other, then the coarsest."""
    ranked = []
    for position, column in enumerate(ids):
        codes = column.values[rows]
        sizes = np.unique(codes[codes >= 0], return_counts=True)[1]
        # One value that fills much of the column, such as "guest", leaves nothing to deal.
        if len(sizes) >= FEWEST_GROUPS and 1 < sizes.max() <= 0.4 * len(rows):
            ranked.append((not _PERSON_NAME.fullmatch(column.name), len(sizes), position))
    return ids[min(ranked)[-1]] if ranked else None
