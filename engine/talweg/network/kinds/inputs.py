"""Where a network begins: the kinds that read the data's columns."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from talweg.compute.tape import Tape
from talweg.errors import GraphError
from talweg.formulas import sequences, terms
from talweg.formulas.terms import Term
from talweg.network.axes import ListShape, PictureShape, SequenceShape, Shape, spelled
from talweg.network.backbone import Backbone
from talweg.network.kinds.base import Kind, Ports, Rule, Weighted
from talweg.values import Array, choices
from talweg.wording import counted


class Place(NamedTuple):
    """Where one column lies in an encoded row, not counting the leading 1."""

    column: str
    start: int
    width: int
    categories: int = 0  # 0 for numbers
    # A sequence has its steps in turn, and then its length. A token is one number, from 1.
    sequence: SequenceShape | None = None
    has_tokens: bool = False
    # The pretrained network that gave these values. They are its features or, as a sequence, its
    # states after the last frozen block. One column may thus have several places.
    backbone: Backbone | None = None
    has_words: bool = False  # whether the values are a text's n-grams
    is_forecast: bool = False  # whether they are the classical forecast of a series
    has_flag: bool = False  # whether its second value is 1 where the number is missing

    @property
    def sort(self) -> str:
        """Whether it holds "numbers", "categories" or "words"."""
        return "words" if self.has_words else "categories" if self.categories else "numbers"

    @property
    def is_indexed(self) -> bool:
        """Whether the category is stored as one index, from 1, with 0 for an unseen category."""
        return self.categories > self.width

    @property
    def span(self) -> range:
        """The column's positions in the encoded row."""
        return range(self.start, self.start + self.width)

    @property
    def flag(self) -> "Place":
        """The place of its missing flag."""
        return Place(self.column, self.start + 1, 1)

    def left_by(self, taken: Collection["Place"]) -> list["Place"]:
        """The parts of it that remain, when other nodes have taken some places."""
        if not (self.has_flag and self.flag in taken):
            return [] if self in taken else [self]
        cycles = Place(self.column, self.start + 2, self.width - 2)  # of a date
        return [Place(self.column, self.start, 1), *[cycles] * bool(cycles.width)]


class Reader(Kind):
    """A kind that no wire feeds. Its one input is the encoded rows."""

    columns: tuple[str, ...] = Field(default=(), title="Columns", description="Those it takes.")
    # A plan fills these in, for its data.
    places: tuple[Place, ...] = Field(default=(), exclude=True)
    is_whole: bool = Field(default=False, exclude=True)  # whether it gives the rows as they are
    picture: PictureShape | None = Field(default=None, exclude=True)  # if the rows are pictures

    min_inputs = 0
    max_inputs = 0
    keeps_width = False
    takes_numbers: ClassVar[bool] = False  # or else categories alone
    unfed = "The data has no columns of the kind that this node reads. Choose others, or delete it."

    @property
    def is_exclusive(self) -> bool:
        """Whether an Input leaves out what this node reads."""
        return isinstance(self, Weighted)

    def usual(self, places: Sequence[Place], taken: Collection[Place]) -> list[Place]:
        """The columns that it reads by default. `taken` are those of the exclusive readers."""
        raise NotImplementedError

    def readable(self, places: Sequence[Place]) -> list[Place]:
        """The places that it could read, at most one for each column."""
        return [place for place in places if not (place.backbone or place.is_forecast)]

    def bound(self, places: Sequence[Place], taken: Collection[Place] = ()) -> Self:
        """A copy of this kind that knows where its columns lie in the encoded rows."""
        known = {place.column: place for place in self.readable(places)}
        if absent := [name for name in self.columns if name not in known]:
            raise GraphError(f"The data has no input called “{absent[0]}”. Choose other columns.")
        own = [known[name] for name in dict.fromkeys(self.columns)]
        own = own or self.usual(list(known.values()), taken)
        is_whole = own == list(places) and not any(p.is_indexed or p.sequence for p in own)
        return self.model_copy(update={"places": tuple(own), "is_whole": is_whole})


