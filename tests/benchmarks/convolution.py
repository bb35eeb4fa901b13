"""Convolutional workloads for the speed benchmark, in Talweg and in PyTorch."""

from typing import NamedTuple

import numpy as np

from talweg.data import DataSettings, prepare, table_from
from talweg.network.kinds import KINDS, Convolution, Dense, Input, Output, Softmax
from talweg.network.templates import chain
from tests.benchmarks.workloads import RATE, Workload


class Pictures(NamedTuple):
    """Convolution, pooling, batch normalization and ReLU for each of `filters`, then 128 units."""

    shape: tuple[int, int, int]
    filters: tuple[int, ...]
    kernel: int
    padding: int
    rows: int
    batch: int = 128

    def arrays(self):
        random = np.random.default_rng(0)
        x = random.standard_normal((self.rows + self.rows // 40, *self.shape), np.float32)
        return x, random.integers(10, size=len(x))

    def design(self):
        after = [KINDS[name]() for name in ("max_pool", "batch_norm", "relu")]
        first = Convolution(kernel=self.kernel, padding=self.padding)
        body = [op for units in self.filters for op in (first.replace(units=units), *after)]
        graph = chain([Input(), *body, Dense(units=128), after[-1], Dense(), Softmax(), Output()])
        data = DataSettings(validation=1 / 41, test=0, split="in_order")
        return Workload((), self.rows, self.batch).design().replace(graph=graph, data=data)

    def dataset(self):
        x, y = self.arrays()
        return prepare(table_from({"X": x, "label": y}), self.design().data, ("label",))

    def in_pytorch(self, *, channels_last):
        import torch
        from torch import nn

        layers, given = [], self.shape[0]
        for units in self.filters:
            convolution = nn.Conv2d(given, given := units, self.kernel, padding=self.padding)
            layers += convolution, nn.MaxPool2d(2), nn.BatchNorm2d(units), nn.ReLU()
        end = nn.Flatten(), nn.LazyLinear(128), nn.ReLU(), nn.Linear(128, 10)
        layout = torch.channels_last if channels_last else torch.contiguous_format
        x, y = (torch.from_numpy(each[: self.rows]) for each in self.arrays())
        model = nn.Sequential(*layers, *end)
        model(x[:2])
        model, x = model.to(memory_format=layout), x.contiguous(memory_format=layout)
        adam = torch.optim.Adam(model.parameters(), RATE, fused=True)

        def train():
            for rows in torch.randperm(len(x)).split(self.batch):
                adam.zero_grad()
                nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
                adam.step()

        return train


PICTURES = {
    "mnist": Pictures((1, 28, 28), (20, 40), 5, 0, 10_240),
    "color": Pictures((3, 32, 32), (32, 64, 64), 3, 1, 10_240),
}
