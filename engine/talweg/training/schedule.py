"""Settings made definite for a number of training rows: the rate and batch of each epoch."""

import math

from talweg.training.optimizers import OPTIMIZERS
from talweg.training.settings import TrainingSettings

# In one cycle, the share of the run in which the rate rises, and its starting share.
_RISE, _START = 0.25, 0.04


class Schedule:
    """The learning rate, batch size and limits of a run, with automatic values filled in.

    Those depend on the size of the data, never on which data it is.
    """

    def __init__(self, settings: TrainingSettings, rows: int, weights: int) -> None:
        self._settings, self._rows = settings, rows
        optimizer = OPTIMIZERS[settings.optimizer]
        mini = settings.batch_size or clip(2 ** round(math.log2(math.sqrt(rows))), 32, 128)
        sizes = {"mini": mini, "all": rows, "one": 1}
        chosen = settings.applies("batches")
        self.batch_size = min(
            rows, sizes[settings.batches] if chosen else optimizer.fixed_batch(rows)
        )
        # Over many steps an epoch, smaller ones get as far and end less noisily.
        many_steps = chosen and rows > 100 * self.batch_size
        self.learning_rate = settings.learning_rate or optimizer.rate_for(weights) / (
            1 + many_steps
        )
        # Limits in epochs shrink as an epoch holds more steps.
        self._steps = steps = math.ceil(rows / self.batch_size)
        self.patience = settings.patience or clip(round(1000 / steps), 10, 100)
        self.epochs = clip(round(20_000 / steps, -2), 200, 2000)
        if settings.epochs is not None:
            self.epochs = settings.epochs

    @classmethod
    def automatic(cls, settings: TrainingSettings, rows: int, weights: int) -> dict[str, float]:
        """What each optional setting would be if it were left unset."""
        names = "learning_rate", "batch_size", "patience", "epochs"
        return {
            name: getattr(cls(settings.replace(**{name: None}), rows, weights), name)
            for name in names
        }

    def early_stop_epoch(self, best_epoch: int) -> int:
        """The epoch at which early stopping gives up, unless a better one comes."""
        return best_epoch + self.patience + int(self._settings.patience_share * best_epoch)

    def rate_at(self, epoch: float) -> float:
        """The learning rate after so many epochs. Only one cycle and warm-up change within one."""
        settings, share = self._settings, 1.0
        way = settings.schedule if settings.applies("schedule") else "constant"
        if way == "step":
            share = settings.step_factor ** (epoch // settings.step_every)
        elif way == "cosine":
            share = _falling(math.floor(epoch) / max(1, self.epochs))
        elif way == "one_cycle":
            done = epoch / max(1, self.epochs)
            share = _falling((done - _RISE) / (1 - _RISE))
            share = _START + (1 - _START) * done / _RISE if done < _RISE else share
        if settings.warm_up and settings.applies("warm_up"):
            share *= min(1, (epoch * self._steps + 1) / settings.warm_up)
        return self.learning_rate * share

    def rates(self, epoch: int, steps: int) -> list[float]:
        """The learning rate of each step in the epoch that follows `epoch`."""
        settings = self._settings
        if settings.schedule != "one_cycle" and epoch * self._steps >= settings.warm_up:
            return [self.rate_at(epoch)] * steps
        return [self.rate_at(epoch + step / steps) for step in range(steps)]

    def batch_at(self, epoch: int) -> int:
        """The batch size for the epoch that follows `epoch`."""
        growth = self._settings.batch_growth
        if growth == 1 or not self._settings.applies("batch_growth"):
            return self.batch_size
        exponent = min(epoch, math.log(self._rows, growth))  # beyond it, the power overflows
        return min(self._rows, round(self.batch_size * math.pow(growth, exponent)))


def _falling(done: float) -> float:
    return (1 + math.cos(math.pi * min(done, 1))) / 2


def clip(value: float, low: int, high: int) -> int:
    """The value clipped to these limits, as a whole number."""
    return int(min(max(value, low), high))
