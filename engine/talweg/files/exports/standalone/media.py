"""Reads texts and photos, and runs the frozen blocks of a pretrained network on them."""

import base64
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from talweg.data.parsing.ngrams import MOST_CHARACTERS, tf_idf
from talweg.data.readers.images.picture_files import framed, image_from
from talweg.files.exports.standalone.cells import listed, texts_of
from talweg.pretrained.transformer import FrozenTransformer, checksum_of


@dataclass
class Text:
    """A column of free text. `encode` gets the TF-IDF of its n-grams."""

    column: str
    encode: Callable[[Any], Any]
    ngrams: tuple[str, ...]
    weights: tuple[float, ...]

    def read(self, cells: Any) -> NDArray[Any]:
        places = {ngram: place for place, ngram in enumerate(self.ngrams)}
        return np.asarray(tf_idf(texts_of(listed(cells)), places, np.array(self.weights)))


@dataclass(kw_only=True)
class FrozenBlocks:
    """A pretrained network. It is fetched from the Hugging Face Hub once, unless it is a folder."""

    name: str
    revision: str
    checksums: tuple[str, ...]
    block: Callable[..., Any]
    blocks: int
    epsilon: float
    unfrozen: int
    steps: int
    center: tuple[float, ...]
    scales: tuple[float, float]

    @cached_property
    def transformer(self) -> FrozenTransformer:
        from huggingface_hub import hf_hub_download

        for file, checksum in zip(("model.safetensors", "tokenizer.json"), self.checksums):  # noqa: B905
            path = Path(self.name, file)
            if self.revision:
                path = Path(hf_hub_download(self.name, file, revision=self.revision, token=False))
            if checksum_of(path) != checksum:
                raise ValueError(f"{path} is not the file that this network was trained with.")
        return FrozenTransformer(path.parent, self.blocks, self.epsilon)

    def outputs_for(self, row: NDArray[Any]) -> NDArray[Any]:
        """One row's scaled features, and for fine-tuned blocks its states and their number."""

        def through_block(states: Any, index: int) -> Any:
            mask = np.ones(states.shape[:2])
            return self.block(states[0], mask, self.transformer.layers_of(index))[None]

        frozen = self.blocks - self.unfrozen
        (features,), (states,) = self.transformer.run(row[None], through_block, frozen)
        features = (features - self.center) / np.repeat(self.scales, len(features) // 2)
        padded = np.pad(states, [(0, self.steps - len(states)), (0, 0)])
        return np.asarray(
            np.r_[features, padded.ravel(), len(states)] if self.unfrozen else features
        )


@dataclass
class PretrainedText(Text, FrozenBlocks):
    """A column of free text, as its n-grams and as a pretrained network's features."""

    def read(self, cells: Any) -> NDArray[Any]:
        texts = [text[:MOST_CHARACTERS] for text in texts_of(listed(cells))]
        tokens = self.transformer.tokens_of(texts, self.steps)
        return np.hstack([super().read(cells), [self.outputs_for(np.array(x)) for x in tokens]])


@dataclass
class Photo(FrozenBlocks):
    """A column of photos: the paths of their files, Pillow's images, or arrays."""

    column: str
    encode: Callable[[Any], Any]
    frame: tuple[int, int]
    span: tuple[float, float]  # black and white in an array
    levels: dict[str, Any]  # and in a file of more than 8 bits
    prototypes: str  # of the training photos' features
    least_cosine: float

    def read(self, cells: Any) -> NDArray[Any]:
        is_one = isinstance(cells, str | os.PathLike | Image.Image) or (
            isinstance(cells, np.ndarray) and cells.ndim > 1 and cells.shape[2:] in ((), (3,))
        )
        return np.array([self.outputs_for(self.pixels(x)) for x in ([cells] if is_one else cells)])

    def pixels(self, cell: Any) -> NDArray[Any]:
        if isinstance(cell, str | os.PathLike):
            with Image.open(cell) as opened_file:
                return np.asarray(framed(opened_file, self.frame, self.levels))
        picture = cell.copy() if isinstance(cell, Image.Image) else image_from(cell, self.span)
        return np.asarray(framed(picture, self.frame, self.levels))

    def finished(self, results: dict[str, Any], x: NDArray[Any]) -> dict[str, Any]:
        """The results, and whether each photo is unlike any in training."""
        width = len(self.center)
        raw = x[:, :width] * np.repeat(self.scales, width // 2) + self.center
        prototypes = np.frombuffer(base64.b64decode(self.prototypes), "<f2").reshape(-1, width)
        cosines = (raw @ prototypes.T).max(1) / np.linalg.norm(raw, axis=1)
        return results | {"unfamiliar": cosines < self.least_cosine}
