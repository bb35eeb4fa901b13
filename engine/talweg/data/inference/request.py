"""What is known before a file is read: the user's options, and the network it is read for."""

from collections.abc import Sequence
from typing import Any

from talweg.data.encoding.categories import CategoryEncoding
from talweg.data.encoding.encoder import Encoder
from talweg.data.encoding.numbers.encodings import NumberEncoding
from talweg.data.encoding.text import TextEncoding
from talweg.data.options import CellKind, ReadOptions
from talweg.data.parsing.numbers import marker_numbers
from talweg.data.parsing.text import folded
from talweg.data.reading import CellSort, ColumnReading, Reading

_UNDECIDED = ColumnReading.model_construct(name="")


class Request:
    """How a file is to be read: the user's options, and any encoder that it must suit.

    `reading` holds the decisions to replay, and gains the others as the readers take them.
    """

    def __init__(
        self, options: ReadOptions, encoder: Encoder | None = None, reading: Reading | None = None
    ) -> None:
        self.options = options
        self.reading = reading or Reading.model_construct()
        self._columns = {column.name: column for column in self.reading.columns}
        self.encoder = encoder
        self.sheets: tuple[str, ...] = ()  # noted once a workbook is open, for a refusal to offer
        self.markers = options.missing
        if self.markers is None and encoder:
            self.markers = encoder.missing_markers
        inputs = encoder.inputs if encoder else ()
        self._inputs = {folded(code.column): code for code in inputs}
        self._inputs |= {code.column: code for code in inputs}
        self._used = set[str]()
        if encoder and encoder.targets and all(code.is_one_value for code in inputs):
            self._used = {*self._inputs, *(folded(code.column) for code in encoder.targets)}
        self._kinds = {folded(name): kind for name, kind in options.kinds} | dict(options.kinds)

    def decide(self, **decisions: Any) -> None:
        """Records some fields of `Reading`."""
        self.reading = self.reading.model_copy(update=decisions)

    def column(self, name: str) -> ColumnReading:
        """What has been decided about the column of this name."""
        return self._columns.get(name, _UNDECIDED)

    def missing_sorts(self, name: str) -> tuple[CellSort, ...]:
        """The sorts of cell that count as missing in a column of numbers."""
        return (self.number_code(name) or self.column(name)).missing_sorts

    def input_code(self, name: str) -> NumberEncoding | CategoryEncoding | TextEncoding | None:
        """How training encoded the column of this name, if it did."""
        code = self._inputs and (self._inputs.get(name) or self._inputs.get(folded(name)))
        return code if isinstance(code, NumberEncoding | CategoryEncoding | TextEncoding) else None

    def kind_of(self, name: str) -> CellKind | None:
        """The kind that the user chose for a column, or else the one that it had before."""
        code = self.input_code(name)
        chosen = self._kinds and (self._kinds.get(name) or self._kinds.get(folded(name)))
        if isinstance(code, TextEncoding):
            return "text"
        return chosen or (code.kind if code else self.column(name).kind)

    def classes_of(self, name: str) -> Sequence[str]:
        """The categories that the column had in training, as an input or as a target."""
        if (code := self.input_code(name)) and code.categories:
            return code.choices
        targets = self.encoder.targets if self.encoder else ()
        return next((code.classes for code in targets if code.column == name), ())

    def passes_through(self, name: str) -> bool:
        """Whether a column is only there to stand beside the predictions, as it was written."""
        return bool(self._used) and folded(name) not in self._used and not self.kind_of(name)

    def number_code(self, name: str) -> NumberEncoding | None:
        """How training read the column, if as numbers."""
        code = self.input_code(name)
        return code if isinstance(code, NumberEncoding) and code.kind == "number" else None

    @property
    def finds_markers(self) -> bool:
        """Whether to search the columns for missing-value markers such as -999.

        Never when predicting, where no row may depend on another. By default, not if the user has
        listed numeric markers.
        """
        if self.encoder or self.options.markers is not None:
            return not self.encoder and bool(self.options.markers)
        return not marker_numbers(self.markers)

    @property
    def is_to_predict(self) -> bool:
        """Whether the file is read for prediction, so its cells may be copied to the output."""
        return bool(self.encoder and self.encoder.targets)

    def predicts_from(self, name: str) -> bool:
        """Whether the column is an input to predict from. In a separate test file, none is."""
        return self.is_to_predict and self.input_code(name) is not None

    def names_of(self, header: Sequence[str] | None, width: int) -> Sequence[str]:
        """The names that options and the network know the columns by."""
        if header is None and self.encoder and (known := self.encoder.names_by_position(width)):
            return known
        if len(self._columns) == width:
            return list(self._columns)
        return unique_names(header or [""] * width)


def unique_names(header: Sequence[str]) -> list[str]:
    """Unique column names: an unnamed column takes its position, and a repeated name a count."""
    taken, counts, names = set(header), dict[str, int](), []
    for position, given in enumerate(header, 1):
        name = stem = given or str(position)
        if stem in counts or not given:
            while name in taken:
                counts[stem] = counts.get(stem, 1) + 1
                name = f"{stem} ({counts[stem]})"
        counts.setdefault(stem, 1)
        taken.add(name)
        names.append(name)
    return names
