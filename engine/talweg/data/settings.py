"""The user's choices about a table: how it is split, and what each column does."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from talweg.data.ids import ROW_NUMBER
from talweg.data.names import find_name
from talweg.data.reading import Task
from talweg.data.table import Column, Table
from talweg.values import Value, choices

ENCODING = (
    *("scale_inputs", "pixels", "scale_targets", "log_scale", "calendar", "keep_outliers"),
    "any_sign",
)
"""The settings that decide how columns become numbers."""
OF_FORECASTS = "series", "known", "horizon", "step", "aggregate", "season", "lookback"
NOT_OF_FORECASTS = (
    *("own_test", "learning_rows", "split", "group", "sequences", "scale_inputs", "pixels"),
    *("scale_targets", "log_scale", "calendar", "keep_outliers", "against_rest"),
)


class SeenRows(Value):
    """The rows that some weights have met, as fingerprints: base64 of little-endian uint32."""

    columns: tuple[str, ...]  # of which the fingerprints were taken
    trained: str = Field(pattern="^[A-Za-z0-9+/=]*$")
    validated: str = Field(pattern="^[A-Za-z0-9+/=]*$")


class DataSettings(Value):
    """How a table is split and encoded, and what each column does."""

    validation: float = Field(
        default=0.15,
        ge=0,
        le=0.9,
        title="Validation share",
        description="The share of rows that are not trained on, but used to detect overfitting "
        "and to stop early.",
    )
    test: float = Field(
        default=0.15,
        ge=0,
        le=0.9,
        title="Test share",
        description="The share of rows kept for the final score. They never steer training.",
    )
    own_test: bool = Field(
        default=True,
        title="Use the data's own test rows",
        description="Test on the rows that came marked as test rows, and validate on a share of "
        "the others. Otherwise all rows are pooled and split again.",
    )
    learning_rows: int | None = Field(
        default=None,
        ge=2,
        le=10**9,
        title="Rows to learn from",
        description="Train and validate on only this many rows. The others become the test rows, "
        "unless the set has its own. Leave it empty to use the shares.",
    )
    seed: int = Field(
        default=0,
        ge=0,
        title="Split seed",
        description="Another seed gives another random split into training, validation and test "
        "rows.",
    )
    split: Literal["auto", "random", "in_order"] = Field(
        default="auto",
        title="Split",
        description="Automatic keeps the rows of a repeating id together, and tests on the latest "
        "rows if the data drifts in time. Otherwise it is random, with the same mix of targets in "
        "each part. In order trains on the first rows and tests on the last.",
        json_schema_extra=choices(
            {"auto": "Automatic", "random": "Random", "in_order": "In order"}
        ),
    )
    group: str | None = Field(
        default=None,
        title="Group",
        description="Rows with the same value in this column are never divided between training "
        "and testing.",
    )
    time: str | None = Field(
        default=None,
        title="Time",
        description="A column of dates or numbers. The oldest rows are used for training, and the "
        "latest for testing.",
    )
    seen: tuple[SeenRows, ...] = ()  # by the weights that training starts from
    forecast: bool = False  # whether the rows are dated series, by the column `time`
    series: tuple[str, ...] | None = None  # the columns that tell them apart; None until found
    known: tuple[str, ...] = ()  # the inputs that are known in advance
    horizon: int | None = Field(
        default=None,
        ge=1,
        le=500,
        title="Periods ahead",
        description="How far ahead to forecast. Leave it empty for one season.",
    )
    step: Literal["auto", "hour", "day", "working_day", "week", "month", "quarter", "year"] = Field(
        default="auto",
        title="Period",
        description="The length of one period. A longer one gathers several rows.",
    )
    aggregate: Literal["auto", "sum", "mean"] = Field(
        default="auto",
        title="Several rows",
        description="How several rows in the same period are combined into one value.",
    )
    season: int | None = Field(
        default=None,
        ge=1,
        le=400,
        title="Season",
        description="After how many periods the pattern repeats. 1 stands for no season.",
    )
    lookback: int | None = Field(
        default=None,
        ge=2,
        le=1000,
        title="Window",
        description="How many past periods the network sees. Leave it empty for two seasons or "
        "two horizons, whichever is longer.",
    )
    sequences: bool = Field(
        default=False,
        title="Arrays are sequences",
        description="Takes an array of (rows, steps, values) as sequences, and not as pictures.",
    )
    scale_inputs: bool = Field(
        default=True,
        title="Scale inputs",
        description="Scale numbers to mean 0 and standard deviation 1, so that none drowns out the "
        "others.",
    )
    pixels: Literal["standard", "unit"] = Field(
        default="standard",
        title="Scale pixels to",
        description="All the pixels of an image share one scale, so that those which are nearly "
        "always blank do not blow up.",
        json_schema_extra=choices({"standard": "Mean 0, spread 1", "unit": "From 0 to 1"}),
    )
    scale_targets: bool = Field(
        default=True,
        title="Scale targets",
        description="Scale a numeric target to mean 0 and standard deviation 1 for training. "
        "Predictions are still in its own units.",
    )
    log_scale: bool = Field(
        default=True,
        title="Log scale for long tails",
        description="Take the logarithm of an input whose few large values would flatten the rest.",
    )
    calendar: bool = Field(
        default=True,
        title="Weekday, month, hour",
        description="Also give the network each date's weekday, time of year and time of day.",
    )
    keep_outliers: bool = Field(
        default=False,
        title="Keep outliers",
        description="Keep outliers as they are. Otherwise an outlier in an input counts as "
        "missing, and a row with an outlier in its target is left out.",
    )
    any_sign: bool = Field(
        default=False,
        title="Predict any sign",
        description="Allow negative predictions, even if the target is never negative in the "
        "training rows.",
    )
    ignored: tuple[str, ...] = Field(
        default=(), title="Ignored columns", description="Columns that the network must not see."
    )
    included: tuple[str, ...] = Field(
        default=(),
        title="Included columns",
        description="Columns to use although they look like ids, dates, free text or leaks.",
    )
    tasks: tuple[tuple[str, Task], ...] = Field(
        default=(), title="Tasks", description="Whether a target holds classes or numbers."
    )
    against_rest: tuple[tuple[str, str], ...] = Field(
        default=(),
        title="One against the rest",
        description="A target, and the one class of it to tell from all the others.",
    )

    def applies(self, field: str) -> bool:
        if field in (NOT_OF_FORECASTS if self.forecast else OF_FORECASTS):
            return False
        if field in ("pixels", "log_scale"):
            return self.scale_inputs
        if field in ("group", "time"):
            return self.split == "auto"
        return field != "test" or self.learning_rows is None

    def with_changes(self, changes: Mapping[str, Any]) -> Self:
        """A copy with changes. Included names add up, and a new way to split replaces the old."""
        if self.forecast and changes.get("forecast") is False:
            changes = {name: getattr(DataSettings(), name) for name in (*OF_FORECASTS, "time")} | {
                **changes
            }
        elif changes.keys() & {"split", "group", "time"}:
            changes = {"split": "auto", "group": None, "time": None, **changes}
        included = dict.fromkeys([*self.included, *changes.get("included", ())])
        return self.replace(**{**changes, "included": tuple(included)})

    @model_validator(mode="after")
    def _split_one_way(self) -> Self:
        if self.group is not None and self.time is not None:
            raise ValueError("Split by a group or by time, not by both")
        if self.forecast and self.time is None:
            raise ValueError("A forecast is split by its column of dates, and in no other way")
        return self

    @model_validator(mode="after")
    def _leave_training_rows(self) -> Self:
        if self.applies("test") and self.validation + self.test >= 1:
            raise ValueError("The validation and test shares must add up to less than 1")
        return self

    @model_validator(mode="after")
    def _single_out_only_classes(self) -> Self:
        if any(dict(self.tasks).get(name) == "regress" for name, _ in self.against_rest):
            raise ValueError("A numeric target has no class to set against the rest")
        return self


def is_sequence(column: Column, settings: DataSettings) -> bool:
    """Whether a column's cells are taken as sequences."""
    return column.sequence is not None or (column.kind == "array" and settings.sequences)


