"""What a forecast stores about its series: their columns, their calendar, and its window."""

from typing import Literal, Self

from pydantic import Field, model_validator

from talweg.data.encoding.base import Batch, X
from talweg.data.encoding.sequences import OfSequences
from talweg.data.reading import Notation
from talweg.data.settings import DataSettings
from talweg.data.table import Column
from talweg.formulas.terms import Term
from talweg.series.calendar import Calendar
from talweg.values import Value

MOST_CHANNELS = 40


class Channel(Value):
    """Another input beside the target: a column of numbers, or one category of a column."""

    column: str
    label: str | None = None
    is_flag: bool = False  # whether it is 0 or 1
    is_known: bool = False  # in advance

    @property
    def name(self) -> str:
        """Its name in panels and exports."""
        return self.column if self.label is None else f"{self.column}={self.label}"


class Gathering(Value):
    """How a table's rows become series, with one value for each period."""

    time: tuple[str, ...] = Field(
        min_length=1, max_length=2
    )  # dates with any hours, or years with their months
    notation: Notation = ""
    series: tuple[str, ...]
    target: str
    calendar: Calendar
    aggregate: Literal["sum", "mean"]  # of several rows in one period
    gaps_are_zero: bool = False  # as they are among transactions
    closed_days: tuple[int, ...] = ()  # days of the week that never have a row, from Thursday as 0
    has_one_row_each: bool = False  # whether a period of the training table was a single row


class SeriesEncoding(OfSequences):
    """A window over a series' past, with what is known of its future. `windows.py` computes it.

    Its column is that of the time, and its steps are the periods that the network looks back over.
    """

    kind: Literal["series"] = "series"
    gathering: Gathering
    channels: tuple[Channel, ...] = Field(max_length=MOST_CHANNELS)
    season: int = Field(ge=1, le=400)
    horizon: int = Field(ge=1, le=1000)
    memory: int = Field(ge=2, le=1000)  # the periods that Theta sees
    any_sign: bool = False
    # The last period that trains, and the last that validates. Later ones test.
    cutoffs: tuple[int, int]

    meaning = "The latest values of each series, oldest first, with NaN where one is unknown."

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        is_long_enough = self.memory > self.season and self.memory >= self.layout.steps
        if not (is_long_enough and len(self.layout.channels) == 1 + len(self.channels)):
            raise ValueError(f"The window over {self.column} is damaged")
        return self

    @classmethod
    def takes(cls, column: Column, settings: DataSettings) -> bool:
        return False

    @property
    def calendar(self) -> Calendar:
        """The periods of its series."""
        return self.gathering.calendar

    @property
    def columns_read(self) -> list[str]:
        others = (channel.column for channel in self.channels)
        return list(dict.fromkeys((*self.gathering.time, *self.gathering.series, *others)))

    @property
    def known(self) -> list[Channel]:
        """The channels that are known in advance."""
        return [channel for channel in self.channels if channel.is_known]

    @property
    def periods_read(self) -> list[int]:
        """For the target and each channel, how many periods a window needs of it."""
        return [self.memory, *(self.memory + self.horizon * c.is_known for c in self.channels)]

    @property
    def window_settings(self) -> dict[str, object]:
        """The arguments of `encoded_windows`, apart from the histories."""
        flags = tuple(channel.is_flag for channel in self.channels)
        sizes = {"season": self.season, "lookback": self.layout.steps, "horizon": self.horizon}
        return {"flags": flags, **sizes}

    @property
    def units(self) -> int:
        return len(self.layout.channels)

    @property
    def values_in_cell(self) -> int:
        return self.layout.steps * self.units

    @property
    def known_place(self) -> slice:
        """Where the known inputs for the periods ahead lie, among its inputs."""
        start = self.values_in_cell + 1
        return slice(start, start + self.horizon * len(self.known))

    @property
    def theta_place(self) -> slice:
        """Where the Theta forecast lies."""
        return slice(self.known_place.stop, self.known_place.stop + self.horizon)

    @property
    def last_season_place(self) -> slice:
        """Where the forecast lies that repeats the last season."""
        return slice(self.theta_place.stop, self.theta_place.stop + self.horizon)

    @property
    def width(self) -> int:
        return int(self.last_season_place.stop) + 3

    @property
    def feature_names(self) -> tuple[str, ...]:
        names = *(channel.name for channel in self.known), "Theta", "last season"
        ahead = (f"{name}, {n + 1} ahead" for name in names for n in range(self.horizon))
        return *super().feature_names, *ahead, "center", "scale", "never negative"

    @classmethod
    def term(cls, batch: Batch[Self]) -> Term:
        return X

    def reader(self) -> dict[str, object]:
        others = ((each.column, each.label) for each in self.channels)
        return self.window_settings | {
            "channels": ((self.gathering.target, None), *others),
            "periods": tuple(self.periods_read),
            "any_sign": self.any_sign,
        }
