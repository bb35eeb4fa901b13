"""The user's choices about a table: how it is split, and what each column does."""

from typing import Literal, Self

from pydantic import Field, model_validator

from talweg.data.columns import ROW_NUMBER
from talweg.data.table import Column, Table, Task
from talweg.data.wording import find_name
from talweg.values import Value


class DataSettings(Value):
    validation: float = Field(
        default=0.15,
        ge=0,
        le=0.9,
        title="Validation share",
        description="The share of rows held back to watch for overfitting and to stop in time.",
    )
    test: float = Field(
        default=0.15,
        ge=0,
        le=0.9,
        title="Test share",
        description="The share of rows kept for the final score. They never steer training.",
    )
    seed: int = Field(
        default=0,
        ge=0,
        title="Split seed",
        description="Another seed deals the rows into the three parts differently.",
    )
    split: Literal["random", "in_order"] = Field(
        default="random",
        title="Split",
        description="Random keeps the same mix of targets in each part. In order trains on the "
        "first rows and tests on the last, as a time series needs.",
    )
    scale_inputs: bool = Field(
        default=True,
        title="Scale inputs",
        description="Bring numbers to mean 0 and spread 1, so that none drowns out the others.",
    )
    scale_targets: bool = Field(
        default=True,
        title="Scale targets",
        description="Learn a numeric target at mean 0 and spread 1. Predictions keep its units.",
    )
    ignored: tuple[str, ...] = Field(
        default=(), title="Ignored columns", description="Columns that the network must not see."
    )
    included: tuple[str, ...] = Field(
        default=(),
        title="Included columns",
        description="Columns to use although they look like ids, dates or free text.",
    )
    tasks: tuple[tuple[str, Task], ...] = Field(
        default=(), title="Tasks", description="Whether a target holds classes or amounts."
    )

    @model_validator(mode="after")
    def _leave_training_rows(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("The validation and test shares must add up to less than 1")
        return self


def task_of(table: Table, settings: DataSettings, name: str) -> Task:
    column = table.column(name)
    for other, task in reversed(settings.tasks):
        if find_name(other, table.names) == table.columns.index(column):
            return task
    return column.task


def input_columns(
    table: Table, settings: DataSettings, targets: tuple[str, ...]
) -> tuple[Column, ...]:
    """The columns that the network sees, in the table's order."""
    barred = {table.column(name) for name in (*targets, *settings.ignored)}
    included = {table.column(name) for name in settings.included}
    free = [column for column in table.columns if column not in barred]
    chosen = tuple(column for column in free if column in included or not column.unused_reason)
    # With nothing else beside the target, 1, 2, 3, ... is the x of a curve.
    if not chosen and len(table.columns) == len(targets) + 1:
        return tuple(column for column in free if column.unused_reason == ROW_NUMBER)
    return chosen