def one_class_of(table: Table, settings: DataSettings, name: str) -> str | None:
    """The class that this target sets against the rest, if any."""
    position = table.columns.index(table.column(name))
    for other, label in reversed(settings.against_rest):
        if find_name(other, table.names) == position:
            return label
    return None


def task_of(table: Table, settings: DataSettings, name: str) -> Task:
    """Whether a target holds classes or amounts: as the settings say, or else by its values."""
    column = table.column(name)
    if settings.forecast:
        return "regress"
    if one_class_of(table, settings, name) is not None:
        return "classify"
    for other, task in reversed(settings.tasks):
        if find_name(other, table.names) == table.columns.index(column):
            return task
    return column.task


def input_columns(
    table: Table, settings: DataSettings, targets: tuple[str, ...]
) -> tuple[Column, ...]:
    """The columns that may be inputs, going by each alone. `assign_roles` has the last word."""
    included = {table.column(name) for name in settings.included}
    barred = {table.column(name) for name in (*targets, *settings.ignored)}
    if settings.group is not None and settings.applies("group"):
        barred |= {table.column(settings.group)} - included
    free = [column for column in table.columns if column not in barred]
    chosen = tuple(column for column in free if column in included or not column.unused_reason)
    # With nothing else beside the target, 1, 2, 3, ... is the x of a curve.
    if not chosen and len(table.columns) == len(targets) + 1:
        return tuple(column for column in free if column.unused_reason == ROW_NUMBER)
    return chosen
