"""What every panel is given to draw."""

from dataclasses import dataclass, field

from talweg.data import Dataset
from talweg.files import KeptRun
from talweg.training import Design, Model, Snapshot
from talweg.training.history import Checkpoint
from talweg.training.members import fresh_weights


@dataclass(frozen=True)
class Draft:
    """A sound design that no run shows. Moving or renaming its nodes leaves it equal."""

    design: Design = field(compare=False)
    structure_key: object

    @property
    def rebuilds(self) -> bool:
        return any(output.rebuilds for output in self.design.graph.outputs.values())


@dataclass(frozen=True)
class Moment:
    dataset: Dataset | None = None  # None while it loads, or when the table is missing
    snapshot: Snapshot | None = None
    live: bool = False  # whether training is going on
    rewound: Checkpoint | None = None
    name: str = ""  # the run's
    others: tuple[tuple[int, KeptRun], ...] = ()  # runs to compare with, and their places
    shows_run: bool = False  # whether the run is of the graph on the canvas
    draft: Draft | None = None
    full_speed: bool = False
    chosen: KeptRun | None = None  # the project's model
    is_scored: bool = False  # whether that has its scores yet, which leave a run equal
    chosen_has_data: bool = False  # whether the design's data is what that was trained on
    fork: int = 0  # see `KeptRun`
    # Of an ensemble, `snapshot` is one member, and `dataset` has that one's own rows.
    ensemble: Snapshot | None = None
    member: int = 0
    all_data: Dataset | None = None

    @property
    def run(self) -> Snapshot | None:
        """The current run, with all its members."""
        return self.ensemble or self.snapshot

    @property
    def chosen_data(self) -> Dataset | None:
        """What the model was trained on, if that is at hand."""
        return self.all_data if self.chosen_has_data else None

    @property
    def chosen_is_live(self) -> bool:
        return self.live and self.chosen is not None and self.chosen.snapshot is self.run

    @property
    def live_rest(self) -> float:
        """During training, a panel's worker rests this many times as long as it works."""
        return 24 if self.full_speed else 5

    @property
    def has_network(self) -> bool:
        return self.dataset is not None and (self.shows_run or self.draft is not None)

    @property
    def balanced(self) -> bool:
        own = self.draft or self.snapshot
        return own is not None and own.design.training.balance_classes

    def model(self) -> Model:
        """The graph on the canvas, with its run's weights or its initial ones. For a worker."""
        if self.draft and self.dataset:
            design, encoder = self.draft.design, self.dataset.encoder
            plan = design.plan(encoder)
            return Model(
                plan, encoder, fresh_weights(plan, self.dataset, [design.training.seed])[0]
            )
        assert self.snapshot
        return self.snapshot.model(self.checkpoint)

    @property
    def companions(self) -> tuple[tuple[int, KeptRun], ...]:
        """The others that move over the same error surface."""
        own, singles = self.snapshot, (e for e in self.others if e[1].snapshot.count == 1)
        return tuple(entry for entry in singles if own and own.shares_surface(entry[1].snapshot))

    @property
    def checkpoint(self) -> Checkpoint | None:
        """The weights to show: the newest during training, and afterwards those that were kept."""
        if self.snapshot is None or self.run is None:
            return None
        return self.rewound or (self.snapshot.kept if self.run.ending else self.snapshot.last)
