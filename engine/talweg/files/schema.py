"""The JSON in a .talweg file. docs/file-format.md describes it for readers of the file."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue, NonNegativeInt, PositiveFloat, PositiveInt

from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.data import Encoder, limits
from talweg.data.reading import CellSort, Levels, Notation, SequenceLayout, Task
from talweg.data.split import SplitKind
from talweg.data.table import ColumnKind
from talweg.lessons.questions import Answers
from talweg.lessons.schema import Lesson
from talweg.training import Design
from talweg.training.history import Change
from talweg.training.predictor import Threshold
from talweg.training.snapshot import Halt
from talweg.training.tuning.variants import Swept
from talweg.values import Value

SUFFIX = ".talweg"
FORMAT = "talweg"
MANIFEST = "talweg.json"

MAX_MANIFEST_BYTES = 128 << 20
MAX_TOTAL_BYTES = 8 << 30
MAX_RUNS = 1000
MAX_NAME = 200


class RandomState(Value):
    """The state of NumPy's PCG64. Its 128-bit numbers are in hex, as JSON readers may round."""

    state: str = Field(pattern="^[0-9a-f]{1,32}$")
    increment: str = Field(pattern="^[0-9a-f]{1,32}$")
    spare: int | None = Field(ge=0, lt=2**32)  # the unused half of the last draw


_DIGEST = "^[0-9a-f]{32,64}$"


class SplitRecord(Value):
    """A `Split` as it is stored. Runs on the same rows share its arrays."""

    kind: SplitKind
    column: str | None
    keyed_by: tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...] = Field(min_length=1)
    digest: str = Field(pattern=_DIGEST)


class ColumnRecord(Value):
    """A `Column` as it is stored, without its values."""

    name: str
    kind: ColumnKind
    labels: tuple[str, ...]
    missing: int
    mean: float | None
    unused_reason: str
    task: Task
    image_shape: tuple[PositiveInt, ...] | None
    sequence: SequenceLayout | None = None
    notation: Notation
    spellings: tuple[tuple[float, str], ...]
    unit: str
    is_typed_text: bool
    percentages: bool
    markers: tuple[float, ...]
    missing_sorts: tuple[CellSort, ...]
    levels: Levels | None
    variants: tuple[str, ...]
    span: tuple[float, float] | None
    has_photos: bool = False  # whether its pictures are stored in full detail too


class TableRecord(Value):
    """A table that the project carries."""

    cells: str = Field(pattern=_DIGEST)
    title: str
    rows: int = Field(ge=1, le=limits.CELLS)
    has_header: bool
    missing_markers: tuple[str, ...] | None
    test_start: NonNegativeInt | None
    columns: tuple[ColumnRecord, ...] = Field(min_length=1, max_length=limits.COLUMNS)


class RunRecord(Value):
    """A `KeptRun` as it is stored, without its arrays."""

    name: str = Field(max_length=MAX_NAME)
    shown: bool
    swept: tuple[Swept, PositiveFloat] | None
    fork: NonNegativeInt = 0
    design: Design
    preprocessing: Encoder
    split: SplitRecord | None
    priors: dict[str, tuple[PositiveFloat, ...]]
    scores: Scorecard | None
    threshold: Threshold | None = None
    train_rows: int = Field(ge=1, le=10**9)
    train_sample: int = Field(ge=1, le=10**9)
    epoch: int = Field(ge=0)
    best_epochs: tuple[NonNegativeInt, ...] = Field(min_length=1)  # one for each member
    has_folds: bool
    halt: Halt | None
    changes: tuple[Change, ...]
    checkpoint_epochs: tuple[int, ...] = Field(min_length=1)
    checkpoint_spacing: float = Field(ge=0)
    optimizer_state: tuple[str, ...]
    mid_epoch: bool
    randoms: tuple[RandomState, ...]


class Manifest(Value):
    """The whole of talweg.json."""

    format: Literal["talweg"]
    version: Literal[3]
    design: Design
    runs: tuple[RunRecord, ...] = Field(max_length=MAX_RUNS)
    current_run: int | None = Field(ge=0)
    chosen_run: int | None = Field(ge=0)
    tables: tuple[TableRecord, ...]
    embedded_tables: tuple[str, ...]
    view: dict[str, JsonValue]
    lesson: Lesson | None
    answers: Answers = Field(default_factory=Answers)
