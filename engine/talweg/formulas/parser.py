"""A typed formula, such as `s * tanh(s)`, becomes a term. Python parses it, and never runs it."""

import ast
import math
import re
import warnings
from collections.abc import Callable
from functools import lru_cache, partial

from talweg.formulas import terms
from talweg.formulas.calculus import applied
from talweg.formulas.terms import Function, Term, Value

MAX_LENGTH, MAX_NESTING = 200, 12

_SIGNS = str.maketrans({"^": "**", "−": "-", "×": "*", "·": "*", "÷": "/", "\t": " ", "\n": " "})
_CONSTANTS = {"e": math.e, "pi": math.pi}
_OPERATORS = {
    ast.Add: terms.add,
    ast.Sub: terms.subtract,
    ast.Mult: terms.multiply,
    ast.Div: terms.divide,
    ast.Pow: terms.power,
}


def _either(function: Function, a: Value, b: Value) -> Value:
    """Applies max or min with a term as the first operand, since PyTorch wants the tensor first."""
    return applied(function, a, b) if isinstance(a, Term) else applied(function, b, a)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "abs": partial(applied, terms.absolute),
    "cos": partial(applied, terms.cos),
    "exp": partial(applied, terms.exp),
    "ln": partial(applied, terms.log),
    "log": partial(applied, terms.log),
    "max": partial(_either, terms.maximum),
    "min": partial(_either, terms.minimum),
    "relu": lambda x: _either(terms.maximum, x, 0.0),
    "sigmoid": lambda x: 0.5 + 0.5 * applied(terms.tanh, 0.5 * x),  # whose slope cannot overflow
    "sign": partial(applied, terms.sign),
    "sin": partial(applied, terms.sin),
    "sqrt": partial(applied, terms.sqrt),
    "tanh": partial(applied, terms.tanh),
}


@lru_cache(maxsize=256)
def parsed(text: str, variables: str, *, learns: bool = False) -> Term:
    """Parses a formula into a term. It may use the letters in `variables`, and must use the first.

    If it `learns`, any other single letter is a parameter. Raises ValueError, in plain words.
    """
    if len(text) > MAX_LENGTH:
        raise ValueError(f"A formula may have {MAX_LENGTH} characters, and this has {len(text):,}")
    code = text.translate(_SIGNS).strip()

    def refusal(reason: str, node: ast.expr) -> ValueError:
        part = code[node.col_offset : node.end_col_offset]
        return ValueError(f"{reason}: “{part if '**' in text else part.replace('**', '^')}”")

    def value_of(node: ast.expr, depth: int) -> Value:
        if depth > MAX_NESTING:
            raise refusal(f"A formula may be nested {MAX_NESTING} deep, and this is deeper", node)
        match node:
            case ast.Constant(int() | float() as number) if not isinstance(number, bool):
                value: Value = float(number)
            case ast.Name(name) if name in _CONSTANTS:
                value = _CONSTANTS[name]
            case ast.Name(name) if name in [*variables] or (learns and re.match("[a-wyz]$", name)):
                value = Term(name)
            case ast.Name(name) if name.lower() in FUNCTIONS:
                raise refusal("Put what this applies to in brackets", node)
            case ast.Name():
                raise refusal(f"Write the formula in {' and '.join(variables)}, and not in", node)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                value = value_of(operand, depth + 1)
                value = -value if isinstance(sign, ast.USub) else value
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                operands = value_of(left, depth), value_of(right, depth + 1)  # a long sum is flat
                if isinstance(operator, ast.Div) and operands[1] == 0:
                    raise refusal("This divides by zero", node)
                value = applied(_OPERATORS[type(operator)], *operands)
            case ast.Call(ast.Name(name), arguments, []) if name.lower() in FUNCTIONS:
                count = 2 if name.lower() in ("max", "min") else 1
                if len(arguments) != count:
                    raise refusal(f"{name} takes {('one value', 'two values')[count - 1]}", node)
                value = FUNCTIONS[name.lower()](*(value_of(x, depth + 1) for x in arguments))
            case ast.Call(ast.Name(name), _, []) if len(name) > 1:
                raise refusal(f"The functions are {', '.join(FUNCTIONS)}, and not", node.func)
            case ast.Call(_, _, []):
                raise refusal("Write * to multiply", node)
            case _:
                raise refusal("A formula has only numbers, letters, + - * / ^ and functions", node)
        if not isinstance(value, Term) and not abs(value) < 1e38:  # the limit of float32
            raise refusal("This has no value, or one that is too large", node)
        return value

    term = value_of(_tree_of(code), 0)
    if not isinstance(term, Term) or variables[0] not in term.names:
        raise ValueError(f"The formula must depend on {variables[0]}")
    return term


def _tree_of(code: str) -> ast.expr:
    if strange := re.search(r"[^\w +\-*/(),.]", code, re.ASCII):
        advice = ". Use max, min or sign for a comparison" if strange[0] in "<>=" else ""
        raise ValueError(f"A formula cannot have “{strange[0]}” in it{advice}")
    if surplus := code.count("(") - code.count(")"):
        raise ValueError(f"A “{')' if surplus > 0 else '('}” is missing")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code, mode="eval").body
    except SyntaxError as error:
        if pair := re.search(r"\b[\d.]+(?![eE][-+]?\d)[A-Za-z]\w*|(\w+|\)) +\w+|\)\w+", code):
            raise ValueError(
                f"Write * to multiply, or brackets for a function: “{pair[0]}”"
            ) from None
        rest = code[error.offset - 1 :] if error.offset else ""
        place = f"before “{rest}”" if rest else "at the end"
        raise ValueError(f"A number, a letter or a function is missing {place}") from None
