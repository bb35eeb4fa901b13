"""The default network for pictures, and how it is trained. Its rules go by size and number."""

import numpy as np

from talweg.data import Dataset
from talweg.network.graph import Piece
from talweg.network.groups.library import configured, shipped_groups
from talweg.network.kinds import Dense, Input
from talweg.network.kinds.activations import ReLU
from talweg.network.kinds.normalization import BatchNorm
from talweg.network.kinds.pictures import RandomShift
from talweg.training.settings import TrainingSettings

# The filters of each block, and the map sides to shrink down to and to start within.
_FILTERS, _SMALLEST, _LARGEST = (16, 48, 64, 64), 7, 40
_SEEN, _EPOCHS = 300_000, (6, 60)  # the pictures to train on in all, and the fewest and most epochs
_FEW = 20_000  # with fewer pictures than this, they are shifted at random


def has_neighbors(dataset: Dataset) -> bool:
    """Whether rows are pictures in which neighboring values are alike, as convolution assumes."""
    if not (shape := dataset.encoder.picture) or min(shape[1:]) < 6:
        return False
    x = dataset.train.subsample(200).inputs[:, 1:].reshape(-1, *shape)
    x = x - x.mean(0)
    together = np.mean(x[..., 1:] * x[..., :-1]), np.mean(x[..., 1:, :] * x[..., :-1, :])
    return bool(min(together) > 0.2 * np.mean(x * x))


def picture_trunk(dataset: Dataset) -> list[Piece]:
    """The default picture network without its last layer and Output.

    Its blocks halve the maps until they are small.
    """
    sides = (dataset.encoder.picture or ())[1:]
    ops: list[Piece] = [Input()]
    if len(dataset.train) < _FEW and (shift := min(sides) // 12):
        ops.append(RandomShift(shift=shift))
    side, longest = min(sides), max(sides)
    for index, units in enumerate(_FILTERS):
        if index and (longest <= _SMALLEST or side < 2):
            break
        stride = min(-(-longest // _LARGEST), side // 2, 15)
        settings = {"filters": units, "kernel": 2 * stride + 1, "stride": stride, "padding": stride}
        ops.append(configured(shipped_groups()["conv_block"], settings))
        side, longest = (-(-n // stride) // 2 for n in (side, longest))
    return [*ops, Dense(units=128), BatchNorm(), ReLU()]


def picture_training(rows: int) -> TrainingSettings:
    """The settings that go with `picture_trunk`, for so many pictures to learn from."""
    epochs = int(np.clip(_SEEN // rows, *_EPOCHS))
    return TrainingSettings(
        learning_rate=0.006,
        schedule="one_cycle",
        decoupled_decay=0.05,
        label_smoothing=0.05,
        batch_size=128 if rows >= _FEW else 64 if rows >= 500 else 16,
        epochs=epochs,
        patience=epochs,  # a cycle does its best at the end
    )
