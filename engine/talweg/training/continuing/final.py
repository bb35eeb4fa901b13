"""The design of a final model, which learns from the rows that were held back too."""

from statistics import fmean

from talweg.errors import SettingsError
from talweg.training.design import Design
from talweg.training.snapshot import Snapshot


def final_design(run: Snapshot) -> Design:
    """The same network and settings. No rows can stop it, so it takes the run's best epoch."""
    design, data = run.design, run.design.data
    if not run.finished or not run.epoch:
        raise SettingsError(
            "A final model repeats a finished run. Train this one to its end first."
        )
    if not (data.validation or data.test or data.learning_rows):
        raise SettingsError("This model has learned from all its rows already.")
    if data.seen or any(layer.op.frozen for layer in run.plan.layers.values()):
        raise SettingsError(
            "This run went on from other weights, so its design alone would not repeat it."
        )
    settings = design.training
    is_planned = settings.applies("schedule") and settings.schedule in ("cosine", "one_cycle")
    epochs = fmean(run.best_epochs) if run.stops_early and not is_planned else run.epoch
    return design.replace(
        data=data.replace(validation=0, test=0, own_test=False, learning_rows=None),
        training=settings.replace(epochs=max(1, round(epochs)), early_stopping=False),
    )


def is_final_of(final: Snapshot, run: Snapshot) -> bool:
    """Whether one is the final model of the other, as that is now."""
    try:
        return final.design == final_design(run)
    except SettingsError:
        return False
