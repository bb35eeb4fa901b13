"""Photos and texts as inputs: what a pretrained network's frozen blocks make of them.

A row holds the network's features. For fine-tuning, the states after the last frozen block follow
them, one step after another, and then their number.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from talweg.data.encoding import Encoding, TextEncoding
from talweg.data.encoding.base import Batch, TableSlice, X
from talweg.data.encoding.text import texts_at
from talweg.data.parsing.ngrams import MOST_CHARACTERS
from talweg.data.reading import Levels
from talweg.data.settings import DataSettings
from talweg.data.table import Column, Photos
from talweg.errors import DataError
from talweg.formulas.terms import Term
from talweg.network.backbone import Backbone
from talweg.pretrained import cache
from talweg.pretrained.familiarity import Familiarity
from talweg.pretrained.frozen_pass import frozen_pass
from talweg.pretrained.models import WeightsReference
from talweg.progress import Progress, within
from talweg.values import Array
from talweg.wording import counted, quoted

MOST_TOKENS = 128
"""How much of a text a pretrained network reads: about 100 words."""

_VALUES_AT_ONCE = 1 << 23  # so many rows have enough of one length to run together


class PretrainedEncoding(Encoding):
    """What the encodings of photos and of texts share. `choice.py` learns them."""

    model: WeightsReference
    unfrozen: int = Field(default=0, ge=0)  # of its last blocks
    steps: int = Field(ge=2, le=1000)  # the most that it reads of a row
    center: tuple[float, ...]  # of each feature
    scales: tuple[PositiveFloat, PositiveFloat]  # which give the summaries their `usual_lengths`

    usual_lengths: ClassVar[tuple[float, float]] = 1, 1
    cost = 10_000

    @model_validator(mode="after")
    def _fits_its_model(self) -> Self:
        is_suited = self.backbone.takes_pictures == self.takes_photos
        fits = len(self.center) == self.backbone.features
        if not (is_suited and fits and self.unfrozen <= self.backbone.most_unfrozen):
            raise ValueError(f"The encoding of {self.column} does not fit its pretrained model")
        return self

    @classmethod
    def takes(cls, column: Column, settings: DataSettings) -> bool:
        return False

    @property
    def backbone(self) -> Backbone:
        """The model's architecture."""
        return self.model.backbone

    @property
    def state_values(self) -> int:
        """How many values follow the features."""
        return self.steps * self.backbone.units + 1 if self.unfrozen else 0

    @property
    def width(self) -> int:
        return self.words + self.backbone.features + self.state_values

    @property
    def feature_place(self) -> slice:
        """Where the features lie among its inputs."""
        return slice(self.words, self.words + self.backbone.features)

    @property
    def feature_scales(self) -> Array:
        """What each feature is divided by, once it is centered."""
        return np.repeat(self.scales, self.backbone.units)

    def scaled_like(self, features: Array) -> Self:
        """A copy whose center and scales are those of some rows' raw features."""
        center = features.mean(0, float)
        lengths = ((features - center) ** 2).mean(0).reshape(2, -1).sum(1) ** 0.5
        lengths /= self.usual_lengths
        scales = [float(f"{length:.6g}") or 1 for length in lengths]
        return self.replace(center=center.round(6).tolist(), scales=scales)

    def rows_of(self, column: Column, rows: Array) -> tuple[list[bytes], Callable[[int], Array]]:
        """What tells each of some cells from all others, and a way to get its pixels or tokens."""
        raise NotImplementedError

    def raw_outputs(self, column: Column, rows: Array, progress: Progress) -> Array:
        """The unscaled features of some rows, and any states. It runs what the cache lacks."""
        contents, row_at = self.rows_of(column, rows)
        start = repr((self.model.checksums, self.backbone, self.unfrozen)).encode()
        keys = [hashlib.sha256(start + content).digest() for content in contents]
        known = cache.look_up(keys)
        lacking = list({key: place for place, key in enumerate(keys) if key not in known}.values())

        def keep(positions: list[int], features: Array, states: Array) -> None:
            if not np.isfinite(features).all():
                raise DataError(f"{self.model.name} gives no finite values. Choose another model.")
            values = [features, states.reshape(len(states), -1)][: 1 + bool(self.unfrozen)]
            new = dict(zip((keys[lacking[i]] for i in positions), np.hstack(values), strict=True))
            known.update(new)
            cache.store(new)

        if lacking:
            lengths = [self.steps if self.takes_photos else len(row_at(i)) for i in lacking]
            frozen, model = self.backbone.blocks - self.unfrozen, frozen_pass(self.model)
            model.run_each(lengths, lambda i: row_at(lacking[i]), frozen, keep, progress)
        found = np.zeros((len(rows), self.width - self.words), np.float32)
        for row, values in zip(found, map(known.__getitem__, keys), strict=True):
            row[: len(values)] = values
            if self.unfrozen:
                row[-1] = (len(values) - self.backbone.features) // self.backbone.units
        return found

    def _scaled_outputs(self, cells: TableSlice) -> Iterator[Array]:
        done, features = 0, slice(self.backbone.features)
        for rows in cells.pieces(self.width - self.words, _VALUES_AT_ONCE):
            step = within(cells.progress, done / len(cells.rows), len(rows) / len(cells.rows))
            found, done = self.raw_outputs(cells.columns[0], rows, step), done + len(rows)
            found[:, features] = (found[:, features] - self.center) / self.feature_scales
            yield found

    @classmethod
    def term(cls, batch: Batch[Any]) -> Term:
        return X

    def reader(self) -> dict[str, object]:
        own = self.model_dump(include={"steps", "unfrozen", "scales", "center"})
        model = self.model.model_dump(include={"name", "revision", "checksums"})
        return model | self.backbone.model_dump(include={"blocks", "epsilon"}) | own

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{self.column}[{place}]" for place in range(self.width - self.words))

    def blurred(self, inputs: Array, blur: Callable[[Array], Array]) -> Array:
        return np.broadcast_to(inputs.mean(0), inputs.shape)  # features could give a row away

    def typical_inputs(self) -> Array:
        return np.append(np.zeros(self.width - 1), bool(self.unfrozen))  # a sequence of one step


