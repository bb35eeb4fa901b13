"""The encodings of a number and of a date."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import zip_longest
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import PositiveFloat

from talweg.compute.parallel import map_on_cores
from talweg.data.encoding.base import Batch, Encoding, Fitting, TableSlice, X
from talweg.data.encoding.conversion import as_numbers
from talweg.data.encoding.numbers.fitting import CYCLE_DAYS, Cycle, LogScale, fitted_settings
from talweg.data.encoding.numbers.notes import gap_notes, order_note, outlier_note
from talweg.data.encoding.outliers import far_limits, far_note, far_values, outside
from talweg.data.encoding.scaling import LARGEST, is_blurred_by_floats
from talweg.data.parsing.numbers import as_fractions, marker_numbers
from talweg.data.reading import CellSort, Notation
from talweg.data.table import Column
from talweg.formulas import terms
from talweg.formulas.terms import Term
from talweg.progress import no_progress
from talweg.values import Array

_SPREADS = 10  # from the center, for pixels in columns of their own, which keep no span

_CACHED_VALUES = 1 << 16  # encoded at a time, so that each step finds them in the cache


class NumberEncoding(Encoding):
    """Encodes a number as (value - center) / scale, with `fill` for a missing value."""

    kind: Literal["number", "date"] = "number"
    center: float = 0.0
    scale: PositiveFloat = 1.0
    fill: float = 0.0
    flags_missing: bool = False  # one more input, 1 where the value is missing
    notation: Notation = ""
    unit: str = ""  # the only one that a cell may carry; with none, any currency or percent sign
    span: tuple[float, float] | None = None  # the least and greatest value in training
    log: LogScale | None = None  # comes before the center and scale
    markers: tuple[float, ...] = ()  # these count as missing
    missing_sorts: tuple[CellSort, ...] = ()  # and so do these sorts of cell
    fences: tuple[float, float] | None = None  # and whatever lies outside these
    figures_above: float | None = None  # among percentages: from this size, a bare 51 is 51%
    cycles: tuple[Cycle, ...] = ()  # of a date: each adds a sine and a cosine

    column_kinds: ClassVar[tuple[str, ...]] = ("number",)
    meaning = "A number, or NaN if it is missing."

    @classmethod
    def fit(cls, columns: Sequence[Column], fitting: Fitting) -> Iterator[Self]:
        return (cls(**settings) for settings in fitted_settings(columns, fitting))

    @classmethod
    def read(cls, batch: Batch[Self], cells: TableSlice) -> Iterator[Array]:
        """Reads all the columns together, and looks one by one only at those that need a note."""
        codes, block = batch.codes, cells.block
        own = {
            j: as_numbers(column, codes[j].kind, codes[j].notation)
            for j, column in enumerate(cells.columns)
            if type(column) is not int
        }
        places = (
            [0 if j in own else x for j, x in enumerate(cells.columns)] if own else cells.columns
        )

        def values_in(rows: Array) -> Array:
            if block is None or len(own) == len(codes):
                return np.array([numbers[rows] for numbers in own.values()], np.float64).T
            # Column by column in memory, since NumPy reduces long runs much faster than short rows.
            values = block.values.T[np.array(places)[:, None], rows].T.astype(np.float64)
            values = np.where(np.abs(values) > batch.each("percent_from"), values / 100, values)
            for j, numbers in own.items():
                values[:, j] = numbers[rows]
            return np.asarray(values)

        (low, high), markers = batch.each("usual_range").T, marker_numbers(batch.markers)
        is_usual = batch.each("has_markers") + len(markers) == 0
        for rows in cells.pieces(len(codes), max(_CACHED_VALUES, 256 * len(codes))):
            values = values_in(rows)
            is_usual &= (values.min(0) > low) & (values.max(0) < high)  # a NaN fails too
            yield values

        def note(j: int) -> None:
            column = cells.columns[j] if j in own else None
            if column is None and block:
                values = block.values[cells.rows, places[j]].astype(np.float64)
                values = as_fractions(values, codes[j].figures_above)
            else:
                values = own[j][cells.rows]
            cells.notes[codes[j].column] = codes[j].notes_on(values, cells.rows, column, markers)

        map_on_cores(note, np.flatnonzero(~is_usual).tolist(), no_progress)

    def notes_on(
        self, values: Array, rows: Array, column: Column | None, markers: list[float]
    ) -> list[str]:
        """Notes on values that are missing, are outliers, or lie far from the training range."""
        absent = ~np.isfinite(values)
        for marker in self.all_markers(markers):
            absent |= values == marker
        wild = outside(values, self.fences) & ~absent
        far = far_values(values[~(absent | wild)], self.far_limits)
        example = far[0] if len(far) and self.kind == "number" else None
        return [
            *gap_notes(self.column, self.unit, column.strays if column else {}, rows[absent]),
            *outlier_note(self.column, values[wild], rows[wild]),
            *far_note(self.column, len(far), self.span, example),
        ]

    @classmethod
    def term(cls, batch: Batch[Self]) -> Term:
        codes, users = batch.codes, marker_numbers(batch.markers)
        markers = zip_longest(*(code.all_markers(users) for code in codes), fillvalue=np.inf)
        faults = [terms.equal(X, np.array(own)) for own in markers]
        if any(code.fences for code in codes):
            low, high = np.array([code.fences or (-np.inf, np.inf) for code in codes]).T.copy()
            faults += terms.less(X, low), terms.greater(X, high)
        is_missing, fill = terms.is_gap(X), batch.each("fill")
        for fault in faults:
            is_missing = terms.either(is_missing, fault)
        filled = terms.where(is_missing, fill, X) if faults else terms.fill_gaps(X, fill)
        return codes[0].spelled_out(_standardized(batch, filled), is_missing)

    def spelled_out(self, value: Term, is_missing: Term) -> Term:
        """The term for all inputs: the scaled value, a missing flag, and each cycle's waves."""
        inputs = [value, terms.real(is_missing)] if self.flags_missing else [value]
        if self.cycles:  # a cosine is a sine, a quarter of a turn later
            turns = np.repeat([2 * np.pi / CYCLE_DAYS[cycle] for cycle in self.cycles], 2)
            phases = turns * self.center + np.resize([0, np.pi / 2], len(turns))
            inputs.append(terms.sin(value * (turns * self.scale) + phases))
        return terms.concatenate(*inputs) if len(inputs) > 1 else value

    def reader(self) -> dict[str, object]:
        return {
            "notation": self.notation or None,
            "unit": self.unit or None,
            "span": self.span,
            "skips_bounds": "bound" in self.missing_sorts or None,
            "figures_above": self.figures_above,
        }

    @property
    def batch_key(self) -> Hashable:
        return self.column if self.cycles else (self.log is None, self.flags_missing)

    @property
    def width(self) -> int:
        return 1 + self.flags_missing + 2 * len(self.cycles)

    @property
    def feature_names(self) -> tuple[str, ...]:
        cycles = (f"{self.column} {cycle} {x}" for cycle in self.cycles for x in ("sin", "cos"))
        return *(self.column, f"{self.column} missing")[: 1 + self.flags_missing], *cycles

    @property
    def needs_doubles(self) -> bool:
        size = (self.log.origin, self.log.width) if self.log else (self.center, self.scale)
        return "hour" in self.cycles or is_blurred_by_floats(*size)

    def all_markers(self, users: list[float]) -> list[float]:
        """The numbers that mean missing. One such as -999.9 may arrive rounded to float32."""
        markers = [*self.markers, *users]
        rounded = (float(np.float32(x)) for x in markers if abs(x) < LARGEST)
        return (
            list(dict.fromkeys([*markers, *(() if self.needs_doubles else rounded)]))
            if markers
            else []
        )

    @property
    def has_markers(self) -> bool:
        """Whether the column has its own missing-value markers, such as -999."""
        return bool(self.markers)

    @property
    def percent_from(self) -> float:
        """The size from which a bare number counts as a percentage."""
        return self.figures_above or np.inf

    @property
    def far_limits(self) -> tuple[float, float]:
        """The lower and upper limits beyond which predictions are unreliable."""
        if self.span or (self.center, self.scale) == (0, 1):
            return far_limits(self.span)
        return self.center - _SPREADS * self.scale, self.center + _SPREADS * self.scale

    @property
    def usual_range(self) -> tuple[float, float]:
        """The range within which a value needs no note."""
        (low, high), fences = self.far_limits, self.fences or (-np.inf, np.inf)
        return max(low, fences[0]), min(high, fences[1])

    def to_input(self, values: Array) -> Array:
        """The scaled input for each of some values, none of them missing."""
        return _standardized(Batch([self], None), X).at(values[..., None])[..., 0]

    def from_input(self, inputs: Array) -> Array:
        """The values that some scaled inputs stand for."""
        values = inputs.astype(np.float64) * self.scale + self.center
        return self.log.invert(values) if self.log else values

    def levels_of(self, inputs: Array) -> Array:
        return inputs[:, 0]

    def at_levels(self, levels: Array) -> Array:
        return self.spelled_out(X, terms.is_gap(X)).at(levels[:, None].astype(float))

    def blurred(self, inputs: Array, blur: Callable[[Array], Array]) -> Array:
        result, flag = self.at_levels(blur(inputs[:, :1])[:, 0]), slice(1, 1 + self.flags_missing)
        result[:, flag] = inputs[:, flag]
        return result

    def typical_inputs(self) -> Array:
        return self.at_levels(self.to_input(np.array([self.fill]))).ravel()

    def typical_cell(self) -> str:
        return f"{self.fill:.12g}"

    def rounded_text(self, value: float, step: float) -> str:
        """A value as a person would type it, with no digits much finer than `step`."""
        digits = -int(np.floor(np.log10(abs(step) or 1)))
        is_whole = self.span and all(float(x).is_integer() for x in (*self.span, self.fill))
        return f"{round(value, min(digits, 0) if is_whole else digits) + 0:.12g}"


