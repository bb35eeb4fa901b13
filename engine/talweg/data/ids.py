"""Finds id columns. As inputs they reward memorizing, and put personal data in saved files."""

import re
from collections.abc import Sequence

ROW_NUMBER, ID, REPEATING_ID, IDENTIFIER = "row number", "id", "repeating id", "identifier"
"""Reasons to leave a column out."""

FEWEST_GROUPS = 10
MANY_GROUPS = 30  # for a column that nothing shows to be about people

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)($|[\W_])|^unnamed|^(index|idx|key|no|nr|#|row|serial)\.?$"
    r"|^(customer|user|patient|row|record|order|sample|case|serial|account|invoice)"
    r"[\W_]?(id|no|nr|number|code)\.?$)|[a-z]I[dD]$"
)
_NUMBERED = r"[\W_]?(id|no|nr|num|number|code|key|name|#)?\.?"
PERSON_NAME = re.compile(
    r"(?i)(cust(omer)?|client|user|patient|subj(ect)?|participant|respondent|person|individual"
    r"|member|student|employee|account|acct|household|player|speaker|author|donor"
    r"|driver|borrower|subscriber|visitor|session|device|animal|mouse|rat|specimen)" + _NUMBERED
)
_PRIVATE_NAME = re.compile(
    r"(?i)(e-?mail([\W_]?address)?|(tele|mobile[\W_]?)?phone|mobile|ssn|social[\W_]?security"
    r"|passport|iban|(credit[\W_]?)?card|identity|national[\W_]?insurance|tax[\W_]?(id|no|number)"
    rf"|full[\W_]?name|ip[\W_]?address){_NUMBERED}"
)
_FAMILY_NAME = re.compile(r"(?i)(last|sur|family)[\W_]?name")
SHARED_NAME = re.compile(
    r"(?i)city|town|village|state|province|countr?y|region|district|borough|neighbou?rhood|zone"
    r"|area|zip|post|locat|locality|site|station|airport|store|shop|branch|depart|school|team"
    r"|categ|type|kind|class|label|group|species|variety|product|item|sku|brand|make|model|job"
    r"|occupation|status|channel|language|year|month|week|day|hour"
    r"|municip|commun|gemeinde|stadt|^ort|ville|ciudad|cidade|citt"
)
"""Names of places and kinds of thing. New rows share their values, so they are useful inputs."""
_ID_CELL = re.compile(r"(?i)\w@[\w-]+\.[a-z]|^[0-9a-f]{8}-?([0-9a-f]{4}-?){3}[0-9a-f]{12,}")


def is_id_name(name: str) -> bool:
    """Whether the name alone says that the column numbers something."""
    return bool(_ID_NAME.search(name))


def is_about_people(name: str) -> bool:
    """Whether the name alone says that the column tells people apart."""
    return any(each.fullmatch(name) for each in (PERSON_NAME, _PRIVATE_NAME, _FAMILY_NAME))


def id_reason(name: str, distinct: int, rows: int, sample: Sequence[str]) -> str:
    """The reason to leave a column out as an id, judged by its name and a sample, or ""."""
    if is_id_name(name) and distinct > rows / 2:
        return ID

    def mostly(pattern: str | re.Pattern[str], share: float = 0.5) -> bool:
        return sum(bool(re.search(pattern, text)) for text in sample) > share * len(sample)

    if _FAMILY_NAME.fullmatch(name):  # strangers share it, so it makes no group
        return IDENTIFIER
    if mostly(_ID_CELL, 0.1):
        is_id = True
    elif _PRIVATE_NAME.fullmatch(name):  # but not a count of phones, or a few makes of them
        is_id = mostly(r"\d\D?\d\D?\d\D?\d\D?\d") or (distinct >= MANY_GROUPS and mostly(r"\D"))
    elif PERSON_NAME.fullmatch(name):  # but not a dozen school subjects
        is_id = distinct >= (FEWEST_GROUPS if mostly(r"\d") else MANY_GROUPS)
    else:
        is_id = is_id_name(name) and distinct >= MANY_GROUPS and not SHARED_NAME.search(name)
    return "" if not is_id else REPEATING_ID if distinct < rows else IDENTIFIER
