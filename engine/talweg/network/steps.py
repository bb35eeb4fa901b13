"""How a batch of sequences lies in memory, and which of its steps are padding.

A sequence's values are (..., units, columns), with a column for each step of each row. A node that
acts on each column alone thus acts on each step, and need know nothing of sequences.
"""

import numpy as np

from talweg.compute.tape import Tape
from talweg.values import Array


class Steps:
    """The steps of one batch. A shorter sequence is padded at its end."""

    def __init__(self, tape: Tape, lengths: Array, count: int, *, steps_first: bool) -> None:
        """Records the mask from `lengths`, (..., rows).

        With `steps_first`, the rows of one step lie together, which suits a loop. Otherwise the
        steps of one row do, which suits attention.
        """
        self.count, self.rows, self._steps_first = count, lengths.shape[-1], steps_first
        self.columns = count * self.rows
        self.lengths = lengths[..., None, :, None]  # to broadcast against `by_row`
        self.mask = np.empty((*lengths.shape[:-1], 1, self.columns), tape.dtype)  # 0 for padding
        tape(np.less, np.arange(count, dtype=tape.dtype), self.lengths, out=self.by_row(self.mask))

    def by_row(self, values: Array) -> Array:
        """A view of (..., columns) as (..., rows, steps)."""
        if self._steps_first:
            return values.reshape(*values.shape[:-1], self.count, self.rows, copy=False).mT
        return values.reshape(*values.shape[:-1], self.rows, self.count, copy=False)

    def by_step(self, values: Array) -> Array:
        """A view of (..., units, columns) as (steps, ..., units, rows)."""
        return np.moveaxis(self.by_row(values), -1, 0)

    def as_list(self, values: Array) -> Array:
        """A view of a sequence as (..., steps, units, rows), as its values lie in one list."""
        return np.moveaxis(self.by_row(values), -1, -3)
