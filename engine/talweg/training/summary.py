"""Where a run stands, in words."""

from talweg.training.optimizers import OPTIMIZERS
from talweg.training.settings import USUAL_DECAY
from talweg.training.snapshot import Snapshot
from talweg.wording import counted


def summary(run: Snapshot, *, brief: bool = False) -> str:
    """Where the run stands and, unless `brief`, which weights it kept."""
    if not (run.epoch or run.halt):
        return "No epoch has been trained from these weights."
    kept = f"Kept the weights of epoch {run.kept.epoch:,}"
    if run.stops_early and run.count > 1:
        first, last = min(run.best_epochs), run.best.epoch
        when = f"{first:,}" if first == last else f"{first:,} to {last:,}"
        kept = f"Each of {run.count} members kept its best epoch, {when}, with a mean validation "
        kept += f"error of {run.kept_error:.4g}"
    elif run.stops_early:
        error = run.history.at(run.best.epoch, "validation_loss")
        kept += f", with the least validation error, {error:.4g}"
    reasons = {
        None: f"Paused at epoch {run.epoch:,}.",
        "epochs": f"Reached the limit of {counted(run.epoch, 'epoch')}.",
        "converged": f"Converged at epoch {run.epoch:,}: no step lowers the error.",
        "patience": f"Stopped early at epoch {run.epoch:,}, after "
        f"{run.epoch - run.best.epoch:,} epochs without a better validation error.",
        "diverged": f"Diverged in epoch {run.epoch + 1:,}. {_divergence_advice(run)}",
    }
    return reasons[run.ending] + ("" if brief else f" {kept}.")


def decay_overshoots(run: Snapshot) -> bool:
    """Whether the weight decay, more than the rate, is why each step throws w past zero.

    Decay alone multiplies w by 1 − 2ηλ/N in each step of gradient descent.
    """
    settings, rate = run.settings, run.schedule.learning_rate
    decay, usual = settings.weight_decay / run.train_rows, OPTIMIZERS[settings.optimizer]
    is_further_off = decay / USUAL_DECAY > rate / usual.default_rate
    return settings.optimizer != "adam" and rate * decay > 1 and is_further_off


def _divergence_advice(run: Snapshot) -> str:
    rate, settings = run.schedule.learning_rate, run.settings
    if not settings.applies("learning_rate"):
        return "The initial weights are likely too large."
    if decay_overshoots(run):
        return f"The weight decay, {settings.weight_decay:g}, is too strong for this rate."
    advice = f"The learning rate, {rate:g}, is likely too large: try {rate / 10:g}"
    return advice + ("." if run.design.data.scale_inputs else ", or scale the inputs.")