class PhotoEncoding(PretrainedEncoding):
    """Each photo keeps its proportions within one frame, and goes through a pretrained network."""

    kind: Literal["photo"] = "photo"
    frame: tuple[int, int]  # width and height
    span: tuple[float, float] = (0, 255)  # black and white, in pictures that come as arrays
    levels: Levels | None = None  # of pictures from a folder
    familiarity: Familiarity | None = None

    meaning = "Each photo within the frame, as (height, width, 3) from 0 to 255."
    is_one_value = False
    takes_photos = True
    usual_lengths = 1, 0.7  # the patches' mean also tells of the background, which misleads
    directions = "closer to the usual", "less like those in training"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        stored = len(self.familiarity.values) if self.familiarity else 0
        if (
            stored % (2 * self.backbone.features)
            or not 0 < min(self.frame) <= max(self.frame) <= 512
        ):
            raise ValueError(f"The frame or the prototypes of {self.column} are damaged")
        return self

    def photos_in(self, column: Column) -> Photos:
        """A column's pictures. Raises DataError if it has none."""
        from talweg.data.readers.images.photos import photos_of

        # Bytes of the frame's own size are what `cell` gives, whatever training's arrays held.
        is_cell = column.values.dtype == np.uint8 and column.image_shape == (*self.frame[::-1], 3)
        if (photos := photos_of(column, (0, 255) if is_cell else self.span)) is None:
            raise DataError(
                "This network takes photos. Give it a picture's file, a folder of them, or an "
                "array of (photos, height, width, 3)."
            )
        if column.values.dtype.kind == "f" and column.values.max() <= 1 < 128 < self.span[1]:
            raise DataError("These pictures run from 0 to 1. Give values from 0 to 255.")
        return photos

    def rows_of(self, column: Column, rows: Array) -> tuple[list[bytes], Callable[[int], Array]]:
        photos, frame = self.photos_in(column), repr(self.frame).encode()
        keys = [frame + photos.key(row) for row in rows.tolist()]
        return keys, lambda place: photos.pixels(rows[place], self.frame)

    @classmethod
    def read(cls, batch: Batch[Self], cells: TableSlice) -> Iterator[Array]:
        return batch.codes[0]._scaled_outputs(cells)

    def raw_features(self, inputs: Array) -> Array:
        """The features of some encoded rows, as the network gave them."""
        return np.asarray(inputs[:, self.feature_place] * self.feature_scales + self.center)

    def flags_of(self, inputs: Array) -> dict[str, Array]:
        if self.familiarity is None:
            return {}
        return {"unfamiliar": self.familiarity.is_unfamiliar(self.raw_features(inputs))}

    def reader(self) -> dict[str, object]:
        levels = dict(self.levels or Levels())
        own = {"frame": self.frame, "span": self.span, "levels": levels}
        familiarity = self.familiarity.model_dump() if self.familiarity else {}
        return super().reader() | own | familiarity

    @property
    def values_in_cell(self) -> int:
        return 3 * self.frame[0] * self.frame[1]

    def levels_of(self, inputs: Array) -> Array:
        return np.asarray(np.linalg.norm(inputs[:, self.feature_place], axis=1))

    def typical_cell(self) -> Array:
        return np.full((*self.frame[::-1], 3), 128, np.uint8)

    def cell(self, column: Column, row: int) -> Array:
        return self.photos_in(column).pixels(row, self.frame)


class PretrainedTextEncoding(PretrainedEncoding, TextEncoding):
    """A text's n-grams, and after them what a pretrained network makes of it."""

    kind: Literal["pretrained_text"] = "pretrained_text"  # type: ignore[assignment]

    def tokens_of(self, texts: Sequence[str]) -> list[list[int]]:
        """The token numbers of each text, as far as it is read."""
        cut = [text[:MOST_CHARACTERS] for text in texts]
        return frozen_pass(self.model).transformer.tokens_of(cut, self.steps)

    def rows_of(self, column: Column, rows: Array) -> tuple[list[bytes], Callable[[int], Array]]:
        tokens = [np.array(each, np.int32) for each in self.tokens_of(texts_at(column, rows))]
        return [each.tobytes() for each in tokens], tokens.__getitem__

    @classmethod
    def read(cls, batch: Batch[Self], cells: TableSlice) -> Iterator[Array]:
        (code,), (column,), start, cut = batch.codes, cells.columns, 0, 0
        for outputs in code._scaled_outputs(cells):
            some = cells._replace(rows=cells.rows[start : (start := start + len(outputs))])
            long = [text for text in texts_at(column, some.rows) if len(text) >= code.steps - 2]
            cut += sum(len(tokens) == code.steps for tokens in code.tokens_of(long))
            for rows in some.pieces(code.width):
                own, outputs = np.split(outputs, [len(rows)])
                yield np.hstack([code.ngrams_in(texts_at(column, rows)), own])
        if cut:
            cells.notes[code.column] = [
                f"Column {quoted(code.column)}: the pretrained network reads only the first "
                f"{code.steps} tokens of {counted(cut, 'long text')}, and the n-grams the first "
                f"{MOST_CHARACTERS:,} characters."
            ]

    def reader(self) -> dict[str, object]:
        return super().reader() | TextEncoding.reader(self)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return (*(f"{self.column}: {x.strip()}" for x in self.ngrams), *super().feature_names)
