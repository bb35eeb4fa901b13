"""The design of a final model, which learns from the rows that were held back too."""

from contextlib import suppress
from statistics import fmean

from talweg.errors import SettingsError
from talweg.network.expansion import is_inner
from talweg.series import SeriesEncoding
from talweg.training.design import Design
from talweg.training.snapshot import Snapshot

NOT_FROM_THE_START = (
    "This run started from another run's weights, so it cannot be repeated on all rows."
)


def final_design(run: Snapshot) -> Design:
    """The design that retrains a run on all its rows, with the same network and settings.

    No validation rows are left to stop it, so it trains for the mean of the members' best epochs.
    Without early stopping, or on a cosine or one-cycle schedule, it trains as long as the run did.
    """
    design, data = run.design, run.design.data
    if not run.finished or not run.epoch:
        raise SettingsError(
            "A final model repeats a finished run. Train this one to its end first."
        )
    if not (data.validation or data.test or data.learning_rows):
        raise SettingsError("This model has learned from all its rows already.")
    if data.seen or any(x.op.frozen and not is_inner(i) for i, x in run.plan.layers.items()):
        raise SettingsError(NOT_FROM_THE_START)
    settings = design.training
    is_planned = settings.applies("schedule") and settings.schedule in ("cosine", "one_cycle")
    epochs = fmean(run.best_epochs) if run.stops_early and not is_planned else run.epoch
    # Whether a text helps is not judged again.
    texts = [code.column for code in run.encoder.inputs if code.is_text]
    data = data.with_changes({"included": texts})
    if isinstance(code := run.encoder.sequence, SeriesEncoding):
        data = data.replace(horizon=code.horizon, season=code.season, lookback=code.layout.steps)
        # A column that only begins to vary in the test periods was never tested as an input.
        used = {*code.columns_read, code.gathering.target}
        data = data.replace(
            known=tuple(name for name in data.known if name in used),
            included=tuple(name for name in data.included if name in used),
            ignored=tuple(name for name in run.encoder.columns if name not in used),
        )
    return design.replace(
        data=data.replace(validation=0, test=0, own_test=False, learning_rows=None),
        training=settings.replace(epochs=max(1, round(epochs)), early_stopping=False),
    )


def needs_final_run(run: Snapshot) -> bool:
    """Whether a final model follows a run unasked, as a forecast must know the latest periods."""
    with suppress(SettingsError):
        return bool(run.encoder.horizon and final_design(run))
    return False


def is_final_of(final: Snapshot, run: Snapshot) -> bool:
    """Whether `final` is the final model of `run`, as that run now stands."""
    try:
        return final.design == final_design(run)
    except SettingsError:
        return False
