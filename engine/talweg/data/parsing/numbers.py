"""Numbers as people write them: 1,234.5 or 1.234,5 or $12 or 5% or <0.5 or 3:45:00."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from talweg.data.parsing.text import cell_text

_SYMBOLS, _CODES = "$€£¥₹₩₽", ("USD", "EUR", "GBP", "CHF")
CURRENCY_SIGNS = (*_SYMBOLS, *_CODES)
_CURRENCY = re.compile(rf"(?:[A-Z]{{0,2}}[{_SYMBOLS}]|{'|'.join(_CODES)})")
_SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£"}
_ORNAMENT = re.compile(rf"^[<>≤≥]=? ?|^'|^=\"|\"$|\s*{_CURRENCY.pattern}\s*|\s*%$")
_LOOKALIKES = str.maketrans("−–－０１２３４５６７８９．，", "---0123456789.,")
_SPACES = r"\s'’"


def _grammar(mark: str, group: str) -> re.Pattern[str]:
    # In threes, or as in India: 12,34,567.
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{2}})*(?:[{group}{_SPACES}][0-9]{{3}})+"
    digits = rf"(?:[0-9]+|{grouped})(?:[{mark}][0-9]*)?|[{mark}][0-9]+"
    return re.compile(rf"[+-]?(?:{digits})(?:[eE][+-]?[0-9]+)?")


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_GROUPING = {".": re.compile(rf"[,{_SPACES}]"), ",": re.compile(rf"[.{_SPACES}]")}
_PLAIN = {mark: re.compile(rf"-?[0-9]+(?:[{mark}][0-9]+)?") for mark in ".,"}
_SURE_POINT = re.compile(r"(?m)^-?[0-9]+\.(?![0-9]{3}$)[0-9]+$")
_EITHER_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")

# The units of a duration. In LAPS, which mix 59:10 with 1:02:03, two parts are minutes and seconds.
HOURS = "h:mm:ss"
LAPS = "[h:]mm:ss"
_TIME_UNIT = r"d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"
_IN_HOURS = {"d": 24, "h": 1, "m": 1 / 60, "s": 1 / 3600}
_DURATION = re.compile(
    rf"(?i)(?:PT?)?(?P<amounts>(?:-?\d{{1,12}}(?:\.\d+)? ?(?:{_TIME_UNIT})[, T]*)*)"
    r"(?P<clock>[+-]?\d{1,9}:[0-5]\d(?::[0-5]\d)?(?:\.\d+)?)?"
)


class AmbiguousNumber(ValueError):
    """A number such as 1.250, where nothing says whether it is a fraction or in the thousands."""

    def __init__(self, text: str) -> None:
        super().__init__(f"{text!r} could be a fraction or in the thousands. Give it as a number.")
        self.text = text


def _bare(text: str) -> str:
    """The text without currency or percent signs, and with an ordinary minus in front."""
    text = _ORNAMENT.sub("", text.strip().translate(_LOOKALIKES))
    if text[:1] == "(" and text[-1:] == ")":  # as accountants write a loss
        return "-" + text[1:-1]
    return "-" + text[:-1] if text[-1:] == "-" else text


def is_number(text: str) -> bool:
    """Whether the text is a number in any notation."""
    bare = _bare(text)
    return any(grammar.fullmatch(bare) for grammar in _GRAMMARS.values())


def first_ambiguous(texts: Iterable[str]) -> str | None:
    """The first text whose value depends on which mark is the decimal one."""
    return next((text for text in texts if _EITHER_WAY.fullmatch(_bare(text))), None)


def decimal_mark(texts: Collection[str]) -> Literal["", ".", ","]:
    """The mark that most of the texts need, or none when either would do."""
    lead, whole = 0, "\n".join(texts)
    if "," not in whole and ("." not in whole or _SURE_POINT.search(whole)):  # most columns
        return "." if "." in whole else ""
    for bare in map(_bare, texts):
        lead += bool(_GRAMMARS["."].fullmatch(bare)) - bool(_GRAMMARS[","].fullmatch(bare))
    return "." if lead > 0 else "," if lead < 0 else ""


def currency_of(text: str) -> str:
    """The currency sign in a text, with $ for USD and so on. Empty if it has none."""
    match = _CURRENCY.search(text)
    return _SAME_CURRENCY.get(match[0], match[0]) if match else ""


def without_unit(texts: Sequence[str], unit: str) -> Sequence[str]:
    """The texts less their unit. One with another sign or unit is no number afterward."""
    if not unit:
        return texts
    if unit in (HOURS, LAPS):  # a bare number is in hours already
        hours = (hours_in(text, unit) for text in texts)
        return [text if x != x else cell_text(x) for text, x in zip(texts, hours, strict=True)]
    if not _CURRENCY.fullmatch(unit):
        singular = unit.removesuffix("s") if len(unit) > 2 else unit  # 1 month, among 2 months
        texts = [text.removesuffix(unit).removesuffix(singular).rstrip() for text in texts]
    return ["" if "%" in text or currency_of(text) not in ("", unit) else text for text in texts]


def without_bounds(texts: Sequence[str]) -> Sequence[str]:
    """The texts with blanks in place of bounds such as <0.5."""
    return ["" if text.startswith(("<", ">", "≤", "≥")) else text for text in texts]


def hours_in(text: str, unit: str = HOURS) -> float:
    """The hours in a duration such as 3:45:00, 2 days 1:30, 3h 45m or PT3H45M. Else NaN."""
    match = _DURATION.fullmatch(text)
    if not (match and (match["amounts"] or match["clock"])):
        return np.nan
    amounts = re.findall(rf"(?i)(-?[\d.]+) ?({_TIME_UNIT})", match["amounts"])
    hours = sum(float(number) * _IN_HOURS[name[0].lower()] for number, name in amounts)
    parts = [float(part) for part in (match["clock"] or "0").lstrip("+-").split(":")]
    first = 1 if unit == LAPS and len(parts) == 2 else 0
    clock = sum(part / 60**place for place, part in enumerate(parts, first))
    return float(hours - clock if (match["clock"] or "")[:1] == "-" else hours + clock)


def _ornate_number(text: str, marks: str) -> float:
    bare = _bare(text)
    for mark in marks:
        if _GRAMMARS[mark].fullmatch(bare):
            number = float(_GROUPING[mark].sub("", bare).replace(",", "."))
            if number > 0 and text.lstrip()[:1] in "<≤":  # below what a method can detect
                number /= 2
            return number / 100 if text.rstrip().endswith("%") else number
    return np.nan


def parse_numbers(texts: Sequence[str], mark: str = "") -> NDArray[np.float64]:
    """A number for each text, NaN for what is not a finite one.

    A text that makes sense only with the other decimal mark is read with that one.
    """
    marks = ",." if mark == "," else ".,"
    is_plain = _PLAIN[marks[0]].fullmatch
    numbers = np.array(
        [float(t.replace(",", ".")) if is_plain(t) else _ornate_number(t, marks) for t in texts],
        np.float64,
    )
    numbers[np.isinf(numbers)] = np.nan
    return numbers


def parse_as_trained(
    texts: Sequence[str],
    mark: str,
    unit: str,
    span: Sequence[float] | None,
    figures_above: float | None,
) -> NDArray[np.float64]:
    """A number for each text, by what training saw and never by the other texts.

    1,234 is read with training's decimal mark, unless only the other reading fits its range.
    Raises AmbiguousNumber where neither settles it.
    """
    texts = without_unit(texts, unit)
    numbers = parse_numbers(texts, mark)
    is_near = _is_near(numbers, span)
    for position in np.flatnonzero(~is_near | (not mark)).tolist() if span else ():
        text = texts[position]
        if not first_ambiguous([text]) or (mark == "." and "." in text):
            continue
        other = parse_numbers([text], "." if mark == "," else ",")
        if span and span[0] <= other[0] <= span[1] and not is_near[position]:
            numbers[position] = other[0]
        elif _is_near(other, span)[0] and (not is_near[position] or "." in text):
            raise AmbiguousNumber(text)
    if figures_above is None:
        return numbers
    has_sign = np.array([text.endswith("%") for text in texts], bool)
    return np.where(has_sign, numbers, as_fractions(numbers, figures_above))


def _is_near(numbers: NDArray[np.float64], span: Sequence[float] | None) -> NDArray[np.bool_]:
    """Whether each number's magnitude is within a factor of ten of those in a range."""
    low, high = span or (-np.inf, np.inf)
    least = 0 if low <= 0 <= high else min(abs(low), abs(high))
    return (np.abs(numbers) >= least / 10) & (np.abs(numbers) / 10 <= max(-low, high))


def as_fractions(numbers: NDArray[np.float64], figures_above: float | None) -> NDArray[np.float64]:
    """Converts bare percentages to fractions: above `figures_above`, 51 becomes 0.51."""
    if figures_above is None:
        return numbers
    return np.where(np.abs(numbers) > figures_above, numbers / 100, numbers)


def marker_numbers(markers: Iterable[str] | None, mark: str = "") -> list[float]:
    """The missing-value markers that are numbers, such as -200."""
    return list(parse_numbers(list(filter(is_number, markers or ())), mark).tolist())
