"""The derivative of an elementwise term, by the chain rule."""

from talweg.formulas import terms
from talweg.formulas.terms import Function, Term, Value

_FLOORED = terms.maximum._replace(text="{0}")
"""Keeps a slope finite at zero, so that the flat side of a max gives 0, and not 0 × ∞."""
_FLOOR = 1e-18


def derivative(term: Value, name: str) -> Value:
    """The derivative of a term with respect to the named value, with zeros and ones simplified."""
    known: dict[Term, Value] = {}

    def of(part: Value) -> Value:
        if not isinstance(part, Term):
            return 0.0
        if isinstance(part.head, str):
            return float(part.head == name)
        if part not in known:
            total: Value = 0.0
            for place, operand in enumerate(part.values):
                if (inner := of(operand)) != 0:
                    total = _plus(total, _times(_partial(part, place), inner))
            known[part] = total
        return known[part]

    return of(term)


def _partial(term: Term, place: int) -> Value:
    """The partial derivative by one operand. It reuses the term's own value where it can."""
    a, b = term.values[0], term.values[-1]
    match term.head:
        case terms.add:
            return 1.0
        case terms.subtract:
            return -1.0 if place else 1.0
        case terms.negative:
            return -1.0
        case terms.multiply:
            return a if place else b
        case terms.divide:
            return _times(-1.0, applied(terms.divide, term, b)) if place else _over(b)
        case terms.power if place:
            return _times(term, applied(terms.log, applied(_FLOORED, a, _FLOOR)))
        case terms.power:
            lower = applied(terms.subtract, b, 1.0)
            is_root = isinstance(b, Term) or 0 < b < 1
            base = applied(_FLOORED, a, _FLOOR) if is_root else a
            return _times(b, applied(terms.power, base, lower))
        case terms.maximum | terms.minimum:  # at a tie, the second operand takes the gradient
            lead = (a, b) if term.head is terms.maximum else (b, a)
            is_first = applied(terms.greater, *lead)
            return applied(terms.subtract, 1.0, is_first) if place else is_first
        case terms.exp:
            return term
        case terms.log:
            return _over(a)
        case terms.sqrt:
            return 0.5 / _FLOORED(term, _FLOOR)
        case terms.tanh:
            return 1 - terms.power(term, 2.0)
        case terms.sin:
            return terms.cos(a)
        case terms.cos:
            return -terms.sin(a)
        case terms.absolute:
            return terms.sign(a)
        case terms.sign | terms.greater:
            return 0.0
    raise NotImplementedError("Only an elementwise term has a derivative of this kind")


def applied(function: Function, *operands: Value) -> Value:
    """Applies a function to operands. If all are plain numbers, it is computed at once."""
    if function is terms.power and operands[1] in (0, 1):
        return operands[0] if operands[1] else 1.0
    if any(isinstance(operand, Term) for operand in operands):
        return function(*operands)
    return function.of_numbers(*(x for x in operands if not isinstance(x, Term)))


def _over(value: Value) -> Value:
    return applied(terms.divide, 1.0, value)


def _plus(a: Value, b: Value) -> Value:
    if a == 0 or b == 0:
        return b if a == 0 else a
    if isinstance(b, Term) and b.head is terms.negative:
        return applied(terms.subtract, a, b.values[0])
    return applied(terms.add, a, b)


def _times(a: Value, b: Value) -> Value:
    for one, other in ((a, b), (b, a)):
        if one in (0, 1):
            return other if one else 0.0
        if one == -1:
            is_negated = isinstance(other, Term) and other.head is terms.negative
            return other.values[0] if isinstance(other, Term) and is_negated else -other
    for one, other in ((a, b), (b, a)):
        if isinstance(one, Term) and one.head is terms.divide and one.values[0] == 1:
            return applied(terms.divide, other, one.values[1])
    return applied(terms.multiply, a, b)
