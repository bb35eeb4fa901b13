"""An elementwise term as a person would type it."""

import ast

from talweg.formulas.terms import Term, Value

_MOST_CHARACTERS = 400


def text_of(term: Value) -> str:
    """A term as text, with no more brackets than it needs. A very long one is cut short."""
    known: dict[Term, str] = {}

    def bracketed(part: Value) -> str:
        if not isinstance(part, Term):
            return f"({part:.6g})"
        if isinstance(part.head, str):
            return part.head
        if part not in known:
            known[part] = f"({part.head.text.format(*map(bracketed, part.values))})"
        return known[part]

    text = ast.unparse(ast.parse(bracketed(term))).replace(" ** ", "^")
    return text if len(text) <= _MOST_CHARACTERS else f"{text[: _MOST_CHARACTERS - 1]}…"
