"""What every panel is given to draw."""

from dataclasses import dataclass, field
from typing import Literal

from talweg.data import Dataset
from talweg.files import KeptRun
from talweg.training import Design, Model, Snapshot
from talweg.training.comparability import share_surface
from talweg.training.history import Checkpoint
from talweg.training.members import fresh_weights


@dataclass(frozen=True)
class Draft:
    """A valid design that has no run to show. Moving or renaming its nodes leaves it equal."""

    design: Design = field(compare=False)
    structure_key: object

    @property
    def rebuilds(self) -> bool:
        return any(output.rebuilds for output in self.design.graph.outputs.values())


@dataclass(frozen=True)
class Moment:
    """The project as the window now shows it. Panels draw again when it changes."""

    # The run that is looked at
    current: KeptRun | None = None  # None if it is not of the design's data
    member: int = 0  # the one that panels look inside
    rewound: Checkpoint | None = None  # that member's weights at an earlier epoch
    pace: Literal["still", "limited", "full speed"] = "still"
    shows_run: bool = False  # whether the run is of the graph on the canvas
    others: tuple[tuple[int, KeptRun], ...] = ()  # runs to compare with, and their places
    ways: tuple[tuple[int, KeptRun], ...] = ()  # experiments that set out from its weights
    draft: Draft | None = None
    # The data, which is None while it loads, or when the table is missing
    all_data: Dataset | None = None
    dataset: Dataset | None = None  # with the member's own training and validation rows
    # The project's model
    chosen: KeptRun | None = None
    # Whether its scores are in yet; runs compare equal with or without them.
    is_scored: bool = False
    chosen_data: Dataset | None = None  # what it was trained on, if that is at hand

    @property
    def run(self) -> Snapshot | None:
        """The current run, with all its members."""
        return self.current.snapshot if self.current else None

    @property
    def snapshot(self) -> Snapshot | None:
        """The member that is looked at, as a run of its own."""
        return self.run.member(self.member) if self.run else None

    @property
    def ensemble(self) -> Snapshot | None:
        """The current run, if it has several members."""
        return self.run if self.run and self.run.count > 1 else None

    @property
    def name(self) -> str:
        return self.current.name if self.current else ""

    @property
    def fork(self) -> int:
        return self.current.fork if self.current else 0

    @property
    def live(self) -> bool:
        """Whether training is going on."""
        return self.pace != "still"

    @property
    def full_speed(self) -> bool:
        return self.pace == "full speed"

    @property
    def chosen_is_live(self) -> bool:
        return self.live and self.chosen is not None and self.chosen.snapshot is self.run

    @property
    def live_rest(self) -> float:
        """During training, a panel's worker rests this many times as long as it works."""
        return 60 if self.full_speed else 5

    @property
    def has_network(self) -> bool:
        return self.dataset is not None and (self.shows_run or self.draft is not None)

    @property
    def balanced(self) -> bool:
        own = self.draft or self.snapshot
        return own is not None and own.design.training.balance_classes

    @property
    def rest(self) -> float | None:
        """The `rest` that panels pass to `Query.ask`.

        While the user scrubs, it is 0, so that every picture is finished.
        """
        return 0 if self.rewound else self.live_rest if self.live else None

    def model(self) -> Model:
        """The model on the canvas, with its run's weights or initial ones. Call it on a worker."""
        if self.draft and self.dataset:
            design, encoder = self.draft.design, self.dataset.encoder
            plan = design.plan(encoder)
            return Model(plan, encoder, fresh_weights(plan, self.dataset, [design.training.seed]))
        assert self.snapshot
        return self.snapshot.model(self.checkpoint)

    @property
    def companions(self) -> tuple[tuple[int, KeptRun], ...]:
        """The other shown runs that share this run's error surface."""
        own, singles = (
            self.snapshot,
            (e for e in (*self.others, *self.ways) if e[1].snapshot.count == 1),
        )
        return tuple(entry for entry in singles if own and share_surface(own, entry[1].snapshot))

    @property
    def checkpoint(self) -> Checkpoint | None:
        """The weights to show: the newest during training, and afterwards those that were kept."""
        if self.snapshot is None or self.run is None:
            return None
        return self.rewound or (self.snapshot.kept if self.run.ending else self.snapshot.last)
