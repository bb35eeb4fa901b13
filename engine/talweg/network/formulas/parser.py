"""A typed formula, such as `s * tanh(s)`, becomes a term. It is never run as Python."""

import math
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NoReturn

from talweg.network.formulas import terms
from talweg.network.formulas.calculus import applied
from talweg.network.formulas.terms import Function, Term, Value

MAX_LENGTH, MAX_NESTING = 200, 12

_TOKEN = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[^\W\d]\w*|\*\*|\S")
_SPELLINGS = {"**": "^", "−": "-", "×": "*", "·": "*", "÷": "/", "ln": "log", "π": "pi"}
_CONSTANTS = {"e": math.e, "pi": math.pi}
_SUMS = {"+": terms.add, "-": terms.subtract}
_PRODUCTS = {"*": terms.multiply, "/": terms.divide}


def _either(function: Function, a: Value, b: Value) -> Value:
    """PyTorch wants the tensor first."""
    return applied(function, a, b) if isinstance(a, Term) else applied(function, b, a)


_PLAIN = (
    terms.exp,
    terms.log,
    terms.sqrt,
    terms.absolute,
    terms.sign,
    terms.sin,
    terms.cos,
    terms.tanh,
)
_OF_ONE: dict[str, Callable[[Value], Value]] = {
    **{each.text.partition("(")[0]: partial(applied, each) for each in _PLAIN},
    "relu": lambda x: _either(terms.maximum, x, 0.0),
    "sigmoid": lambda x: 0.5 + 0.5 * applied(terms.tanh, 0.5 * x),  # whose slope cannot overflow
}
_OF_TWO = {"max": terms.maximum, "min": terms.minimum}
FUNCTIONS = sorted([*_OF_ONE, *_OF_TWO])


@lru_cache(maxsize=256)
def parsed(text: str, variables: str, *, learns: bool = False) -> Term:
    """`variables` are the letters that it may use, and it must use the first.

    If it `learns`, any other single letter is a parameter. Raises ValueError, in plain words.
    """
    if len(text) > MAX_LENGTH:
        raise ValueError(f"A formula may have {MAX_LENGTH} characters, and this has {len(text):,}")
    term = _Parser(text, variables, learns).whole()
    if not isinstance(term, Term) or variables[0] not in term.names:
        raise ValueError(f"The formula must depend on {variables[0]}")
    return term


class _Parser:
    """By recursive descent: a sum of products of signed powers."""

    def __init__(self, text: str, variables: str, learns: bool) -> None:
        self._text, self._variables, self._learns = text, variables, learns
        self._tokens, self._place, self._depth = list(_TOKEN.finditer(text)), 0, 0

    def whole(self) -> Value:
        value = self._sum()
        if self._next == ")":
            self._refuse("This bracket closes nothing")
        self._expect("")
        return value

    @property
    def _next(self) -> str:
        token = self._tokens[self._place][0] if self._place < len(self._tokens) else ""
        return _SPELLINGS.get(token, token)

    def _take(self) -> str:
        token, self._place = self._next, self._place + 1
        return token

    def _refuse(self, reason: str, back: int = 0) -> NoReturn:
        if (place := self._place - back) >= len(self._tokens):
            raise ValueError(f"{reason}, at the end of the formula")
        token = self._tokens[place]
        raise ValueError(f"{reason}: “{token[0]}” at character {token.start() + 1}")

    def _expect(self, token: str) -> None:
        if self._next != token:
            if re.match(r"[\w(]|\.[0-9]", self._next):
                self._refuse("An operator, such as * for multiplying, is missing before this")
            is_cut_short = not self._next or self._next in ",)"
            self._refuse(f"A “{token}” is missing" if token and is_cut_short else "This is unknown")
        self._take()

    def _chain(self, operators: dict[str, Function], operand: Callable[[], Value]) -> Value:
        value = operand()
        while self._next in operators:
            value = self._finite(applied(operators[self._take()], value, operand()))
        return value

    def _sum(self) -> Value:
        return self._chain(_SUMS, lambda: self._chain(_PRODUCTS, self._signed))

    def _signed(self) -> Value:
        """A sign applies to a whole power, so -s^2 is -(s^2)."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            self._refuse(f"A formula may be nested {MAX_NESTING} deep, and this is deeper")
        if self._next in _SUMS:
            value = -self._signed() if self._take() == "-" else self._signed()
        else:
            value = self._atom()
            if self._next == "^":
                self._take()
                value = self._finite(applied(terms.power, value, self._signed()))
        self._depth -= 1
        return value

    def _atom(self) -> Value:
        if self._next != "(" and not re.match(r"\w|\.[0-9]", self._next):
            self._refuse("A number, a letter or a function is missing")
        if (token := self._take()) == "(":
            value = self._sum()
            self._expect(")")
            return value
        if token[0] in "0123456789.":
            return self._finite(float(token))
        if (name := _SPELLINGS.get(token.lower(), token.lower())) in FUNCTIONS:
            return self._finite(self._call(name))
        if token in _CONSTANTS:
            return _CONSTANTS[token]
        is_parameter = self._learns and re.fullmatch("[a-wyz]", token)
        if not (token in list(self._variables) or is_parameter):
            reason = f"The functions are {', '.join(FUNCTIONS)}. This is none of them"
            letters = f"Write the formula in {' and '.join(self._variables)}, and not in this"
            self._refuse(letters if len(token) == 1 else reason, 1)
        return Term(token)

    def _call(self, name: str) -> Value:
        if self._take() != "(":
            self._refuse(f"Put what {name} applies to in brackets", 1)
        first = self._sum()
        if name in _OF_ONE:
            self._expect(")")
            return _OF_ONE[name](first)
        self._expect(",")
        second = self._sum()
        self._expect(")")
        return _either(_OF_TWO[name], first, second)

    def _finite(self, value: Value) -> Value:
        if not isinstance(value, Term) and not abs(value) < 1e38:  # the limit of float32
            self._refuse("The numbers up to here have no value, or one that is too large", 1)
        return value
