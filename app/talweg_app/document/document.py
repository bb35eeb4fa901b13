"""The open project, its undo stack, and what follows from them."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.data import Drawn, TableFile
from talweg.data.builtin.drawn import EXAMPLE_DRAWING, drawn_table
from talweg.data.linking import is_embedded
from talweg.errors import TalwegError
from talweg.files import Project
from talweg.lessons.questions import Answers
from talweg.lessons.schema import Lesson, Page, Place
from talweg.network import Graph, Report, check
from talweg.network.kinds.pretrained import Pretrained
from talweg.training import Design, Snapshot
from talweg.training.job import Job, with_usual_pretrained
from talweg.training.recipes.defaults import Architecture
from talweg_app.document.data_store import DataStore
from talweg_app.workers import GivenUp


class Document(QObject):
    replaced = Signal()  # another project is about to take this one's place
    opened = Signal()  # and now it has
    design_changed = Signal()  # the design, its data or its check report has changed
    runs_changed = Signal()
    saved_changed = Signal()  # the project's path, or what is known to be on disk, has changed
    refused = Signal(str)
    lesson_changed = Signal()  # its pages have been edited
    turned = Signal(object)  # to another page or row of the lesson, from this place
    answers_changed = Signal()

    def __init__(self, project: Project, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.undo_stack = QUndoStack(self)
        self.data = DataStore(self)
        self.data.changed.connect(self._data_arrived)
        self.report = Report()
        self.open(project, None)

    def open(self, project: Project, path: Path | None, *, saved: bool = True) -> None:
        self.replaced.emit()
        self.project, self._saved = project, project if saved else None
        self.path = path
        self.place = self._saved_place()
        self.is_writing = False  # whether the user is editing the lesson itself
        self.table_paths: dict[str, str] = {}
        self._classified: dict[int, bool] = {}
        self._awaiting_defaults: Design | None = None
        self._defaults_streak: Hashable = None  # of the edit that they will be undone with
        self.undo_stack.clear()
        self.data.forget(but=project.design.source)
        with self.repeatable():
            self._set_work((self.place, self._first_design()))
        self.runs_changed.emit()
        self.saved_changed.emit()
        self.opened.emit()

    def _saved_place(self) -> Place:
        lesson, numbers = self.project.lesson, map(self.project.view.get, ("page", "row"))
        place = Place(*(number if isinstance(number, int) else 0 for number in numbers))
        return lesson.nearest(place) if lesson else Place()

    def _first_design(self) -> Design:
        """The design to open with. One that is the lesson's own gives way to that at the place."""
        lesson, design = self.project.lesson, self.design
        return (lesson and design in lesson.designs and lesson.design_at(self.place)) or design

    @property
    def page(self) -> Page | None:
        """The page of the lesson that is open."""
        lesson = self.project.lesson
        return lesson.pages[self.place.page] if lesson else None

    @property
    def title(self) -> str:
        lesson = self.project.lesson
        return self.path.stem if self.path else (lesson and lesson.title) or "Untitled"

    @property
    def design(self) -> Design:
        return self.project.design

    @property
    def graph(self) -> Graph:
        return self.project.design.graph

    @property
    def snapshot(self) -> Snapshot | None:
        """The current run, if it is of the data now chosen."""
        snapshot = self.project.snapshot
        return snapshot if snapshot and self.has_data_of(snapshot) else None

    def has_data_of(self, run: Snapshot) -> bool:
        """Whether the data now chosen is what the run was trained on."""
        return run.design.data_key == self.design.data_key

    @property
    def modified(self) -> bool:
        return self._saved is None or self.project != replace(self._saved, view=self.project.view)

    @contextmanager
    def repeatable(self) -> Iterator[None]:
        """A context for changes that one click would redo, and that so need no saving."""
        was_modified = self.modified
        yield
        if not was_modified:
            self._saved = self.project
            self.saved_changed.emit()

    @property
    def embeds_table(self) -> bool:
        return is_embedded(self.to_save().design.source, self.project.embedded)

    def to_save(self) -> Project:
        """The project, with each table known by its cells, at the place where it was last found."""
        project = self.project.with_paths(self.table_paths)
        for source in dict.fromkeys(s for s in project.sources if isinstance(s, TableFile)):
            if table := self.data.table_of(source):
                project = project.with_completed_reading(source, table)
        return project

    def mark_saved(self, project: Project, path: Path) -> None:
        self._saved, self.path = project, path
        self.saved_changed.emit()

    def edit(self, text: str, design: Design, streak: Hashable = None) -> None:
        """Makes an undoable edit. If a target's task changes, the network's end follows it.

        A default network that nobody has touched follows any change to how its table is used.
        """
        follows = _only_changes_use(self.design, design) and self.has_defaults()
        streak = object() if follows and streak is None else streak
        if table := self.data.table_of(design.source):
            design = design.fitted_to(table, self._classified)
        self.put(text, design, streak)
        if follows:
            self.await_defaults(streak)

    def has_defaults(self) -> bool:
        """Whether the network and its training are the defaults, ignoring the nodes' positions."""
        if self._awaiting_defaults is self.design:
            return True
        default, design = self._with_defaults(), self.design
        same_network = default and default.graph.structure_key == design.graph.structure_key
        return bool(default and same_network and default.training == design.training)

    def _with_defaults(self) -> Design | None:
        """The design with the default network and training for its data, once that is prepared."""
        if not (dataset := self.data.dataset):
            return None
        targets = tuple(name for name in self.design.data_key.targets if name)
        node = next(iter(self.design.data_key.pretrained), Pretrained())
        job = Job(
            targets,
            training={"balance_classes": self.design.training.balance_classes},
            shape=Architecture(pretrained=node.model, unfrozen=node.unfrozen),
        )
        return job.design(self.design.source, self.design.data, dataset)

    def put(self, text: str, design: Design, streak: Hashable = None) -> None:
        """Makes an undoable edit to exactly this design."""
        if design != self.design:
            old, new = (self.place, self.design), (self.place, design)
            self.undo_stack.push(Swap(text, old, new, self._set_work, streak and (old[0], streak)))

    def edit_graph(self, text: str, graph: Graph, streak: Hashable = None) -> None:
        self.edit(text, self.design.replace(graph=graph), streak)

    def edit_lesson(
        self, text: str, lesson: Lesson | None, streak: Hashable = None, place: Place | None = None
    ) -> None:
        """Makes an undoable edit of the lesson, which may also turn to another `place`."""
        if lesson != (before := self.project.lesson):
            old, new = (self.place, before), (place or self.place, lesson)
            self.undo_stack.push(Swap(text, old, new, self._set_lesson, streak))

    def turn_to(self, place: Place) -> None:
        """Shows another page or row, as its reader left it. That is no edit, and loses nothing."""
        before, lesson = self.place, self.project.lesson
        self.place = lesson.nearest(place) if lesson else Place()
        if lesson and (design := lesson.design_at(self.place)) and design != self.design:
            with self.repeatable():
                self._set_design(design)
        if self.place != before:
            self.turned.emit(before)

    def answer(self, answers: Answers) -> None:
        """Keeps what a student has typed. The field that they type in has its own undo."""
        self.project = replace(self.project, answers=answers)
        self.answers_changed.emit()

    def draw(self, text: str, drawing: Drawn) -> None:
        """Makes these points the data, although they may not yet be enough to learn from."""
        design = self.design.with_source(drawing, like := drawn_table(EXAMPLE_DRAWING))
        self.put(text, design.fitted_to(like, self._classified))

    def refuse(self, problem: TalwegError) -> None:
        """Shows an error to the user, unless it only says that they canceled."""
        if not isinstance(problem, GivenUp):
            self.refused.emit(str(problem))

    def await_defaults(self, streak: Hashable = None) -> None:
        """Marks the network as a placeholder, for the default to replace once data is ready."""
        self._awaiting_defaults, self._defaults_streak = self.design, streak

    def restore_defaults(self, model: str = "auto") -> None:
        """Puts the default network in place, after any pretrained model has read the data."""
        table, streak = self.data.table, object()
        design = with_usual_pretrained(self.design, table, model) if table else self.design
        if design.data_key == self.design.data_key and not self.data.lacks_weights:
            self._use_defaults()
            return
        self.put("Use the default network", design, streak)
        self.await_defaults(streak)
        self.reload_data()

    def _use_defaults(self, streak: Hashable = None) -> None:
        if design := self._with_defaults():
            self.put("Use the default network", design, streak)

    def reload_data(self) -> None:
        self._set_design(self.design, again=True)

    def change(self, **parts: Any) -> None:
        """Changes what undo does not cover: the runs, and the embedded tables."""
        self.project = replace(self.project, **parts)
        self.runs_changed.emit()

    def keep_scores(self, snapshot: Snapshot, scores: Scorecard) -> None:
        """Stores a run's scores.

        That is no reason to save, since saving computes missing scores.
        """
        runs = (
            replace(r, scores=scores) if r.snapshot is snapshot else r for r in self.project.runs
        )
        self.project = replace(self.project, runs=tuple(runs))

    def _set_design(self, design: Design, *, again: bool = False) -> None:
        self.project = self.project.with_design(design)
        self.data.follow(self.project, again=again)
        self._recheck()

    def _set_work(self, work: tuple[Place, Design]) -> None:
        """Sets the design. In a lesson it belongs to a place, to which undoing turns back."""
        before, (place, design) = self.place, work
        if lesson := self.project.lesson:
            self.place = lesson.nearest(place)
            self.project = replace(self.project, lesson=lesson.with_work(self.place, design))
        self._set_design(design)
        if self.place != before:
            self.turned.emit(before)

    def _set_lesson(self, edit: tuple[Place, Lesson | None]) -> None:
        (place, lesson), before = edit, self.place
        self.place = lesson.nearest(place) if lesson else Place()
        self.project = replace(self.project, lesson=lesson)
        if lesson and (design := lesson.design_at(self.place)) and design != self.design:
            self._set_design(design)
        self.lesson_changed.emit()
        if self.place != before:
            self.turned.emit(before)

    def _data_arrived(self) -> None:
        """Replaces a placeholder network with the data's default, with no undo step of its own."""
        if self._awaiting_defaults is self.design and self.undo_stack.count():
            self._use_defaults(self._defaults_streak)
        elif self._awaiting_defaults is self.design:
            with self.repeatable():
                self._use_defaults()
                self.undo_stack.clear()
        if self.data.dataset:  # else they wait for the edit that mends the data
            self._awaiting_defaults = None
        self._recheck()

    def _recheck(self) -> None:
        design = self.design
        needs_gradient = design.training.needs_gradient and design.training.epochs != 0
        self.report = check(design.graph, self.data.shape, needs_gradient=needs_gradient)
        if table := self.data.table_of(design.source):
            self._classified = design.classifies(table)
        elif self.report.heads:
            self._classified = {i: bool(head.classes) for i, head in self.report.heads.items()}
        self.design_changed.emit()


def _only_changes_use(before: Design, after: Design) -> bool:
    """Whether an edit changes how the same table is read or used, and nothing else."""

    def rest(design: Design) -> object:
        layers = [
            node.copied(op=Pretrained(columns=node.op.columns))
            if isinstance(node.op, Pretrained)
            else node
            for node in design.graph.nodes
            if node.id not in design.graph.outputs
        ]
        return getattr(design.source, "sha256", design.source), layers, design.training

    return after.data_key != before.data_key and rest(after) == rest(before)


T = TypeVar("T")


class Swap(QUndoCommand, Generic[T]):
    """An undoable replacement of one value by another.

    Edits in a row with the same `streak`, such as one slider's steps, undo as one.
    """

    def __init__(
        self, text: str, old: T, new: T, apply: Callable[[T], None], streak: Hashable
    ) -> None:
        super().__init__(text)
        self._old, self._new, self._apply, self._streak = old, new, apply, streak

    def redo(self) -> None:
        self._apply(self._new)

    def undo(self) -> None:
        self._apply(self._old)

    def id(self) -> int:
        return -1 if self._streak is None else 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, Swap) or other._streak != self._streak:
            return False
        self._new = other._new
        self.setObsolete(self._new == self._old)
        return True