class Selection(Reader):
    """A reader that hands its columns on, with any indexed categories as one-hot values."""

    takes_numbers = True
    on_sequences = "whole"

    def facts(self, shape: Shape, weights: int) -> tuple[str, ...]:
        is_list = isinstance(shape, ListShape)
        return counted(shape.units, "value") if is_list else spelled(shape), self.caption

    @property
    def plain(self) -> list[int]:
        """The positions that it passes on unchanged. Indexed categories follow them, one-hot."""
        return [i for place in self.places if not place.is_indexed for i in place.span]

    @property
    def indexed(self) -> list[Place]:
        """The columns whose category is stored as one index."""
        return [place for place in self.places if place.is_indexed]

    @property
    def _sequence(self) -> SequenceShape | None:
        return self.places[0].sequence if self.places else None

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if any(place.sequence for place in self.places[1:]) or (self._sequence and self.places[1:]):
            raise GraphError("A sequence needs an Input of its own. Choose that column alone.")
        if self._sequence:
            return self._sequence
        if self.is_whole and self.picture:
            return self.picture
        return ListShape(sum(max(place.width, place.categories) for place in self.places))

    def forward_rule(self, count: int) -> Rule:
        return Rule("{row}")

    def origins(self, inputs: Sequence[Array]) -> Array | None:
        if self._sequence:
            return None
        indexed = (place.start for place in self.indexed for _ in range(place.categories))
        return np.array([*self.plain, *indexed], np.intp)

    def forward(self, tape: Tape, ports: Ports) -> None:
        if self.is_whole:  # its buffer is the rows' own
            return
        data, out, plain = ports.inputs[0], ports.output, self.plain
        if steps := ports.steps:
            given = data[..., plain[0] : plain[-1], :]
            given = given.reshape(*given.shape[:-2], steps.count, -1, steps.rows, copy=False)
            if self.places[0].has_tokens:
                numbers = np.arange(1, 1 + ports.shape.units, dtype=tape.dtype)[:, None]
                tape(np.equal, given, numbers, out=steps.as_list(out))
            else:
                tape.copy(given, out=steps.as_list(out))
            return
        if _is_one_stretch(plain):
            tape.copy(data[..., plain[0] : plain[-1] + 1, :], out=out[..., : len(plain), :])
        elif plain:
            picked = np.empty((*data.shape[:-2], data.shape[-1], len(plain)), tape.dtype)
            rows, places = ports.biased_inputs[0].mT, np.array(plain) + 1
            tape.steps.append(partial(rows.take, places, -1, picked, "clip"))
            tape.copy(picked.mT, out=out[..., : len(plain), :])
        start = len(plain)
        for place in self.indexed:
            numbers = np.arange(1, 1 + place.categories, dtype=tape.dtype)[:, None]
            own = out[..., start : (start := start + place.categories), :]
            tape(np.equal, data[..., place.start, None, :], numbers, out=own)

    def export(self, *inputs: Term) -> Term:
        if shape := self._sequence:
            values = sequences.between(self.plain[0], self.plain[-1])(inputs[0])
            if self.places[0].has_tokens:
                return terms.one_hot(sequences.stacked(values, 1), shape.units)
            return sequences.stacked(values, shape.units)
        pieces = [terms.columns(inputs[0], self.plain)] if self.plain else []
        if _is_one_stretch(self.plain):
            pieces = [sequences.between(self.plain[0], self.plain[-1] + 1)(inputs[0])]
        pieces += [
            terms.one_hot(terms.columns(inputs[0], [place.start]), place.categories)
            for place in self.indexed
        ]
        return terms.concatenate(*pieces) if len(pieces) > 1 else pieces[0]


class Input(Selection):
    """The data's columns, as numbers: all of them, or some. Its width follows the data."""

    kind: Literal["input"] = "input"
    takes: Literal["all", "numbers", "categories", "flags", "words"] = Field(
        default="all",
        title="Takes",
        description="Which columns it reads, unless you choose them yourself. Columns that an "
        "Embedding reads are left out. A missing flag is 1 where a number is missing. It comes "
        "with its number, unless an Input takes the flags.",
        json_schema_extra=choices(
            {
                "all": "All columns",
                "numbers": "The numbers",
                "categories": "The categories",
                "flags": "The missing flags",
                "words": "The text's n-grams",
            }
        ),
    )

    title = "Input"
    section = "Layers"
    formula = "x(0) = x"
    is_basic = True

    @property
    def caption(self) -> str:
        usual = {"all": "from the data", "flags": "missing flags"}.get(self.takes, self.takes)
        return ", ".join(self.columns) or usual

    @property
    def is_exclusive(self) -> bool:
        return self.takes == "flags" and not self.columns

    def applies(self, field: str) -> bool:
        return field != "takes" or not self.columns

    def usual(self, places: Sequence[Place], taken: Collection[Place]) -> list[Place]:
        if self.takes == "all" and (sequences := [p for p in places if p.sequence]):
            return sequences
        if self.takes == "flags":
            return [place.flag for place in places if place.has_flag]
        own = (p for p in places if not p.sequence and self.takes in ("all", p.sort))
        return [part for place in own for part in place.left_by(taken)]


def _is_one_stretch(positions: list[int]) -> bool:
    return bool(positions) and positions == list(range(positions[0], positions[-1] + 1))
