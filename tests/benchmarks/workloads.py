"""The networks and data that are timed: ReLU, softmax cross-entropy and Adam, in float32."""

from typing import NamedTuple

import numpy as np

from talweg.data import DataSettings, Generated, prepare, table_from
from talweg.network.templates import multilayer
from talweg.training import Design, TrainingSettings

RATE = 0.001


class Workload(NamedTuple):
    layers: tuple[int, ...]
    rows: int
    batch: int

    def arrays(self):
        """Rows for training and a tenth as many for validation, labeled by a noisy rule."""
        random = np.random.default_rng(0)
        x = random.standard_normal((self.rows + self.rows // 10, self.layers[0]), np.float32)
        scores = x @ random.standard_normal((self.layers[0], self.layers[-1]), np.float32)
        return x, (scores / scores.std() + random.standard_normal(scores.shape)).argmax(1)

    def design(self, source=None):
        return Design(
            graph=multilayer(self.layers[1:-1], "relu", classify=True),
            source=source or Generated(name="moons"),  # a run never reads its source
            data=DataSettings(validation=1 / 11, test=0, split="in_order"),
            training=TrainingSettings(
                learning_rate=RATE,
                weight_decay=0,
                batch_size=self.batch,
                epochs=10**9,
                patience=10**9,
            ),
        )

    def dataset(self):
        x, y = self.arrays()
        dataset = prepare(table_from({"X": x, "label": y}), self.design().data, ("label",))
        assert len(dataset.train) == self.rows
        return dataset


WORKLOADS = {
    "tiny": Workload((2, 8, 8, 2), 500, 32),
    "table": Workload((30, 64, 32, 2), 5_000, 64),
    "digits": Workload((784, 128, 10), 20_000, 128),
    "wide": Workload((784, 512, 512, 10), 20_000, 256),
}
