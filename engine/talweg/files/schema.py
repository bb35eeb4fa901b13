"""The JSON in a .talweg file. docs/file-format.md describes it for readers of the file."""

from typing import Literal

from pydantic import Field, JsonValue, PositiveFloat

from talweg.analysis.experiments import Swept
from talweg.data import Encoder
from talweg.files.lesson import Lesson
from talweg.training import Design
from talweg.training.history import Change
from talweg.training.snapshot import Halt
from talweg.values import Value

SUFFIX = ".talweg"
FORMAT = "talweg"
VERSION = 1
MANIFEST = "talweg.json"

MAX_MANIFEST_BYTES = 128 << 20
MAX_TOTAL_BYTES = 8 << 30
MAX_RUNS = 1000
MAX_NAME = 200


class RandomState(Value):
    """Of NumPy's PCG64. The 128-bit numbers are hexadecimal, since many JSON readers round."""

    state: str = Field(pattern="^[0-9a-f]{1,32}$")
    increment: str = Field(pattern="^[0-9a-f]{1,32}$")
    spare: int | None = Field(ge=0, lt=2**32)  # the unused half of the last draw


class RunRecord(Value):
    name: str = Field(max_length=MAX_NAME)
    shown: bool
    swept: tuple[Swept, PositiveFloat] | None
    design: Design
    preprocessing: Encoder
    train_rows: int = Field(ge=1, le=10**9)
    train_sample: int = Field(ge=1, le=10**9)
    epoch: int = Field(ge=0)
    best_epoch: int = Field(ge=0)
    halt: Halt | None
    changes: tuple[Change, ...]
    checkpoint_epochs: tuple[int, ...] = Field(min_length=1)
    checkpoint_spacing: float = Field(ge=0)
    optimizer_state: tuple[str, ...]
    mid_epoch: bool
    random: RandomState


class Manifest(Value):
    format: Literal["talweg"]
    version: Literal[1]
    design: Design
    runs: tuple[RunRecord, ...] = Field(max_length=MAX_RUNS)
    current_run: int | None = Field(ge=0)
    embedded_tables: tuple[str, ...]
    view: dict[str, JsonValue]
    lesson: Lesson | None
