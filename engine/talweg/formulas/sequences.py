"""The terms for sequences.

An export holds a sequence as (rows × steps, units), so that most nodes treat it as any other rows.
"""

from collections.abc import Sequence

import numpy as np

from talweg.formulas import helpers, terms
from talweg.formulas.terms import Function, Term

MASK = Term("mask")
"""For each row and step, 1 where the sequence has a value and 0 for padding: (rows, steps)."""

_FAR_BELOW = -1e30  # a score that no key can have


def _transposed(x: Term, *order: int) -> Term:
    return Function("", "", "Transpose", {"perm": order})(x)


def _sliced(x: Term, axis: int, start: int, stop: int) -> Term:
    return Function("", "", "Slice")(x, [start], [stop], [axis])


def _padded(x: Term, before: Sequence[int], after: Sequence[int]) -> Term:
    return Function("", "", "Pad")(x, [*before, *after])


def between(start: int, stop: int) -> Function:
    """Selects a stretch of the columns."""
    code = f"{{0}}[:, {start}:{stop}]"
    return Function(code, code, lambda x: _sliced(x, 1, start, stop))


def counting(steps: int) -> Function:
    """The mask, from a column of lengths."""
    return Function(
        f"1.0 * (np.arange({steps}) < {{0}})",
        f"(torch.arange({steps}, device={{0}}.device) < {{0}}).to({{0}}.dtype)",
        lambda lengths: terms.real(terms.less(terms.real(list(range(steps))), lengths)),
    )


def lengths(steps: int, values: int) -> Function:
    """The length of each flat sequence, (rows, 1): up to its last step that has a finite value."""
    greatest = Function("", "", "ReduceMax", {"axes": [1]})
    places = np.repeat(np.arange(1.0, steps + 1), values)
    return Function(
        f"sequence_lengths({{0}}, {values})",
        "",
        lambda x: terms.maximum(greatest(terms.where(terms.is_gap(x), 0.0, places)), 1),
        apply=lambda x: helpers.sequence_lengths(x, values),
    )


def tiled(steps: int) -> Function:
    """Some constants, once for each step."""
    return Function(
        f"np.tile({{0}}, {steps})",
        "",
        lambda x: Function("", "", "Identity")(np.tile(x, steps)),
        apply=lambda x: np.tile(x, steps),
    )


def stacked(x: Term, units: int) -> Term:
    """Any values as (rows × steps, units)."""
    return terms.reshape(x, [-1, units])


def by_step(x: Term) -> Term:
    """A node's input as (rows, steps, units)."""
    return terms.reshape(x, [-1, *x.shape])


def unpadded(x: Term) -> Term:
    """A node's input as (rows, steps, units), with zeros for its padding."""
    return by_step(x) * terms.unsqueeze(MASK, [2])


over_steps = Function(
    "{0}.sum(1)", "{0}.sum(1)", lambda x: Function("", "", "ReduceSum", {"keepdims": 0})(x, [1])
)
last_steps = Function(
    "-np.diff({0}, append=0)",
    "({0} - F.pad({0}[:, 1:], (0, 1)))",
    lambda mask: mask - _padded(_sliced(mask, 1, 1, 2**31), (0, 0), (0, 1)),
)
"""From the mask, 1 at each row's last step and 0 at all others."""


def windows(steps: int, before: int, after: int) -> Function:
    """For each step of (rows, steps, units), the values from some steps before to some after."""

    def in_onnx(x: Term) -> Term:
        padded = _padded(x, (0, before, 0), (0, after, 0))
        shifted = (_sliced(padded, 1, start, start + steps) for start in range(before + after + 1))
        return Function("", "", "Concat", {"axis": 2})(*shifted)

    return Function(
        f"windows({{0}}, {before}, {after})", f"windows_of({{0}}, {before}, {after})", in_onnx
    )


def attention(steps: int, units: int, heads: int, *, causal: bool) -> Function:
    """Scaled dot-product attention, given the queries, the keys, the values and the mask."""

    def in_onnx(queries: Term, keys: Term, values: Term, mask: Term) -> Term:
        q, k, v = (
            _transposed(terms.reshape(x, [-1, steps, heads, units // heads]), 0, 2, 1, 3)
            for x in (queries, keys, values)
        )
        places = terms.real(list(range(steps)))
        is_later = terms.real(terms.less(terms.unsqueeze(places, [1]), places))
        hidden = is_later if causal else terms.unsqueeze(1 - mask, [1, 2])
        scores = q @ _transposed(k, 0, 1, 3, 2) * (units // heads) ** -0.5 + hidden * _FAR_BELOW
        weights = Function("", "", "Softmax", {"axis": -1})(scores)
        return stacked(_transposed(weights @ v, 0, 2, 1, 3), units)

    settings = f"{heads}, {causal}"
    return Function(f"attend({{all}}, {settings})", f"attention_of({{all}}, {settings})", in_onnx)