class DateEncoding(NumberEncoding):
    """Encodes a date as a number of days since 1970."""

    kind: Literal["date"] = "date"

    column_kinds = ("date",)
    meaning = "Days since 1970-01-01 UTC, or NaN if it is missing."
    placeholder = "yyyy-mm-dd"
    directions = "earlier", "later"

    @classmethod
    def read(cls, batch: Batch[Self], cells: TableSlice) -> Iterator[Array]:
        yield from super().read(batch, cells)
        for code, column in zip(batch.codes, cells.columns, strict=True):
            others = cells.notes.get(code.column, ())
            cells.notes[code.column] = [*order_note(code.column, code.notation, column), *others]

    def reader(self) -> dict[str, object]:
        return {"notation": self.notation or None}

    def typical_cell(self) -> str:
        return date_text(self.fill)

    def cell(self, column: Column, row: int) -> str:
        return date_text(float(as_numbers(column, "date", self.notation)[row]))

    def rounded_text(self, value: float, step: float) -> str:
        return date_text(round(value) if step > 0.2 else round(value * 1440) / 1440)


def _standardized(batch: Batch[NumberEncoding], values: Term) -> Term:
    if logs := [(code.log.origin, code.log.width) for code in batch.codes if code.log]:
        origins, widths = np.array(logs).T.copy()
        values = terms.signed_log((values - origins) / widths)
    return (values - batch.each("center")) / batch.each("scale")


def date_text(days: float) -> str:
    """Days since 1970 as text such as 2024-01-31, with the time of day if there is one."""
    if not -719_162 < days < 2_932_896:  # NaN too
        return ""
    moment = datetime(1970, 1, 1) + timedelta(seconds=round(days * 86_400))
    return moment.isoformat(" ").removesuffix(" 00:00:00")
