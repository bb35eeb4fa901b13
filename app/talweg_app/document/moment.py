"""What every panel is given to draw."""

from dataclasses import dataclass

from talweg.data import Dataset
from talweg.files import KeptRun
from talweg.training import Snapshot
from talweg.training.checkpoints import Checkpoint


@dataclass(frozen=True)
class Moment:
    dataset: Dataset | None = None  # None while it loads, or when the table is missing
    snapshot: Snapshot | None = None
    live: bool = False  # whether training is going on
    rewound: Checkpoint | None = None
    name: str = ""  # the run's
    others: tuple[tuple[int, KeptRun], ...] = ()  # runs to compare with, and their places

    @property
    def companions(self) -> tuple[tuple[int, KeptRun], ...]:
        """The others that move over the same error surface."""
        own = self.snapshot
        return tuple(
            entry for entry in self.others if own and own.shares_surface(entry[1].snapshot)
        )

    @property
    def checkpoint(self) -> Checkpoint | None:
        """The weights to show: the newest during training, and afterwards those that were kept."""
        if self.snapshot is None:
            return None
        return self.rewound or (self.snapshot.kept if self.snapshot.ending else self.snapshot.last)
