"""A lesson: pages of text, each with networks to run. It is data, and holds no results."""

from collections.abc import Callable

from pydantic import Field, JsonValue, field_validator

from talweg.lessons.measures import FIGURES
from talweg.training import Design
from talweg.values import Value


class Setup(Value):
    """A named design on a lesson's page."""

    name: str = Field(max_length=60, title="Name")
    design: Design


class Page(Value):
    """A text, the setups that it compares, and the figures to show for them."""

    title: str = Field(default="", max_length=200, title="The title")
    text: str = Field(default="", max_length=20_000)
    setups: tuple[Setup, ...] = Field(default=(), max_length=20)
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
        description="Each repeat also deals the rows anew.",
    )
    goal_score: float | None = Field(
        default=None,
        le=1,
        allow_inf_nan=False,
        title="Goal: score",
        description="The validation accuracy or R² to reach, on the first row's data.",
    )
    goal_weights: int | None = Field(
        default=None,
        ge=1,
        le=10**9,
        title="Goal: most weights",
        description="The most weights that a network may have to meet the goal.",
    )
    view: dict[str, JsonValue] = Field(default_factory=dict)  # the panels to show with it

    @field_validator("figures")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := set(names) - FIGURES.keys():
            raise ValueError(f"there is no figure called {min(unknown)!r}")
        return tuple(dict.fromkeys(names))

    def applies(self, field: str) -> bool:
        if field == "goal_weights":
            return self.goal_score is not None
        return field != "new_splits" or self.repeats > 1


class Lesson(Value):
    """A titled series of pages."""

    title: str = Field(default="", max_length=200, title="The title")
    pages: tuple[Page, ...] = Field(default=(Page.model_construct(),), min_length=1, max_length=100)

    @property
    def designs(self) -> list[Design]:
        """The design of every setup on every page."""
        return [setup.design for page in self.pages for setup in page.setups]

    def with_pages(self, start: int, stop: int, *pages: Page) -> "Lesson":
        """The lesson with those pages in the place of `start` to `stop`."""
        return self.replace(pages=(*self.pages[:start], *pages, *self.pages[stop:]))

    def with_designs(self, change: Callable[[Design], Design]) -> "Lesson":
        """The lesson with `change` made to each of its designs."""

        def changed(page: Page) -> Page:
            return page.replace(setups=[s.replace(design=change(s.design)) for s in page.setups])

        return self.replace(pages=tuple(map(changed, self.pages)))
