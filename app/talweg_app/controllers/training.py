"""Train, pause, step and reset, for the document's current run."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from talweg.data import Dataset
from talweg.errors import TalwegError
from talweg.files import KeptRun
from talweg.network.plan import Weight
from talweg.progress import Progress
from talweg.training import Model, Run, Snapshot
from talweg.training.continuing.limits import can_follow, limited_by, widened_limits
from talweg.training.history import Checkpoint
from talweg.training.rows import member_data
from talweg.training.run import refusal, untrained
from talweg_app.controllers.importing import Importer
from talweg_app.document.document import Document
from talweg_app.document.moment import Draft, Moment
from talweg_app.workers import TrainingJob, Worker, gui_priority

# At full speed, each frame takes time from the training. At a limited pace, a few frames find no
# new epoch, and the rest make 60 a second.
_FRAME_MS, _PACED_FRAME_MS = 33, 15


class Trainer(QObject):
    """Starts and stops training.

    It never discards a run: a new one joins the project's list beside the old.
    """

    changed = Signal()  # whether it is running, or which epoch is shown
    started = Signal()
    finished = Signal()  # a run has trained to its end

    def __init__(self, document: Document, importer: Importer) -> None:
        super().__init__(document)
        self._document, self._importer = document, importer
        self._worker, self._measuring = (
            Worker("training", self),
            Worker("weights set by hand", self),
        )
        self._by_hand: Snapshot | None = None
        self._job: TrainingJob | None = None
        self._has_entry = False  # whether the job's run is in the project's list yet
        self._origin = "", 0  # words for its name, and the epoch at which it forks
        self._collected: Snapshot | None = None
        self._pace: float | None = None
        self._when_ready: Callable[[], None] | None = None
        self._key = document.design.data_key
        self._looked_at: tuple[Snapshot, Checkpoint] | None = None
        self._member = 0
        self._guests: tuple[KeptRun, ...] = ()
        self._own_data: tuple[Dataset, object, int, Dataset] | None = None
        self._frames = QTimer(self, interval=_FRAME_MS, timerType=Qt.TimerType.PreciseTimer)
        self._frames.timeout.connect(self.collect)
        self._worker.busy_changed.connect(self._worker_changed)
        document.design_changed.connect(self._follow_design)
        document.replaced.connect(self._abandon)

    @property
    def running(self) -> bool:
        return self._job is not None

    @property
    def moment(self) -> Moment:
        document = self._document
        project, snapshot = document.project, document.snapshot
        current = project.runs[project.current or 0] if snapshot else None
        guests = tuple(run for run in self._guests if document.has_data_of(run.snapshot))
        if guests:
            current, snapshot = guests[-1], guests[-1].snapshot
        others = tuple(
            (index, run)
            for index, run in enumerate((*project.runs, *guests))
            if run.shown and run.snapshot is not snapshot
        )
        is_live = self.running or (bool(guests) and not guests[-1].snapshot.ending)
        design, dataset = document.design, document.data.dataset
        fits = (
            snapshot is not None
            and snapshot.design.graph.structure_key == design.graph.structure_key
        )
        draft = None
        if not (fits or document.report.errors):
            settings = design.training
            draft = Draft(
                design, (design.graph.structure_key, settings.seed, settings.balance_classes)
            )
        chosen = project.chosen_run
        member = min(self._member, snapshot.count - 1) if snapshot else 0
        return Moment(
            current=current,
            member=member,
            rewound=self._rewound.members[member] if self._rewound else None,
            pace="still" if not is_live else "limited" if self._pace else "full speed",
            shows_run=fits,
            others=others,
            draft=draft,
            all_data=dataset,
            dataset=self._member_data(snapshot, dataset, member)
            if snapshot and dataset
            else dataset,
            chosen=chosen,
            is_scored=bool(chosen and chosen.is_scored),
            chosen_data=dataset if chosen and document.has_data_of(chosen.snapshot) else None,
        )

    @property
    def is_paced(self) -> bool:
        """Whether training is slowed down, so that it can be watched."""
        return self._pace is not None

    def show_guests(self, runs: tuple[KeptRun, ...]) -> None:
        """Shows runs that train elsewhere, and are not in the project yet. The last is in front."""
        if runs != self._guests:
            self._guests = runs
            gui_priority().hold()
            self.changed.emit()

    def show_member(self, index: int) -> None:
        """Chooses which member of an ensemble the panels look inside."""
        self._member = index
        self.changed.emit()

    @property
    def _rewound(self) -> Checkpoint | None:
        """The checkpoint that the user rewound to, as long as its run is the current one."""
        run, point = self._looked_at or (None, None)
        return point if run and run.is_same_run(self._document.snapshot) else None

    def _member_data(self, run: Snapshot, dataset: Dataset, index: int) -> Dataset:
        """One member's data, cached, since panels recognize data by its identity."""
        known = self._own_data
        if not (known and known[0] is dataset and known[1] is run.folds and known[2] == index):
            known = self._own_data = dataset, run.folds, index, member_data(run, dataset, index)
        return known[3]

    def _among_members(self) -> Callable[[Model], Model]:
        """A function for a worker, which replaces the shown member with one network's weights."""
        moment, count = self.moment, self._document.design.training.count
        run = moment.ensemble
        if moment.draft and moment.snapshot is None:
            return lambda model: model.repeated(count)
        if run is None:
            return lambda model: model
        whole = run.model(self._rewound or (run.kept if run.ending else run.last))

        def among(model: Model) -> Model:
            if model.count > 1:
                return model
            is_member = model.plan.layout == run.plan.layout
            return whole.with_member(moment.member, model) if is_member else model.repeated(count)

        return among

    @property
    def resumable(self) -> Snapshot | None:
        """The run that Train would go on with, under the design's limits."""
        snapshot, design = self._document.snapshot, self._document.design
        if snapshot and can_follow(snapshot, design):
            return limited_by(snapshot, design.training)
        return None

    def obstacle(self) -> str:
        """Why Train cannot start, or ""."""
        document = self._document
        if document.data.problem:
            return str(document.data.problem)
        if reason := document.report.refusal():
            return reason
        dataset, design = document.data.dataset, document.design
        return refusal(design.plan(dataset.encoder), design.training) if dataset else ""

    def set_pace(self, pace: float | None) -> None:
        """Sets the epochs per second, or None for full speed. It never changes the results."""
        self._pace = pace
        self._frames.setInterval(_PACED_FRAME_MS if pace else _FRAME_MS)
        if self._job:
            self._job.pace = pace

    def train(self, *, once: bool = False) -> None:
        """Goes on with the current run if it fits the design, and otherwise starts a new one."""
        document = self._document
        if self.running or not (dataset := self.ready(partial(self.train, once=once))):
            return
        before, page = self.resumable, document.page
        # A run that has ended may have met a goal, such as one on its epochs, so a copy goes on.
        is_copy = bool(document.snapshot and document.snapshot.ending and page and page.goals)
        fork = self.moment.fork
        if before and before.halt:
            before = None
        elif before and before.ending:
            extended = widened_limits(before, document.design.training)
            document.edit("Train more", document.design.replace(training=extended))
            before = self.resumable
        begin = partial(Run.following, document.design, dataset, before)
        self._start(
            begin,
            continues=bool(before) and not is_copy,
            once=once,
            origin=("", fork * bool(before)),
        )

    def pause(self) -> None:
        self._when_ready = None
        if self._job:
            self._job.pause()

    def stop(self) -> None:
        """Pauses at once, at the last epoch that was published."""
        self.collect()
        self._abandon()

    def reset(self) -> None:
        """Sets the current run aside, so that Train starts from fresh weights."""
        self.stop()
        self._document.change(current=None)

    def restart(self) -> None:
        self.reset()
        self.train()

    def rewind(self, epoch: float | None) -> None:
        """Shows the checkpoint nearest an epoch, or with None the present. The run is untouched."""
        snapshot = self._document.snapshot
        point = snapshot.checkpoint_near(epoch) if snapshot and epoch is not None else None
        if point and self.running and snapshot and point.epoch == snapshot.epoch:
            point = None  # dragged to the end of a live run, it keeps up again
        if (point and point.epoch) != (self._rewound and self._rewound.epoch):
            self._looked_at = (snapshot, point) if snapshot and point else None
            self.changed.emit()

    def branch(self) -> None:
        """Starts a new run from the weights that are shown, under the design as it now is."""
        moment = self.moment
        if moment.snapshot and (point := moment.checkpoint):
            model, fork = moment.snapshot.model(point), moment.fork + point.epoch
            self.start_from(model, f"from epoch {point.epoch:,}", fork)
        else:
            self._document.refused.emit("There is no run on this data and target to branch from.")

    def start_from(self, model: Model, origin: str, fork: int = 0) -> None:
        """Starts a new run from a model's weights. The current run stays in sight beside it."""
        document = self._document
        if dataset := self.ready(partial(self.start_from, model, origin, fork)):
            if model.encoder is not dataset.encoder and model.encoder != dataset.encoder:
                document.refused.emit("Those weights were trained on other data.")
                return
            whole, design = self._among_members(), document.design
            self.stop()
            if (current := document.project.current) is not None:
                document.change(runs=document.project.with_changed_run(current, shown=True).runs)

            def begin(progress: Progress) -> Run:
                return Run.branching(design, dataset, whole(model), progress)

            self._start(begin, continues=False, once=False, origin=(origin, fork))

    def set_by_hand(self, model: Model, changes: Mapping[Weight, float] = {}) -> None:
        """Makes these weights a run of no epochs. Until it is trained, more changes go into it."""
        document, dataset = self._document, self._document.data.dataset
        if dataset is None or document.report.errors:
            return
        if self.running:
            self.stop()
        design, whole = document.design, self._among_members()

        def keep(snapshot: Snapshot) -> None:
            again = document.project.snapshot is self._by_hand
            project = document.project.with_run(
                snapshot, continues_current=again, origin="by hand", trained=False
            )
            self._by_hand, self._looked_at = snapshot, None
            document.change(runs=project.runs, current=project.current, chosen=project.chosen)

        def job(progress: Progress) -> Snapshot:
            return untrained(design, dataset, whole(model.with_weights(changes)), progress)

        self._measuring.request(job, keep, self._document.refuse, rest=0)

    def ready(self, retry: Callable[[], None]) -> Dataset | None:
        """The data, if training can start.

        If the data is still loading, `retry` is called later.
        """
        if self._importer.after_reading(retry):
            return None
        if obstacle := self.obstacle():
            self._document.refused.emit(obstacle)
        elif self._document.data.dataset is None:
            self._when_ready = retry
        else:
            return self._document.data.dataset
        return None

    def _start(
        self,
        begin: Callable[[Progress], Run],
        *,
        continues: bool,
        once: bool,
        origin: tuple[str, int] = ("", 0),
    ) -> None:
        self._measuring.cancel()
        self._origin = origin
        self._job = TrainingJob(begin, self._pace, once=once)
        self._has_entry, self._looked_at = continues, None
        self._worker.request(self._job.train, self._keep, self._fail)
        self._frames.start()
        self.started.emit()
        self.changed.emit()

    def _fail(self, problem: TalwegError) -> None:
        self.collect()  # what was trained before memory ran out
        self._document.refuse(problem)

    def collect(self) -> None:
        """Takes the newest snapshot of the run in hand into the document."""
        if self._job and self._job.latest is not self._collected:
            gui_priority().hold()
            self._keep(self._job.latest)

    def _keep(self, snapshot: Snapshot | None) -> None:
        if snapshot is None:
            return
        origin, fork = self._origin
        project = self._document.project.with_run(
            snapshot, continues_current=self._has_entry, origin=origin, fork=fork
        )
        self._has_entry, self._collected = True, snapshot
        self._document.change(runs=project.runs, current=project.current, chosen=project.chosen)

    def _worker_changed(self) -> None:
        if not self._worker.busy:
            last, self._job, self._collected = self._collected, None, None
            self._frames.stop()
            self.changed.emit()
            if last and last.finished:
                self.finished.emit()

    def _abandon(self) -> None:
        self.pause()
        self._looked_at = None
        self._worker.cancel()
        self._measuring.cancel()
        self.changed.emit()

    def _follow_design(self) -> None:
        document, key = self._document, self._document.design.data_key
        if key != self._key and (self._job or self._rewound):
            self._abandon()  # the current run may already be another one
        elif self._job:
            training = self._job.latest or (document.snapshot if self._has_entry else None)
            if training and can_follow(training, document.design):
                self._job.settings = document.design.training
        self._key = key
        if self._when_ready and (document.data.dataset or document.data.problem):
            retry, self._when_ready = self._when_ready, None
            retry()
