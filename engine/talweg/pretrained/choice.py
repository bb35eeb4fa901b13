"""Decides which columns go through a pretrained network, and which texts are of use at all."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from talweg.data import ArrayEncoding, Column, Dataset, DataSettings, Encoder, Encoding, Table
from talweg.data.dataset import ROWS_SAMPLED
from talweg.data.encoding import TextEncoding
from talweg.data.encoding.targets import Target
from talweg.data.encoding.text import texts_at
from talweg.data.guards import text_use
from talweg.data.notes import Decision
from talweg.errors import DataError, SettingsError
from talweg.network.kinds.pretrained import Pretrained
from talweg.pretrained import models
from talweg.pretrained.encodings import (
    MOST_TOKENS,
    PhotoEncoding,
    PretrainedEncoding,
    PretrainedTextEncoding,
)
from talweg.pretrained.familiarity import Familiarity
from talweg.pretrained.frozen_pass import frozen_pass
from talweg.progress import Progress, within
from talweg.values import Array
from talweg.wording import counted, quoted

_PATCHES_A_SIDE = 16  # of a square frame. Any other has about as many in all
_LARGEST_TINY = 64  # a picture's longer side, up to which a network of its own does better
_FEWEST_JUDGED = 40  # rows, below which nothing can be told about a text
_ENGLISH = frozenset(re.findall(r"\w+", "the and of to is it this that for with was you my not"))
_FOREIGN = frozenset(
    re.findall(
        r"\w+",
        "de la el le les des und der die das ist nicht ein que los las una est et il di che non "
        "het een niet och att det nie jest bir ve yang dan ini com um por",
    )
)


class WithoutWeights(Decision):
    """The note on what is lost because a model has not been downloaded."""

    model: str

    def __new__(cls, text: str, model: str = "") -> Self:
        note = super().__new__(cls, text, f"Download it ({models.terms_of(model)})")
        note.model = model
        return note


def usual_model(column: Column) -> str:
    """The name of the model that suits a column by default, or "" if none does."""
    if column.photos:
        is_tiny = np.median(column.photos.sizes.max(1)) <= _LARGEST_TINY
        return "" if is_tiny else models.FOR_PHOTOS.name
    if not column.is_prose:
        return ""
    text = " ".join(each[:300] for each in column.labels[:: 1 + len(column.labels) // 300])
    words, letters = Counter(re.findall(r"\w+", text.casefold())), [*filter(str.isalpha, text)]
    is_foreign = sum(words[each] for each in _FOREIGN) > sum(words[each] for each in _ENGLISH)
    is_foreign |= sum(not letter.isascii() for letter in letters) > len(letters) / 50
    return (models.FOR_OTHER_LANGUAGES if is_foreign else models.FOR_ENGLISH).name


def models_for(columns: Sequence[Column], nodes: Sequence[Pretrained]) -> list[str]:
    """The names of the models that some Pretrained nodes would run on these columns."""
    named = (models.full_name(node.model) for node in nodes if node.model != "auto")
    usual = (usual_model(c) for c in columns if (n := _node_for(c, nodes)) and n.model == "auto")
    return list(dict.fromkeys(filter(None, (*named, *usual))))


def fetch_models(
    columns: Sequence[Column],
    nodes: Sequence[Pretrained],
    progress: Progress,
    announce: Callable[[str], object],
) -> bool:
    """Downloads the models that are lacking, and returns whether all are now at hand.

    Training can go on without a model that nobody named.
    """
    for name in (names := models_for(columns, nodes)):
        if not models.is_at_hand(name):
            announce(models.announcement(name))
            try:
                models.download(name, progress)
            except models.MissingWeights as problem:
                if any(models.full_name(node.model) == name for node in nodes):
                    raise DataError(problem.fault) from None
                announce(problem.fault)
    return all(map(models.is_at_hand, names))


def _node_for(column: Column, nodes: Sequence[Pretrained]) -> Pretrained | None:
    naming = (node for node in nodes if column.name in node.columns)
    return next(naming, next((node for node in nodes if not node.columns), None))


@dataclass(frozen=True)
class Chooser:
    """Refines a new encoder for a design's Pretrained nodes, of which it may have none."""

    table: Table
    settings: DataSettings
    nodes: Sequence[Pretrained]

    def __call__(
        self, encoder: Encoder, targets: Sequence[Target], rows: Array, progress: Progress
    ) -> tuple[Encoder, list[str]]:
        first, notes = encoder.inputs[0], dict[str, str]()
        if len(encoder.inputs) == 1 and isinstance(first, ArrayEncoding):
            photo = self._for_photos(first, rows, progress)
            return (encoder.replace(inputs=(photo,), has_pixels=False) if photo else encoder), []
        texts = [code for code in encoder.inputs if isinstance(code, TextEncoding)]
        if not texts:
            return encoder, []
        plain = tuple(code for code in encoder.inputs if not code.is_text)
        rows = np.random.default_rng(0).permutation(rows)[: text_use.MOST_ROWS]
        others = encoder.only(plain) if plain else None
        each = [text_use.unexplained(others, self.table, target, rows) for target in targets]
        missed = np.hstack([own / (np.linalg.norm(own) or 1) for own in each])
        chosen: dict[str, Encoding] = {}
        useless = set[str]()
        for index, text in enumerate(texts):
            step = within(progress, index / len(texts), 1 / len(texts))
            chosen[text.column], helps = self._for_text(text, rows, missed, notes, step)
            useless |= set() if helps else {text.column}
        useless -= {self.table.column(name).name for name in self.settings.included}
        codes = [chosen.get(code.column, code) for code in encoder.inputs]
        codes = [code for code in codes if code.column not in useless] or codes
        if sum(isinstance(c, PretrainedEncoding) and c.unfrozen > 0 for c in codes) > (
            encoder.sequence is None
        ):
            raise SettingsError(
                "Only one column can be fine-tuned or be a sequence. Choose that column in the "
                "Pretrained node."
            )
        kept = [notes[code.column] for code in codes if code.column in notes]
        return encoder.only(codes), kept

    def _model_for(self, column: Column) -> tuple[Pretrained, models.WeightsReference] | None:
        """The node that reads a column, and its model. An automatic one must be at hand."""
        if (node := _node_for(column, self.nodes)) is None:
            return None
        name = usual_model(column) if node.model == "auto" else models.full_name(node.model)
        if node.model == "auto" and not (name and models.is_at_hand(name)):
            return None
        model = models.reference_to(name)
        if model.backbone.takes_pictures == column.is_prose:
            takes = "photos" if column.is_prose else "text"
            raise DataError(f"{name} is for {takes}, and cannot read {quoted(column.name)}.")
        if node.unfrozen > (most := model.backbone.most_unfrozen):
            raise SettingsError(f"At most {counted(most, 'block')} of {name} can be unfrozen.")
        return node, model

    def _for_photos(
        self, pixels: ArrayEncoding, rows: Array, progress: Progress
    ) -> PhotoEncoding | None:
        column = self.table.column(pixels.column)
        if not (column.image_shape and (found := self._model_for(column))):
            return None
        node, model = found
        is_bytes = column.values.dtype == np.uint8 and pixels.span and pixels.span[1] >= 128
        code = PhotoEncoding(
            **_unscaled(column, model),
            unfrozen=node.unfrozen,
            steps=2,
            frame=(1, 1),
            span=(0, 255) if column.photos or is_bytes else pixels.span or (0, 255),
            levels=column.levels,
        )
        side = frozen_pass(model).transformer.patch_side
        across, down = usual_grid(code.photos_in(column).sizes)
        code = code.replace(frame=(across * side, down * side), steps=across * down + 1)
        features = _features(code, column, rows[:: 1 + len(rows) // ROWS_SAMPLED], progress)
        return code.scaled_like(features).replace(familiarity=Familiarity.of(features))

    def _for_text(
        self,
        text: TextEncoding,
        rows: Array,
        missed: Array,
        notes: dict[str, str],
        progress: Progress,
    ) -> tuple[Encoding, bool]:
        """The better encoding for a text, and whether that helps beside the other columns."""
        column = self.table.column(text.column)
        # A text that occurs twice would be held out and learned at once.
        different = np.sort(np.unique(column.values[rows], return_index=True)[1])
        rows, missed, few = rows[different], missed[different], slice(ROWS_SAMPLED)
        is_judged = len(rows) >= _FEWEST_JUDGED
        ngrams = text_use.ngrams_of(text, column, rows, within(progress, 0, 0))
        alone = text_use.gains(ngrams, None, missed, within(progress, 0, 0))
        helps = not is_judged or text_use.is_real(alone, missed)
        if not (found := self._model_for(column)):
            return text, helps
        node, model = found
        code = PretrainedTextEncoding(
            **_unscaled(column, model),
            ngrams=text.ngrams,
            weights=text.weights,
            unfrozen=node.unfrozen,
            steps=MOST_TOKENS,
        )
        if node.unfrozen:  # every row then takes the room of the longest
            longest = max(map(len, code.tokens_of(texts_at(column, rows))))
            code = code.replace(steps=min(MOST_TOKENS, longest + 1))
        code = code.scaled_like(features := _features(code, column, rows[few], progress))
        if len(rows) > ROWS_SAMPLED:
            alone = text_use.gains(ngrams[few], None, missed[few], progress)
        scaled = (features - code.center) / code.feature_scales
        both = text_use.gains(ngrams[few], scaled, missed[few], progress)
        if node != Pretrained(columns=node.columns):  # the user asked for it
            return code, True
        if is_judged and both.mean() <= alone.mean():
            notes[column.name] = (
                f"Column {quoted(column.name)} goes in as n-grams alone, since {model.title} adds "
                "nothing to them on held-out rows."
            )
            return text, helps
        return code, helps or text_use.is_real(both, missed[few])


def usual_grid(sizes: Array) -> tuple[int, int]:
    """The patches across and down a frame that suits most photos. It is square if they vary."""
    low, usual, high = np.quantile(sizes[:, 0] / sizes[:, 1], [0.2, 0.5, 0.8]).tolist()
    aspect = min(2, max(0.5, usual)) if high < 1 or low > 1 else 1
    return round(_PATCHES_A_SIDE * aspect**0.5), round(_PATCHES_A_SIDE / aspect**0.5)


def _unscaled(column: Column, model: models.WeightsReference) -> dict[str, Any]:
    center = (0,) * model.backbone.features
    return {"column": column.name, "model": model, "center": center, "scales": (1, 1)}


def _features(code: PretrainedEncoding, column: Column, rows: Array, progress: Progress) -> Array:
    """The raw features of some rows. With states beside them, few are enough to hold at once."""
    pieces = np.array_split(rows, 1 + len(rows) * code.state_values // 20_000_000)
    steps = (within(progress, n / len(pieces), 1 / len(pieces)) for n in range(len(pieces)))
    found = (code.raw_outputs(column, *pair) for pair in zip(pieces, steps, strict=True))
    return np.vstack([each[:, : code.backbone.features].copy() for each in found])


def pretrained_notes(dataset: Dataset) -> list[str]:
    """Says which model reads each column of photos or text, or what it costs that none does."""
    notes: list[str] = []
    for code in dataset.encoder.inputs:
        name = quoted(code.column)
        if isinstance(code, PhotoEncoding):
            size = "{} × {} pixels".format(*code.frame)
            notes.append(f"The photos go through the pretrained {code.model.title}, at {size}.")
        elif isinstance(code, PretrainedEncoding):
            notes.append(f"Column {name} is read as n-grams, and by {code.model.title}.")
        elif code.is_text or code.picture:
            model = usual_model(dataset.table.column(code.column))
            cost = (
                f"{name} is read as n-grams alone, which typically makes 1.5 times as many mistakes"
                if code.is_text
                else "the network learns from scratch, which with a few dozen photos of each class "
                "makes about four times as many mistakes"
            )
            if model and not models.is_at_hand(model):
                notes.append(WithoutWeights(f"Without the pretrained {model}, {cost}.", model))
    return notes
