"""Settings made definite for a number of training rows: the rate and batch of each epoch."""

import math

from talweg.training.optimizers import OPTIMIZERS
from talweg.training.settings import TrainingSettings


class Schedule:
    """Automatic values depend on the size of the data, never on which data it is."""

    def __init__(self, settings: TrainingSettings, rows: int) -> None:
        self._settings, self._rows = settings, rows
        optimizer = OPTIMIZERS[settings.optimizer]
        mini = settings.batch_size or _clip(2 ** round(math.log2(math.sqrt(rows))), 32, 128)
        sizes = {"mini": mini, "all": rows, "one": 1}
        chosen = settings.applies("batches")
        self.batch_size = min(
            rows, sizes[settings.batches] if chosen else optimizer.fixed_batch(rows)
        )
        # Over many steps an epoch, smaller ones get as far and end less noisily.
        many_steps = chosen and rows > 100 * self.batch_size
        self.learning_rate = settings.learning_rate or optimizer.default_rate / (1 + many_steps)
        # Limits in epochs shrink as an epoch holds more steps.
        steps = math.ceil(rows / self.batch_size)
        self.patience = settings.patience or _clip(round(1000 / steps), 10, 100)
        self.epochs = _clip(round(20_000 / steps, -2), 200, 2000)
        if settings.epochs is not None:
            self.epochs = settings.epochs

    @classmethod
    def automatic(cls, settings: TrainingSettings, rows: int) -> dict[str, float]:
        """What each optional setting would be if it were left unset."""
        names = "learning_rate", "batch_size", "patience", "epochs"
        return {name: getattr(cls(settings.replace(**{name: None}), rows), name) for name in names}

    def rate_at(self, epoch: int) -> float:
        """The learning rate for the epoch that follows `epoch`."""
        settings = self._settings
        if settings.schedule == "constant" or not settings.applies("schedule"):
            return self.learning_rate
        if settings.schedule == "step":
            return self.learning_rate * settings.step_factor ** (epoch // settings.step_every)
        return self.learning_rate * (1 + math.cos(math.pi * epoch / max(1, self.epochs))) / 2

    def batch_at(self, epoch: int) -> int:
        """The batch size for the epoch that follows `epoch`."""
        growth = self._settings.batch_growth
        if growth == 1 or not self._settings.applies("batch_growth"):
            return self.batch_size
        exponent = min(epoch, math.log(self._rows, growth))  # beyond it, the power overflows
        return min(self._rows, round(self.batch_size * math.pow(growth, exponent)))


def _clip(value: float, low: int, high: int) -> int:
    return int(min(max(value, low), high))
