"""Whether a run can go on under a changed design, and with which limits."""

from dataclasses import replace

from talweg.training.design import Design
from talweg.training.settings import LIMITS, RETUNABLE, TrainingSettings
from talweg.training.snapshot import Snapshot


def limited_by(run: Snapshot, settings: TrainingSettings) -> Snapshot:
    """The same run, with its limits taken from other settings."""
    limits = {name: getattr(settings, name) for name in LIMITS}
    if all(getattr(run.settings, name) == value for name, value in limits.items()):
        return run
    return replace(run, design=run.design.replace(training=run.settings.replace(**limits)))


def widened_limits(run: Snapshot, settings: TrainingSettings) -> TrainingSettings:
    """The settings, with each epoch or patience limit that the run has reached doubled."""
    waited = run.epoch - run.best.epoch
    if run.stops_early and run.epoch >= run.schedule.early_stop_epoch(run.best.epoch):
        settings = settings.replace(patience=2 * waited)
    if run.epoch >= run.schedule.epochs:
        settings = settings.replace(epochs=max(2 * run.epoch, 100))
    return settings


def can_follow(run: Snapshot, design: Design) -> bool:
    """Whether the run can carry on under that design, or a new one has to start."""
    free = LIMITS if limited_by(run, design.training).ending else LIMITS + RETUNABLE
    return (
        design.graph.structure_key == run.design.graph.structure_key
        and design.data_key == run.design.data_key
        and set(run.settings.differences(design.training)) <= set(free)
    )
