"""A pretrained transformer's weights, and all that it does before and after its blocks.

The Python exports copy this code, so it imports nothing of Talweg's.
"""

import hashlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The statistics of the pictures that DINOv2 learned from, for red, green and blue.
PIXEL_MEANS, PIXEL_SPREADS = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)

# For each layer of a block, its tensors' name in DINOv2 and in BERT.
TENSOR_NAMES = {
    "Norm 1": ("norm1", "attention.output.LayerNorm"),
    "Widen": ("mlp.fc1", "intermediate.dense"),
    "Narrow": ("mlp.fc2", "output.dense"),
    "Norm 2": ("norm2", "output.LayerNorm"),
}


def checksum_of(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class FrozenTransformer:
    """DINOv2 for pictures or BERT for text, from a folder in the Hugging Face layout."""

    def __init__(self, folder: Path, blocks: int, epsilon: float) -> None:
        from safetensors.numpy import load_file

        self.blocks, self.epsilon, self.tensors = blocks, epsilon, dict[str, NDArray[Any]]()
        for name, values in load_file(folder / "model.safetensors").items():
            plain = re.sub(r"^(bert|dinov2)\.", "", name)
            plain = plain.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
            self.tensors[plain] = values.astype(np.float32, copy=False)
        self.patch_layers: dict[tuple[int, int], tuple[NDArray[Any], NDArray[Any]]] = {}
        self.takes_pictures = "embeddings.cls_token" in self.tensors
        if not self.takes_pictures:
            from tokenizers import Tokenizer

            self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self.tokenizer.no_padding()
            self.tokenizer.no_truncation()

    def tokens_of(self, texts: Sequence[str], most: int) -> list[list[int]]:
        """Each text's token numbers. One that is cut to `most` keeps its closing token."""
        found = (each.ids for each in self.tokenizer.encode_batch_fast(list(texts)))
        return [ids if len(ids) <= most else [*ids[: most - 1], ids[-1]] for ids in found]

    def arrays_of(self, name: str, prefix: str = "") -> dict[str, NDArray[Any]]:
        """One layer's biases and weights, with its units on the last axis."""
        biases, weights = self.tensors[f"{name}.bias"], self.tensors[f"{name}.weight"]
        return {f"{prefix}biases": biases, f"{prefix}weights": weights.T}

    def layers_of(self, block: int) -> dict[str, dict[str, NDArray[Any]]]:
        """The arrays of one block, by the names of its layers."""
        start, family = f"encoder.layer.{block}", int(not self.takes_pictures)
        layers = {name: self.arrays_of(f"{start}.{x[family]}") for name, x in TENSOR_NAMES.items()}
        attention = self.arrays_of(f"{start}.attention.output.dense", "output_")
        for name in ("query", "key", "value"):
            own = f"{start}.attention.{('attention', 'self')[family]}.{name}"
            attention |= self.arrays_of(own, f"{name}_")
        for n in (1, 2) if self.takes_pictures else ():
            layers[f"Scale {n}"] = {"scales": self.tensors[f"{start}.layer_scale{n}.lambda1"]}
        return layers | {"Attention": attention}

    @property
    def patch_side(self) -> int:
        """The side of the squares that a picture is cut into, in pixels."""
        return int(self.tensors["embeddings.patch_embeddings.projection.weight"].shape[-1])

    def patch_layer(self, down: int, across: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """A matrix for a patch's pixels, and what is then added at each step.

        The steps are the patches, line by line, and last the class token, which has no pixels.
        """
        arrays = self.arrays_of("embeddings.patch_embeddings.projection")
        filters = arrays["weights"].swapaxes(0, 1)  # (y, x, colors, units)
        first, grid = np.split(self.tensors["embeddings.position_embeddings"][0], [1])
        side = round(len(grid) ** 0.5)
        grid = bicubic(side, across) @ grid.reshape(side, side, -1)
        grid = (bicubic(side, down) @ grid.reshape(side, -1)).reshape(down * across, -1)
        added = np.vstack(
            [grid + arrays["biases"], first + self.tensors["embeddings.cls_token"][0]]
        )
        return filters.reshape(-1, filters.shape[-1]), added

    def embedded(self, rows: NDArray[Any]) -> Any:
        """What the first block gets, (rows, steps, units).

        `rows` are pictures, (rows, height, width, 3) from 0 to 255, or tokens, (rows, steps).
        """
        if not self.takes_pictures:
            words, places, types = (
                self.tensors[f"embeddings.{name}_embeddings.weight"]
                for name in ("word", "position", "token_type")
            )
            sums = words[rows] + places[: rows.shape[1]] + types[0]
            return self.normalized(sums, "embeddings.LayerNorm")
        side = self.patch_side
        down, across = rows.shape[1] // side, rows.shape[2] // side
        pixels = (rows - np.array(PIXEL_MEANS, np.float32)) / np.array(PIXEL_SPREADS, np.float32)
        patches = pixels.reshape(len(rows), down, side, across, -1).swapaxes(2, 3)
        if (down, across) not in self.patch_layers:
            self.patch_layers[down, across] = self.patch_layer(down, across)
        matrix, added = self.patch_layers[down, across]
        steps = patches.reshape(len(rows), down * across, -1) @ matrix
        return np.pad(steps, [(0, 0), (0, 1), (0, 0)]) + added

    def normalized(self, states: NDArray[Any], name: str) -> Any:
        """The states after the layer norm of this name."""
        arrays, centered = self.arrays_of(name), states - states.mean(-1, keepdims=True)
        spread = np.sqrt((centered * centered).mean(-1, keepdims=True) + self.epsilon)
        return centered / spread * arrays["weights"] + arrays["biases"]

    def run(
        self, rows: NDArray[Any], through_block: Callable[[Any, int], Any], frozen: int
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """The features, (rows, 2 × units), and the states after the `frozen` first blocks."""
        states = early = kept = self.embedded(rows)
        for block in range(self.blocks):
            states = through_block(states, block)
            early = states if block < self.blocks // 2 else early
            kept = states if block < frozen else kept
        if self.takes_pictures:
            states = self.normalized(states, "layernorm")
        first = states[:, -1] if self.takes_pictures else early.mean(1)
        return np.hstack([first, states.mean(1)]), kept


def bicubic(old: int, new: int) -> NDArray[Any]:
    """The matrix, (new, old), that resizes an axis as PyTorch's bicubic interpolation does."""
    centers = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(centers)[:, None] + np.arange(-1, 3)
    gaps = np.abs(taps - centers[:, None])
    shares = np.where(gaps <= 1, np.polyval([1.25, -2.25, 0, 1], gaps), 0)
    shares += np.where(gaps > 1, np.polyval([-0.75, 3.75, -6, 3], gaps), 0)
    is_at = taps.clip(0, old - 1)[..., None] == np.arange(old)
    return np.asarray((shares[..., None] * is_at).sum(1), np.float32)
