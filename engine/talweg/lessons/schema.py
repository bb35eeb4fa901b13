"""A lesson: pages of text, each with networks to run. It is data, and holds no results."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

from pydantic import Field, JsonValue, field_validator

from talweg.data import Bundled, Published, is_available
from talweg.lessons.goals import Goal
from talweg.lessons.measures import FIGURES
from talweg.lessons.questions import Question
from talweg.training import Design
from talweg.values import Value

_Picture = Annotated[str, Field(max_length=8 << 20, pattern="^[A-Za-z0-9+/=]+$")]
_STAND_INS = {"usps-features": ["digits-features"], "mnist": ["digits-28", "digits"]}


def stand_ins(design: Design) -> list[Design]:
    """The design with each bundled set that may replace its download, the closest first."""
    names = _STAND_INS.get(s.name, ["digits"]) if isinstance(s := design.source, Published) else []
    return [design.replace(source=Bundled.model_validate({"name": name})) for name in names]


def at_hand(design: Design) -> Design:
    """The design, or its closest stand-in if its data has not been downloaded."""
    is_lacking = isinstance(design.source, Published) and not is_available(design.source)
    return stand_ins(design)[0] if is_lacking else design


def trains_alike(one: Design, other: Design) -> bool:
    """Whether two designs differ at most in where their nodes lie and what they are called."""
    keys = ((each.graph.structure_key, each.data_key, each.training) for each in (one, other))
    return next(keys) == next(keys)


class Place(NamedTuple):
    """A page of a lesson, and a row on it."""

    page: int = 0
    row: int = 0


class Setup(Value):
    """A named design on a lesson's page."""

    name: str = Field(max_length=60, title="Name")
    design: Design
    own: Design | None = None  # what the reader has made of it

    @property
    def worked(self) -> Design:
        """The design as the reader has left it."""
        return self.own or at_hand(self.design)

    @property
    def is_changed(self) -> bool:
        """Whether the reader has changed what it computes."""
        return self.own is not None and not trains_alike(self.own, at_hand(self.design))


class Page(Value):
    """A text, the setups that it compares, the figures to show for them, and any tasks."""

    title: str = Field(default="", max_length=200, title="The title")
    text: str = Field(default="", max_length=50_000)  # Markdown, with LaTeX between dollar signs
    setups: tuple[Setup, ...] = Field(default=(), max_length=20)
    own: Design | None = None  # the reader's network, on a page that has no setups
    figures: tuple[str, ...] = ("train_error", "test_error")
    repeats: int = Field(
        default=1,
        ge=1,
        le=50,
        title="Repeats",
        description="Train each network this many times, from other seeds, and show the means.",
    )
    new_splits: bool = Field(
        default=False,
        title="A new split each time",
        description="Each repeat also splits the rows anew.",
    )
    advises: bool = Field(
        default=False,
        title="Say why a run stalls",
        description="Shows the diagnosis and its fix on this page.",
    )
    goals: tuple[Goal, ...] = Field(default=(), max_length=20)  # for one run to meet together
    questions: tuple[Question, ...] = Field(default=(), max_length=20)
    view: dict[str, JsonValue] = Field(default_factory=dict)  # the panels to show with it

    @field_validator("figures")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := set(names) - FIGURES.keys():
            raise ValueError(f"there is no figure called {min(unknown)!r}")
        return tuple(dict.fromkeys(names))

    def applies(self, field: str) -> bool:
        return field != "new_splits" or self.repeats > 1

    def with_setup(self, row: int, *setups: Setup) -> "Page":
        """The page with these setups in the place of one row."""
        return self.replace(setups=(*self.setups[:row], *setups, *self.setups[row + 1 :]))

    def as_worked(self) -> "Page":
        """The page with the reader's designs in place of the lesson's."""
        return self.replace(setups=[Setup(name=s.name, design=s.worked) for s in self.setups])


class Lesson(Value):
    """A titled series of pages."""

    title: str = Field(default="", max_length=200, title="The title")
    pages: tuple[Page, ...] = Field(default=(Page.model_construct(),), min_length=1, max_length=100)
    # PNG or JPEG files as base64, by the names that the pages' texts give them.
    pictures: dict[str, _Picture] = Field(default_factory=dict, max_length=200)
    is_handout: bool = False  # a student's copy, which has no right answers and cannot be edited

    @property
    def designs(self) -> list[Design]:
        """Every design on every page: the lesson's, and then the reader's."""
        setups = [setup for page in self.pages for setup in page.setups]
        own = [*(setup.own for setup in setups), *(page.own for page in self.pages)]
        return [*(setup.design for setup in setups), *filter(None, own)]

    @property
    def questions(self) -> list[Question]:
        """The questions of all its pages."""
        return [question for page in self.pages for question in page.questions]

    @property
    def has_tasks(self) -> bool:
        """Whether any page sets a goal or asks a question."""
        return any(page.goals or page.questions for page in self.pages)

    def nearest(self, place: Place) -> Place:
        """That place, or the nearest one that the lesson has."""
        page = max(0, min(place.page, len(self.pages) - 1))
        return Place(page, max(0, min(place.row, len(self.pages[page].setups) - 1)))

    def design_at(self, place: Place) -> Design | None:
        """The design that the reader has left at a place. A page of text alone may have none."""
        page = self.pages[place.page]
        return page.setups[place.row].worked if page.setups else page.own

    def with_work(self, place: Place, design: Design) -> "Lesson":
        """The lesson with the reader's design at one place."""
        page = self.pages[place.page]
        if page.setups:
            setup = page.setups[place.row]
            own = None if design in (setup.design, at_hand(setup.design)) else design
            page = page.with_setup(place.row, setup.replace(own=own))
        else:
            page = page.replace(own=design)
        return self.with_pages(place.page, place.page + 1, page)

    def with_pages(self, start: int, stop: int, *pages: Page) -> "Lesson":
        """The lesson with those pages in the place of `start` to `stop`."""
        return self.replace(pages=(*self.pages[:start], *pages, *self.pages[stop:]))

    def with_designs(self, change: Callable[[Design], Design]) -> "Lesson":
        """The lesson with `change` made to each of its designs."""

        def changed(page: Page) -> Page:
            setups = [
                each.replace(design=change(each.design), own=each.own and change(each.own))
                for each in page.setups
            ]
            return page.replace(setups=setups, own=page.own and change(page.own))

        return self.replace(pages=tuple(map(changed, self.pages)))
