"""The weights along a run's path, thinned to stay within a budget."""

from typing import NamedTuple

from talweg.values import Array

_BUDGET_BYTES = 32 << 20
_FEWEST, _MOST = 4, 400


class Checkpoint(NamedTuple):
    epoch: int
    weights: Array  # never written to, so that snapshots can share it


class Trail:
    """Gaps grow in proportion to the epoch, because weights move fastest at the start."""

    def __init__(self, kept: tuple[Checkpoint, ...], spacing: float = 0) -> None:
        self.kept = list(kept)
        self.spacing = spacing
        self._most = min(max(_BUDGET_BYTES // kept[0].weights.nbytes, _FEWEST), _MOST)

    def offer(self, checkpoint: Checkpoint) -> None:
        if self._is_due(checkpoint):
            self.kept.append(checkpoint)
        while len(self.kept) > self._most:
            self.spacing = max(1.3 * self.spacing, 1 / _MOST)
            candidates, self.kept = self.kept[1:], self.kept[:1]
            for candidate in candidates:
                if self._is_due(candidate):
                    self.kept.append(candidate)

    def _is_due(self, checkpoint: Checkpoint) -> bool:
        last = self.kept[-1].epoch
        return checkpoint.epoch - last > last * self.spacing
