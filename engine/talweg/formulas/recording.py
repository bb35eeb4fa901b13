"""Putting an elementwise term on a tape, so that a training step only replays NumPy calls."""

from collections.abc import Hashable, Mapping

import numpy as np

from talweg.compute.tape import Tape
from talweg.formulas import terms
from talweg.formulas.terms import Term, Value
from talweg.values import Array


class Recorder:
    """Records terms on a tape, each subterm once, so that a derivative reuses the forward pass."""

    def __init__(self, like: Array, values: Mapping[str, Array]) -> None:
        """Results will have the shape of `like`, to which the named `values` may broadcast."""
        self._like, self._values = like, values
        self._buffers: dict[Hashable, Array] = {}  # by a function and its operands' buffers
        self._seen: dict[Term, Array] = {}

    def record(self, tape: Tape, term: Value, out: Array | None = None) -> Array | float:
        """Gives the buffer that will hold the term's value, which is `out` if that is given."""
        found = self._recorded(tape, term, out)
        if out is not None and found is not out:
            tape.copy(np.asarray(found, tape.dtype), out=out)
        return found if out is None else out

    def _recorded(self, tape: Tape, term: Value, out: Array | None = None) -> Array | float:
        if not isinstance(term, Term):
            return term
        if isinstance(term.head, str):
            return self._values[term.head]
        if term in self._seen:
            return self._seen[term]
        base, exponent = term.values[0], term.values[-1]
        if term.head is terms.power and exponent in (2, 3, 4) and isinstance(base, Term):
            # NumPy's general power is many times slower than multiplying.
            lower = base if exponent == 2 else terms.power(base, exponent - 1)
            return self._recorded(tape, lower * base, out)
        operands = [self._recorded(tape, operand) for operand in term.values]
        key = term.head.ufunc, *((id(x),) if isinstance(x, np.ndarray) else x for x in operands)
        if key not in self._buffers:
            assert term.head.ufunc
            self._buffers[key] = tape.buffer(self._like) if out is None else out
            tape(term.head.ufunc, *operands, out=self._buffers[key])
        self._seen[term] = self._buffers[key]
        return self._buffers[key]
