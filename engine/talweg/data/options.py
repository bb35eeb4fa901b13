"""What the user can say about a file where the reader would otherwise decide."""

from typing import Literal, Self

from pydantic import Field

from talweg.values import Value, choices

CellKind = Literal["number", "category", "date", "text"]
_NAMING_OPTIONS = ("sheet", "encoding", "separator", "skip_rows", "header", "header_rows")


class ReadOptions(Value):
    """Options for reading a file. None means automatic."""

    sheet: str | None = Field(
        default=None,
        title="Sheet",
        description="The sheet, or the file in a zip, that holds the table.",
    )
    encoding: str | None = Field(
        default=None,
        title="Encoding",
        description="How the text is stored, such as cp1251 or shift_jis.",
    )
    separator: str | None = Field(
        default=None,
        pattern=r"^[\t !#-~]$",
        title="Separator",
        description="The character between cells. A space stands for any run of spaces and tabs.",
    )
    skip_rows: int | None = Field(
        default=None,
        ge=0,
        le=500,
        title="Rows to skip",
        description="How many rows stand above the table and its header.",
    )
    header: bool | None = Field(
        default=None, title="Header", description="Whether the first row names the columns."
    )
    header_rows: int | None = Field(
        default=None,
        ge=1,
        le=100,
        title="Header rows",
        description="How many rows the header takes.",
    )
    skip_footer: int | None = Field(
        default=None,
        ge=0,
        title="Footer rows",
        description="How many rows stand below the table, up to the last one that is filled.",
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, title="Decimal mark", description="Whether one and a half is 1.5 or 1,5."
    )
    day_first: bool | None = Field(
        default=None, title="Day first", description="Whether 01/02/2024 is the first of February."
    )
    missing: tuple[str, ...] | None = Field(
        default=None,
        title="Missing markers",
        description="What stands for a missing value, such as -200. An empty cell always does.",
    )
    markers: bool | None = Field(
        default=None,
        title="-999 is missing",
        description="Whether a repeated number such as -999, far from the others, means missing.",
    )
    text: Literal["auto", "lines", "running"] | None = Field(
        default=None,
        title="Read as text",
        description="Reads the file as plain text, so that a network can learn to predict its next "
        "character.",
        json_schema_extra=choices(
            {"auto": "Either kind", "lines": "An item on each line", "running": "Running text"}
        ),
    )
    context: int | None = Field(
        default=None,
        ge=2,
        le=1000,
        title="Context",
        description="How many characters of a running text the network sees at once.",
    )
    sequence_id: str | None = Field(
        default=None,
        title="Sequence id",
        description="Rows with the same value in this column are the steps of one sequence.",
    )
    order: str | None = Field(
        default=None,
        title="Step order",
        description="The column that orders a sequence's steps, if the file's order does not.",
    )
    kinds: tuple[tuple[str, CellKind], ...] = Field(
        default=(), title="Column kinds", description="Columns to read as a kind of your choice."
    )

    def applies(self, field: str) -> bool:
        if field in ("context", "order"):
            return (
                self.text in ("auto", "running") if field == "context" else bool(self.sequence_id)
            )
        return self.text is None or field in ("text", "encoding")

    def with_option(self, name: str, value: object) -> Self:
        """A copy with one option changed. If that changes the columns, it drops their kinds."""
        renames = name in _NAMING_OPTIONS and value != getattr(self, name)
        return self.replace(**{"kinds": () if renames else self.kinds, name: value})

    def kind_of(self, column: str) -> CellKind | None:
        """The kind that the user chose for a column, if any."""
        return dict(self.kinds).get(column)

    def with_kind(self, column: str, kind: CellKind | None) -> Self:
        """A copy with one column's kind set. None leaves the kind to the reader."""
        others = [pair for pair in self.kinds if pair[0] != column]
        return self.replace(kinds=(*others, *([(column, kind)] if kind else [])))
